//! One checked NIC, with the test as its peer.

use roce_harness::Scenario;
use roce_harness::node::{Clocked, Hardware, Node, NodeConfig, RtlNode};
use roce_layout::{Event, QpState, Status, WorkOpcode, WorkRequest, reg};
use roce_nic::driver::{Access, Cq, Driver, MemoryRegion, QpAttributes, RegionAttributes, Work};
use roce_verilator::{Design, Library, Toolchain};
use roce_wire::{Headers, Psn, Route, build_frame, opcode::*};
use std::ops::Range;
use std::path::Path;

pub const QP: u32 = 5;
pub const OTHER: u32 = 6;
pub const ACK: u8 = 0x1f;
pub const BYTES: u32 = 16;
/// Long enough for any step here, and far shorter than the ACK timeout.
pub const SETTLE_CYCLES: u64 = 3000;

pub struct Nic {
    pub node: RtlNode,
    pub cq: Cq,
    pub region: MemoryRegion,
}

impl Nic {
    /// It has the QP `QP`, whose PSNs start at 0.
    pub fn new(state: QpState) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rtl");
        let design = Design { root, top: "roce_nic".into(), params: [].into(), waves: None };
        let library = Library::load(&Toolchain::find().unwrap().build(&design).unwrap()).unwrap();
        let config = NodeConfig::new(Hardware::of(&library).unwrap(), &Scenario::default());
        let mut node = RtlNode::new(&library, &NodeConfig { faultless: false, ..config }, 1).unwrap();
        let cq = node.driver().create_cq(64).unwrap();
        let region = RegionAttributes { va: 0x8000, length: 1 << 20, pd: 0, access: Access::ALL, key: None };
        let region = node.driver().register_region(region).unwrap();
        let mut nic = Self { node, cq, region };
        nic.create(QpAttributes { qpn: QP, state, ..QpAttributes::default() });
        nic
    }

    pub fn run(&mut self, cycles: u64) {
        (0..cycles).for_each(|_| self.node.step().unwrap());
    }

    pub fn create(&mut self, attributes: QpAttributes) {
        self.node.driver().create_qp(&attributes).unwrap();
        self.run(SETTLE_CYCLES);
    }

    pub fn modify(&mut self, qpn: u32, state: QpState) {
        self.node.driver().modify_qp(qpn, state).unwrap();
        self.run(SETTLE_CYCLES);
    }

    pub fn work(&self, ids: Range<u64>, length: u32) -> Vec<Work> {
        let (opcode, local_va, lkey) = (WorkOpcode::Write as u8, self.region.va, self.region.key);
        let request = WorkRequest { opcode, length, local_va, lkey, signalled: true, ..WorkRequest::default() };
        ids.map(|id| Work { id, request }).collect()
    }

    pub fn post_writes(&mut self, ids: Range<u64>, length: u32) {
        let work = self.work(ids, length);
        self.node.driver().post_send(QP, &work).unwrap();
        self.run(SETTLE_CYCLES);
    }

    /// Each is signalled, and its `id` is its position among them.
    pub fn post(&mut self, qpn: u32, requests: &[WorkRequest]) {
        let work =
            (0..).zip(requests).map(|(id, &request)| Work { id, request: WorkRequest { signalled: true, ..request } });
        self.node.driver().post_send(qpn, &Vec::from_iter(work)).unwrap();
        self.run(SETTLE_CYCLES);
    }

    pub fn counter(&mut self, name: &str) -> u32 {
        self.node.read_counters().unwrap()[name]
    }

    pub fn post_receives(&mut self, qpn: u32, ids: Range<u64>) {
        let work = self.work(ids, BYTES);
        self.node.driver().post_receive(qpn, &work).unwrap();
        self.run(SETTLE_CYCLES);
    }

    pub fn packet(&self, dest_qp: u32, opcode: u8, psn: u32) -> Headers {
        let (psn, va, rkey) = (Psn::wrapping(psn), self.region.va, self.region.key);
        let common = Headers { pkey: 0xffff, ack_request: true, syndrome: ACK, ..Headers::default() };
        Headers { dest_qp, opcode, psn, va, rkey, dma_length: BYTES, ..common }
    }

    pub fn arrive(&mut self, route: &Route, headers: Headers) {
        let length = if allows_payload(headers.opcode) { BYTES as usize } else { 0 };
        self.node.inject(build_frame(route, &headers, &vec![7; length]), false);
    }

    pub fn inject(&mut self, headers: Headers) {
        self.arrive(&Route::default(), headers);
        self.run(SETTLE_CYCLES);
    }

    pub fn receive(&mut self, qpn: u32, opcode: u8, psn: u32) {
        self.inject(self.packet(qpn, opcode, psn));
    }

    /// The PSN of each packet sent since the last look, and its syndrome if it is an acknowledgement.
    pub fn sent(&mut self) -> Vec<(u32, Option<u8>)> {
        const BTH: usize = 42;
        let fields = |bth: &[u8]| {
            (u32::from_be_bytes([0, bth[9], bth[10], bth[11]]), (bth[0] == ACKNOWLEDGE).then_some(bth[12]))
        };
        std::iter::from_fn(|| self.node.take_sent()).map(|frame| fields(&frame.bytes[BTH..])).collect()
    }

    pub fn completions_of(&mut self, cq: Cq) -> Vec<(u64, Status)> {
        std::iter::from_fn(|| self.node.driver().poll(cq).unwrap()).map(|done| (done.id, done.status)).collect()
    }

    pub fn completions(&mut self) -> Vec<(u64, Status)> {
        self.completions_of(self.cq)
    }

    pub fn events(&mut self) -> Vec<(u32, Event)> {
        std::iter::from_fn(|| self.node.driver().poll_event().unwrap()).collect()
    }

    pub fn arm(&mut self, solicited_only: bool) {
        self.node.driver().arm(self.cq, solicited_only);
        self.run(SETTLE_CYCLES);
    }

    pub fn take_interrupt(&mut self) -> Option<Cq> {
        let pin = self.node.interrupt();
        let cq = Driver::interrupted(self.node.read_register(reg::INTERRUPT).unwrap());
        assert_eq!((pin, self.node.interrupt()), (cq.is_some(), false));
        cq
    }

    /// Nothing may have happened that the test has not looked at.
    pub fn finish(mut self) {
        self.node.run_until_idle(100_000).unwrap();
        assert_eq!((self.sent(), self.completions(), self.events()), (vec![], vec![], vec![]));
        self.node.read_counters().unwrap();
        self.node.finish().unwrap();
    }
}

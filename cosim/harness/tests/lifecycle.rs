//! QP states, asynchronous events, completion queue overflow and interrupts, on one checked NIC. The test is its peer.

use roce_harness::Scenario;
use roce_harness::node::{Clocked, Hardware, Node, NodeConfig, RtlNode};
use roce_layout::Status::{Success, WrFlushErr};
use roce_layout::{Event, QpState, Status, WorkOpcode, WorkRequest, reg};
use roce_nic::driver::{Access, Cq, Driver, MemoryRegion, QpAttributes, RegionAttributes, Work};
use roce_verilator::{Design, Library, Toolchain};
use roce_wire::{Headers, Psn, Route, build_frame, opcode::*};
use std::ops::Range;
use std::path::Path;

const QP: u32 = 5;
const OTHER: u32 = 6;
const ACK: u8 = 0x1f;
const BYTES: u32 = 16;
/// Long enough for any step here, and far shorter than the ACK timeout.
const SETTLE_CYCLES: u64 = 3000;

struct Nic {
    node: RtlNode,
    cq: Cq,
    region: MemoryRegion,
}

impl Nic {
    /// It has the QP `QP`, whose PSNs start at 0.
    fn new(state: QpState) -> Self {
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

    fn run(&mut self, cycles: u64) {
        (0..cycles).for_each(|_| self.node.step().unwrap());
    }

    fn create(&mut self, attributes: QpAttributes) {
        self.node.driver().create_qp(&attributes).unwrap();
        self.run(SETTLE_CYCLES);
    }

    fn modify(&mut self, qpn: u32, state: QpState) {
        self.node.driver().modify_qp(qpn, state).unwrap();
        self.run(SETTLE_CYCLES);
    }

    fn work(&self, ids: Range<u64>, length: u32) -> Vec<Work> {
        let (opcode, local_va, lkey) = (WorkOpcode::Write as u8, self.region.va, self.region.key);
        let request = WorkRequest { opcode, length, local_va, lkey, signalled: true, ..WorkRequest::default() };
        ids.map(|id| Work { id, request }).collect()
    }

    fn post_writes(&mut self, ids: Range<u64>, length: u32) {
        let work = self.work(ids, length);
        self.node.driver().post_send(QP, &work).unwrap();
        self.run(SETTLE_CYCLES);
    }

    fn post_receives(&mut self, qpn: u32, ids: Range<u64>) {
        let work = self.work(ids, BYTES);
        self.node.driver().post_receive(qpn, &work).unwrap();
        self.run(SETTLE_CYCLES);
    }

    fn packet(&self, dest_qp: u32, opcode: u8, psn: u32) -> Headers {
        let (psn, va, rkey) = (Psn::wrapping(psn), self.region.va, self.region.key);
        let common = Headers { pkey: 0xffff, ack_request: true, syndrome: ACK, ..Headers::default() };
        Headers { dest_qp, opcode, psn, va, rkey, dma_length: BYTES, ..common }
    }

    fn inject(&mut self, headers: Headers) {
        let length = if matches!(headers.opcode, ACKNOWLEDGE | READ_REQUEST) { 0 } else { BYTES as usize };
        self.node.inject(build_frame(&Route::default(), &headers, &vec![7; length]), false);
        self.run(SETTLE_CYCLES);
    }

    fn receive(&mut self, qpn: u32, opcode: u8, psn: u32) {
        self.inject(self.packet(qpn, opcode, psn));
    }

    /// The PSN of each packet sent since the last look, and its syndrome if it is an acknowledgement.
    fn sent(&mut self) -> Vec<(u32, Option<u8>)> {
        const BTH: usize = 42;
        let fields = |bth: &[u8]| {
            (u32::from_be_bytes([0, bth[9], bth[10], bth[11]]), (bth[0] == ACKNOWLEDGE).then_some(bth[12]))
        };
        std::iter::from_fn(|| self.node.take_sent()).map(|frame| fields(&frame.bytes[BTH..])).collect()
    }

    fn completions_of(&mut self, cq: Cq) -> Vec<(u64, Status)> {
        std::iter::from_fn(|| self.node.driver().poll(cq).unwrap()).map(|done| (done.id, done.status)).collect()
    }

    fn completions(&mut self) -> Vec<(u64, Status)> {
        self.completions_of(self.cq)
    }

    fn events(&mut self) -> Vec<(u32, Event)> {
        std::iter::from_fn(|| self.node.driver().poll_event().unwrap()).collect()
    }

    fn arm(&mut self, solicited_only: bool) {
        self.node.driver().arm(self.cq, solicited_only);
        self.run(SETTLE_CYCLES);
    }

    fn take_interrupt(&mut self) -> Option<Cq> {
        let pin = self.node.interrupt();
        let cq = Driver::interrupted(self.node.read_register(reg::INTERRUPT).unwrap());
        assert_eq!((pin, self.node.interrupt()), (cq.is_some(), false));
        cq
    }

    /// Nothing may have happened that the test has not looked at.
    fn finish(mut self) {
        self.node.run_until_idle(100_000).unwrap();
        assert_eq!((self.sent(), self.completions(), self.events()), (vec![], vec![], vec![]));
        self.node.read_counters().unwrap();
        self.node.finish().unwrap();
    }
}

#[test]
fn init_drops_packets_and_rtr_reports_the_first_that_it_serves() {
    let mut nic = Nic::new(QpState::Init);
    nic.post_receives(QP, 0..2);
    nic.receive(QP, SEND_ONLY, 0);
    assert_eq!((nic.sent(), nic.completions(), nic.events()), (vec![], vec![], vec![]));
    assert_eq!(nic.node.read_counters().unwrap()["qp_not_ready"], 1);

    nic.modify(QP, QpState::Rtr);
    nic.inject(Headers { pkey: 0x8001, ..nic.packet(QP, SEND_ONLY, 0) });
    assert_eq!(nic.events(), []);
    nic.receive(QP, SEND_ONLY, 0);
    assert_eq!(nic.events(), [(QP, Event::CommEst)]);
    nic.receive(QP, SEND_ONLY, 1);
    assert_eq!(nic.sent(), [(0, Some(ACK)), (1, Some(ACK))]);
    assert_eq!(nic.completions(), [(0, Success), (1, Success)]);
    nic.finish();
}

#[test]
fn sqd_finishes_started_work_and_holds_the_rest() {
    let mut nic = Nic::new(QpState::Rts);
    let long = nic.work(0..2, 64 << 10);
    nic.node.driver().post_send(QP, &long).unwrap();
    assert!((0..SETTLE_CYCLES).any(|_| {
        nic.run(1);
        nic.node.sending_since().is_some()
    }));
    nic.modify(QP, QpState::Sqd);
    nic.post_writes(2..3, BYTES);
    assert_eq!(nic.sent(), Vec::from_iter((0..64).map(|psn| (psn, None))));
    assert_eq!(nic.events(), []);

    nic.receive(QP, ACKNOWLEDGE, 63);
    assert_eq!((nic.completions(), nic.events()), (vec![(0, Success)], vec![(QP, Event::SqDrained)]));
    nic.receive(QP, WRITE_ONLY, 0);
    assert_eq!(nic.sent(), [(0, Some(ACK))]);

    nic.modify(QP, QpState::Rts);
    assert_eq!(nic.sent(), Vec::from_iter((64..129).map(|psn| (psn, None))));
    nic.receive(QP, ACKNOWLEDGE, 128);
    assert_eq!(nic.completions(), [(1, Success), (2, Success)]);
    nic.finish();
}

#[test]
fn illegal_steps_are_ignored() {
    use QpState::*;
    let mut nic = Nic::new(Init);
    [Rts, Sqd].into_iter().for_each(|state| nic.modify(QP, state));
    nic.receive(QP, WRITE_ONLY, 0);
    assert_eq!(nic.sent(), []);

    [Rtr, Sqd, Init, Rts].into_iter().for_each(|state| nic.modify(QP, state));
    for psn in 0..2 {
        nic.receive(QP, WRITE_ONLY, psn);
        nic.post_writes(0..1, BYTES);
        nic.receive(QP, ACKNOWLEDGE, psn);
        assert_eq!((nic.sent(), nic.completions()), (vec![(psn, Some(ACK)), (psn, None)], vec![(0, Success)]));
        // Any of these would set a PSN back.
        [Init, Rtr, Rts].into_iter().for_each(|state| nic.modify(QP, state));
    }

    [Error, Init, Rtr, Rts, Sqd].into_iter().for_each(|state| nic.modify(QP, state));
    nic.post_writes(0..1, BYTES);
    assert_eq!(nic.completions(), [(0, WrFlushErr)]);
    nic.finish();
}

#[test]
fn a_forced_error_flushes_each_queue_in_order() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_writes(0..4, BYTES);
    nic.post_receives(QP, 10..13);
    nic.receive(QP, ACKNOWLEDGE, 0);
    assert_eq!((nic.sent().len(), nic.completions()), (4, vec![(0, Success)]));

    nic.modify(QP, QpState::Error);
    nic.post_writes(4..5, BYTES);
    nic.post_receives(QP, 13..14);
    nic.receive(QP, SEND_ONLY, 0);
    let mut flushed = nic.completions();
    flushed.sort_by_key(|&(id, _)| id >= 10);
    assert_eq!(flushed, [1, 2, 3, 4, 10, 11, 12, 13].map(|id| (id, WrFlushErr)));
    nic.finish();
}

#[test]
fn a_refusal_raises_an_event_only_if_no_receive_shows_it() {
    // The packets, whether their key is wrong, the NAK, the receive's status and the event.
    let cases: [(&[u8], _, _, _, _); 4] = [
        (&[WRITE_LAST], false, 0x61, WrFlushErr, Some(Event::QpReqErr)),
        (&[WRITE_ONLY], true, 0x62, WrFlushErr, Some(Event::QpAccessErr)),
        (&[WRITE_ONLY_IMMEDIATE], true, 0x62, Status::LocAccessErr, None),
        (&[SEND_FIRST, WRITE_ONLY], false, 0x61, Status::RemInvReqErr, None),
    ];
    for (opcodes, has_wrong_key, nak, status, event) in cases {
        let mut nic = Nic::new(QpState::Rts);
        let receive = nic.work(0..1, 4096);
        nic.node.driver().post_receive(QP, &receive).unwrap();
        nic.run(SETTLE_CYCLES);
        for (psn, &opcode) in (0..).zip(opcodes) {
            let mut headers = nic.packet(QP, opcode, psn);
            headers.rkey ^= u32::from(has_wrong_key);
            let length = if opcode == SEND_FIRST { 1024 } else { BYTES as usize };
            nic.node.inject(build_frame(&Route::default(), &headers, &vec![7; length]), false);
        }
        nic.run(SETTLE_CYCLES);
        assert_eq!(nic.sent().last(), Some(&(opcodes.len() as u32 - 1, Some(nak))), "{opcodes:?}");
        assert_eq!(nic.completions(), [(0, status)], "{opcodes:?}");
        assert_eq!(nic.events(), Vec::from_iter(event.map(|event| (QP, event))), "{opcodes:?}");
        nic.finish();
    }
}

#[test]
fn a_failed_qp_leaves_its_shared_queue_to_the_others() {
    let mut nic = Nic::new(QpState::Rts);
    let (srq, receives) = (nic.node.driver().create_srq(16).unwrap(), nic.work(0..2, BYTES));
    nic.node.driver().post_shared_receive(srq, &receives).unwrap();
    [8, 9].into_iter().for_each(|qpn| nic.create(QpAttributes { qpn, srq: Some(srq), ..QpAttributes::default() }));
    nic.receive(8, SEND_ONLY, 0);
    nic.modify(8, QpState::Error);
    assert_eq!((nic.completions(), nic.events()), (vec![(0, Success)], vec![(8, Event::LastWqeReached)]));
    nic.modify(8, QpState::Error);
    nic.receive(9, SEND_ONLY, 0);
    assert_eq!((nic.sent().len(), nic.completions()), (2, vec![(1, Success)]));
    nic.finish();
}

#[test]
fn a_qp_destroyed_while_busy_starts_again_at_its_new_psns() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_receives(QP, 10..11);
    nic.inject(Headers { dma_length: 1 << 20, ..nic.packet(QP, READ_REQUEST, 0) });
    nic.post_writes(0..2, 1 << 20);
    nic.modify(QP, QpState::Reset);
    assert!((1..1024).contains(&nic.sent().len()));
    let mut flushed = nic.completions();
    flushed.sort_by_key(|&(id, _)| id >= 10);
    assert_eq!(flushed, [0, 1, 10].map(|id| (id, WrFlushErr)));
    assert_eq!(nic.events(), [(QP, Event::ResetDone)]);

    let (send_psn, expected_psn) = (Psn::wrapping(0xabcdef), Psn::wrapping(0x123456));
    nic.create(QpAttributes { qpn: QP, send_psn, expected_psn, ..QpAttributes::default() });
    nic.post_writes(2..3, BYTES);
    nic.receive(QP, WRITE_ONLY, 0x123456);
    nic.receive(QP, ACKNOWLEDGE, 0xabcdef);
    assert_eq!(nic.sent(), [(0xabcdef, None), (0x123456, Some(ACK))]);
    assert_eq!(nic.completions(), [(2, Success)]);
    nic.finish();
}

#[test]
fn rights_change_on_a_busy_qp_that_keeps_its_place() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_writes(0..2, BYTES);
    nic.receive(QP, WRITE_ONLY, 0);
    nic.node.driver().reconfigure_qp(QP, |config| config.remote_write = false).unwrap();
    nic.post_writes(2..3, BYTES);
    nic.receive(QP, ACKNOWLEDGE, 1);
    nic.receive(QP, WRITE_ONLY, 1);
    assert_eq!(nic.sent(), [(0, None), (1, None), (0, Some(ACK)), (2, None), (1, Some(0x61))]);
    assert_eq!(nic.completions(), [(0, Success), (1, Success), (2, WrFlushErr)]);
    assert_eq!(nic.events(), [(QP, Event::QpReqErr)]);
    nic.finish();
}

#[test]
fn an_overflow_fails_its_qp_and_no_other() {
    for event in [Event::SendCqErr, Event::ReceiveCqErr] {
        let mut nic = Nic::new(QpState::Rts);
        let (small, work) = (nic.node.driver().create_cq(16).unwrap(), nic.work(0..18, BYTES));
        let rings = QpAttributes { send_slots: 32, receive_slots: 32, ..QpAttributes::default() };
        nic.create(QpAttributes { qpn: OTHER, send_cq: small, receive_cq: small, ..rings });
        let post = if event == Event::SendCqErr { Driver::post_send } else { Driver::post_receive };
        post(nic.node.driver(), OTHER, &work).unwrap();
        nic.run(SETTLE_CYCLES);
        for psn in 0..17 {
            assert_eq!(nic.events(), []);
            nic.receive(OTHER, if event == Event::SendCqErr { ACKNOWLEDGE } else { SEND_ONLY }, psn);
        }
        assert_eq!(nic.events(), [(OTHER, Event::QpFatal), (OTHER, event)]);
        assert_eq!(nic.completions_of(small), Vec::from_iter((0..16).map(|id| (id, Success))));

        nic.sent();
        nic.receive(OTHER, SEND_ONLY, 17);
        nic.post_receives(QP, 0..1);
        nic.receive(QP, SEND_ONLY, 0);
        assert_eq!((nic.sent(), nic.completions()), (vec![(0, Some(ACK))], vec![(0, Success)]));
        assert_eq!(nic.completions_of(small), []);
        nic.finish();
    }
}

#[test]
fn arming_a_queue_that_holds_a_completion_interrupts_at_once() {
    for (solicited_only, solicited) in [(false, false), (true, false), (true, true)] {
        let mut nic = Nic::new(QpState::Rts);
        nic.post_receives(QP, 0..1);
        nic.inject(Headers { solicited, ..nic.packet(QP, SEND_ONLY, 0) });
        nic.arm(solicited_only);
        assert_eq!(nic.take_interrupt(), (solicited || !solicited_only).then_some(nic.cq));
        assert_eq!((nic.sent().len(), nic.completions()), (1, vec![(0, Success)]));
        nic.arm(false);
        assert_eq!(nic.take_interrupt(), None);
        nic.finish();
    }
}

#[test]
fn arming_gives_one_interrupt_at_the_next_completion_of_its_kind() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_receives(QP, 0..7);
    // How to arm, whether the SEND is solicited, and whether it interrupts.
    let steps = [
        (None, true, false),
        (Some(false), false, true),
        (None, true, false),
        (Some(true), false, false),
        (None, true, true),
        (None, true, false),
    ];
    for (psn, (solicited_only, solicited, interrupts)) in (0..).zip(steps) {
        solicited_only.into_iter().for_each(|solicited_only| nic.arm(solicited_only));
        assert_eq!(nic.take_interrupt(), None);
        nic.inject(Headers { solicited, ..nic.packet(QP, SEND_ONLY, psn) });
        assert_eq!(nic.take_interrupt(), interrupts.then_some(nic.cq), "SEND {psn}");
        assert_eq!(nic.node.driver().poll(nic.cq).unwrap().unwrap().solicited, solicited);
    }
    nic.arm(true);
    nic.modify(QP, QpState::Error);
    assert_eq!(nic.take_interrupt(), Some(nic.cq));
    assert_eq!((nic.sent().len(), nic.completions()), (6, vec![(6, WrFlushErr)]));
    nic.finish();
}

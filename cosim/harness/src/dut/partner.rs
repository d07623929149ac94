//! Our model as a foreign NIC's peer: it answers the NIC's requests, and makes requests of it.

use super::{Dut, End, Message};
use crate::node::{Hardware, ModelNode, Node, NodeConfig};
use crate::scenario::{Op, Scenario};
use crate::{SetupError, scenario};
use roce_layout::{CompletionKind, FrameVerdict, Outcome, Settings, Status, WorkRequest, reg};
use roce_nic::driver::{Access, Cq, DriverError, MAX_READS, MemoryRegion, QpAttributes, RegionAttributes, Work};
use roce_wire::Psn;
use std::collections::VecDeque;

const SLOTS: u32 = 256;
/// About 8,000 cycles of a 512-bit NIC.
const TIMEOUT_CODE: u8 = 3;

pub(super) struct Partner {
    pub node: Box<dyn Node>,
    qpn: u32,
    cq: Cq,
    /// The one that the NIC may use, the buffers of our own requests, and that of every receive.
    regions: [MemoryRegion; 3],
    nic: End,
    /// Our requests that have not completed, each with whether its data is known.
    outstanding: VecDeque<(Message, bool)>,
    pub completed: u64,
}

/// Cycles to each of a 512-bit NIC's, on a link of this rate.
pub(super) fn stretch(link_bits: u16) -> u64 {
    512u64.div_ceil(link_bits.into()).min(128)
}

impl Partner {
    pub fn new(dut: &Dut, link_bits: u16, seed: u64) -> Result<Self, SetupError> {
        let ([nic, peer], features) = (dut.ends(), &dut.features);
        let usual = NodeConfig::new(Hardware { bus_bytes: 128, ..Hardware::default() }, &Scenario::default());
        let settings = Settings {
            link_bits,
            tick_cycles: usual.settings.tick_cycles * stretch(link_bits) as u16,
            pfc_enable: 0xff,
            qp_table_log: 4,
            region_table_log: 4,
            ..usual.settings.addressed_by(&nic.route_to(&peer, features))
        };
        let config = NodeConfig { settings, host: scenario::Host::default(), ..usual };
        let mut node: Box<dyn Node> = Box::new(ModelNode::new(&config, seed)?);
        let driver = node.driver();
        let cq = driver.create_cq(4 * SLOTS)?;
        let mut register = |end: &End, key| {
            let attributes = RegionAttributes { va: end.address, length: end.length, pd: 0, access: Access::ALL, key };
            driver.register_region(attributes)
        };
        let regions = [register(&peer, Some(peer.rkey))?, register(&nic, None)?, register(&peer, None)?];
        driver.create_qp(&QpAttributes {
            qpn: peer.qpn,
            service: features.service().into(),
            peer_qpn: nic.qpn,
            peer_mac: nic.mac,
            peer_ip: nic.gid(),
            send_psn: Psn::wrapping(peer.psn),
            expected_psn: Psn::wrapping(nic.psn),
            traffic_class: features.dscp << 2,
            mtu: features.mtu,
            send_slots: SLOTS,
            receive_slots: SLOTS,
            send_cq: cq,
            receive_cq: cq,
            timeout: TIMEOUT_CODE,
            max_rd_atomic: features.max_reads,
            max_dest_rd_atomic: MAX_READS,
            ..QpAttributes::default()
        })?;
        let mut partner = Self { node, qpn: peer.qpn, cq, regions, nic, outstanding: VecDeque::new(), completed: 0 };
        (0..SLOTS).try_for_each(|_| partner.post_receive())?;
        // Set-up takes no time on the link.
        while partner.node.driver().has_register_writes() || !partner.node.is_idle() {
            let _ = partner.node.step();
        }
        Ok(partner)
    }

    fn post_receive(&mut self) -> Result<(), DriverError> {
        let MemoryRegion { key: lkey, va: local_va, length, .. } = self.regions[2];
        let request = WorkRequest { lkey, local_va, length: length as u32, ..WorkRequest::default() };
        self.node.driver().post_receive(self.qpn, &[Work { id: 0, request }])
    }

    /// Puts the data of the NIC's READ where it will look.
    pub fn prepare_for(&mut self, message: &Message) -> Result<(), DriverError> {
        let data = if message.op == Op::Read { &message.data[..] } else { &[] };
        self.node.driver().write(&self.regions[0], message.address, data)
    }

    pub fn has_room(&self) -> bool {
        self.outstanding.len() < SLOTS as usize / 2
    }

    /// `is_known` says that the NIC holds the data that a READ asks for.
    pub fn request(&mut self, message: Message, is_known: bool) -> Result<(), DriverError> {
        let (local, driver) = (&self.regions[1], self.node.driver());
        let request = WorkRequest {
            opcode: message.op.opcodes().0 as u8,
            signalled: true,
            length: message.data.len() as u32,
            local_va: message.address,
            lkey: local.key,
            remote_va: message.address,
            rkey: self.nic.rkey,
            immediate: message.immediate,
            ..WorkRequest::default()
        };
        if message.op != Op::Read {
            driver.write(local, message.address, &message.data)?;
        }
        driver.post_send(self.qpn, &[Work { id: 0, request }])?;
        self.outstanding.push_back((message, is_known));
        Ok(())
    }

    /// The number, from 1, of the oldest message that it awaits an answer to.
    pub fn unanswered(&self) -> Option<usize> {
        self.outstanding.front().map(|(message, _)| message.number + 1)
    }

    /// Takes its completions. The error says what the NIC did wrong.
    pub fn poll(&mut self) -> Result<(), String> {
        while let Some(done) = self.node.driver().poll(self.cq).map_err(|error| error.to_string())? {
            if done.kind != CompletionKind::SendQueue {
                // A receive fails only after a refusal, which is reported with more detail.
                self.post_receive().map_err(|error| error.to_string())?;
                continue;
            }
            let Some((Message { number, op, data, address, .. }, is_known)) = self.outstanding.pop_front() else {
                continue;
            };
            let name = format!("message {}, the peer's {op:?} of {} bytes", number + 1, data.len());
            if done.status != Status::Success {
                return Err(format!("{name}, ended with {}", done.status));
            }
            let mut found = data.clone();
            if op == Op::Read && is_known {
                self.node.driver().read(&self.regions[1], address, &mut found).map_err(|error| error.to_string())?;
            }
            if let Some(at) = std::iter::zip(&data, &found).position(|(wanted, found)| wanted != found) {
                return Err(format!("{name}, got {:#04x} for byte {at}, not {:#04x}", found[at], data[at]));
            }
            self.completed += 1;
        }
        Ok(())
    }

    fn counter(&mut self, base: u16, code: u8) -> u64 {
        self.node.start_read(base + 4 * u16::from(code));
        self.node.take_value_read().unwrap_or(0).into()
    }

    /// Request packets, each counted once. It is 0 while the driver has register writes to make.
    pub fn accepted(&mut self) -> u64 {
        self.counter(reg::OUTCOME_COUNTERS, Outcome::RequestAccepted as u8)
    }

    /// Why it has not taken all that it was sent.
    pub fn complaints(&mut self) -> String {
        use Outcome::*;
        let outcomes = [UnknownQp, QpNotReady, WrongService, WrongSource, BadPkey, OutOfSequence, InvalidRequest];
        let outcomes = outcomes.map(|it| (it.name(), reg::OUTCOME_COUNTERS, it as u8));
        let verdicts = FrameVerdict::ALL[2..].iter().map(|&it| (it.name(), reg::FRAME_COUNTERS, it as u8));
        let counts = verdicts.chain(outcomes).map(|(name, base, code)| (name.to_lowercase(), self.counter(base, code)));
        counts
            .filter(|&(_, count)| count > 0)
            .map(|(name, count)| format!("\n  the peer counted {name}: {count}"))
            .collect()
    }

    /// The event that put its QP in error, if any.
    pub fn refusal(&mut self) -> Option<roce_layout::Event> {
        self.node.driver().poll_event().ok().flatten().map(|(_, event)| event)
    }
}

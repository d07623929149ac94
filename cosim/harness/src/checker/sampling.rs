//! Sorts transactions into the bins of functional coverage.

use super::Checker;
use crate::coverage::{Coverage, Point, opcode_at, position};
use roce_layout::{
    CONTEXT_BYTES, Completion, CompletionKind, LookupTrace, OpKind, Outcome, PAGE_BYTES, ParsedFrame, QpState, Service,
    Status,
};
use roce_nic::commands::{context_address, qp_slot};
use roce_nic::commit::Op;
use roce_nic::transmit::Packet;
use roce_transport::Qp;
use roce_wire::{Psn, opcode};
use std::sync::LazyLock;

const REMEMBERED_QPS: usize = 256;
/// A write-back counts as recent for this long after it is in memory.
const JUST_WRITTEN_CYCLES: u64 = 16;

pub(super) struct Sampler {
    pub coverage: Coverage,
    /// What the latest operation was, by the low bits of its QP's slot.
    latest: [u32; REMEMBERED_QPS],
    /// The address and cycle of the latest writes of contexts.
    written_back: [(u64, u64); 8],
}

impl Default for Sampler {
    fn default() -> Self {
        Self { coverage: Coverage::default(), latest: [0; _], written_back: [(0, 0); _] }
    }
}

/// What sampling needs of a context as it was before an operation.
#[derive(Clone, Copy)]
pub(super) struct Before {
    state: QpState,
    expected: Psn,
    unacked: Psn,
}

impl Before {
    pub fn of(qp: &Qp) -> Self {
        Self { state: qp.shared.state, expected: qp.responder.expected_psn, unacked: qp.requester.unacked_psn }
    }
}

/// First, middle, last, only, or one without payload.
fn place_in_message(packet: &Packet) -> usize {
    static PLACES: LazyLock<[u8; 256]> = LazyLock::new(|| {
        let place = |name: &str| ["_FIRST", "_MIDDLE", "_LAST", "_ONLY"].iter().position(|part| name.contains(part));
        std::array::from_fn(|code| place(opcode::name(code as u8)).unwrap_or(4) as u8)
    });
    PLACES[usize::from(packet.headers.opcode)].into()
}

impl Sampler {
    pub fn frame(&mut self, parsed: &ParsedFrame) {
        self.coverage.hit(Point::Frame, &[parsed.verdict as usize]);
    }

    pub fn commit(&mut self, slot: u16, op: &Op, outcome: Outcome, before: Before, qp: &Qp) {
        let (kind, from, to) = (op.kind() as usize, before.state as usize, qp.shared.state as usize);
        let mut class = [kind, outcome as usize, to, qp.config.service as usize];
        if outcome != Outcome::None {
            self.coverage.hit(Point::Outcome, &[outcome as usize, from]);
        }
        if from != to {
            self.coverage.hit(Point::Step, &[from, to]);
            if qp.shared.state == QpState::Error {
                self.coverage.hit(Point::Failure, &[kind, from]);
            }
        }
        let is_stranger = (Outcome::UnknownQp as u8..=Outcome::BadQkey as u8).contains(&(outcome as u8));
        if let Op::Packet(packet) = op
            && !is_stranger
        {
            self.packet(packet, before, qp.config.service);
            class[0] = OpKind::ALL.len() + opcode_at(packet.opcode);
        }
        let class = u32::from_le_bytes(class.map(|part| part as u8));
        // A turn comes between almost any two operations, and would hide their order.
        if !matches!(op, Op::Turn(_)) {
            self.coverage.follow(std::mem::replace(&mut self.latest[usize::from(slot) % REMEMBERED_QPS], class), class);
        }
    }

    fn packet(&mut self, packet: &ParsedFrame, before: Before, service: Service) {
        let is_response = opcode::is_response(packet.opcode);
        let next = if is_response { before.unacked } else { before.expected };
        if service == Service::Ud || packet.opcode == opcode::CNP {
            return self.coverage.hit(Point::Received, &[opcode_at(packet.opcode), 0]);
        }
        let (relation, wraps) = match packet.psn {
            psn if psn == next => (0, psn.advance(1).get() == 0),
            psn if psn.is_before(next) => (1, psn.get() > next.get()),
            psn => (2, psn.get() < next.get()),
        };
        self.coverage.hit(Point::Received, &[opcode_at(packet.opcode), relation]);
        if wraps {
            self.coverage.hit(Point::Wrap, &[is_response.into(), relation]);
        }
    }

    /// `next` is the next packet of the priority that the frame names.
    pub fn pause(&mut self, was_paused: bool, pauses: bool, next: Option<&Packet>) {
        if was_paused || pauses {
            let effect = if pauses { was_paused.into() } else { 2 };
            self.coverage.hit(Point::Pause, &[effect, next.map_or(5, place_in_message)]);
        }
    }

    pub fn context_written(&mut self, address: u64, cycle: u64) {
        self.written_back.rotate_left(1);
        self.written_back[7] = (address, cycle);
    }

    pub fn gated(&mut self, packet: &Packet, passed: bool) {
        self.coverage.hit(Point::Gate, &[place_in_message(packet), passed.into()]);
    }

    pub fn sent(&mut self, Packet { route, headers, .. }: &Packet) {
        let values = [opcode_at(headers.opcode), route.encapsulation as usize, (route.vlan != 0).into()];
        self.coverage.hit(Point::Sent, &values);
    }

    /// A run of payload within one page.
    pub fn payload(&mut self, is_write: bool, address: u64, bytes: usize, bus_bytes: usize) {
        let (word, last) = (bus_bytes as u64, address + bytes as u64 - 1);
        let lane = |address: u64| usize::from(!address.is_multiple_of(word)) + usize::from(address % word == word - 1);
        let words = if (last + 1).is_multiple_of(PAGE_BYTES) { 3 } else { (last / word - address / word).min(2) };
        self.coverage.hit(Point::Alignment, &[is_write.into(), lane(address), lane(last), words as usize]);
    }
}

impl Checker {
    pub fn coverage(&self) -> &Coverage {
        &self.sampler.coverage
    }

    /// Call it before the look-up takes effect.
    pub(super) fn sample_lookup(&mut self, lookup: &LookupTrace, evicts: bool) {
        let context = context_address(lookup.qp, &self.settings);
        let is_recent = |&(address, cycle): &(u64, u64)| {
            address.wrapping_sub(context) < CONTEXT_BYTES as u64 && self.cycle - cycle <= JUST_WRITTEN_CYCLES
        };
        let was_evicted = || self.is_being_written_back(context) || self.sampler.written_back.iter().any(is_recent);
        // An operation that went ahead of the eviction may still be in the commit stage.
        let hazard = match () {
            () if !lookup.hit && was_evicted() => 2,
            () if self.cache.pending.iter().any(|pending| pending.slot == lookup.qp) => 1,
            () => 0,
        };
        let result = if lookup.hit { 0 } else { 1 + usize::from(evicts) };
        self.sampler.coverage.hit(Point::Cache, &[lookup.kind as usize, result, hazard]);
    }

    pub(super) fn sample_completion(&mut self, completion: &Completion) {
        if completion.kind == CompletionKind::Event {
            return self.sampler.coverage.hit(Point::Event, &[completion.index.into()]);
        }
        let service = self.cache.service(qp_slot(completion.qpn, &self.settings));
        let is_receive = completion.kind != CompletionKind::SendQueue;
        let values = [position(Status::ALL, completion.status), is_receive.into(), position(Service::ALL, service)];
        self.sampler.coverage.hit(Point::Completion, &values);
    }
}

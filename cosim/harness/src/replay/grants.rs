//! The second pass: what each responder must have been given, to serve and to refuse what it did.

use super::refusals::Fate;
use super::request::{ATOMIC_BYTES, Span, Verb, begins_message};
use super::survey::Connection;
use roce_layout::ParsedFrame;
use roce_nic::driver::Access;
use roce_transport::syndrome::{INVALID_REQUEST, REMOTE_ACCESS, REMOTE_OPERATION};
use roce_wire::{Psn, opcode};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The most memory that one NIC's regions may span.
pub(super) const MOST_REGION_BYTES: u64 = 4 << 30;

/// One bit for each verb.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Verbs(u8);

impl Verbs {
    fn add(&mut self, verb: Verb) {
        self.0 |= 1 << verb as u8;
    }

    pub fn has(self, verb: Verb) -> bool {
        self.0 & 1 << verb as u8 != 0
    }
}

/// What the requests that were not refused ask of one key.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct KeyUse {
    /// Absent if it is only invalidated.
    pub span: Option<Span>,
    pub requests: u64,
    /// Some requests lie too far from the others for one region.
    pub has_outliers: bool,
    verbs: Verbs,
    /// Frame numbers. A resend is no new use.
    last_used: u64,
    first_invalidated: Option<u64>,
}

impl KeyUse {
    pub fn merge(&mut self, other: Self) {
        let spans = self.span.into_iter().chain(other.span);
        let both = spans.reduce(|a, b| Span { first: a.first.min(b.first), last: a.last.max(b.last) });
        if both.is_none_or(|both| both.last - both.first < MOST_REGION_BYTES) {
            (self.span, self.requests) = (both, self.requests + other.requests);
            self.has_outliers |= other.has_outliers;
        } else {
            self.has_outliers = true;
        }
        self.verbs.0 |= other.verbs.0;
        self.last_used = self.last_used.max(other.last_used);
        self.first_invalidated = self.first_invalidated.into_iter().chain(other.first_invalidated).min();
    }

    pub fn bytes(&self) -> u64 {
        self.span.map_or(0, Span::bytes)
    }

    /// A key that works after its invalidation was registered again, so ours has to stay valid.
    pub fn access(&self) -> Access {
        Access {
            local_write: true,
            remote_write: self.verbs.has(Verb::Write),
            remote_read: self.verbs.has(Verb::Read),
            remote_atomic: self.verbs.has(Verb::Atomic),
            remote_invalidate: self.first_invalidated.is_some_and(|frame| frame > self.last_used),
        }
    }
}

/// A receive that ends one byte before the end of a refused SEND packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct ShortReceive {
    /// Of the packet that claims it.
    pub first_psn: Psn,
    pub length: u64,
    pub refused_psn: Psn,
}

/// The key and address of an atomic.
pub(super) type Target = (u32, u64);

/// Of one connection.
#[derive(Debug, Default)]
pub(super) struct Grants {
    /// The rights of the QP.
    pub verbs: Verbs,
    pub keys: BTreeMap<u32, KeyUse>,
    /// Of all its SEND packets, so no message is longer.
    pub send_bytes: u64,
    pub short_receive: Option<ShortReceive>,
    /// The frame number and value of the first result from each target.
    pub first_results: FxHashMap<Target, (u64, u64)>,
    /// Atomics on targets with no result yet.
    unanswered: FxHashMap<Psn, Target>,
    /// The PSN of the latest SEND's first packet.
    send_start: Option<Psn>,
    newest_psn: Option<Psn>,
}

impl Grants {
    pub fn add_reply(&mut self, frame: u64, reply: &ParsedFrame) {
        if reply.opcode == opcode::ATOMIC_ACKNOWLEDGE
            && let Some(target) = self.unanswered.remove(&reply.psn)
        {
            self.first_results.entry(target).or_insert((frame, reply.operand));
        }
    }

    pub fn add_request(&mut self, frame: u64, packet: &ParsedFrame, connection: &Connection) {
        let (Some(verb), fate) = (Verb::of(packet), connection.refusals.fate(frame, packet.psn)) else { return };
        let is_new = self.newest_psn.is_none_or(|newest| newest.is_before(packet.psn));
        if is_new {
            self.newest_psn = Some(packet.psn);
        }
        let misaligned = verb == Verb::Atomic && !packet.va.is_multiple_of(ATOMIC_BYTES.into());
        match (verb, fate) {
            (_, Fate::TooLate) => {}
            (Verb::Send, _) => self.add_send(packet, fate, connection.mtu.best()),
            (_, Fate::Refused { syndrome: INVALID_REQUEST }) if !misaligned => {}
            _ => self.verbs.add(verb),
        }
        if matches!(fate, Fate::TooLate | Fate::Lost | Fate::Refused { syndrome: REMOTE_ACCESS }) {
            return;
        }
        if let Some(span) = Span::of(packet) {
            let last_used = if is_new { frame } else { 0 };
            let mut usage = KeyUse { span: Some(span), requests: 1, last_used, ..KeyUse::default() };
            usage.verbs.add(verb);
            self.keys.entry(packet.rkey).or_default().merge(usage);
        }
        if matches!(packet.opcode, opcode::SEND_LAST_INVALIDATE | opcode::SEND_ONLY_INVALIDATE) {
            self.keys.entry(packet.immediate).or_default().first_invalidated.get_or_insert(frame);
        }
        if verb == Verb::Atomic && !self.first_results.contains_key(&(packet.rkey, packet.va)) {
            self.unanswered.insert(packet.psn, (packet.rkey, packet.va));
        }
    }

    fn add_send(&mut self, packet: &ParsedFrame, fate: Fate, mtu: u32) {
        let bytes = u64::from(packet.payload_length);
        self.send_bytes += bytes;
        if begins_message(packet) {
            self.send_start = Some(packet.psn);
        }
        if let (Fate::Refused { syndrome: INVALID_REQUEST | REMOTE_OPERATION }, Some(first_psn), 1..) =
            (fate, self.send_start, bytes)
        {
            let length = u64::from(packet.psn.since(first_psn)) * u64::from(mtu) + bytes - 1;
            self.short_receive.get_or_insert(ShortReceive { first_psn, length, refused_psn: packet.psn });
        }
    }
}

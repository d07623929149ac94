//! The work posted on connections.

use super::{Numbers, Service, Sides, values};
use roce_layout::{Event, Status, WorkOpcode};
use roce_nic::driver::MAX_INLINE;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traffic {
    pub from: Sides,
    pub ops: Vec<Op>,
    /// For each connection and side.
    pub count: u64,
    pub size: Numbers,
    /// Buffers start at multiples of this.
    pub align: u64,
    /// The most work requests in flight.
    pub depth: u64,
    /// Work requests to a doorbell.
    pub batch: Numbers,
    /// The time before each batch.
    pub gap: Numbers,
    pub signal_every: u64,
    /// How long after a message its receive is posted.
    pub receive_delay: Numbers,
    /// The chance that a work request is fenced.
    pub fence: f64,
    /// How many buffers a work request's list has, and its receive's. With 0 it has none.
    pub sges: Numbers,
    /// The chance that a SEND or WRITE is inline, if it is short enough.
    pub inline: f64,
    /// The chance that a message's own buffer is registered just before it, and invalidated just after.
    pub register: f64,
    /// How many words the atomics of all the group's connections work on.
    pub words: u64,
    /// What is wrong with the first message.
    pub error: Option<Mistake>,
    /// How the first message ends. After a failure the rest are flushed.
    #[serde(with = "values::status")]
    pub status: Status,
    /// How that message's receive ends, if the peer refuses the message.
    #[serde(with = "values::status")]
    pub receive_status: Status,
}

impl Default for Traffic {
    fn default() -> Self {
        Self {
            from: Sides::A,
            ops: vec![Op::Write],
            count: 1,
            size: 64.into(),
            align: 1,
            depth: 8,
            batch: 1.into(),
            gap: 0.into(),
            signal_every: 1,
            receive_delay: 0.into(),
            fence: 0.0,
            sges: 0.into(),
            inline: 0.0,
            register: 0.0,
            words: 1,
            error: None,
            status: Status::Success,
            receive_status: Status::WrFlushErr,
        }
    }
}

impl Traffic {
    /// Bytes between two buffers, in which an overrun shows at once.
    pub(crate) const GUARD: u64 = 16;

    pub(crate) const MAX_BYTES: u64 = 1 << 31;

    pub(crate) fn fails(&self) -> bool {
        self.status != Status::Success || self.error.is_some()
    }

    /// Whether its error takes a QP down.
    pub(crate) fn is_fatal(&self, service: Service) -> bool {
        self.status != Status::Success || service == Service::Uc && self.error == Some(Mistake::ReceiveTooShort)
    }

    pub(crate) fn uses(&self, opcodes: &[WorkOpcode]) -> bool {
        self.ops.iter().flat_map(|op| op.all_opcodes()).any(|opcode| opcodes.contains(&opcode))
    }

    pub(crate) fn has_atomics(&self) -> bool {
        self.uses(&[WorkOpcode::CompareSwap, WorkOpcode::FetchAdd])
    }

    /// Whether some of its work runs one at a time on a NIC.
    pub fn is_serial(&self) -> bool {
        self.has_atomics() || self.register > 0.0 || self.uses(&[WorkOpcode::SendInvalidate])
    }

    /// Whether some of its messages land in the sender's own memory.
    pub(crate) fn fetches(&self) -> bool {
        self.has_atomics() || self.uses(&[WorkOpcode::Read])
    }

    pub fn has_pairs(&self) -> bool {
        self.ops.iter().any(|op| op.opcodes().1.is_some())
    }

    /// The messages that set its mistake up: a WRITE that uses a key, and a SEND that invalidates it.
    pub(crate) fn prelude(&self) -> u64 {
        if self.error == Some(Mistake::InvalidatedKey) { 2 } else { 0 }
    }

    /// How many of the peer's regions each connection may invalidate.
    pub(crate) fn victims(&self) -> u64 {
        self.count.min(64)
    }

    pub(crate) fn max_inline(&self) -> u8 {
        if self.inline > 0.0 { self.size.max().min(MAX_INLINE as u64) as u8 } else { 0 }
    }

    /// How many fast regions are used in turn. Each use is three work requests.
    pub(crate) fn fast_regions(&self) -> u64 {
        let registers = self.register > 0.0 || self.error.is_some_and(Mistake::registers);
        if registers { self.depth / 3 + 2 } else { 0 }
    }

    /// For a mistake that spoils a region, whether that is the poster's, and whether the message comes from it.
    pub(crate) fn spoilt_region(&self) -> Option<(bool, bool)> {
        let is_own = match self.error? {
            Mistake::LocalBusError | Mistake::LocalDeregistered => true,
            Mistake::RemoteBusError | Mistake::RemoteDeregistered => false,
            _ => return None,
        };
        Some((is_own, is_own != self.fetches() && !self.has_atomics()))
    }

    /// What the peer raises when it refuses the first message, unless a receive shows that.
    pub(crate) fn refusal_event(&self) -> Option<Event> {
        match self.status {
            _ if self.receive_status != Status::WrFlushErr => None,
            Status::RemInvReqErr if self.error != Some(Mistake::RemoteMisaligned) => Some(Event::QpReqErr),
            Status::RemInvReqErr | Status::RemAccessErr => Some(Event::QpAccessErr),
            Status::RemOpErr => Some(Event::QpFatal),
            _ => None,
        }
    }

    /// How many buffers are used in turn. Only on RC does a completion show that one is free again.
    pub(crate) fn slots(&self, service: Service) -> u64 {
        let requests = self.count * (1 + u64::from(self.has_pairs())) + self.prelude();
        if service == Service::Rc { self.depth.min(requests) } else { requests }
    }

    /// The room in which one buffer is placed at random.
    pub(crate) fn slot_bytes(&self) -> u64 {
        let size = self.size.max();
        (size + size.clamp(128, 4096) + Self::GUARD).next_multiple_of(self.align)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Write,
    WriteImmediate,
    Send,
    SendImmediate,
    Read,
    /// A WRITE, and right behind it a READ of the bytes written.
    WriteThenRead,
    FetchAdd,
    CompareSwap,
    SendInvalidate,
    /// A READ, and right behind it a fenced WRITE of the bytes read.
    ReadThenWrite,
    /// The same with a SEND.
    ReadThenSend,
}

impl Op {
    pub const ALL: [Self; 11] = {
        use Op::*;
        [
            Write,
            WriteImmediate,
            Send,
            SendImmediate,
            Read,
            WriteThenRead,
            FetchAdd,
            CompareSwap,
            SendInvalidate,
            ReadThenWrite,
            ReadThenSend,
        ]
    };

    pub fn suits(self, service: Service) -> bool {
        self.all_opcodes().all(|opcode| service.has(opcode))
    }

    /// That of its work request, and of the one that follows if it is a pair.
    pub(crate) fn opcodes(self) -> (WorkOpcode, Option<WorkOpcode>) {
        match self {
            Self::Write => (WorkOpcode::Write, None),
            Self::WriteImmediate => (WorkOpcode::WriteImmediate, None),
            Self::Send => (WorkOpcode::Send, None),
            Self::SendImmediate => (WorkOpcode::SendImmediate, None),
            Self::Read => (WorkOpcode::Read, None),
            Self::FetchAdd => (WorkOpcode::FetchAdd, None),
            Self::CompareSwap => (WorkOpcode::CompareSwap, None),
            Self::SendInvalidate => (WorkOpcode::SendInvalidate, None),
            Self::WriteThenRead => (WorkOpcode::Write, Some(WorkOpcode::Read)),
            Self::ReadThenWrite => (WorkOpcode::Read, Some(WorkOpcode::Write)),
            Self::ReadThenSend => (WorkOpcode::Read, Some(WorkOpcode::Send)),
        }
    }

    fn all_opcodes(self) -> impl Iterator<Item = WorkOpcode> {
        let (first, second) = self.opcodes();
        std::iter::once(first).chain(second)
    }
}

/// A deliberate error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mistake {
    BadLkey,
    LocalBounds,
    BadRkey,
    RemoteBounds,
    NoRights,
    WrongPd,
    ReceiveTooShort,
    BadReceiveKey,
    NoReceive,
    BadOpcode,
    DeadLink,
    BadLength,
    LocalMisaligned,
    RemoteMisaligned,
    InvalidatedKey,
    InvalidatedLkey,
    BadRegistration,
    BadList,
    LocalBusError,
    RemoteBusError,
    LocalDeregistered,
    RemoteDeregistered,
}

impl Mistake {
    pub const ALL: [Self; 22] = {
        use Mistake::*;
        [
            BadLkey,
            LocalBounds,
            BadRkey,
            RemoteBounds,
            NoRights,
            WrongPd,
            ReceiveTooShort,
            BadReceiveKey,
            NoReceive,
            BadOpcode,
            DeadLink,
            BadLength,
            LocalMisaligned,
            RemoteMisaligned,
            InvalidatedKey,
            InvalidatedLkey,
            BadRegistration,
            BadList,
            LocalBusError,
            RemoteBusError,
            LocalDeregistered,
            RemoteDeregistered,
        ]
    };

    pub fn applies_to(self, op: Op) -> bool {
        let is_atomic = matches!(op, Op::FetchAdd | Op::CompareSwap);
        let is_send = matches!(op, Op::Send | Op::SendImmediate | Op::SendInvalidate);
        match self {
            _ if op.opcodes().1.is_some() => false,
            Self::BadLkey | Self::LocalBounds | Self::BadOpcode | Self::DeadLink | Self::BadLength => true,
            Self::BadRkey | Self::RemoteBounds | Self::NoRights | Self::WrongPd | Self::InvalidatedKey => !is_send,
            Self::ReceiveTooShort | Self::BadReceiveKey => is_send,
            Self::NoReceive => is_send || op == Op::WriteImmediate,
            Self::LocalMisaligned | Self::RemoteMisaligned => is_atomic,
            Self::InvalidatedLkey | Self::BadRegistration | Self::LocalBusError => true,
            Self::BadList | Self::LocalDeregistered => !is_atomic,
            // Whether its receive shows the failure would depend on which packet meets it.
            Self::RemoteBusError => op != Op::WriteImmediate,
            Self::RemoteDeregistered => op != Op::WriteImmediate && !is_atomic,
        }
    }

    /// Whether the sender finds it.
    pub fn is_local(self) -> bool {
        use Mistake::*;
        self.registers()
            || matches!(self, BadLkey | LocalBounds | BadOpcode | BadLength | LocalMisaligned | BadList)
            || matches!(self, LocalBusError | LocalDeregistered)
    }

    pub(crate) fn registers(self) -> bool {
        matches!(self, Self::InvalidatedLkey | Self::BadRegistration)
    }

    pub fn deregisters(self) -> bool {
        matches!(self, Self::LocalDeregistered | Self::RemoteDeregistered)
    }
}

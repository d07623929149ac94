//! Connections, and the work posted on them.

use super::{Numbers, Sides, values};
use roce_layout::Status;
use serde::Deserialize;

/// Connections that are set up alike and share a protection domain. Each draws its own numbers.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QpGroup {
    pub count: u64,
    pub encapsulation: Vec<Carrier>,
    /// The chance that a connection is on a VLAN.
    pub vlan: f64,
    pub mtu: Numbers,
    pub psn: Numbers,
    pub priority: Numbers,
    /// Required if packets may be lost. Otherwise, by default, too long to matter.
    pub timeout: Option<Numbers>,
    pub retry_count: u64,
    pub rnr_retry: u64,
    pub min_rnr_timer: Numbers,
    pub max_rd_atomic: Numbers,
    /// By default the peer's `max_rd_atomic`.
    pub max_dest_rd_atomic: Option<u64>,
    pub ack_interval: Numbers,
    pub remote_write: bool,
    pub remote_read: bool,
    pub ring_slots: u64,
    pub completion_queues: u64,
    /// When the group's last completion must come.
    pub finishes: Option<Numbers>,
    /// Each side of each connection works through these in order.
    pub traffic: Vec<Traffic>,
}

impl Default for QpGroup {
    fn default() -> Self {
        Self {
            count: 1,
            encapsulation: vec![Carrier::Ipv4],
            vlan: 0.0,
            mtu: 1024.into(),
            psn: (0..=0xff_ffff).into(),
            priority: 3.into(),
            timeout: None,
            retry_count: 7,
            rnr_retry: 7,
            min_rnr_timer: 1.into(),
            max_rd_atomic: 16.into(),
            max_dest_rd_atomic: None,
            ack_interval: 0.into(),
            remote_write: true,
            remote_read: true,
            ring_slots: 32,
            completion_queues: 1,
            finishes: None,
            traffic: Vec::new(),
        }
    }
}

/// What carries the BTH, in the order of `Encapsulation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Carrier {
    Ipv4,
    Ipv6,
    RoceV1,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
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
    /// What is wrong with the first message.
    pub error: Option<Mistake>,
    /// How the first message ends. After a failure the rest are flushed.
    #[serde(deserialize_with = "values::status")]
    pub status: Status,
    /// How that message's receive ends, if the peer refuses the message.
    #[serde(deserialize_with = "values::status")]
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
            error: None,
            status: Status::Success,
            receive_status: Status::WrFlushErr,
        }
    }
}

impl Traffic {
    /// Bytes between two buffers, in which an overrun shows at once.
    pub(crate) const GUARD: u64 = 16;

    pub(crate) fn fails(&self) -> bool {
        self.status != Status::Success
    }

    /// How many buffers are used in turn.
    pub(crate) fn slots(&self) -> u64 {
        self.depth.min(self.count * (1 + u64::from(self.ops.contains(&Op::WriteThenRead))))
    }

    /// The room in which one buffer is placed at random.
    pub(crate) fn slot_bytes(&self) -> u64 {
        let size = self.size.max();
        (size + size.clamp(128, 4096) + Self::GUARD).next_multiple_of(self.align)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Write,
    WriteImmediate,
    Send,
    SendImmediate,
    Read,
    /// A WRITE, and right behind it a READ of the bytes written.
    WriteThenRead,
}

/// A deliberate error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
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
}

impl Mistake {
    pub(super) fn applies_to(self, op: Op) -> bool {
        match self {
            _ if op == Op::WriteThenRead => false,
            Self::BadLkey | Self::LocalBounds | Self::BadOpcode | Self::DeadLink => true,
            Self::BadRkey | Self::RemoteBounds | Self::NoRights | Self::WrongPd => {
                matches!(op, Op::Write | Op::WriteImmediate | Op::Read)
            }
            Self::ReceiveTooShort | Self::BadReceiveKey => matches!(op, Op::Send | Op::SendImmediate),
            Self::NoReceive => matches!(op, Op::Send | Op::SendImmediate | Op::WriteImmediate),
        }
    }
}

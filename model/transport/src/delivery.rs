//! What a received packet asks of host memory, and what the QP hears back.

use roce_layout::{CompletionKind, Event, SavedRead, Status, WorkOpcode, WorkRequest};
use roce_wire::Psn;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delivery {
    pub action: Action,
    /// The receive to complete once the action is done.
    pub receipt: Option<Receipt>,
    /// What the QP is to hear if all goes well.
    pub notice: Option<Notice>,
    /// The packet's PSN, and the responder's MSN before it, for a NAK.
    pub psn: Psn,
    pub msn: u32,
    /// The receive that the QP holds, which a failure must complete.
    pub receive: Option<u16>,
    /// This packet claimed it.
    pub claims: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Nothing,
    /// Store the payload at `offset` in this range, all of which the key must cover.
    Write {
        rkey: u32,
        va: u64,
        length: u32,
        offset: u32,
    },
    /// Store the payload at `offset` in the buffer of the receive.
    Receive {
        offset: u32,
    },
    /// The same, behind the packet's network header.
    Datagram,
    /// Check a READ's key, and save it at this position of the reply ring.
    SaveRead {
        index: u16,
        read: SavedRead,
    },
    /// Execute the atomic that `read` addresses. Its result goes there, and to position `result` of their ring.
    Atomic {
        index: u16,
        read: SavedRead,
        result: u8,
        operand: u64,
        compare: Option<u64>,
    },
    /// Seek a duplicate atomic's result among the `saved` ones before position `results`.
    ReplayAtomic {
        index: u16,
        read: SavedRead,
        results: u8,
        saved: u8,
    },
    /// Store the payload at `offset` in the buffer of this send queue entry.
    ReadResponse {
        index: u16,
        offset: u32,
        last: bool,
    },
    AtomicResponse {
        index: u16,
        original: u64,
    },
    /// The packet is invalid. The refusal takes its turn, since an earlier packet may yet fail.
    Refuse(Event),
    /// This entry of the send queue invalidates a key of our own, or registers it.
    Local {
        index: u16,
        signalled: bool,
        key: u32,
        registration: Option<Registration>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registration {
    pub va: u64,
    pub length: u32,
    pub rights: u8,
}

impl Action {
    /// `None` unless the work request acts on a key, and sends nothing.
    pub fn local(index: u16, work: &WorkRequest) -> Option<Self> {
        let &WorkRequest { signalled, rkey: key, remote_va: va, length, rights, .. } = work;
        let registration = match WorkOpcode::from_code(work.opcode)? {
            WorkOpcode::FastRegister => Some(Registration { va, length, rights }),
            WorkOpcode::LocalInvalidate => None,
            _ => return None,
        };
        Some(Self::Local { index, signalled, key, registration })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub kind: CompletionKind,
    pub length: u32,
    pub immediate: Option<u32>,
    /// The key to invalidate first.
    pub invalidate: Option<u32>,
    pub source_qp: u32,
    pub solicited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Acknowledge {
    pub syndrome: u8,
    pub psn: Psn,
    pub msn: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The responder may send this ACK or NAK.
    Acknowledge(Acknowledge),
    /// The same for a duplicate, which must not displace a NAK.
    AcknowledgeAgain(Acknowledge),
    /// The reply ring holds everything before `tail`.
    ReadSaved { tail: u16 },
    /// An ACK that follows the replay shows the requester any reply that was abandoned for it.
    DuplicateSaved { tail: u16, ack: Option<Acknowledge> },
    /// The requester may complete work that ends before `psn`.
    Placed { psn: Psn },
    /// A request failed. No later packet was executed, and every receive claimed so far has completed.
    /// There is an `event` unless a receive's completion showed the failure.
    Refused { nak: Acknowledge, event: Option<Event> },
    /// A response failed, likewise.
    Misplaced { psn: Psn, status: Status },
    /// A registration or an invalidation is over, and has completed if it succeeded.
    LocalDone { succeeded: bool },
    /// Every packet before the QP's error has been dealt with.
    Drained,
}

impl Notice {
    /// The PSN that it speaks of, if any.
    pub fn psn(&self) -> Option<Psn> {
        match *self {
            Self::Acknowledge(ack) | Self::AcknowledgeAgain(ack) | Self::Refused { nak: ack, .. } => Some(ack.psn),
            Self::Placed { psn } | Self::Misplaced { psn, .. } => Some(psn),
            Self::ReadSaved { .. } | Self::DuplicateSaved { .. } | Self::LocalDone { .. } | Self::Drained => None,
        }
    }
}

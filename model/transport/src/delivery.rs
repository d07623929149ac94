//! What a received packet asks of host memory, and what the QP hears back.

use roce_layout::{CompletionKind, SavedRead, Status};
use roce_wire::Psn;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delivery {
    pub action: Action,
    /// The receive to complete once the action is done.
    pub receipt: Option<Receipt>,
    /// What the QP is to hear if all goes well.
    pub notice: Option<Notice>,
    /// The packet's PSN, and the responder's MSN and receive position before it: what a failure rolls back to.
    pub psn: Psn,
    pub msn: u32,
    pub rq_head: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Nothing,
    /// Store the payload at `va`. The key must cover `span` bytes from there.
    Write { rkey: u32, va: u64, span: u32 },
    /// Store the payload at `offset` in the buffer of the receive at `rq_head`.
    Receive { offset: u32 },
    /// Check a READ's key, and save it at this position of the reply ring.
    SaveRead { index: u16, read: SavedRead },
    /// Store the payload at `offset` in the buffer of this send queue entry.
    ReadResponse { index: u16, offset: u32, last: bool },
    /// The packet is invalid. The refusal takes its turn, since an earlier packet may yet fail.
    Refuse { status: Status },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub kind: CompletionKind,
    pub length: u32,
    pub immediate: Option<u32>,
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
    /// The ACK that follows the replay shows the requester any reply that was abandoned for it.
    DuplicateSaved { tail: u16, ack: Acknowledge },
    /// The requester may complete work that ends before `psn`.
    Placed { psn: Psn },
    /// A request failed, and no later packet was executed. `status` is for the receive that it held.
    Refused { nak: Acknowledge, rq_head: u16, status: Status },
    /// A READ response failed, likewise.
    Misplaced { psn: Psn, rq_head: u16, status: Status },
    /// Every packet before the QP's error has been dealt with.
    Drained,
}

impl Delivery {
    /// The notice for a request that failed.
    pub fn refused(&self, syndrome: u8, status: Status) -> Notice {
        let nak = Acknowledge { syndrome, psn: self.psn, msn: self.msn };
        Notice::Refused { nak, rq_head: self.rq_head, status }
    }

    /// The notice for a READ response that failed.
    pub fn misplaced(&self, status: Status) -> Notice {
        Notice::Misplaced { psn: self.psn, rq_head: self.rq_head, status }
    }
}

impl Notice {
    /// The PSN that it speaks of, if any.
    pub fn psn(&self) -> Option<Psn> {
        match *self {
            Self::Acknowledge(ack) | Self::AcknowledgeAgain(ack) | Self::Refused { nak: ack, .. } => Some(ack.psn),
            Self::Placed { psn } | Self::Misplaced { psn, .. } => Some(psn),
            Self::ReadSaved { .. } | Self::DuplicateSaved { .. } | Self::Drained => None,
        }
    }
}

//! What led to a failure: the transactions before it, the life of the message that it concerns, and the values that
//! differ.

mod journal;
mod life;
mod rows;

pub(crate) use journal::Journal;
pub(crate) use life::Named;
pub use rows::{Comparison, ContextChange, Row};

use crate::Block;
use roce_wire::opcode;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Story {
    /// In the order of their first cycles.
    pub entries: Vec<Entry>,
    /// The places there of the failing message's own entries, and of the frame that the failure concerns.
    pub life: Vec<usize>,
    pub offending: Option<usize>,
    pub comparison: Option<Comparison>,
    /// The latest commit of the failure's PSN, or else of its QP.
    pub context: Option<ContextChange>,
    /// Only for a failure that says what it awaited.
    pub waits: Vec<Wait>,
}

impl Story {
    /// The cycle in which the failing message's work request or first packet entered the NIC.
    pub fn origin(&self) -> Option<u64> {
        self.life.first().map(|&first| self.entries[first].cycle)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Register,
    Doorbell,
    Received,
    Parsed,
    Lookup,
    Commit,
    Descriptor,
    Placed,
    Read,
    Write,
    Gate,
    Icrc,
    Sent,
    /// Its write is issued.
    Completion,
    /// It is in memory.
    Completed,
}

/// The half of a QP that an entry concerns. Each has PSNs of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Requester,
    Responder,
}

impl Role {
    pub(crate) fn of_packet(code: u8, is_sent: bool) -> Option<Self> {
        (code != opcode::CNP).then_some(if opcode::is_response(code) == is_sent {
            Self::Responder
        } else {
            Self::Requester
        })
    }
}

/// One transaction, with the values that the RTL gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub cycle: u64,
    pub block: Block,
    pub event: Event,
    pub name: String,
    /// The watched NIC's own QP.
    pub qpn: Option<u32>,
    pub psn: Option<u32>,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// A place in the send queue. A doorbell's is its tail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<u16>,
    /// The PSNs that the commit of a work request took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packets: Option<u32>,
    /// The QP's after a commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// A frame's last beat, its number among the story's frames, and its bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_cycle: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frame: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bytes: Vec<u8>,
    #[serde(skip)]
    pub(crate) starts_message: bool,
}

impl Entry {
    pub(crate) fn new(cycle: u64, block: Block, event: Event, qpn: Option<u32>, psn: Option<u32>) -> Self {
        let (name, detail, role, work, packets, state, last_cycle, frame, bytes, starts_message) = Default::default();
        Self {
            cycle,
            block,
            event,
            name,
            qpn,
            psn,
            detail,
            role,
            work,
            packets,
            state,
            last_cycle,
            frame,
            bytes,
            starts_message,
        }
    }

    pub(crate) fn says(&mut self, name: &str, detail: impl Into<String>) -> &mut Self {
        (self.name, self.detail) = (name.to_owned(), detail.into());
        self
    }

    pub fn without_bytes(&self) -> Self {
        Self { bytes: Vec::new(), ..self.clone() }
    }

    pub fn is_frame(&self) -> bool {
        matches!(self.event, Event::Received | Event::Sent)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub who: String,
    pub whom: String,
    pub what: String,
}

impl Wait {
    pub(crate) const PEER: &str = "the peer";

    /// Those that are awaited, and await nothing. The peer is among them only if the NIC is not to blame.
    pub fn stuck(waits: &[Self]) -> Vec<&str> {
        let mut stuck = Vec::new();
        for Self { whom, .. } in waits {
            if waits.iter().all(|wait| wait.who != *whom)
                && !stuck.contains(&&**whom)
                && (whom != Self::PEER || stuck.is_empty())
            {
                stuck.push(&**whom);
            }
        }
        stuck
    }
}

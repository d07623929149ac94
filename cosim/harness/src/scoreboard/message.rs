//! What the workload promises of one message, and what its completions must say.

use super::{Atomic, Buffer};
use roce_layout::{CompletionKind, Status, WorkOpcode};
use roce_nic::driver::WorkCompletion;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub opcode: WorkOpcode,
    pub length: u32,
    /// Where its bytes, or an atomic's result, must end up. A SEND to an inbox has no place of its own.
    pub target: Option<Buffer>,
    /// Where in the pattern they start.
    pub data: usize,
    pub signalled: bool,
    pub solicited: bool,
    pub immediate: Option<u32>,
    pub has_receive: bool,
    /// The next message reads the target, which must stay until then.
    pub is_read_back: bool,
    pub atomic: Option<Atomic>,
    /// The key of the peer's that it must invalidate.
    pub invalidates: Option<u32>,
    /// A datagram's entry in the GID tables of both sides.
    pub gid_index: Option<u8>,
    pub doom: Option<Doom>,
}

/// How a message is meant to fail.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Doom {
    pub status: Status,
    pub receive_status: Status,
    /// Some of its bytes may arrive first.
    pub partly_placed: bool,
    /// A QP fails with it. If none does, the message is merely dropped.
    pub is_fatal: bool,
}

impl Message {
    /// Whether its target is the sender's own memory.
    pub(super) fn fetches(&self) -> bool {
        self.opcode == WorkOpcode::Read || self.atomic.is_some()
    }

    /// Whether a receive must report its failure.
    pub(super) fn fails_receive(&self) -> bool {
        self.doom.is_some_and(|doom| doom.receive_status != Status::WrFlushErr)
    }

    pub(super) fn check_sent(&self, actual: &WorkCompletion, statuses: &[Status]) -> Result<(), String> {
        let success = WorkCompletion { length: self.length, ..blank(actual, CompletionKind::SendQueue) };
        compare(actual, statuses, success, CompletionKind::SendQueue)
    }

    pub(super) fn check_received(&self, actual: &WorkCompletion, statuses: &[Status], from: u32) -> Result<(), String> {
        let took_write = self.opcode == WorkOpcode::WriteImmediate;
        let success = WorkCompletion {
            length: self.length + self.header_bytes(),
            immediate: self.immediate,
            invalidated: self.invalidates,
            solicited: self.solicited,
            source_qp: self.gid_index.map_or(0, |_| from),
            ..blank(actual, if took_write { CompletionKind::ReceiveWrite } else { CompletionKind::Receive })
        };
        compare(actual, statuses, success, CompletionKind::Receive)
    }

    /// How far into its receive the payload starts.
    pub(super) fn header_bytes(&self) -> u32 {
        self.gid_index.map_or(0, |_| crate::scenario::QpGroup::DATAGRAM_HEADER as u32)
    }
}

/// Judges a receive that no message took.
pub(super) fn check_flushed(actual: &WorkCompletion) -> Result<(), String> {
    compare(actual, &[Status::WrFlushErr], *actual, CompletionKind::Receive)
}

fn blank(actual: &WorkCompletion, kind: CompletionKind) -> WorkCompletion {
    WorkCompletion { kind, length: 0, immediate: None, invalidated: None, source_qp: 0, ..*actual }
}

fn compare(
    actual: &WorkCompletion,
    statuses: &[Status],
    success: WorkCompletion,
    failed_kind: CompletionKind,
) -> Result<(), String> {
    fn same<T: PartialEq + std::fmt::Debug>(field: &str, expected: T, actual: T) -> Result<(), String> {
        if expected == actual { Ok(()) } else { Err(format!("its {field} is {actual:?}, not {expected:?}")) }
    }
    if !statuses.contains(&actual.status) {
        let names: Vec<_> = statuses.iter().map(|status| status.name()).collect();
        return Err(format!("its status is {}, not {}", actual.status, names.join(" or ")));
    }
    // A failed datagram may still name its sender.
    let failure = WorkCompletion { source_qp: actual.source_qp, ..blank(actual, failed_kind) };
    let expected = if actual.status == Status::Success { success } else { failure };
    same("kind", expected.kind.name(), actual.kind.name())?;
    same("length", expected.length, actual.length)?;
    same("immediate", expected.immediate, actual.immediate)?;
    same("invalidated key", expected.invalidated, actual.invalidated)?;
    same("solicited flag", expected.solicited, actual.solicited)?;
    same("source QP", expected.source_qp, actual.source_qp)
}

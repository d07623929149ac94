//! What the workload promises of one message, and what its completions must say.

use super::{Atomic, Buffer, Contents, Hosts, Order, Pattern};
use roce_layout::{CompletionKind, Event, Status, WorkOpcode};
use roce_nic::driver::{Driver, WorkCompletion};
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(crate) struct Message {
    pub opcode: WorkOpcode,
    pub length: u32,
    /// Where its bytes, or an atomic's result, must end up. A SEND to an inbox has no place of its own.
    pub target: Option<Buffer>,
    /// Where in the pattern they start.
    pub data: usize,
    /// The order in which they are taken from there, and in which they fill the target.
    pub gather: Order,
    pub scatter: Order,
    pub signalled: bool,
    pub solicited: bool,
    pub immediate: Option<u32>,
    pub has_receive: bool,
    /// The next message reads the target, which must stay until then.
    pub is_read_back: bool,
    pub atomic: Option<Atomic>,
    /// The key that it must invalidate: the peer's, or for a local invalidation our own.
    pub invalidates: Option<u32>,
    /// A datagram's entry in the GID tables of both sides.
    pub gid_index: Option<u8>,
    /// The multicast group that it goes to.
    pub group: Option<u128>,
    pub doom: Option<Doom>,
}

/// How a message is meant to fail.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Doom {
    pub status: Status,
    pub receive_status: Status,
    /// Some of its bytes may arrive first.
    pub partly_placed: bool,
    /// A QP fails with it. If none does, the message is merely dropped.
    pub is_fatal: bool,
    /// The failure shows so late that the messages behind it may arrive.
    pub is_late: bool,
    /// What the peer must raise.
    pub event: Option<Event>,
}

impl Message {
    /// Whether its target is the sender's own memory.
    pub fn fetches(&self) -> bool {
        self.opcode == WorkOpcode::Read || self.atomic.is_some()
    }

    /// Whether a receive must report its failure.
    pub(super) fn fails_receive(&self) -> bool {
        self.doom.is_some_and(|doom| doom.receive_status != Status::WrFlushErr)
    }

    /// Checks that `place`, counted in the order of `scatter`, holds its first bytes as `contents` says.
    pub(super) fn check_bytes<'a>(
        &self,
        (buffer, scatter, place): (Buffer, &Order, Range<u32>),
        driver: &Driver,
        pattern: &'a Pattern,
        contents: fn(&'a Pattern, usize) -> Contents<'a>,
    ) -> Result<(), String> {
        self.gather.runs(0..place.len() as u32).try_for_each(|(offset, source)| {
            let start = place.start + offset;
            scatter.runs(start..start + source.len() as u32).try_for_each(|(further, run)| {
                let data = self.data + (source.start + further) as usize;
                buffer.part(run.start.into(), run.len() as u32).check(driver, contents(pattern, data))
            })
        })
    }

    /// The same for its own target, if it has one.
    pub(super) fn check_target<'a>(
        &self,
        hosts: &Hosts,
        pattern: &'a Pattern,
        contents: fn(&'a Pattern, usize) -> Contents<'a>,
    ) -> Result<(), String> {
        let Some(target) = self.target else { return Ok(()) };
        self.check_bytes((target, &self.scatter, 0..target.length), hosts[target.side], pattern, contents)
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

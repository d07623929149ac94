//! Reports events, and completes work requests: by reading them again to see which have been acknowledged, or by flushing.

use super::{Descriptor, Ring};
use roce_layout::{Completion, CompletionKind, EVENT_CQ, Event, QpConfig, Status, WorkRequest};
use roce_transport::packet_count;
use roce_wire::Psn;

#[derive(Clone, Copy, Debug)]
pub struct RetireJob {
    pub slot: u16,
    pub qpn: u32,
    pub cq: u16,
    index: u16,
    count: u16,
    stepped: u16,
    task: Task,
}

#[derive(Clone, Copy, Debug)]
enum Task {
    /// `span` PSNs are acknowledged beyond those retired so far.
    Walk { ring: Ring, mtu_log: u8, span: u32, retired: Retired },
    /// The first takes `status`, unless that is success.
    Flush { kind: CompletionKind, status: Status },
}

/// The result of a walk.
#[derive(Clone, Copy, Debug)]
pub struct Retired {
    pub count: u16,
    pub next_psn: Psn,
}

impl RetireJob {
    pub(crate) fn walk(slot: u16, config: &QpConfig, index: u16, count: u16, psn: Psn, span: u32) -> Self {
        let retired = Retired { count: 0, next_psn: psn };
        let task = Task::Walk { ring: Ring::sends(config), mtu_log: config.mtu_log, span, retired };
        Self { slot, qpn: config.qpn, cq: config.send_cq, index, count, stepped: 0, task }
    }

    pub(crate) fn flush_sends(slot: u16, config: &QpConfig, index: u16, count: u16, status: Status) -> Self {
        let task = Task::Flush { kind: CompletionKind::SendQueue, status };
        Self { slot, qpn: config.qpn, cq: config.send_cq, index, count, stepped: 0, task }
    }

    pub(crate) fn flush_receives(slot: u16, config: &QpConfig, index: u16, count: u16) -> Self {
        let task = Task::Flush { kind: CompletionKind::Receive, status: Status::Success };
        Self { slot, qpn: config.qpn, cq: config.receive_cq, index, count, stepped: 0, task }
    }

    pub(crate) fn event(slot: u16, config: &QpConfig, event: Event) -> Self {
        let task = Task::Flush { kind: CompletionKind::Event, status: Status::Success };
        Self { slot, qpn: config.qpn, cq: EVENT_CQ, index: event as u16, count: 1, stepped: 0, task }
    }

    pub fn is_walk(&self) -> bool {
        matches!(self.task, Task::Walk { .. })
    }

    pub(crate) fn is_for_sends(&self) -> bool {
        !matches!(self.task, Task::Flush { kind: CompletionKind::Receive, .. })
    }

    /// The descriptors that the job reads.
    pub fn addresses(&self) -> impl Iterator<Item = u64> + use<> {
        let slots = match self.task {
            Task::Walk { ring, .. } => Some(ring.slots(self.index, self.count)),
            Task::Flush { .. } => None,
        };
        slots.into_iter().flatten().map(|(_, address)| address)
    }

    /// Whether it has nothing more to do.
    pub fn is_done(&self) -> bool {
        self.stepped == self.count
    }

    /// Deals with the next work request. A walk needs its descriptor; a flush ignores it.
    pub fn step(&mut self, descriptor: &Descriptor) -> Option<Completion> {
        let step = self.stepped;
        self.stepped += 1;
        let entry = Completion { qpn: self.qpn, index: self.index.wrapping_add(step), ..Completion::default() };
        match &mut self.task {
            &mut Task::Flush { kind, status } => {
                let status = if kind == CompletionKind::Event || (step == 0 && status != Status::Success) {
                    status
                } else {
                    Status::WrFlushErr
                };
                Some(Completion { kind, status, ..entry })
            }
            Task::Walk { mtu_log, span, retired, .. } => {
                let work = WorkRequest::unpack(descriptor);
                let packets = packet_count(work.length, *mtu_log);
                *span = span.checked_sub(packets).filter(|_| retired.count == step)?;
                *retired = Retired { count: step + 1, next_psn: retired.next_psn.advance(packets) };
                work.signalled.then_some(Completion { length: work.length, ..entry })
            }
        }
    }

    /// What a walk tells its QP once it is done.
    pub fn result(&self) -> Option<Retired> {
        match self.task {
            Task::Walk { retired, .. } => Some(retired),
            Task::Flush { .. } => None,
        }
    }
}

//! Reports events, and completes work requests: those that have been acknowledged, or all by flushing.

use super::Ring;
use crate::HostMemory;
use roce_layout::{Completion, CompletionKind, EVENT_CQ, Status};
use roce_transport::{Chore, Qp, packet_count};
use roce_wire::Psn;

const LARGEST_WALK: u32 = 1024;

#[derive(Clone, Copy, Debug)]
pub struct RetireJob {
    pub slot: u16,
    pub cq: u16,
    pub count: u16,
    qpn: u32,
    index: u16,
    task: Task,
}

#[derive(Clone, Copy, Debug)]
enum Task {
    /// `span` PSNs from `psn` on are acknowledged.
    Walk { ring: Ring, mtu_log: u8, psn: Psn, span: u32 },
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
    pub(crate) fn walk(slot: u16, Qp { config, requester, .. }: &Qp) -> Self {
        let (index, psn) = (requester.retire_index, requester.retire_psn);
        let span = requester.placed_psn.since(psn);
        // Each work request takes at least one PSN, which bounds how many can have ended.
        let count = span.min(requester.sq_tail.wrapping_sub(index).into()).min(LARGEST_WALK) as u16;
        let task = Task::Walk { ring: Ring::sends(config), mtu_log: config.mtu_log, psn, span };
        Self { slot, qpn: config.qpn, cq: config.send_cq, index, count, task }
    }

    pub(crate) fn of_chore(slot: u16, Qp { config, requester, responder, .. }: &Qp, chore: Chore) -> Option<Self> {
        use CompletionKind::*;
        let (kind, cq, index, tail) = match chore {
            Chore::Report(event) => (Event, EVENT_CQ, event as u16, event as u16 + 1),
            Chore::FlushSends => (SendQueue, config.send_cq, requester.retire_index, requester.sq_tail),
            Chore::FlushReceives => (Receive, config.receive_cq, responder.rq_head, responder.rq_tail),
            _ => return None,
        };
        let task = Task::Flush { kind, status: if kind == SendQueue { requester.status } else { Status::Success } };
        Some(Self { slot, qpn: config.qpn, cq, index, count: tail.wrapping_sub(index), task })
    }

    fn ring(&self) -> Option<Ring> {
        if let Task::Walk { ring, .. } = self.task { Some(ring) } else { None }
    }

    /// The work requests that it goes through, if it is a walk.
    pub fn walked(&self) -> impl Iterator<Item = u16> {
        (0..self.ring().map_or(0, |_| self.count)).map(|step| self.index.wrapping_add(step))
    }

    /// Whether the descriptor at this address is one that it goes through.
    pub fn may_read(&self, address: u64) -> bool {
        self.ring().is_some_and(|ring| ring.holds(self.index, self.count, address))
    }

    /// Gives its completions to `complete`, and says what a walk tells its QP. A descriptor cannot change until it has
    /// completed, so any time will do.
    pub fn run(&self, memory: &HostMemory, mut complete: impl FnMut(Completion)) -> Option<Retired> {
        let entry = |step| Completion { qpn: self.qpn, index: self.index.wrapping_add(step), ..Completion::default() };
        match self.task {
            Task::Flush { kind, status } => {
                let keeps = |step| kind == CompletionKind::Event || (step == 0 && status != Status::Success);
                let status = |step| if keeps(step) { status } else { Status::WrFlushErr };
                (0..self.count).for_each(|step| complete(Completion { kind, status: status(step), ..entry(step) }));
                None
            }
            Task::Walk { ring, mtu_log, psn, span } => {
                let (mut count, mut used) = (0, 0);
                while count < self.count {
                    let work = ring.request(self.index.wrapping_add(count), memory);
                    let through = used + packet_count(work.length, mtu_log);
                    if through > span {
                        break;
                    }
                    if work.signalled {
                        complete(Completion { length: work.length, ..entry(count) });
                    }
                    (count, used) = (count + 1, through);
                }
                Some(Retired { count, next_psn: psn.advance(used) })
            }
        }
    }
}

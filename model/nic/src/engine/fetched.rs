//! Work requests on their way from their rings to the commit stage.

use super::NEVER;
use crate::Queues;
use crate::commit::Op;
use std::collections::VecDeque;

/// The weight that a priority may have under way.
const BUDGET: u16 = 128;

pub(super) struct Request {
    pub due: u64,
    pub op: (u16, Op),
    /// The KiB that it is expected to send, and at least one.
    pub weight: u16,
}

/// By priority, so that none holds up another.
#[derive(Default)]
pub(super) struct Fetched {
    queues: Queues<Request, 8>,
    weights: [u16; 8],
    /// When each of the latest batches has come from host memory.
    arrivals: VecDeque<u64>,
    /// Each has a place kept for its batch.
    pub parked_turns: usize,
    /// How many of each queue were fetched before the tables last changed.
    stale: [usize; 8],
}

impl Fetched {
    /// When another batch may be asked for, if so many may be on their way at once.
    #[inline]
    pub fn room_at(&self, priority: usize, batches: usize) -> u64 {
        if self.weights[priority] >= BUDGET {
            return NEVER;
        }
        let in_the_way = (self.arrivals.len() + self.parked_turns).checked_sub(batches);
        in_the_way.map_or(0, |batch| self.arrivals.get(batch).copied().unwrap_or(NEVER))
    }

    pub fn push(&mut self, priority: usize, request: Request) {
        self.weights[priority] += request.weight;
        self.queues.push(priority, request);
    }

    pub fn end_batch(&mut self, priority: usize, now: u64) {
        while self.arrivals.pop_front_if(|time| *time <= now).is_some() {}
        self.arrivals.extend(self.queues[priority].back().map(|last| last.due));
    }

    /// Each priority that has any, and when its first is due.
    pub fn heads(&self) -> impl Iterator<Item = (usize, u64)> {
        self.queues.heads().map(|(priority, request)| (priority, request.due))
    }

    pub fn pop(&mut self, priority: usize) -> Option<(u16, Op)> {
        let request = self.queues.pop(priority)?;
        self.weights[priority] -= request.weight;
        self.stale[priority] = self.stale[priority].saturating_sub(1);
        Some(request.op)
    }

    pub fn is_empty(&self) -> bool {
        self.queues.busy().is_empty()
    }

    pub fn mark_stale(&mut self) {
        self.stale = self.queues.each_ref().map(|queue| queue.len());
    }

    pub fn has_stale(&self) -> bool {
        self.stale != [0; 8]
    }
}

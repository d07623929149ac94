//! Work requests on their way from their rings to the commit stage.

use crate::Queues;
use crate::commit::Op;

const REQUESTS: usize = 128;

pub(super) struct Request {
    pub due: u64,
    pub op: (u16, Op),
    pub ends_batch: bool,
}

/// By priority, so that none holds up another.
#[derive(Default)]
pub(super) struct Fetched {
    queues: Queues<Request, 8>,
    batches: usize,
    /// How many of each queue were fetched before the tables last changed.
    stale: [usize; 8],
}

impl Fetched {
    pub fn has_room(&self, priority: usize, batches: usize) -> bool {
        self.queues[priority].len() < REQUESTS && self.batches < batches
    }

    pub fn push(&mut self, priority: usize, request: Request) {
        self.batches += usize::from(request.ends_batch);
        self.queues.push(priority, request);
    }

    /// Each priority that has any, and when its first is due.
    pub fn heads(&self) -> impl Iterator<Item = (usize, u64)> {
        self.queues.heads().map(|(priority, request)| (priority, request.due))
    }

    pub fn pop(&mut self, priority: usize) -> Option<(u16, Op)> {
        let request = self.queues.pop(priority)?;
        self.batches -= usize::from(request.ends_batch);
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

//! The completion rings.

use roce_layout::{Completion, Settings};
use rustc_hash::FxHashMap;

const QUEUES: u16 = 1024;

struct Queue {
    ring: u64,
    log: u8,
    produced: u64,
}

#[derive(Default)]
pub struct CompletionQueues {
    queues: FxHashMap<u16, Queue>,
}

impl CompletionQueues {
    pub fn install(&mut self, cq: u16, settings: &Settings) {
        self.queues.insert(cq % QUEUES, Queue { ring: settings.cq_ring, log: settings.cq_log, produced: 0 });
    }

    /// Gives a completion the next slot of its ring and that slot's phase. `None` if there is no such queue.
    pub fn append(&mut self, cq: u16, completion: Completion) -> Option<(u64, Completion)> {
        let queue = self.queues.get_mut(&cq)?;
        let (lap, slot) = (queue.produced >> queue.log, queue.produced % (1 << queue.log));
        queue.produced += 1;
        Some((queue.ring + slot * Completion::BYTES as u64, Completion { phase: lap % 2 == 0, ..completion }))
    }
}

//! What is due to happen, in order of time and then of planning.

use crate::network;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

pub(crate) enum Event {
    Network(network::Event),
    /// A host may have something to do.
    Wake(u32),
    Timer {
        workload: u16,
        token: u64,
    },
    Sample,
    Stop,
}

struct Entry {
    /// The time, above the order of planning.
    rank: u128,
    event: Event,
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank)
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for Entry {}

#[derive(Default)]
pub(crate) struct Events {
    pub now: u64,
    planned: u64,
    /// Those of the next few microseconds are kept apart, so that the many that wait long do not slow them.
    soon: BinaryHeap<Entry>,
    later: BinaryHeap<Entry>,
}

impl Events {
    pub fn at(&mut self, time: u64, event: impl Into<Event>) {
        const SOON: u64 = 4_000_000;
        self.planned += 1;
        let heap = if time < self.now + SOON { &mut self.soon } else { &mut self.later };
        heap.push(Entry { rank: u128::from(time.max(self.now)) << 64 | u128::from(self.planned), event: event.into() });
    }

    /// Advances the time to the next event.
    pub fn next(&mut self) -> Option<Event> {
        let Entry { rank, event } =
            if self.soon.peek() > self.later.peek() { self.soon.pop() } else { self.later.pop() }?;
        self.now = (rank >> 64) as u64;
        Some(event)
    }
}

impl From<network::Event> for Event {
    fn from(event: network::Event) -> Self {
        Self::Network(event)
    }
}

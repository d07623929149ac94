//! What is due to happen, in order of time and then of planning.

use crate::network;
use std::cmp::Ordering;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

/// Picoseconds in a slot of the wheel.
const SLOT: u64 = 2048;
const SLOTS: u64 = 2048;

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
    time: u64,
    order: u64,
    event: Event,
}

impl Entry {
    fn slot(&self) -> u64 {
        self.time / SLOT
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.time, other.order).cmp(&(self.time, self.order))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Entry {}

/// A timing wheel, so that an event costs the same however many others there are.
pub(crate) struct Events {
    pub now: u64,
    planned: u64,
    /// Those of the slot that `now` lies in.
    current: BinaryHeap<Entry>,
    wheel: Vec<Vec<Entry>>,
    on_wheel: usize,
    /// Those that were beyond the wheel when they were planned.
    later: BinaryHeap<Entry>,
}

impl Events {
    pub fn new() -> Self {
        let wheel = (0..SLOTS).map(|_| Vec::new()).collect();
        Self { now: 0, planned: 0, current: BinaryHeap::new(), wheel, on_wheel: 0, later: BinaryHeap::new() }
    }

    pub fn at(&mut self, time: u64, event: impl Into<Event>) {
        self.planned += 1;
        let entry = Entry { time: time.max(self.now), order: self.planned, event: event.into() };
        match entry.slot() - self.now / SLOT {
            0 => self.current.push(entry),
            SLOTS.. => self.later.push(entry),
            _ => {
                self.on_wheel += 1;
                self.wheel[(entry.slot() % SLOTS) as usize].push(entry);
            }
        }
    }

    /// Advances the time to the next event.
    pub fn next(&mut self) -> Option<Event> {
        if self.current.is_empty() {
            let first_later = self.later.peek().map_or(u64::MAX, Entry::slot);
            let mut slots = (self.now / SLOT..first_later).take_while(|_| self.on_wheel > 0);
            let slot = slots.find(|slot| !self.wheel[(slot % SLOTS) as usize].is_empty()).unwrap_or(first_later);
            let due = std::mem::take(&mut self.wheel[(slot % SLOTS) as usize]);
            self.on_wheel -= due.len();
            self.current.extend(due);
            while let Some(entry) = self.later.peek_mut().filter(|entry| entry.slot() == slot) {
                self.current.push(PeekMut::pop(entry));
            }
        }
        let Entry { time, event, .. } = self.current.pop()?;
        self.now = time;
        Some(event)
    }
}

impl From<network::Event> for Event {
    fn from(event: network::Event) -> Self {
        Self::Network(event)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};
    use std::collections::BTreeSet;

    #[test]
    fn events_come_in_order_of_time_and_then_of_planning() {
        let (mut events, mut expected, mut rng) = (Events::new(), BTreeSet::new(), crate::Random::seed_from_u64(1));
        for number in 0..50_000 {
            let time = events.now + (rng.random_range(0..8) << rng.random_range(0..24));
            events.at(time, Event::Wake(number));
            expected.insert((time, number));
            while !expected.is_empty() && rng.random_bool(0.5) {
                let Some(Event::Wake(number)) = events.next() else { panic!("an event is due") };
                assert_eq!(Some((events.now, number)), expected.pop_first());
            }
        }
    }
}

//! Bursts that await their answer. AXI keeps them in order only within an ID.

use crate::Random;
use crate::scenario::Host;
use rand::RngExt;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(super) struct Pending<T> {
    serial: u64,
    /// The cycle in which it reads or writes memory.
    pub access_at: u64,
    answer_at: u64,
    pub burst: T,
}

pub(super) struct Outstanding<T> {
    by_id: Vec<VecDeque<Pending<T>>>,
    /// The cycle, serial number and ID of each access still to come.
    accesses: BinaryHeap<Reverse<(u64, u64, u8)>>,
    serial: u64,
    count: usize,
}

impl<T> Outstanding<T> {
    pub fn new() -> Self {
        Self { by_id: Default::default(), accesses: BinaryHeap::new(), serial: 0, count: 0 }
    }

    /// Draws its latency, and a time within that, but no sooner than `not_before`, to touch memory.
    pub fn accept(&mut self, cycle: u64, id: u8, burst: T, not_before: u64, host: &Host, rng: &mut Random) {
        let answer_at = cycle + host.latency.draw(rng);
        let access_at = rng.random_range(cycle + 1..=answer_at).max(not_before);
        let (serial, answer_at) = (self.serial, answer_at.max(access_at));
        self.accesses.push(Reverse((access_at, serial, id)));
        self.by_id.resize_with(self.by_id.len().max(usize::from(id) + 1), VecDeque::new);
        self.by_id[usize::from(id)].push_back(Pending { serial, access_at, answer_at, burst });
        self.serial += 1;
        self.count += 1;
    }

    /// The next burst whose time to touch memory has come. Of two with the same time, the older is first.
    pub fn next_access(&mut self, cycle: u64) -> Option<(u8, &mut T)> {
        let &Reverse((_, serial, id)) = self.accesses.peek().filter(|Reverse((at, ..))| *at <= cycle)?;
        self.accesses.pop();
        let queue = &mut self.by_id[usize::from(id)];
        let index = queue.partition_point(|pending| pending.serial < serial);
        Some((id, &mut queue[index].burst))
    }

    /// An ID whose oldest burst may be answered: any of them, or else the one that has waited longest.
    pub fn choose(&self, cycle: u64, at_random: bool, rng: &mut Random) -> Option<u8> {
        if self.is_empty() {
            return None;
        }
        let oldest = (0..=u8::MAX).zip(&self.by_id).filter_map(|(id, queue)| Some((id, queue.front()?)));
        let due = oldest.filter(|(_, pending)| pending.answer_at <= cycle);
        let rank = |(id, pending): (u8, &Pending<T>)| (if at_random { rng.random() } else { pending.serial }, id);
        due.map(rank).min().map(|(_, id)| id)
    }

    pub fn of_id(&self, id: u8) -> impl Iterator<Item = &Pending<T>> {
        self.by_id.get(usize::from(id)).into_iter().flatten()
    }

    pub fn oldest(&mut self, id: u8) -> &mut T {
        &mut self.by_id[usize::from(id)].front_mut().expect("the ID was chosen").burst
    }

    pub fn answered(&mut self, id: u8) -> T {
        self.count -= 1;
        self.by_id[usize::from(id)].pop_front().expect("the ID was chosen").burst
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

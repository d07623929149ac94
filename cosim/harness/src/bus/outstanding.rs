//! Bursts that await their answer. AXI keeps them in order only within an ID.

use crate::Random;
use crate::scenario::Host;
use rand::RngExt;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(super) struct Pending<T> {
    serial: u64,
    /// Among those of its ID.
    number: u32,
    /// The cycle in which it reads or writes memory.
    pub access_at: u64,
    answer_at: u64,
    pub burst: T,
}

pub(super) struct Outstanding<T> {
    by_id: Vec<VecDeque<Pending<T>>>,
    /// The cycle, serial number, ID and number of each access still to come.
    accesses: BinaryHeap<Reverse<(u64, u64, u8, u32)>>,
    serial: u64,
    /// The IDs that have any, in rising order.
    busy_ids: Vec<u8>,
}

impl<T> Outstanding<T> {
    pub fn new() -> Self {
        Self { by_id: Default::default(), accesses: BinaryHeap::new(), serial: 0, busy_ids: Vec::new() }
    }

    /// Draws its latency, and a time within that, but no sooner than `not_before`, to touch memory.
    pub fn accept(&mut self, cycle: u64, id: u8, burst: T, not_before: u64, host: &Host, rng: &mut Random) {
        let answer_at = cycle + host.latency.draw(rng);
        let access_at = rng.random_range(cycle + 1..=answer_at).max(not_before);
        let (serial, answer_at) = (self.serial, answer_at.max(access_at));
        self.by_id.resize_with(self.by_id.len().max(usize::from(id) + 1), VecDeque::new);
        let number = self.by_id[usize::from(id)].back().map_or(0, |last| last.number.wrapping_add(1));
        self.accesses.push(Reverse((access_at, serial, id, number)));
        self.by_id[usize::from(id)].push_back(Pending { serial, number, access_at, answer_at, burst });
        self.serial += 1;
        if self.by_id[usize::from(id)].len() == 1 {
            self.busy_ids.insert(self.busy_ids.partition_point(|&other| other < id), id);
        }
    }

    /// The next burst whose time to touch memory has come. Of two with the same time, the older is first.
    pub fn next_access(&mut self, cycle: u64) -> Option<(u8, &mut T)> {
        let &Reverse((_, _, id, number)) = self.accesses.peek().filter(|Reverse((at, ..))| *at <= cycle)?;
        self.accesses.pop();
        let queue = &mut self.by_id[usize::from(id)];
        let index = number.wrapping_sub(queue[0].number) as usize;
        Some((id, &mut queue[index].burst))
    }

    /// An ID whose oldest burst may be answered: any of them, or else the one that has waited longest.
    pub fn choose(&self, cycle: u64, at_random: bool, rng: &mut Random) -> Option<u8> {
        let oldest = self.busy_ids.iter().map(|&id| (id, &self.by_id[usize::from(id)][0]));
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
        if self.by_id[usize::from(id)].len() == 1 {
            self.busy_ids.retain(|&other| other != id);
        }
        self.by_id[usize::from(id)].pop_front().expect("the ID was chosen").burst
    }

    pub fn is_empty(&self) -> bool {
        self.busy_ids.is_empty()
    }
}

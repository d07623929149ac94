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
    /// Those still to come.
    accesses: BinaryHeap<Reverse<Access>>,
    serial: u64,
    /// The oldest burst of each ID that has any, in rising order of IDs.
    heads: Vec<Head>,
}

struct Head {
    id: u8,
    serial: u64,
    answer_at: u64,
}

/// A cycle, a serial number, an ID and a number, as one integer that compares without branches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Access(u128);

impl Access {
    fn new(cycle: u64, serial: u64, id: u8, number: u32) -> Self {
        Self(u128::from(cycle) << 80 | u128::from(serial) << 40 | u128::from(id) << 32 | u128::from(number))
    }

    fn parts(self) -> (u64, u8, u32) {
        ((self.0 >> 80) as u64, (self.0 >> 32) as u8, self.0 as u32)
    }
}

impl<T> Outstanding<T> {
    pub fn new() -> Self {
        Self { by_id: Default::default(), accesses: BinaryHeap::new(), serial: 0, heads: Vec::new() }
    }

    /// Draws its latency, and a time within that, but no sooner than `not_before`, to touch memory.
    pub fn accept(&mut self, cycle: u64, id: u8, burst: T, not_before: u64, host: &Host, rng: &mut Random) {
        let answer_at = cycle + host.latency.draw(rng);
        let access_at = rng.random_range(cycle + 1..=answer_at).max(not_before);
        let (serial, answer_at) = (self.serial, answer_at.max(access_at));
        self.by_id.resize_with(self.by_id.len().max(usize::from(id) + 1), VecDeque::new);
        let number = self.by_id[usize::from(id)].back().map_or(0, |last| last.number.wrapping_add(1));
        self.accesses.push(Reverse(Access::new(access_at, serial, id, number)));
        self.by_id[usize::from(id)].push_back(Pending { serial, number, access_at, answer_at, burst });
        self.serial += 1;
        if self.by_id[usize::from(id)].len() == 1 {
            self.heads.insert(self.heads.partition_point(|other| other.id < id), Head { id, serial, answer_at });
        }
    }

    /// The next burst whose time to touch memory has come. Of two with the same time, the older is first.
    #[inline(always)]
    pub fn next_access(&mut self, cycle: u64) -> Option<(u8, &mut T)> {
        let (_, id, number) = self.accesses.peek().map(|next| next.0.parts()).filter(|&(at, ..)| at <= cycle)?;
        self.accesses.pop();
        let queue = &mut self.by_id[usize::from(id)];
        let index = number.wrapping_sub(queue[0].number) as usize;
        Some((id, &mut queue[index].burst))
    }

    /// An ID whose oldest burst may be answered: any of them, or else the one that has waited longest.
    #[inline(always)]
    pub fn choose(&self, cycle: u64, at_random: bool, rng: &mut Random) -> Option<u8> {
        let due = self.heads.iter().filter(|head| head.answer_at <= cycle);
        due.min_by_key(|head| if at_random { rng.random() } else { head.serial }).map(|head| head.id)
    }

    pub fn of_id(&self, id: u8) -> impl Iterator<Item = &Pending<T>> {
        self.by_id.get(usize::from(id)).into_iter().flatten()
    }

    pub fn oldest(&mut self, id: u8) -> &mut T {
        &mut self.by_id[usize::from(id)].front_mut().expect("the ID was chosen").burst
    }

    pub fn answered(&mut self, id: u8) -> T {
        let queue = &mut self.by_id[usize::from(id)];
        let at = self.heads.iter().position(|head| head.id == id).expect("the ID was chosen");
        match queue.get(1) {
            Some(&Pending { serial, answer_at, .. }) => self.heads[at] = Head { id, serial, answer_at },
            None => _ = self.heads.remove(at),
        }
        queue.pop_front().expect("the ID has a head").burst
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }
}

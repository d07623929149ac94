//! A stage of the pipeline, and a set of the queues that hold anything.

use std::collections::VecDeque;

/// Items that leave in order, each no sooner than its time.
pub(super) struct Stage<T>(pub VecDeque<(u64, T)>);

impl<T> Default for Stage<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Stage<T> {
    pub fn push(&mut self, time: u64, item: T) {
        self.0.push_back((time, item));
    }

    /// When the first item may leave.
    pub fn due(&self) -> Option<u64> {
        self.0.front().map(|&(time, _)| time)
    }

    pub fn peek(&self, now: u64) -> Option<&T> {
        self.0.front().filter(|(time, _)| *time <= now).map(|(_, item)| item)
    }

    pub fn pop(&mut self, now: u64) -> Option<T> {
        self.peek(now)?;
        self.0.pop_front().map(|(_, item)| item)
    }
}

/// Most queues are empty in most cycles, and this spares looking at them.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Busy(pub u32);

impl Busy {
    pub fn set(&mut self, queue: usize, is_busy: bool) {
        self.0 = self.0 & !(1 << queue) | u32::from(is_busy) << queue;
    }

    /// Those after `queue`, and then the others.
    pub fn after(self, queue: usize) -> impl Iterator<Item = usize> {
        let later = u32::MAX << (queue + 1);
        Self(self.0 & later).chain(Self(self.0 & !later))
    }
}

impl Iterator for Busy {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let queue = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(queue)
    }
}

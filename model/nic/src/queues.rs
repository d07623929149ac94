//! Several queues, and which of them hold anything.

use std::collections::VecDeque;
use std::ops::Deref;

/// Most are empty in most cycles, and this spares looking at them.
pub struct Queues<T, const COUNT: usize> {
    queues: [VecDeque<T>; COUNT],
    busy: Busy,
}

impl<T, const COUNT: usize> Default for Queues<T, COUNT> {
    fn default() -> Self {
        Self { queues: std::array::from_fn(|_| VecDeque::new()), busy: Busy(0) }
    }
}

impl<T, const COUNT: usize> Deref for Queues<T, COUNT> {
    type Target = [VecDeque<T>; COUNT];

    fn deref(&self) -> &Self::Target {
        &self.queues
    }
}

impl<T, const COUNT: usize> Queues<T, COUNT> {
    #[inline]
    pub fn push(&mut self, queue: usize, item: T) {
        self.queues[queue].push_back(item);
        self.busy.0 |= 1 << queue;
    }

    /// `None` too if there is no such queue.
    #[inline]
    pub fn pop(&mut self, queue: usize) -> Option<T> {
        let items = self.queues.get_mut(queue)?;
        self.busy.0 &= !(u32::from(items.len() == 1) << queue);
        items.pop_front()
    }

    pub fn busy(&self) -> Busy {
        self.busy
    }

    /// Each queue that holds anything, with its oldest item.
    #[inline]
    pub fn heads(&self) -> impl Iterator<Item = (usize, &T)> {
        self.busy.map(|queue| (queue, &self.queues[queue][0]))
    }
}

/// The numbers of the queues that hold anything.
#[derive(Clone, Copy)]
pub struct Busy(u32);

impl From<u8> for Busy {
    fn from(bits: u8) -> Self {
        Self(bits.into())
    }
}

impl Busy {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Those after `queue`, and then the others.
    pub fn after(self, queue: usize) -> impl Iterator<Item = usize> {
        let later = u32::MAX << (queue + 1);
        Self(self.0 & later).chain(Self(self.0 & !later))
    }
}

impl Iterator for Busy {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let queue = self.0.lowest_one()? as usize;
        self.0 &= self.0 - 1;
        Some(queue)
    }
}

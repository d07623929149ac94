//! The containers that hold what the checker expects.

use std::collections::VecDeque;
use std::ops::Deref;

/// A queue that counts what has left it, which shows the watchdog that its head is moving.
pub(super) struct Queue<T> {
    items: VecDeque<T>,
    pub served: u64,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), served: 0 }
    }
}

impl<T> Queue<T> {
    #[inline]
    pub fn push(&mut self, item: T) {
        self.items.push_back(item);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.served += u64::from(!self.items.is_empty());
        self.items.pop_front()
    }

    #[inline]
    pub fn remove(&mut self, position: usize) -> Option<T> {
        if position == 0 { self.pop() } else { self.items.remove(position) }
    }

    pub fn at_mut(&mut self, position: usize) -> Option<&mut T> {
        self.items.get_mut(position)
    }
}

impl<T> Deref for Queue<T> {
    type Target = VecDeque<T>;

    fn deref(&self) -> &VecDeque<T> {
        &self.items
    }
}

/// A queue of bytes that hands out slices.
#[derive(Default)]
pub(super) struct Bytes {
    bytes: Vec<u8>,
    taken: usize,
}

impl Bytes {
    pub fn push(&mut self, bytes: &[u8]) {
        if self.taken >= self.bytes.len() - self.taken {
            self.bytes.drain(..std::mem::take(&mut self.taken));
        }
        self.bytes.extend_from_slice(bytes);
    }

    pub fn waiting(&self) -> &[u8] {
        &self.bytes[self.taken..]
    }

    pub fn take(&mut self, count: usize) -> Option<&[u8]> {
        let bytes = self.bytes[self.taken..].get(..count)?;
        self.taken += count;
        Some(bytes)
    }

    pub fn take_array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }
}

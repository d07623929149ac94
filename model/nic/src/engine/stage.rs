//! A stage of the pipeline.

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

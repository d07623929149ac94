//! A stage of the pipeline.

use std::collections::VecDeque;

pub(super) const NEVER: u64 = u64::MAX;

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
    pub fn due(&self) -> u64 {
        self.0.front().map_or(NEVER, |&(time, _)| time)
    }

    #[inline]
    pub fn pop(&mut self, now: u64) -> Option<T> {
        self.0.pop_front_if(|(time, _)| *time <= now).map(|(_, item)| item)
    }
}

//! Shares the link among the priorities: the strict ones by rank, and the rest by deficit round robin.

use crate::Busy;
use roce_layout::Settings;

/// What a unit of weight may send in a round.
pub const WEIGHT_BYTES: u32 = 256;

#[derive(Clone, Debug, Default)]
pub struct Arbiter {
    /// The bytes that each priority has sent beyond its rounds so far. It may send while that is not positive.
    debt: [i32; 8],
    last: usize,
}

impl Arbiter {
    /// The priority to serve next, of those that have a bit in `waiting`.
    pub fn choose(&mut self, waiting: u8, settings: &Settings) -> Option<usize> {
        if waiting == 0 {
            return None;
        }
        if let Some(strict) = Busy::from(waiting).filter(|&priority| settings.weight[priority] == 0).last() {
            return Some(strict);
        }
        let in_turn = Busy::from(waiting).after(self.last);
        let quantum = |priority: usize| WEIGHT_BYTES * u32::from(settings.weight[priority]).max(1);
        let rounds = |priority: usize, debt: i32| debt.max(0).unsigned_abs().div_ceil(quantum(priority));
        self.last = in_turn.min_by_key(|&priority| rounds(priority, self.debt[priority]))?;
        let passing = rounds(self.last, self.debt[self.last]);
        if passing > 0 {
            for (priority, debt) in self.debt.iter_mut().enumerate().filter(|(_, debt)| **debt > 0) {
                *debt -= (passing.min(rounds(priority, *debt)) * quantum(priority)) as i32;
            }
        }
        Some(self.last)
    }

    /// `wire_bytes` include `WIRE_OVERHEAD`.
    pub fn charge(&mut self, priority: usize, wire_bytes: u32, settings: &Settings) {
        self.debt[priority] += if settings.weight[priority] > 0 { wire_bytes as i32 } else { 0 };
    }
}

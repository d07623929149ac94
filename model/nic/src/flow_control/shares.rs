//! What each priority holds of the receive buffer: whether a frame fits, and whom to pause.

use super::storms::Spells;
use crate::Busy;
use roce_layout::Settings;

/// The space that a frame takes in the receive buffer.
pub fn buffer_space(frame_bytes: usize, bus_bytes: usize) -> u64 {
    const SMALLEST_FRAME: usize = 128;
    frame_bytes.next_multiple_of(bus_bytes).max(SMALLEST_FRAME) as u64
}

/// Priorities are those of `Settings::frame_priority`.
#[derive(Clone, Debug, Default)]
pub struct BufferShares {
    held: [u64; 8],
    /// A bit for each lossless priority that has reached XOFF and not yet fallen to XON.
    full: u8,
    spells: Spells,
}

impl BufferShares {
    pub fn held(&self, priority: usize) -> u64 {
        self.held[priority]
    }

    /// Whether a frame fits both a buffer of `capacity` and its priority's share of that.
    pub fn admits(&self, priority: usize, space: u64, capacity: u64, settings: &Settings) -> bool {
        // Others' own shares count as taken.
        let taken = |other: usize| settings.own_share(other).unwrap_or(self.held[other]);
        match settings.own_share(priority) {
            Some(share) => self.held[priority] + space <= share && self.held.iter().sum::<u64>() + space <= capacity,
            None => (0..8).map(taken).sum::<u64>() + space <= capacity,
        }
    }

    /// From `now` on, the priority holds this much.
    pub fn hold(&mut self, priority: usize, bytes: u64, now: u64, settings: &Settings) {
        self.held[priority] = bytes;
        let ((xoff, xon), was_full) = (settings.thresholds(priority), self.full >> priority & 1 == 1);
        let is_full = settings.is_lossless(priority) && (bytes >= xoff || (was_full && bytes > xon));
        if is_full != was_full {
            self.full ^= 1 << priority;
            self.spells.ask(priority, now, if is_full { u64::MAX } else { now }, settings.send_watchdog, settings);
        }
    }

    fn full_priorities(&self) -> impl Iterator<Item = usize> {
        Busy::from(self.full)
    }

    /// A bit for each priority that the link partner must pause.
    pub fn pausing(&self, now: u64) -> u8 {
        self.full_priorities().map(|priority| u8::from(now < self.spells.end(priority)) << priority).sum()
    }

    /// When the watchdog will next change that, unless the buffer drains first.
    pub fn gives_up_at(&self, now: u64) -> Option<u64> {
        self.full_priorities()
            .map(|priority| self.spells.end(priority))
            .filter(|&end| now < end && end < u64::MAX)
            .min()
    }

    /// The counter TX_PAUSE_STORM.
    pub fn storms(&self, now: u64) -> u32 {
        self.spells.trips(now)
    }
}

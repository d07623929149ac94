//! The NIC's two clocks.

use roce_layout::Settings;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    /// Ticks of 1.024 µs, modulo 2^36.
    pub tick: u64,
    /// The bytes that the link could have carried so far.
    pub link_bytes: u32,
}

impl Clock {
    const TICK_MASK: u64 = (1 << 36) - 1;

    /// The clocks after the NIC has been enabled for `cycles`.
    pub fn after(cycles: u64, settings: &Settings) -> Self {
        Self {
            tick: (cycles / u64::from(settings.tick_cycles.max(1))) & Self::TICK_MASK,
            link_bytes: (cycles * u64::from(settings.link_bits) / 8) as u32,
        }
    }

    /// The first tick by which `ticks` whole ones have surely passed.
    pub(crate) fn deadline(self, ticks: u64) -> u64 {
        (self.tick + ticks + 1) & Self::TICK_MASK
    }

    /// Ticks left before `deadline`; zero once it has come.
    pub fn until(self, deadline: u64) -> u64 {
        let left = deadline.wrapping_sub(self.tick) & Self::TICK_MASK;
        if left > Self::TICK_MASK / 2 { 0 } else { left }
    }
}

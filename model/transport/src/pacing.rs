//! Holds a slowed QP to its rate. What it sends is a debt, which time repays at that rate.

use crate::{Clock, FULL_RATE, Qp};
use roce_layout::Settings;

/// The debt is in units of 2^-12 bytes, so that frequent small repayments lose nothing that matters.
const DEBT_PER_BYTE: u32 = 1 << 12;
/// A QP may owe what it earns in this much of the link's time. That covers the tick and the fetch that restart it.
const ALLOWANCE_LINK_BYTES: u32 = 32 * 1024;

impl Qp {
    /// The most payload that one step may send. Each step costs a fetch, so a fast QP needs large ones.
    pub(crate) fn quantum(&self) -> u32 {
        match self.shared.rate_current {
            0 => 16 * 1024,
            rate if rate <= FULL_RATE / 4 => 4 * 1024,
            rate if rate <= FULL_RATE / 2 => 8 * 1024,
            _ => 16 * 1024,
        }
    }

    fn earned(&self, link_bytes: u32) -> u64 {
        u64::from(self.shared.rate_current) * u64::from(link_bytes) * u64::from(DEBT_PER_BYTE) / (1 << 20)
    }

    fn excess(&self) -> u64 {
        u64::from(self.requester.pace_debt).saturating_sub(self.earned(ALLOWANCE_LINK_BYTES))
    }

    /// Settles the debt for the time that has passed and for the bytes just given to the wire.
    pub fn pace(&mut self, bytes: u32, clock: Clock) {
        if !self.is_limited() {
            (self.requester.pace_debt, self.requester.pace_clock) = (0, 0);
            return;
        }
        let repaid = self.earned(clock.link_bytes.wrapping_sub(self.requester.pace_clock));
        let r = &mut self.requester;
        let left = u64::from(r.pace_debt).saturating_sub(repaid);
        (r.pace_debt, r.pace_clock) = (left as u32 + bytes * DEBT_PER_BYTE, clock.link_bytes);
        self.shared.paced = self.excess() > 0;
    }

    /// If the QP must wait, the ticks after which to look again. The rate may rise meanwhile, so no wait outlasts a
    /// period.
    pub fn pacing_ticks(&self, settings: &Settings) -> Option<u64> {
        self.shared.paced.then(|| {
            let per_tick = self.earned(u32::from(settings.tick_cycles) * u32::from(settings.link_bits) / 8);
            let is_owing = u64::from(self.requester.pace_debt) >= self.earned(ALLOWANCE_LINK_BYTES);
            let ticks = self.excess().checked_div(per_tick).unwrap_or(if is_owing { u64::MAX } else { 0 });
            ticks.min(settings.rate_recovery.into())
        })
    }
}

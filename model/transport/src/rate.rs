//! DCQCN: when a marked packet draws a CNP, and how CNPs, time and bytes sent move a QP's rate.

use crate::{Clock, Message, Qp, Segment};
use roce_layout::{Settings, SharedState};
use roce_wire::Psn;

/// Rates are shares of the link's, in units of 2^-20. This is the highest.
pub const FULL_RATE: u32 = (1 << 20) - 1;
/// α is in units of 2^-15.
pub const ALPHA_ONE: u32 = 1 << 15;
/// The registers give α and its gain in units of 2^-10.
const GAIN_ONE: u32 = 1 << 10;
const CONGESTION_EXPERIENCED: u8 = 0b11;
const STAMP_MASK: u32 = (1 << 24) - 1;
/// A QP left alone for this many periods starts afresh, which bounds its catching up.
pub const IDLE_PERIODS: u32 = 1024;

/// The register value for this share of the link's rate. A share above zero stays above it.
pub fn rate_of(share: f64) -> u32 {
    ((share * f64::from(FULL_RATE)).ceil() as u32).min(FULL_RATE)
}

fn ticks_since(stamp: u32, clock: Clock) -> u32 {
    (clock.tick as u32).wrapping_sub(stamp) & STAMP_MASK
}

/// Rounds down, so that α reaches zero.
fn decayed(alpha: u16, settings: &Settings) -> u16 {
    (u32::from(alpha) * (GAIN_ONE - u32::from(settings.alpha_gain)) / GAIN_ONE) as u16
}

impl Qp {
    pub(crate) fn note_congestion(&mut self, traffic_class: u8, clock: Clock, settings: &Settings) {
        let shared = &mut self.shared;
        let too_soon = shared.cnp_sent && (clock.tick as u16).wrapping_sub(shared.cnp_tick) < settings.cnp_interval;
        if traffic_class & 0b11 == CONGESTION_EXPERIENCED && !too_soon {
            (shared.cnp_pending, shared.cnp_sent, shared.cnp_tick) = (true, true, clock.tick as u16);
        }
    }

    /// The CNP that the QP owes, if any.
    pub fn take_cnp(&mut self) -> Option<Segment> {
        std::mem::take(&mut self.shared.cnp_pending).then(|| Segment::bare(Message::Cnp, Psn::default()))
    }

    /// Answers a CNP.
    pub fn cut_rate(&mut self, clock: Clock, settings: &Settings) {
        let (is_first, s) = (!self.is_limited(), &mut self.shared);
        let has_risen = s.rate_periods > 0 || s.rate_bursts > 0;
        if is_first {
            (s.rate_current, s.rate_target) = (FULL_RATE, FULL_RATE);
            s.alpha = settings.initial_alpha * (ALPHA_ONE / GAIN_ONE) as u16;
        } else if !has_risen && ticks_since(s.rate_tick, clock) < settings.cut_interval.into() {
            return;
        }
        if settings.clamp_target || has_risen {
            s.rate_target = s.rate_current;
        }
        let cut = u64::from(s.rate_current) * u64::from(s.alpha) / u64::from(2 * ALPHA_ONE);
        s.rate_current = settings.min_rate.max(s.rate_current - cut as u32);
        s.alpha = decayed(s.alpha, settings) + settings.alpha_gain * (ALPHA_ONE / GAIN_ONE) as u16;
        (s.rate_periods, s.rate_bursts, s.rate_bytes) = (0, 0, 0);
        [s.rate_tick, s.alpha_tick] = [clock.tick as u32 & STAMP_MASK; 2];
    }

    /// Whether a CNP has slowed it, and it has not yet recovered.
    pub fn is_limited(&self) -> bool {
        self.shared.rate_current > 0
    }

    fn alpha_is_due(&self, clock: Clock, settings: &Settings) -> bool {
        self.shared.alpha > 0 && ticks_since(self.shared.alpha_tick, clock) >= settings.alpha_period.into()
    }

    /// Whether a period has ended that [`Qp::recover_rate`] has yet to count.
    pub fn rate_is_behind(&self, clock: Clock, settings: &Settings) -> bool {
        self.is_limited()
            && (self.alpha_is_due(clock, settings)
                || ticks_since(self.shared.rate_tick, clock) >= settings.rate_recovery.into())
    }

    /// Counts bytes given to the wire towards an increase.
    pub fn count_sent(&mut self, bytes: u32) {
        self.shared.rate_bytes += if self.is_limited() { bytes } else { 0 };
    }

    /// Makes one decay of α and one increase, if they are due. Later calls catch up on further periods, and
    /// the one after the full rate is reached forgets the CNPs.
    pub fn recover_rate(&mut self, clock: Clock, settings: &Settings) {
        if !self.is_limited() {
            return;
        }
        let (decays, s) = (self.alpha_is_due(clock, settings), &mut self.shared);
        if decays {
            s.alpha = decayed(s.alpha, settings);
            s.alpha_tick = (s.alpha_tick + u32::from(settings.alpha_period)) & STAMP_MASK;
        }
        let has_recovered = s.rate_current == FULL_RATE;
        let (waited, period) = (ticks_since(s.rate_tick, clock), u32::from(settings.rate_recovery));
        if s.rate_bytes >= settings.recovery_bytes {
            (s.rate_bursts, s.rate_bytes) = (s.rate_bursts.saturating_add(1), 0);
            increase(s, settings);
        } else if waited >= period {
            (s.rate_periods, s.rate_tick) = (s.rate_periods.saturating_add(1), (s.rate_tick + period) & STAMP_MASK);
            increase(s, settings);
        }
        if has_recovered || waited >= IDLE_PERIODS * period {
            [s.rate_current, s.rate_target, s.rate_bytes, s.rate_tick, s.alpha_tick] = [0; 5];
            (s.alpha, s.rate_periods, s.rate_bursts, s.paced) = (0, 0, 0, false);
        }
    }
}

fn increase(s: &mut SharedState, settings: &Settings) {
    let (fewer, more) = (s.rate_periods.min(s.rate_bursts), s.rate_periods.max(s.rate_bursts));
    let step = match fewer.checked_sub(settings.fast_steps) {
        Some(beyond) => settings.hyper_increase * (u32::from(beyond) + 1),
        None if more >= settings.fast_steps => settings.additive_increase,
        None => 0,
    };
    s.rate_target = FULL_RATE.min(s.rate_target + step);
    s.rate_current = (s.rate_current + s.rate_target).div_ceil(2);
}

//! Congestion notification and pacing.

use crate::{Message, Qp, Segment};
use roce_layout::Settings;
use roce_wire::Psn;

const CONGESTION_EXPERIENCED: u8 = 0b11;
const SLOWEST_SHIFT: u8 = 6;
const WIRE_OVERHEAD: u32 = 82;
/// How far a slowed QP may run ahead of its rate. It covers the tick and the fetch that restart it.
const PACING_ALLOWANCE: u32 = 32 * 1024;
/// A larger lead is a time long past that has wrapped.
const LONGEST_LEAD: u32 = 1 << 24;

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

    fn ticks_since(self, earlier: u16) -> u16 {
        (self.tick as u16).wrapping_sub(earlier)
    }
}

impl Qp {
    pub(crate) fn note_congestion(&mut self, traffic_class: u8, clock: Clock, settings: &Settings) {
        let shared = &mut self.shared;
        let too_soon = shared.cnp_sent && clock.ticks_since(shared.cnp_tick) < settings.cnp_interval;
        if traffic_class & 0b11 == CONGESTION_EXPERIENCED && !too_soon {
            (shared.cnp_pending, shared.cnp_sent, shared.cnp_tick) = (true, true, clock.tick as u16);
        }
    }

    /// The CNP that the QP owes, if any.
    pub fn take_cnp(&mut self) -> Option<Segment> {
        std::mem::take(&mut self.shared.cnp_pending).then(|| Segment::bare(Message::Cnp, Psn::default()))
    }

    pub(crate) fn slow_down(&mut self, clock: Clock) {
        let shared = &mut self.shared;
        if shared.rate_shift == 0 {
            shared.pace_until = clock.link_bytes;
        }
        shared.rate_shift = SLOWEST_SHIFT.min(shared.rate_shift + 1);
        shared.rate_tick = clock.tick as u16;
    }

    /// Doubles the rate if a quiet period has passed. Later calls catch up on further periods.
    pub fn recover_rate(&mut self, clock: Clock, settings: &Settings) {
        let shared = &mut self.shared;
        if shared.rate_shift > 0 && clock.ticks_since(shared.rate_tick) >= settings.rate_recovery {
            shared.rate_shift -= 1;
            shared.rate_tick = shared.rate_tick.wrapping_add(settings.rate_recovery);
        }
    }

    fn lead(&self, clock: Clock) -> u32 {
        Some(self.shared.pace_until.wrapping_sub(clock.link_bytes)).filter(|&lead| lead < LONGEST_LEAD).unwrap_or(0)
    }

    /// Notes whether the QP has sent as much as its rate allows for now.
    pub fn update_pacing(&mut self, clock: Clock) {
        self.shared.paced = self.shared.rate_shift > 0 && self.lead(clock) > PACING_ALLOWANCE;
    }

    /// The most payload that one step may send.
    pub(crate) fn quantum(&self) -> u32 {
        if self.shared.rate_shift == 0 { 16 * 1024 } else { 4 * 1024 }
    }

    pub(crate) fn pay_for(&mut self, segment: &Segment, clock: Clock) {
        if self.shared.rate_shift > 0 {
            let cost = (segment.bytes + WIRE_OVERHEAD * segment.packets(&self.config)) << self.shared.rate_shift;
            self.shared.pace_until = clock.link_bytes.wrapping_add(self.lead(clock) + cost);
        }
    }
}

//! The watchdog that ends a pause which has lasted too long, whichever side asked for it.

use roce_layout::Settings;

#[derive(Clone, Copy, Debug, Default)]
struct Spell {
    /// The first cycle for which no pause is asked.
    until: u64,
    trips_at: Option<u64>,
}

/// Each priority's latest unbroken pause.
#[derive(Clone, Debug, Default)]
pub(super) struct Spells {
    spells: [Spell; 8],
    /// The trips up to the cycle `counted_to`.
    trips: u32,
    counted_to: u64,
}

impl Spells {
    /// From `now` on, the priority is asked to pause before `until` and no longer. `limit` is in ticks.
    pub fn ask(&mut self, priority: usize, now: u64, until: u64, limit: u32, settings: &Settings) {
        (self.trips, self.counted_to) = (self.trips(now), now);
        let (spell, tick) = (&mut self.spells[priority], u64::from(settings.tick_cycles.max(1)));
        if spell.until < now || spell.trips_at.is_none() {
            spell.trips_at = (limit > 0).then(|| (now / tick + u64::from(limit) + 1) * tick);
        }
        spell.until = until;
    }

    /// The first cycle in which the priority is not paused.
    pub fn end(&self, priority: usize) -> u64 {
        let Spell { until, trips_at } = self.spells[priority];
        trips_at.map_or(until, |at| at.min(until))
    }

    /// How often the watchdog has tripped. Priorities that trip together count once.
    pub fn trips(&self, now: u64) -> u32 {
        let is_new = |at: u64, spell: Spell| self.counted_to < at && at <= now.min(spell.until);
        let times = self.spells.map(|spell| spell.trips_at.filter(|&at| is_new(at, spell)));
        let new = (0..8).filter(|&n| times[n].is_some() && !times[..n].contains(&times[n]));
        self.trips.wrapping_add(new.count() as u32)
    }
}

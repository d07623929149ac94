//! Pause frames, obeyed and sent.

use super::storms::Spells;
use roce_layout::Settings;

const QUANTUM_BITS: u64 = 512;

/// How many cycles a pause of `quanta` lasts.
pub fn pause_cycles(quanta: u16, settings: &Settings) -> u64 {
    (u64::from(quanta) * QUANTUM_BITS).div_ceil(settings.link_bits.max(1).into())
}

/// The lossless priorities that a pause frame names, each with the cycles that it asks them to wait.
pub fn pauses(frame: &[u8], settings: &Settings) -> impl Iterator<Item = (usize, u64)> + use<> {
    let quanta = roce_wire::parse_pause(frame).unwrap_or_default();
    let waits: [_; 8] = std::array::from_fn(|priority| {
        Some((priority, pause_cycles(quanta[priority].filter(|_| settings.is_lossless(priority))?, settings)))
    });
    waits.into_iter().flatten()
}

#[derive(Clone, Debug, Default)]
pub struct ObeyedPauses(Spells);

impl ObeyedPauses {
    /// Takes one of a frame's [`pauses`]. It replaces the running one.
    pub fn obey(&mut self, priority: usize, cycles: u64, now: u64, settings: &Settings) {
        self.0.ask(priority, now, now + cycles, settings.obey_watchdog, settings);
    }

    /// The first cycle in which the priority may send.
    pub fn until(&self, priority: usize) -> u64 {
        self.0.end(priority)
    }

    /// The first cycle in which the side stream may. Only a global pause of every priority stops it.
    pub fn side_until(&self, settings: &Settings) -> u64 {
        if settings.global_pause { (0..8).map(|priority| self.until(priority)).min().unwrap_or(0) } else { 0 }
    }

    /// The counter RX_PAUSE_STORM.
    pub fn storms(&self, now: u64) -> u32 {
        self.0.trips(now)
    }
}

/// What the link partner has been told. Sets of priorities have a bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub struct PauseSender {
    told: u8,
    renew_at: u64,
}

impl PauseSender {
    /// The priorities that the last frame paused.
    pub fn told(&self) -> u8 {
        self.told
    }

    /// When the next frame is owed, as long as `wanted` are to be paused.
    pub fn due(&self, wanted: u8) -> Option<u64> {
        if wanted == self.told { (wanted != 0).then_some(self.renew_at) } else { Some(0) }
    }

    /// The frame that pauses `wanted`, and resumes those paused before.
    pub fn send(&mut self, wanted: u8, now: u64, settings: &Settings) -> Vec<u8> {
        let has = |set: u8, priority: usize| set >> priority & 1 == 1;
        let refresh = |priority: usize| match settings.pause_refresh[priority] {
            0 => pause_cycles(settings.pause_quanta, settings).div_ceil(2),
            quanta => pause_cycles(quanta, settings),
        };
        self.renew_at = now + (0..8).filter(|&priority| has(wanted, priority)).map(refresh).min().unwrap_or(0);
        let named = wanted | std::mem::replace(&mut self.told, wanted);
        let quanta = |priority| if has(wanted, priority) { settings.pause_quanta } else { 0 };
        if settings.global_pause {
            roce_wire::build_pause(settings.mac, quanta(0))
        } else {
            roce_wire::build_pfc(settings.mac, std::array::from_fn(|n| has(named, n).then(|| quanta(n))))
        }
    }
}

//! Pause frames, obeyed and sent.

use super::{Check, Checker, require};
use crate::Block;
use roce_layout::{PortEvent, Settings};
use roce_nic::flow_control::pause_cycles;

/// Cycles after the parser's verdict in which the old state of a pause may linger.
const REACTION: u64 = 4;
/// Ready cycles from the decision to send a pause frame to its last beat.
const COMPOSING: u64 = 24;
/// Of RoCE, in bytes.
pub(super) const LARGEST_FRAME: u64 = 4200;

#[derive(Clone, Copy, Default)]
struct Obeyed {
    must_from: u64,
    must_until: u64,
    may_until: u64,
}

#[derive(Default)]
pub(super) struct Pause {
    obeyed: [Obeyed; 8],
    /// A bit for each priority whose share of the buffer calls for a pause.
    wanted: u8,
    /// The ready cycle at which each of those bits last changed.
    changed_at: [u64; 8],
    /// A bit for each priority that the last pause frame paused.
    told: u8,
    told_at: u64,
    /// The ready cycle since which a pause frame has been owed.
    owed_since: Option<u64>,
}

impl Pause {
    pub fn obey(&mut self, priority: usize, now: u64, cycles: u64) {
        let must_from = if self.must_wait(priority, now) { now } else { now + REACTION };
        let may_until = if cycles > 0 || self.may_wait(priority, now) { now + cycles + REACTION } else { 0 };
        self.obeyed[priority] = Obeyed { must_from, must_until: now + cycles, may_until };
    }

    pub fn must_wait(&self, priority: usize, now: u64) -> bool {
        (self.obeyed[priority].must_from..self.obeyed[priority].must_until).contains(&now)
    }

    pub fn may_wait(&self, priority: usize, now: u64) -> bool {
        now < self.obeyed[priority].may_until
    }

    pub fn buffer_holds(&mut self, bytes: &[u64; 8], settings: &Settings, ready_cycles: u64) {
        for (priority, &held) in bytes.iter().enumerate() {
            let was = self.wanted >> priority & 1 == 1;
            let full = held >= settings.xoff_bytes.into() || (was && held > settings.xon_bytes.into());
            if was != (full && settings.pfc_enable >> priority & 1 == 1) {
                self.wanted ^= 1 << priority;
                self.changed_at[priority] = ready_cycles;
            }
        }
    }

    /// Whether the peer is paused, or is to be.
    pub fn is_active(&self) -> bool {
        self.wanted | self.told != 0
    }
}

impl Checker {
    fn half_pause(&self) -> u64 {
        pause_cycles(self.settings.pause_quanta, &self.settings).div_ceil(2)
    }

    pub(super) fn check_pause_deadline(&mut self) -> Check {
        if !self.pause.is_active() {
            self.pause.owed_since = None;
            return Ok(());
        }
        let Pause { wanted, told, told_at, .. } = self.pause;
        if wanted == told && self.cycle - told_at < self.half_pause() {
            self.pause.owed_since = None;
            return Ok(());
        }
        let waited = self.ready_cycles - *self.pause.owed_since.get_or_insert(self.ready_cycles);
        require!(
            waited <= LARGEST_FRAME.max(self.side.longest).div_ceil(self.config.bus_bytes as u64) + 2 * COMPOSING,
            Block::FlowControl,
            "awaited a pause frame for {waited} cycles with the MAC ready: the buffer calls for pausing priorities \
             {wanted:#010b}, and the last frame, at cycle {told_at}, paused {told:#010b}"
        );
        Ok(())
    }

    pub(super) fn check_pause_sent(&mut self, frame: &[u8], quanta: [Option<u16>; 8]) -> Check {
        let before = self.pause.told;
        let mut expected = [None; 8];
        for (priority, quanta) in quanta.into_iter().enumerate() {
            let bit = 1 << priority;
            let (wanted, pauses) = (self.pause.wanted & bit != 0, quanta.is_some_and(|quanta| quanta > 0));
            let just_changed =
                self.pause.changed_at[priority] + COMPOSING >= self.ready_cycles && self.pause.changed_at[priority] > 0;
            require!(
                pauses == wanted || just_changed,
                Block::FlowControl,
                "a pause frame gives priority {priority} quanta {quanta:?}, but its share of the buffer calls for {}",
                if wanted { "a pause" } else { "none" }
            );
            expected[priority] =
                if pauses { Some(self.settings.pause_quanta) } else { (before & bit != 0).then_some(0) };
            self.pause.told = self.pause.told & !bit | if pauses { bit } else { 0 };
        }
        let gap = self.cycle - self.pause.told_at;
        let is_renewal =
            before != 0 && gap + COMPOSING * self.config.slowdown + LARGEST_FRAME / 8 >= self.half_pause() / 2;
        require!(
            self.pause.told != before || is_renewal,
            Block::FlowControl,
            "a pause frame repeats the one sent {gap} cycles ago"
        );
        super::transmit::compare_frames(
            Block::FlowControl,
            "a pause frame",
            &roce_wire::build_pfc(self.settings.mac, expected),
            frame,
        )?;
        (self.pause.told_at, self.pause.owed_since) = (self.cycle, None);
        self.counters.count_port(PortEvent::TxPause);
        self.checked.flow_control += 1;
        Ok(())
    }
}

//! Pause frames, obeyed and sent.

use super::{Check, Checker, require};
use crate::Block;
use roce_layout::PortEvent;
use roce_nic::flow_control::{BufferShares, ObeyedPauses, PauseSender};

/// Cycles after the parser's verdict in which the old state of a pause may linger.
const REACTION: u64 = 4;
/// Cycles until a pause frame's verdict, and a change in the buffer, reach their watchdogs.
const TO_OBEY_WATCHDOG: u64 = 1;
const TO_SEND_WATCHDOG: u64 = 2;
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
    heard: ObeyedPauses,
    obeyed: [Obeyed; 8],
    pub shares: BufferShares,
    /// A bit for each priority whose share of the buffer calls for a pause.
    wanted: u8,
    /// The ready cycle at which each of those bits last changed.
    changed_at: [u64; 8],
    sender: PauseSender,
    told_at: u64,
    /// The ready cycle since which a pause frame has been owed.
    owed_since: Option<u64>,
}

impl Pause {
    fn obey(&mut self, priority: usize, now: u64, cycles: u64) {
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

    /// Whether the peer is paused, or is to be.
    pub fn is_active(&self) -> bool {
        self.wanted | self.sender.told() != 0
    }
}

impl Checker {
    pub(super) fn obey_pause(&mut self, priority: usize, cycles: u64) {
        let (from, pause) = (self.uptime() + TO_OBEY_WATCHDOG, &mut self.pause);
        pause.heard.obey(priority, cycles, from, &self.settings);
        pause.obey(priority, self.cycle, pause.heard.until(priority).saturating_sub(from));
        if pause.may_wait(priority, self.cycle) {
            self.arbitration.forgive(priority);
        }
    }

    /// Whether a global pause stops the side stream.
    pub(super) fn side_is_paused(&self) -> bool {
        self.settings.global_pause && self.uptime() < self.pause.heard.side_until(&self.settings)
    }

    pub(super) fn buffer_holds(&mut self, priority: usize, bytes: u64) {
        self.pause.shares.hold(priority, bytes, self.uptime() + TO_SEND_WATCHDOG, &self.settings);
        self.update_wanted();
    }

    fn update_wanted(&mut self) {
        let wanted = self.pause.shares.pausing(self.uptime());
        let changed = wanted ^ std::mem::replace(&mut self.pause.wanted, wanted);
        if changed != 0 {
            (0..8).filter(|n| changed >> n & 1 == 1).for_each(|n| self.pause.changed_at[n] = self.ready_cycles);
        }
    }

    pub(super) fn count_storms(&mut self) {
        self.counters.count_storms(&self.pause.shares, &self.pause.heard, self.uptime());
    }

    pub(super) fn check_pause_deadline(&mut self) -> Check {
        if self.pause.wanted != 0 {
            self.update_wanted();
        }
        let (wanted, told, told_at) = (self.pause.wanted, self.pause.sender.told(), self.pause.told_at);
        if self.pause.sender.due(wanted).is_none_or(|due| self.cycle < due) {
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
        let (before, mut told) = (self.pause.sender.told(), 0);
        // A global pause is that of priority 0.
        for (priority, quanta) in quanta.into_iter().enumerate().take(if self.settings.global_pause { 1 } else { 8 }) {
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
            told |= u8::from(pauses) << priority;
        }
        let gap = self.cycle - self.pause.told_at;
        let period = self.pause.sender.due(before).map(|due| due - self.pause.told_at);
        let is_renewal =
            period.is_some_and(|period| gap + COMPOSING * self.config.slowdown + LARGEST_FRAME / 8 >= period / 2);
        require!(
            told != before || is_renewal,
            Block::FlowControl,
            "a pause frame repeats the one sent {gap} cycles ago"
        );
        let expected = self.pause.sender.send(told, self.cycle, &self.settings);
        super::transmit::compare_frames(Block::FlowControl, "a pause frame", &expected, frame)?;
        (self.pause.told_at, self.pause.owed_since) = (self.cycle, None);
        self.counters.count_port(PortEvent::TxPause);
        self.checked.flow_control += 1;
        Ok(())
    }
}

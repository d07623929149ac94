//! The queues in which QPs wait for a turn or for a time. They hold only active QPs.

use crate::Queues;
use roce_layout::{Settings, Turn};

pub const READY_QUEUES: usize = 18;
pub const TIMER_LEVELS: usize = 12;

/// Data and ACKs have a queue for each priority, so that a paused one holds up no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadyQueue(u8);

impl ReadyQueue {
    pub fn new(turn: Turn, priority: usize) -> Self {
        Self(match turn {
            Turn::Data => priority as u8,
            Turn::Ack => 8 + priority as u8,
            Turn::Cnp => 16,
            Turn::Chores => 17,
        })
    }

    pub fn from_number(number: usize) -> Option<Self> {
        (number < READY_QUEUES).then_some(Self(number as u8))
    }

    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..READY_QUEUES as u8).map(Self)
    }

    pub fn number(self) -> usize {
        self.0.into()
    }

    pub fn turn(self) -> Turn {
        match self.0 {
            0..8 => Turn::Data,
            8..16 => Turn::Ack,
            16 => Turn::Cnp,
            _ => Turn::Chores,
        }
    }

    /// The priority on which its turns send, if they do.
    pub fn priority(self, settings: &Settings) -> Option<usize> {
        match self.turn() {
            Turn::Data | Turn::Ack => Some(self.number() % 8),
            Turn::Cnp => Some(settings.cnp_priority()),
            Turn::Chores => None,
        }
    }
}

/// Level `n` holds a QP for 4^n ticks, so each level's order of arrival is its order of deadlines.
pub(crate) fn timer_level(ticks: u64) -> u8 {
    (ticks.max(1).ilog2() as u8 / 2).min(TIMER_LEVELS as u8 - 1)
}

/// The queues that one commit adds its QP to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wakeups {
    pub queues: [Option<ReadyQueue>; 4],
    pub timer_level: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct Sleeper {
    pub slot: u16,
    pub due_tick: u64,
}

#[derive(Default)]
pub struct Scheduler {
    pub ready: Queues<u16, READY_QUEUES>,
    pub timers: Queues<Sleeper, TIMER_LEVELS>,
}

impl Scheduler {
    #[inline]
    pub fn add(&mut self, slot: u16, wakeups: &Wakeups, tick: u64) {
        wakeups.queues.iter().flatten().for_each(|queue| self.ready.push(queue.number(), slot));
        if let Some(level) = wakeups.timer_level {
            self.timers.push(level.into(), Sleeper { slot, due_tick: tick + (1 << (2 * level)) });
        }
    }
}

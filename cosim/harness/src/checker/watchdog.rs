//! Gives every expectation a deadline.

use super::receive::PARSER_DEADLINE;
use super::waits::Patience;
use super::{Check, Checker, CheckerConfig, fault, require};
use crate::Block;

/// The long deadlines are looked at this often.
const PERIOD: u64 = 128;

impl CheckerConfig {
    fn cycles_for(&self, round_trips: u64, bytes: u64) -> u64 {
        round_trips * self.host_round_trip + self.slowdown * bytes / self.bus_bytes as u64 + 64
    }

    /// How long the whole NIC may stand still while anything is expected of it.
    pub(super) fn silence(&self) -> u64 {
        self.cycles_for(2, 16 << 10)
    }

    /// How long the head of a queue may wait while other things move.
    fn patience(&self, patience: Patience) -> u64 {
        match patience {
            Patience::Step => self.cycles_for(256, 512 << 10),
            Patience::Turn => self.cycles_for(1024, 4 << 20),
        }
    }
}

#[derive(Default)]
pub(super) struct Watchdog {
    pub last_activity: u64,
    /// The latest look at which nothing was due.
    last_idle: u64,
    /// The MAC's ready cycles at the latest look.
    ready_cycles: u64,
    /// For each queue, its `served` and the latest look at which that moved or nothing was due.
    queues: Vec<(u64, u64)>,
}

impl Watchdog {
    /// Time that the wire gave to a side frame does not count against the head of any queue.
    pub fn excuse(&mut self, cycles: u64, now: u64) {
        self.queues.iter_mut().for_each(|(_, since)| *since = now.min(*since + cycles));
    }
}

impl Checker {
    pub(super) fn check_leftovers(&self) -> Check {
        if self.halt.is_some() {
            return Ok(());
        }
        self.first_awaited().or((!self.side.is_idle()).then_some(Block::Wire)).map_or(Ok(()), |block| {
            Err(fault(block, format_args!("the run ended while it awaited:{}", self.awaited())))
        })
    }

    #[inline]
    pub(super) fn check_deadlines(&mut self) -> Check {
        if let Some(frame) = self.receive.arriving.front() {
            require!(
                self.cycle <= frame.last_beat + PARSER_DEADLINE,
                Block::Parser,
                "awaited the verdict on received frame {} since its last beat, at cycle {}",
                frame.number,
                frame.last_beat
            );
        }
        self.check_halted()?;
        self.check_pause_deadline()?;
        self.check_side_deadlines()?;
        if self.cycle.is_multiple_of(PERIOD) && self.halt.is_none() { self.check_queues() } else { Ok(()) }
    }

    fn check_queues(&mut self) -> Check {
        // While the MAC takes nothing, as when the link's own frames fill the wire, the NIC is not to blame.
        if std::mem::replace(&mut self.watchdog.ready_cycles, self.ready_cycles) == self.ready_cycles {
            self.watchdog.last_activity = self.cycle;
            self.watchdog.excuse(PERIOD, self.cycle);
        }
        let (mut queues, mut position) = (std::mem::take(&mut self.watchdog.queues), 0);
        let (mut first, mut starved) = (None, None);
        self.for_each_queue(&mut |queue| {
            if position == queues.len() {
                queues.push((queue.served, self.cycle));
            }
            let (served, since) = &mut queues[position];
            position += 1;
            first = first.or(queue.head.and(Some(queue.block)));
            match queue.head.filter(|_| *served == queue.served) {
                None => (*served, *since) = (queue.served, self.cycle),
                Some(head)
                    if starved.is_none() && self.cycle - *since > self.config.patience(queue.patience) + PERIOD =>
                {
                    starved = Some((queue.block, format!("awaited since cycle {since}: {head}")));
                }
                Some(_) => {}
            }
        });
        self.watchdog.queues = queues;
        if let Some((block, message)) = starved {
            return Err(fault(block, format_args!("{message}\nall that is awaited:{}", self.awaited())));
        }
        // A frame may take long to arrive, and has a deadline of its own.
        let Some(block) = first.filter(|_| self.receive.arriving.is_empty()) else {
            self.watchdog.last_idle = self.cycle;
            return Ok(());
        };
        let since = self.watchdog.last_activity.max(self.watchdog.last_idle + PERIOD);
        require!(
            self.cycle <= since + self.config.silence(),
            block,
            "the NIC hangs: nothing has moved since cycle {since}; awaited:{}",
            self.awaited()
        );
        Ok(())
    }
}

//! Gives every expectation a deadline.

use super::completions::describe;
use super::host_bus::{read_block, write_block};
use super::placement::subject;
use super::receive::PARSER_DEADLINE;
use super::transmit::Named;
use super::{Check, Checker, CheckerConfig, fault, require};
use crate::Block;
use roce_layout::{ReadId, Turn, WriteId};
use roce_nic::scheduler::ReadyQueue;
use std::fmt::{self, Write};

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
    fn patience(&self, wait: Wait) -> u64 {
        match wait {
            Wait::Step => self.cycles_for(256, 512 << 10),
            Wait::Turn => self.cycles_for(1024, 4 << 20),
        }
    }
}

#[derive(Clone, Copy)]
enum Wait {
    Step,
    /// For the scheduler, which may first serve a batch on each other priority.
    Turn,
}

/// One queue: how many items have left it, and its head if that is due.
struct Awaited<'a> {
    block: Block,
    wait: Wait,
    served: u64,
    head: Option<fmt::Arguments<'a>>,
}

#[derive(Default)]
pub(super) struct Watchdog {
    pub last_activity: u64,
    /// The latest look at which nothing was due.
    last_idle: u64,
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
    /// Visits every queue in a fixed order, from the end of the pipeline back, so that a cause comes
    /// before its victims. A paused priority is not due.
    fn for_each_queue(&self, visit: &mut dyn FnMut(Awaited)) {
        macro_rules! queue {
            ($block:expr, $wait:ident, $served:expr, $head:pat = $front:expr => $($text:tt)+) => {
                let (block, wait, served) = ($block, Wait::$wait, $served);
                match $front {
                    Some($head) => visit(Awaited { block, wait, served, head: Some(format_args!($($text)+)) }),
                    None => visit(Awaited { block, wait, served, head: None }),
                }
            };
            ($block:expr, $head:pat in $queue:expr => $($text:tt)+) => {
                queue!($block, Step, $queue.served, $head = $queue.front() => $($text)+);
            };
        }
        let Self { receive, cache, work, placement, completions, transmit, bus, .. } = self;
        let is_running = |priority: usize| !self.pause.may_wait(priority, self.cycle);

        queue!(Block::Parser, frame in receive.arriving => "the parser's verdict on received frame {}", frame.number);
        queue!(Block::Wire, leaving in transmit.leaving => "{} on the transmit pins", Named(&leaving.packet));
        for (&id, stream) in std::iter::zip(WriteId::ALL, &bus.writes) {
            queue!(write_block(id), Step, stream.visible, (write, _) = stream.issued.front() => "the end of a {id} write to {:#x}", write.address);
            queue!(write_block(id), write in stream.expected => "{}: a {id} write of {} bytes to {:#x}", write.subject, write.bytes, write.address);
        }
        for (&id, stream) in std::iter::zip(ReadId::ALL, &bus.reads) {
            queue!(read_block(id), _ in stream.issued => "the data of a {id} read");
        }
        queue!(Block::QpCache, victim in cache.evictions => "{}: its eviction", cache.subject(*victim));
        queue!(Block::QpCache, (slot, _) in cache.fills => "{}: the fill of its context", cache.subject(*slot));
        queue!(Block::QpCache, pending in cache.pending => "{}: the commit of a {}", cache.subject(pending.slot), pending.op.kind());
        let unannounced = completions.interrupts.front().filter(|_| !completions.is_announced());
        queue!(Block::Completion, Step, completions.interrupts.served, cq = unannounced => "the interrupt of CQ {cq}");
        queue!(Block::Completion, next in completions.writing => "the write of {}", describe(&next.expected.completion));
        queue!(Block::Completion, (slot, _) in completions.lost => "{}: word of a completion lost", cache.subject(*slot));
        queue!(Block::Completion, command in completions.commands => "{command:?}");
        for expected in &completions.expected {
            queue!(Block::Completion, next in expected => "{}", describe(&next.completion));
        }
        // All of retirement waits behind a flush, which may be a whole ring long.
        let flushed = |applies: bool| if applies { completions.expected[1].served } else { 0 };
        let retired = &completions.retired;
        queue!(Block::Dma, Step, retired.served + flushed(true), (slot, _) = retired.front() => "{}: word of a batch completed", cache.subject(*slot));
        for lane in &placement.notices {
            queue!(Block::Dma, told in lane => "{}: placement's notice", told.subject);
        }
        queue!(Block::Dma, (job, _) in placement.jobs => "{}: placement's verdict", subject(job));
        for (&id, stream) in std::iter::zip(ReadId::ALL, &bus.reads) {
            let served = stream.expected.served + flushed(id == ReadId::Retire);
            queue!(read_block(id), Step, served, read = stream.expected.front() => "{}: a {id} read of {} bytes at {:#x}", read.subject, read.bytes, read.address);
        }
        queue!(Block::Wire, fetching in transmit.fetching => "{} at the pause gate", Named(&fetching.packet));
        for (priority, queue) in transmit.queues.iter().enumerate() {
            let next = queue.segments.front().filter(|_| is_running(priority));
            let served = queue.total_passed + queue.passed_over;
            queue!(Block::Wire, Step, served, next = next => "{} and what follows it on priority {priority}", Named(&next.packet(0, &self.settings)));
        }
        queue!(Block::QpCache, (slot, _) in work.checked => "{}: the look-up for its fetched work", cache.subject(*slot));
        queue!(Block::QpCache, (slot, op) in self.registers.commands => "{}: the look-up for its {}", cache.subject(*slot), op.kind());
        queue!(Block::Registers, attachment in receive.attachments => "{attachment:x?}");
        queue!(Block::QpCache, Step, receive.looked_up, frame = receive.frame(receive.looked_up) => "the look-up for received frame {}", frame.number);
        queue!(Block::Dma, frame in receive.stored => "the release of received frame {}", frame.number);
        queue!(Block::Dma, (fetch, index) in work.fetching => "{}: the key check of descriptor {index}", cache.subject(fetch.slot));
        for ready in ReadyQueue::all() {
            let priority = ready.priority(&self.settings);
            let next = cache.scheduler.ready[ready.number()].front().filter(|_| priority.is_none_or(is_running));
            let passed_over = priority.map_or(0, |priority| transmit.queues[priority].passed_over);
            let served = cache.turns_given[ready.number()] + flushed(ready.turn() == Turn::Chores) + passed_over;
            queue!(Block::QpCache, Turn, served, slot = next => "{}: its {} turn", cache.subject(*slot), ready.turn());
        }
        let clock = self.clock();
        for (level, sleepers) in cache.scheduler.timers.iter().enumerate() {
            let next = sleepers.front().filter(|sleeper| clock.until(sleeper.due_tick) == 0);
            queue!(Block::QpCache, Step, cache.timers_fired[level], sleeper = next => "{}: its timer, due at tick {}", cache.subject(sleeper.slot), sleeper.due_tick);
        }
    }

    /// Whether nothing is expected now. Timers that are not yet due, and paused priorities, may remain.
    pub fn is_idle(&self) -> bool {
        let mut idle = !self.pause.is_active() && self.side.is_idle();
        self.for_each_queue(&mut |queue| idle &= queue.head.is_none());
        idle
    }

    /// A line for each queue whose head is due.
    pub fn awaited(&self) -> String {
        let mut text = self.side.awaited().map_or_else(String::new, |head| format!("\n  {head} ({})", Block::Wire));
        self.for_each_queue(&mut |queue| {
            if let Some(head) = queue.head {
                write!(text, "\n  {head} ({})", queue.block).expect("a string takes any text");
            }
        });
        text
    }

    fn first_awaited(&self) -> Option<Block> {
        let mut first = None;
        self.for_each_queue(&mut |queue| first = first.or(queue.head.and(Some(queue.block))));
        first
    }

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
                Some(head) if starved.is_none() && self.cycle - *since > self.config.patience(queue.wait) + PERIOD => {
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

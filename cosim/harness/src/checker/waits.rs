//! Everything that the checker expects of the NIC, and who waits for it.

use super::Checker;
use super::completions::describe;
use super::history::Subject;
use super::host_bus::{read_block, write_block};
use super::placement::subject;
use super::transmit::Named;
use crate::Block;
use crate::story::Wait;
use roce_layout::{ReadId, Turn, WriteId};
use roce_nic::scheduler::ReadyQueue;
use roce_transport::Qp;
use std::fmt;

const MOST_UNANSWERED: usize = 4;

const HOST: &str = "the host";
const HOST_BUS: &str = "the host bus";
const MEMORY: &str = "host memory";
const MAC: &str = "the MAC";
const PEER: &str = Wait::PEER;
const PARSER: &str = "the parser";
const RX_BUFFER: &str = "the receive buffer";
const CACHE: &str = "the QP cache";
const COMMIT: &str = "the commit stage";
const SCHEDULER: &str = "the scheduler";
const TIMERS: &str = "the timers";
const FETCH: &str = "work fetch";
const PLACEMENT: &str = "placement";
const RETIRE: &str = "retirement";
const COMPLETIONS: &str = "the completion writer";
const TRANSMIT: &str = "the transmit path";

fn reader(id: ReadId) -> &'static str {
    match id {
        ReadId::Context => CACHE,
        ReadId::Work | ReadId::TxRegion => FETCH,
        ReadId::Placement | ReadId::RxRegion | ReadId::RxPage | ReadId::Serial => PLACEMENT,
        ReadId::Retire => RETIRE,
        ReadId::TxPage | ReadId::Payload => TRANSMIT,
        ReadId::ReadySpill => SCHEDULER,
        ReadId::TimerSpill => TIMERS,
    }
}

fn writer(id: WriteId) -> &'static str {
    match id {
        WriteId::Context => CACHE,
        WriteId::Completion => COMPLETIONS,
        WriteId::SavedRead | WriteId::Payload | WriteId::Serial => PLACEMENT,
        WriteId::ReadySpill => SCHEDULER,
        WriteId::TimerSpill => TIMERS,
    }
}

#[derive(Clone, Copy)]
pub(super) enum Patience {
    Step,
    /// For the scheduler, which may first serve a batch on each other priority.
    Turn,
}

/// One queue: how many items have left it, and its head if that is due.
pub(super) struct Awaited<'a> {
    pub block: Block,
    /// Who waits, and for whom.
    parties: (&'static str, &'static str),
    pub patience: Patience,
    pub served: u64,
    pub head: Option<fmt::Arguments<'a>>,
}

impl Checker {
    /// Visits every queue in a fixed order, from the end of the pipeline back, so that a cause comes
    /// before its victims. A paused priority is not due.
    pub(super) fn for_each_queue(&self, visit: &mut dyn FnMut(Awaited)) {
        macro_rules! queue {
            ($block:expr, $parties:expr, $wait:ident, $served:expr, $head:pat = $front:expr => $($text:tt)+) => {
                let (block, parties, patience, served) = ($block, $parties, Patience::$wait, $served);
                match $front {
                    Some($head) => visit(Awaited { block, parties, patience, served, head: Some(format_args!($($text)+)) }),
                    None => visit(Awaited { block, parties, patience, served, head: None }),
                }
            };
            ($block:expr, $parties:expr, $head:pat in $queue:expr => $($text:tt)+) => {
                queue!($block, $parties, Step, $queue.served, $head = $queue.front() => $($text)+);
            };
        }
        let Self { receive, cache, work, placement, completions, transmit, bus, .. } = self;
        let is_running = |priority: usize| !self.pause.may_wait(priority, self.cycle);

        queue!(Block::Parser, (RX_BUFFER, PARSER), frame in receive.arriving => "the parser's verdict on received frame {}", frame.number);
        queue!(Block::Wire, (MAC, TRANSMIT), leaving in transmit.leaving => "{} on the transmit pins", Named(&leaving.packet));
        for (&id, stream) in std::iter::zip(WriteId::ALL, &bus.writes) {
            queue!(write_block(id), (writer(id), MEMORY), Step, stream.visible, (write, _) = stream.issued.front() => "the end of a {id} write to {:#x}", write.address);
            queue!(write_block(id), (HOST_BUS, writer(id)), write in stream.expected => "{}: a {id} write of {} bytes to {:#x}", write.subject, write.bytes, write.address);
        }
        for (&id, stream) in std::iter::zip(ReadId::ALL, &bus.reads) {
            queue!(read_block(id), (reader(id), MEMORY), _ in stream.issued => "the data of a {id} read");
        }
        queue!(Block::QpCache, (COMMIT, CACHE), victim in cache.evictions => "{}: its eviction", cache.subject(victim.0));
        queue!(Block::QpCache, (COMMIT, CACHE), (slot, _) in cache.fills => "{}: the fill of its context", cache.subject(*slot));
        queue!(Block::QpCache, (HOST, COMMIT), pending in cache.pending => "{}: the commit of a {}", cache.subject(pending.slot), pending.op.kind());
        let unannounced = completions.interrupts.front().filter(|_| !completions.is_announced());
        queue!(Block::Completion, (HOST, COMPLETIONS), Step, completions.interrupts.served, cq = unannounced => "the interrupt of CQ {cq}");
        queue!(Block::Completion, (HOST, COMPLETIONS), next in completions.writing => "the write of {}", describe(&next.expected.completion));
        queue!(Block::Completion, (COMMIT, COMPLETIONS), (slot, _) in completions.lost => "{}: word of a completion lost", cache.subject(*slot));
        queue!(Block::Completion, (HOST, COMPLETIONS), command in completions.commands => "{command:?}");
        for (expected, source) in std::iter::zip(&completions.expected, [PLACEMENT, RETIRE]) {
            queue!(Block::Completion, (COMPLETIONS, source), next in expected => "{}", describe(&next.completion));
        }
        // All of retirement waits behind a flush, which may be a whole ring long.
        let flushed = |applies: bool| if applies { completions.expected[1].served } else { 0 };
        let retired = &completions.retired;
        queue!(Block::Dma, (COMMIT, RETIRE), Step, retired.served + flushed(true), (job, _) = retired.front() => "{}: word of a batch completed", cache.subject(job.slot));
        for lane in &placement.notices {
            queue!(Block::Dma, (COMMIT, PLACEMENT), told in lane => "{}: placement's notice", told.subject);
        }
        queue!(Block::Dma, (RX_BUFFER, PLACEMENT), (job, _) in placement.jobs => "{}: placement's verdict", subject(job));
        for (&id, stream) in std::iter::zip(ReadId::ALL, &bus.reads) {
            queue!(read_block(id), (HOST_BUS, reader(id)), read in stream.expected => "{}: a {id} read of {} bytes at {:#x}", read.subject, read.bytes, read.address);
        }
        queue!(Block::Wire, (MAC, TRANSMIT), fetching in transmit.fetching => "{} at the pause gate", Named(&fetching.packet));
        for (priority, queue) in transmit.queues.iter().enumerate() {
            let next = queue.segments.front().filter(|_| is_running(priority));
            let served = queue.total_passed + queue.passed_over;
            queue!(Block::Wire, (MAC, TRANSMIT), Step, served, next = next => "{} and what follows it on priority {priority}", Named(&next.packet(0, &self.settings)));
        }
        queue!(Block::QpCache, (FETCH, CACHE), (slot, _) in work.checked => "{}: the look-up for its fetched work", cache.subject(*slot));
        queue!(Block::QpCache, (HOST, CACHE), (slot, op) in self.registers.commands => "{}: the look-up for its {}", cache.subject(*slot), op.kind());
        queue!(Block::Registers, (HOST, RX_BUFFER), attachment in receive.attachments => "{attachment:x?}");
        queue!(Block::QpCache, (RX_BUFFER, CACHE), Step, receive.looked_up, frame = receive.frame(receive.looked_up) => "the look-up for received frame {}", frame.number);
        queue!(Block::Dma, (RX_BUFFER, PLACEMENT), frame in receive.stored => "the release of received frame {}", frame.number);
        queue!(Block::Dma, (COMMIT, FETCH), (fetch, index) in work.fetching => "{}: the key check of descriptor {index}", cache.subject(fetch.slot));
        for ready in ReadyQueue::all() {
            let priority = ready.priority(&self.settings);
            let next = cache.scheduler.ready[ready.number()].front().filter(|_| priority.is_none_or(is_running));
            let passed_over = priority.map_or(0, |priority| transmit.queues[priority].passed_over);
            let served = cache.turns_given[ready.number()] + flushed(ready.turn() == Turn::Chores) + passed_over;
            queue!(Block::QpCache, (HOST, SCHEDULER), Turn, served, slot = next => "{}: its {} turn", cache.subject(*slot), ready.turn());
        }
        let clock = self.clock_at(self.cycle);
        for (level, sleepers) in cache.scheduler.timers.iter().enumerate() {
            let next = sleepers.front().filter(|sleeper| clock.until(sleeper.due_tick) == 0);
            queue!(Block::QpCache, (HOST, TIMERS), Step, cache.timers_fired[level], sleeper = next => "{}: its timer, due at tick {}", cache.subject(sleeper.slot), sleeper.due_tick);
        }
    }

    /// Whether nothing is expected now. Timers that are not yet due, and paused priorities, may remain.
    pub fn is_idle(&self) -> bool {
        let mut idle = !self.pause.is_active() && self.side.is_idle();
        self.for_each_queue(&mut |queue| idle &= queue.head.is_none());
        idle
    }

    /// The head of each queue that is due, and then what the NIC rightly awaits of its peer.
    pub(super) fn waits(&self) -> Vec<Wait> {
        let mut waits = Vec::new();
        let mut add = |(who, whom): (&str, &str), what| waits.push(Wait { who: who.into(), whom: whom.into(), what });
        self.side.awaited().into_iter().for_each(|head| add((HOST, "the side stream"), head.to_string()));
        self.for_each_queue(&mut |queue| queue.head.into_iter().for_each(|head| add(queue.parties, head.to_string())));
        for priority in (0..8).filter(|&priority| self.pause.may_wait(priority, self.cycle)) {
            add((HOST, PEER), format!("the end of its pause of priority {priority}"));
        }
        let is_unanswered = |qp: &&Qp| qp.is_reliable() && qp.requester.unacked_psn != qp.requester.high_psn;
        let mut unanswered = Vec::from_iter(self.cache.contexts.values().filter(is_unanswered));
        unanswered.sort_by_key(|qp| qp.config.qpn);
        for qp in unanswered.into_iter().take(MOST_UNANSWERED) {
            let subject = Subject { qpn: qp.config.qpn, psn: Some(qp.requester.unacked_psn) };
            add((HOST, PEER), format!("{subject}: its reply"));
        }
        waits
    }

    /// A line for each of those, and one for the parts of the NIC that wait for nothing themselves.
    pub fn awaited(&self) -> String {
        let waits = self.waits();
        let lines = waits.iter().map(|Wait { who, whom, what }| format!("\n  {who} waits for {whom}: {what}"));
        let stuck = Wait::stuck(&waits).join(", ");
        lines.chain((!stuck.is_empty()).then(|| format!("\n  waiting for nothing: {stuck}"))).collect()
    }

    pub(super) fn first_awaited(&self) -> Option<Block> {
        let mut first = None;
        self.for_each_queue(&mut |queue| first = first.or(queue.head.and(Some(queue.block))));
        first
    }
}

//! The model running on its own schedule, as a link partner or as a host of a fabric.
//!
//! It has the pipeline's stages, one commit a cycle, and a host round trip wherever the RTL has one.
//! Its region and page caches always hit.

mod receiving;
mod sending;
mod stage;
mod timing;

use crate::commands::{context_address, qp_slot, write_register};
use crate::commit::{Conditions, Op, commit};
use crate::dma::{
    Appended, CompletionQueues, CqCommand, DESCRIPTOR_BYTES, LARGEST_SLOT, Placement, PlacementJob, RetireJob, Work,
    WorkFetch,
};
use crate::driver::Driver;
use crate::flow_control::{Arbiter, ObeyedPauses};
use crate::multicast::{Attachment, Groups};
use crate::scheduler::{ReadyQueue, Scheduler};
use crate::side::SideStream;
use crate::{Counters, HostMemory, SharedReceives};
use receiving::{ReceiveBuffer, Stored};
use roce_layout::{Completion, ParsedFrame, QpConfig, Settings, Turn, reg};
use roce_transport::{Clock, Notice, Qp};
use rustc_hash::FxHashMap;
use sending::TxQueue;
use stage::{Busy, Stage};
use std::collections::VecDeque;
use timing::{HostReads, Stages};
pub use timing::{Limits, Timing};

const NEVER: u64 = u64::MAX;
const MERGE_CYCLES: u64 = 32;
const FETCHED_WORK: usize = 128;

#[derive(Default)]
pub struct Nic {
    pub side: SideStream,
    /// Set by each completion that it writes.
    pub has_completed: bool,
    host_latency: u64,
    stages: Stages,
    reads: HostReads,
    bus_bytes: usize,
    limits: Option<Limits>,
    /// Cycles since it was enabled.
    now: u64,
    settings: Settings,
    counters: Counters,
    contexts: FxHashMap<u16, Qp>,
    scheduler: Scheduler,
    cqs: CompletionQueues,
    interrupts: VecDeque<u16>,
    shared_receives: SharedReceives,
    groups: Groups,
    placement: Placement,
    commands: VecDeque<(u16, Op)>,
    buffer: ReceiveBuffer,
    received: Stage<(ParsedFrame, Stored)>,
    jobs: Stage<(PlacementJob, Stored)>,
    completions: Stage<(u16, Completion)>,
    retiring: Stage<RetireJob>,
    notices: Stage<(u16, Notice)>,
    retired: Stage<(u16, Op)>,
    /// By priority, so that none holds up another.
    fetched: [Stage<(u16, Work)>; 8],
    /// How many of those were fetched before the tables last changed.
    stale_work: [usize; 8],
    tx: [TxQueue; 8],
    busy_ready: Busy,
    busy_timers: Busy,
    busy_fetched: Busy,
    busy_tx: Busy,
    last_turn: usize,
    /// Room for the payload of the frame being built.
    payload: Vec<u8>,
    arbiter: Arbiter,
    pauses: ObeyedPauses,
}

impl Nic {
    pub fn new(timing: Timing) -> Self {
        Self {
            host_latency: timing.host_latency,
            stages: Stages::of(&timing),
            reads: HostReads::new(timing),
            bus_bytes: timing.bus_bytes as usize,
            limits: timing.limits,
            payload: vec![0; roce_wire::MAX_PAYLOAD_BYTES],
            ..Self::default()
        }
    }

    fn write_register(&mut self, address: u16, data: u32) {
        match address {
            reg::MULTICAST_ATTACH => self.groups.apply(Attachment::of(data, &self.settings)),
            reg::TABLES_CHANGED => self.stale_work = self.fetched.each_ref().map(|fetched| fetched.0.len()),
            _ => self.shared_receives.write_register(address, data),
        }
        self.interrupts.extend(CqCommand::of(address, data).and_then(|command| self.cqs.obey(command)));
        self.commands.extend(write_register(&mut self.settings, &mut self.cqs, address, data));
    }

    /// The interrupt pin.
    pub fn interrupt(&self) -> bool {
        !self.interrupts.is_empty()
    }

    pub fn read_register(&mut self, address: u16) -> u32 {
        if address == reg::INTERRUPT {
            return self.interrupts.pop_front().map_or(0, crate::commands::interrupt_value);
        }
        if address == reg::TABLES_CHANGING {
            return (self.stale_work != [0; 8]).into();
        }
        if address == reg::COMMANDS_PENDING {
            return self.commands.len() as u32;
        }
        self.counters.count_storms(&self.buffer.shares, &self.pauses, self.now);
        let setting = || self.settings.words().into_iter().find(|&(at, _)| at == address).map(|(_, word)| word);
        self.counters.read(address).map(|(_, count)| count).or_else(setting).unwrap_or(0)
    }

    /// When each stage that holds anything may pass it on, but for the two that wait for the wire.
    fn stages_due(&self) -> u64 {
        let commands = (!self.commands.is_empty()).then_some(0);
        let (draining, completions) = (self.buffer.draining.due(), self.completions.due());
        let (retiring, notices, retired) = (self.retiring.due(), self.notices.due(), self.retired.due());
        let stages = [commands, self.received.due(), self.job_due(), draining, completions, retiring, notices, retired];
        stages.into_iter().fold(NEVER, |first, due| first.min(due.unwrap_or(NEVER)))
    }

    /// Whether nothing is under way. Timers may still be running.
    pub fn is_idle(&self) -> bool {
        self.stages_due() == NEVER
            && self.busy_fetched.0 | self.busy_ready.0 == 0
            && self.cycles_until_frame().is_none()
    }

    /// The cycles that can be skipped before `step` does anything, unless a frame comes or goes meanwhile.
    pub fn cycles_until_work(&self) -> Option<u64> {
        let work = self.busy_fetched.filter_map(|it| self.fetched[it].due().filter(|_| self.takes_work(it)));
        let turns = self.busy_ready.filter_map(|queue| self.turn_due(queue));
        let first = turns.fold(work.fold(self.stages_due(), u64::min), u64::min).min(self.timer_due());
        (first != NEVER).then(|| self.cycles_until(first))
    }

    fn timer_due(&self) -> u64 {
        let (clock, tick) = (Clock::after(self.now, &self.settings), u64::from(self.settings.tick_cycles.max(1)));
        let ticks = self.busy_timers.map(|level| clock.until(self.scheduler.timers[level][0].due_tick)).min();
        ticks.map_or(NEVER, |ticks| (self.now / tick + ticks) * tick)
    }

    fn cycles_until(&self, cycle: u64) -> u64 {
        cycle.saturating_sub(self.now + 1)
    }

    /// Lets cycles pass in which nothing would happen.
    pub fn skip(&mut self, cycles: u64) {
        self.now += if self.settings.enable { cycles } else { 0 };
    }

    /// Plays one cycle, in which it takes one of the driver's register writes.
    pub fn step(&mut self, driver: &mut Driver) {
        if let Some((address, data)) = driver.take_register_write() {
            self.write_register(address, data);
        }
        if !self.settings.enable {
            return;
        }
        let memory = driver.memory_mut();
        self.now += 1;
        self.run_placement(memory);
        if let Some(job) = self.retiring.pop(self.now) {
            self.retire(job, memory);
        }
        let clock = Clock::after(self.now, &self.settings);
        if let Some(op) = &self.retired.pop(self.now) {
            self.execute(op, Stored::default(), clock, memory);
        } else if let Some(op) = &self.merged_notices() {
            self.execute(op, Stored::default(), clock, memory);
        } else if let Some(op) = &self.due_timer(clock) {
            self.execute(op, Stored::default(), clock, memory);
        } else if let Some(op) = &self.commands.pop_front() {
            self.execute(op, Stored::default(), clock, memory);
        } else if let Some((parsed, frame)) = self.received.pop(self.now) {
            self.execute(&(qp_slot(parsed.dest_qp, &self.settings), Op::Packet(parsed)), frame, clock, memory);
        } else if let Some(op) = &self.next_work() {
            self.execute(op, Stored::default(), clock, memory);
        } else if let Some(op) = &self.next_turn() {
            self.execute(op, Stored::default(), clock, memory);
        }
    }

    /// The notices of one QP that are close behind the first, which waits for them so that their ACKs coalesce: how
    /// many there are, and when the last comes.
    fn notice_run(&self) -> Option<(usize, u64)> {
        let &(first, (slot, _)) = self.notices.0.front()?;
        if first > self.now {
            return Some((1, first));
        }
        let mut previous = first;
        let run = self.notices.0.iter().take_while(|&&(time, (other, _))| {
            let gap = time.saturating_sub(std::mem::replace(&mut previous, time));
            other == slot && time < first + MERGE_CYCLES && gap <= self.stages.merge_gap
        });
        run.enumerate().last().map(|(before_last, &(last, _))| (before_last + 1, last))
    }

    fn merged_notices(&mut self) -> Option<(u16, Op)> {
        let (count, _) = self.notice_run().filter(|&(_, last)| last <= self.now)?;
        let (_, (slot, _)) = self.notices.0[0];
        Some((slot, Op::Notices(self.notices.0.drain(..count).map(|(_, (_, notice))| notice).collect())))
    }

    fn due_timer(&mut self, clock: Clock) -> Option<(u16, Op)> {
        let timers = &mut self.scheduler.timers;
        let level = self.busy_timers.into_iter().find(|&level| clock.until(timers[level][0].due_tick) == 0)?;
        self.busy_timers.set(level, timers[level].len() > 1);
        Some((timers[level].pop_front()?.slot, Op::Timer { level: level as u8 }))
    }

    fn next_work(&mut self) -> Option<(u16, Op)> {
        let may_go = |&priority: &usize| self.fetched[priority].peek(self.now).is_some() && self.takes_work(priority);
        let priority = self.busy_fetched.into_iter().find(may_go)?;
        self.stale_work[priority] = self.stale_work[priority].saturating_sub(1);
        self.busy_fetched.set(priority, self.fetched[priority].0.len() > 1);
        self.fetched[priority].pop(self.now).map(|(slot, work)| (slot, Op::Work(work)))
    }

    /// When a ready queue that has a QP may have a turn, if there is room for what that would start.
    fn turn_due(&self, number: usize) -> Option<u64> {
        let queue = ReadyQueue::from_number(number)?;
        match queue.priority(&self.settings) {
            None => Some(0),
            Some(priority) if queue.turn() == Turn::Data => {
                (self.fetched[priority].0.len() < FETCHED_WORK).then(|| self.pauses.until(priority))
            }
            Some(priority) => self.has_room(priority).then_some(0),
        }
    }

    fn next_turn(&mut self) -> Option<(u16, Op)> {
        let may_go = |&queue: &usize| self.turn_due(queue).is_some_and(|due| due <= self.now);
        self.last_turn = self.busy_ready.after(self.last_turn).find(may_go)?;
        let ready = &mut self.scheduler.ready[self.last_turn];
        self.busy_ready.set(self.last_turn, ready.len() > 1);
        Some((ready.pop_front()?, Op::Turn(ReadyQueue::from_number(self.last_turn)?.turn())))
    }

    fn execute(&mut self, &(slot, ref op): &(u16, Op), frame: Stored, clock: Clock, memory: &HostMemory) {
        let qp = self.contexts.entry(slot).or_default();
        if matches!(op, Op::Reload) {
            qp.config =
                QpConfig::unpack(&memory.read_array::<{ QpConfig::BYTES }>(context_address(slot, &self.settings)));
        }
        let own = self.settings.qp_priority(&qp.config);
        let conditions = Conditions {
            clock,
            paused: self.is_paused(own),
            segments_queued: self.tx[own].segments_queued,
            segments_passed: self.tx[own].segments_passed,
            tx_room: self.has_room(own),
            cnp_room: self.has_room(self.settings.cnp_priority()),
            fetch_room: true,
            retire_room: true,
            placement_room: true,
        };
        let qp = self.contexts.entry(slot).or_default();
        let mut effects = commit(qp, slot, op, &mut self.shared_receives, conditions, &self.settings);
        self.counters.count_commit(op, effects.outcome);
        self.scheduler.add(slot, &effects.wakeups, clock.tick);
        effects.wakeups.queues.iter().flatten().for_each(|queue| self.busy_ready.set(queue.number(), true));
        effects.wakeups.timer_level.inspect(|&level| self.busy_timers.set(level.into(), true));

        // What it starts is put off by a miss, rather than the operation itself.
        let (now, late) = (self.now, self.reads.look_up(self.now, slot));
        if let Some(job) = effects.placement.take() {
            let read =
                |(address, bytes)| self.reads.read(now, self.reads.beats(address, bytes)) + self.stages.descriptor;
            self.jobs.push(job.descriptor.map_or(now, read) + late, (job, frame));
        }
        if let Some(fetch) = &effects.fetch {
            self.fetch(fetch, late, memory);
        }
        if let Some(job) = effects.retire.take() {
            let beats = job.addresses().count() as u64 * self.reads.beats(0, DESCRIPTOR_BYTES);
            self.retiring.push(self.reads.read(now, beats.max(1)) + self.stages.retire + late, job);
        }
        if let Some(outgoing) = &effects.outgoing {
            self.queue_frames(outgoing, late, memory);
        }
    }

    fn fetch(&mut self, fetch: &WorkFetch, late: u64, memory: &HostMemory) {
        self.busy_fetched.set(fetch.priority, true);
        let slot = &mut [0; LARGEST_SLOT][..fetch.ring.slot_bytes()];
        for (index, address) in fetch.ring.slots(fetch.index, fetch.count) {
            memory.read(address, slot);
            let work = fetch.work(index, slot, |request| request.check(memory, &self.settings));
            let read = self.reads.read_ahead(self.now, self.reads.beats(address, slot.len()));
            self.fetched[fetch.priority].push(read + self.stages.fetch + late, (fetch.slot, work));
        }
    }

    fn retire(&mut self, mut job: RetireJob, memory: &HostMemory) {
        let mut addresses = job.addresses();
        while !job.is_done() {
            if let Some(completion) = job.step(&addresses.next().map_or([0; _], |address| memory.read_array(address))) {
                self.completions.push(self.now + self.stages.complete, (job.cq, completion));
            }
        }
        self.retired.0.extend(job.result().map(|retired| (self.now, (job.slot, Op::Retired(retired)))));
    }

    fn complete(&mut self, cq: u16, completion: Completion, memory: &mut HostMemory) {
        self.counters.count_completion(&completion);
        match self.cqs.append(cq, completion) {
            Some(Appended::Written { address, completion, interrupts }) => {
                memory.write(address, &completion.pack());
                self.has_completed = true;
                self.interrupts.extend(interrupts.then_some(cq));
            }
            Some(Appended::Lost(event)) => {
                self.retired.0.push_back((self.now, (qp_slot(completion.qpn, &self.settings), Op::Overflow(event))))
            }
            Some(Appended::Dropped) | None => {}
        }
    }
}

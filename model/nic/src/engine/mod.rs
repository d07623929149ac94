//! The model running on its own schedule, as a link partner or as a host of a fabric.
//!
//! It has the pipeline's stages, one commit a cycle, and a host round trip wherever the RTL has one.
//! Its context, region and page caches always hit.

mod receiving;
mod sending;
mod stage;

use crate::commands::{context_address, qp_slot, write_register};
use crate::commit::{Conditions, Effects, Op, commit};
use crate::dma::{
    Appended, CompletionQueues, CqCommand, LARGEST_SLOT, Placement, PlacementJob, RetireJob, Work, WorkFetch,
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
use stage::Stage;
use std::collections::VecDeque;

/// Cycles through the stages on either side of a host access.
const STAGE_CYCLES: u64 = 6;
const MERGE_CYCLES: u64 = 32;
const FETCHED_WORK: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub bus_bytes: u32,
    /// Cycles from a request to host memory until its answer.
    pub host_latency: u64,
    /// Without them it is an ideal link partner, whose buffer never fills and whose placement never waits.
    pub limits: Option<Limits>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub rx_buffer_bytes: u64,
    /// The share of cycles in which host memory takes no write data.
    pub write_stall: f64,
}

#[derive(Default)]
pub struct Nic {
    pub side: SideStream,
    host_cycles: u64,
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
    last_turn: usize,
    arbiter: Arbiter,
    pauses: ObeyedPauses,
}

impl Nic {
    pub fn new(timing: Timing) -> Self {
        Self {
            host_cycles: timing.host_latency + STAGE_CYCLES,
            bus_bytes: timing.bus_bytes as usize,
            limits: timing.limits,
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
    fn stages_due(&self) -> impl Iterator<Item = u64> {
        let commands = (!self.commands.is_empty()).then_some(0);
        let (draining, completions) = (self.buffer.draining.due(), self.completions.due());
        let (retiring, notices, retired) = (self.retiring.due(), self.notices.due(), self.retired.due());
        [commands, self.received.due(), self.job_due(), draining, completions, retiring, notices, retired]
            .into_iter()
            .flatten()
    }

    /// Whether nothing is under way. Timers may still be running.
    pub fn is_idle(&self) -> bool {
        self.stages_due().next().is_none()
            && self.fetched.iter().all(|fetched| fetched.0.is_empty())
            && self.scheduler.ready.iter().all(VecDeque::is_empty)
            && self.cycles_until_frame().is_none()
    }

    /// The cycles that can be skipped before `step` does anything, unless a frame comes or goes meanwhile.
    pub fn cycles_until_work(&self) -> Option<u64> {
        let work = (0..8).filter_map(|priority| self.fetched[priority].due().filter(|_| self.takes_work(priority)));
        let turns = ReadyQueue::all().filter_map(|queue| self.turn_due(queue));
        let (clock, tick) = (Clock::after(self.now, &self.settings), u64::from(self.settings.tick_cycles.max(1)));
        let sleepers = self.scheduler.timers.iter().filter_map(VecDeque::front);
        let timer =
            sleepers.map(|sleeper| clock.until(sleeper.due_tick)).min().map(|ticks| (self.now / tick + ticks) * tick);
        self.stages_due().chain(work).chain(turns).chain(timer).min().map(|cycle| self.cycles_until(cycle))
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
        if let Some(op) = self.retired.pop(self.now).or_else(|| self.merged_notices()).or_else(|| self.due_timer(clock))
        {
            self.execute(op, Stored::default(), clock, memory);
        } else if let Some(op) = self.commands.pop_front() {
            self.execute(op, Stored::default(), clock, memory);
        } else if let Some((parsed, frame)) = self.received.pop(self.now) {
            self.execute((qp_slot(parsed.dest_qp, &self.settings), Op::Packet(parsed)), frame, clock, memory);
        } else if let Some(op) = self.next_work().or_else(|| self.next_turn()) {
            self.execute(op, Stored::default(), clock, memory);
        }
    }

    /// A notice waits for those of its QP that are close behind it, which coalesces their ACKs.
    fn merged_notices(&mut self) -> Option<(u16, Op)> {
        let &(first, (slot, _)) = self.notices.0.front().filter(|(time, _)| *time <= self.now)?;
        let run = self.notices.0.iter().take_while(|(time, (other, _))| *other == slot && *time < first + MERGE_CYCLES);
        let (before_last, &(last, _)) = run.enumerate().last()?;
        (last <= self.now)
            .then(|| (slot, Op::Notices(self.notices.0.drain(..=before_last).map(|(_, (_, notice))| notice).collect())))
    }

    fn due_timer(&mut self, clock: Clock) -> Option<(u16, Op)> {
        self.scheduler.timers.iter_mut().zip(0..).find_map(|(sleepers, level)| {
            sleepers.front().filter(|sleeper| clock.until(sleeper.due_tick) == 0)?;
            Some((sleepers.pop_front()?.slot, Op::Timer { level }))
        })
    }

    fn next_work(&mut self) -> Option<(u16, Op)> {
        let priority =
            (0..8).find(|&priority| self.fetched[priority].peek(self.now).is_some() && self.takes_work(priority))?;
        self.stale_work[priority] = self.stale_work[priority].saturating_sub(1);
        self.fetched[priority].pop(self.now).map(|(slot, work)| (slot, Op::Work(work)))
    }

    /// When a ready queue may have a turn, if it has a QP and there is room for what that would start.
    fn turn_due(&self, queue: ReadyQueue) -> Option<u64> {
        self.scheduler.ready[queue.number()].front()?;
        match queue.priority(&self.settings) {
            None => Some(0),
            Some(priority) if queue.turn() == Turn::Data => {
                (self.fetched[priority].0.len() < FETCHED_WORK).then(|| self.pauses.until(priority))
            }
            Some(priority) => self.has_room(priority).then_some(0),
        }
    }

    fn next_turn(&mut self) -> Option<(u16, Op)> {
        let may_go = |&queue: &ReadyQueue| self.turn_due(queue).is_some_and(|due| due <= self.now);
        let queue = ReadyQueue::all().skip(self.last_turn + 1).chain(ReadyQueue::all()).find(may_go)?;
        self.last_turn = queue.number();
        Some((self.scheduler.ready[queue.number()].pop_front()?, Op::Turn(queue.turn())))
    }

    fn execute(&mut self, (slot, op): (u16, Op), frame: Stored, clock: Clock, memory: &HostMemory) {
        if matches!(op, Op::Reload) {
            let config = memory.read_array::<{ QpConfig::BYTES }>(context_address(slot, &self.settings));
            self.contexts.entry(slot).or_default().config = QpConfig::unpack(&config);
        }
        let own = self.settings.qp_priority(&self.contexts.entry(slot).or_default().config);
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
        let effects = commit(
            self.contexts.entry(slot).or_default(),
            slot,
            &op,
            &mut self.shared_receives,
            conditions,
            &self.settings,
        );
        let Effects { outcome, placement, fetch, outgoing, retire, wakeups } = effects;
        self.counters.count_commit(&op, outcome);
        self.scheduler.add(slot, &wakeups, clock.tick);

        let answered = self.now + self.host_cycles;
        if let Some(job) = placement {
            let time = if job.descriptor.is_some() { answered } else { self.now };
            self.jobs.push(time, (job, frame));
        }
        if let Some(fetch) = fetch {
            self.fetch(&fetch, memory);
        }
        self.retiring.0.extend(retire.map(|job| (answered, job)));
        if let Some(outgoing) = outgoing {
            self.queue_frames(&outgoing, memory);
        }
    }

    fn fetch(&mut self, fetch: &WorkFetch, memory: &HostMemory) {
        let slot = &mut [0; LARGEST_SLOT][..fetch.ring.slot_bytes()];
        for (index, address) in fetch.ring.slots(fetch.index, fetch.count) {
            memory.read(address, slot);
            let work = fetch.work(index, slot, |request| request.check(memory, &self.settings));
            self.fetched[fetch.priority].push(self.now + self.host_cycles, (fetch.slot, work));
        }
    }

    fn retire(&mut self, mut job: RetireJob, memory: &mut HostMemory) {
        let mut addresses = job.addresses();
        while !job.is_done() {
            if let Some(completion) = job.step(&addresses.next().map_or([0; _], |address| memory.read_array(address))) {
                self.complete(job.cq, completion, memory);
            }
        }
        self.retired.0.extend(job.result().map(|retired| (self.now, (job.slot, Op::Retired(retired)))));
    }

    fn complete(&mut self, cq: u16, completion: Completion, memory: &mut HostMemory) {
        self.counters.count_completion(&completion);
        match self.cqs.append(cq, completion) {
            Some(Appended::Written { address, completion, interrupts }) => {
                memory.write(address, &completion.pack());
                self.interrupts.extend(interrupts.then_some(cq));
            }
            Some(Appended::Lost(event)) => {
                self.retired.0.push_back((self.now, (qp_slot(completion.qpn, &self.settings), Op::Overflow(event))))
            }
            Some(Appended::Dropped) | None => {}
        }
    }
}

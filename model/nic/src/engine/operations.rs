//! The operations that wait for the commit stage, and what each of them starts.

use super::fetched::Request;
use super::receiving::Stored;
use super::{NEVER, Nic};
use crate::HostMemory;
use crate::commands::{context_address, qp_slot};
use crate::commit::{Conditions, Effects, Op, commit};
use crate::dma::{DESCRIPTOR_BYTES, LARGEST_SLOT, RetireJob, WorkFetch};
use crate::scheduler::ReadyQueue;
use roce_layout::{QpConfig, Turn, WorkRequest};
use roce_transport::{Clock, Notice};

/// The longest that a notice waits for others, and that a saved READ does.
const MERGE_CYCLES: [u64; 2] = [32, 16];
const PARKED: usize = 64;
/// Of each ready queue.
const READY_ON_CHIP: usize = 64;

#[derive(Clone, Copy)]
enum Source {
    Commands,
    Turns,
    Timers,
    Retired,
    Notices,
    Packets,
    Work,
}

const SOURCES: [Source; 7] = {
    use Source::*;
    [Commands, Turns, Timers, Retired, Notices, Packets, Work]
};

impl Nic {
    /// When the commit stage has something to do, unless a frame comes or goes meanwhile.
    pub(super) fn operation_due(&self) -> u64 {
        if self.parked.0.len() >= PARKED {
            return self.parked.due();
        }
        let mut due = if self.commands.is_empty() { NEVER } else { 0 };
        due = due.min(self.parked.due()).min(self.retired.due()).min(self.notices_due).min(self.received.due());
        for (priority, time) in self.fetched.heads() {
            due = if time < due && self.takes_work(priority) { time } else { due };
        }
        self.scheduler.ready.busy().fold(due.min(self.timer_due), |due, queue| due.min(self.turn_due(queue)))
    }

    pub(super) fn run_operation(&mut self, memory: &HostMemory) {
        let now = self.now;
        if let Some((op, frame)) = self.parked.pop(now) {
            self.parked_bytes -= bytes_to_send(&op.1);
            self.fetched.parked_turns -= usize::from(matches!(op.1, Op::Turn(Turn::Data)));
            return self.execute(&op, frame, memory);
        }
        if self.parked.0.len() >= PARKED || now < self.tags.free_at {
            return;
        }
        let has_offer = |source| match source {
            Source::Commands => !self.commands.is_empty(),
            Source::Turns => !self.scheduler.ready.busy().is_empty(),
            Source::Timers => self.timer_due <= now,
            Source::Retired => self.retired.due() <= now,
            Source::Notices => self.notices_due <= now,
            Source::Packets => self.received.due() <= now,
            Source::Work => !self.fetched.is_empty(),
        };
        let mut sources = SOURCES.iter().rev().fold(0u8, |sources, &it| sources << 1 | u8::from(has_offer(it)));
        // They are served in rotation, as in the RTL.
        while sources != 0 {
            let later = sources & !1 << self.last_source;
            let source = if later == 0 { sources } else { later }.trailing_zeros();
            if self.admit(SOURCES[source as usize], memory) {
                self.last_source = source;
                return;
            }
            sources &= !(1 << source);
        }
    }

    /// Says whether the source had an operation that may enter.
    fn admit(&mut self, source: Source, memory: &HostMemory) -> bool {
        let mut frame = Stored::default();
        let op = &match source {
            Source::Commands => self.commands.pop_front(),
            Source::Turns => self.next_turn(),
            Source::Timers => self.due_timer(),
            Source::Retired => self.retired.pop(self.now),
            Source::Notices => self.merged_notices(),
            Source::Packets => self.received.pop(self.now).map(|(parsed, stored)| {
                frame = stored;
                (qp_slot(parsed.dest_qp, &self.settings), Op::Packet(parsed))
            }),
            Source::Work => self.next_work(),
        };
        op.as_ref().map(|op| self.enter(op, frame, memory)).is_some()
    }

    /// The first notice waits for those of its QP that are close behind it, so that their ACKs coalesce.
    fn merged_notices(&mut self) -> Option<(u16, Op)> {
        let &(first, (slot, notice)) = self.notices.0.front()?;
        let closes = first + MERGE_CYCLES[usize::from(matches!(notice, Notice::ReadSaved { .. }))];
        let (mut count, mut last) = (0, first);
        for &(time, (other, _)) in &self.notices.0 {
            if other != slot || time >= closes || time.saturating_sub(last) > self.stages.merge_gap {
                break;
            }
            (count, last) = (count + 1, time);
        }
        // A run that is cut short does not wait for another notice.
        let due = last.min(closes - self.stages.merge_wait);
        if due > self.now {
            self.notices_due = due;
            return None;
        }
        let notices = self.notices.0.drain(..count).map(|(_, (_, notice))| notice).collect();
        self.notices_due = self.notices.due();
        Some((slot, Op::Notices(notices)))
    }

    fn plan_timers(&mut self) {
        let (clock, tick) = (Clock::after(self.now, &self.settings), u64::from(self.settings.tick_cycles.max(1)));
        let ticks = self.scheduler.timers.heads().map(|(_, sleeper)| clock.until(sleeper.due_tick)).min();
        self.timer_due = ticks.map_or(NEVER, |ticks| (self.now / tick + ticks) * tick);
    }

    fn due_timer(&mut self) -> Option<(u16, Op)> {
        let clock = Clock::after(self.now, &self.settings);
        let (level, _) = self.scheduler.timers.heads().find(|(_, sleeper)| clock.until(sleeper.due_tick) == 0)?;
        let slot = self.scheduler.timers.pop(level)?.slot;
        self.plan_timers();
        Some((slot, Op::Timer { level: level as u8 }))
    }

    fn next_work(&mut self) -> Option<(u16, Op)> {
        let (priority, _) = self.fetched.heads().find(|&(it, time)| time <= self.now && self.takes_work(it))?;
        self.fetched.pop(priority)
    }

    /// When a ready queue that has a QP may have a turn, if there is room for what that would start.
    fn turn_due(&self, number: usize) -> u64 {
        let queue = ReadyQueue::from_number(number).expect("the scheduler has it");
        match queue.priority(&self.settings) {
            Some(priority) if queue.turn() == Turn::Data => {
                self.fetched.room_at(priority, self.stages.batches).max(self.pauses.until(priority))
            }
            Some(priority) if !self.tx[priority].has_room() => NEVER,
            _ => 0,
        }
    }

    fn next_turn(&mut self) -> Option<(u16, Op)> {
        let mut queues = self.scheduler.ready.busy().after(self.last_turn);
        self.last_turn = queues.find(|&queue| self.turn_due(queue) <= self.now)?;
        if self.scheduler.ready[self.last_turn].len() > READY_ON_CHIP {
            // An entry comes back from host memory to take its place.
            self.reads.read(self.now, 0, 8);
        }
        Some((self.scheduler.ready.pop(self.last_turn)?, Op::Turn(ReadyQueue::from_number(self.last_turn)?.turn())))
    }

    #[inline]
    fn enter(&mut self, op: &(u16, Op), frame: Stored, memory: &HostMemory) {
        match self.tags.look_up(op.0, self.now, &mut self.reads) {
            None => self.execute(op, frame, memory),
            Some(resumes) => {
                self.parked_bytes += bytes_to_send(&op.1);
                self.fetched.parked_turns += usize::from(matches!(op.1, Op::Turn(Turn::Data)));
                self.parked.push(resumes, (op.clone(), frame));
            }
        }
    }

    fn execute(&mut self, &(slot, ref op): &(u16, Op), frame: Stored, memory: &HostMemory) {
        let context = self.contexts.entry(slot).or_default();
        if matches!(op, Op::Reload) {
            let address = context_address(slot, &self.settings);
            context.config = QpConfig::unpack(&memory.read_array::<{ QpConfig::BYTES }>(address));
        }
        let (own, clock) = (self.settings.qp_priority(&context.config), Clock::after(self.now, &self.settings));
        let conditions = Conditions {
            clock,
            paused: self.now < self.pauses.until(own),
            segments_queued: self.tx[own].segments_queued,
            segments_passed: self.tx[own].segments_passed,
            tx_room: self.tx[own].has_room(),
            cnp_room: self.tx[self.settings.cnp_priority()].has_room(),
            fetch_room: true,
            retire_room: true,
            placement_room: true,
            at_once: self.scheduler.ready[own].is_empty() && self.fetched.room_at(own, self.stages.batches) <= self.now,
        };
        let effects = &mut Effects::default();
        commit(context, slot, op, &mut self.shared_receives, &conditions, &self.settings, effects);
        let ring_log = context.config.sq_log;
        let shifts = [context.requester.fetch_shift, context.responder.fetch_shift];
        self.counters.count_commit(op, effects.outcome);
        self.scheduler.add(slot, &effects.wakeups, clock.tick);
        if effects.wakeups.timer_level.is_some() {
            self.plan_timers();
        }

        // A turn is given at once, and the time that it takes goes to what it starts.
        let (now, late) = (self.now, if matches!(op, Op::Turn(_)) { self.stages.turn } else { 0 });
        if let Some(job) = &effects.placement {
            let read = |(address, bytes)| self.reads.read(now, address, bytes) + self.stages.descriptor;
            self.jobs.push(job.descriptor.map_or(now, read) + late, (*job, frame));
        }
        if let Some(fetch) = &effects.fetch {
            self.fetch(fetch, 1 << shifts[usize::from(fetch.is_reply)], late, memory);
        }
        if let Some(job) = &effects.retire {
            let known = self.lengths_known(job, ring_log);
            self.retiring.push(known + self.stages.retire + late, *job);
        }
        if let Some(outgoing) = &effects.outgoing {
            if let Op::Work(work) = op
                && !work.is_reply
            {
                self.lengths.remember(slot, work.index, ring_log, WorkRequest::unpack(&work.descriptor).length);
            }
            self.queue_frames(outgoing, late, memory);
        }
    }

    fn fetch(&mut self, fetch: &WorkFetch, weight: u16, late: u64, memory: &HostMemory) {
        let slot = &mut [0; LARGEST_SLOT][..fetch.ring.slot_bytes()];
        for (index, address) in fetch.ring.slots(fetch.index, fetch.count) {
            memory.read(address, slot);
            let work = fetch.work(index, slot, |request| request.check(memory, &self.settings));
            let due = self.reads.read(self.now, address, slot.len()) + self.stages.fetch + late;
            self.fetched.push(fetch.priority, Request { due, op: (fetch.slot, Op::Work(work)), weight });
        }
        self.fetched.end_batch(fetch.priority, self.now);
    }

    fn lengths_known(&mut self, job: &RetireJob, ring_log: u8) -> u64 {
        let mut known = self.now + u64::from(job.count);
        for _ in job.walked().filter(|&index| !self.lengths.knows(job.slot, index, ring_log)) {
            known = known.max(self.reads.read(self.now, 0, DESCRIPTOR_BYTES) + self.stages.descriptor);
        }
        known
    }
}

fn bytes_to_send(op: &Op) -> usize {
    let Op::Work(work) = op else { return 0 };
    WorkRequest::unpack(&work.descriptor).length.min(16 << 10) as usize
}

//! The model running on its own schedule, as a link partner.
//!
//! It has the pipeline's stages, one commit a cycle, and a host round trip wherever the RTL has one.
//! Its context cache always hits and its receive buffer never fills.

use crate::commands::{context_address, qp_slot, write_register};
use crate::commit::{Conditions, Effects, Op, commit};
use crate::dma::{
    Appended, CompletionQueues, CqCommand, LARGEST_SLOT, Placed, Placement, PlacementJob, RetireJob, Work, WorkFetch,
};
use crate::multicast::{Attachment, Groups};
use crate::scheduler::{ReadyQueue, Scheduler};
use crate::side::SideStream;
use crate::transmit::Outgoing;
use crate::{Counters, HostMemory, SharedReceives, flow_control, parser, priority};
use roce_layout::{Completion, FrameVerdict, ParsedFrame, QpConfig, Settings, Turn, reg};
use roce_transport::{Clock, Notice, Qp};
use roce_wire::{Headers, build_frame};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Cycles through the stages on either side of a host access.
const STAGE_CYCLES: u64 = 6;
const MERGE_CYCLES: u64 = 32;
const FETCHED_WORK: usize = 128;
/// Work waits while its priority has this much queued for the wire.
const TX_QUEUE_BYTES: usize = 16 * 1024;
const TX_QUEUE_SEGMENTS: u8 = 128;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub bus_bytes: u32,
    /// Cycles from a request to host memory until its answer.
    pub host_latency: u64,
}

/// Items that leave in order, each no sooner than its time.
struct Stage<T>(VecDeque<(u64, T)>);

impl<T> Default for Stage<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Stage<T> {
    fn peek(&self, now: u64) -> Option<&T> {
        self.0.front().filter(|(time, _)| *time <= now).map(|(_, item)| item)
    }

    fn pop(&mut self, now: u64) -> Option<T> {
        self.peek(now)?;
        self.0.pop_front().map(|(_, item)| item)
    }
}

struct Queued {
    /// Empty if its payload could not be read.
    frame: Vec<u8>,
    headers: Headers,
    payload_bytes: u32,
    ends_segment: bool,
}

#[derive(Default)]
struct TxQueue {
    frames: Stage<Queued>,
    bytes: usize,
    segments_queued: u8,
    segments_passed: u8,
    paused_until: u64,
}

impl TxQueue {
    fn holds_less_than(&self, bytes: usize, segments: u8) -> bool {
        self.bytes < bytes && self.segments_queued.wrapping_sub(self.segments_passed) < segments
    }
}

#[derive(Default)]
pub struct Nic {
    pub side: SideStream,
    host_cycles: u64,
    bus_bytes: usize,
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
    received: Stage<(ParsedFrame, Vec<u8>)>,
    jobs: Stage<(PlacementJob, Vec<u8>)>,
    retiring: Stage<RetireJob>,
    notices: Stage<(u16, Notice)>,
    retired: Stage<(u16, Op)>,
    fetched: Stage<(u16, usize, Work)>,
    /// How many of those were fetched before the tables last changed.
    stale_work: usize,
    tx: [TxQueue; 8],
    last_turn: usize,
    last_sent: usize,
}

impl Nic {
    pub fn new(timing: Timing) -> Self {
        Self {
            host_cycles: timing.host_latency + STAGE_CYCLES,
            bus_bytes: timing.bus_bytes as usize,
            ..Self::default()
        }
    }

    pub fn write_register(&mut self, address: u16, data: u32) {
        match address {
            reg::MULTICAST_ATTACH => self.groups.apply(Attachment::of(data, &self.settings)),
            reg::TABLES_CHANGED => self.stale_work = self.fetched.0.len(),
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
            return (self.stale_work > 0).into();
        }
        if address == reg::COMMANDS_PENDING {
            return self.commands.len() as u32;
        }
        let setting = || self.settings.words().into_iter().find(|&(at, _)| at == address).map(|(_, word)| word);
        self.counters.read(address).map(|(_, count)| count).or_else(setting).unwrap_or(0)
    }

    /// Takes a whole frame from the MAC.
    pub fn receive(&mut self, frame: &[u8], mac_error: bool) {
        if !self.settings.enable {
            return;
        }
        let parsed = parser::parse(frame, mac_error, &self.settings);
        self.counters.count_frame(&parsed);
        match parsed.verdict {
            FrameVerdict::Accepted => {
                let due = self.now + STAGE_CYCLES;
                self.received.0.extend(self.groups.copies(parsed).map(|copy| (due, (copy, frame.to_vec()))));
            }
            FrameVerdict::NotRoce => self.side.receive(frame, &mut self.counters),
            FrameVerdict::Pause => {
                for (priority, cycles) in flow_control::pauses(frame, &self.settings) {
                    self.tx[priority].paused_until = self.now + cycles;
                }
            }
            _ => {}
        }
    }

    /// The next frame for a link that is free.
    pub fn transmit(&mut self) -> Option<Vec<u8>> {
        let now = self.now;
        let priority = (1..=8)
            .map(|step| (self.last_sent + step) % 8)
            .find(|&priority| self.tx[priority].frames.peek(now).is_some() && !self.is_paused(priority));
        if let Some(frame) = self.side.transmit(priority.is_some(), &mut self.counters) {
            return Some(frame);
        }
        let priority = priority?;
        self.last_sent = priority;
        let queue = &mut self.tx[priority];
        let Queued { frame, headers, payload_bytes, ends_segment } = queue.frames.pop(now)?;
        queue.bytes -= frame.len();
        queue.segments_passed = queue.segments_passed.wrapping_add(ends_segment.into());
        (!frame.is_empty()).then(|| {
            self.counters.count_sent(&headers, payload_bytes);
            frame
        })
    }

    /// Whether nothing is under way. Timers may still be running.
    pub fn is_idle(&self) -> bool {
        self.commands.is_empty()
            && self.received.0.is_empty()
            && self.jobs.0.is_empty()
            && self.retiring.0.is_empty()
            && self.notices.0.is_empty()
            && self.retired.0.is_empty()
            && self.fetched.0.is_empty()
            && self.scheduler.ready.iter().all(VecDeque::is_empty)
            && self.side.to_send.is_empty()
            && self.tx.iter().all(|queue| queue.frames.0.is_empty())
    }

    pub fn cycle(&mut self, memory: &mut HostMemory) {
        if !self.settings.enable {
            return;
        }
        self.now += 1;
        if let Some((job, frame)) = self.jobs.pop(self.now) {
            self.place(&job, &frame, memory);
        }
        if let Some(job) = self.retiring.pop(self.now) {
            self.retire(job, memory);
        }
        let clock = Clock::after(self.now, &self.settings);
        if let Some(op) = self.retired.pop(self.now).or_else(|| self.merged_notices()).or_else(|| self.due_timer(clock))
        {
            self.execute(op, Vec::new(), clock, memory);
        } else if let Some(op) = self.commands.pop_front() {
            self.execute(op, Vec::new(), clock, memory);
        } else if let Some((parsed, frame)) = self.received.pop(self.now) {
            self.execute((qp_slot(parsed.dest_qp, &self.settings), Op::Packet(parsed)), frame, clock, memory);
        } else if let Some(op) = self.next_work().or_else(|| self.next_turn()) {
            self.execute(op, Vec::new(), clock, memory);
        }
    }

    fn is_paused(&self, priority: usize) -> bool {
        self.now < self.tx[priority].paused_until
    }

    /// ACKs and CNPs have room of their own, beyond what data may fill.
    fn has_room(&self, priority: usize) -> bool {
        self.tx[priority].holds_less_than(usize::MAX, TX_QUEUE_SEGMENTS)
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
        let &(_, priority, _) = self.fetched.peek(self.now)?;
        if !self.tx[priority].holds_less_than(TX_QUEUE_BYTES, TX_QUEUE_SEGMENTS - 8) && !self.is_paused(priority) {
            return None;
        }
        self.stale_work = self.stale_work.saturating_sub(1);
        self.fetched.pop(self.now).map(|(slot, _, work)| (slot, Op::Work(work)))
    }

    fn next_turn(&mut self) -> Option<(u16, Op)> {
        let may_go = |queue: &ReadyQueue| {
            !self.scheduler.ready[queue.number()].is_empty()
                && queue.priority(self.settings.cnp_class).is_none_or(|priority| match queue.turn() {
                    Turn::Data => !self.is_paused(priority) && self.fetched.0.len() < FETCHED_WORK,
                    _ => self.has_room(priority),
                })
        };
        let queue = ReadyQueue::all().skip(self.last_turn + 1).chain(ReadyQueue::all()).find(may_go)?;
        self.last_turn = queue.number();
        Some((self.scheduler.ready[queue.number()].pop_front()?, Op::Turn(queue.turn())))
    }

    fn execute(&mut self, (slot, op): (u16, Op), frame: Vec<u8>, clock: Clock, memory: &HostMemory) {
        if matches!(op, Op::Reload) {
            let config = memory.read_array::<{ QpConfig::BYTES }>(context_address(slot, &self.settings));
            self.contexts.entry(slot).or_default().config = QpConfig::unpack(&config);
        }
        let own = priority(self.contexts.get(&slot).map_or(0, |qp| qp.config.traffic_class));
        let conditions = Conditions {
            clock,
            paused: self.is_paused(own),
            segments_queued: self.tx[own].segments_queued,
            segments_passed: self.tx[own].segments_passed,
            tx_room: self.has_room(own),
            cnp_room: self.has_room(priority(self.settings.cnp_class)),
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
            self.jobs.0.push_back((time, (job, frame)));
        }
        if let Some(fetch) = fetch {
            self.fetch(&fetch, memory);
        }
        self.retiring.0.extend(retire.map(|job| (answered, job)));
        if let Some(outgoing) = outgoing {
            self.queue_frames(&outgoing, memory);
        }
    }

    fn queue_frames(&mut self, outgoing: &Outgoing, memory: &HostMemory) {
        let queue = &mut self.tx[outgoing.priority()];
        queue.segments_queued = queue.segments_queued.wrapping_add(1);
        for number in 0..outgoing.packets() {
            let packet = outgoing.packet(number, &self.settings);
            let (mut payload, mut is_readable) = (vec![0; packet.payload.len()], true);
            let mut rest = &mut payload[..];
            outgoing.source.for_each_piece(packet.payload.clone(), memory, &self.settings, |piece| {
                is_readable &= !memory.is_broken(piece.address);
                memory.read(piece.address, rest.split_off_mut(..piece.bytes).expect("pieces add up to the payload"));
            });
            let fetching =
                if payload.is_empty() { 0 } else { self.host_cycles + (payload.len() / self.bus_bytes) as u64 };
            let frame = if is_readable { build_frame(&packet.route, &packet.headers, &payload) } else { Vec::new() };
            self.retired.0.extend((!is_readable).then(|| (self.now, (outgoing.slot, packet.unreadable()))));
            queue.bytes += frame.len();
            let (payload_bytes, ends_segment) = (payload.len() as u32, number + 1 == outgoing.packets());
            let queued = Queued { frame, headers: packet.headers, payload_bytes, ends_segment };
            queue.frames.0.push_back((self.now + fetching + STAGE_CYCLES, queued));
        }
    }

    fn fetch(&mut self, fetch: &WorkFetch, memory: &HostMemory) {
        let slot = &mut [0; LARGEST_SLOT][..fetch.ring.slot_bytes()];
        for (index, address) in fetch.ring.slots(fetch.index, fetch.count) {
            memory.read(address, slot);
            let work = fetch.work(index, slot, |request| request.check(memory, &self.settings));
            self.fetched.0.push_back((self.now + self.host_cycles, (fetch.slot, fetch.priority, work)));
        }
    }

    fn place(&mut self, job: &PlacementJob, frame: &[u8], memory: &mut HostMemory) {
        let (address, bytes) = job.descriptor.unwrap_or_default();
        let (slot, mut placed) = (&mut [0; LARGEST_SLOT][..bytes], Placed::default());
        memory.read(address, slot);
        for part in job.parts(slot) {
            let position = part.key.map_or(Some(0), |request| request.check(memory, &self.settings));
            placed = self.placement.place(job, slot, &part, position, memory, &self.settings);
            let words = placed.serial.writes.iter().map(|(address, word)| (*address, &word[..]));
            let stores =
                placed.stores.iter().flatten().map(|(from, piece)| (piece.address, &frame[*from..][..piece.bytes]));
            for (address, data) in words.chain(stores) {
                if !memory.is_broken(address) {
                    memory.write(address, data);
                }
            }
        }
        if let Some((address, read)) = placed.saved_read {
            memory.write(address, &read);
        }
        if let Some((cq, completion)) = placed.completion {
            self.complete(cq, completion, memory);
        }
        self.notices.0.extend(placed.notice.map(|notice| (self.now + self.host_cycles, (job.slot, notice))));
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

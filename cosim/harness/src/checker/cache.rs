//! The QP cache and the commit stage: which operations may enter, where their contexts are, and what
//! each does to its context.

use super::history::{Subject, Summary};
use super::queue::Queue;
use super::sampling::Before;
use super::transmit::PriorityQueue;
use super::{Check, Checker, demand, mismatch, require};
use crate::Block;
use crate::story::Row;
use roce_layout::{
    CONTEXT_BYTES, CommitTrace, LookupTrace, OpKind, Outcome, QpConfig, ReadId, Service, WriteId, context_offset,
};
use roce_nic::HostMemory;
use roce_nic::commands::{context_address, qp_slot};
use roce_nic::commit::{Conditions, Effects, Op, commit};
use roce_nic::scheduler::{READY_QUEUES, ReadyQueue, Scheduler, TIMER_LEVELS};
use roce_transport::Qp;
use rustc_hash::FxHashMap;

/// The fewest entries of a queue that may be called full, and of a queue of jobs on the narrowest bus.
const CROWDED: usize = 56;
const CROWDED_NARROW: usize = 12;
const FLOW_CONTROL_FIELDS: [&str; 4] = ["cnp_", "rate_", "alpha", "pace"];

/// An operation between its look-up and its commit.
pub(super) struct Pending {
    pub slot: u16,
    pub op: Op,
    /// For a packet, how many frames were stored before it.
    frame: Option<u64>,
    /// How many fills must come first.
    after_fills: u64,
}

#[derive(Default)]
pub(super) struct Cache {
    /// The model's contexts. The RTL's cache and host memory must between them hold the same.
    pub contexts: FxHashMap<u16, Qp>,
    /// Each entry's QP, and how many fills it takes to bring that in.
    entries: Vec<Option<(u16, u64)>>,
    pub pending: Queue<Pending>,
    /// The QP, and whether the cache holds it already.
    pub fills: Queue<(u16, bool)>,
    /// Each victim, and the fill that takes its entry.
    pub evictions: Queue<(u16, u64)>,
    pub scheduler: Scheduler,
    pub turns_given: [u64; READY_QUEUES],
    pub timers_fired: [u64; TIMER_LEVELS],
}

impl Cache {
    pub fn new(entries: usize) -> Self {
        Self { entries: vec![None; entries], ..Self::default() }
    }

    pub fn service(&self, slot: u16) -> Service {
        self.contexts.get(&slot).map_or(Service::Rc, |qp| qp.config.service)
    }

    pub fn subject(&self, slot: u16) -> Subject {
        let qp = self.contexts.get(&slot).filter(|qp| qp.shared.used);
        Subject { qpn: qp.map_or(slot.into(), |qp| qp.config.qpn), psn: None }
    }
}

fn compare_contexts(subject: impl Fn() -> String, model: &Qp, rtl: &[u8]) -> Check {
    let Some((part, difference)) = model.first_difference(rtl) else { return Ok(()) };
    let is_flow_control = FLOW_CONTROL_FIELDS.iter().any(|prefix| difference.field.starts_with(prefix));
    let block = if is_flow_control { Block::FlowControl } else { Block::QpCache };
    let field = format!("{part}.{}", difference.field);
    Err(mismatch(block, subject(), &field, difference.expected, difference.actual)
        .among(Row::of_contexts(&model.pack(), rtl)))
}

impl Checker {
    /// Whether the context at this address has been chosen for eviction, and is not yet in memory.
    pub(super) fn is_being_written_back(&self, context: u64) -> bool {
        self.cache.evictions.iter().any(|&(victim, _)| context_address(victim, &self.settings) == context)
            || self.bus.has_unfinished_write(WriteId::Context, context..context + CONTEXT_BYTES as u64)
    }

    /// Takes the operation that the RTL names from the head of its source, if that is a legal choice.
    fn next_op(&mut self, lookup: &LookupTrace) -> Check<(u16, Op, Option<u64>)> {
        let (kind, detail) = (lookup.kind, usize::from(lookup.detail));
        let (slot, op) = match kind {
            OpKind::Packet => {
                let ordinal = self.receive.looked_up;
                let packet = demand!(self.receive.next_packet(), Block::QpCache, "a PACKET entered, but none waits");
                return Ok((qp_slot(packet.dest_qp, &self.settings), Op::Packet(packet), Some(ordinal)));
            }
            OpKind::SqDoorbell | OpKind::RqDoorbell | OpKind::Reload | OpKind::Modify => {
                demand!(self.registers.commands.pop(), Block::QpCache, "a {kind} entered, but none was written")
            }
            OpKind::Turn => {
                let queue = ReadyQueue::from_number(detail);
                let turn =
                    queue.and_then(|queue| Some((self.cache.scheduler.ready.pop(detail)?, Op::Turn(queue.turn()))));
                let turn = demand!(turn, Block::QpCache, "ready queue {detail} gave a turn, but is empty");
                self.cache.turns_given[detail] += 1;
                turn
            }
            OpKind::Timer => {
                let sleeper = self.cache.scheduler.timers.pop(detail);
                let sleeper = demand!(sleeper, Block::QpCache, "timer level {detail} fired, but is empty");
                let (early, subject) =
                    (self.clock_at(self.cycle).until(sleeper.due_tick), self.cache.subject(sleeper.slot));
                require!(early == 0, Block::QpCache, "{subject}: timer level {detail} fired {early} ticks early");
                self.cache.timers_fired[detail] += 1;
                (sleeper.slot, Op::Timer { level: lookup.detail })
            }
            OpKind::Work => demand!(self.work.checked.pop(), Block::Dma, "WORK entered, but none has been fetched"),
            OpKind::Notice => self.take_notices(detail)?,
            OpKind::Retired => {
                let (job, result) =
                    demand!(self.completions.retired.pop(), Block::Dma, "RETIRED entered, but no batch is under way");
                (job.slot, Op::Retired(result))
            }
            OpKind::Overflow => {
                demand!(self.completions.lost.pop(), Block::Completion, "OVERFLOW entered, but no completion was lost")
            }
            OpKind::Unreadable => self.unreadable_reported()?,
            OpKind::Fill | OpKind::Evict => {
                return Err(mismatch(Block::QpCache, "a look-up", "kind", "an operation", kind));
            }
        };
        Ok((slot, op, None))
    }

    pub(super) fn op_looked_up(&mut self, lookup: LookupTrace) -> Check {
        let (slot, op, frame) = self.next_op(&lookup)?;
        let name = || format!("{}: the look-up for {}", self.cache.subject(slot), op.kind());
        if lookup.kind != op.kind() {
            return Err(mismatch(Block::QpCache, name(), "kind", op.kind(), lookup.kind));
        }
        if lookup.qp != slot {
            return Err(mismatch(Block::QpCache, name(), "the QP table slot", slot, lookup.qp));
        }

        let ways = self.config.cache_ways;
        let first = (usize::from(slot) * ways) & (self.config.cache_entries - 1);
        let entry = usize::from(lookup.entry);
        let held =
            (first..first + ways).find(|&entry| self.cache.entries[entry].is_some_and(|(holder, _)| holder == slot));
        if lookup.hit != held.is_some() {
            return Err(mismatch(Block::QpCache, name(), "hit", held.is_some(), lookup.hit));
        }
        let in_place = held.map_or((first..first + ways).contains(&entry), |held| held == entry);
        require!(
            in_place,
            Block::QpCache,
            "{} chose entry {entry}; its set starts at {first}, and it is held in {held:?}",
            name()
        );

        self.sample_lookup(&lookup, self.cache.entries[entry].is_some());
        if !lookup.hit || matches!(op, Op::Reload) {
            let subject = self.cache.subject(slot);
            let cache = &mut self.cache;
            cache.fills.push((slot, lookup.hit));
            let fills = cache.fills.served + cache.fills.len() as u64;
            if let Some((victim, _)) = cache.entries[entry].replace((slot, fills)).filter(|_| !lookup.hit) {
                cache.evictions.push((victim, fills));
            }
            self.bus.expect_read(ReadId::Context, context_address(slot, &self.settings), CONTEXT_BYTES, subject);
        }
        let after_fills = self.cache.entries[entry].map_or(0, |(_, fills)| fills);
        self.cache.pending.push(Pending { slot, op, frame, after_fills });
        self.checked.qp_cache += 1;
        Ok(())
    }

    pub(super) fn op_committed(&mut self, trace: CommitTrace, context: &[u8], memory: &HostMemory) -> Check {
        require!(context.len() == CONTEXT_BYTES, Block::QpCache, "trace_context_o is not {CONTEXT_BYTES} bytes wide");
        self.checked.qp_cache += 1;
        match trace.kind {
            OpKind::Fill => self.filled(trace.qp, context),
            OpKind::Evict => self.evicted(trace.qp, context),
            _ => self.applied(&trace, context, memory),
        }
    }

    fn filled(&mut self, slot: u16, context: &[u8]) -> Check {
        let subject = self.cache.subject(slot);
        let next = self.cache.fills.pop().filter(|&(next, _)| next == slot);
        let (_, was_held) = demand!(next, Block::QpCache, "{subject}: filled out of turn");
        let fetched = self.bus.take_read::<CONTEXT_BYTES>(ReadId::Context, subject)?;
        let qp = self.cache.contexts.entry(slot).or_default();
        // The configuration is an input. The rest is what the NIC wrote back, and stale if the cache holds it.
        qp.config = QpConfig::unpack(&fetched);
        if !was_held {
            compare_contexts(|| format!("{subject}: the context in host memory"), qp, &fetched)?;
        }
        compare_contexts(|| format!("{subject}: the context filled"), qp, context)
    }

    fn evicted(&mut self, slot: u16, context: &[u8]) -> Check {
        let subject = self.cache.subject(slot);
        let next = self.cache.evictions.pop().filter(|&(victim, _)| victim == slot);
        let (_, fill) = demand!(next, Block::QpCache, "{subject}: evicted, though no miss chose its entry");
        // One that has entered since then waits for a fill of its own.
        let in_use = self.cache.pending.iter().any(|pending| pending.slot == slot && pending.after_fills < fill);
        require!(!in_use, Block::QpCache, "{subject}: evicted while an operation waits for it");
        let qp = self.cache.contexts.entry(slot).or_default();
        compare_contexts(|| format!("{subject}: the context evicted"), qp, context)?;
        if qp.shared.used {
            let address = context_address(slot, &self.settings) + context_offset::REQUESTER_STATE as u64;
            self.bus.expect_write(WriteId::Context, address, &qp.pack()[context_offset::REQUESTER_STATE..], subject);
        }
        Ok(())
    }

    fn applied(&mut self, trace: &CommitTrace, context: &[u8], memory: &HostMemory) -> Check {
        if !(trace.tx_room && trace.cnp_room && trace.fetch_room && trace.retire_room && trace.placement_room) {
            self.check_room(trace)?;
        }
        // The operation saw everything as it was in the cycle before its trace.
        let applied_at = self.cycle - 1;
        let (slot, clock, cache) = (trace.qp, self.clock_at(applied_at), &mut self.cache);
        let oldest =
            cache.pending.iter().position(|pending| pending.slot == slot).and_then(|at| cache.pending.remove(at));
        let pending =
            demand!(oldest, Block::QpCache, "{}: committed a {} that never entered", cache.subject(slot), trace.kind);
        let qp = cache.contexts.entry(slot).or_default();
        let summary = Summary::of(&pending.op, qp);
        require!(pending.op.kind() == trace.kind, Block::QpCache, "{summary} was overtaken by a later {}", trace.kind);
        require!(
            pending.after_fills <= cache.fills.served,
            Block::QpCache,
            "{summary} committed before its context came"
        );
        if trace.tick != clock.tick {
            return Err(mismatch(Block::QpCache, summary, "the timer tick", clock.tick, trace.tick));
        }
        if trace.link_bytes != clock.link_bytes {
            return Err(mismatch(
                Block::FlowControl,
                summary,
                "the link's byte clock",
                clock.link_bytes,
                trace.link_bytes,
            ));
        }
        let class = self.settings.qp_priority(&qp.config);
        let believable = if trace.paused {
            self.pause.may_wait(class, self.cycle)
        } else {
            !self.pause.must_wait(class, self.cycle)
        };
        if !believable {
            return Err(mismatch(
                Block::FlowControl,
                summary,
                &format!("whether priority {class} is paused"),
                !trace.paused,
                trace.paused,
            ));
        }

        let &CommitTrace { paused, tx_room, cnp_room, fetch_room, retire_room, placement_room, at_once, .. } = trace;
        let PriorityQueue { segments, popped_at, .. } = &self.transmit.queues[class];
        let segments_passed = (segments.served - u64::from(*popped_at == Some(applied_at))) as u8;
        let segments_queued = (segments.served + segments.len() as u64) as u8;
        let conditions = Conditions {
            clock,
            paused,
            segments_queued,
            segments_passed,
            tx_room,
            cnp_room,
            fetch_room,
            retire_room,
            placement_room,
            at_once,
        };
        let (rate, awaited_resend) = (qp.shared.rate_current, qp.responder.nak_sent);
        let before = Before::of(qp);
        self.registers.catch_up(applied_at);
        let effects = &mut Effects::default();
        commit(qp, slot, &pending.op, &mut self.registers.shared_receives, &conditions, &self.settings, effects);
        self.history.record(self.cycle, summary, effects.outcome);
        if effects.outcome != trace.outcome {
            return Err(mismatch(Block::QpCache, summary, "its outcome", effects.outcome, trace.outcome));
        }
        compare_contexts(|| format!("{summary} left a context that"), qp, context)?;
        self.checked.flow_control += u64::from(qp.shared.rate_current != rate);
        self.sampler.commit(slot, &pending.op, effects.outcome, before, qp);

        let shows_loss = match effects.outcome {
            // What follows an RNR NAK is out of sequence too.
            Outcome::OutOfSequence => qp.is_reliable() && !awaited_resend,
            Outcome::DuplicateRequest
            | Outcome::PacketSeqErr
            | Outcome::ImpliedNakSeqErr
            | Outcome::LocalAckTimeoutErr => true,
            _ => false,
        };
        require!(
            !(shows_loss && self.config.faultless),
            Block::Wire,
            "{summary} gave {}, though the scenario has no faults",
            effects.outcome
        );
        self.counters.count_commit(&pending.op, effects.outcome);
        self.transmit.is_heard |= trace.kind == OpKind::Unreadable;
        self.hand_out(slot, pending.frame, effects, clock.tick, memory);
        Ok(())
    }

    /// The RTL may put work off only when the model, too, has a long queue for it.
    #[cold]
    fn check_room(&self, trace: &CommitTrace) -> Check {
        let config = self.cache.contexts.get(&trace.qp).map_or_else(QpConfig::default, |qp| qp.config);
        let segments = |priority: usize| self.transmit.queues[priority].segments.len();
        let jobs = if self.config.bus_bytes == 8 { CROWDED_NARROW } else { CROWDED };
        let queues = [
            ("its transmit queue", trace.tx_room, segments(self.settings.qp_priority(&config)), CROWDED),
            ("the CNPs' transmit queue", trace.cnp_room, segments(self.settings.cnp_priority()), CROWDED),
            ("work fetch", trace.fetch_room, self.work.fetching.len(), jobs),
            ("retire", trace.retire_room, self.completions.backlog(), jobs),
            ("placement", trace.placement_room, self.placement.jobs.len() + self.cache.pending.len(), jobs),
        ];
        for (name, room, waiting, crowded) in queues {
            require!(
                room || waiting >= crowded,
                Block::QpCache,
                "{}: found no room in {name}, where only {waiting} wait",
                self.cache.subject(trace.qp)
            );
        }
        Ok(())
    }

    fn hand_out(&mut self, slot: u16, frame: Option<u64>, effects: &mut Effects, tick: u64, memory: &HostMemory) {
        let Effects { outcome, placement, fetch, outgoing, retire, wakeups } = effects;
        self.cache.scheduler.add(slot, wakeups, tick);
        if let Some(record) = frame.and_then(|frame| self.receive.record(frame)) {
            record.outcome = Some(*outcome);
        }
        if let Some(job) = placement {
            self.expect_job(*job, frame);
        }
        if let Some(fetch) = fetch {
            self.expect_work(*fetch);
        }
        if let Some(outgoing) = outgoing.take() {
            let queue = &mut self.transmit.queues[outgoing.priority()];
            queue.pushed_at = self.cycle;
            queue.segments.push(outgoing);
        }
        if let Some(job) = retire {
            self.expect_retirement(*job, memory);
        }
    }
}

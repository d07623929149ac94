//! The commit stage: one operation on one QP's context, and the work that it hands to the other blocks.

use crate::SharedReceives;
use crate::dma::{PlacementJob, RetireJob, Retired, Ring, Work, WorkFetch};
use crate::scheduler::{ReadyQueue, Wakeups, timer_level};
use crate::transmit::Outgoing;
use roce_layout::{
    DrainState, Event, OpKind, Outcome, ParsedFrame, QpState, SavedRead, Service, Settings, Status, Turn, WorkRequest,
};
use roce_transport::{Clock, Delivery, Notice, Qp};

const RETIRE_BATCH: u32 = 1024;

#[derive(Clone, Debug)]
pub enum Op {
    Packet(ParsedFrame),
    SqDoorbell {
        tail: u16,
    },
    RqDoorbell {
        tail: u16,
    },
    Reload,
    Turn(Turn),
    Timer {
        level: u8,
    },
    Work(Work),
    /// Several notices for one QP may share an operation.
    Notices(Vec<Notice>),
    Retired(Retired),
    Modify {
        target: Option<QpState>,
        value: u32,
    },
    Overflow(Option<Event>),
}

impl Op {
    pub fn kind(&self) -> OpKind {
        match self {
            Self::Packet(_) => OpKind::Packet,
            Self::SqDoorbell { .. } => OpKind::SqDoorbell,
            Self::RqDoorbell { .. } => OpKind::RqDoorbell,
            Self::Reload => OpKind::Reload,
            Self::Turn(_) => OpKind::Turn,
            Self::Timer { .. } => OpKind::Timer,
            Self::Work(_) => OpKind::Work,
            Self::Notices(_) => OpKind::Notice,
            Self::Retired(_) => OpKind::Retired,
            Self::Modify { .. } => OpKind::Modify,
            Self::Overflow(_) => OpKind::Overflow,
        }
    }
}

/// The commit stage never waits. Work for which there is no room stays owed in the context, and the
/// QP queues for another turn.
#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    pub clock: Clock,
    pub paused: bool,
    /// Segments ever queued on the QP's priority, and those that have left, both modulo 256.
    pub segments_queued: u8,
    pub segments_passed: u8,
    pub tx_room: bool,
    pub cnp_room: bool,
    pub fetch_room: bool,
    pub retire_room: bool,
    pub placement_room: bool,
}

#[derive(Debug, Default)]
pub struct Effects {
    pub outcome: Outcome,
    pub placement: Option<PlacementJob>,
    pub fetch: Option<WorkFetch>,
    pub outgoing: Option<Outgoing>,
    pub retire: Option<RetireJob>,
    pub wakeups: Wakeups,
}

/// Applies `op` to the context in slot `slot` of the QP table.
pub fn commit(
    qp: &mut Qp,
    slot: u16,
    op: &Op,
    shared: &mut SharedReceives,
    conditions: Conditions,
    settings: &Settings,
) -> Effects {
    let mut step = Step { qp, slot, shared, conditions, settings, effects: Effects::default() };
    step.lift_guard();
    step.apply(op);
    step.follow_up();
    step.effects
}

struct Step<'a> {
    qp: &'a mut Qp,
    slot: u16,
    shared: &'a mut SharedReceives,
    conditions: Conditions,
    settings: &'a Settings,
    effects: Effects,
}

impl Step<'_> {
    fn apply(&mut self, op: &Op) {
        let clock = self.conditions.clock;
        match op {
            Op::Packet(packet) => {
                let (outcome, delivery) =
                    self.qp.receive(packet, self.shared.next(&self.qp.config), clock, self.settings);
                if delivery.claims && self.qp.config.uses_srq {
                    self.shared.claim(&self.qp.config);
                }
                self.effects.outcome = outcome;
                self.place(delivery, packet);
            }
            Op::SqDoorbell { .. } | Op::RqDoorbell { .. } if self.qp.shared.state == QpState::Reset => {}
            Op::SqDoorbell { tail } => self.qp.requester.sq_tail = *tail,
            Op::RqDoorbell { tail } => self.qp.responder.rq_tail = *tail,
            Op::Reload | Op::Modify { target: None, .. } => {}
            &Op::Modify { target: Some(target), value } => {
                self.qp.modify(target, value);
                // Replies go on after an error, so the guard of its barrier may not cover them all.
                if self.qp.shared.resetting {
                    self.guard();
                }
            }
            Op::Overflow(event) => self.qp.lost_completion(*event),
            Op::Turn(turn) => {
                self.qp.shared.queued &= !(1 << *turn as u8);
                if *turn == Turn::Data && self.conditions.fetch_room && !self.conditions.paused {
                    self.fetch();
                }
            }
            Op::Timer { level } => {
                self.qp.shared.armed &= !(1 << level);
                self.effects.outcome = self.qp.check_deadline(clock);
            }
            Op::Work(work) => self.send(work),
            Op::Notices(notices) => notices.iter().for_each(|&notice| self.qp.hear(notice)),
            Op::Retired(retired) => self.qp.retired(retired.count, retired.next_psn),
        }
    }

    fn place(&mut self, delivery: Delivery, packet: &ParsedFrame) {
        let shared = &mut self.qp.shared;
        let first = !shared.placement_used;
        shared.placement_used |= shared.used;
        self.effects.placement = Some(PlacementJob::new(self.slot, &self.qp.config, first, delivery, packet));
    }

    fn fetch(&mut self) {
        let qp = &mut *self.qp;
        let (requests, replies) = (qp.requests_to_fetch(), qp.replies_to_fetch());
        let is_reply = replies > 0 && (requests == 0 || qp.shared.replies_first);
        let (ring, next, count) = if is_reply {
            (Ring::replies(&qp.config), &mut qp.responder.reply_fetch, replies)
        } else {
            (Ring::sends(&qp.config), &mut qp.requester.fetch_index, requests)
        };
        if count > 0 {
            self.effects.fetch =
                Some(WorkFetch { slot: self.slot, pd: qp.config.pd, is_reply, ring, index: *next, count });
            *next = next.wrapping_add(count);
            qp.shared.replies_first = !is_reply;
            qp.shared.work_in_flight += count;
        }
    }

    fn send(&mut self, work: &Work) {
        let Conditions { clock, tx_room, paused, .. } = self.conditions;
        let (allowed, may_send) = (work.position.is_some(), tx_room && !paused);
        self.qp.shared.work_in_flight -= 1;
        let is_resend = self.qp.requester.send_psn != self.qp.requester.high_psn;
        let segment = if work.is_reply {
            self.qp.reply(work.index, &SavedRead::unpack(&work.descriptor), allowed, may_send, clock)
        } else {
            self.qp.send(work.index, &WorkRequest::unpack(&work.descriptor), allowed, may_send, clock)
        };
        let Some(segment) = segment else { return };
        let mut outgoing = Outgoing::new(&self.qp.config, segment, work.position.unwrap_or(0), self.settings);
        if self.qp.config.service == Service::Ud {
            outgoing.address(&WorkRequest::unpack(&work.descriptor));
        }
        self.effects.outgoing = Some(outgoing);
        self.conditions.segments_queued = self.conditions.segments_queued.wrapping_add(1);
        self.qp.shared.replies_first = !work.is_reply;
        // A late ACK may cover a resend that is still queued.
        if !work.is_reply && is_resend {
            self.guard();
        }
    }

    /// Holds completions back until the segments queued so far have left.
    fn guard(&mut self) {
        (self.qp.requester.guarded, self.qp.requester.guard_ticket) = (true, self.conditions.segments_queued);
    }

    fn lift_guard(&mut self) {
        let Conditions { segments_queued, segments_passed, .. } = self.conditions;
        let ahead = self.qp.requester.guard_ticket.wrapping_sub(segments_passed);
        self.qp.requester.guarded &= (1..=segments_queued.wrapping_sub(segments_passed)).contains(&ahead);
    }

    /// Starts whatever the context now owes, and queues the QP for the rest.
    fn follow_up(&mut self) {
        let Conditions { clock, cnp_room, tx_room, retire_room, placement_room, .. } = self.conditions;
        self.qp.recover_rate(clock, self.settings);
        self.qp.update_pacing(clock);
        self.qp.rewind_if_due();
        if self.effects.outgoing.is_none() {
            let cnp = if cnp_room { self.qp.take_cnp() } else { None };
            let segment = cnp.or_else(|| if tx_room { self.qp.take_ack() } else { None });
            self.effects.outgoing = segment.map(|segment| Outgoing::new(&self.qp.config, segment, 0, self.settings));
        }
        if !self.qp.is_reliable() && !self.qp.requester.guarded && self.qp.departed() {
            self.guard();
        }
        if retire_room && self.may_retire() {
            self.effects.retire = self.start_retiring();
        }
        if self.needs_barrier() && placement_room && self.effects.placement.is_none() {
            self.qp.shared.drain = DrainState::Waiting;
            self.guard();
            self.place(Delivery { notice: Some(Notice::Drained), ..Delivery::default() }, &ParsedFrame::default());
        }
        self.qp.note_quiet();
        self.queue_turns();
        self.arm_timer();
    }

    /// UC and UD retire only what has left, so their guard need only hold back a flush.
    fn may_retire(&self) -> bool {
        self.qp.shared.events != 0
            || !self.qp.requester.guarded
            || (!self.qp.is_reliable() && self.qp.requester.retire_due)
    }

    fn needs_barrier(&self) -> bool {
        self.qp.shared.state == QpState::Error && self.qp.shared.drain == DrainState::NotStarted
    }

    fn next_retire_job(&self) -> Option<RetireJob> {
        let Qp { config, requester, responder, shared, .. } = &*self.qp;
        let sends = requester.sq_tail.wrapping_sub(requester.retire_index);
        let receives = responder.rq_tail.wrapping_sub(responder.rq_head);
        let flushing = shared.drain == DrainState::Done && self.qp.completions_caught_up();
        if let Some(event) = self.qp.next_event() {
            Some(RetireJob::event(self.slot, config, event))
        } else if requester.retire_due && !requester.retire_busy {
            // Each work request takes at least one PSN, which bounds how many can have ended.
            let span = requester.placed_psn.since(requester.retire_psn);
            let count = span.min(sends.into()).min(RETIRE_BATCH) as u16;
            Some(RetireJob::walk(self.slot, config, requester.retire_index, count, requester.retire_psn, span))
        } else if flushing && sends > 0 {
            Some(RetireJob::flush_sends(self.slot, config, requester.retire_index, sends, requester.status))
        } else if flushing && receives > 0 {
            Some(RetireJob::flush_receives(self.slot, config, responder.rq_head, receives))
        } else {
            None
        }
    }

    fn start_retiring(&mut self) -> Option<RetireJob> {
        let job = self.next_retire_job()?;
        let Qp { requester, responder, shared, .. } = &mut *self.qp;
        if shared.events != 0 {
            shared.events &= shared.events - 1;
        } else if job.is_walk() {
            (requester.retire_due, requester.retire_busy) = (false, true);
        } else if job.is_for_sends() {
            (requester.retire_index, requester.status) = (requester.sq_tail, Status::Success);
        } else {
            responder.rq_head = responder.rq_tail;
        }
        Some(job)
    }

    fn queue_turns(&mut self) {
        let wants = [
            (Turn::Data, self.qp.requests_to_fetch() > 0 || self.qp.replies_to_fetch() > 0),
            (Turn::Ack, self.qp.ack_is_due()),
            (Turn::Cnp, self.qp.shared.cnp_pending),
            (Turn::Chores, self.needs_barrier() || (self.may_retire() && self.next_retire_job().is_some())),
        ];
        for (turn, wanted) in wants {
            let bit = 1 << turn as u8;
            if wanted && self.qp.shared.queued & bit == 0 {
                self.qp.shared.queued |= bit;
                self.effects.wakeups.queues[turn as usize] = Some(ReadyQueue::new(turn, self.qp.config.traffic_class));
            }
        }
    }

    /// A QP waits on the longest level that does not overshoot, unless a shorter one holds it already.
    fn arm_timer(&mut self) {
        let polls = self.qp.shared.paced
            || (self.qp.requester.guarded
                && (!self.qp.is_reliable() || self.qp.shared.resetting || self.next_retire_job().is_some()));
        let ticks = if polls { Some(1) } else { self.qp.ticks_to_deadline(self.conditions.clock) };
        if let Some(level) = ticks.map(timer_level)
            && self.qp.shared.armed.trailing_zeros() > level.into()
        {
            self.qp.shared.armed |= 1 << level;
            self.effects.wakeups.timer_level = Some(level);
        }
    }
}

//! The commit stage: one operation on one QP's context, and the work that it hands to the other blocks.

mod follow_up;

use crate::SharedReceives;
use crate::dma::{PlacementJob, RetireJob, Retired, Ring, Work, WorkFetch};
use crate::scheduler::Wakeups;
use crate::transmit::Outgoing;
use roce_layout::{
    Event, OpKind, Outcome, ParsedFrame, QpState, SavedRead, Service, Settings, Status, Turn, WorkRequest,
};
use roce_transport::{Action, Clock, Delivery, Notice, Qp};
use roce_wire::Psn;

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
    Unreadable {
        psn: Psn,
        is_response: bool,
    },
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
            Self::Unreadable { .. } => OpKind::Unreadable,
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
    /// A doorbell may fetch without waiting for a turn.
    pub at_once: bool,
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

/// Applies `op` to the context in slot `slot` of the QP table, and adds what that starts to `effects`.
pub fn commit(
    qp: &mut Qp,
    slot: u16,
    op: &Op,
    shared: &mut SharedReceives,
    conditions: &Conditions,
    settings: &Settings,
    effects: &mut Effects,
) {
    let chore = if matches!(op, Op::Turn(Turn::Chores)) { qp.next_chore() } else { None };
    let mut step =
        Step { qp, slot, shared, conditions, segments_queued: conditions.segments_queued, settings, effects };
    step.lift_guard();
    step.apply(op);
    step.follow_up(op, chore);
}

struct Step<'a> {
    qp: &'a mut Qp,
    slot: u16,
    shared: &'a mut SharedReceives,
    conditions: &'a Conditions,
    /// With those of this operation.
    segments_queued: u8,
    settings: &'a Settings,
    effects: &'a mut Effects,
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
            &Op::SqDoorbell { tail } => {
                if self.qp.shared.state != QpState::Reset {
                    self.qp.requester.sq_tail = tail;
                }
                if self.conditions.at_once {
                    self.fetch();
                }
            }
            Op::RqDoorbell { .. } if self.qp.shared.state == QpState::Reset => {}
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
            &Op::Unreadable { psn, is_response: true } => self.qp.response_unreadable(psn),
            &Op::Unreadable { psn, is_response: false } => {
                if self.qp.request_unreadable(psn) {
                    self.guard();
                }
            }
            Op::Turn(turn) => {
                self.qp.shared.queued &= !(1 << *turn as u8);
                if *turn == Turn::Data {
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
        if !self.conditions.fetch_room || self.conditions.paused {
            return;
        }
        let qp = &mut *self.qp;
        let (requests, replies) = (qp.requests_to_fetch(), qp.replies_to_fetch());
        let is_reply = replies > 0 && (requests == 0 || qp.shared.replies_first);
        let (pd, priority, epoch) = (qp.config.pd, self.settings.qp_priority(&qp.config), qp.requester.fetch_epoch);
        let (ring, next, count) = if is_reply {
            (Ring::replies(&qp.config), &mut qp.responder.reply_fetch, replies)
        } else {
            (Ring::sends(&qp.config), &mut qp.requester.fetch_index, requests)
        };
        if count > 0 {
            self.effects.fetch =
                Some(WorkFetch { slot: self.slot, pd, priority, is_reply, epoch, ring, index: *next, count });
            *next = next.wrapping_add(count);
            qp.shared.replies_first = !is_reply;
            qp.shared.work_in_flight += count;
        }
    }

    fn send(&mut self, work: &Work) {
        let Conditions { clock, tx_room, paused, placement_room, .. } = *self.conditions;
        let (request, may_send) = (WorkRequest::unpack(&work.descriptor), tx_room && !paused && !work.deferred);
        self.qp.shared.work_in_flight -= 1;
        let before = self.qp.requester;
        let segment = if work.is_reply {
            self.qp.reply(work.index, &SavedRead::unpack(&work.descriptor), work.source.is_ok(), may_send)
        } else if work.epoch == before.fetch_epoch {
            let (local, buffer) = (Action::local(work.index, &request), work.source.as_ref().err());
            let may_send = may_send && (local.is_none() || placement_room);
            let segment = self.qp.send(work.index, &request, *buffer.unwrap_or(&Status::Success), may_send, clock);
            if let Some(action) = local.filter(|_| self.qp.requester.local_busy && !before.local_busy) {
                self.place(Delivery { action, ..Delivery::default() }, &ParsedFrame::default());
            }
            segment
        } else {
            None
        };
        let (Some(segment), Ok(source)) = (segment, &work.source) else { return };
        let mut outgoing = Outgoing::new(self.slot, &self.qp.config, segment, source.clone(), self.settings);
        if self.qp.config.service == Service::Ud {
            outgoing.address(&request);
        }
        self.effects.outgoing = Some(outgoing);
        self.segments_queued = self.segments_queued.wrapping_add(1);
        self.qp.shared.replies_first = !work.is_reply;
        // A late ACK may cover a resend that is still queued.
        if !work.is_reply && before.send_psn != before.high_psn {
            self.guard();
        }
    }

    /// Holds completions back until the segments queued so far have left.
    fn guard(&mut self) {
        (self.qp.requester.guarded, self.qp.requester.guard_ticket) = (true, self.segments_queued);
    }

    fn lift_guard(&mut self) {
        let (segments_queued, segments_passed) = (self.segments_queued, self.conditions.segments_passed);
        let ahead = self.qp.requester.guard_ticket.wrapping_sub(segments_passed);
        self.qp.requester.guarded &= (1..=segments_queued.wrapping_sub(segments_passed)).contains(&ahead);
    }
}

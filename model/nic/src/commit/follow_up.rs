//! What follows every operation.

use super::{Conditions, Step};
use crate::dma::{RetireJob, Source};
use crate::scheduler::{ReadyQueue, timer_level};
use crate::transmit::Outgoing;
use roce_layout::{DrainState, Outcome, ParsedFrame, QpState, Status, Turn};
use roce_transport::{Delivery, Notice, Qp};

const RETIRE_BATCH: u32 = 1024;

impl Step<'_> {
    /// Starts whatever the context now owes, and queues the QP for the rest.
    pub(super) fn follow_up(&mut self) {
        let Conditions { clock, retire_room, placement_room, .. } = self.conditions;
        let sent = self.effects.outgoing.as_ref().map(|outgoing| &outgoing.segment);
        let pacing_ticks = self.qp.pace(sent, clock, self.settings);
        match self.effects.outcome {
            Outcome::CnpHandled => self.qp.cut_rate(clock, self.settings),
            _ => self.qp.recover_rate(clock, self.settings),
        }
        self.qp.rewind_if_due();
        if self.effects.outgoing.is_none() {
            self.effects.outgoing = self.next_cnp_or_ack();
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
        self.arm_timer(pacing_ticks.filter(|_| self.qp.shared.paced));
    }

    /// On another priority, an ACK could overtake a READ's response.
    fn has_express_acks(&self) -> bool {
        self.settings.express_acks && !self.qp.responder.has_read
    }

    fn next_cnp_or_ack(&mut self) -> Option<Outgoing> {
        let Conditions { cnp_room, tx_room, .. } = self.conditions;
        let cnp = if cnp_room { self.qp.take_cnp() } else { None };
        let is_express = cnp.is_some() || self.has_express_acks();
        let has_room = if is_express { cnp_room } else { tx_room };
        let segment = cnp.or_else(|| if has_room { self.qp.take_ack() } else { None })?;
        let outgoing = Outgoing::new(self.slot, &self.qp.config, segment, Source::Pages(0), self.settings);
        Some(if is_express { outgoing.express(self.settings) } else { outgoing })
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
        let in_send_error = shared.state == QpState::Sqe && self.qp.completions_caught_up();
        if let Some(event) = self.qp.next_event() {
            Some(RetireJob::event(self.slot, config, event))
        } else if requester.retire_due && !requester.retire_busy {
            // Each work request takes at least one PSN, which bounds how many can have ended.
            let span = requester.placed_psn.since(requester.retire_psn);
            let count = span.min(sends.into()).min(RETIRE_BATCH) as u16;
            Some(RetireJob::walk(self.slot, config, requester.retire_index, count, requester.retire_psn, span))
        } else if (flushing || in_send_error) && sends > 0 {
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
        let has_chores = self.needs_barrier()
            || self.qp.rate_is_behind(self.conditions.clock, self.settings)
            || (self.may_retire() && self.next_retire_job().is_some());
        let wants = [
            (Turn::Data, self.qp.requests_to_fetch() > 0 || self.qp.replies_to_fetch() > 0),
            (Turn::Ack, self.qp.ack_is_due() && !self.has_express_acks()),
            (Turn::Cnp, self.qp.shared.cnp_pending || (self.qp.ack_is_due() && self.has_express_acks())),
            (Turn::Chores, has_chores),
        ];
        for (turn, wanted) in wants {
            let bit = 1 << turn as u8;
            if wanted && self.qp.shared.queued & bit == 0 {
                self.qp.shared.queued |= bit;
                let priority = self.settings.qp_priority(&self.qp.config);
                self.effects.wakeups.queues[turn as usize] = Some(ReadyQueue::new(turn, priority));
            }
        }
    }

    /// A QP waits on the longest level that does not overshoot, unless a shorter one holds it already.
    fn arm_timer(&mut self, pacing_ticks: Option<u64>) {
        let polls = self.qp.requester.guarded
            && (!self.qp.is_reliable() || self.qp.shared.resetting || self.next_retire_job().is_some());
        let waits = [polls.then_some(1), pacing_ticks, self.qp.ticks_to_deadline(self.conditions.clock)];
        if let Some(level) = waits.into_iter().flatten().min().map(timer_level)
            && self.qp.shared.armed.trailing_zeros() > level.into()
        {
            self.qp.shared.armed |= 1 << level;
            self.effects.wakeups.timer_level = Some(level);
        }
    }
}

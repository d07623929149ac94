//! What follows an operation.

use super::{Conditions, Op, Step};
use crate::dma::{RetireJob, Source};
use crate::scheduler::{ReadyQueue, timer_level};
use crate::transmit::Outgoing;
use roce_layout::{Outcome, ParsedFrame, Turn};
use roce_transport::{Chore, Delivery, Notice};

impl Step<'_> {
    /// Starts what the context now owes, and queues the QP for the rest. A packet or a work request starts nothing.
    pub(super) fn follow_up(&mut self, op: &Op, chore: Option<Chore>) {
        self.adjust_rate();
        if !matches!(op, Op::Packet(_) | Op::Work(_)) {
            self.send_cnp_or_ack();
            let walks = self.conditions.retire_room && self.may_walk() && !matches!(chore, Some(Chore::Report(_)));
            if let Some(chore) = chore {
                self.do_chore(chore);
            }
            if walks {
                self.effects.retire = Some(RetireJob::walk(self.slot, self.qp));
                (self.qp.requester.retire_due, self.qp.requester.retire_busy) = (false, true);
            }
        }
        self.queue_turns();
        self.arm_timer();
    }

    fn adjust_rate(&mut self) {
        let (qp, clock) = (&mut *self.qp, self.conditions.clock);
        let sent = self.effects.outgoing.as_ref().filter(|_| qp.is_limited());
        let bytes = sent.map_or(0, |outgoing| outgoing.wire_bytes_from(0));
        qp.pace(bytes, clock);
        match self.effects.outcome {
            Outcome::CnpHandled => qp.cut_rate(clock, self.settings),
            _ => qp.recover_rate(clock, self.settings),
        }
        qp.count_sent(bytes);
    }

    /// On another priority, an ACK could overtake a READ's response.
    fn has_express_acks(&self) -> bool {
        self.settings.express_acks && !self.qp.responder.has_read
    }

    fn send_cnp_or_ack(&mut self) {
        let Conditions { cnp_room, tx_room, .. } = *self.conditions;
        let cnp = if cnp_room { self.qp.take_cnp() } else { None };
        let is_express = cnp.is_some() || self.has_express_acks();
        let has_room = if is_express { cnp_room } else { tx_room };
        let Some(segment) = cnp.or_else(|| if has_room { self.qp.take_ack() } else { None }) else { return };
        let outgoing = Outgoing::new(self.slot, &self.qp.config, segment, Source::Pages(0), self.settings);
        self.effects.outgoing = Some(if is_express { outgoing.express(self.settings) } else { outgoing });
    }

    fn has_completions_due(&self) -> bool {
        self.qp.requester.retire_due && !self.qp.requester.retire_busy
    }

    /// UC and UD retire only what has left, so their guard need only hold back a flush.
    fn may_walk(&self) -> bool {
        self.has_completions_due() && !(self.qp.requester.guarded && self.qp.is_reliable())
    }

    fn do_chore(&mut self, chore: Chore) {
        let job = RetireJob::of_chore(self.slot, self.qp, chore);
        if (job.is_some() && !self.conditions.retire_room)
            || (chore == Chore::Barrier && !self.conditions.placement_room)
        {
            return;
        }
        self.effects.retire = job;
        if self.qp.settle(chore) {
            self.guard();
        }
        if chore == Chore::Barrier {
            self.place(Delivery { notice: Some(Notice::Drained), ..Delivery::default() }, &ParsedFrame::default());
        }
    }

    fn queue_turns(&mut self) {
        let qp = &*self.qp;
        let (ack_is_due, is_express) = (qp.ack_is_due(), self.has_express_acks());
        let has_chores =
            qp.next_chore().is_some() || self.may_walk() || qp.rate_is_behind(self.conditions.clock, self.settings);
        let wants = u8::from(qp.requests_to_fetch() > 0 || qp.replies_to_fetch() > 0) << Turn::Data as u8
            | u8::from(ack_is_due && !is_express) << Turn::Ack as u8
            | u8::from(qp.shared.cnp_pending || (ack_is_due && is_express)) << Turn::Cnp as u8
            | u8::from(has_chores) << Turn::Chores as u8;
        let new = wants & !qp.shared.queued;
        if new != 0 {
            let priority = self.settings.qp_priority(&qp.config);
            for &turn in Turn::ALL.iter().filter(|&&turn| new >> turn as u8 & 1 == 1) {
                self.effects.wakeups.queues[turn as usize] = Some(ReadyQueue::new(turn, priority));
            }
            self.qp.shared.queued |= new;
        }
    }

    /// A QP waits on the longest level that does not overshoot, unless a shorter one holds it already.
    fn arm_timer(&mut self) {
        let qp = &*self.qp;
        // Nothing tells a QP that its guard has lifted.
        let polls = qp.requester.guarded
            && (!qp.is_reliable() || qp.shared.resetting || self.has_completions_due() || qp.next_flush().is_some());
        let waits = [polls.then_some(1), qp.pacing_ticks(self.settings), qp.ticks_to_deadline(self.conditions.clock)];
        let ticks = waits.into_iter().fold(u64::MAX, |least, ticks| least.min(ticks.unwrap_or(u64::MAX)));
        if ticks != u64::MAX
            && let level = timer_level(ticks)
            && qp.shared.armed.trailing_zeros() > level.into()
        {
            self.qp.shared.armed |= 1 << level;
            self.effects.wakeups.timer_level = Some(level);
        }
    }
}

//! The rare things that a QP may owe. A turn does the most urgent, as the context stood before it.

use crate::Qp;
use roce_layout::{DrainState, Event, QpState, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    Report(Event),
    /// UC and UD complete without ACKs: all that was sent before the last of these has left.
    Depart,
    /// Go back to the oldest unacknowledged packet, now that it is known which work request holds it.
    Rewind,
    FlushSends,
    FlushReceives,
    /// Follow the QP's last packet through placement.
    Barrier,
    /// Raise an event that says that work has come to an end.
    Conclude(Event),
}

impl Qp {
    /// What an error leaves to flush, once no segment may still read its buffers.
    pub fn next_flush(&self) -> Option<Chore> {
        let Self { requester, responder, shared, .. } = self;
        let is_drained = shared.drain == DrainState::Done;
        if !(is_drained || shared.state == QpState::Sqe) || !self.completions_caught_up() {
            None
        } else if requester.sq_tail != requester.retire_index {
            Some(Chore::FlushSends)
        } else {
            (is_drained && responder.rq_tail != responder.rq_head).then_some(Chore::FlushReceives)
        }
    }

    fn next_conclusion(&self) -> Option<Event> {
        let Self { config, requester: r, responder, shared, .. } = self;
        let has_started = || r.local_busy || r.send_psn != r.message_psn || r.send_psn != r.high_psn;
        if shared.draining && r.retire_index == r.send_index && !has_started() {
            return Some(Event::SqDrained);
        }
        if shared.drain != DrainState::Done || !self.completions_caught_up() || self.next_flush().is_some() {
            return None;
        }
        if config.uses_srq && !shared.left_srq {
            return Some(Event::LastWqeReached);
        }
        let is_quiet = !r.guarded && shared.work_in_flight == 0 && !responder.ack_pending && !shared.cnp_pending;
        (shared.resetting && is_quiet).then_some(Event::ResetDone)
    }

    pub fn next_chore(&self) -> Option<Chore> {
        let Self { requester: r, shared, .. } = self;
        if shared.events != 0 {
            Event::from_code(shared.events.trailing_zeros() as u8).map(Chore::Report)
        } else if !self.is_reliable() && !r.guarded && [r.placed_psn, r.send_psn] != [r.unacked_psn; 2] {
            Some(Chore::Depart)
        } else if r.rewind && self.completions_caught_up() && r.placed_psn == r.unacked_psn {
            Some(Chore::Rewind)
        } else if let Some(flush) = self.next_flush().filter(|_| !r.guarded) {
            Some(flush)
        } else if shared.state == QpState::Error && shared.drain == DrainState::NotStarted {
            Some(Chore::Barrier)
        } else {
            self.next_conclusion().map(Chore::Conclude)
        }
    }

    /// Marks the chore done. Says whether completions must now wait for the segments queued so far.
    pub fn settle(&mut self, chore: Chore) -> bool {
        let Self { requester: r, responder, shared, .. } = self;
        match chore {
            Chore::Report(event) => shared.events &= !(1 << event as u8),
            Chore::Depart => {
                let (left, sent) = (r.unacked_psn, r.send_psn);
                r.unacked_psn = sent;
                if r.placed_psn != left {
                    self.placed(left);
                }
                return left != sent;
            }
            Chore::Rewind => {
                (r.send_index, r.fetch_index) = (r.retire_index, r.retire_index);
                (r.message_psn, r.send_psn, r.rewind, r.blocked) = (r.retire_psn, r.unacked_psn, false, false);
            }
            Chore::FlushSends => (r.retire_index, r.status) = (r.sq_tail, Status::Success),
            Chore::FlushReceives => responder.rq_head = responder.rq_tail,
            Chore::Barrier => shared.drain = DrainState::Waiting,
            Chore::Conclude(event) => {
                match event {
                    Event::SqDrained => shared.draining = false,
                    Event::LastWqeReached => shared.left_srq = true,
                    _ => (shared.state, shared.resetting) = (QpState::Reset, false),
                }
                self.raise(event);
            }
        }
        chore == Chore::Barrier
    }
}

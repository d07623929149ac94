//! Failures on the sending side: of a work request, or of host memory under a packet already committed.

use crate::{Acknowledge, Qp, syndrome};
use roce_layout::{Event, QpState, Status, TimerMode};
use roce_wire::Psn;

impl Qp {
    /// The oldest work request fails. UC and UD go on receiving.
    pub(crate) fn fail_send(&mut self, status: Status) {
        if self.is_reliable() || self.shared.state == QpState::Error {
            return self.fail_request(status);
        }
        (self.requester.status, self.shared.state, self.shared.draining) = (status, QpState::Sqe, false);
    }

    /// A request packet was dropped, since its payload could not be read. Says whether the packets queued behind it
    /// must leave before their buffers are given back.
    pub fn request_unreadable(&mut self, psn: Psn) -> bool {
        let is_reliable = self.is_reliable();
        let r = &mut self.requester;
        if is_reliable {
            // Earlier work must complete first, and going back finds the work request that holds the packet.
            let limit = if r.unreadable { r.unreadable_psn } else { r.high_psn };
            if psn.since(r.unacked_psn) < limit.since(r.unacked_psn) {
                (r.unreadable, r.unreadable_psn, r.rewind, r.resent) = (true, psn, true, true);
                if r.timer == TimerMode::Ack {
                    r.timer = TimerMode::Off;
                }
            }
            return false;
        }
        let is_first = psn.since(r.placed_psn) < r.send_psn.since(r.placed_psn);
        if is_first {
            (r.send_psn, r.unacked_psn) = (psn, psn);
            self.placed(psn);
            self.fail_send(Status::LocProtErr);
        }
        is_first
    }

    /// The same happened to a READ's response.
    pub fn response_unreadable(&mut self, psn: Psn) {
        if self.is_ready() {
            self.abandon_replies();
            self.raise(Event::QpFatal);
            self.owe(Acknowledge { syndrome: syndrome::REMOTE_OPERATION, psn, msn: self.responder.msn });
            self.enter_error();
        }
    }
}

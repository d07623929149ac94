//! A QP's life from RESET to RESET, and the events that report it.

use crate::Qp;
use roce_layout::{Event, QpState, SharedState, Status};
use roce_wire::Psn;

impl Qp {
    /// Whether it takes packets.
    pub fn is_ready(&self) -> bool {
        matches!(self.shared.state, QpState::Rtr | QpState::Rts | QpState::Sqd | QpState::Sqe)
    }

    pub(crate) fn raise(&mut self, event: Event) {
        self.shared.events |= 1 << event as u8;
    }

    /// Moves to `target`, if that is a legal step. `value` is the Q_Key for INIT, and the first PSN to
    /// expect for RTR or to send for RTS. RESET is reached by way of ERROR.
    pub fn modify(&mut self, target: QpState, value: u32) {
        use QpState::*;
        let psn = Psn::wrapping(value);
        match (self.shared.state, target) {
            (Reset, Init) => {
                // The scheduler and the timers may still hold the slot.
                let SharedState { queued, armed, .. } = self.shared;
                let shared = SharedState { queued, armed, used: true, qkey: value, ..SharedState::default() };
                *self = Self { config: self.config, shared, ..Self::default() };
            }
            (Init, Rtr) => self.responder.expected_psn = psn,
            (Rtr, Rts) => {
                self.start_sending_at(psn);
                let r = &mut self.requester;
                (r.retries_left, r.rnr_retries_left) = (self.config.retry_count, self.config.rnr_retry);
            }
            (Rts, Sqd) => self.shared.draining = true,
            (Sqd, Rts) => (self.shared.draining, self.requester.blocked) = (false, false),
            // The work request that failed must have been flushed.
            (Sqe, Rts) if self.requester.status == Status::Success => {
                self.start_sending_at(self.requester.high_psn);
                let r = &mut self.requester;
                (r.send_index, r.fetch_index, r.blocked) = (r.retire_index, r.retire_index, false);
            }
            (Reset, _) => return,
            (_, Error) => return self.enter_error(),
            (_, Reset) => {
                self.abandon_replies();
                self.shared.resetting = true;
                return self.enter_error();
            }
            _ => return,
        }
        self.shared.state = target;
    }

    fn start_sending_at(&mut self, psn: Psn) {
        let r = &mut self.requester;
        [r.send_psn, r.message_psn, r.high_psn, r.unacked_psn, r.placed_psn, r.retire_psn] = [psn; 6];
    }

    /// One of its completions was lost. `event` names the queue if this was its first loss.
    pub fn lost_completion(&mut self, event: Option<Event>) {
        // Even in RESET: the flush that led there may be what overflowed.
        event.into_iter().for_each(|event| self.raise(event));
        if !matches!(self.shared.state, QpState::Error | QpState::Reset) {
            self.raise(Event::QpFatal);
            self.enter_error();
        }
    }
}

//! The requester's handling of responses, timeouts and completion.

use crate::syndrome::Syndrome;
use crate::{Action, Clock, Delivery, Notice, Qp};
use roce_layout::{Outcome, ParsedFrame, ReadRun, Status, TimerMode};
use roce_wire::{Psn, opcode};

const UNLIMITED_RNR_RETRIES: u8 = 7;

impl Qp {
    pub(crate) fn receive_response(&mut self, packet: &ParsedFrame, clock: Clock, delivery: &mut Delivery) -> Outcome {
        let unacked = self.requester.unacked_psn;
        let outcome = self.judge_response(packet, clock, delivery);
        if self.requester.unacked_psn != unacked {
            delivery.notice = Some(Notice::Placed { psn: self.requester.unacked_psn });
        }
        outcome
    }

    fn judge_response(&mut self, packet: &ParsedFrame, clock: Clock, delivery: &mut Delivery) -> Outcome {
        let unacked = self.requester.unacked_psn;
        let outstanding = self.requester.high_psn.since(unacked);
        let syndrome = (packet.opcode == opcode::ACKNOWLEDGE).then(|| Syndrome::from(packet.syndrome));
        if packet.psn.since(unacked) >= outstanding || syndrome == Some(Syndrome::Reserved) {
            return Outcome::StaleResponse;
        }

        // Any response acknowledges the SENDs and WRITEs before it, but only its own responses complete a READ.
        let covered = packet.psn.since(unacked) + u32::from(syndrome == Some(Syndrome::Ack));
        let before_read = (self.runs[0].count > 0).then(|| self.runs[0].psn.since(unacked));
        let before_read = before_read.map(|ahead| if ahead < outstanding { ahead } else { 0 });
        if let Some(before_read) = before_read.filter(|&before_read| covered > before_read) {
            self.acknowledge(before_read, clock);
            return self.go_back_once(Outcome::ImpliedNakSeqErr);
        }

        if syndrome.is_none() {
            let result =
                if before_read == Some(covered) { self.take_read_response(packet) } else { Err(Status::BadRespErr) };
            self.acknowledge(covered + u32::from(result.is_ok()), clock);
            return match result {
                Ok(action) => {
                    delivery.action = action;
                    Outcome::ResponseAccepted
                }
                Err(status) => self.fail_response(status),
            };
        }
        self.acknowledge(covered, clock);
        match syndrome {
            Some(Syndrome::Rnr { ticks }) => self.wait_for_receiver(ticks, clock),
            Some(Syndrome::Sequence) => self.go_back_once(Outcome::PacketSeqErr),
            Some(Syndrome::Fatal(status)) => self.fail_response(status),
            _ => Outcome::ResponseAccepted,
        }
    }

    /// Placement checks the READ's length, since only the work request holds it.
    fn take_read_response(&mut self, packet: &ParsedFrame) -> Result<Action, Status> {
        let (may_start, last) = match packet.opcode {
            opcode::READ_RESPONSE_FIRST => (true, false),
            opcode::READ_RESPONSE_MIDDLE => (false, false),
            opcode::READ_RESPONSE_LAST => (false, true),
            _ => (true, true),
        };
        let ReadRun { psn, index, count } = self.runs[0];
        let bytes = u32::from(packet.payload_length);
        let is_atomic = packet.opcode == opcode::ATOMIC_ACKNOWLEDGE;
        if (packet.psn == psn && !may_start) || (packet.psn != psn && is_atomic) {
            return Err(Status::BadRespErr);
        }
        if bytes > self.mtu() || (!last && bytes < self.mtu()) {
            return Err(Status::LocLenErr);
        }
        if last {
            self.requester.reads_pending -= 1;
            if count > 1 {
                self.runs[0] = ReadRun { psn: packet.psn.advance(1), index: index.wrapping_add(1), count: count - 1 };
            } else {
                self.runs[0] = ReadRun::default();
                self.runs.rotate_left(1);
            }
        }
        let offset = packet.psn.since(psn) << self.config.mtu_log;
        Ok(if is_atomic {
            Action::AtomicResponse { index, original: packet.operand }
        } else {
            Action::ReadResponse { index, offset, last }
        })
    }

    fn acknowledge(&mut self, packets: u32, clock: Clock) {
        if packets == 0 {
            return;
        }
        let requester = &mut self.requester;
        // A late response can overtake a resend, which must then skip ahead.
        requester.rewind |= packets > requester.send_psn.since(requester.unacked_psn);
        // An earlier copy of that packet may have got through.
        requester.unreadable &= packets <= requester.unreadable_psn.since(requester.unacked_psn);
        requester.unacked_psn = requester.unacked_psn.advance(packets);
        (requester.retries_left, requester.rnr_retries_left) = (self.config.retry_count, self.config.rnr_retry);
        (requester.resent, requester.blocked, requester.timer) = (false, false, TimerMode::Off);
        if !requester.rewind && requester.send_psn != requester.unacked_psn {
            self.start_ack_timer(clock);
        }
    }

    pub(crate) fn start_ack_timer(&mut self, clock: Clock) {
        if self.config.timeout > 0 {
            self.requester.timer = TimerMode::Ack;
            self.requester.deadline = clock.deadline(4 << self.config.timeout);
        }
    }

    fn go_back_once(&mut self, cause: Outcome) -> Outcome {
        if self.requester.resent {
            return Outcome::StaleResponse;
        }
        self.go_back();
        cause
    }

    fn go_back(&mut self) {
        let requester = &mut self.requester;
        match requester.retries_left.checked_sub(1) {
            Some(left) => {
                requester.retries_left = left;
                (requester.rewind, requester.resent, requester.timer) = (true, true, TimerMode::Off);
            }
            None => self.fail_request(Status::RetryExcErr),
        }
    }

    fn wait_for_receiver(&mut self, ticks: u64, clock: Clock) -> Outcome {
        let requester = &mut self.requester;
        if requester.timer == TimerMode::Rnr {
            return Outcome::StaleResponse;
        }
        match requester.rnr_retries_left.checked_sub(u8::from(self.config.rnr_retry != UNLIMITED_RNR_RETRIES)) {
            Some(left) => {
                requester.rnr_retries_left = left;
                (requester.rewind, requester.resent, requester.timer) = (true, true, TimerMode::Rnr);
                requester.deadline = clock.deadline(ticks);
            }
            None => self.fail_request(Status::RnrRetryExcErr),
        }
        Outcome::RnrNakReceived
    }

    fn fail_response(&mut self, status: Status) -> Outcome {
        self.fail_request(status);
        Outcome::FatalResponse
    }

    pub(crate) fn fail_request(&mut self, status: Status) {
        self.requester.status = status;
        self.enter_error();
    }

    /// Ticks until the ACK timeout or the end of the RNR wait, if either is running.
    pub fn ticks_to_deadline(&self, clock: Clock) -> Option<u64> {
        (self.requester.timer != TimerMode::Off).then(|| clock.until(self.requester.deadline))
    }

    /// Acts on the deadline if it has come.
    pub fn check_deadline(&mut self, clock: Clock) -> Outcome {
        if self.ticks_to_deadline(clock) == Some(0)
            && std::mem::replace(&mut self.requester.timer, TimerMode::Off) == TimerMode::Ack
        {
            self.go_back();
            return Outcome::LocalAckTimeoutErr;
        }
        Outcome::None
    }

    pub(crate) fn placed(&mut self, psn: Psn) {
        self.requester.retire_due |= psn != self.requester.placed_psn;
        (self.requester.placed_psn, self.requester.blocked) = (psn, false);
    }

    /// `count` more work requests have completed, and the next begins at `psn`.
    pub fn retired(&mut self, count: u16, psn: Psn) {
        let requester = &mut self.requester;
        requester.retire_index = requester.retire_index.wrapping_add(count);
        requester.retire_psn = psn;
        requester.retire_due = psn != requester.placed_psn && (requester.retire_due || count > 0);
        (requester.retire_busy, requester.blocked) = (false, false);
    }

    /// Whether every work request that has been acknowledged whole has completed.
    pub fn completions_caught_up(&self) -> bool {
        !self.requester.retire_due && !self.requester.retire_busy
    }
}

//! The requester's handling of work requests.

use crate::{ATOMIC_BYTES, Action, Clock, MAX_MESSAGE, Message, Qp, Segment, Trailer, packet_count};
use roce_layout::{QpState, ReadRun, Service, Status, TimerMode, WorkOpcode, WorkRequest};
use roce_wire::Psn;

const LARGEST_BATCH: u16 = 16;
const BATCHES_IN_FLIGHT: u16 = 8;

/// Sizes batches so that one holds about 16 KiB of messages like this one.
pub(crate) fn fetch_shift(length: u32) -> u8 {
    [1024, 2048, 4096, 8192].iter().filter(|&&limit| length > limit).count() as u8
}

pub(crate) fn next_batch(waiting: u16, in_flight: u16, shift: u8) -> u16 {
    let batch = LARGEST_BATCH >> shift;
    if in_flight > (BATCHES_IN_FLIGHT - 1) * batch { 0 } else { waiting.min(batch) }
}

impl Qp {
    fn sender_may_run(&self) -> bool {
        let requester = &self.requester;
        matches!(self.shared.state, QpState::Rts | QpState::Sqd)
            && !requester.local_busy
            && !(requester.rewind || requester.blocked || requester.timer == TimerMode::Rnr || self.shared.paced)
    }

    /// How many work requests to fetch next, from `fetch_index` on.
    pub fn requests_to_fetch(&self) -> u16 {
        let requester = &self.requester;
        let waiting = if self.sender_may_run() { requester.sq_tail.wrapping_sub(requester.fetch_index) } else { 0 };
        next_batch(waiting, requester.fetch_index.wrapping_sub(requester.send_index), requester.fetch_shift)
    }

    /// Sends the next part of a work request. `buffer` is the verdict on its buffer; `may_send` is the port's.
    /// A registration or an invalidation sets `local_busy` instead, and is then the caller's to carry out.
    ///
    /// A work request cannot change until it completes, so any copy of the right one will do. Others
    /// are ignored, and whatever cannot be sent now is fetched again.
    pub fn send(
        &mut self,
        index: u16,
        work: &WorkRequest,
        buffer: Status,
        may_send: bool,
        clock: Clock,
    ) -> Option<Segment> {
        if index != self.requester.send_index {
            return None;
        }
        let segment = if may_send && self.sender_may_run() { self.try_send(work, buffer, clock) } else { None };
        let requester = &mut self.requester;
        if requester.send_index == index || requester.fetch_index == index {
            requester.fetch_index = requester.send_index;
        }
        segment
    }

    /// The work request's opcode, or why it must fail.
    fn vet(&self, work: &WorkRequest, buffer: Status) -> Result<WorkOpcode, Status> {
        use WorkOpcode::*;
        let opcode = WorkOpcode::from_code(work.opcode).filter(|opcode| match self.config.service {
            Service::Rc => true,
            Service::Uc => {
                matches!(opcode, Send | SendImmediate | Write | WriteImmediate | LocalInvalidate | FastRegister)
            }
            Service::Ud => matches!(opcode, Send | SendImmediate),
        });
        let is_atomic = matches!(opcode, Some(CompareSwap | FetchAdd));
        let longest = if self.config.service == Service::Ud { self.mtu() } else { MAX_MESSAGE };
        let is_local = matches!(opcode, Some(LocalInvalidate | FastRegister));
        let has_list = work.sge_count > 0;
        let requester = &self.requester;
        let is_unreadable = requester.unreadable
            && requester.unreadable_psn.since(requester.message_psn) < packet_count(work.length, self.config.mtu_log);
        match opcode {
            None => Err(Status::LocQpOpErr),
            Some(_) if (is_atomic || is_local) && (has_list || work.is_inline) => Err(Status::LocQpOpErr),
            Some(opcode) if work.is_inline && (has_list || opcode == Read) => Err(Status::LocQpOpErr),
            Some(opcode) if is_local => Ok(opcode),
            Some(_) if work.length > longest || (is_atomic && work.length != ATOMIC_BYTES) => Err(Status::LocLenErr),
            Some(_) if buffer != Status::Success => Err(buffer),
            Some(_) if is_unreadable || (is_atomic && !work.local_va.is_multiple_of(ATOMIC_BYTES.into())) => {
                Err(Status::LocProtErr)
            }
            Some(opcode) => Ok(opcode),
        }
    }

    /// `done` of its packets are sent, or for a READ answered.
    fn message(&self, opcode: WorkOpcode, work: &WorkRequest, done: u32) -> Message {
        const OWN_QKEY: u32 = 1 << 31;
        let &WorkRequest { remote_va: va, rkey, length, immediate, operand, compare, .. } = work;
        let qkey = if rkey & OWN_QKEY == 0 { rkey } else { self.shared.qkey };
        let answered = done << self.config.mtu_log;
        match opcode {
            WorkOpcode::Send => Message::Send { trailer: None, qkey },
            WorkOpcode::SendImmediate => Message::Send { trailer: Some(Trailer::Immediate(immediate)), qkey },
            WorkOpcode::SendInvalidate => Message::Send { trailer: Some(Trailer::Invalidate(immediate)), qkey },
            WorkOpcode::Write => Message::Write { va, rkey, length, immediate: None },
            WorkOpcode::WriteImmediate => Message::Write { va, rkey, length, immediate: Some(immediate) },
            WorkOpcode::Read => {
                Message::ReadRequest { va: va.wrapping_add(answered.into()), rkey, length: length - answered }
            }
            WorkOpcode::CompareSwap => Message::Atomic { va, rkey, operand, compare: Some(compare) },
            WorkOpcode::FetchAdd => Message::Atomic { va, rkey, operand, compare: None },
            WorkOpcode::LocalInvalidate | WorkOpcode::FastRegister => unreachable!("{opcode} sends nothing"),
        }
    }

    fn try_send(&mut self, work: &WorkRequest, buffer: Status, clock: Clock) -> Option<Segment> {
        let requester = &mut self.requester;
        if self.shared.state == QpState::Sqd && [requester.message_psn, requester.high_psn] == [requester.send_psn; 2] {
            requester.blocked = true;
            return None;
        }
        let opcode = match self.vet(work, buffer) {
            Ok(opcode) => opcode,
            Err(status) => return self.reject(status),
        };
        // Earlier work may need the key for a resend, and going back must not come here again.
        if Action::local(0, work).is_some() {
            let requester = &mut self.requester;
            requester.local_busy = requester.retire_index == requester.send_index;
            requester.blocked = !requester.local_busy;
            return None;
        }
        let total = packet_count(work.length, self.config.mtu_log);
        let psn = self.requester.send_psn;
        let done = psn.since(self.requester.message_psn);
        let message = self.message(opcode, work, done);
        let awaits_data = matches!(message, Message::ReadRequest { .. } | Message::Atomic { .. });
        if done == 0 && psn == self.requester.high_psn {
            let requester = &self.requester;
            let in_window = psn.since(requester.retire_psn) + total <= Psn::WINDOW;
            let fenced = work.fence && (requester.reads_pending > 0 || requester.placed_psn != requester.unacked_psn);
            if !in_window || fenced || (awaits_data && !self.await_read()) {
                self.requester.blocked = true;
                return None;
            }
        }

        let (segment, psns, wire_length) = if awaits_data {
            (self.cut(message, psn, 0, 0), total - done, 0)
        } else {
            let segment = Segment { solicited: work.solicited, ..self.cut(message, psn, work.length, done) };
            (segment, segment.packets(&self.config), work.length)
        };

        let requester = &mut self.requester;
        requester.fetch_shift = fetch_shift(wire_length);
        requester.send_psn = psn.advance(psns);
        if psns > requester.high_psn.since(psn) {
            requester.high_psn = requester.send_psn;
        }
        if segment.ends_message {
            requester.send_index = requester.send_index.wrapping_add(1);
            requester.message_psn = requester.send_psn;
        }
        if requester.timer == TimerMode::Off && self.is_reliable() {
            self.start_ack_timer(clock);
        }
        Some(segment)
    }

    /// Takes up to a quantum of a message, after the `done` packets already sent.
    pub(crate) fn cut(&self, message: Message, psn: Psn, length: u32, done: u32) -> Segment {
        let offset = done << self.config.mtu_log;
        let left = length.wrapping_sub(offset);
        let bytes = left.min(self.quantum());
        Segment { message, psn, offset, bytes, ends_message: bytes == left, solicited: false }
    }

    /// Completions keep their order, so a bad work request fails only once those before it are done.
    fn reject(&mut self, status: Status) -> Option<Segment> {
        if self.requester.retire_index == self.requester.send_index {
            self.fail_send(status);
        } else {
            self.requester.blocked = true;
        }
        None
    }

    pub(crate) fn finish_local(&mut self, succeeded: bool) {
        let r = &mut self.requester;
        (r.local_busy, r.fetch_epoch) = (false, !r.fetch_epoch);
        if succeeded {
            [r.retire_index, r.send_index, r.fetch_index] = [r.send_index.wrapping_add(1); 3];
        } else {
            self.fail_send(Status::LocQpOpErr);
        }
    }

    /// Records the READ about to be sent for the first time, if there is room for it.
    fn await_read(&mut self) -> bool {
        let requester = &mut self.requester;
        if requester.reads_pending >= self.config.max_rd_atomic {
            return false;
        }
        let used = self.runs.iter().take_while(|run| run.count > 0).count();
        match self.runs.split_at_mut(used) {
            ([.., newest], _) if newest.index.wrapping_add(newest.count.into()) == requester.send_index => {
                newest.count += 1
            }
            (_, [free, ..]) => *free = ReadRun { psn: requester.send_psn, index: requester.send_index, count: 1 },
            _ => return false,
        }
        requester.reads_pending += 1;
        true
    }
}

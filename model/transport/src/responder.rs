//! The responder's handling of request packets.

use crate::{Acknowledge, Action, Delivery, MAX_MESSAGE, Notice, Qp, Receipt, packet_count, syndrome};
use roce_layout::{CompletionKind, MessageKind, Outcome, ParsedFrame, SavedRead, Status};
use roce_wire::{Psn, opcode};

/// Where a SEND or WRITE packet stands in its message.
#[derive(Clone, Copy)]
struct Part {
    message: MessageKind,
    first: bool,
    last: bool,
    immediate: bool,
}

impl Part {
    fn of(code: u8) -> Option<Self> {
        let (message, base) = match code {
            opcode::SEND_FIRST..=opcode::SEND_ONLY_IMMEDIATE => (MessageKind::Send, opcode::SEND_FIRST),
            opcode::WRITE_FIRST..=opcode::WRITE_ONLY_IMMEDIATE => (MessageKind::Write, opcode::WRITE_FIRST),
            _ => return None,
        };
        // Both groups run First, Middle, Last, Last with immediate, Only, Only with immediate.
        let place = code - base;
        Some(Self { message, first: matches!(place, 0 | 4 | 5), last: place >= 2, immediate: matches!(place, 3 | 5) })
    }

    fn needs_receive(self) -> bool {
        self.message == MessageKind::Send || self.immediate
    }
}

fn next_msn(msn: u32) -> u32 {
    (msn + 1) & 0xff_ffff
}

impl Qp {
    pub(crate) fn receive_request(&mut self, packet: &ParsedFrame, delivery: &mut Delivery) -> Outcome {
        let expected = self.responder.expected_psn;
        if packet.psn.is_before(expected) {
            self.receive_duplicate(packet, delivery);
            return Outcome::DuplicateRequest;
        }
        if packet.psn != expected {
            if !self.responder.nak_sent {
                self.nak(syndrome::SEQUENCE, delivery);
            }
            return Outcome::OutOfSequence;
        }
        self.responder.nak_sent = false;
        match Part::of(packet.opcode) {
            Some(part) => self.receive_data(packet, part, delivery),
            None if packet.opcode == opcode::READ_REQUEST => self.receive_read(packet, delivery),
            None => self.refuse(false, delivery),
        }
    }

    /// Asks for the expected PSN again, and stays silent until it comes.
    fn nak(&mut self, syndrome: u8, delivery: &mut Delivery) {
        let responder = &mut self.responder;
        responder.nak_sent = true;
        let nak = Acknowledge { syndrome, psn: responder.expected_psn, msn: responder.msn };
        delivery.notice = Some(Notice::Acknowledge(nak));
    }

    fn refuse(&mut self, claimed_receive: bool, delivery: &mut Delivery) -> Outcome {
        let holds_receive = claimed_receive || self.responder.message == MessageKind::Send;
        delivery.action = Action::Refuse { status: if holds_receive { Status::RemInvReqErr } else { Status::Success } };
        self.enter_error();
        Outcome::InvalidRequest
    }

    fn receive_data(&mut self, packet: &ParsedFrame, part: Part, delivery: &mut Delivery) -> Outcome {
        let is_write = part.message == MessageKind::Write;
        let continues = if part.first { MessageKind::None } else { part.message };
        if self.responder.message != continues || (is_write && !self.config.remote_write) {
            return self.refuse(false, delivery);
        }
        if part.needs_receive() && self.responder.rq_head == self.responder.rq_tail {
            self.nak(syndrome::RNR | self.config.min_rnr_timer, delivery);
            return Outcome::OutOfBuffer;
        }

        let bytes = u32::from(packet.payload_length);
        let offset = self.responder.offset;
        let end = offset + bytes;
        let (va, rkey, length) = if is_write && part.first {
            (packet.va, packet.rkey, packet.dma_length)
        } else {
            (self.responder.va, self.responder.rkey, self.responder.length)
        };
        let fits_mtu = if part.last { bytes <= self.mtu() && (part.first || bytes > 0) } else { bytes == self.mtu() };
        let fits_message = match (is_write, part.last) {
            (false, _) => end <= MAX_MESSAGE,
            (true, false) => end < length && length <= MAX_MESSAGE,
            (true, true) => end == length,
        };
        if !fits_mtu || !fits_message {
            return self.refuse(part.needs_receive(), delivery);
        }

        let responder = &mut self.responder;
        (responder.va, responder.rkey, responder.length) = (va, rkey, length);
        responder.expected_psn = packet.psn.advance(1);
        delivery.action = if is_write {
            Action::Write { rkey, va: va.wrapping_add(offset.into()), span: if part.first { length } else { bytes } }
        } else {
            Action::Receive { offset }
        };
        if part.last {
            (responder.message, responder.offset) = (MessageKind::None, 0);
            responder.msn = next_msn(responder.msn);
        } else {
            (responder.message, responder.offset) = (part.message, end);
        }
        if part.last && part.needs_receive() {
            responder.rq_head = responder.rq_head.wrapping_add(1);
            delivery.receipt = Some(Receipt {
                kind: if is_write { CompletionKind::ReceiveWrite } else { CompletionKind::Receive },
                length: end,
                immediate: part.immediate.then_some(packet.immediate),
            });
        }

        let interval = self.config.ack_interval;
        responder.since_ack += u8::from(interval > 0);
        if packet.ack_request || (interval > 0 && responder.since_ack >= interval) {
            responder.since_ack = 0;
            let ack = Acknowledge { syndrome: syndrome::ACK, psn: packet.psn, msn: responder.msn };
            delivery.notice = Some(Notice::Acknowledge(ack));
        }
        Outcome::RequestAccepted
    }

    fn allows_read(&self, packet: &ParsedFrame) -> bool {
        self.config.remote_read && packet.dma_length <= MAX_MESSAGE
    }

    fn receive_read(&mut self, packet: &ParsedFrame, delivery: &mut Delivery) -> Outcome {
        let responder = &self.responder;
        let unanswered = responder.reply_tail.wrapping_sub(responder.reply_head) - u16::from(responder.duplicates);
        let has_slot = unanswered < self.config.max_dest_rd_atomic.into();
        if responder.message != MessageKind::None || !self.allows_read(packet) || !has_slot {
            return self.refuse(false, delivery);
        }
        self.responder.msn = next_msn(self.responder.msn);
        let tail = self.queue_read(packet, delivery);
        delivery.notice = Some(Notice::ReadSaved { tail });
        let responder = &mut self.responder;
        responder.expected_psn = responder.queued_end_psn;
        responder.read_end_psn = responder.queued_end_psn;
        responder.has_read = true;
        responder.since_ack = 0;
        Outcome::RequestAccepted
    }

    fn receive_duplicate(&mut self, packet: &ParsedFrame, delivery: &mut Delivery) {
        let responder = &self.responder;
        let ack = Acknowledge { syndrome: syndrome::ACK, psn: responder.expected_psn.previous(), msn: responder.msn };
        if Part::of(packet.opcode).is_some() {
            delivery.notice = Some(Notice::AcknowledgeAgain(ack));
            return;
        }
        let packets = packet_count(packet.dma_length, self.config.mtu_log);
        let seen_before =
            self.responder.has_read && (packets..=Psn::WINDOW).contains(&self.responder.read_end_psn.since(packet.psn));
        if packet.opcode != opcode::READ_REQUEST || !self.allows_read(packet) || !seen_before {
            return;
        }
        // The requester has gone back, and will ask again for whatever follows.
        if packet.psn.is_before(self.responder.queued_end_psn) {
            self.abandon_replies();
        }
        if self.responder.duplicates < self.config.max_dest_rd_atomic {
            self.responder.duplicates += 1;
            let tail = self.queue_read(packet, delivery);
            delivery.notice = Some(Notice::DuplicateSaved { tail, ack });
        }
    }

    /// Returns the reply ring's new tail.
    fn queue_read(&mut self, packet: &ParsedFrame, delivery: &mut Delivery) -> u16 {
        let responder = &mut self.responder;
        let &ParsedFrame { va, rkey, psn, dma_length: length, .. } = packet;
        let read = SavedRead { length, va, rkey, psn, msn: responder.msn };
        delivery.action = Action::SaveRead { index: responder.reply_tail, read };
        responder.queued_end_psn = psn.advance(packet_count(length, self.config.mtu_log));
        responder.reply_tail = responder.reply_tail.wrapping_add(1);
        responder.reply_tail
    }
}

//! The RC responder: sequence, NAKs, READs, atomics and duplicates.

use crate::messages::Part;
use crate::{ATOMIC_BYTES, Acknowledge, Action, Delivery, MAX_MESSAGE, Notice, Qp, packet_count, syndrome};
use roce_layout::{Event, MessageKind, Outcome, ParsedFrame, SavedRead};
use roce_wire::{Psn, opcode};

impl Qp {
    pub(crate) fn receive_request(
        &mut self,
        packet: &ParsedFrame,
        shared: Option<u16>,
        delivery: &mut Delivery,
    ) -> Outcome {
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
        let outcome = match Part::of(packet.opcode) {
            Some(part) => self.receive_part(packet, part, shared, delivery),
            None => self.receive_read(packet, delivery),
        };
        match outcome {
            Outcome::OutOfBuffer => self.nak(syndrome::RNR | self.config.min_rnr_timer, delivery),
            Outcome::InvalidRequest => {
                if delivery.action == Action::Nothing {
                    delivery.action = Action::Refuse(Event::QpReqErr);
                }
                self.enter_error();
            }
            _ => {}
        }
        outcome
    }

    /// Asks for the expected PSN again, and stays silent until it comes.
    fn nak(&mut self, syndrome: u8, delivery: &mut Delivery) {
        let responder = &mut self.responder;
        responder.nak_sent = true;
        let nak = Acknowledge { syndrome, psn: responder.expected_psn, msn: responder.msn };
        delivery.notice = Some(Notice::Acknowledge(nak));
    }

    pub(crate) fn count_message(&mut self) {
        self.responder.msn = (self.responder.msn + 1) & 0xff_ffff;
    }

    /// Why the QP may not answer this as a READ or an atomic.
    fn objection_to_read(&self, packet: &ParsedFrame) -> Option<Event> {
        let (has_right, is_sound) = match packet.opcode {
            opcode::READ_REQUEST => (self.config.remote_read, packet.dma_length <= MAX_MESSAGE),
            opcode::COMPARE_SWAP | opcode::FETCH_ADD => {
                (self.config.remote_atomic, packet.va.is_multiple_of(ATOMIC_BYTES.into()))
            }
            _ => (false, false),
        };
        if has_right { (!is_sound).then_some(Event::QpAccessErr) } else { Some(Event::QpReqErr) }
    }

    fn receive_read(&mut self, packet: &ParsedFrame, delivery: &mut Delivery) -> Outcome {
        let responder = &self.responder;
        let unanswered = responder.reply_tail.wrapping_sub(responder.reply_head) - u16::from(responder.duplicates);
        let interrupts = (responder.message != MessageKind::None).then_some(Event::QpReqErr);
        let lacks_slot = (unanswered >= self.config.max_dest_rd_atomic.into()).then_some(Event::QpAccessErr);
        if let Some(event) = interrupts.or(self.objection_to_read(packet)).or(lacks_slot) {
            delivery.action = Action::Refuse(event);
            return Outcome::InvalidRequest;
        }
        self.count_message();
        let (index, read) = self.queue_reply(packet);
        let responder = &mut self.responder;
        delivery.notice = Some(Notice::ReadSaved { tail: responder.reply_tail });
        delivery.action = Action::SaveRead { index, read };
        if packet.opcode != opcode::READ_REQUEST {
            let compare = (packet.opcode == opcode::COMPARE_SWAP).then_some(packet.compare);
            delivery.action =
                Action::Atomic { index, read, result: responder.atomic_tail, operand: packet.operand, compare };
            responder.atomic_tail = responder.atomic_tail.wrapping_add(1);
            responder.atomics_saved = self.config.max_dest_rd_atomic.min(responder.atomics_saved + 1);
        }
        (responder.expected_psn, responder.read_end_psn) = (responder.queued_end_psn, responder.queued_end_psn);
        (responder.has_read, responder.since_ack) = (true, 0);
        Outcome::RequestAccepted
    }

    fn receive_duplicate(&mut self, packet: &ParsedFrame, delivery: &mut Delivery) {
        let responder = &self.responder;
        let ack_of = |psn| Acknowledge { syndrome: syndrome::ACK, psn, msn: responder.msn };
        // Linux takes an ACK that names the last PSN of a READ or an atomic for its response, and completes it empty.
        let ends_with_read = responder.has_read && responder.read_end_psn == responder.expected_psn;
        let ack = (!ends_with_read).then(|| ack_of(responder.expected_psn.previous()));
        if Part::of(packet.opcode).is_some() {
            delivery.notice = Some(Notice::AcknowledgeAgain(ack.unwrap_or(ack_of(packet.psn))));
            return;
        }
        let packets = packet_count(packet.dma_length, self.config.mtu_log);
        let seen_before =
            responder.has_read && (packets..=Psn::WINDOW).contains(&responder.read_end_psn.since(packet.psn));
        if self.objection_to_read(packet).is_some() || !seen_before {
            return;
        }
        // The requester has gone back, and will ask again for whatever follows.
        if packet.psn.is_before(self.responder.queued_end_psn) {
            self.abandon_replies();
        }
        if self.responder.duplicates < self.config.max_dest_rd_atomic {
            let (index, read) = self.queue_reply(packet);
            let responder = &mut self.responder;
            responder.duplicates += 1;
            delivery.notice = Some(Notice::DuplicateSaved { tail: responder.reply_tail, ack });
            delivery.action = match packet.opcode {
                opcode::READ_REQUEST => Action::SaveRead { index, read },
                _ => {
                    Action::ReplayAtomic { index, read, results: responder.atomic_tail, saved: responder.atomics_saved }
                }
            };
        }
    }

    /// Takes the next position of the reply ring.
    fn queue_reply(&mut self, packet: &ParsedFrame) -> (u16, SavedRead) {
        let responder = &mut self.responder;
        let &ParsedFrame { va, rkey, psn, dma_length: length, .. } = packet;
        let index = responder.reply_tail;
        responder.queued_end_psn = psn.advance(packet_count(length, self.config.mtu_log));
        responder.reply_tail = index.wrapping_add(1);
        (index, SavedRead { length, va, rkey, psn, msn: responder.msn, ..SavedRead::default() })
    }
}

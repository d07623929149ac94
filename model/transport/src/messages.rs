//! The responder's handling of SEND and WRITE packets, on every service.

use crate::{Acknowledge, Action, Delivery, MAX_MESSAGE, NETWORK_HEADER_BYTES, Notice, Qp, Receipt, syndrome};
use roce_layout::{CompletionKind, Event, MessageKind, Outcome, ParsedFrame, Service};
use roce_wire::opcode::{self, *};

/// Where a packet stands in its message.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    message: MessageKind,
    first: bool,
    last: bool,
    immediate: bool,
    invalidates: bool,
}

impl Part {
    /// `None` unless this is a SEND or WRITE that its service has.
    pub fn of(code: u8) -> Option<Self> {
        let (service, operation) = (code & SERVICE, code & !SERVICE);
        let invalidates = matches!(code, SEND_LAST_INVALIDATE | SEND_ONLY_INVALIDATE);
        let exists = match service {
            UD => matches!(operation, SEND_ONLY | SEND_ONLY_IMMEDIATE),
            _ => operation <= WRITE_ONLY_IMMEDIATE || invalidates,
        };
        let is_write = matches!(operation, WRITE_FIRST..=WRITE_ONLY_IMMEDIATE);
        exists.then(|| Self {
            message: if is_write { MessageKind::Write } else { MessageKind::Send },
            first: opcode::has_reth(code)
                || matches!(operation, SEND_FIRST | SEND_ONLY | SEND_ONLY_IMMEDIATE | SEND_ONLY_INVALIDATE),
            last: !matches!(operation, SEND_FIRST | SEND_MIDDLE | WRITE_FIRST | WRITE_MIDDLE),
            immediate: opcode::has_immediate(code),
            invalidates,
        })
    }

    fn needs_receive(self) -> bool {
        self.message == MessageKind::Send || self.immediate
    }
}

impl Qp {
    /// UC and UD take any packet that starts a message, and drop what cannot be used.
    pub(crate) fn receive_unreliable(
        &mut self,
        packet: &ParsedFrame,
        shared: Option<u16>,
        delivery: &mut Delivery,
    ) -> Outcome {
        let outcome = match Part::of(packet.opcode) {
            Some(part) if part.first => {
                self.abandon_message();
                self.receive_part(packet, part, shared, delivery)
            }
            Some(part) if packet.psn == self.responder.expected_psn && part.message == self.responder.message => {
                self.receive_part(packet, part, shared, delivery)
            }
            Some(_) => Outcome::OutOfSequence,
            None => Outcome::InvalidRequest,
        };
        if outcome != Outcome::RequestAccepted {
            self.abandon_message();
        }
        outcome
    }

    /// The receive that it held goes to the next message.
    fn abandon_message(&mut self) {
        (self.responder.message, self.responder.offset) = (MessageKind::None, 0);
    }

    /// `shared` is the next receive of the QP's shared queue, if there is one.
    fn next_receive(&self, shared: Option<u16>) -> Option<u16> {
        let responder = &self.responder;
        let own = (responder.rq_head != responder.rq_tail).then_some(responder.rq_head);
        if self.config.uses_srq { own.or(shared) } else { own }
    }

    fn claim(&mut self, index: u16, delivery: &mut Delivery) {
        let responder = &mut self.responder;
        (delivery.receive, delivery.claims) = (Some(index), !responder.holding);
        responder.holding = true;
        if self.config.uses_srq {
            (responder.rq_head, responder.rq_tail) = (index, index.wrapping_add(1));
        }
    }

    pub(crate) fn release_receive(&mut self) {
        let responder = &mut self.responder;
        responder.rq_head = responder.rq_head.wrapping_add(std::mem::take(&mut responder.holding).into());
    }

    /// Takes a packet that is in sequence. The caller answers any outcome but acceptance.
    pub(crate) fn receive_part(
        &mut self,
        packet: &ParsedFrame,
        part: Part,
        shared: Option<u16>,
        delivery: &mut Delivery,
    ) -> Outcome {
        let is_write = part.message == MessageKind::Write;
        let continues = if part.first { MessageKind::None } else { part.message };
        if self.responder.message != continues || (is_write && !self.config.remote_write) {
            return Outcome::InvalidRequest;
        }
        let receive = self.next_receive(shared).filter(|_| part.needs_receive());
        if part.needs_receive() && receive.is_none() {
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
        let fits = fits_mtu && fits_message;
        if let Some(index) = receive.filter(|_| fits || self.is_reliable()) {
            self.claim(index, delivery);
        }
        if !fits {
            if self.is_reliable() {
                delivery.action = Action::Refuse(Event::QpAccessErr);
            }
            return Outcome::InvalidRequest;
        }

        let is_datagram = self.config.service == Service::Ud;
        let responder = &mut self.responder;
        (responder.va, responder.rkey, responder.length) = (va, rkey, length);
        (responder.expected_psn, responder.message, responder.offset) = (packet.psn.advance(1), part.message, end);
        delivery.action = match part.message {
            MessageKind::Write => Action::Write { rkey, va, length, offset },
            _ if is_datagram => Action::Datagram,
            _ => Action::Receive { offset },
        };
        if part.last {
            self.abandon_message();
            self.count_message();
        }
        if part.last && part.needs_receive() {
            self.release_receive();
            delivery.receipt = Some(Receipt {
                kind: if is_write { CompletionKind::ReceiveWrite } else { CompletionKind::Receive },
                length: end + if is_datagram { NETWORK_HEADER_BYTES } else { 0 },
                immediate: part.immediate.then_some(packet.immediate),
                invalidate: part.invalidates.then_some(packet.immediate),
                source_qp: packet.msn,
                solicited: packet.solicited,
            });
        }
        if self.is_reliable() {
            delivery.notice = self.acknowledgement(packet).map(Notice::Acknowledge);
        }
        Outcome::RequestAccepted
    }

    fn acknowledgement(&mut self, packet: &ParsedFrame) -> Option<Acknowledge> {
        let (interval, responder) = (self.config.ack_interval, &mut self.responder);
        responder.since_ack += u8::from(interval > 0);
        (packet.ack_request || (interval > 0 && responder.since_ack >= interval)).then(|| {
            responder.since_ack = 0;
            Acknowledge { syndrome: syndrome::ACK, psn: packet.psn, msn: responder.msn }
        })
    }
}

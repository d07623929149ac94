//! A QP's whole state, and the steps that concern both of its halves.

use crate::{Clock, Delivery, Notice};
use roce_layout::{
    CONTEXT_BYTES, Difference, DrainState, Event, Field, Outcome, ParsedFrame, QpConfig, QpState, ReadRun,
    RequesterState, ResponderState, Service, Settings, SharedState, Status, TimerMode, context_offset as offset,
};
use roce_wire::opcode;

pub(crate) const READ_RUNS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qp {
    pub config: QpConfig,
    pub requester: RequesterState,
    pub responder: ResponderState,
    pub shared: SharedState,
    pub runs: [ReadRun; READ_RUNS],
}

const fn run_offset(run: usize) -> usize {
    offset::READ_RUN + run * ReadRun::BYTES
}

impl Qp {
    pub fn unpack(context: &[u8]) -> Self {
        Self {
            config: QpConfig::unpack(&context[offset::QP_CONFIG..]),
            requester: RequesterState::unpack(&context[offset::REQUESTER_STATE..]),
            responder: ResponderState::unpack(&context[offset::RESPONDER_STATE..]),
            shared: SharedState::unpack(&context[offset::SHARED_STATE..]),
            runs: std::array::from_fn(|run| ReadRun::unpack(&context[run_offset(run)..])),
        }
    }

    pub fn pack(&self) -> [u8; CONTEXT_BYTES] {
        let mut context = [0; CONTEXT_BYTES];
        let mut put = |at: usize, part: &[u8]| context[at..][..part.len()].copy_from_slice(part);
        put(offset::QP_CONFIG, &self.config.pack());
        put(offset::REQUESTER_STATE, &self.requester.pack());
        put(offset::RESPONDER_STATE, &self.responder.pack());
        put(offset::SHARED_STATE, &self.shared.pack());
        self.runs.iter().enumerate().for_each(|(at, run)| put(run_offset(at), &run.pack()));
        context
    }

    /// The first field in which a packed context differs from this one, with the name of its part.
    pub fn first_difference(&self, actual: &[u8]) -> Option<(&'static str, Difference)> {
        let expected = self.pack();
        if expected == actual {
            return None;
        }
        // Much else follows from the state.
        let state =
            SharedState::FIELDS.iter().find(|field| field.name == "state").map_or(&[][..], std::slice::from_ref);
        std::iter::once(("shared", offset::SHARED_STATE, state)).chain(Self::parts()).find_map(|(part, at, fields)| {
            Some((part, Field::first_difference(fields, &expected[at..], &actual[at..])?))
        })
    }

    /// The records of a packed context: each one's name, offset and fields.
    pub fn parts() -> impl Iterator<Item = (&'static str, usize, &'static [Field])> {
        let parts = [
            ("config", offset::QP_CONFIG, QpConfig::FIELDS),
            ("requester", offset::REQUESTER_STATE, RequesterState::FIELDS),
            ("responder", offset::RESPONDER_STATE, ResponderState::FIELDS),
            ("shared", offset::SHARED_STATE, SharedState::FIELDS),
        ];
        let runs = ["read_run[0]", "read_run[1]", "read_run[2]", "read_run[3]"].into_iter().enumerate();
        parts.into_iter().chain(runs.map(|(run, name)| (name, run_offset(run), ReadRun::FIELDS)))
    }

    pub fn is_reliable(&self) -> bool {
        self.config.service == Service::Rc
    }

    pub(crate) fn mtu(&self) -> u32 {
        1 << self.config.mtu_log
    }

    pub(crate) fn enter_error(&mut self) {
        self.shared.state = QpState::Error;
        self.requester.timer = TimerMode::Off;
    }

    /// Takes a well-formed packet whose destination QP maps to this context. `shared` is the next receive of
    /// the QP's shared queue, which the packet has taken if its delivery `claims`.
    pub fn receive(
        &mut self,
        packet: &ParsedFrame,
        shared: Option<u16>,
        clock: Clock,
        settings: &Settings,
    ) -> (Outcome, Delivery) {
        let mut delivery = self.delivery_for(packet);
        let outcome = self.refuse_stranger(packet).unwrap_or_else(|| {
            let connects = self.shared.state == QpState::Rtr && self.config.service != Service::Ud;
            if connects && !std::mem::replace(&mut self.shared.established, true) {
                self.raise(Event::CommEst);
            }
            if packet.opcode == opcode::CNP {
                return Outcome::CnpHandled;
            }
            if self.config.service != Service::Ud {
                self.note_congestion(packet.traffic_class, clock, settings);
            }
            match packet.opcode {
                opcode::READ_RESPONSE_FIRST..=opcode::ATOMIC_ACKNOWLEDGE => {
                    self.receive_response(packet, clock, &mut delivery)
                }
                _ if self.is_reliable() => self.receive_request(packet, shared, &mut delivery),
                _ => self.receive_unreliable(packet, shared, &mut delivery),
            }
        });
        (outcome, delivery)
    }

    fn delivery_for(&self, packet: &ParsedFrame) -> Delivery {
        let receive = self.responder.holding.then_some(self.responder.rq_head);
        Delivery { psn: packet.psn, msn: self.responder.msn, receive, ..Delivery::default() }
    }

    fn refuse_stranger(&self, packet: &ParsedFrame) -> Option<Outcome> {
        const FULL_MEMBER: u16 = 0x8000;
        let is_datagram = self.config.service == Service::Ud;
        let (ours, theirs) = (self.config.pkey, packet.pkey);
        let same_partition = (ours ^ theirs) & !FULL_MEMBER == 0 && ours & !FULL_MEMBER != 0;
        if self.shared.state == QpState::Reset || packet.dest_qp != self.config.qpn {
            Some(Outcome::UnknownQp)
        } else if !self.is_ready() {
            Some(Outcome::QpNotReady)
        } else if packet.opcode >> 5 != self.config.service as u8 && (packet.opcode != opcode::CNP || is_datagram) {
            Some(Outcome::WrongService)
        } else if !is_datagram && (packet.source(), packet.gid_index) != (self.config.peer(), self.config.gid_index) {
            Some(Outcome::WrongSource)
        } else if !same_partition || (ours | theirs) & FULL_MEMBER == 0 {
            Some(Outcome::BadPkey)
        } else if is_datagram && packet.rkey != self.shared.qkey {
            Some(Outcome::BadQkey)
        } else {
            None
        }
    }

    /// Takes the result of an earlier [`Delivery`]. Notices come in the order of their packets.
    pub fn hear(&mut self, notice: Notice) {
        match notice {
            Notice::Acknowledge(ack) => self.owe(ack),
            Notice::AcknowledgeAgain(ack) => self.owe_again(ack),
            Notice::ReadSaved { tail } => {
                self.responder.reply_ready = tail;
                self.forget_ack();
            }
            Notice::DuplicateSaved { tail, ack } => {
                self.responder.reply_ready = tail;
                ack.into_iter().for_each(|ack| self.owe_again(ack));
            }
            Notice::Placed { psn } => self.placed(psn),
            Notice::Refused { nak, event } => {
                event.into_iter().for_each(|event| self.raise(event));
                if self.is_reliable() {
                    self.owe(nak);
                }
                self.release_receive();
                // Responses that came later were squashed, and with them the place of any error that they showed.
                if self.is_reliable() && self.requester.placed_psn != self.requester.unacked_psn {
                    self.requester.status = Status::Success;
                }
                self.enter_error();
            }
            Notice::Misplaced { psn, status } => {
                self.placed(psn);
                self.release_receive();
                self.fail_request(status);
            }
            Notice::LocalDone { succeeded } => self.finish_local(succeeded),
            Notice::Drained => self.shared.drain = DrainState::Done,
        }
    }
}

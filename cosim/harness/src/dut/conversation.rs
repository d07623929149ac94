//! Follows a foreign NIC's one connection, to compare its requests with what was posted and to predict its boundaries.

use super::boundaries::Boundaries;
use super::pin_judge::{MESSAGE, NEEDLESS_RESEND};
use super::{Boundary, Dut, End, Message, PauseKind, PinJudge};
use crate::Block;
use crate::observer::Verdict;
use crate::scenario::{Op, Service};
use crate::story::{Comparison, Row};
use roce_layout::{QpConfig, Settings};
use roce_transport::syndrome::Syndrome;
use roce_transport::{Segment, Trailer, packet_count};
use roce_wire::{Headers, Packet, Psn, Route, build_frame, describe, field_at, opcode, parse_pause};
use std::collections::VecDeque;

/// What a NIC may fill as it likes. The rules of `check` judge some of them.
const FREE_FIELDS: [&str; 12] = [
    "ip.id",
    "ip.flags",
    "ip.ttl",
    "ip.checksum",
    "ip.hop_limit",
    "udp.source",
    "udp.checksum",
    "bth.flags",
    "bth.congestion",
    "bth.ack_request",
    "pad",
    "icrc",
];

/// How far one end's requests have got, counting each once.
#[derive(Default)]
pub(super) struct Requests {
    next: Psn,
    pub packets: u64,
    pub messages: u64,
    /// Of the message under way: its bytes so far, and where a WRITE started.
    offset: u32,
    address: u64,
}

impl Requests {
    /// Takes the request with the next PSN. Gives its message's length if it is the last.
    fn advance(&mut self, headers: &Headers, payload: u32, mtu_log: u8) -> Option<u32> {
        let is_read = headers.opcode == opcode::READ_REQUEST;
        self.next = self.next.advance(if is_read { packet_count(headers.dma_length, mtu_log) } else { 1 });
        self.packets += 1;
        self.offset += if is_read { headers.dma_length } else { payload };
        self.messages += u64::from(opcode::ends_message(headers.opcode));
        opcode::ends_message(headers.opcode).then(|| std::mem::take(&mut self.offset))
    }
}

pub(super) struct Conversation {
    pub sent: Requests,
    pub received: Requests,
    /// What a host has posted and the NIC has not finished sending. A script's messages are only counted.
    pub posted: Option<VecDeque<Message>>,
    pub scripted: u64,
    pub may_resend: bool,
    /// Each message's last PSN, length, and whether it is a READ. None if nothing will acknowledge them.
    unanswered: Option<VecDeque<(Psn, u32, bool)>>,
    nic: End,
    route: Route,
    checks_dscp: bool,
    config: QpConfig,
    settings: Settings,
}

impl Conversation {
    pub fn new(dut: &Dut, settings: Settings, listens: bool, boundaries: &mut Boundaries) -> Self {
        let ([nic, peer], features) = (dut.ends(), &dut.features);
        let is_acknowledged = listens && features.service() == Service::Rc;
        if !is_acknowledged {
            boundaries.let_lead(Boundary::Completion);
        }
        let (service, mtu_log) = (features.service().into(), features.mtu.ilog2() as u8);
        Self {
            sent: Requests { next: Psn::wrapping(nic.psn), ..Requests::default() },
            received: Requests { next: Psn::wrapping(peer.psn), ..Requests::default() },
            posted: None,
            scripted: dut.script.messages,
            may_resend: false,
            unanswered: is_acknowledged.then(VecDeque::new),
            route: nic.route_to(&peer, features),
            checks_dscp: features.pause == PauseKind::Pfc,
            config: QpConfig { service, mtu_log, peer_qpn: peer.qpn, pkey: 0xffff, ..QpConfig::default() },
            nic,
            settings,
        }
    }

    /// The number, from 1, of the first message that the NIC has yet to send.
    pub fn unsent(&self) -> Option<u64> {
        let is_any = self.posted.as_ref().map_or(self.sent.messages < self.scripted, |posted| !posted.is_empty());
        is_any.then_some(self.sent.messages + 1)
    }

    /// The number, from 1, of the first message whose last packet has been sent and not answered.
    pub fn unanswered(&self) -> Option<u64> {
        self.unanswered.as_ref().filter(|all| !all.is_empty()).map(|all| self.sent.messages + 1 - all.len() as u64)
    }

    /// The frame that the model would send in place of this new request.
    fn model_frame(&self, packet: &Packet, headers: &Headers, payload: &[u8]) -> Vec<u8> {
        let theirs = packet.route();
        let ecn = if self.checks_dscp { 3 } else { 0xff };
        let traffic_class = self.route.traffic_class & !ecn | theirs.traffic_class & ecn;
        let route = Route { traffic_class, pcp: theirs.pcp, ..self.route };
        let Some(Message { op, data, address: va, rkey, immediate, .. }) = self.posted.iter().flatten().next() else {
            let opcode = headers.opcode & !opcode::SERVICE | (self.config.service as u8) << 5;
            let QpConfig { peer_qpn: dest_qp, pkey, .. } = self.config;
            return build_frame(&route, &Headers { opcode, psn: self.sent.next, dest_qp, pkey, ..*headers }, payload);
        };
        let (va, rkey, length) = (*va, *rkey, data.len() as u32);
        let immediate = matches!(op, Op::WriteImmediate | Op::SendImmediate).then_some(*immediate);
        let message = match op {
            Op::Read => roce_transport::Message::ReadRequest { va, rkey, length },
            Op::Write | Op::WriteImmediate => roce_transport::Message::Write { va, rkey, length, immediate },
            _ => roce_transport::Message::Send { trailer: immediate.map(Trailer::Immediate), qkey: 0 },
        };
        let offset = self.sent.offset.min(length);
        let bytes = if *op == Op::Read { 0 } else { length - offset };
        let segment = Segment { message, psn: self.sent.next, offset, bytes, ends_message: true, solicited: false };
        let (headers, range) = segment.packet(&self.config, 0);
        build_frame(&route, &headers, &data[range.start as usize..range.end as usize])
    }

    fn compare(&self, model: &[u8], rtl: &[u8], judge: &mut PinJudge, cycle: u64) -> Verdict {
        let is_fixed = |&offset: &usize| match field_at(model, offset) {
            ("ip.class_and_flow", range) => offset == range.start,
            (name, _) => name != "filler" && !FREE_FIELDS.contains(&name),
        };
        let differing = (0..model.len()).filter(|&offset| rtl.get(offset) != Some(&model[offset])).filter(is_fixed);
        // Lengths differ if the opcode does, which is the better clue.
        let Some(offset) = differing.min_by_key(|&offset| field_at(model, offset).0.ends_with("p.length")) else {
            return Ok(());
        };
        if judge.waives(MESSAGE) {
            return Ok(());
        }
        let (differing, number) = (Row::of_frames_at(model, rtl, offset), judge.frames.count);
        let which = self.sent.messages + 1;
        let message = format!("frame {number}: {MESSAGE}: {} of message {which} {differing}", describe(model).0);
        let comparison = Comparison { differing, neighbours: Row::of_frames(model, rtl) };
        Err(judge.frames.blame((cycle, Block::Wire), Some(number), message, Some(comparison)))
    }

    /// `judge` has just been given the frame.
    pub fn nic_sent(&mut self, frame: &[u8], judge: &mut PinJudge, boundaries: &mut Boundaries, cycle: u64) -> Verdict {
        let (Ok(packet), number) = (Packet::locate(frame), judge.frames.count) else { return Ok(()) };
        boundaries.expect(Boundary::IcrcInsert, number, [("icrc", packet.correct_icrc().into())]);
        let Ok((headers, payload)) = packet.contents() else { return Ok(()) };
        if opcode::is_response(headers.opcode) || headers.opcode == opcode::CNP {
            return Ok(());
        }
        if headers.psn.is_before(self.sent.next) && self.sent.packets > 0 {
            let message = format_args!("PSN {} is sent again, though nothing was lost or paused", headers.psn);
            return if self.may_resend { Ok(()) } else { judge.breaks(NEEDLESS_RESEND, Block::Wire, message) };
        }
        if self.unsent().is_none() {
            let message = format!("it starts message {}, which nothing asked for", self.sent.messages + 1);
            judge.breaks(MESSAGE, Block::Wire, message)?;
        }
        self.compare(&self.model_frame(&packet, &headers, &frame[payload.clone()]), frame, judge, cycle)?;
        if let Some(length) = self.sent.advance(&headers, payload.len() as u32, self.config.mtu_log) {
            self.posted.as_mut().map(VecDeque::pop_front);
            match &mut self.unanswered {
                Some(all) => all.push_back((self.sent.next.previous(), length, headers.opcode == opcode::READ_REQUEST)),
                None => boundaries.expect(Boundary::Completion, number, [("length", length.into()), ("ok", 1)]),
            }
        }
        Ok(())
    }

    /// The frame with this number starts to arrive.
    pub fn nic_received(&mut self, frame: &[u8], number: usize, is_flagged: bool, boundaries: &mut Boundaries) {
        let parsed = roce_nic::parser::parse(frame, is_flagged, &self.settings);
        boundaries.expect_parsed(number, &parsed);
        if let Some(quanta) = parse_pause(frame) {
            let enable = quanta.iter().rev().fold(0, |bits, time| bits << 1 | u64::from(time.is_some()));
            let own = quanta[self.settings.class_priority(self.route.traffic_class)].map(|it| ("quanta", it.into()));
            boundaries.expect(Boundary::FlowControl, number, [("enable", enable)].into_iter().chain(own));
        }
        let sound = Packet::locate(frame).ok().filter(|_| parsed.verdict == roce_layout::FrameVerdict::Accepted);
        let Some((headers, payload)) = sound.and_then(|packet| packet.contents().ok()) else { return };
        if opcode::is_response(headers.opcode) {
            self.answered(&headers, number, boundaries);
        } else if headers.psn == self.received.next && headers.opcode != opcode::CNP {
            let (requests, length) = (&mut self.received, payload.len() as u32);
            requests.address = if opcode::has_reth(headers.opcode) { headers.va } else { requests.address };
            let address =
                opcode::is_write(headers.opcode).then(|| ("address", requests.address + u64::from(requests.offset)));
            if length > 0 {
                boundaries.expect(Boundary::Dma, number, address.into_iter().chain([("length", length.into())]));
            }
            requests.advance(&headers, length, self.config.mtu_log);
            let (psn, msn) = (requests.next.get().into(), requests.messages & 0xff_ffff);
            boundaries.expect(
                Boundary::QpCache,
                number,
                [("qpn", self.nic.qpn.into()), ("expected_psn", psn), ("msn", msn)],
            );
        }
    }

    fn answered(&mut self, reply: &Headers, number: usize, boundaries: &mut Boundaries) {
        // A NAK acknowledges all that came before its PSN.
        let is_nak = opcode::has_aeth(reply.opcode) && Syndrome::from(reply.syndrome) != Syndrome::Ack;
        let covered = if is_nak { reply.psn.previous() } else { reply.psn };
        let is_done = |&mut (last, _, is_read): &mut (Psn, u32, bool)| match is_read {
            true => reply.psn == last && reply.opcode != opcode::ACKNOWLEDGE,
            false => !covered.is_before(last),
        };
        while let Some((_, length, _)) = self.unanswered.as_mut().and_then(|all| all.pop_front_if(is_done)) {
            boundaries.expect(Boundary::Completion, number, [("length", length.into()), ("ok", 1)]);
        }
    }
}

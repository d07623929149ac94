//! The first pass: what the frames alone say about the connections.

use super::mtu::MtuEvidence;
use super::refusals::Refusals;
use super::request::{Span, begins_message, psns};
use roce_layout::{FrameVerdict, ParsedFrame, Settings};
use roce_wire::opcode::{self, *};
use roce_wire::{Packet, Psn, Route};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

const SMALLEST_MTU: u32 = 256;
pub(super) const MULTICAST_QPN: u32 = 0xff_ffff;

/// A frame that a NIC with its address would hand to one QP.
pub(super) struct QpPacket {
    pub route: Route,
    pub fields: ParsedFrame,
}

impl QpPacket {
    pub fn of(frame: &[u8]) -> Option<Self> {
        let route = Packet::locate(frame).ok()?.route();
        let addressee = Settings::default().addressed_by(&route);
        let fields = roce_nic::parser::parse(frame, false, &addressee);
        let service = fields.opcode & SERVICE;
        let for_one_qp = matches!(service, RC | UC) || (service == UD && fields.dest_qp != MULTICAST_QPN);
        (fields.verdict == FrameVerdict::Accepted && for_one_qp).then_some(Self { route, fields })
    }

    /// A UD QP hears from anyone.
    fn stream(&self) -> Stream {
        let service = self.fields.opcode & SERVICE;
        (if service == UD { 0 } else { self.route.source_ip }, self.route.dest_ip, self.fields.dest_qp, service)
    }
}

/// Source address, destination address, destination QP and service: all that a packet says of its connection.
type Stream = (u128, u128, u32, u8);

/// One direction of a connection: a requester's packets, and the replies to them. On UD, all that one QP gets.
#[derive(Clone, Debug, Default)]
pub(super) struct Connection {
    /// Of its first request.
    pub route: Route,
    /// As in an opcode.
    pub service: u8,
    pub pkey: u16,
    pub qkey: u32,
    pub responder_qpn: u32,
    /// Known only from a captured reply or a DETH.
    pub requester_qpn: Option<u32>,
    pub mtu: MtuEvidence,
    pub refusals: Refusals,
    first_psn: Psn,
    first_message_psn: Option<Psn>,
    /// How many PSNs from `first_psn` on its requests may have taken.
    reach: u32,
    /// Its latest request, if that is a READ.
    open_read: Option<ParsedFrame>,
}

impl Connection {
    /// A capture may begin inside a message, whose tail then counts as duplicates.
    pub fn starting_psn(&self) -> Psn {
        self.first_message_psn.unwrap_or(self.first_psn.advance(self.reach))
    }

    fn add_request(&mut self, packet: &ParsedFrame) {
        let &ParsedFrame { opcode, psn, .. } = packet;
        if begins_message(packet) {
            self.first_message_psn.get_or_insert(psn);
        }
        self.refusals.add_request(psn);
        self.mtu.add_packet(packet);
        if let Some(read) = self.open_read.filter(|read| read.psn.is_before(psn) && !resumes(packet, read)) {
            self.mtu.add_read(read.dma_length, psn.since(read.psn));
        }
        self.open_read = (opcode == READ_REQUEST).then_some(*packet);
        if !psn.is_before(self.first_psn) {
            self.reach = self.reach.max(psn.since(self.first_psn) + psns(packet, SMALLEST_MTU));
        }
    }
}

/// Whether `packet` asks again for the tail of `read`.
fn resumes(packet: &ParsedFrame, read: &ParsedFrame) -> bool {
    let spans = Span::of(packet).zip(Span::of(read));
    packet.opcode == READ_REQUEST
        && spans.is_some_and(|(tail, whole)| tail.last == whole.last && tail.first > whole.first)
}

#[derive(Default)]
pub(super) struct Survey {
    pub frames: u64,
    /// In order of appearance.
    pub connections: Vec<Connection>,
    /// The payload of all READ responses.
    pub response_bytes: u64,
    by_request: FxHashMap<Stream, usize>,
    by_reply: FxHashMap<Stream, usize>,
    /// Requester, responder, first PSN and index of each RC connection that has no reply yet.
    unanswered: BTreeSet<(u128, u128, u32, Reverse<usize>)>,
}

impl Survey {
    pub fn add(&mut self, frame: &[u8]) {
        self.frames += 1;
        let Some(packet) = QpPacket::of(frame) else { return };
        let QpPacket { route, fields } = &packet;
        if opcode::is_response(fields.opcode) {
            self.response_bytes += u64::from(fields.payload_length);
            if let Some(index) = self.connection_of(&packet).or_else(|| self.pair(&packet)) {
                self.connections[index].mtu.add_packet(fields);
                self.connections[index].refusals.add_reply(self.frames, fields);
            }
            return;
        }
        let index = *self.by_request.entry(packet.stream()).or_insert_with(|| {
            let index = self.connections.len();
            let service = fields.opcode & SERVICE;
            if service == RC {
                self.unanswered.insert((route.source_ip, route.dest_ip, fields.psn.get(), Reverse(index)));
            }
            // The parser gives a DETH's fields the places of the R_Key and the MSN.
            let deth = (service == UD).then_some((fields.rkey, fields.msn));
            self.connections.push(Connection {
                route: *route,
                service,
                pkey: fields.pkey,
                qkey: deth.map_or(0, |(qkey, _)| qkey),
                requester_qpn: deth.map(|(_, source_qp)| source_qp),
                responder_qpn: fields.dest_qp,
                first_psn: fields.psn,
                ..Connection::default()
            });
            index
        });
        self.connections[index].add_request(fields);
    }

    /// The connection of a request, or the one that a reply answers.
    pub fn connection_of(&self, packet: &QpPacket) -> Option<usize> {
        let streams = if opcode::is_response(packet.fields.opcode) { &self.by_reply } else { &self.by_request };
        streams.get(&packet.stream()).copied()
    }

    /// No packet names its sender's QP, so a new stream of replies is matched by PSN: to the connection that began
    /// most closely before it, and of several, to the oldest.
    fn pair(&mut self, reply: &QpPacket) -> Option<usize> {
        let (responder, requester, qpn, _) = reply.stream();
        let psn = reply.fields.psn;
        let latest_up_to = |limit| {
            let lowest = (requester, responder, 0, Reverse(usize::MAX));
            self.unanswered.range(lowest..=(requester, responder, limit, Reverse(0))).next_back().copied()
        };
        let nearest @ (.., Reverse(index)) = latest_up_to(psn.get()).or_else(|| latest_up_to(u32::MAX))?;
        let connection = &mut self.connections[index];
        (psn.since(connection.first_psn) < connection.reach).then(|| {
            connection.requester_qpn = Some(qpn);
            self.unanswered.remove(&nearest);
            self.by_reply.insert(reply.stream(), index);
            index
        })
    }
}

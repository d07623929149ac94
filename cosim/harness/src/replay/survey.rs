//! The first pass: what the frames alone say about the RC connections.

use super::mtu::MtuEvidence;
use roce_layout::{FrameVerdict, ParsedFrame, Settings};
use roce_transport::MAX_MESSAGE;
use roce_wire::opcode::{self, *};
use roce_wire::{Packet, Psn, Route};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The most memory that one NIC's regions may span.
pub(super) const MOST_REGION_BYTES: u64 = 4 << 30;
const SMALLEST_MTU: u32 = 256;

/// A frame that a NIC with its address would hand to the RC transport.
pub(super) struct RcPacket {
    pub route: Route,
    pub fields: ParsedFrame,
}

impl RcPacket {
    pub fn of(frame: &[u8]) -> Option<Self> {
        let route = Packet::locate(frame).ok()?.route();
        let addressee = Settings::default().addressed_by(&route);
        let fields = roce_nic::parser::parse(frame, false, &addressee);
        (fields.verdict == FrameVerdict::Accepted && fields.opcode & SERVICE == RC).then_some(Self { route, fields })
    }

    fn stream(&self) -> Stream {
        (self.route.source_ip, self.route.dest_ip, self.fields.dest_qp)
    }
}

/// Source address, destination address and destination QP: all that a packet says of its connection.
type Stream = (u128, u128, u32);

/// The first and last address of some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub first: u64,
    pub last: u64,
}

impl Span {
    /// What a RETH names, if that is some memory and a responder could grant it.
    pub fn of(packet: &ParsedFrame) -> Option<Self> {
        let length = Some(packet.dma_length).filter(|length| (1..=MAX_MESSAGE).contains(length))?;
        Some(Self { first: packet.va, last: packet.va.checked_add(u64::from(length) - 1)? })
    }

    pub fn bytes(self) -> u64 {
        self.last - self.first + 1
    }
}

/// What the requests ask of one key.
#[derive(Clone, Copy, Debug)]
pub(super) struct KeyUse {
    pub span: Span,
    pub requests: u64,
    /// Some requests lie too far from the others for one region.
    pub has_outliers: bool,
}

impl KeyUse {
    pub fn merge(&mut self, other: Self) {
        let both = Span { first: self.span.first.min(other.span.first), last: self.span.last.max(other.span.last) };
        if both.last - both.first < MOST_REGION_BYTES {
            (self.span, self.requests) = (both, self.requests + other.requests);
            self.has_outliers |= other.has_outliers;
        } else {
            self.has_outliers = true;
        }
    }
}

/// One direction of a connection: a requester's packets, and the replies to them.
#[derive(Clone, Debug, Default)]
pub(super) struct Connection {
    /// Of its first request.
    pub route: Route,
    pub pkey: u16,
    pub responder_qpn: u32,
    /// Known only from a captured reply.
    pub requester_qpn: Option<u32>,
    pub mtu: MtuEvidence,
    /// Of all its SEND packets, so no message is longer.
    pub send_bytes: u64,
    pub keys: BTreeMap<u32, KeyUse>,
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
        let &ParsedFrame { opcode, psn, dma_length, rkey, .. } = packet;
        if !matches!(opcode, SEND_MIDDLE..=SEND_LAST_IMMEDIATE | WRITE_MIDDLE..=WRITE_LAST_IMMEDIATE | SEND_LAST_INVALIDATE)
        {
            self.first_message_psn.get_or_insert(psn);
        }
        if opcode <= SEND_ONLY_IMMEDIATE {
            self.send_bytes += u64::from(packet.payload_length);
        }
        if let Some(span) = Span::of(packet) {
            let request = KeyUse { span, requests: 1, has_outliers: false };
            self.keys.entry(rkey).and_modify(|known| known.merge(request)).or_insert(request);
        }

        self.mtu.add_packet(packet);
        if let Some(read) = self.open_read.filter(|read| read.psn.is_before(psn) && !resumes(packet, read)) {
            self.mtu.add_read(read.dma_length, psn.since(read.psn));
        }
        self.open_read = (opcode == READ_REQUEST).then_some(*packet);
        if !psn.is_before(self.first_psn) {
            let most_psns = self.open_read.map_or(1, |_| dma_length.div_ceil(SMALLEST_MTU).max(1));
            self.reach = self.reach.max(psn.since(self.first_psn) + most_psns);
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
    /// Requester, responder, first PSN and index of each connection that has no reply yet.
    unanswered: BTreeSet<(u128, u128, u32, Reverse<usize>)>,
}

impl Survey {
    pub fn add(&mut self, frame: &[u8]) {
        self.frames += 1;
        let Some(packet) = RcPacket::of(frame) else { return };
        let RcPacket { route, fields } = &packet;
        if opcode::is_response(fields.opcode) {
            self.response_bytes += u64::from(fields.payload_length);
            if let Some(index) = self.connection_of(&packet).or_else(|| self.pair(&packet)) {
                self.connections[index].mtu.add_packet(fields);
            }
            return;
        }
        let index = *self.by_request.entry(packet.stream()).or_insert_with(|| {
            let index = self.connections.len();
            self.unanswered.insert((route.source_ip, route.dest_ip, fields.psn.get(), Reverse(index)));
            self.connections.push(Connection {
                route: *route,
                pkey: fields.pkey,
                responder_qpn: fields.dest_qp,
                first_psn: fields.psn,
                ..Connection::default()
            });
            index
        });
        self.connections[index].add_request(fields);
    }

    /// The connection of a request, or the one that a reply answers.
    pub fn connection_of(&self, packet: &RcPacket) -> Option<usize> {
        let streams = if opcode::is_response(packet.fields.opcode) { &self.by_reply } else { &self.by_request };
        streams.get(&packet.stream()).copied()
    }

    /// No packet names its sender's QP, so a new stream of replies is matched by PSN: to the connection that began
    /// most closely before it, and of several, to the oldest.
    fn pair(&mut self, reply: &RcPacket) -> Option<usize> {
        let (responder, requester, qpn) = reply.stream();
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

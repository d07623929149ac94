//! Segments on their way from the commit stage to the wire.

use crate::commit::Op;
use crate::dma::Source;
use crate::priority;
use roce_layout::{QpConfig, Settings, WorkRequest};
use roce_transport::{Message, Segment};
use roce_wire::{Headers, Route, opcode};
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Outgoing {
    /// Its QP's.
    pub slot: u16,
    pub segment: Segment,
    pub source: Source,
    config: QpConfig,
    traffic_class: u8,
}

#[derive(Clone, Debug)]
pub struct Packet {
    /// The QP that sends it.
    pub qpn: u32,
    pub route: Route,
    pub headers: Headers,
    /// Within its message.
    pub payload: Range<u32>,
}

impl Packet {
    /// What its QP must hear if host memory fails its payload.
    pub fn unreadable(&self) -> Op {
        Op::Unreadable { psn: self.headers.psn, is_response: opcode::is_response(self.headers.opcode) }
    }
}

impl Outgoing {
    pub(crate) fn new(slot: u16, config: &QpConfig, segment: Segment, source: Source, settings: &Settings) -> Self {
        let traffic_class = if segment.message == Message::Cnp { settings.cnp_class } else { config.traffic_class };
        Self { slot, segment, source, config: *config, traffic_class }
    }

    /// A datagram goes where its work request says.
    pub(crate) fn address(&mut self, work: &WorkRequest) {
        let config = &mut self.config;
        (config.peer_mac, config.peer_qpn, config.gid_index) =
            (work.remote_va % (1 << 48), work.dest_qp, work.gid_index);
        (config.peer_low, config.peer_high) = (work.operand, work.compare);
    }

    pub fn priority(&self) -> usize {
        priority(self.traffic_class)
    }

    pub fn packets(&self) -> u32 {
        self.segment.packets(&self.config)
    }

    pub fn packet(&self, number: u32, settings: &Settings) -> Packet {
        let (headers, payload) = self.segment.packet(&self.config, number);
        let route = Route {
            source_mac: settings.mac,
            dest_mac: self.config.peer_mac,
            dest_ip: self.config.peer(),
            traffic_class: self.traffic_class,
            udp_source: self.config.udp_source,
            ..settings.gids.0[usize::from(self.config.gid_index)].route_from()
        };
        Packet { qpn: self.config.qpn, route, headers, payload }
    }
}

//! Segments on their way from the commit stage to the wire.

use crate::commit::Op;
use crate::dma::Source;
use roce_layout::{QpConfig, Settings, WorkRequest};
use roce_transport::{Segment, WIRE_OVERHEAD};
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
    priority: usize,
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
        let (traffic_class, priority) = (config.traffic_class, settings.qp_priority(config));
        Self { slot, segment, source, config: *config, traffic_class, priority }
    }

    /// The same in the class of CNPs.
    pub(crate) fn express(self, settings: &Settings) -> Self {
        Self { traffic_class: settings.cnp_class, priority: settings.cnp_priority(), ..self }
    }

    /// A datagram goes where its work request says.
    pub(crate) fn address(&mut self, work: &WorkRequest) {
        let config = &mut self.config;
        (config.peer_mac, config.peer_qpn, config.gid_index) =
            (work.remote_va % (1 << 48), work.dest_qp, work.gid_index);
        (config.peer_low, config.peer_high) = (work.operand, work.compare);
    }

    pub fn priority(&self) -> usize {
        self.priority
    }

    /// What the link carries for the packets from this one on.
    pub fn wire_bytes_from(&self, number: u32) -> u32 {
        self.segment.wire_bytes(&self.config) - number * ((1 << self.config.mtu_log) + WIRE_OVERHEAD)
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
            pcp: self.priority as u8,
            udp_source: self.config.udp_source,
            ..settings.gids.0[usize::from(self.config.gid_index)].route_from()
        };
        Packet { qpn: self.config.qpn, route, headers, payload }
    }
}

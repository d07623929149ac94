//! Segments on their way from the commit stage to the wire.

use crate::priority;
use roce_layout::{QpConfig, Settings, WorkRequest};
use roce_transport::{Message, Segment};
use roce_wire::{Headers, Route};

#[derive(Clone, Copy, Debug)]
pub struct Outgoing {
    pub segment: Segment,
    config: QpConfig,
    traffic_class: u8,
    /// Where the message's buffer starts in the page table.
    position: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Packet {
    /// The QP that sends it.
    pub qpn: u32,
    pub route: Route,
    pub headers: Headers,
    /// Where its payload starts in the page table.
    pub position: u64,
    pub bytes: u32,
}

impl Outgoing {
    pub(crate) fn new(config: &QpConfig, segment: Segment, position: u64, settings: &Settings) -> Self {
        let traffic_class = if segment.message == Message::Cnp { settings.cnp_class } else { config.traffic_class };
        Self { segment, config: *config, traffic_class, position }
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
        let position = self.position + u64::from(payload.start);
        Packet { qpn: self.config.qpn, route, headers, position, bytes: payload.end - payload.start }
    }
}

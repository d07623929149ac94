//! A frame in the network, with what the switches need to know of it.

use crate::host::host_at;
use crate::routes::mix;
use roce_wire::{Packet, parse_pause};
use std::net::Ipv4Addr;
use std::rc::Rc;

/// A multicast group's ports, each with its switch, in order. Every copy in flight holds it.
pub(crate) type Tree = Rc<Vec<(usize, usize)>>;

const FIRST_GROUP: u32 = Ipv4Addr::new(239, 0, 0, 0).to_bits();

#[derive(Clone)]
pub(crate) enum Destination {
    Host(usize),
    Group(Tree),
    /// A pause frame, which goes no further than its link.
    Neighbour,
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Frame {
    pub bytes: Vec<u8>,
    pub destination: Destination,
    pub priority: usize,
    pub flow_hash: u64,
    pub opcode: Option<u8>,
}

impl Frame {
    /// A switch takes the priority from the top three bits of the DSCP.
    pub fn new(bytes: Vec<u8>, hosts: usize, groups: &[Tree]) -> Box<Self> {
        let Ok(packet) = Packet::locate(&bytes) else {
            let destination = if parse_pause(&bytes).is_some() { Destination::Neighbour } else { Destination::Unknown };
            return Box::new(Self { bytes, destination, priority: 0, flow_hash: 0, opcode: None });
        };
        let (route, opcode) = (packet.route(), Some(packet.base_headers().opcode));
        let destination = match groups.get((route.dest_ip as u32).wrapping_sub(FIRST_GROUP) as usize) {
            Some(tree) => Destination::Group(tree.clone()),
            None if host_at(route.dest_ip) < hosts => Destination::Host(host_at(route.dest_ip)),
            None => Destination::Unknown,
        };
        let addresses = (route.source_ip as u64) << 32 | u64::from(route.dest_ip as u32);
        let flow_hash = mix(mix(addresses) ^ u64::from(route.udp_source));
        Box::new(Self { bytes, destination, priority: usize::from(route.traffic_class >> 5), flow_hash, opcode })
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }
}

pub(super) fn group_address(group: usize) -> u128 {
    roce_wire::ipv4(FIRST_GROUP + group as u32)
}

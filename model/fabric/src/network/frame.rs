//! A frame in the network, with what the switches need to know of it.

use crate::host::host_at;
use crate::routes::mix;
use roce_wire::{Headers, Packet, Psn, parse_pause};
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
pub(crate) struct Payload {
    pub bytes: Rc<[u8]>,
    offset: usize,
    pub dest_qp: u32,
    pub psn: Psn,
}

#[derive(Clone)]
pub(crate) struct Frame {
    /// All of it but the payload.
    pub headers: Vec<u8>,
    pub payload: Option<Payload>,
    pub size: u64,
    pub destination: Destination,
    pub priority: usize,
    pub flow_hash: u64,
    pub is_cnp: bool,
}

impl Frame {
    /// One that is not RoCE.
    pub fn other(bytes: Vec<u8>) -> Box<Self> {
        let destination = if parse_pause(&bytes).is_some() { Destination::Neighbour } else { Destination::Unknown };
        Box::new(Self {
            size: bytes.len() as u64,
            headers: bytes,
            payload: None,
            destination,
            priority: 0,
            flow_hash: 0,
            is_cnp: false,
        })
    }

    /// A payload that equals the last of its length is stored once, so full buffers take little of our own memory.
    pub fn from_host(bytes: Vec<u8>, payloads: &mut [Rc<[u8]>], hosts: usize, groups: &[Tree]) -> Box<Self> {
        let parsed = Packet::locate(&bytes).ok().and_then(|packet| Some((packet.route(), packet.contents().ok()?)));
        let Some((route, (Headers { dest_qp, psn, opcode, .. }, span))) = parsed else { return Self::other(bytes) };
        let payload = (!span.is_empty()).then(|| {
            let last = &mut payloads[span.len()];
            if **last != bytes[span.clone()] {
                *last = bytes[span.clone()].into();
            }
            Payload { bytes: last.clone(), offset: span.start, dest_qp, psn }
        });
        let destination = match groups.get((route.dest_ip as u32).wrapping_sub(FIRST_GROUP) as usize) {
            Some(tree) => Destination::Group(tree.clone()),
            None if host_at(route.dest_ip) < hosts => Destination::Host(host_at(route.dest_ip)),
            None => Destination::Unknown,
        };
        let addresses = (route.source_ip as u64) << 32 | u64::from(route.dest_ip as u32);
        Box::new(Self {
            headers: [&bytes[..span.start], &bytes[span.end..]].concat(),
            payload,
            size: bytes.len() as u64,
            destination,
            // A switch takes it from the top three bits of the DSCP.
            priority: usize::from(route.traffic_class >> 5),
            flow_hash: mix(mix(addresses) ^ u64::from(route.udp_source)),
            is_cnp: opcode == roce_wire::opcode::CNP,
        })
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let Some(Payload { bytes, offset, .. }) = self.payload else { return self.headers };
        [&self.headers[..offset], &bytes, &self.headers[offset..]].concat()
    }
}

pub(super) fn group_address(group: usize) -> u128 {
    roce_wire::ipv4(FIRST_GROUP + group as u32)
}

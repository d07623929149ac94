//! Names the bytes of a frame, for mismatch reports.

use std::ops::Range;

use crate::frame::{ETHERNET_BYTES, VLAN_BYTES, network_layer};
use crate::headers::BTH_BYTES;
use crate::icrc::ICRC_BYTES;
use crate::opcode::{self, Extension};
use crate::pause::MAC_CONTROL;
use crate::{Encapsulation, Packet};

/// Consecutive fields, each with its size.
type Fields = &'static [(&'static str, usize)];

const IPV4: Fields = &[
    ("ip.version", 1),
    ("ip.traffic_class", 1),
    ("ip.length", 2),
    ("ip.id", 2),
    ("ip.flags", 2),
    ("ip.ttl", 1),
    ("ip.protocol", 1),
    ("ip.checksum", 2),
    ("ip.source", 4),
    ("ip.dest", 4),
];
const IPV6: Fields = &[
    ("ip.class_and_flow", 4),
    ("ip.length", 2),
    ("ip.next_header", 1),
    ("ip.hop_limit", 1),
    ("ip.source", 16),
    ("ip.dest", 16),
];
const UDP: Fields = &[("udp.source", 2), ("udp.dest", 2), ("udp.length", 2), ("udp.checksum", 2)];
const BTH: Fields = &[
    ("bth.opcode", 1),
    ("bth.flags", 1),
    ("bth.pkey", 2),
    ("bth.congestion", 1),
    ("bth.dest_qp", 3),
    ("bth.ack_request", 1),
    ("bth.psn", 3),
];

fn extension_fields(extension: Extension) -> Fields {
    match extension {
        Extension::Deth => &[("deth.qkey", 4), ("deth.reserved", 1), ("deth.source_qp", 3)],
        Extension::Reth => &[("reth.va", 8), ("reth.rkey", 4), ("reth.dma_length", 4)],
        Extension::AtomicEth => &[("atomic.va", 8), ("atomic.rkey", 4), ("atomic.swap_add", 8), ("atomic.compare", 8)],
        Extension::Aeth => &[("aeth.syndrome", 1), ("aeth.msn", 3)],
        Extension::AtomicAckEth => &[("atomic.original", 8)],
        Extension::Immediate => &[("immediate", 4)],
        Extension::Ieth => &[("ieth.rkey", 4)],
        Extension::CnpReserved => &[("cnp.reserved", 16)],
    }
}

fn packet_fields(packet: &Packet) -> Vec<(&'static str, usize)> {
    let mut fields = match packet.encapsulation() {
        Encapsulation::Ipv4 => [IPV4, UDP, BTH].concat(),
        Encapsulation::Ipv6 => [IPV6, UDP, BTH].concat(),
        Encapsulation::RoceV1 => [IPV6, BTH].concat(),
    };
    if let Ok((headers, payload)) = packet.contents() {
        fields.extend(opcode::extensions(headers.opcode).iter().flat_map(|&extension| extension_fields(extension)));
        fields.extend([("payload", payload.len()), ("pad", packet.pad())]);
    } else {
        fields.push(("payload", packet.icrc_offset() - packet.bth_offset() - BTH_BYTES));
    }
    fields.push(("icrc", ICRC_BYTES));
    fields
}

/// The name and extent of the field that holds byte `offset`. Past the frame's end it is `length`, and empty.
pub fn field_at(frame: &[u8], offset: usize) -> (&'static str, Range<usize>) {
    if offset >= frame.len() {
        return ("length", frame.len()..frame.len());
    }
    let network = network_layer(frame).ok();
    let tag = if network.is_some_and(|(_, start)| start > ETHERNET_BYTES) { VLAN_BYTES } else { 0 };
    let mut fields = vec![("eth.dest", 6), ("eth.source", 6), ("eth.vlan", tag), ("eth.type", 2)];
    if let Ok(packet) = Packet::locate(frame) {
        fields.extend(packet_fields(&packet));
    } else if network.is_some_and(|(ether_type, _)| ether_type == MAC_CONTROL) {
        fields.extend([("pfc.opcode", 2), ("pfc.enable", 2)]);
        fields.extend([("pfc.quanta", 2); 8]);
    } else {
        fields.push(("eth.payload", frame.len()));
    }
    let mut start = 0;
    for (name, size) in fields {
        if offset < start + size {
            return (name, start..frame.len().min(start + size));
        }
        start += size;
    }
    ("filler", start..frame.len())
}

//! Frames with exactly one thing wrong, aimed at a live QP.

use crate::Random;
use crate::scenario::{Junk, Service};
use rand::RngExt;
use roce_nic::side::MAX_FRAME_BYTES;
use roce_wire::{Encapsulation, Headers, MAX_PAYLOAD_BYTES, Packet, Psn, Route, build_frame, mend_checksums, opcode};

const ETHER_TYPE: usize = 12;
const IP: usize = 14;
const UDP: usize = 34;

/// A QP, and the route by which its peer reaches it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Endpoint {
    pub route: Route,
    pub qpn: u32,
    pub service: Service,
    pub qkey: u32,
    pub pkey: u16,
    /// Its group's position in the scenario.
    pub group: usize,
}

pub(super) fn flip_bit(bytes: &mut [u8], rng: &mut Random) {
    bytes[rng.random_range(0..bytes.len())] ^= 1 << rng.random_range(0..8);
}

pub(super) fn truncate(frame: &mut Vec<u8>, rng: &mut Random) {
    frame.truncate(rng.random_range(1..frame.len()));
}

pub(crate) fn make(kind: Junk, target: &Endpoint, live: &[Endpoint], rng: &mut Random) -> Vec<u8> {
    if kind == Junk::Mangled {
        return super::mangled::make(target.route, live, rng);
    }
    if kind == Junk::SideRxOversize {
        let mut frame = make(Junk::NotRoce, target, live, rng);
        frame.resize(MAX_FRAME_BYTES + (1 << rng.random_range(0..15)), rng.random());
        return frame;
    }
    let (mut route, mut bytes, variant) = (target.route, rng.random_range(0..=256), rng.random_range(0..3));
    // The parser refuses these whatever their address, and the edits below are to an untagged IPv4 frame.
    if matches!(kind, Junk::NotRoce | Junk::BadIpHeader) {
        (route.encapsulation, route.vlan) = (Encapsulation::Ipv4, 0);
    }
    let address_bits = if route.encapsulation == Encapsulation::Ipv4 { 32 } else { 128 };
    let opcodes = [opcode::WRITE_ONLY, opcode::UC | opcode::WRITE_ONLY, opcode::UD | opcode::SEND_ONLY];
    let mut headers = Headers {
        opcode: opcodes[target.service as usize],
        qkey: target.qkey,
        pkey: target.pkey,
        dest_qp: target.qpn,
        ack_request: true,
        psn: Psn::wrapping(rng.random()),
        va: rng.random(),
        rkey: rng.random(),
        dma_length: bytes as u32,
        ..Headers::default()
    };
    match (kind, variant) {
        (Junk::BadLength, 0) => (headers.opcode, bytes) = (opcode::ACKNOWLEDGE, bytes + 1),
        (Junk::BadLength, _) if variant == 1 || route.encapsulation == Encapsulation::RoceV1 => {
            bytes += MAX_PAYLOAD_BYTES + 1
        }
        (Junk::NotRoce, 0) => bytes = rng.random_range(0..9000),
        // A group's MAC address and QP, around an address that is no group's.
        (Junk::ForeignAddress, 0) if route.encapsulation == Encapsulation::Ipv4 && rng.random() => {
            route.dest_ip ^= 1 << 24;
            route.dest_mac = 0x0100_5e00_0000 | route.dest_ip as u64 & 0x7f_ffff;
            (headers.opcode, headers.dest_qp) = (opcodes[2], roce_wire::MULTICAST_QPN);
        }
        (Junk::ForeignAddress, 0) => route.dest_mac ^= 1 << rng.random_range(0..48),
        (Junk::ForeignAddress, 1) => route.dest_ip ^= 1 << rng.random_range(0..address_bits),
        (Junk::ForeignAddress, _) => route.vlan ^= 1 << rng.random_range(0..12),
        (Junk::UnknownQp, _) => {
            // A near miss often shares the live QP's slot of the table.
            while live.iter().any(|endpoint| endpoint.qpn == headers.dest_qp) {
                headers.dest_qp ^= 1 << rng.random_range(0..24);
            }
        }
        (Junk::WrongService, _) => headers.opcode = opcodes[(target.service as usize + 1 + variant % 2) % 3],
        (Junk::BadQkey, _) => headers.qkey ^= 1 << rng.random_range(0..32),
        (Junk::WrongSource, _) => route.source_ip ^= 1 << rng.random_range(0..address_bits),
        (Junk::BadPkey, _) => headers.pkey ^= 1 << rng.random_range(0..15),
        _ => {}
    }
    let payload: Vec<u8> = (0..bytes).map(|_| rng.random()).collect();
    let mut frame = build_frame(&route, &headers, &payload);
    let bth = Packet::locate(&frame).expect("it was just built").bth_offset();

    match (kind, variant) {
        (Junk::BadIpHeader, 1) => flip_bit(&mut frame[IP..=IP], rng),
        (Junk::BadIpHeader, 2) => frame[IP + 6] |= 0x20, // More fragments.
        (Junk::BadLength, 2) if route.encapsulation != Encapsulation::RoceV1 => {
            flip_bit(&mut frame[bth - 4..bth - 2], rng)
        }
        (Junk::BadVersion, _) => frame[bth + 1] |= rng.random_range(1..16),
        _ => {}
    }
    mend_checksums(&mut frame).expect("the frame is still whole RoCE");

    match (kind, variant) {
        (Junk::NotRoce, 0) => frame[ETHER_TYPE + 1] = 0x06, // ARP.
        (Junk::NotRoce, 1) => frame[IP + 9] = 6,            // TCP.
        (Junk::NotRoce, 2) => flip_bit(&mut frame[UDP + 2..UDP + 4], rng),
        (Junk::Truncated, _) => truncate(&mut frame, rng),
        (Junk::BadIcrc, _) => flip_bit(&mut frame[bth + 5..], rng),
        (Junk::BadIpHeader, 0) => flip_bit(&mut frame[IP + 10..IP + 12], rng),
        _ => {}
    }
    frame
}

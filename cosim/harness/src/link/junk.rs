//! Frames with exactly one thing wrong, aimed at a live QP.

use crate::Random;
use crate::scenario::Junk;
use rand::RngExt;
use roce_wire::{Headers, MAX_PAYLOAD_BYTES, Psn, Route, build_frame, mend_checksums, opcode};

const ETHER_TYPE: usize = 12;
const IP: usize = 14;
const UDP: usize = 34;
const BTH: usize = 42;

/// A QP, and the route by which its peer reaches it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Endpoint {
    pub route: Route,
    pub qpn: u32,
}

pub(super) fn flip_bit(bytes: &mut [u8], rng: &mut Random) {
    bytes[rng.random_range(0..bytes.len())] ^= 1 << rng.random_range(0..8);
}

pub(super) fn truncate(frame: &mut Vec<u8>, rng: &mut Random) {
    frame.truncate(rng.random_range(1..frame.len()));
}

pub(super) fn make(kind: Junk, target: &Endpoint, live: &[Endpoint], rng: &mut Random) -> Vec<u8> {
    let (mut route, mut bytes, variant) = (target.route, rng.random_range(0..=256), rng.random_range(0..3));
    let mut headers = Headers {
        opcode: opcode::WRITE_ONLY,
        pkey: 0xffff,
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
        (Junk::BadLength, 1) => bytes += MAX_PAYLOAD_BYTES + 1,
        (Junk::NotRoce, 0) => bytes = rng.random_range(0..9000),
        (Junk::ForeignAddress, 0) => route.dest_mac ^= 1 << rng.random_range(0..48),
        (Junk::ForeignAddress, _) => route.dest_ip ^= 1 << rng.random_range(0..32),
        (Junk::UnknownQp, _) => {
            // A near miss often shares the live QP's slot of the table.
            while live.iter().any(|endpoint| endpoint.qpn == headers.dest_qp) {
                headers.dest_qp ^= 1 << rng.random_range(0..24);
            }
        }
        (Junk::WrongService, 0) => headers.opcode = opcode::UD | opcode::SEND_ONLY,
        (Junk::WrongService, _) => headers.opcode |= opcode::UC,
        (Junk::WrongSource, _) => route.source_ip ^= 1 << rng.random_range(0..32),
        (Junk::BadPkey, _) => headers.pkey ^= 1 << rng.random_range(0..15),
        _ => {}
    }
    let payload: Vec<u8> = (0..bytes).map(|_| rng.random()).collect();
    let mut frame = build_frame(&route, &headers, &payload);

    match (kind, variant) {
        (Junk::BadIpHeader, 1) => flip_bit(&mut frame[IP..=IP], rng),
        (Junk::BadIpHeader, 2) => frame[IP + 6] |= 0x20, // More fragments.
        (Junk::BadLength, 2) => flip_bit(&mut frame[UDP + 4..UDP + 6], rng),
        (Junk::BadVersion, _) => frame[BTH + 1] |= rng.random_range(1..16),
        (Junk::UnsupportedEncapsulation, 0) => drop(frame.splice(ETHER_TYPE..ETHER_TYPE, [0x81, 0, 0x60, 5])),
        (Junk::UnsupportedEncapsulation, 1) => frame = behind_grh(&frame, 0x86dd, 17, UDP),
        (Junk::UnsupportedEncapsulation, 2) => frame = behind_grh(&frame, 0x8915, 0x1b, BTH),
        _ => {}
    }
    mend_checksums(&mut frame).expect("the frame is still whole RoCE");

    match (kind, variant) {
        (Junk::NotRoce, 0) => frame[ETHER_TYPE + 1] = 0x06, // ARP.
        (Junk::NotRoce, 1) => frame[IP + 9] = 6,            // TCP.
        (Junk::NotRoce, 2) => flip_bit(&mut frame[UDP + 2..UDP + 4], rng),
        (Junk::Truncated, _) => truncate(&mut frame, rng),
        (Junk::BadIcrc, _) => flip_bit(&mut frame[BTH + 5..], rng),
        (Junk::BadIpHeader, 0) => flip_bit(&mut frame[IP + 10..IP + 12], rng),
        _ => {}
    }
    frame
}

/// What `frame` holds from `start` on, behind an IPv6 header or a GRH with IPv4-mapped addresses.
fn behind_grh(frame: &[u8], ether_type: u16, next_header: u8, start: usize) -> Vec<u8> {
    let mapped = |at: usize| [&[0; 10], &[0xff; 2][..], &frame[at..at + 4]].concat();
    let [high, low] = ((frame.len() - start) as u16).to_be_bytes();
    let grh = [0x60, 0, 0, 0, high, low, next_header, 64];
    [&frame[..ETHER_TYPE], &ether_type.to_be_bytes(), &grh, &mapped(IP + 12), &mapped(IP + 16), &frame[start..]]
        .concat()
}

//! Frames of every kind with random damage, mostly behind good checksums, which only the parser has to judge.

use super::junk::{Endpoint, flip_bit};
use crate::Random;
use rand::RngExt;
use roce_wire::{Encapsulation, Headers, MULTICAST_QPN, Packet, Route};
use roce_wire::{build_frame, build_pfc, ipv4, mend_checksums, multicast_mac, opcode};

const BTH_BYTES: usize = 12;
/// Up to the enable vector, so that a damaged pause frame still pauses nothing.
const PAUSE_HEADER_BYTES: usize = 16;

pub(super) fn make(route: Route, live: &[Endpoint], rng: &mut Random) -> Vec<u8> {
    loop {
        let frame = if rng.random_ratio(1, 8) { pause(route, rng) } else { roce(route, rng) };
        let dest_qp = Packet::locate(&frame).ok().and_then(|packet| packet.contents().ok()).map(|(of, _)| of.dest_qp);
        if live.iter().all(|endpoint| Some(endpoint.qpn) != dest_qp) {
            return frame;
        }
    }
}

fn pause(route: Route, rng: &mut Random) -> Vec<u8> {
    let mut frame = build_pfc(route.source_mac, [None; 8]);
    if rng.random() {
        flip_bit(&mut frame[..PAUSE_HEADER_BYTES], rng);
    } else {
        frame.truncate(rng.random_range(12..40));
    }
    frame
}

fn roce(mut route: Route, rng: &mut Random) -> Vec<u8> {
    let opcode =
        if rng.random_ratio(1, 4) { rng.random() } else { rng.random_range(0..4) << 5 | rng.random_range(0..0x18) };
    let mut headers =
        Headers { opcode, dest_qp: rng.random_range(0..1 << 24), pkey: rng.random(), ..Headers::default() };
    [headers.va, headers.operand, headers.compare] = rng.random();
    [headers.rkey, headers.qkey, headers.dma_length, headers.immediate] = rng.random();
    if rng.random_ratio(1, 4) {
        let is_ipv4 = route.encapsulation == Encapsulation::Ipv4;
        route.dest_ip =
            if is_ipv4 { ipv4(0xe << 28 | rng.random::<u32>() >> 4) } else { 0xff << 120 | rng.random::<u128>() };
        route.dest_mac = multicast_mac(route.dest_ip).expect("that is a group's address");
        headers.dest_qp = MULTICAST_QPN;
        if rng.random_ratio(3, 4) {
            headers.opcode = opcode::UD | opcode::SEND_ONLY;
        }
    }
    let bytes = [0, 0, rng.random_range(0..8), rng.random_range(0..200)][rng.random_range(0..4)];
    let mut frame = build_frame(&route, &headers, &vec![rng.random(); bytes]);
    let bth = Packet::locate(&frame).expect("it was just built").bth_offset();

    for _ in 0..rng.random_range(0..3) {
        if rng.random_ratio(1, 4) {
            shorten(&mut frame, route.encapsulation, bth, rng.random_range(1..=24));
        } else {
            flip_bit(&mut frame[..bth + BTH_BYTES], rng);
        }
    }
    if rng.random_ratio(7, 8) {
        // Some damage leaves no checksum to mend.
        let _ = mend_checksums(&mut frame);
    }
    match rng.random_range(0..8) {
        0 | 1 => frame.truncate(rng.random_range(1..=bth + BTH_BYTES + 4)),
        2 => frame.resize(frame.len() + rng.random_range(0..70) - 4, rng.random()),
        _ => {}
    }
    frame
}

/// Takes `bytes` off each length field, so that they still agree.
fn shorten(frame: &mut [u8], encapsulation: Encapsulation, bth: usize, bytes: u16) {
    let fields_before_bth: &[usize] = match encapsulation {
        Encapsulation::Ipv4 => &[26, 4],
        Encapsulation::Ipv6 => &[44, 4],
        Encapsulation::RoceV1 => &[36],
    };
    for before in fields_before_bth {
        let field = &mut frame[bth - before..][..2];
        field.copy_from_slice(&u16::from_be_bytes([field[0], field[1]]).wrapping_sub(bytes).to_be_bytes());
    }
}

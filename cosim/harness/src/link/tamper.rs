//! A misbehaving peer: its frames keep a valid ICRC, but have one thing wrong.

use crate::Random;
use crate::scenario::Wrong;
use rand::RngExt;
use rand::seq::IndexedRandom;
use roce_wire::{MAX_PAYLOAD_BYTES, Packet, Psn, build_frame, opcode};

/// The RNR codes are the shortest, so that a run stays short.
const SYNDROMES: [u8; 12] = [0, 0x1f, 0x21, 0x22, 0x40, 0x60, 0x61, 0x62, 0x63, 0x64, 0x7f, 0x80];
const PSN_STEPS: [u32; 7] = [1, 2, u32::MAX, u32::MAX - 1, Psn::WINDOW - 1, Psn::WINDOW, Psn::WINDOW + 1];

/// `None` if the frame has no such field.
pub(super) fn spoil(frame: &[u8], wrong: Wrong, rng: &mut Random) -> Option<Vec<u8>> {
    let packet = Packet::locate(frame).ok()?;
    let (mut headers, payload) = packet.contents().ok()?;
    let (mut route, mut payload) = (packet.route(), frame[payload].to_vec());
    let near = |value: u64, bits: u32, rng: &mut Random| match rng.random_range(0..4) {
        0 => value.wrapping_add(1),
        1 => value.wrapping_sub(1),
        _ => value ^ 1 << rng.random_range(0..bits),
    };
    match wrong {
        Wrong::Opcode => headers.opcode = headers.opcode & opcode::SERVICE | rng.random_range(0..=0x18),
        Wrong::Service => headers.opcode ^= rng.random_range(1..8) << 5,
        Wrong::Psn => headers.psn = headers.psn.advance(*PSN_STEPS.choose(rng)?),
        Wrong::Length => {
            let length = payload.len();
            let lengths = [0, 1, length / 2, length.saturating_sub(1), length + 1, length + 4, 2 * length, 256, 1024];
            payload.resize(MAX_PAYLOAD_BYTES.min(*lengths.choose(rng)?), rng.random());
        }
        Wrong::DmaLength if rng.random_ratio(1, 4) => {
            headers.dma_length = *[0, 1 << 31, (1 << 31) + 1, u32::MAX].choose(rng)?
        }
        Wrong::DmaLength => headers.dma_length = near(headers.dma_length.into(), 32, rng) as u32,
        Wrong::Address => headers.va = near(headers.va, 64, rng),
        Wrong::Key => {
            let bit = 1 << rng.random_range(0..32);
            [&mut headers.rkey, &mut headers.qkey, &mut headers.immediate].into_iter().for_each(|key| *key ^= bit);
        }
        Wrong::Partition => headers.pkey ^= 1 << rng.random_range(0..16),
        Wrong::Source => route.source_ip ^= 1 << rng.random_range(0..32),
        Wrong::Syndrome if opcode::has_aeth(headers.opcode) => {
            (headers.opcode, headers.syndrome) = (opcode::ACKNOWLEDGE, *SYNDROMES.choose(rng)?)
        }
        Wrong::AckRequest => headers.ack_request ^= true,
        Wrong::Syndrome | Wrong::Order | Wrong::Repeat => return None,
    }
    if !opcode::allows_payload(headers.opcode) && wrong != Wrong::Length {
        payload.clear();
    }
    Some(build_frame(&route, &headers, &payload)).filter(|spoilt| spoilt != frame)
}

//! What a request packet needs of its responder.

use roce_layout::ParsedFrame;
use roce_transport::MAX_MESSAGE;
use roce_wire::opcode::{self, *};

pub(super) const ATOMIC_BYTES: u32 = 8;

/// Each but `Send` needs its own right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Send,
    Write,
    Read,
    Atomic,
}

impl Verb {
    pub fn of(packet: &ParsedFrame) -> Option<Self> {
        match (packet.opcode, packet.opcode & !SERVICE) {
            (_, ..=SEND_ONLY_IMMEDIATE) | (SEND_LAST_INVALIDATE | SEND_ONLY_INVALIDATE, _) => Some(Self::Send),
            (_, ..=WRITE_ONLY_IMMEDIATE) => Some(Self::Write),
            (READ_REQUEST, _) => Some(Self::Read),
            (COMPARE_SWAP | FETCH_ADD, _) => Some(Self::Atomic),
            _ => None,
        }
    }
}

pub(super) fn begins_message(packet: &ParsedFrame) -> bool {
    !matches!(
        packet.opcode & !SERVICE,
        SEND_MIDDLE..=SEND_LAST_IMMEDIATE | WRITE_MIDDLE..=WRITE_LAST_IMMEDIATE | SEND_LAST_INVALIDATE
    )
}

/// A SEND claims its receive with its first packet, a WRITE with its immediate data.
pub(super) fn claims_receive(packet: &ParsedFrame) -> bool {
    if Verb::of(packet) == Some(Verb::Send) { begins_message(packet) } else { opcode::has_immediate(packet.opcode) }
}

/// The PSN count of a packet, or of a READ's responses.
pub(super) fn psns(packet: &ParsedFrame, mtu: u32) -> u32 {
    if packet.opcode == READ_REQUEST { packet.dma_length.div_ceil(mtu).max(1) } else { 1 }
}

/// The first and last address of some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub first: u64,
    pub last: u64,
}

impl Span {
    /// What a RETH or AtomicETH names, if that is some memory and a responder could grant it.
    pub fn of(packet: &ParsedFrame) -> Option<Self> {
        let length = if Verb::of(packet) == Some(Verb::Atomic) { ATOMIC_BYTES } else { packet.dma_length };
        let length = Some(length).filter(|length| (1..=MAX_MESSAGE).contains(length))?;
        Some(Self { first: packet.va, last: packet.va.checked_add(u64::from(length) - 1)? })
    }

    pub fn bytes(self) -> u64 {
        self.last - self.first + 1
    }
}

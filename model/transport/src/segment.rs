//! A run of packets that a QP sends in one step.

use roce_layout::QpConfig;
use roce_wire::{Headers, Psn, opcode};

pub const MAX_MESSAGE: u32 = 1 << 31;
/// What a packet costs beside its payload, from the preamble to the gap.
pub const WIRE_OVERHEAD: u32 = 82;

/// The packets, and so the PSNs, that a message takes.
pub fn packet_count(length: u32, mtu_log: u8) -> u32 {
    length.div_ceil(1 << mtu_log).max(1)
}

/// The word that a SEND's last packet carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trailer {
    Immediate(u32),
    Invalidate(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Send { trailer: Option<Trailer>, qkey: u32 },
    Write { va: u64, rkey: u32, length: u32, immediate: Option<u32> },
    ReadRequest { va: u64, rkey: u32, length: u32 },
    ReadResponse { msn: u32 },
    Atomic { va: u64, rkey: u32, operand: u64, compare: Option<u64> },
    AtomicResponse { msn: u32, original: u64 },
    Acknowledge { syndrome: u8, msn: u32 },
    Cnp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub message: Message,
    pub psn: Psn,
    /// Where its payload lies in the message's buffer.
    pub offset: u32,
    pub bytes: u32,
    pub ends_message: bool,
    pub solicited: bool,
}

impl Segment {
    /// One packet with no payload.
    pub(crate) fn bare(message: Message, psn: Psn) -> Self {
        Self { message, psn, offset: 0, bytes: 0, ends_message: true, solicited: false }
    }

    pub fn wire_bytes(&self, config: &QpConfig) -> u32 {
        self.bytes + WIRE_OVERHEAD * self.packets(config)
    }

    pub fn packets(&self, config: &QpConfig) -> u32 {
        packet_count(self.bytes, config.mtu_log)
    }

    /// The headers of one packet, and its payload's range within the message's buffer.
    pub fn packet(&self, config: &QpConfig, number: u32) -> (Headers, std::ops::Range<u32>) {
        let start = self.offset + (number << config.mtu_log);
        let end = (self.offset + self.bytes).min(start + (1 << config.mtu_log));
        let ends_segment = number + 1 == self.packets(config);
        let (first, last) = (start == 0, ends_segment && self.ends_message);
        let place = |[on_first, middle, on_last, only]: [u8; 4]| match (first, last) {
            (true, false) => on_first,
            (false, false) => middle,
            (false, true) => on_last,
            (true, true) => only,
        };
        let common = Headers {
            pkey: config.pkey,
            dest_qp: config.peer_qpn,
            psn: self.psn.advance(number),
            ..Headers::default()
        };
        use opcode::*;
        let service = (config.service as u8) << 5;
        let headers = match self.message {
            Message::Send { trailer, qkey } => Headers {
                opcode: service
                    | place(match trailer {
                        Some(Trailer::Immediate(_)) => {
                            [SEND_FIRST, SEND_MIDDLE, SEND_LAST_IMMEDIATE, SEND_ONLY_IMMEDIATE]
                        }
                        Some(Trailer::Invalidate(_)) => {
                            [SEND_FIRST, SEND_MIDDLE, SEND_LAST_INVALIDATE, SEND_ONLY_INVALIDATE]
                        }
                        None => [SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY],
                    }),
                solicited: self.solicited && last,
                ack_request: ends_segment && service == RC,
                immediate: trailer.map_or(0, |(Trailer::Immediate(word) | Trailer::Invalidate(word))| word),
                qkey,
                source_qp: config.qpn,
                ..common
            },
            Message::Write { va, rkey, length, immediate } => Headers {
                opcode: service
                    | place(match immediate {
                        Some(_) => [WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST_IMMEDIATE, WRITE_ONLY_IMMEDIATE],
                        None => [WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_ONLY],
                    }),
                solicited: self.solicited && last && immediate.is_some(),
                ack_request: ends_segment && service == RC,
                va,
                rkey,
                dma_length: length,
                immediate: immediate.unwrap_or(0),
                ..common
            },
            Message::ReadRequest { va, rkey, length } => {
                Headers { opcode: READ_REQUEST, ack_request: true, va, rkey, dma_length: length, ..common }
            }
            Message::ReadResponse { msn } => Headers {
                opcode: place([READ_RESPONSE_FIRST, READ_RESPONSE_MIDDLE, READ_RESPONSE_LAST, READ_RESPONSE_ONLY]),
                syndrome: crate::syndrome::ACK,
                msn,
                ..common
            },
            Message::Acknowledge { syndrome, msn } => Headers { opcode: ACKNOWLEDGE, syndrome, msn, ..common },
            Message::Atomic { va, rkey, operand, compare } => {
                let opcode = if compare.is_some() { COMPARE_SWAP } else { FETCH_ADD };
                Headers { opcode, ack_request: true, va, rkey, operand, compare: compare.unwrap_or(0), ..common }
            }
            Message::AtomicResponse { msn, original } => {
                Headers { opcode: ATOMIC_ACKNOWLEDGE, syndrome: crate::syndrome::ACK, msn, operand: original, ..common }
            }
            Message::Cnp => Headers { opcode: CNP, ..common },
        };
        (headers, start..end)
    }
}

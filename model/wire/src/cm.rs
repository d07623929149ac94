//! Connection management's messages, which QP 1 carries.

use crate::{Headers, opcode};

pub const QPN: u32 = 1;
pub const QKEY: u32 = 0x8001_0000;
pub const BYTES: usize = 256;
/// The base version, the management class and its version, and the method.
const START: [u8; 4] = [1, 7, 2, 3];
const HEADER_BITS: usize = 8 * 24;

pub const REQ: u64 = 0x10;
pub const REJ: u64 = 0x12;
pub const REP: u64 = 0x13;
pub const RTU: u64 = 0x14;
pub const DREQ: u64 = 0x15;
pub const DREP: u64 = 0x16;

/// A big-endian field of up to 64 bits.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    first_bit: usize,
    bits: usize,
}

/// By its byte after the management header, and its first bit there, counting from the most significant.
pub const fn field(byte: usize, bit: usize, bits: usize) -> Field {
    Field { first_bit: HEADER_BITS + 8 * byte + bit, bits }
}

pub const TRANSACTION: Field = Field { first_bit: 64, bits: 64 };
pub const ATTRIBUTE: Field = Field { first_bit: 128, bits: 16 };
pub const REQ_QPN: Field = field(32, 0, 24);
pub const REP_QPN: Field = field(12, 0, 24);

#[derive(Clone, Debug)]
pub struct Message(pub [u8; BYTES]);

impl Message {
    pub fn new(attribute: u64) -> Self {
        let mut bytes = [0; BYTES];
        bytes[..START.len()].copy_from_slice(&START);
        Self(bytes).with(ATTRIBUTE, attribute)
    }

    pub fn parse(payload: &[u8]) -> Option<Self> {
        payload.try_into().ok().filter(|_| payload.starts_with(&START)).map(Self)
    }

    /// The message of a packet, if it is one.
    pub fn of(headers: &Headers, payload: &[u8]) -> Option<Self> {
        (headers.opcode == opcode::UD | opcode::SEND_ONLY && headers.dest_qp == QPN).then(|| Self::parse(payload))?
    }

    pub fn get(&self, Field { first_bit, bits }: Field) -> u64 {
        (first_bit..first_bit + bits).fold(0, |value, at| value << 1 | u64::from(self.0[at / 8] >> (7 - at % 8) & 1))
    }

    /// The field must still be zero.
    pub fn with(mut self, Field { first_bit, bits }: Field, value: u64) -> Self {
        for (weight, at) in (first_bit..first_bit + bits).rev().enumerate() {
            self.0[at / 8] |= ((value >> weight & 1) as u8) << (7 - at % 8);
        }
        self
    }

    pub fn name(&self) -> &'static str {
        let names = ["REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP"];
        names.get(self.get(ATTRIBUTE).wrapping_sub(REQ) as usize).unwrap_or(&"message")
    }
}

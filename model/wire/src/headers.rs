//! The transport headers: their bytes, and the values that they carry.

use deku::prelude::*;

use crate::Psn;
use crate::opcode::{self, Extension};

pub(crate) const BTH_BYTES: usize = 12;

/// What a packet's transport headers say. The opcode decides which extension headers exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headers {
    pub opcode: u8,
    pub solicited: bool,
    pub pkey: u16,
    pub dest_qp: u32,
    pub ack_request: bool,
    pub psn: Psn,
    /// From the RETH or AtomicETH, as is `rkey`.
    pub va: u64,
    pub rkey: u32,
    pub dma_length: u32,
    pub syndrome: u8,
    pub msn: u32,
    /// ImmDt or IETH, the first byte on the wire in bits 31:24.
    pub immediate: u32,
    /// The value to swap or add, or the AtomicAckETH.
    pub operand: u64,
    pub compare: u64,
    pub qkey: u32,
    pub source_qp: u32,
}

// Fields are whole bytes: deku's bit fields are a hundred times slower.
#[derive(Clone, Copy, Debug, DekuRead, DekuWrite)]
#[deku(endian = "big")]
pub(crate) struct Bth {
    opcode: u8,
    flags: u8,
    pkey: u16,
    congestion_and_qp: u32,
    ack_and_psn: u32,
}

#[derive(DekuRead, DekuWrite)]
#[deku(endian = "big")]
struct Reth {
    va: u64,
    rkey: u32,
    dma_length: u32,
}

#[derive(DekuRead, DekuWrite)]
#[deku(endian = "big")]
struct AtomicEth {
    va: u64,
    rkey: u32,
    operand: u64,
    compare: u64,
}

#[derive(DekuRead, DekuWrite)]
#[deku(endian = "big")]
struct AtomicAckEth(u64);

#[derive(DekuRead, DekuWrite)]
#[deku(endian = "big")]
struct Deth {
    qkey: u32,
    source_qp: u32,
}

/// An AETH, ImmDt or IETH.
#[derive(DekuRead, DekuWrite)]
#[deku(endian = "big")]
struct Word(u32);

const SOLICITED: u8 = 0x80;
const MIG_REQ: u8 = 0x40;
const BECN: u32 = 1 << 30;
const LOW_24: u32 = (1 << 24) - 1;

fn read<'a, T: DekuContainerRead<'a>>(bytes: &'a [u8]) -> T {
    T::from_bytes((bytes, 0)).expect("the caller checked the length").1
}

fn write(header: impl DekuContainerWrite, bytes: &mut [u8]) {
    header.to_slice(bytes).expect("the caller made room");
}

impl Bth {
    pub(crate) fn read(bytes: &[u8]) -> Self {
        read(bytes)
    }

    pub(crate) fn pad(self) -> usize {
        usize::from(self.flags >> 4 & 3)
    }

    pub(crate) fn version(self) -> u8 {
        self.flags & 0xf
    }

    pub(crate) fn headers(self) -> Headers {
        Headers {
            opcode: self.opcode,
            solicited: self.flags & SOLICITED != 0,
            pkey: self.pkey,
            dest_qp: self.congestion_and_qp & LOW_24,
            ack_request: self.ack_and_psn >> 31 != 0,
            psn: Psn::wrapping(self.ack_and_psn),
            ..Headers::default()
        }
    }
}

impl Headers {
    /// Adds the fields of the extension headers, all of which `bytes` must hold.
    pub(crate) fn with_extensions(mut self, mut bytes: &[u8]) -> Self {
        for extension in opcode::extensions(self.opcode) {
            match extension {
                Extension::Reth => Reth { va: self.va, rkey: self.rkey, dma_length: self.dma_length } = read(bytes),
                Extension::AtomicEth => {
                    AtomicEth { va: self.va, rkey: self.rkey, operand: self.operand, compare: self.compare } =
                        read(bytes)
                }
                Extension::Aeth => {
                    let Word(aeth) = read(bytes);
                    (self.syndrome, self.msn) = ((aeth >> 24) as u8, aeth & LOW_24);
                }
                Extension::Immediate | Extension::Ieth => Word(self.immediate) = read(bytes),
                Extension::AtomicAckEth => AtomicAckEth(self.operand) = read(bytes),
                Extension::Deth => {
                    let Deth { qkey, source_qp } = read(bytes);
                    (self.qkey, self.source_qp) = (qkey, source_qp & LOW_24);
                }
                Extension::CnpReserved => {}
            }
            bytes = &bytes[extension.bytes()..];
        }
        self
    }

    /// Writes the BTH and the extension headers over zeros.
    pub(crate) fn write(&self, pad: usize, bytes: &mut [u8]) {
        let (migration, congestion) = if self.opcode == opcode::CNP { (0, BECN) } else { (MIG_REQ, 0) };
        let bth = Bth {
            opcode: self.opcode,
            flags: if self.solicited { SOLICITED } else { 0 } | migration | (pad as u8) << 4,
            pkey: self.pkey,
            congestion_and_qp: congestion | self.dest_qp & LOW_24,
            ack_and_psn: u32::from(self.ack_request) << 31 | self.psn.get(),
        };
        write(bth, bytes);
        let mut bytes = &mut bytes[BTH_BYTES..];
        for extension in opcode::extensions(self.opcode) {
            match extension {
                Extension::Reth => write(Reth { va: self.va, rkey: self.rkey, dma_length: self.dma_length }, bytes),
                Extension::AtomicEth => write(
                    AtomicEth { va: self.va, rkey: self.rkey, operand: self.operand, compare: self.compare },
                    bytes,
                ),
                Extension::Aeth => write(Word(u32::from(self.syndrome) << 24 | self.msn & LOW_24), bytes),
                Extension::Immediate | Extension::Ieth => write(Word(self.immediate), bytes),
                Extension::AtomicAckEth => write(AtomicAckEth(self.operand), bytes),
                Extension::Deth => write(Deth { qkey: self.qkey, source_qp: self.source_qp & LOW_24 }, bytes),
                Extension::CnpReserved => {}
            }
            bytes = &mut bytes[extension.bytes()..];
        }
    }
}

//! AETH syndromes.

use roce_layout::Status;

/// An ACK that gives no credit count.
pub const ACK: u8 = 0x1f;
pub const RNR: u8 = 0x20;
pub const SEQUENCE: u8 = 0x60;
pub const INVALID_REQUEST: u8 = 0x61;
pub const REMOTE_ACCESS: u8 = 0x62;
pub const REMOTE_OPERATION: u8 = 0x63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syndrome {
    Ack,
    Rnr { ticks: u64 },
    Sequence,
    Fatal(Status),
    Reserved,
}

impl From<u8> for Syndrome {
    fn from(code: u8) -> Self {
        match code {
            0x00..=0x1f => Self::Ack,
            0x20..=0x3f => Self::Rnr { ticks: 10 * RNR_WAIT_10_US[usize::from(code - RNR)] },
            SEQUENCE => Self::Sequence,
            INVALID_REQUEST => Self::Fatal(Status::RemInvReqErr),
            REMOTE_ACCESS => Self::Fatal(Status::RemAccessErr),
            REMOTE_OPERATION => Self::Fatal(Status::RemOpErr),
            _ => Self::Reserved,
        }
    }
}

/// Ten ticks of 1.024 µs stand for each 10 µs, which errs on the allowed side.
const RNR_WAIT_10_US: [u64; 32] = [
    65536, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096,
    6144, 8192, 12288, 16384, 24576, 32768, 49152,
];

//! RoCE headers, ICRC, frames and capture files.

mod build;
pub mod capture;
pub mod cm;
mod describe;
mod fields;
mod frame;
mod headers;
mod icrc;
mod multicast;
pub mod opcode;
mod pause;
mod psn;

pub use build::{Route, build_frame, build_frame_around, ipv4, mark_congestion, mend_checksums};
pub use describe::{Address, describe};
pub use fields::field_at;
pub use frame::{Encapsulation, FrameError, IpError, LengthError, Packet};
pub use headers::Headers;
pub use multicast::{MULTICAST_QPN, multicast_mac};
pub use pause::{build_pause, build_pfc, parse_pause};
pub use psn::Psn;

/// RoCEv2's UDP destination port.
pub const ROCE_PORT: u16 = 4791;
/// Ethernet's shortest frame, without the FCS.
pub const MIN_FRAME_BYTES: usize = 60;
/// What a frame takes on the wire beyond its bytes: preamble, FCS and the gap.
pub const FRAME_OVERHEAD_BYTES: usize = 24;
/// The largest path MTU.
pub const MAX_PAYLOAD_BYTES: usize = 4096;

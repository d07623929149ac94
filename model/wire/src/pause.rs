//! PAUSE and priority flow control frames.

use etherparse::EtherType;

use crate::MIN_FRAME_BYTES;
use crate::build::ethernet_header;
use crate::frame::be16;

pub(crate) const MAC_CONTROL: EtherType = EtherType(0x8808);
const PAUSE_ADDRESS: u64 = 0x0180_c200_0001;
const PAUSE: u16 = 0x0001;
const PFC: u16 = 0x0101;
/// Through the last priority's quanta.
const PFC_BYTES: usize = 34;

/// A PFC frame that pauses each priority that has quanta, or resumes it if they are zero.
pub fn build_pfc(source_mac: u64, quanta: [Option<u16>; 8]) -> Vec<u8> {
    let enable = quanta.iter().rev().fold(0, |vector, time| vector << 1 | u16::from(time.is_some()));
    control_frame(source_mac, [PFC, enable].into_iter().chain(quanta.map(Option::unwrap_or_default)))
}

/// A PAUSE frame, which stops the whole link.
pub fn build_pause(source_mac: u64, quanta: u16) -> Vec<u8> {
    control_frame(source_mac, [PAUSE, quanta].into_iter())
}

fn control_frame(source_mac: u64, words: impl Iterator<Item = u16>) -> Vec<u8> {
    let mut frame = Vec::with_capacity(MIN_FRAME_BYTES);
    frame.extend(ethernet_header(source_mac, PAUSE_ADDRESS, MAC_CONTROL));
    frame.extend(words.flat_map(u16::to_be_bytes));
    frame.resize(MIN_FRAME_BYTES, 0);
    frame
}

/// The quanta of each priority that a pause frame names. PAUSE names all eight.
pub fn parse_pause(frame: &[u8]) -> Option<[Option<u16>; 8]> {
    if frame.len() < PFC_BYTES || be16(frame, 12) != MAC_CONTROL.0 || frame[..6] != PAUSE_ADDRESS.to_be_bytes()[2..] {
        return None;
    }
    let argument = be16(frame, 16);
    match be16(frame, 14) {
        PAUSE => Some([Some(argument); 8]),
        PFC => Some(std::array::from_fn(|n| (argument >> n & 1 != 0).then(|| be16(frame, 18 + 2 * n)))),
        _ => None,
    }
}

/// A MAC control frame has only one possible destination, which a capture may have left out.
pub(crate) fn address_if_control(header: &mut [u8]) {
    if be16(header, 12) == MAC_CONTROL.0 {
        header[..6].copy_from_slice(&PAUSE_ADDRESS.to_be_bytes()[2..]);
    }
}

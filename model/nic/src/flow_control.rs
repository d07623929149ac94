//! Obeying pause frames.

use roce_layout::Settings;

const QUANTUM_BITS: u64 = 512;

/// How many cycles a pause of `quanta` lasts.
pub fn pause_cycles(quanta: u16, settings: &Settings) -> u64 {
    (u64::from(quanta) * QUANTUM_BITS).div_ceil(settings.link_bits.max(1).into())
}

/// The lossless priorities that a pause frame names, each with the cycles that it must wait.
pub fn pauses(frame: &[u8], settings: &Settings) -> impl Iterator<Item = (usize, u64)> + use<> {
    let settings = *settings;
    let quanta = roce_wire::parse_pause(frame).unwrap_or_default();
    (0..8)
        .filter(move |priority| settings.pfc_enable >> priority & 1 == 1)
        .filter_map(move |priority| Some((priority, pause_cycles(quanta[priority]?, &settings))))
}

/// The space that a frame takes in the receive buffer.
pub fn buffer_space(frame_bytes: usize, bus_bytes: usize) -> u64 {
    const SMALLEST_FRAME: usize = 128;
    frame_bytes.next_multiple_of(bus_bytes).max(SMALLEST_FRAME) as u64
}

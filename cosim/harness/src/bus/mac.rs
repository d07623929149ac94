//! The MAC: two AXI4-Streams, each paced by the link's rate.

use super::stream::StreamRules;
use super::{Beat, append_lanes};
use crate::fail::ensure;
use crate::observer::{Observer, Verdict};
use crate::{Block, Failure, Random};
use roce_wire::{FRAME_OVERHEAD_BYTES, MIN_FRAME_BYTES};
use std::collections::VecDeque;

/// A frame that a NIC has sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SentFrame {
    /// The cycle in which it started on the wire.
    pub started: u64,
    pub bytes: Vec<u8>,
}

/// One direction of a link, as a budget of bits.
#[derive(Clone, Copy)]
pub(crate) struct Wire {
    bits_per_cycle: u64,
    bus_bytes: usize,
    /// In bit times.
    busy_until: u64,
    free_at: u64,
}

impl Wire {
    pub fn new(bits_per_cycle: u16, bus_bytes: usize) -> Self {
        Self { bits_per_cycle: bits_per_cycle.into(), bus_bytes, busy_until: 0, free_at: 0 }
    }

    /// The first cycle in which it can take more.
    pub fn free_at(&self) -> u64 {
        self.free_at
    }

    /// A frame takes its time on the wire, or a cycle for each beat if that is longer.
    pub fn carry_frame(&mut self, cycle: u64, bytes: usize) {
        let beats = bytes.div_ceil(self.bus_bytes) as u64;
        self.carry(
            cycle,
            (8 * (bytes.max(MIN_FRAME_BYTES) + FRAME_OVERHEAD_BYTES) as u64).max(beats * self.bits_per_cycle),
        );
    }

    pub fn carry(&mut self, cycle: u64, bits: u64) {
        self.busy_until = self.busy_until.max(cycle * self.bits_per_cycle) + bits;
        self.free_at = self.busy_until / self.bits_per_cycle;
    }
}

/// Feeds frames to the NIC, which cannot stall them.
pub(crate) struct MacRx {
    pub wire: Wire,
    rng: Random,
    /// Each with the MAC's error flag.
    frames: VecDeque<(Vec<u8>, bool)>,
    bytes_driven: usize,
}

impl MacRx {
    pub fn new(wire: Wire, rng: Random) -> Self {
        Self { wire, rng, frames: VecDeque::new(), bytes_driven: 0 }
    }

    /// A frame of no bytes has no beat, so the NIC never sees it.
    pub fn push(&mut self, frame: Vec<u8>, mac_error: bool) {
        if !frame.is_empty() {
            self.frames.push_back((frame, mac_error));
        }
    }

    /// This cycle's beat and `tuser`.
    #[inline(always)]
    pub fn drive(&mut self, cycle: u64, observer: &mut impl Observer) -> Result<Option<(Beat, bool)>, Box<Failure>> {
        let Some((frame, mac_error)) = self.frames.front() else { return Ok(None) };
        if self.bytes_driven == 0 {
            if self.wire.free_at() > cycle {
                return Ok(None);
            }
            self.wire.carry_frame(cycle, frame.len());
            observer.frame_arriving(frame, *mac_error)?;
        }
        let beat = Beat::of_frame(frame, self.bytes_driven, self.wire.bus_bytes, &mut self.rng);
        let error = beat.last && *mac_error;
        self.bytes_driven = if beat.last { 0 } else { self.bytes_driven + self.wire.bus_bytes };
        if beat.last {
            self.frames.pop_front();
        }
        Ok(Some((beat, error)))
    }

    pub fn is_idle(&self) -> bool {
        self.frames.is_empty()
    }
}

/// Takes frames from the NIC.
pub(crate) struct MacTx {
    pub wire: Wire,
    stream: StreamRules,
    pub in_progress: Option<SentFrame>,
    pub sent: VecDeque<SentFrame>,
    /// In the last cycle it would have taken a beat, and had none.
    pub was_idle: bool,
    /// A guess at the next frame's.
    last_length: usize,
}

impl MacTx {
    pub fn new(wire: Wire) -> Self {
        Self {
            wire,
            stream: StreamRules::new("tx", wire.bus_bytes, false),
            in_progress: None,
            sent: VecDeque::new(),
            was_idle: false,
            last_length: 0,
        }
    }

    pub fn is_ready(&self, cycle: u64) -> bool {
        self.wire.free_at() <= cycle
    }

    #[inline(always)]
    pub fn sample(&mut self, cycle: u64, offer: Option<Beat>, observer: &mut impl Observer) -> Verdict {
        self.was_idle = offer.is_none() && self.is_ready(cycle);
        let Some((beat, bytes)) = self.stream.take(cycle, offer.as_ref(), self.is_ready(cycle))? else { return Ok(()) };
        if self.in_progress.is_none() {
            observer.frame_started()?;
        }
        let frame = self.in_progress.get_or_insert_with(|| SentFrame {
            started: cycle,
            bytes: Vec::with_capacity(if beat.last { bytes } else { self.last_length }),
        });
        append_lanes(&mut frame.bytes, &beat.data[..bytes]);
        self.wire.carry(cycle, 8 * (bytes + if beat.last { FRAME_OVERHEAD_BYTES } else { 0 }) as u64);
        if let Some(frame) = self.in_progress.take_if(|_| beat.last) {
            ensure(frame.bytes.len() >= MIN_FRAME_BYTES, cycle, Block::Wire, || {
                "tx: a frame is shorter than 60 bytes".into()
            })?;
            observer.frame_sent(&frame.bytes)?;
            self.last_length = frame.bytes.len();
            self.sent.push_back(frame);
        }
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.stream.is_idle()
    }
}

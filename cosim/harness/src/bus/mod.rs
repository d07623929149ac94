//! The other end of each of the NIC's buses, with monitors for the buses' rules.
//!
//! In each cycle a driver first gives its inputs, and then samples the outputs as plain values. No output of our NIC
//! depends combinationally on an input, so it needs no evaluation between the two. Only `pins` knows the simulator.

mod axi_read;
mod axi_write;
mod axil;
mod clocks;
mod handshake;
mod mac;
mod memory;
mod outstanding;
mod pins;
mod stream;
#[cfg(test)]
mod tests;

pub(crate) use axi_read::ReadSlave;
pub(crate) use axi_write::WriteSlave;
pub(crate) use axil::RegisterMaster;
pub(crate) use clocks::{Clocks, Domains};
pub use mac::SentFrame;
pub(crate) use mac::{MacRx, MacTx, Wire};
pub(crate) use memory::Memory;
pub(crate) use pins::{Board, MemoryPorts, NicPorts, RegisterPorts, StreamIn, StreamOut};
pub(crate) use stream::{Consumer, Producer};

use crate::fail::ensure;
use crate::observer::Verdict;
use crate::scenario::Host;
use crate::{Block, Random};
use rand::{Rng, RngExt};

pub(crate) const MAX_BUS_BYTES: usize = 128;
const USUAL_BUS_BYTES: usize = 64;
const OKAY: u8 = 0;

/// What all of one NIC's bus drivers share.
#[derive(Clone)]
pub(crate) struct BusConfig {
    pub bytes: usize,
    pub host: Host,
    /// The most cycles that the NIC may keep a bus waiting.
    pub patience: u64,
}

/// Decides which of one direction's bursts get an error response.
#[derive(Default)]
pub(crate) struct Faults {
    /// The next burst with this ID does, unless it is for a region's page.
    pub doomed_id: Option<u8>,
}

impl Faults {
    /// OKAY, or else SLVERR or DECERR.
    fn response(&mut self, id: u8, address: u64, host: &impl Memory, rng: &mut Random) -> u8 {
        let is_doomed = self.doomed_id.take_if(|doomed| *doomed == id && !host.is_user_memory(address)).is_some();
        if is_doomed || host.bytes().is_broken(address) { rng.random_range(2..=3) } else { OKAY }
    }
}

/// Whether a channel that stalls with this chance moves in this cycle.
fn moves(rng: &mut Random, stall: f64) -> bool {
    stall == 0.0 || !rng.random_bool(stall)
}

/// One beat of write data, read data or a stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Beat {
    pub data: [u8; MAX_BUS_BYTES],
    /// `wstrb` or `tkeep`.
    pub lanes: u128,
    pub last: bool,
}

impl Beat {
    /// The beat of a stream that starts at `offset` of its frame.
    #[inline(always)]
    fn of_frame(frame: &[u8], offset: usize, bus_bytes: usize, rng: &mut Random) -> Self {
        let end = frame.len().min(offset + bus_bytes);
        Self::among_garbage(&frame[offset..end], 0, end == frame.len(), bus_bytes, rng)
    }

    /// `bytes` from lane `first` on, and garbage in every other lane.
    #[inline(always)]
    fn among_garbage(bytes: &[u8], first: usize, last: bool, bus_bytes: usize, rng: &mut Random) -> Self {
        let mut data = [0; MAX_BUS_BYTES];
        if bytes.len() < bus_bytes {
            rng.fill_bytes(&mut data[..bus_bytes]);
        }
        copy_lanes(&mut data[first..][..bytes.len()], bytes);
        Self { data, lanes: lane_mask(first, bytes.len()), last }
    }
}

/// Unused lanes may change.
impl PartialEq for Beat {
    fn eq(&self, other: &Self) -> bool {
        let same = |lane: usize| self.lanes >> lane & 1 == 0 || self.data[lane] == other.data[lane];
        (self.lanes, self.last) == (other.lanes, other.last)
            && (self.data == other.data || (0..MAX_BUS_BYTES).all(same))
    }
}

/// A call to `memcpy` takes longer than copying the usual beat. The compiler would merge the two arms into one.
#[inline(always)]
fn copy_lanes(to: &mut [u8], from: &[u8]) {
    match (to.as_mut_array::<USUAL_BUS_BYTES>(), from.as_array()) {
        (Some(to), Some(from)) => *to = *from,
        _ => apart(|| to.copy_from_slice(from)),
    }
}

#[inline(always)]
fn append_lanes(to: &mut Vec<u8>, from: &[u8]) {
    match from.as_array::<USUAL_BUS_BYTES>() {
        Some(from) => to.extend_from_slice(from),
        None => apart(|| to.extend_from_slice(from)),
    }
}

#[inline(never)]
fn apart(work: impl FnOnce()) {
    work();
}

fn lane_mask(first: usize, count: usize) -> u128 {
    u128::MAX.checked_shr((128 - count) as u32).unwrap_or(0) << first
}

/// The AR or AW channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Burst {
    pub id: u8,
    pub address: u64,
    pub beats: usize,
    pub beat_bytes: usize,
    pub incrementing: bool,
}

impl Burst {
    /// AXI lets a burst start in the middle of a transfer, which then covers the same lanes.
    pub fn aligned(self) -> Self {
        Self { address: self.address - self.address % self.beat_bytes as u64, ..self }
    }

    fn bytes(&self) -> usize {
        self.beats * self.beat_bytes
    }

    /// The lane of the first byte of a beat.
    fn lane(&self, beat: usize, bus_bytes: usize) -> usize {
        (self.address as usize + beat * self.beat_bytes) % bus_bytes
    }

    fn check(&self, cycle: u64, channel: &str, bus_bytes: usize) -> Verdict {
        let rule = |holds, broken| ensure(holds, cycle, Block::Dma, || format!("{channel}: {self} {broken}"));
        rule(self.incrementing, "is not INCR")?;
        rule(self.beat_bytes <= bus_bytes, "is wider than the bus")?;
        rule(self.address.is_multiple_of(self.beat_bytes as u64), "is not aligned to its transfer size")?;
        rule(self.address as usize % 4096 + self.bytes() <= 4096, "crosses a 4 KiB boundary")
    }
}

impl std::fmt::Display for Burst {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { id, address, beats, beat_bytes, .. } = self;
        write!(f, "the burst of {beats} x {beat_bytes} bytes at {address:#x} with ID {id}")
    }
}

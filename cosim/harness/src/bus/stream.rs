//! The rules of an AXI4-Stream of frames that the NIC drives.

use super::handshake::Steady;
use super::{Beat, lane_mask};
use crate::fail::ensure;
use crate::{Block, Failure};
use roce_nic::side::MAX_FRAME_BYTES;

pub(super) struct StreamRules {
    name: &'static str,
    bus_bytes: usize,
    steady: Steady<Beat>,
    /// Of the frame in progress.
    bytes: usize,
}

impl StreamRules {
    pub fn new(name: &'static str, bus_bytes: usize) -> Self {
        Self { name, bus_bytes, steady: Steady::new(Block::Wire, name), bytes: 0 }
    }

    /// Gives back the beat and how many bytes it holds, if it moves in this cycle.
    pub fn take(
        &mut self,
        cycle: u64,
        offer: Option<Beat>,
        ready: bool,
    ) -> Result<Option<(Beat, usize)>, Box<Failure>> {
        let name = self.name;
        let rule = |holds, broken: &str| ensure(holds, cycle, Block::Wire, || format!("{name}: {broken}"));
        rule(offer.is_some() || self.bytes == 0, "tvalid fell in the middle of a frame")?;
        let Some(beat) = self.steady.take(cycle, offer, ready)? else { return Ok(None) };
        let bytes = if beat.last { beat.lanes.count_ones().max(1) as usize } else { self.bus_bytes };
        ensure(beat.lanes == lane_mask(0, bytes), cycle, Block::Wire, || {
            format!(
                "{name}: tkeep is {:#x}, but only a last beat may leave lanes out, and only its highest",
                beat.lanes
            )
        })?;
        rule(self.bytes + bytes <= MAX_FRAME_BYTES, "awaited tlast for more than 9,216 bytes")?;
        self.bytes = if beat.last { 0 } else { self.bytes + bytes };
        Ok(Some((beat, bytes)))
    }

    pub fn is_idle(&self) -> bool {
        self.bytes == 0 && self.steady.is_idle()
    }
}

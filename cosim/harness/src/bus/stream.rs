//! AXI4-Streams of frames: their rules, a producer and a consumer.

use super::handshake::Steady;
use super::{Beat, lane_mask, moves};
use crate::fail::ensure;
use crate::observer::{SideObserver, Verdict};
use crate::{Block, Failure, Random};
use roce_nic::side::MAX_FRAME_BYTES;
use std::collections::VecDeque;

pub(super) struct StreamRules {
    name: &'static str,
    bus_bytes: usize,
    allows_gaps: bool,
    steady: Steady<Beat>,
    /// Of the frame in progress.
    bytes: usize,
}

impl StreamRules {
    pub fn new(name: &'static str, bus_bytes: usize, allows_gaps: bool) -> Self {
        Self { name, bus_bytes, allows_gaps, steady: Steady::new(Block::Wire, name), bytes: 0 }
    }

    /// Gives back the beat and how many bytes it holds, if it moves in this cycle.
    #[inline(always)]
    pub fn take<'a>(
        &mut self,
        cycle: u64,
        offer: Option<&'a Beat>,
        ready: bool,
    ) -> Result<Option<(&'a Beat, usize)>, Box<Failure>> {
        let name = self.name;
        let rule = |holds, broken: &str| ensure(holds, cycle, Block::Wire, || format!("{name}: {broken}"));
        rule(offer.is_some() || self.bytes == 0 || self.allows_gaps, "tvalid fell in the middle of a frame")?;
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

/// Gives frames, with gaps anywhere.
pub(crate) struct Producer {
    pub frames: VecDeque<Vec<u8>>,
    bus_bytes: usize,
    stall: f64,
    rng: Random,
    bytes_taken: usize,
    offered: Option<Beat>,
}

impl Producer {
    pub fn new(bus_bytes: usize, stall: f64, rng: Random) -> Self {
        Self { frames: VecDeque::new(), bus_bytes, stall, rng, bytes_taken: 0, offered: None }
    }

    /// This cycle's beat.
    pub fn drive(&mut self) -> Option<&Beat> {
        let frame = self.frames.front()?;
        if self.offered.is_none() && moves(&mut self.rng, self.stall) {
            self.offered = Some(Beat::of_frame(frame, self.bytes_taken, self.bus_bytes, &mut self.rng));
        }
        self.offered.as_ref()
    }

    /// The frame whose first beat is on offer.
    pub fn starting(&self) -> Option<&[u8]> {
        self.frames.front().filter(|_| self.offered.is_some() && self.bytes_taken == 0).map(Vec::as_slice)
    }

    pub fn sample(&mut self, ready: bool, observer: &mut impl SideObserver) -> Verdict {
        if self.offered.is_some() {
            observer.side_beat_offered(ready)?;
        }
        if let Some(beat) = self.offered.take_if(|_| ready) {
            self.bytes_taken = if beat.last { 0 } else { self.bytes_taken + self.bus_bytes };
            self.frames.pop_front_if(|_| beat.last).inspect(|frame| observer.side_frame_given(frame));
        }
        Ok(())
    }
}

/// Takes frames, with stalls anywhere.
pub(crate) struct Consumer {
    pub frames: VecDeque<Vec<u8>>,
    pub in_progress: Vec<u8>,
    ready: bool,
    stall: f64,
    rng: Random,
    rules: StreamRules,
}

impl Consumer {
    pub fn new(name: &'static str, bus_bytes: usize, allows_gaps: bool, stall: f64, rng: Random) -> Self {
        let rules = StreamRules::new(name, bus_bytes, allows_gaps);
        Self { frames: VecDeque::new(), ready: false, stall, rng, rules, in_progress: Vec::new() }
    }

    /// This cycle's `tready`.
    pub fn drive(&mut self, may_take: bool) -> bool {
        self.ready = moves(&mut self.rng, self.stall) && may_take;
        self.ready
    }

    pub fn is_idle(&self) -> bool {
        self.rules.is_idle()
    }

    pub fn is_ready(&self) -> bool {
        self.ready
    }

    #[inline(always)]
    pub fn sample(&mut self, cycle: u64, offer: Option<Beat>, observer: &mut impl SideObserver) -> Verdict {
        if offer.is_some() {
            observer.side_beat_shown(self.ready)?;
        }
        let Some((beat, bytes)) = self.rules.take(cycle, offer.as_ref(), self.ready)? else { return Ok(()) };
        self.in_progress.extend_from_slice(&beat.data[..bytes]);
        if beat.last {
            observer.side_frame_delivered(&self.in_progress)?;
            self.frames.push_back(std::mem::take(&mut self.in_progress));
        }
        Ok(())
    }
}

//! The producer and the consumer of the side stream.

use super::stream::StreamRules;
use super::{Beat, BusConfig, moves};
use crate::observer::{SideObserver, Verdict};
use crate::{Failure, Random};
use std::collections::VecDeque;

/// Gives frames to the NIC, with gaps anywhere.
pub(crate) struct SideProducer {
    pub frames: VecDeque<Vec<u8>>,
    bus_bytes: usize,
    stall: f64,
    rng: Random,
    bytes_taken: usize,
    stalled: Option<Beat>,
}

impl SideProducer {
    pub fn new(bus: &BusConfig, rng: Random) -> Self {
        Self {
            frames: VecDeque::new(),
            bus_bytes: bus.bytes,
            stall: bus.host.stall,
            rng,
            bytes_taken: 0,
            stalled: None,
        }
    }

    /// This cycle's beat.
    pub fn drive(&mut self, ready: bool, observer: &mut impl SideObserver) -> Result<Option<Beat>, Box<Failure>> {
        let Some(frame) = self.frames.front() else { return Ok(None) };
        let beat = match self.stalled.take() {
            Some(beat) => beat,
            None if !moves(&mut self.rng, self.stall) => return Ok(None),
            None => Beat::of_frame(frame, self.bytes_taken, self.bus_bytes, &mut self.rng),
        };
        observer.side_beat_offered(ready)?;
        if !ready {
            self.stalled = Some(beat);
        } else if beat.last {
            observer.side_frame_given(frame);
            self.frames.pop_front();
            self.bytes_taken = 0;
        } else {
            self.bytes_taken += self.bus_bytes;
        }
        Ok(Some(beat))
    }
}

/// Takes frames from the NIC, with stalls anywhere.
pub(crate) struct SideConsumer {
    pub frames: VecDeque<Vec<u8>>,
    ready: bool,
    stall: f64,
    rng: Random,
    rules: StreamRules,
    in_progress: Vec<u8>,
}

impl SideConsumer {
    pub fn new(bus_bytes: usize, stall: f64, rng: Random) -> Self {
        let rules = StreamRules::new("side_rx", bus_bytes);
        Self { frames: VecDeque::new(), ready: false, stall, rng, rules, in_progress: Vec::new() }
    }

    /// This cycle's `tready`.
    pub fn drive(&mut self) -> bool {
        self.ready = moves(&mut self.rng, self.stall);
        self.ready
    }

    pub fn sample(&mut self, cycle: u64, offer: Option<Beat>, observer: &mut impl SideObserver) -> Verdict {
        if offer.is_some() {
            observer.side_beat_shown(self.ready)?;
        }
        let Some((beat, bytes)) = self.rules.take(cycle, offer, self.ready)? else { return Ok(()) };
        self.in_progress.extend_from_slice(&beat.data[..bytes]);
        if beat.last {
            observer.side_frame_delivered(&self.in_progress)?;
            self.frames.push_back(std::mem::take(&mut self.in_progress));
        }
        Ok(())
    }
}

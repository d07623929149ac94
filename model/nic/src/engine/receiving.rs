//! From the wire to host memory: the receive buffer, the pause frames that guard it, and placement.

use super::{Limits, Nic, Stage};
use crate::dma::{LARGEST_SLOT, Placed, PlacementJob};
use crate::flow_control::{self, BufferShares, PauseSender, buffer_space};
use crate::{HostMemory, parser};
use roce_layout::{FrameVerdict, PortEvent};

/// Host round trips for which an atomic or an invalidation holds placement up.
const SERIAL_TRIPS: u64 = 5;

/// A frame in the receive buffer. A job that no packet caused has an empty one.
#[derive(Default)]
pub(super) struct Stored {
    bytes: Vec<u8>,
    priority: usize,
    space: u64,
}

#[derive(Default)]
pub(super) struct ReceiveBuffer {
    pub shares: BufferShares,
    /// The priority and space of each frame that is being written to host memory.
    pub draining: Stage<(usize, u64)>,
    sender: PauseSender,
}

impl Nic {
    /// Takes a whole frame from the MAC.
    pub fn receive(&mut self, frame: Vec<u8>, mac_error: bool) {
        if !self.settings.enable {
            return;
        }
        let parsed = parser::parse(&frame, mac_error, &self.settings);
        self.counters.count_frame(&parsed);
        match parsed.verdict {
            FrameVerdict::Accepted => {
                let (priority, mut space) =
                    (self.settings.frame_priority(&parsed), buffer_space(frame.len(), self.reads.bus_bytes()));
                let fits =
                    |limits: Limits| self.buffer.shares.admits(priority, space, limits.rx_buffer_bytes, &self.settings);
                if !self.reads.timing.limits.is_none_or(fits) {
                    return self.counters.count_port(PortEvent::RxOverflow);
                }
                self.hold(priority, self.buffer.shares.held(priority) + space);
                let due = self.now + (frame.len() >> self.reads.bus_bytes().ilog2()) as u64 + self.stages.receive;
                if !parsed.multicast {
                    return self.received.push(due, (parsed, Stored { bytes: frame, priority, space }));
                }
                let copies = self.groups.copies(parsed).count();
                for (copy, bytes) in self.groups.copies(parsed).zip(std::iter::repeat_n(frame, copies)) {
                    self.received.push(due, (copy, Stored { bytes, priority, space: std::mem::take(&mut space) }));
                }
            }
            FrameVerdict::NotRoce => self.side.receive(&frame, &mut self.counters),
            FrameVerdict::Pause => {
                for (priority, cycles) in flow_control::pauses(&frame, &self.settings) {
                    self.pauses.obey(priority, cycles, self.now, &self.settings);
                }
            }
            _ => {}
        }
    }

    fn hold(&mut self, priority: usize, bytes: u64) {
        self.buffer.shares.hold(priority, bytes, self.now, &self.settings);
    }

    /// A buffer that never fills pauses nobody.
    pub(super) fn pause_due(&self) -> Option<u64> {
        let ReceiveBuffer { shares, sender, .. } = self.reads.timing.limits.and(Some(&self.buffer))?;
        sender.due(shares.pausing(self.now)).into_iter().chain(shares.gives_up_at(self.now)).min()
    }

    pub(super) fn pause_frame(&mut self) -> Option<Vec<u8>> {
        self.pause_due().filter(|&due| due <= self.now)?;
        self.counters.count_port(PortEvent::TxPause);
        Some(self.buffer.sender.send(self.buffer.shares.pausing(self.now), self.now, &self.settings))
    }

    /// When placement can finish a job, or else take the next.
    pub(super) fn placement_due(&self) -> u64 {
        if self.buffer.draining.0.is_empty() { self.jobs.due() } else { self.buffer.draining.due() }
    }

    pub(super) fn run_placement(&mut self, memory: &mut HostMemory) {
        if let Some((priority, space)) = self.buffer.draining.pop(self.now) {
            self.hold(priority, self.buffer.shares.held(priority) - space);
        }
        if self.buffer.draining.0.is_empty()
            && let Some((job, frame)) = self.jobs.pop(self.now)
        {
            self.place(&job, &frame, memory);
        }
        while let Some((cq, completion)) = self.completions.pop(self.now) {
            self.complete(cq, completion, memory);
        }
    }

    fn place(&mut self, job: &PlacementJob, frame: &Stored, memory: &mut HostMemory) {
        let (address, bytes) = job.descriptor.unwrap_or_default();
        let (slot, mut placed) = (&mut [0; LARGEST_SLOT][..bytes], Placed::default());
        memory.read(address, slot);
        let mut stored = 0;
        for part in job.parts(slot) {
            let position = part.key.map_or(Some(0), |request| request.check(memory, &self.settings));
            placed = self.placement.place(job, slot, &part, position, memory, &self.settings);
            let words = placed.serial.writes.iter().map(|(address, word)| (*address, &word[..]));
            let stores = placed
                .stores
                .iter()
                .flatten()
                .map(|(from, piece)| (piece.address, &frame.bytes[*from..][..piece.bytes]));
            for (address, data) in words.chain(stores) {
                stored += data.len();
                if !memory.is_broken(address) {
                    memory.write(address, data);
                }
            }
        }
        if let Some((address, read)) = placed.saved_read {
            memory.write(address, &read);
        }
        let is_serial = !placed.serial.reads.is_empty() || !placed.serial.writes.is_empty();
        let writing = |limits: Limits| {
            let beats = self.reads.words(stored);
            (if limits.write_stall == 0.0 { beats } else { (beats as f64 / (1.0 - limits.write_stall)) as u64 })
                + u64::from(is_serial)
                    * SERIAL_TRIPS
                    * (self.reads.timing.host_latency + self.stages.write + self.stages.descriptor)
        };
        let written = self.now + self.reads.timing.limits.map_or(0, writing);
        self.buffer.draining.push(written, (frame.priority, frame.space));
        let writes = stored > 0 || placed.saved_read.is_some() || self.reads.timing.limits.is_none();
        let landed =
            written + self.stages.place + u64::from(writes) * (self.reads.timing.host_latency + self.stages.write);
        self.completions.0.extend(placed.completion.map(|completion| (landed + self.stages.complete, completion)));
        if let Some(notice) = placed.notice {
            self.notices_due = if self.notices.0.is_empty() { landed + self.stages.notice } else { self.notices_due };
            self.notices.push(landed + self.stages.notice, (job.slot, notice));
        }
    }
}

//! From the commit stage to the wire: a queue of frames for each priority.

use super::{NEVER, Nic};
use crate::HostMemory;
use crate::transmit::Outgoing;
use roce_transport::WIRE_OVERHEAD;
use roce_wire::{Headers, build_frame_around};

const TX_QUEUE_SEGMENTS: u8 = 128;

pub(super) struct Queued {
    /// Empty if its payload could not be read.
    frame: Vec<u8>,
    headers: Headers,
    payload_bytes: u32,
    ends_segment: bool,
}

#[derive(Default)]
pub(super) struct TxQueue {
    bytes: usize,
    pub segments_queued: u8,
    pub segments_passed: u8,
}

impl TxQueue {
    fn holds_less_than(&self, bytes: usize, segments: u8) -> bool {
        self.bytes < bytes && self.segments_queued.wrapping_sub(self.segments_passed) < segments
    }

    /// ACKs and CNPs have room of their own, beyond what data may fill.
    pub fn has_room(&self) -> bool {
        self.holds_less_than(usize::MAX, TX_QUEUE_SEGMENTS)
    }
}

impl Nic {
    /// The next frame for a link that is free.
    pub fn transmit(&mut self) -> Option<Vec<u8>> {
        let now = self.now;
        if let Some(frame) = self.pause_frame() {
            return Some(frame);
        }
        let waits = |(priority, &(time, _))| u8::from(time <= now && !self.is_paused(priority)) << priority;
        let waiting = self.frames.heads().map(waits).sum();
        if self.pauses.side_until(&self.settings) <= now
            && let Some(frame) = self.side.transmit(waiting != 0, &mut self.counters)
        {
            return Some(frame);
        }
        let priority = self.arbiter.choose(waiting, &self.settings)?;
        let queue = &mut self.tx[priority];
        let (_, Queued { frame, headers, payload_bytes, ends_segment }) = self.frames.pop(priority)?;
        self.arbiter.charge(priority, payload_bytes + WIRE_OVERHEAD, &self.settings);
        queue.bytes -= frame.len();
        queue.segments_passed = queue.segments_passed.wrapping_add(ends_segment.into());
        (!frame.is_empty()).then(|| {
            self.counters.count_sent(&headers, payload_bytes);
            frame
        })
    }

    /// The cycles that can be skipped before `transmit` has a frame, unless the NIC works or receives meanwhile.
    #[inline]
    pub fn cycles_until_frame(&self) -> Option<u64> {
        let mut first = self.pause_due().unwrap_or(NEVER);
        if !self.side.to_send.is_empty() {
            first = first.min(self.pauses.side_until(&self.settings));
        }
        for (priority, &(time, _)) in self.frames.heads() {
            first = first.min(time.max(self.pauses.until(priority)));
        }
        (first != NEVER).then(|| self.cycles_until(first))
    }

    pub(super) fn is_paused(&self, priority: usize) -> bool {
        self.now < self.pauses.until(priority)
    }

    /// Work for a paused priority goes on, to be dropped and fetched again.
    pub(super) fn takes_work(&self, priority: usize) -> bool {
        let bytes = self.stages.queue_bytes.saturating_sub(self.parked_bytes);
        self.tx[priority].holds_less_than(bytes, TX_QUEUE_SEGMENTS - 8) || self.is_paused(priority)
    }

    pub(super) fn queue_frames(&mut self, outgoing: &Outgoing, late: u64, memory: &HostMemory) {
        let queue = &mut self.tx[outgoing.priority()];
        queue.segments_queued = queue.segments_queued.wrapping_add(1);
        for number in 0..outgoing.packets() {
            let packet = outgoing.packet(number, &self.settings);
            let (mut is_readable, mut fetched) = (true, self.now);
            let mut frame = build_frame_around(&packet.route, &packet.headers, packet.payload.len(), |frame| {
                outgoing.source.for_each_piece(packet.payload.clone(), memory, &self.settings, |piece| {
                    fetched = self.reads.read_payload(self.now, piece.address, piece.bytes, number == 0)
                        + self.stages.payload;
                    is_readable &= !memory.is_broken(piece.address);
                    memory.append(piece.address, piece.bytes, frame);
                });
            });
            if !is_readable {
                frame.clear();
            }
            self.retired.0.extend((!is_readable).then(|| (self.now, (outgoing.slot, packet.unreadable()))));
            queue.bytes += frame.len();
            let (payload_bytes, ends_segment) = (packet.payload.len() as u32, number + 1 == outgoing.packets());
            let queued = Queued { frame, headers: packet.headers, payload_bytes, ends_segment };
            self.frames.push(outgoing.priority(), (fetched + self.stages.send + late, queued));
        }
    }
}

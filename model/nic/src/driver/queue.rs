//! The rings of work requests, and posting to them.

use super::error::log2;
use super::qp::live_qp;
use super::work::stride;
use super::{Driver, DriverError, Posting};
use crate::HostMemory;
use crate::commands::qp_slot;
use roce_layout::{RING_ALIGN, WorkRequest, reg};
use std::collections::VecDeque;
use std::ops::RangeInclusive;

pub(super) const RING_SLOTS: RangeInclusive<u64> = 16..=1 << 15;
const MAX_SRQS: usize = 32;

/// A shared receive queue's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Srq(pub(super) u8);

pub(super) struct Ring {
    pub address: u64,
    pub slots: u32,
    pub stride: u8,
    /// Work requests posted, modulo 2^16.
    tail: u16,
    /// Each slot that is not yet free, oldest first, with its `id` until it completes.
    outstanding: VecDeque<Option<u64>>,
}

impl Ring {
    fn position(&self, index: u16) -> Option<usize> {
        let position = self.outstanding.len().checked_sub(self.tail.wrapping_sub(index).into());
        position.filter(|&position| position < self.outstanding.len())
    }

    /// Frees the slots up to `index`, and gives that one's `id`.
    pub fn complete_through(&mut self, index: u16) -> Option<u64> {
        let position = self.position(index)?;
        self.outstanding.drain(..=position).next_back()?
    }

    /// Gives the `id` at `index`, whose slot is free once those before it are.
    pub fn complete_alone(&mut self, index: u16) -> Option<u64> {
        let position = self.position(index)?;
        let id = self.outstanding[position].take();
        while self.outstanding.pop_front_if(|id| id.is_none()).is_some() {}
        id
    }

    /// Gives the new tail. `full` makes an error of the room that there is.
    fn push(
        &mut self,
        batch: &[impl Posting],
        memory: &mut HostMemory,
        full: impl FnOnce(usize) -> DriverError,
    ) -> Result<u16, DriverError> {
        let (room, slot_bytes) = (self.slots as usize - self.outstanding.len(), WorkRequest::BYTES << self.stride);
        if batch.len() > room {
            return Err(full(room));
        }
        let mut sizes = batch.iter().map(|work| WorkRequest::BYTES + work.parts().1.len());
        if let Some(bytes) = sizes.find(|&bytes| bytes > slot_bytes) {
            return Err(DriverError::SlotTooSmall { bytes, slot_bytes });
        }
        for (work, rest) in batch.iter().map(Posting::parts) {
            let address = self.address + u64::from(u32::from(self.tail) % self.slots) * slot_bytes as u64;
            memory.write(address, &work.request.pack());
            memory.write(address + WorkRequest::BYTES as u64, rest);
            self.outstanding.push_back(Some(work.id));
            self.tail = self.tail.wrapping_add(1);
        }
        Ok(self.tail)
    }
}

impl Driver {
    pub fn create_srq(&mut self, slots: u32) -> Result<Srq, DriverError> {
        self.create_wide_srq(slots, 0)
    }

    /// One whose receives may have lists of up to `max_sge` buffers.
    pub fn create_wide_srq(&mut self, slots: u32, max_sge: u8) -> Result<Srq, DriverError> {
        log2("the size of a shared receive queue", slots, RING_SLOTS)?;
        if self.srqs.len() == MAX_SRQS {
            return Err(DriverError::Exhausted("shared receive queue"));
        }
        let (srq, ring) = (Srq(self.srqs.len() as u8), self.create_ring(slots, stride(max_sge, 0)?));
        self.srqs.push(ring);
        self.write_register(reg::SRQ_INSTALL, srq.0.into());
        Ok(srq)
    }

    /// Posts all of `batch` with one doorbell, or none of it.
    pub fn post_send(&mut self, qpn: u32, batch: &[impl Posting]) -> Result<(), DriverError> {
        self.post(qpn, batch, reg::SQ_DOORBELL)
    }

    /// Posts all of `batch` with one doorbell, or none of it.
    pub fn post_receive(&mut self, qpn: u32, batch: &[impl Posting]) -> Result<(), DriverError> {
        self.post(qpn, batch, reg::RQ_DOORBELL)
    }

    /// The same. A receive that has not completed also holds the slots of later ones that have.
    pub fn post_shared_receive(&mut self, srq: Srq, batch: &[impl Posting]) -> Result<(), DriverError> {
        let queue = self.srqs.get_mut(usize::from(srq.0)).ok_or(DriverError::NoSuchSrq(srq.0))?;
        let full = |room| DriverError::SrqFull { srq: srq.0, room, posted: batch.len() };
        let tail = queue.push(batch, &mut self.memory, full)?;
        self.ring_doorbell(reg::SRQ_DOORBELL, srq.0.into(), tail, batch);
        Ok(())
    }

    pub(super) fn create_ring(&mut self, slots: u32, stride: u8) -> Ring {
        let address = self.space.allocate(u64::from(slots) * (WorkRequest::BYTES << stride) as u64, RING_ALIGN);
        Ring { address, slots, stride, tail: 0, outstanding: VecDeque::new() }
    }

    fn post(&mut self, qpn: u32, batch: &[impl Posting], doorbell: u16) -> Result<(), DriverError> {
        let slot = qp_slot(qpn, &self.settings);
        let qp = live_qp(&mut self.qps, slot, qpn)?;
        let (ring, queue) = match &mut qp.receives {
            _ if doorbell == reg::SQ_DOORBELL && !qp.takes_sends => return Err(DriverError::NotSending(qpn)),
            _ if doorbell == reg::SQ_DOORBELL => (&mut qp.sends, "send"),
            Receives::Own(ring) => (ring, "receive"),
            Receives::Shared(_) => return Err(DriverError::UsesSrq(qpn)),
        };
        let full = |room| DriverError::QueueFull { qpn, queue, room, posted: batch.len() };
        let tail = ring.push(batch, &mut self.memory, full)?;
        self.ring_doorbell(doorbell, slot, tail, batch);
        Ok(())
    }

    fn ring_doorbell(&mut self, doorbell: u16, queue: u16, tail: u16, batch: &[impl Posting]) {
        if !batch.is_empty() {
            self.report_polled();
            self.write_register(doorbell, u32::from(queue) << 16 | u32::from(tail));
        }
    }
}

/// Where a QP's receives come from.
pub(super) enum Receives {
    Own(Ring),
    Shared(Srq),
}

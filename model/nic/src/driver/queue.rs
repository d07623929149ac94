//! The rings of work requests, and posting to them.

use super::error::log2;
use super::qp::live_qp;
use super::{Driver, DriverError};
use crate::HostMemory;
use crate::commands::qp_slot;
use roce_layout::{RING_ALIGN, WorkRequest, reg};
use std::collections::VecDeque;
use std::ops::RangeInclusive;

pub(super) const RING_SLOTS: RangeInclusive<u64> = 16..=1 << 15;
const MAX_SRQS: usize = 32;

/// A work request, and the number by which its completion names it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub id: u64,
    pub request: WorkRequest,
}

/// A shared receive queue's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Srq(pub(super) u8);

/// Where a datagram goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AddressHandle {
    pub mac: u64,
    /// A GID, as in `Route`.
    pub ip: u128,
    /// Our own address, which also decides the encapsulation and the VLAN.
    pub gid_index: u8,
}

impl AddressHandle {
    /// Addresses a UD work request. A `qkey` with bit 31 set stands for the sending QP's own.
    pub fn fill(&self, request: &mut WorkRequest, dest_qp: u32, qkey: u32) {
        (request.remote_va, request.gid_index) = (self.mac, self.gid_index);
        (request.operand, request.compare) = (self.ip as u64, (self.ip >> 64) as u64);
        (request.dest_qp, request.rkey) = (dest_qp, qkey);
    }
}

pub(super) struct Ring {
    pub address: u64,
    pub slots: u32,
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

    /// Gives the new tail, or else the room that there is.
    fn push(&mut self, batch: &[Work], memory: &mut HostMemory) -> Result<u16, usize> {
        let room = self.slots as usize - self.outstanding.len();
        if batch.len() > room {
            return Err(room);
        }
        for work in batch {
            let offset = u64::from(u32::from(self.tail) % self.slots) * WorkRequest::BYTES as u64;
            memory.write(self.address + offset, &work.request.pack());
            self.outstanding.push_back(Some(work.id));
            self.tail = self.tail.wrapping_add(1);
        }
        Ok(self.tail)
    }
}

impl Driver {
    pub fn create_srq(&mut self, slots: u32) -> Result<Srq, DriverError> {
        log2("the size of a shared receive queue", slots, RING_SLOTS)?;
        if self.srqs.len() == MAX_SRQS {
            return Err(DriverError::Exhausted("shared receive queue"));
        }
        let (srq, ring) = (Srq(self.srqs.len() as u8), self.create_ring(slots));
        self.srqs.push(ring);
        self.write_register(reg::SRQ_INSTALL, srq.0.into());
        Ok(srq)
    }

    /// Posts all of `batch` with one doorbell, or none of it.
    pub fn post_send(&mut self, qpn: u32, batch: &[Work]) -> Result<(), DriverError> {
        self.post(qpn, batch, reg::SQ_DOORBELL)
    }

    /// Posts all of `batch` with one doorbell, or none of it.
    pub fn post_receive(&mut self, qpn: u32, batch: &[Work]) -> Result<(), DriverError> {
        self.post(qpn, batch, reg::RQ_DOORBELL)
    }

    /// The same. A receive that has not completed also holds the slots of later ones that have.
    pub fn post_shared_receive(&mut self, srq: Srq, batch: &[Work]) -> Result<(), DriverError> {
        let queue = self.srqs.get_mut(usize::from(srq.0)).ok_or(DriverError::NoSuchSrq(srq.0))?;
        let full = |room| DriverError::SrqFull { srq: srq.0, room, posted: batch.len() };
        let tail = queue.push(batch, &mut self.memory).map_err(full)?;
        self.ring_doorbell(reg::SRQ_DOORBELL, srq.0.into(), tail, batch);
        Ok(())
    }

    pub(super) fn create_ring(&mut self, slots: u32) -> Ring {
        let address = self.space.allocate(u64::from(slots) * WorkRequest::BYTES as u64, RING_ALIGN);
        Ring { address, slots, tail: 0, outstanding: VecDeque::new() }
    }

    fn post(&mut self, qpn: u32, batch: &[Work], doorbell: u16) -> Result<(), DriverError> {
        let slot = qp_slot(qpn, &self.settings);
        let qp = live_qp(&mut self.qps, slot, qpn)?;
        let (ring, queue) = match &mut qp.receives {
            _ if doorbell == reg::SQ_DOORBELL => (&mut qp.sends, "send"),
            Receives::Own(ring) => (ring, "receive"),
            Receives::Shared(_) => return Err(DriverError::UsesSrq(qpn)),
        };
        let full = |room| DriverError::QueueFull { qpn, queue, room, posted: batch.len() };
        let tail = ring.push(batch, &mut self.memory).map_err(full)?;
        self.ring_doorbell(doorbell, slot, tail, batch);
        Ok(())
    }

    fn ring_doorbell(&mut self, doorbell: u16, queue: u16, tail: u16, batch: &[Work]) {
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

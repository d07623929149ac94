//! Work requests, as they are put together for posting.

use super::DriverError;
use super::error::within;
use crate::dma::{DESCRIPTOR_BYTES, LARGEST_SLOT};
use roce_layout::{Sge, WorkRequest};
use roce_wire::multicast_mac;

pub const MAX_INLINE: usize = LARGEST_SLOT - DESCRIPTOR_BYTES;
pub const MAX_SGE: usize = MAX_INLINE / Sge::BYTES;

/// A work request, and the number by which its completion names it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub id: u64,
    pub request: WorkRequest,
}

/// One that brings a list or its payload, for a queue whose slots have room for that.
#[derive(Clone, Debug, Default)]
pub struct WideWork {
    pub work: Work,
    rest: Vec<u8>,
}

/// What can be posted.
pub trait Posting {
    /// The work request, and what follows it in its slot.
    fn parts(&self) -> (&Work, &[u8]);
}

impl Posting for Work {
    fn parts(&self) -> (&Work, &[u8]) {
        (self, &[])
    }
}

impl Posting for WideWork {
    fn parts(&self) -> (&Work, &[u8]) {
        (&self.work, &self.rest)
    }
}

impl From<Work> for WideWork {
    fn from(work: Work) -> Self {
        Self { work, rest: Vec::new() }
    }
}

impl Work {
    /// Gathers from these buffers or scatters to them, in place of its own.
    pub fn with_list(mut self, list: &[Sge]) -> Result<WideWork, DriverError> {
        let length: u64 = list.iter().map(|sge| u64::from(sge.length)).sum();
        within("the number of buffers in a list", list.len() as u64, 0..=MAX_SGE as u64)?;
        within("the total length of a list", length, 0..=u32::MAX.into())?;
        (self.request.sge_count, self.request.length) = (list.len() as u8, length as u32);
        Ok(WideWork { work: self, rest: list.iter().flat_map(Sge::pack).collect() })
    }

    /// Sends a copy of `payload`, which needs no key.
    pub fn with_inline(mut self, payload: &[u8]) -> Result<WideWork, DriverError> {
        within("the length of inline data", payload.len() as u64, 0..=MAX_INLINE as u64)?;
        (self.request.is_inline, self.request.length) = (true, payload.len() as u32);
        Ok(WideWork { work: self, rest: payload.to_vec() })
    }
}

/// The `stride` of slots with room for either.
pub(super) fn stride(max_sge: u8, max_inline: u8) -> Result<u8, DriverError> {
    within("max_sge", max_sge, 0..=MAX_SGE as u64)?;
    within("max_inline", max_inline, 0..=MAX_INLINE as u64)?;
    let bytes = DESCRIPTOR_BYTES + usize::from(max_inline).max(usize::from(max_sge) * Sge::BYTES);
    Ok((bytes.next_power_of_two() / DESCRIPTOR_BYTES).ilog2() as u8)
}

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
    /// For a multicast group. Its datagrams go to `MULTICAST_QPN`.
    pub fn of_group(group: u128, gid_index: u8) -> Result<Self, DriverError> {
        Ok(Self { mac: multicast_mac(group).ok_or(DriverError::NotAGroup(group))?, ip: group, gid_index })
    }

    /// Addresses a UD work request. A `qkey` with bit 31 set stands for the sending QP's own.
    pub fn fill(&self, request: &mut WorkRequest, dest_qp: u32, qkey: u32) {
        (request.remote_va, request.gid_index) = (self.mac, self.gid_index);
        (request.operand, request.compare) = (self.ip as u64, (self.ip >> 64) as u64);
        (request.dest_qp, request.rkey) = (dest_qp, qkey);
    }
}

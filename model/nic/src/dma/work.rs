//! Rings of descriptors, and fetching work from them.

use super::{Access, Extent, KeyRequest, Source, buffers};
use crate::HostMemory;
use roce_layout::{QpConfig, RING_ALIGN, SavedAtomic, Status, WorkOpcode, WorkRequest};

pub const DESCRIPTOR_BYTES: usize = WorkRequest::BYTES;
pub const LARGEST_SLOT: usize = 4 * DESCRIPTOR_BYTES;

/// A work request or a saved READ, as it lies at the start of its slot.
pub type Descriptor = [u8; DESCRIPTOR_BYTES];

#[derive(Clone, Copy, Debug)]
pub struct Ring {
    base: u64,
    log: u8,
    stride: u8,
}

impl Ring {
    pub fn sends(config: &QpConfig) -> Self {
        Self { base: config.sq_ring, log: config.sq_log, stride: config.sq_stride }
    }

    pub fn receives(config: &QpConfig) -> Self {
        Self { base: config.rq_ring, log: config.rq_log, stride: config.rq_stride }
    }

    pub fn replies(config: &QpConfig) -> Self {
        Self { base: config.reply_ring, log: config.reply_log, stride: 0 }
    }

    pub fn slot_bytes(self) -> usize {
        LARGEST_SLOT.min(DESCRIPTOR_BYTES << self.stride)
    }

    pub fn address(self, index: u16) -> u64 {
        self.base * RING_ALIGN + u64::from(index) % (1 << self.log) * self.slot_bytes() as u64
    }

    pub(super) fn request(self, index: u16, memory: &HostMemory) -> WorkRequest {
        WorkRequest::unpack(&memory.read_array::<DESCRIPTOR_BYTES>(self.address(index)))
    }

    /// Whether one of `count` slots from `index` on starts at this address.
    pub(super) fn holds(self, index: u16, count: u16, address: u64) -> bool {
        let place = (address.wrapping_sub(self.address(0)) / self.slot_bytes() as u64) as u16;
        self.address(place) == address && u32::from(place.wrapping_sub(index)) % (1 << self.log) < count.into()
    }

    /// The slot for an atomic's result. Those follow the reply ring.
    pub(super) fn result_address(self, index: u8) -> u64 {
        self.address(0)
            + ((DESCRIPTOR_BYTES as u64) << self.log)
            + u64::from(index) % (1 << self.log) * SavedAtomic::BYTES as u64
    }

    /// The index and address of `count` slots from `index` on.
    pub fn slots(self, index: u16, count: u16) -> impl Iterator<Item = (u16, u64)> {
        (0..count).map(move |step| index.wrapping_add(step)).map(move |index| (index, self.address(index)))
    }
}

/// A batch of descriptors for one QP to send.
#[derive(Clone, Copy, Debug)]
pub struct WorkFetch {
    pub slot: u16,
    pub pd: u16,
    pub priority: usize,
    pub is_reply: bool,
    /// The requester's `fetch_epoch`.
    pub epoch: bool,
    pub ring: Ring,
    pub index: u16,
    pub count: u16,
}

/// One of them, with the verdict on its buffers.
#[derive(Clone, Debug)]
pub struct Work {
    pub is_reply: bool,
    pub epoch: bool,
    pub index: u16,
    pub descriptor: Descriptor,
    pub source: Result<Source, Status>,
    /// Its list was not kept, so it must be fetched again.
    pub deferred: bool,
}

impl WorkFetch {
    pub fn key_requests(&self, slot: &[u8]) -> impl Iterator<Item = KeyRequest> {
        use WorkOpcode::*;
        let (work, pd) = (WorkRequest::unpack(slot), self.pd);
        let access = match WorkOpcode::from_code(work.opcode) {
            _ if self.is_reply => Some(Access::RemoteRead),
            _ if work.is_inline => None,
            Some(LocalInvalidate | FastRegister) => None,
            Some(Read | CompareSwap | FetchAdd) => Some(Access::LocalWrite),
            _ => Some(Access::LocalRead),
        };
        buffers(slot).0.filter_map(move |sge| {
            Some(KeyRequest { key: sge.lkey, pd, va: sge.va, span: sge.length, access: access? })
        })
    }

    /// `check` gives the verdict on one key.
    pub fn work(&self, index: u16, slot: &[u8], check: impl Fn(&KeyRequest) -> Option<u64>) -> Work {
        let (work, mut requests) = (WorkRequest::unpack(slot), self.key_requests(slot));
        let fits = !work.is_inline || work.length as usize <= slot.len() - DESCRIPTOR_BYTES;
        let source = if !fits || !buffers(slot).1 {
            Err(Status::LocLenErr)
        } else if work.is_inline {
            Ok(Source::Inline(self.ring.address(index) + DESCRIPTOR_BYTES as u64))
        } else if work.sge_count > 0 {
            let extents = requests.map(|request| Some(Extent { position: check(&request)?, bytes: request.span }));
            extents.collect::<Option<_>>().map(Source::List).ok_or(Status::LocProtErr)
        } else {
            requests.next().map_or(Some(0), |request| check(&request)).map(Source::Pages).ok_or(Status::LocProtErr)
        };
        let descriptor = *slot.first_chunk().expect("a slot starts with its descriptor");
        Work { is_reply: self.is_reply, epoch: self.epoch, index, descriptor, source, deferred: false }
    }
}

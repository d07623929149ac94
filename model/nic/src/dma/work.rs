//! Rings of descriptors, and fetching work from them.

use super::{Access, KeyRequest};
use roce_layout::{QpConfig, RING_ALIGN, SavedAtomic, WorkOpcode, WorkRequest};

pub const DESCRIPTOR_BYTES: usize = WorkRequest::BYTES;

/// A work request or a saved READ, as it lies in its ring.
pub type Descriptor = [u8; DESCRIPTOR_BYTES];

#[derive(Clone, Copy, Debug)]
pub struct Ring {
    base: u64,
    log: u8,
}

impl Ring {
    pub fn sends(config: &QpConfig) -> Self {
        Self { base: config.sq_ring, log: config.sq_log }
    }

    pub fn receives(config: &QpConfig) -> Self {
        Self { base: config.rq_ring, log: config.rq_log }
    }

    pub fn replies(config: &QpConfig) -> Self {
        Self { base: config.reply_ring, log: config.reply_log }
    }

    pub fn address(self, index: u16) -> u64 {
        self.base * RING_ALIGN + u64::from(index) % (1 << self.log) * DESCRIPTOR_BYTES as u64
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
    pub is_reply: bool,
    pub ring: Ring,
    pub index: u16,
    pub count: u16,
}

/// One of them, with the verdict on its key.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub is_reply: bool,
    pub index: u16,
    pub descriptor: Descriptor,
    pub position: Option<u64>,
}

impl WorkFetch {
    pub fn key_request(&self, descriptor: &Descriptor) -> KeyRequest {
        let work = WorkRequest::unpack(descriptor);
        let access = match WorkOpcode::from_code(work.opcode) {
            _ if self.is_reply => Access::RemoteRead,
            Some(WorkOpcode::Read | WorkOpcode::CompareSwap | WorkOpcode::FetchAdd) => Access::LocalWrite,
            _ => Access::LocalRead,
        };
        KeyRequest { key: work.lkey, pd: self.pd, va: work.local_va, span: work.length, access }
    }
}

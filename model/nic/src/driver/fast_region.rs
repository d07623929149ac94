//! Regions that work requests register and invalidate, over pages that other regions hold.

use super::error::within;
use super::{Access, Driver, DriverError, MemoryRegion};
use roce_layout::{PAGE_BYTES, Region, WorkOpcode, WorkRequest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FastRegion {
    /// Its low eight bits change with each registration.
    pub key: u32,
    first_page: u32,
    pages: u32,
}

impl FastRegion {
    /// The work request that ends the latest registration.
    pub fn invalidation(&self) -> WorkRequest {
        WorkRequest { opcode: WorkOpcode::LocalInvalidate as u8, rkey: self.key, ..WorkRequest::default() }
    }
}

impl Driver {
    /// A region that is not yet valid, and may span up to `pages` pages.
    pub fn create_fast_region(&mut self, pd: u16, pages: u32) -> Result<FastRegion, DriverError> {
        within("the pages of a fast region", pages, 1..=(1 << 20) - 1)?;
        let (key, first_page) = self.reserve_region(None, 0, u64::from(pages) * PAGE_BYTES)?;
        self.write_entry(Region { key, pd, fast: true, pages, first_page, ..Region::default() });
        Ok(FastRegion { key, first_page, pages })
    }

    /// Maps `length` bytes at `va` of `over`, and gives the work request that registers them under a new key. They then
    /// start at its `remote_va`, whose bits from 12 up may be changed at will. `fast` must not be valid or in use.
    pub fn prepare_registration(
        &mut self,
        fast: &mut FastRegion,
        over: &MemoryRegion,
        va: u64,
        length: u32,
        access: Access,
    ) -> Result<WorkRequest, DriverError> {
        within("the length to register", length, 0..=u64::from(fast.pages) * PAGE_BYTES - va % PAGE_BYTES)?;
        self.map_pages(fast.first_page, over, va, length as usize, access)?;
        fast.key = fast.key & !0xff | fast.key.wrapping_add(1) & 0xff;
        let (opcode, rights) = (WorkOpcode::FastRegister as u8, access.bits());
        Ok(WorkRequest { opcode, rights, rkey: fast.key, remote_va: va, length, ..WorkRequest::default() })
    }
}

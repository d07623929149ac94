//! A verbs-like driver. It reaches the NIC only through its registers and through host memory.
//!
//! It does no I/O: the caller takes its register writes, in order, to a NIC that shares its memory.

mod address_space;
mod cm;
mod completion;
mod error;
mod fast_region;
mod multicast;
mod qp;
mod queue;
mod region;
#[cfg(test)]
mod tests;
mod work;

pub use cm::{CmEvent, ConnectionManager};
pub use completion::{Cq, WorkCompletion};
pub use error::DriverError;
pub use fast_region::FastRegion;
pub use qp::{MAX_READS, QpAttributes};
pub use queue::Srq;
pub use region::{Access, MemoryRegion, RegionAttributes};
pub use work::{AddressHandle, MAX_INLINE, MAX_SGE, Posting, WideWork, Work};

use crate::HostMemory;
use crate::multicast::Groups;
use address_space::AddressSpace;
use error::within;
use roce_layout::{CONTEXT_BYTES, EVENT_CQ, PAGE_BYTES, Page, Region, Settings, reg};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

const SPILL_BYTES_PER_QP: u64 = 256;

pub struct Driver {
    memory: HostMemory,
    space: AddressSpace,
    settings: Settings,
    register_writes: VecDeque<(u16, u32)>,
    cqs: Vec<completion::CompletionRing>,
    events: completion::CompletionRing,
    /// Queues that have been polled since the NIC was last told.
    polled: Vec<Cq>,
    /// By their slot in the QP table.
    qps: FxHashMap<u16, qp::QueuePair>,
    srqs: Vec<queue::Ring>,
    region_slots: FxHashSet<u32>,
    /// The entries of the regions being deregistered, as they were.
    withdrawn: Vec<Region>,
    free_pages: std::ops::Range<u64>,
    groups: Groups,
}

impl Driver {
    /// Places the tables and starts the NIC. `settings` gives the other registers; `seed` scatters memory.
    pub fn open(mut settings: Settings, seed: u64) -> Result<Self, DriverError> {
        within("qp_table_log", settings.qp_table_log, 4..=16)?;
        within("region_table_log", settings.region_table_log, 0..=24)?;
        within("tick_cycles", settings.tick_cycles, 1..=0xffff)?;
        within("link_bits", settings.link_bits, 1..=0x7ff)?;
        let mut space = AddressSpace::new(seed);
        settings.qp_table = space.allocate_writable((CONTEXT_BYTES as u64) << settings.qp_table_log, PAGE_BYTES);
        settings.spill_area = space.allocate_writable(SPILL_BYTES_PER_QP << settings.qp_table_log, PAGE_BYTES);
        settings.region_table =
            space.allocate_writable((Region::BYTES as u64) << settings.region_table_log, PAGE_BYTES);
        settings.page_table = space.allocate(Page::BYTES as u64 * region::PAGE_SLOTS, PAGE_BYTES);
        settings.enable = true;
        let before_enable =
            |&(address, _): &(u16, u32)| matches!(address, reg::MAC..=reg::RATE_RECOVERY | reg::RECOVERY_BYTES..);
        let writes = settings.words().into_iter().filter(before_enable).chain(settings.gids.writes());
        let mut driver = Self {
            memory: HostMemory::default(),
            space,
            register_writes: writes.collect(),
            settings,
            cqs: Vec::new(),
            events: Default::default(),
            polled: Vec::new(),
            qps: FxHashMap::default(),
            srqs: Vec::new(),
            region_slots: FxHashSet::default(),
            withdrawn: Vec::new(),
            free_pages: region::page_slots(seed),
            groups: Groups::default(),
        };
        // Enough for every event of every QP.
        driver.events = driver.install_cq(EVENT_CQ, settings.qp_table_log + 4);
        driver.write_register(reg::ENABLE, 1);
        Ok(driver)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn memory(&self) -> &HostMemory {
        &self.memory
    }

    pub fn memory_mut(&mut self) -> &mut HostMemory {
        &mut self.memory
    }

    /// The oldest register write that the NIC has not been given: its address and data.
    pub fn take_register_write(&mut self) -> Option<(u16, u32)> {
        self.register_writes.pop_front()
    }

    pub fn has_register_writes(&self) -> bool {
        !self.register_writes.is_empty()
    }

    /// Whether these bus addresses lie in a table, ring or region that the NIC may write.
    pub fn nic_may_write(&self, address: u64, length: usize) -> bool {
        self.space.is_writable(address, length as u64)
    }

    /// Whether this bus address lies outside every page that deregistration has given back.
    pub fn nic_may_read(&self, address: u64) -> bool {
        !self.space.is_unmapped(address)
    }

    /// Whether this bus address is among those that regions' pages have, rather than tables and rings.
    pub fn is_user_memory(&self, address: u64) -> bool {
        self.space.is_page(address)
    }

    /// Queues a write. The driver does not learn of a setting that is changed this way.
    pub fn write_register(&mut self, address: u16, data: u32) {
        self.register_writes.push_back((address, data));
    }
}

//! Hands out bus addresses, and remembers which of them the NIC may write.
//!
//! Tables and rings are contiguous in one half of the 48-bit space. Pages are scattered over the other.

use roce_layout::{PAGE_BYTES, RING_ALIGN};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

const HALF: u64 = 1 << 47;

/// Spreads numbers out. It is a bijection on any number of low bits, since the factor is odd.
pub(super) fn scatter(number: u64) -> u64 {
    number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub(super) struct AddressSpace {
    salt: u64,
    next: u64,
    /// From the start of each extent to its end.
    writable: BTreeMap<u64, u64>,
    unmapped_pages: FxHashSet<u64>,
}

impl AddressSpace {
    pub fn new(seed: u64) -> Self {
        let salt = scatter(seed) >> 16;
        // The driver's limits keep all tables and rings within the quarter that this leaves above them.
        Self { salt, next: salt & !(HALF >> 1), writable: BTreeMap::new(), unmapped_pages: FxHashSet::default() }
    }

    pub fn allocate(&mut self, bytes: u64, align: u64) -> u64 {
        let address = self.next.next_multiple_of(align);
        // The gap makes an overrun land on memory that is not the NIC's.
        self.next = address + bytes + RING_ALIGN;
        address
    }

    pub fn allocate_writable(&mut self, bytes: u64, align: u64) -> u64 {
        let address = self.allocate(bytes, align);
        self.allow_writes(address, bytes);
        address
    }

    /// The bus address of a position in the page table: slot * 4096 + offset.
    pub fn translate(&self, position: u64) -> u64 {
        let page = scatter(self.salt + position / PAGE_BYTES) % (HALF / PAGE_BYTES);
        (!self.salt & HALF) | (page * PAGE_BYTES) | (position % PAGE_BYTES)
    }

    pub fn allow_writes(&mut self, address: u64, bytes: u64) {
        let end = self.writable.entry(address).or_default();
        *end = (address + bytes).max(*end);
    }

    pub fn is_page(&self, address: u64) -> bool {
        (address ^ self.salt) & HALF != 0
    }

    /// `address` is the first that a region had in its page.
    pub fn unmap(&mut self, address: u64) {
        self.writable.remove(&address);
        self.unmapped_pages.insert(address / PAGE_BYTES);
    }

    pub fn is_unmapped(&self, address: u64) -> bool {
        self.unmapped_pages.contains(&(address / PAGE_BYTES))
    }

    pub fn is_writable(&self, address: u64, bytes: u64) -> bool {
        self.writable.range(..=address).next_back().is_some_and(|(_, &end)| address + bytes <= end)
    }
}

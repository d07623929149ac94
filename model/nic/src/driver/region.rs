//! Memory regions, over scattered pages.

use super::address_space::scatter;
use super::{Driver, DriverError, error::within};
use crate::dma::{page_address, read_region, region_address};
use roce_layout::{PAGE_BYTES, Page, Region, reg};
use std::ops::Range;

/// 16 GiB, over all regions.
const MAX_PAGES: u64 = 1 << 22;
pub(super) const PAGE_SLOTS: u64 = 1 << 32;

/// The part of the page table that a driver uses. It lies anywhere, so that every bit of a slot matters.
pub(super) fn page_slots(seed: u64) -> Range<u64> {
    let first = (scatter(seed) >> 32) % (PAGE_SLOTS - MAX_PAGES);
    first..first + MAX_PAGES
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub local_write: bool,
    pub remote_write: bool,
    pub remote_read: bool,
    pub remote_atomic: bool,
    pub remote_invalidate: bool,
}

impl Access {
    pub const ALL: Self =
        Self { local_write: true, remote_write: true, remote_read: true, remote_atomic: true, remote_invalidate: true };

    /// From a work request's `rights`.
    pub(crate) fn from_bits(bits: u8) -> Self {
        let [local_write, remote_write, remote_read, remote_atomic, remote_invalidate] =
            std::array::from_fn(|bit| bits >> bit & 1 == 1);
        Self { local_write, remote_write, remote_read, remote_atomic, remote_invalidate }
    }

    pub(super) fn bits(self) -> u8 {
        (0..32).find(|&bits| Self::from_bits(bits) == self).expect("five bits name any access")
    }

    /// The entry with these rights.
    pub(crate) fn grant(self, region: Region) -> Region {
        let Self { local_write, remote_write, remote_read, remote_atomic, remote_invalidate } = self;
        Region { local_write, remote_write, remote_read, remote_atomic, remote_invalidate, ..region }
    }

    pub(super) fn writes(self) -> bool {
        self.local_write || self.remote_write || self.remote_atomic
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RegionAttributes {
    pub va: u64,
    pub length: u64,
    pub pd: u16,
    pub access: Access,
    /// The driver picks a key if none is given.
    pub key: Option<u32>,
}

/// A registered region. Its key is both its L_Key and its R_Key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryRegion {
    pub key: u32,
    pub va: u64,
    pub length: u64,
    /// Of its first byte: page table slot * 4096 + offset.
    position: u64,
    /// After this many pages, it maps the same ones again.
    period: u64,
}

impl MemoryRegion {
    /// The position whose page this one shares.
    fn fold(&self, position: u64) -> u64 {
        let start = self.position / PAGE_BYTES * PAGE_BYTES;
        start + (position - start) % (self.period * PAGE_BYTES)
    }

    fn position_of(&self, va: u64, length: usize) -> Result<u64, DriverError> {
        let offset = va.checked_sub(self.va).filter(|&offset| offset <= self.length);
        let offset = offset.filter(|offset| length as u64 <= self.length - offset);
        offset.map(|offset| self.position + offset).ok_or(DriverError::OutsideRegion { key: self.key, va, length })
    }
}

/// Cuts an access at page boundaries: each piece's position, and its range within the access.
fn pieces(position: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let end = position + length as u64;
    (position / PAGE_BYTES..end.div_ceil(PAGE_BYTES)).map(move |page| {
        let (from, to) = (position.max(page * PAGE_BYTES), end.min((page + 1) * PAGE_BYTES));
        (from, (from - position) as usize..(to - position) as usize)
    })
}

impl Driver {
    /// Maps fresh pages, which read as zero, at `va`.
    pub fn register_region(&mut self, attributes: RegionAttributes) -> Result<MemoryRegion, DriverError> {
        self.register_repeating(attributes, MAX_PAGES)
    }

    /// Maps `period` fresh pages over and over, so that a long region takes little memory.
    pub fn register_repeating(
        &mut self,
        attributes: RegionAttributes,
        period: u64,
    ) -> Result<MemoryRegion, DriverError> {
        within("the period of a region", period, 1..=MAX_PAGES)?;
        let RegionAttributes { va, length, pd, access, key } = attributes;
        va.checked_add(length.saturating_sub(1)).ok_or(DriverError::RegionWraps { va, length })?;
        let (key, first_page) = self.reserve_region(key, va % PAGE_BYTES, length)?;
        let position = u64::from(first_page) * PAGE_BYTES + va % PAGE_BYTES;
        let region = MemoryRegion { key, va, length, position, period };
        self.map_pages(first_page, &region, va, length as usize, access)?;
        self.write_entry(access.grant(Region { key, pd, valid: true, va, length, first_page, ..Region::default() }));
        Ok(region)
    }

    /// Takes a key, and the page table slots for `length` bytes from `offset` on. Gives the first of those.
    pub(super) fn reserve_region(
        &mut self,
        key: Option<u32>,
        offset: u64,
        length: u64,
    ) -> Result<(u32, u32), DriverError> {
        let position = self.free_pages.start * PAGE_BYTES + offset;
        let room = (self.free_pages.end * PAGE_BYTES).checked_sub(position).ok_or(DriverError::Exhausted("page"))?;
        within("the length of a region, with the pages left,", length, 0..=room)?;
        let key = key.map_or_else(|| self.free_key(), Ok)?;
        if !self.region_slots.insert(self.region_slot(key)) {
            return Err(DriverError::KeySlotTaken(key));
        }
        Ok((key, std::mem::replace(&mut self.free_pages.start, (position + length).div_ceil(PAGE_BYTES)) as u32))
    }

    /// Fills the page table from `first_page` on with the pages of a part of `region`.
    pub(super) fn map_pages(
        &mut self,
        first_page: u32,
        region: &MemoryRegion,
        va: u64,
        length: usize,
        access: Access,
    ) -> Result<(), DriverError> {
        for ((position, span), page) in pieces(region.position_of(va, length)?, length).zip(u64::from(first_page)..) {
            let address = self.space.translate(region.fold(position));
            let entry = Page { frame: address / PAGE_BYTES };
            self.memory.write(page_address(page * PAGE_BYTES, &self.settings), &entry.pack());
            if access.writes() && !self.space.is_writable(address, span.len() as u64) {
                self.space.allow_writes(address, span.len() as u64);
            }
        }
        Ok(())
    }

    pub(super) fn write_entry(&mut self, entry: Region) {
        self.memory.write(region_address(entry.key, &self.settings), &entry.pack());
        if self.register_writes.back() != Some(&(reg::TABLES_CHANGED, 1)) {
            self.write_register(reg::TABLES_CHANGED, 1);
        }
    }

    /// Starts to take a region away, even one in use. Accesses under way may finish, and later ones fail.
    pub fn deregister(&mut self, key: u32) -> Result<(), DriverError> {
        let entry = read_region(key, &self.memory, &self.settings);
        let is_live =
            self.region_slots.contains(&self.region_slot(key)) && self.withdrawn.iter().all(|old| old.key != key);
        if entry.key != key || !is_live {
            return Err(DriverError::NoSuchRegion(key));
        }
        self.withdrawn.push(entry);
        self.write_entry(Region { key, ..Region::default() });
        Ok(())
    }

    /// The entries of the regions between `deregister` and `release`, as they were.
    pub fn withdrawn(&self) -> &[Region] {
        &self.withdrawn
    }

    /// Frees the key and the pages. Call it once a read of `tables_changing`, begun after `deregister`, has given 0.
    pub fn release(&mut self, key: u32) -> Result<(), DriverError> {
        let at = self.withdrawn.iter().position(|old| old.key == key).ok_or(DriverError::NoSuchRegion(key))?;
        let old = self.withdrawn.remove(at);
        self.region_slots.remove(&self.region_slot(key));
        // A fast region has only borrowed its pages.
        let (start, length) =
            (u64::from(old.first_page) * PAGE_BYTES + old.va % PAGE_BYTES, if old.fast { 0 } else { old.length });
        for (position, _) in pieces(start, length as usize) {
            self.space.unmap(self.space.translate(position));
        }
        Ok(())
    }

    /// Whether the key names a valid region.
    pub fn key_is_valid(&self, key: u32) -> bool {
        let entry = read_region(key, &self.memory, &self.settings);
        entry.valid && entry.key == key
    }

    /// Makes the bus answer the NIC's accesses to the page that holds `va` with an error.
    pub fn break_page(&mut self, region: &MemoryRegion, va: u64) -> Result<(), DriverError> {
        let address = self.space.translate(region.fold(region.position_of(va, 1)?));
        self.memory.break_page(address);
        Ok(())
    }

    pub fn read(&self, region: &MemoryRegion, va: u64, into: &mut [u8]) -> Result<(), DriverError> {
        for (position, span) in pieces(region.position_of(va, into.len())?, into.len()) {
            self.memory.read(self.space.translate(region.fold(position)), &mut into[span]);
        }
        Ok(())
    }

    pub fn write(&mut self, region: &MemoryRegion, va: u64, data: &[u8]) -> Result<(), DriverError> {
        for (position, span) in pieces(region.position_of(va, data.len())?, data.len()) {
            self.memory.write(self.space.translate(region.fold(position)), &data[span]);
        }
        Ok(())
    }

    fn region_slot(&self, key: u32) -> u32 {
        (key >> 8) % (1 << self.settings.region_table_log)
    }

    /// Scattering visits every slot once, and varies the bits of the key that do not pick the slot.
    fn free_key(&self) -> Result<u32, DriverError> {
        let first = self.free_pages.end + self.region_slots.len() as u64;
        (first..first + (1 << self.settings.region_table_log))
            .map(|number| (scatter(number) as u32) << 8 | (scatter(number) >> 56) as u32)
            .find(|&key| !self.region_slots.contains(&self.region_slot(key)))
            .ok_or(DriverError::Exhausted("region"))
    }
}

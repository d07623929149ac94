//! Memory regions, over scattered pages.

use super::address_space::scatter;
use super::{Driver, DriverError, error::within};
use roce_layout::{PAGE_BYTES, Page, Region, reg};
use std::ops::Range;

/// 16 GiB, over all regions.
pub(super) const MAX_PAGES: u64 = 1 << 22;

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
        let position = self.pages_mapped * PAGE_BYTES + va % PAGE_BYTES;
        let room = (MAX_PAGES * PAGE_BYTES).checked_sub(position).ok_or(DriverError::Exhausted("page"))?;
        within("the length of a region, with the pages left,", length, 0..=room)?;
        let key = key.map_or_else(|| self.free_key(), Ok)?;
        let slot = self.region_slot(key);
        if !self.region_slots.insert(slot) {
            return Err(DriverError::KeySlotTaken(key));
        }

        let region = MemoryRegion { key, va, length, position, period };
        for (position, span) in pieces(position, length as usize) {
            let address = self.space.translate(region.fold(position));
            let entry = self.settings.page_table + position / PAGE_BYTES * Page::BYTES as u64;
            self.memory.write(entry, &Page { frame: address / PAGE_BYTES }.pack());
            if access.local_write || access.remote_write || access.remote_atomic {
                self.space.allow_writes(address, span.len() as u64);
            }
        }
        let Access { local_write, remote_write, remote_read, remote_atomic, remote_invalidate } = access;
        let first_page = self.pages_mapped as u32;
        let entry = Region {
            key,
            pd,
            valid: true,
            local_write,
            remote_write,
            remote_read,
            remote_atomic,
            remote_invalidate,
            va,
            length,
            first_page,
        };
        self.memory.write(self.region_entry(key), &entry.pack());
        self.pages_mapped = (position + length).div_ceil(PAGE_BYTES);
        if self.register_writes.back() != Some(&(reg::TABLES_CHANGED, 1)) {
            self.write_register(reg::TABLES_CHANGED, 1);
        }
        Ok(region)
    }

    /// Whether the key names a region that the NIC has not invalidated.
    pub fn key_is_valid(&self, key: u32) -> bool {
        let entry = Region::unpack(&self.memory.read_array::<{ Region::BYTES }>(self.region_entry(key)));
        entry.valid && entry.key == key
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

    fn region_entry(&self, key: u32) -> u64 {
        self.settings.region_table + u64::from(self.region_slot(key)) * Region::BYTES as u64
    }

    fn region_slot(&self, key: u32) -> u32 {
        (key >> 8) % (1 << self.settings.region_table_log)
    }

    /// Scattering visits every slot once, and varies the bits of the key that do not pick the slot.
    fn free_key(&self) -> Result<u32, DriverError> {
        let first = self.region_slots.len() as u64;
        (first..first + (1 << self.settings.region_table_log))
            .map(|number| (scatter(number) as u32) << 8 | (scatter(number) >> 56) as u32)
            .find(|&key| !self.region_slots.contains(&self.region_slot(key)))
            .ok_or(DriverError::Exhausted("region"))
    }
}

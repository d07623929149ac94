//! What placement does one word at a time, with every earlier write in memory: atomics, invalidation and
//! registration.

use super::{page_address, pieces, read_region, region_address};
use crate::HostMemory;
use crate::driver::Access;
use roce_layout::{PAGE_BYTES, Region, SavedAtomic, Settings};
use roce_transport::Registration;
use roce_wire::Psn;

pub type Word = [u8; 8];

/// The accesses that a job makes, each kind in order.
#[derive(Clone, Debug, Default)]
pub struct Serial {
    pub reads: Vec<u64>,
    pub writes: Vec<(u64, Word)>,
    /// The word of the user's memory among them. Its failure concerns only one QP.
    pub target: Option<u64>,
    /// The entry that it changes, as that was before.
    pub old_region: Option<Region>,
}

impl Serial {
    fn read(&mut self, address: u64, memory: &HostMemory) -> Word {
        self.reads.push(address);
        memory.read_array(address)
    }

    fn translate(&mut self, position: u64, memory: &HostMemory, settings: &Settings) -> u64 {
        self.reads.push(page_address(position, settings));
        *self.target.insert(pieces(position, 1, memory, settings).next().expect("a byte has a piece").address)
    }

    pub(super) fn store(&mut self, position: u64, value: u64, memory: &HostMemory, settings: &Settings) {
        let address = self.translate(position, memory, settings);
        self.writes.push((address, value.to_le_bytes()));
    }

    /// Adds `operand`, or swaps it in if the word equals `compare`. Returns what the word held, if it can be read.
    pub(super) fn execute(
        &mut self,
        position: u64,
        operand: u64,
        compare: Option<u64>,
        memory: &HostMemory,
        settings: &Settings,
    ) -> Option<u64> {
        let address = self.translate(position, memory, settings);
        let original = (!memory.is_broken(address)).then_some(u64::from_le_bytes(self.read(address, memory)))?;
        let result =
            compare.map_or(Some(original.wrapping_add(operand)), |compare| (compare == original).then_some(operand));
        self.writes.extend(result.map(|result| (address, result.to_le_bytes())));
        Some(original)
    }

    pub(super) fn save(&mut self, address: u64, saved: SavedAtomic) {
        self.writes.extend(std::iter::zip((address..).step_by(8), saved.pack().as_chunks().0.iter().copied()));
    }

    /// The result saved for `psn` at one of these addresses. All their PSNs are read at once.
    pub(super) fn recall(
        &mut self,
        psn: Psn,
        addresses: impl Iterator<Item = u64>,
        memory: &HostMemory,
    ) -> Option<u64> {
        let address =
            *Vec::from_iter(addresses.filter(|&address| SavedAtomic::unpack(&self.read(address, memory)).psn == psn))
                .first()?;
        Some(u64::from_le_bytes(self.read(address + 8, memory)))
    }

    /// Reads the entry's first word, which has its key, its domain and its flags.
    fn read_flags(&mut self, key: u32, memory: &HostMemory, settings: &Settings) -> Region {
        self.reads.push(region_address(key, settings));
        read_region(key, memory, settings)
    }

    fn rewrite(&mut self, old: Region, new: Region, words: &[usize], settings: &Settings) {
        let (address, entry) = (region_address(new.key, settings), new.pack());
        self.writes.extend(words.iter().map(|&word| (address + 8 * word as u64, entry.as_chunks().0[word])));
        self.old_region = Some(old);
    }

    /// Says whether it could.
    pub(super) fn invalidate(
        &mut self,
        key: u32,
        pd: u16,
        permits: fn(&Region) -> bool,
        memory: &HostMemory,
        settings: &Settings,
    ) -> bool {
        let region = self.read_flags(key, memory, settings);
        let allowed = permits(&region) && (region.key, region.pd) == (key, pd);
        if allowed {
            self.rewrite(region, Region { valid: false, ..region }, &[0], settings);
        }
        allowed
    }

    /// Says whether it could. The word that makes the region valid is written last.
    pub(super) fn register(
        &mut self,
        key: u32,
        pd: u16,
        Registration { va, length, rights }: Registration,
        memory: &HostMemory,
        settings: &Settings,
    ) -> bool {
        let old = self.read_flags(key, memory, settings);
        if !old.fast || old.valid || (old.key >> 8, old.pd) != (key >> 8, pd) {
            return false;
        }
        self.reads.push(region_address(key, settings) + 16);
        let fits = va % PAGE_BYTES + u64::from(length) <= u64::from(old.pages) * PAGE_BYTES;
        if fits {
            let new = Access::from_bits(rights).grant(Region { key, valid: true, va, length: length.into(), ..old });
            self.rewrite(old, new, &[2, 1, 0], settings);
        }
        fits
    }
}

//! What placement does one word at a time, with every earlier write in memory: atomics and invalidation.

use super::{page_address, pieces, region_address};
use crate::HostMemory;
use roce_layout::{Region, SavedAtomic, Settings};
use roce_wire::Psn;

pub type Word = [u8; 8];

/// The accesses that a job makes, each kind in order.
#[derive(Clone, Debug, Default)]
pub struct Serial {
    pub reads: Vec<u64>,
    pub writes: Vec<(u64, Word)>,
}

impl Serial {
    fn read(&mut self, address: u64, memory: &HostMemory) -> Word {
        self.reads.push(address);
        memory.read_array(address)
    }

    fn translate(&mut self, position: u64, memory: &HostMemory, settings: &Settings) -> u64 {
        self.reads.push(page_address(position, settings));
        pieces(position, 1, memory, settings).next().expect("a byte has a piece").address
    }

    pub(super) fn store(&mut self, position: u64, value: u64, memory: &HostMemory, settings: &Settings) {
        let address = self.translate(position, memory, settings);
        self.writes.push((address, value.to_le_bytes()));
    }

    /// Adds `operand`, or swaps it in if the word equals `compare`. Returns what the word held.
    pub(super) fn execute(
        &mut self,
        position: u64,
        operand: u64,
        compare: Option<u64>,
        memory: &HostMemory,
        settings: &Settings,
    ) -> u64 {
        let address = self.translate(position, memory, settings);
        let original = u64::from_le_bytes(self.read(address, memory));
        let result =
            compare.map_or(Some(original.wrapping_add(operand)), |compare| (compare == original).then_some(operand));
        self.writes.extend(result.map(|result| (address, result.to_le_bytes())));
        original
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

    /// Says whether it could. All that it needs of the region is in the entry's first word.
    pub(super) fn invalidate(&mut self, key: u32, pd: u16, memory: &HostMemory, settings: &Settings) -> bool {
        let address = region_address(key, settings);
        let region = Region::unpack(&self.read(address, memory));
        let allowed = region.valid && region.remote_invalidate && (region.key, region.pd) == (key, pd);
        if allowed {
            self.writes.push((address, Region { valid: false, ..region }.pack().as_chunks().0[0]));
        }
        allowed
    }
}

//! What the bytes of the workload's regions should be.
//!
//! Every message is a slice of one read-only pattern, so nothing that a NIC reads ever changes. Every other byte
//! holds a background value that the pattern lacks, so each byte shows whether it has been written.

use crate::Random;
use crate::scenario::Traffic;
use rand::Rng;
use roce_nic::driver::{Driver, MemoryRegion};

pub(crate) const BACKGROUND: u8 = 0xa5;
/// Long buffers are handled in pieces of this size.
const PIECE: usize = 4096;
const BLANK: [u8; PIECE] = [BACKGROUND; PIECE];

pub(crate) fn pattern(length: usize, rng: &mut Random) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill_bytes(&mut bytes);
    bytes.iter_mut().for_each(|byte| *byte ^= u8::from(*byte == BACKGROUND));
    bytes
}

/// Part of a region of one side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer {
    pub side: usize,
    pub region: MemoryRegion,
    pub va: u64,
    pub length: u32,
}

/// What a buffer should hold.
#[derive(Clone, Copy)]
pub(crate) enum Contents<'a> {
    Untouched,
    Exactly(&'a [u8]),
    /// Each byte is this one or untouched.
    PartOf(&'a [u8]),
}

impl Buffer {
    pub fn whole(side: usize, region: MemoryRegion) -> Self {
        Self { side, region, va: region.va, length: region.length as u32 }
    }

    fn pieces(&self) -> impl Iterator<Item = (usize, usize)> {
        let length = self.length as usize;
        (0..length).step_by(PIECE).map(move |offset| (offset, PIECE.min(length - offset)))
    }

    pub fn wipe(&self, driver: &mut Driver) {
        for (offset, length) in self.pieces() {
            driver.write(&self.region, self.va + offset as u64, &BLANK[..length]).expect("a buffer lies in its region");
        }
    }

    /// Describes the first byte that is not as it should be.
    pub fn check(&self, driver: &Driver, contents: Contents) -> Result<(), String> {
        let mut piece = [0; PIECE];
        for (offset, length) in self.pieces() {
            let found = &mut piece[..length];
            driver.read(&self.region, self.va + offset as u64, found).expect("a buffer lies in its region");
            let wanted = match contents {
                Contents::Untouched => &BLANK[..length],
                Contents::Exactly(data) | Contents::PartOf(data) => &data[offset..][..length],
            };
            if found == wanted {
                continue;
            }
            let excused = |byte| byte == BACKGROUND && matches!(contents, Contents::PartOf(_));
            if let Some(at) = (0..length).find(|&at| found[at] != wanted[at] && !excused(found[at])) {
                let near = at..length.min(at + 12);
                return Err(format!(
                    "memory differs at {:#x}, byte {} of {} in region {:#010x} ({BACKGROUND:02x} is a byte not written)\n  \
                     expected {:02x?}\n  actual   {:02x?}",
                    self.va + (offset + at) as u64,
                    offset + at,
                    self.length,
                    self.region.key,
                    &wanted[near.clone()],
                    &found[near],
                ));
            }
        }
        Ok(())
    }

    /// The bytes just before and just after, as far as the region reaches.
    pub fn guards(&self) -> [Self; 2] {
        let (offset, end) = (self.va - self.region.va, self.va + u64::from(self.length));
        let before = Traffic::GUARD.min(offset);
        let after = Traffic::GUARD.min(self.region.length - offset - u64::from(self.length));
        [(self.va - before, before), (end, after)].map(|(va, length)| Self { va, length: length as u32, ..*self })
    }
}

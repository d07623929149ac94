//! What the bytes of the workload's regions should be.
//!
//! Every message is a slice of one read-only pattern, so nothing that a NIC reads ever changes. Every other byte
//! holds a background value that the pattern lacks, so each byte shows whether it has been written.

use crate::Random;
use crate::scenario::Traffic;
use rand::Rng;
use roce_layout::PAGE_BYTES;
use roce_nic::driver::{Driver, MemoryRegion};

pub(crate) const BACKGROUND: u8 = 0xa5;
/// Long buffers are handled in pieces of this size.
const PIECE: usize = 4096;
const BLANK: [u8; PIECE] = [BACKGROUND; PIECE];

/// Random bytes that repeat, so that a message of any length takes little memory at its source.
pub(crate) struct Pattern(Vec<u8>);

impl Pattern {
    /// In pages. It is prime, so that an address with a wrong bit still finds other bytes.
    pub const PAGES: u64 = 1021;
    const PERIOD: usize = (Self::PAGES * PAGE_BYTES) as usize;

    pub fn new(length: usize, rng: &mut Random) -> Self {
        let mut bytes = vec![0; length.min(Self::PERIOD)];
        rng.fill_bytes(&mut bytes);
        bytes.iter_mut().for_each(|byte| *byte ^= u8::from(*byte == BACKGROUND));
        bytes.extend_from_within(..PIECE.min(length));
        Self(bytes)
    }

    /// At most one period, and at most one piece unless it starts at 0.
    pub fn bytes(&self, start: usize, length: usize) -> &[u8] {
        &self.0[start % Self::PERIOD..][..length.min(Self::PERIOD)]
    }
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
    /// The pattern, from this offset on.
    Exactly(&'a Pattern, usize),
    /// Each byte is this one or untouched.
    PartOf(&'a Pattern, usize),
}

impl Buffer {
    pub fn whole(side: usize, region: MemoryRegion) -> Self {
        Self { side, region, va: region.va, length: region.length as u32 }
    }

    pub fn part(&self, offset: u64, length: u32) -> Self {
        Self { va: self.va + offset, length, ..*self }
    }

    /// Its first bytes.
    pub fn read<const N: usize>(&self, driver: &Driver) -> [u8; N] {
        let mut bytes = [0; N];
        self.read_into(driver, &mut bytes);
        bytes
    }

    pub fn read_into(&self, driver: &Driver, bytes: &mut [u8]) {
        driver.read(&self.region, self.va, bytes).expect("a buffer lies in its region");
    }

    pub fn read_word(&self, driver: &Driver) -> u64 {
        u64::from_le_bytes(self.read(driver))
    }

    pub fn write(&self, driver: &mut Driver, bytes: &[u8]) {
        driver.write(&self.region, self.va, bytes).expect("a buffer lies in its region");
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
                Contents::Exactly(pattern, start) | Contents::PartOf(pattern, start) => {
                    pattern.bytes(start + offset, length)
                }
            };
            if found == wanted {
                continue;
            }
            let excused = |byte| byte == BACKGROUND && matches!(contents, Contents::PartOf(..));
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

    /// Checks the bytes just before and just after, as far as the region reaches.
    pub fn check_guards(&self, driver: &Driver) -> Result<(), String> {
        let (offset, end) = (self.va - self.region.va, self.va + u64::from(self.length));
        let before = Traffic::GUARD.min(offset);
        let after = Traffic::GUARD.min(self.region.length - offset - u64::from(self.length));
        let guards =
            [(self.va - before, before), (end, after)].map(|(va, length)| Self { va, length: length as u32, ..*self });
        let checked = guards.iter().try_for_each(|guard| guard.check(driver, Contents::Untouched));
        checked.map_err(|cause| format!("next to its buffer, {cause}"))
    }
}

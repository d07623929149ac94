//! Which work requests retirement remembers, and so need not read again.

const LINES: usize = 1024;
const LONGEST: u32 = 2047;

pub(super) struct Lengths(Box<[Option<(u16, u16)>]>);

impl Default for Lengths {
    fn default() -> Self {
        Self(vec![None; LINES].into())
    }
}

fn line(slot: u16, index: u16, ring_log: u8) -> usize {
    usize::from(index & !(u16::MAX << ring_log) ^ slot.reverse_bits() >> (16 - LINES.ilog2())) % LINES
}

impl Lengths {
    pub fn remember(&mut self, slot: u16, index: u16, ring_log: u8, length: u32) {
        self.0[line(slot, index, ring_log)] = (length <= LONGEST).then_some((slot, index));
    }

    pub fn knows(&self, slot: u16, index: u16, ring_log: u8) -> bool {
        self.0[line(slot, index, ring_log)] == Some((slot, index))
    }
}

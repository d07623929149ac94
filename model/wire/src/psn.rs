use std::fmt;

/// A 24-bit packet sequence number. It wraps, so it has no `Ord`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Psn(u32);

impl Psn {
    const MASK: u32 = (1 << 24) - 1;
    /// The most PSNs that may be outstanding: half of the space.
    pub const WINDOW: u32 = 1 << 23;

    /// Takes the low 24 bits of `raw`.
    pub const fn wrapping(raw: u32) -> Self {
        Self(raw & Self::MASK)
    }

    pub const fn get(self) -> u32 {
        self.0
    }

    pub const fn advance(self, packets: u32) -> Self {
        Self::wrapping(self.0.wrapping_add(packets))
    }

    pub const fn previous(self) -> Self {
        self.advance(Self::MASK)
    }

    /// How many packets lie from `earlier` up to `self`, going forward.
    pub const fn since(self, earlier: Self) -> u32 {
        self.0.wrapping_sub(earlier.0) & Self::MASK
    }

    /// Whether `self` lies 1 to 2^23 packets behind `other`.
    pub const fn is_before(self, other: Self) -> bool {
        self.since(other) >= Self::WINDOW
    }
}

impl fmt::Display for Psn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#08x}", self.0)
    }
}

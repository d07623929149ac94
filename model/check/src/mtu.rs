//! The path MTUs that a connection's packets still allow.

use crate::rules::{Doubt, Fit, Rule};
use roce_wire::opcode;

/// Each possible MTU is a set bit.
#[derive(Clone, Copy)]
pub(crate) struct Mtus(u32);

impl Default for Mtus {
    fn default() -> Self {
        Self(256 | 512 | 1024 | 2048 | 4096)
    }
}

impl Mtus {
    pub fn known(self) -> Option<u32> {
        self.0.is_power_of_two().then_some(self.0)
    }

    pub fn smallest(self) -> u32 {
        1 << self.0.trailing_zeros()
    }

    /// Narrows them by a packet of a message, if it fits any.
    pub fn learn(&mut self, code: u8, payload: u32) -> Fit {
        let allowed = match opcode::ends_message(code) {
            true => !(payload.next_power_of_two() - 1),
            false => payload * u32::from(payload.is_power_of_two()),
        };
        match (self.0 & allowed, self.known()) {
            (0, Some(mtu)) => {
                Fit::Wrong(Rule::Length, "does not suit the MTU, which earlier packets showed to be", Some(mtu.into()))
            }
            (0, None) => Fit::Wrong(
                Rule::Length,
                "is not the last of its message, so must carry a whole MTU, of at least",
                Some(self.smallest().into()),
            ),
            (left, _) => {
                self.0 = left;
                Fit::Right
            }
        }
    }

    /// A packet is wrong only if it is under every one.
    #[inline]
    pub fn judge(self, fit: impl Fn(u32) -> Fit) -> Fit {
        let mut fits = (8..=12).rev().map(|log| 1 << log).filter(|mtu| self.0 & mtu != 0).map(fit);
        let first = fits.next().expect("one is always left");
        let agrees = |other| other == first || matches!((first, other), (Fit::Wrong(..), Fit::Wrong(..)));
        if fits.all(agrees) { first } else { Fit::Unsure(Doubt::UnknownMtu) }
    }
}

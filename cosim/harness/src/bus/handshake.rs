//! The rules that every valid/ready channel keeps.

use crate::fail::ensure;
use crate::observer::Verdict;
use crate::{Block, Failure};

/// Watches a channel that the NIC drives: a stalled offer stays, unchanged.
pub(super) struct Steady<T> {
    block: Block,
    channel: &'static str,
    stalled: Option<T>,
}

impl<T: Copy + PartialEq> Steady<T> {
    pub fn new(block: Block, channel: &'static str) -> Self {
        Self { block, channel, stalled: None }
    }

    /// Gives back the offer if it moves in this cycle.
    #[inline(always)]
    pub fn take<'a>(&mut self, cycle: u64, offer: Option<&'a T>, ready: bool) -> Result<Option<&'a T>, Box<Failure>> {
        ensure(self.stalled.is_none() || self.stalled.as_ref() == offer, cycle, self.block, || {
            let change = if offer.is_some() { "changed" } else { "was withdrawn" };
            format!("{}: a transfer {change} while it was stalled", self.channel)
        })?;
        match offer.filter(|_| !ready) {
            Some(offer) => _ = self.stalled.get_or_insert(*offer),
            None => self.stalled = None,
        }
        Ok(offer.filter(|_| ready))
    }

    pub fn is_idle(&self) -> bool {
        self.stalled.is_none()
    }
}

/// Bounds how long the NIC may keep the bench waiting for one thing.
pub(super) struct Wait {
    block: Block,
    awaited: &'static str,
    limit: u64,
    cycles: u64,
}

impl Wait {
    pub fn new(block: Block, awaited: &'static str, limit: u64) -> Self {
        Self { block, awaited, limit, cycles: 0 }
    }

    #[inline(always)]
    pub fn watch(&mut self, cycle: u64, waiting: bool) -> Verdict {
        self.cycles = if waiting { self.cycles + 1 } else { 0 };
        ensure(self.cycles <= self.limit, cycle, self.block, || {
            format!("awaited {} since cycle {}, for more than {} cycles", self.awaited, cycle - self.limit, self.limit)
        })
    }
}

//! Keys whose verdict may be either of two, since their region is changing.

use roce_layout::{KeyTrace, Region, Settings};
use roce_nic::HostMemory;
use roce_nic::dma::{KeyRequest, region_address};
use std::collections::VecDeque;

/// An entry that placement has rewritten.
struct Rewritten {
    old: Region,
    /// Where that write ends in placement's serial stream.
    write: u64,
    /// Once placement has reported it: the first descriptor fetched since.
    until: Option<u64>,
}

#[derive(Default)]
pub(super) struct Regions {
    /// The entries of those that the driver is deregistering.
    pub withdrawn: Vec<Region>,
    rewritten: VecDeque<Rewritten>,
}

impl Regions {
    pub fn rewrite(&mut self, old: Region, write: u64) {
        self.rewritten.push_back(Rewritten { old, write, until: None });
    }

    /// Placement has reported the serial writes up to `write`, with `descriptors` checked and `waiting` not yet.
    pub fn reported(&mut self, write: u64, descriptors: u64, waiting: usize) {
        for entry in self.rewritten.iter_mut().filter(|entry| entry.write <= write) {
            entry.until.get_or_insert(descriptors + waiting as u64);
        }
        while self.rewritten.pop_front_if(|entry| entry.until.is_some_and(|until| until <= descriptors)).is_some() {}
    }

    /// The verdict from the table as it is, unless an entry that the RTL may still hold gives the RTL's.
    /// `descriptor` numbers a descriptor to send. Placement has none, since it waits for its own changes.
    pub fn check(
        &self,
        request: &KeyRequest,
        rtl: KeyTrace,
        descriptor: Option<u64>,
        memory: &HostMemory,
        settings: &Settings,
    ) -> Option<u64> {
        let now = request.check(memory, settings);
        let agrees = |verdict: &Option<u64>| {
            verdict.is_some() == rtl.allowed && (rtl.position == 0 || *verdict == Some(rtl.position))
        };
        if agrees(&now) || request.span == 0 {
            return now;
        }
        let may_hold = |entry: &&Rewritten| descriptor.is_some_and(|at| entry.until.is_none_or(|until| at < until));
        let old = self.withdrawn.iter().chain(self.rewritten.iter().filter(may_hold).map(|entry| &entry.old));
        let old = old.filter(|old| region_address(old.key, settings) == region_address(request.key, settings));
        old.map(|old| request.check_against(old)).find(agrees).unwrap_or(now)
    }
}

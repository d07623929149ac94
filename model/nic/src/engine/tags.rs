//! Which contexts the QP cache holds, and so which operations are parked.

use super::timing::{HostReads, Limits};
use roce_layout::{CONTEXT_BYTES, context_offset};
use std::collections::VecDeque;

/// Under way at once.
const EVICTIONS: usize = 32;
/// Beside the host's: the commit stage's steps, the queue, and the port both ways.
const EVICTION_CYCLES: u64 = 8;

#[derive(Clone, Copy, Default)]
struct Way {
    slot: Option<u16>,
    /// When the last operation parked on it resumes.
    busy_until: u64,
}

/// Without limits it holds every context.
#[derive(Default)]
pub(super) struct Tags {
    /// Each set has its oldest first.
    entries: Vec<Way>,
    ways: usize,
    last_resumes: u64,
    /// The latest victims, and when each is in memory.
    evictions: VecDeque<(u16, u64)>,
    /// Until then the latest look-up waits for room to evict, and holds up the others.
    pub free_at: u64,
}

impl Tags {
    pub fn new(limits: Option<Limits>) -> Self {
        let (entries, ways) = limits.map_or((0, 0), |limits| (limits.cache_entries, limits.cache_ways));
        Self { entries: vec![Way::default(); entries], ways, ..Self::default() }
    }

    /// When an operation resumes, if it is parked. They resume in order, one in a cycle.
    #[inline]
    pub fn look_up(&mut self, slot: u16, now: u64, reads: &mut HostReads) -> Option<u64> {
        let first = (usize::from(slot) * self.ways) & self.entries.len().checked_sub(1)?;
        let set = &self.entries[first..][..self.ways];
        let (way, ready) = match set.iter().position(|way| way.slot == Some(slot)) {
            Some(way) if set[way].busy_until < now => return None,
            Some(way) => (way, now + 1),
            None => (self.ways - 1, self.miss(slot, first, now, reads)),
        };
        self.last_resumes = ready.max(self.last_resumes + 1);
        self.entries[first + way] = Way { slot: Some(slot), busy_until: self.last_resumes };
        Some(self.last_resumes)
    }

    /// Frees the last way of the set that starts at `first`, and says when the context has come.
    #[cold]
    fn miss(&mut self, slot: u16, first: usize, now: u64, reads: &mut HostReads) -> u64 {
        let set = &mut self.entries[first..][..self.ways];
        let victim = set.iter().position(|way| way.busy_until < now).unwrap_or(0);
        let written = self.evictions.iter().rfind(|&&(evicted, _)| evicted == slot).map_or(0, |&(_, time)| time);
        if let Some(victim) = set[victim].slot {
            let is_full = self.evictions.len() == EVICTIONS;
            self.free_at = self.evictions.pop_front_if(|_| is_full).map_or(now, |(_, time)| time.max(now));
            let beats = (CONTEXT_BYTES - context_offset::REQUESTER_STATE).div_ceil(reads.bus_bytes()) as u64;
            self.evictions.push_back((victim, self.free_at + beats + reads.timing.host_latency + EVICTION_CYCLES));
        }
        set.rotate_left(victim + 1);
        reads.read(now, 0, CONTEXT_BYTES).max(written.max(self.free_at) + reads.timing.host_latency)
    }
}

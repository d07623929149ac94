//! Which contexts the QP cache holds, and so which operations are parked.

use super::timing::{HostReads, Limits};
use roce_layout::{CONTEXT_BYTES, context_offset};

const EVICTIONS: usize = 16;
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
    /// When each of the latest evictions is in memory, the oldest first.
    evictions: [u64; EVICTIONS],
    /// Until then the latest look-up waits for an eviction, and holds up the others.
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
        let set = &mut self.entries[first..][..self.ways];
        let (way, ready) = match set.iter().position(|way| way.slot == Some(slot)) {
            Some(way) if set[way].busy_until < now => return None,
            Some(way) => (way, now + 1),
            None => {
                let victim = set.iter().position(|way| way.busy_until < now).unwrap_or(0);
                if set[victim].slot.is_some() {
                    self.free_at = now.max(self.evictions[0]);
                    let writing = (CONTEXT_BYTES - context_offset::REQUESTER_STATE).div_ceil(reads.bus_bytes()) as u64;
                    self.evictions[0] = self.free_at + writing + reads.timing.host_latency + EVICTION_CYCLES;
                    self.evictions.rotate_left(1);
                }
                set.rotate_left(victim + 1);
                (self.ways - 1, reads.read_ahead(now.max(self.free_at), 0, CONTEXT_BYTES))
            }
        };
        self.last_resumes = ready.max(self.last_resumes + 1);
        set[way] = Way { slot: Some(slot), busy_until: self.last_resumes };
        Some(self.last_resumes)
    }
}

//! Keeps the entries that may explain a failure which is known to be coming, in bounded memory.

use super::life::{Named, life};
use super::{Entry, Event, Story};
use crate::Failure;
use crate::checker::Evidence;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

/// Before the failure, in which every QP's entries are kept.
const RECENT_CYCLES: u64 = 20_000;
/// The story has at least these, however late its message entered.
const LEAST_CYCLES: u64 = 2000;
/// What an entry takes in the log beside its frame.
const ENTRY_BYTES: usize = 160;

/// The latest entries that fit, each with its serial number.
struct Ring {
    entries: VecDeque<(u64, Rc<Entry>)>,
    room: isize,
}

impl Ring {
    fn push(&mut self, serial: u64, entry: &Rc<Entry>) {
        let bytes = |entry: &Entry| (ENTRY_BYTES + entry.bytes.len()) as isize;
        self.entries.push_back((serial, Rc::clone(entry)));
        self.room -= bytes(entry);
        while let Some((_, oldest)) = self.entries.pop_front_if(|_| self.room < 0) {
            self.room += bytes(&oldest);
        }
    }
}

pub(crate) struct Journal {
    pub named: Option<Named>,
    pub recent_from: u64,
    /// Of all QPs; of the one named; and, since a long message would push them out, that one's starts of messages and
    /// its doorbells.
    rings: [Ring; 4],
    serial: u64,
}

impl Journal {
    pub fn new(coming: &Failure) -> Self {
        let rings = [1500 << 10, 700 << 10, 300 << 10, 200 << 10].map(|room| Ring { entries: VecDeque::new(), room });
        Self {
            named: Named::in_message(&coming.message),
            recent_from: coming.cycle.saturating_sub(RECENT_CYCLES),
            rings,
            serial: 0,
        }
    }

    pub fn add(&mut self, entry: Entry) {
        let is_own = entry.qpn.is_some() && entry.qpn == self.named.map(|named| named.qpn);
        let is_doorbell = entry.event == Event::Doorbell && entry.work.is_some();
        let belongs = [entry.cycle >= self.recent_from, is_own, is_own && entry.starts_message, is_own && is_doorbell];
        let entry = Rc::new(entry);
        self.serial += 1;
        self.rings
            .iter_mut()
            .zip(belongs)
            .filter(|(_, belongs)| *belongs)
            .for_each(|(ring, _)| ring.push(self.serial, &entry));
    }

    pub fn into_story(self, failure: &Failure, evidence: Evidence) -> Story {
        let Evidence { comparison, context, waits, frame } = evidence;
        let kept = BTreeMap::from_iter(self.rings.into_iter().flat_map(|ring| ring.entries));
        let mut entries = Vec::from_iter(kept.into_values().map(Rc::unwrap_or_clone));
        entries.sort_by_key(|entry| entry.cycle);
        if frame.is_some() {
            let offending = entries.iter().position(|entry| entry.frame == frame);
            return Story { entries, offending, comparison, ..Story::default() };
        }
        let (mut life, mut offending) = life(&entries, self.named, failure);

        let origin = life.first().map_or(u64::MAX, |&first| entries[first].cycle);
        let from = origin.min(failure.cycle.saturating_sub(LEAST_CYCLES));
        let earlier = entries.partition_point(|entry| entry.cycle < from).min(offending.unwrap_or(usize::MAX));
        entries.drain(..earlier);
        life.iter_mut().chain(&mut offending).for_each(|place| *place -= earlier);
        entries
            .iter_mut()
            .filter(|entry| entry.is_frame())
            .zip(1..)
            .for_each(|(entry, number)| entry.frame = Some(number));
        let waits = if failure.message.contains("awaited") { waits } else { Vec::new() };
        Story { entries, life, offending, comparison, context, waits }
    }
}

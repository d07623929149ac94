//! Checks that the atomics on one word are linearizable, from their results alone.
//!
//! Operands are random, so the word never holds a value twice, and each result names the one atomic that came before.

use super::Buffer;
use roce_nic::driver::Driver;
use std::collections::{BTreeSet, VecDeque};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Atomic {
    /// As `Scoreboard::add_word` numbered it.
    pub word: usize,
    pub operand: u64,
    /// A fetch-and-add has none.
    pub compare: Option<u64>,
}

impl Atomic {
    pub fn apply(&self, value: u64) -> u64 {
        match self.compare {
            None => value.wrapping_add(self.operand),
            Some(compare) if compare == value => self.operand,
            Some(_) => value,
        }
    }
}

/// A completed atomic. Its times count the word's posts and completions.
#[derive(Clone, Copy)]
struct Finished {
    qpn: u32,
    posted: u64,
    completed: u64,
    found: u64,
    left: u64,
}

pub(super) struct Word {
    pub buffer: Buffer,
    /// After the atomics that have their place in the order. Unknown once one may or may not have been executed.
    value: Option<u64>,
    clock: u64,
    /// When each atomic in flight was posted.
    in_flight: BTreeSet<u64>,
    /// Those without a place yet, in order of completion.
    finished: VecDeque<Finished>,
}

impl Word {
    pub fn new(buffer: Buffer, value: u64) -> Self {
        Self { buffer, value: Some(value), clock: 0, in_flight: BTreeSet::new(), finished: VecDeque::new() }
    }

    /// Gives the time by which the atomic is known from now on.
    pub fn post(&mut self) -> u64 {
        self.clock += 1;
        self.in_flight.insert(self.clock);
        self.clock
    }

    pub fn complete(&mut self, atomic: Atomic, qpn: u32, posted: u64, found: u64) -> Result<(), String> {
        self.clock += 1;
        self.in_flight.remove(&posted);
        self.finished.push_back(Finished { qpn, posted, completed: self.clock, found, left: atomic.apply(found) });
        self.settle()
    }

    pub fn fail(&mut self, posted: u64, may_have_run: bool) -> Result<(), String> {
        self.in_flight.remove(&posted);
        self.value = self.value.filter(|_| !may_have_run);
        self.settle()
    }

    /// Places each atomic once all that could have come before it are complete.
    fn settle(&mut self) -> Result<(), String> {
        let Some(value) = &mut self.value else {
            self.finished.clear();
            return Ok(());
        };
        let horizon = self.in_flight.first().copied().unwrap_or(u64::MAX);
        let blame = |atomic: &Finished, cause| {
            let (qpn, found, va) = (atomic.qpn, atomic.found, self.buffer.va);
            Err(format!("an atomic of QP {qpn:#08x} found {found:#018x} at {va:#x}, {cause}"))
        };
        while let Some(oldest) = self.finished.front().filter(|oldest| oldest.completed < horizon) {
            // Those that left the value alone come before the one that changed it.
            let candidates = self.finished.iter().enumerate().filter(|(_, atomic)| atomic.found == *value);
            let Some((at, &next)) = candidates.min_by_key(|(_, atomic)| atomic.left != *value) else {
                return blame(oldest, format!("but the atomics before it left {value:#018x}"));
            };
            if next.completed > horizon {
                break;
            }
            if self.finished.range(..at).any(|other| other.completed < next.posted || other.qpn == next.qpn) {
                return blame(&next, "so it overtook one of its own QP, or one complete before it was posted".into());
            }
            *value = next.left;
            self.finished.remove(at);
        }
        Ok(())
    }

    pub fn finish(&self, driver: &mut Driver) -> Result<(), String> {
        let actual = self.buffer.read_word(driver);
        self.buffer.wipe(driver);
        self.value.filter(|&value| value != actual).map_or(Ok(()), |value| {
            Err(format!("the word at {:#x} ends as {actual:#018x}, but its atomics left {value:#018x}", self.buffer.va))
        })
    }
}

//! Running a node, or a bench of them, until something has happened.

use crate::fail::ensure;
use crate::observer::Verdict;
use crate::{Block, Failure};
use roce_layout::reg;
use roce_nic::counters;
use std::collections::BTreeMap;

/// How long idleness must last to be believed: a surplus transaction may still be in a pipeline.
const QUIET_CYCLES: u64 = 64;

pub trait Clocked {
    /// The cycle that `step` plays next.
    fn cycle(&self) -> u64;
    fn step(&mut self) -> Verdict;

    /// Starts a register read, behind every write that the driver has queued. One may be under way at a time.
    fn start_read(&mut self, address: u16);
    fn take_value_read(&mut self) -> Option<u32>;

    /// Whether nothing more will happen unless it is given work.
    fn is_idle(&self) -> bool;
    /// What keeps it from being idle.
    fn awaited(&self) -> String;

    /// Steps until the read returns. The bus's monitor bounds the wait, and the checker judges the value.
    fn read_register(&mut self, address: u16) -> Result<u32, Box<Failure>> {
        self.start_read(address);
        loop {
            self.step()?;
            if let Some(value) = self.take_value_read() {
                return Ok(value);
            }
        }
    }

    /// Every counter, by its lower-case name.
    fn read_counters(&mut self) -> Result<BTreeMap<String, u32>, Box<Failure>> {
        counters().map(|(name, address)| Ok((name, self.read_register(address)?))).collect()
    }

    /// Steps until all that the driver has done has taken effect, so that its new QPs are usable.
    /// `most_cycles` counts from the last register write.
    fn run_commands(&mut self, most_cycles: u64) -> Verdict {
        let mut start = None;
        while self.read_register(reg::COMMANDS_PENDING)? != 0 {
            let start = *start.get_or_insert(self.cycle());
            ensure(self.cycle() - start < most_cycles, self.cycle(), Block::Registers, || {
                format!("awaited `commands_pending` reading 0 since cycle {start}, and {}", self.awaited())
            })?;
        }
        Ok(())
    }

    /// Steps until it has been idle for a while.
    fn run_until_idle(&mut self, most_cycles: u64) -> Verdict {
        let (start, mut quiet) = (self.cycle(), 0);
        while quiet < QUIET_CYCLES {
            self.step()?;
            quiet = if self.is_idle() { quiet + 1 } else { 0 };
            ensure(quiet > 0 || self.cycle() - start < most_cycles, self.cycle(), Block::Scoreboard, || {
                format!("still busy, with no new work since cycle {start}; awaited {}", self.awaited())
            })?;
        }
        Ok(())
    }
}

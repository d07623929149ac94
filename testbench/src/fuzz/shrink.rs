//! Shrinks a failing case for as long as it goes on failing in the same block.

use super::trials::Trials;
use crate::console::note;
use anyhow::Result;
use roce_fuzz::{operations, retries, simpler};
use roce_harness::{Failure, Scenario};

/// How many other seeds and link faults are tried once no plain step helps.
const RETRIES: usize = 400;
/// Candidates are costly to make, and most rounds end early.
const BATCH: usize = 16;

/// `save` gets each smaller case, so that an interruption loses little.
pub fn shrink(
    trials: &Trials,
    mut case: Scenario,
    failure: Failure,
    save: impl Fn(&Scenario) -> Result<()>,
) -> Result<Scenario> {
    let is_same = |other: &Failure| other.block == failure.block;
    'smaller: loop {
        let mut candidates = simpler(&case).chain(retries(&case).take(RETRIES));
        loop {
            let batch: Vec<_> = candidates.by_ref().take(BATCH).collect();
            let mut results =
                trials.until_failure(batch.len() as u64, |at| batch.get(at as usize).cloned(), is_same)?;
            let Some((smaller, outcome)) = results.pop() else { return Ok(case) };
            if outcome.report.failure.as_ref().is_some_and(is_same) {
                if operations(&smaller) < operations(&case) {
                    note(format!("  {} operations", operations(&smaller)));
                }
                save(&smaller)?;
                case = smaller;
                continue 'smaller;
            }
        }
    }
}

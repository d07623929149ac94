//! Shrinks a failing case for as long as it goes on failing in the same block.

use super::case::Case;
use super::runner::Runner;
use crate::console::note;
use anyhow::Result;
use roce_harness::Failure;

/// Candidates are costly to make, and most rounds end early.
const BATCH: usize = 16;

/// `save` gets each smaller case, so that an interruption loses little.
pub fn shrink(runner: &Runner, mut case: Case, failure: Failure, save: impl Fn(&Case) -> Result<()>) -> Result<Case> {
    let is_same = |other: &Failure| other.block == failure.block;
    'smaller: loop {
        let mut candidates = case.simpler().filter(|case| runner.can_run(case));
        loop {
            let batch: Vec<_> = candidates.by_ref().take(BATCH).collect();
            let mut results =
                runner.until_failure(batch.len() as u64, |at| batch.get(at as usize).cloned(), is_same)?;
            let Some((smaller, outcome)) = results.pop() else { break 'smaller };
            if outcome.report.failure.as_ref().is_some_and(is_same) {
                if smaller.operations() < case.operations() {
                    note(format!("  {} operations", smaller.operations()));
                }
                save(&smaller)?;
                drop(candidates);
                case = smaller;
                continue 'smaller;
            }
        }
    }
    Ok(case)
}

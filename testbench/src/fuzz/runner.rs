//! Runs cases on all workers, and stops at the first that fails.

use super::RUN_SEED;
use super::case::Case;
use crate::job::{Job, Outcome};
use crate::pool::Pool;
use crate::rtl::{Build, Params, Rtl};
use anyhow::{Context, Result};
use roce_harness::Failure;
use roce_harness::dut::Dut;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Runner {
    pub pool: Pool,
    /// Those of `--param`.
    pub given: Params,
    /// None on a node of the farm, which has only the builds that it was sent.
    pub rtl: Option<Rtl>,
    pub builds: BTreeMap<Params, Build>,
}

impl Runner {
    /// Must come before a case with these parameters is run.
    pub fn build<'p>(&mut self, sets: impl IntoIterator<Item = &'p Params>) -> Result<()> {
        for params in sets {
            if !self.builds.contains_key(params) {
                let rtl = self.rtl.as_mut().context("the corpus has gained a scenario with other parameters")?;
                self.builds.insert(params.clone(), rtl.library(params, false)?);
            }
        }
        Ok(())
    }

    /// Once there is a build.
    pub fn dut(&self) -> Option<&Dut> {
        self.builds.values().next()?.dut.as_ref().map(|(dut, _)| dut)
    }

    pub fn can_run(&self, case: &Case) -> bool {
        let Case::Trial(trial) = case else { return true };
        self.dut().is_some_and(|dut| trial.suits(dut, crate::dut::has_host()).is_ok())
    }

    fn job(&self, case: &Case) -> Job {
        Job {
            task: case.task(),
            library: Some(self.builds[case.params().unwrap_or(&self.given)].clone()),
            plusargs: Vec::new(),
            seed: RUN_SEED,
            pcap: None,
            watch: Default::default(),
        }
    }

    /// Runs the cases below `count` until there is none, or until one has a failure that `counts`. The results are in
    /// order and end with the first such failure, however many workers there are.
    pub fn until_failure(
        &self,
        count: u64,
        case: impl Fn(u64) -> Option<Case> + Sync,
        counts: impl Fn(&Failure) -> bool,
    ) -> Result<Vec<(Case, Outcome)>> {
        let (cases, end) = (Mutex::new(BTreeMap::new()), AtomicU64::new(count));
        let mut outcomes = BTreeMap::new();
        let jobs = |at| {
            let case = case(at).filter(|_| at < end.load(Ordering::Relaxed))?;
            let job = self.job(&case);
            cases.lock().expect("no holder panics").insert(at, case);
            Some(("a generated scenario".to_owned(), job))
        };
        self.pool.run(count, jobs, |at, _, outcome| {
            if outcome.report.failure.as_ref().is_some_and(&counts) {
                end.fetch_min(at + 1, Ordering::Relaxed);
            }
            outcomes.insert(at, outcome);
        })?;
        let mut cases = cases.into_inner().expect("no holder panics");
        Ok((0..end.into_inner()).filter_map(|at| cases.remove(&at).zip(outcomes.remove(&at))).collect())
    }
}

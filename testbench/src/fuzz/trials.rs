//! Runs cases on all workers, and stops at the first that fails.

use super::RUN_SEED;
use crate::job::{Job, Outcome, Task};
use crate::rtl::{Params, Rtl};
use crate::session::Session;
use anyhow::Result;
use roce_harness::{Failure, Scenario};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Trials<'a> {
    session: &'a Session<'a>,
    rtl: Rtl,
    libraries: BTreeMap<Params, PathBuf>,
}

impl<'a> Trials<'a> {
    pub fn new(session: &'a Session) -> Result<Self> {
        Ok(Self { session, rtl: Rtl::open(session.options.rtl.as_deref())?, libraries: BTreeMap::new() })
    }

    /// Must come before a case with these parameters is run.
    pub fn build<'p>(&mut self, sets: impl Iterator<Item = &'p Params>) -> Result<()> {
        for params in sets {
            if !self.libraries.contains_key(params) {
                self.libraries.insert(params.clone(), self.rtl.library(params, false)?);
            }
        }
        Ok(())
    }

    fn job(&self, case: &Scenario) -> Job {
        let text = toml::to_string(case).expect("a valid scenario's numbers fit TOML");
        Job {
            task: Task::Scenario { origin: "a generated scenario".into(), text },
            library: Some(self.libraries[&case.params].clone()),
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
        case: impl Fn(u64) -> Option<Scenario> + Sync,
        counts: impl Fn(&Failure) -> bool,
    ) -> Result<Vec<(Scenario, Outcome)>> {
        let (cases, end) = (Mutex::new(BTreeMap::new()), AtomicU64::new(count));
        let mut outcomes = BTreeMap::new();
        let jobs = |at| {
            let case = case(at).filter(|_| at < end.load(Ordering::Relaxed))?;
            let job = self.job(&case);
            cases.lock().expect("no holder panics").insert(at, case);
            Some(("a generated scenario".to_owned(), job))
        };
        self.session.pool().run(count, jobs, |at, _, outcome| {
            if outcome.report.failure.as_ref().is_some_and(&counts) {
                end.fetch_min(at + 1, Ordering::Relaxed);
            }
            outcomes.insert(at, outcome);
        })?;
        let mut cases = cases.into_inner().expect("no holder panics");
        Ok((0..end.into_inner()).filter_map(|at| cases.remove(&at).zip(outcomes.remove(&at))).collect())
    }
}

//! Takes tests from their builds to a summary.

use crate::bundle::{self, Case};
use crate::cli::{Recordings, Simulation};
use crate::console::note;
use crate::interrupt::Interrupted;
use crate::job::{Job, Outcome, Task};
use crate::pool::Pool;
use crate::rtl::{Params, Rtl};
use crate::summary::Summary;
use crate::worker::Limits;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// Something to simulate, with any seed.
pub struct Test {
    pub name: String,
    /// The arguments that run it alone, such as `run NAME`.
    pub command: Vec<String>,
    /// The parameters that it insists on, whatever `--param` says.
    pub params: Params,
    pub task: Task,
}

pub struct Session<'a> {
    pub options: &'a Simulation,
    pub recordings: Recordings,
    pub seeds: u64,
    pub workers: u64,
    /// Where each test writes its code coverage, in files whose names start with its number and a dot.
    pub coverage: Option<PathBuf>,
    /// Where each test leaves a capture that is named after it.
    pub captures: Option<PathBuf>,
}

impl<'a> Session<'a> {
    /// One seed in one worker, with nothing recorded.
    pub fn new(options: &'a Simulation) -> Self {
        Self { options, recordings: Recordings::default(), seeds: 1, workers: 1, coverage: None, captures: None }
    }

    pub fn run(&self, tests: &[Test]) -> Result<Summary> {
        self.run_each(tests, |_, _| ())
    }

    /// `finished` gets each outcome with its number, before the summary does.
    pub fn run_each(&self, tests: &[Test], mut finished: impl FnMut(u64, &mut Outcome)) -> Result<Summary> {
        self.check_options()?;
        let first_seed = self.options.seed;

        // Asked early, because the answer changes if a rebuild replaces the file during a long run.
        let program = std::env::current_exe()?;
        let needs_rtl = tests.iter().any(|test| test.task.needs_rtl());
        let mut rtl = needs_rtl.then(|| Rtl::open(self.options.rtl.as_deref())).transpose()?;
        rtl.iter_mut().for_each(|rtl| rtl.counts_coverage = self.coverage.is_some());
        let prepared = tests.iter().map(|test| self.prepare(test, rtl.as_mut())).collect::<Result<Vec<_>>>()?;
        let pool = self.pool();

        // Every test runs with one seed before any runs with the next.
        let count = tests.len() as u64 * self.seeds;
        let numbered = |index: u64| {
            let which = (index % tests.len() as u64) as usize;
            let (params, job) = &prepared[which];
            (&tests[which], params, Job { seed: first_seed + index / tests.len() as u64, ..job.clone() })
        };
        let labelled = |index| {
            let (test, _, mut job) = numbered(index);
            job.plusargs.extend(self.coverage.iter().map(|to| format!("+coverage_prefix={}/{index}.", to.display())));
            (format!("{}, seed {}", test.name, job.seed), job)
        };
        let (mut summary, mut failures) = (Summary::default(), BTreeMap::new());
        let ran = pool.run(count, labelled, |index, label, mut outcome| {
            finished(index, &mut outcome);
            let verdict = match &outcome.report.failure {
                None => format!("PASS {label}, {} cycles", outcome.report.cycles),
                Some(failure) => {
                    failures.insert(index, failure.clone());
                    format!("FAIL {label}, cycle {}, block {}", failure.cycle, failure.block)
                }
            };
            summary.add(outcome);
            note(format!("[{}/{count}] {verdict}", summary.passed + summary.failed));
        });
        ran.or_else(|error| if error.is::<Interrupted>() { Ok(()) } else { Err(error) })?;
        summary.unfinished = count - summary.passed - summary.failed;

        let cases = failures.into_iter().map(|(index, failure)| {
            let (test, params, job) = numbered(index);
            Case { test, params, job, failure }
        });
        summary.failures = bundle::bundle_all(self, &program, rtl.as_mut(), cases.collect())?;
        Ok(summary)
    }

    pub fn check_options(&self) -> Result<()> {
        let Simulation { seed, out, .. } = self.options;
        ensure!(seed.checked_add(self.seeds - 1).is_some(), "--seeds counts past the last seed, 2^64 - 1");
        let nearest = out.ancestors().find(|path| path.exists());
        ensure!(nearest.is_none_or(|path| path.is_dir()), "--out {}: not a folder", out.display());
        Ok(())
    }

    pub fn pool(&self) -> Pool {
        let limits = Limits { stall: Duration::from_secs(self.options.stall_limit), time: self.options.time_limit };
        Pool { workers: self.workers, limits }
    }

    /// The parameters that `test` runs with.
    pub fn params(&self, test: &Test) -> Params {
        self.options.params.iter().cloned().chain(test.params.clone()).collect()
    }

    /// Settles a test's parameters and builds its RTL.
    pub fn prepare(&self, test: &Test, rtl: Option<&mut Rtl>) -> Result<(Params, Job)> {
        let params = self.params(test);
        for (name, asked) in &self.options.params {
            if let Some(own) = test.params.get(name).filter(|&own| own != asked) {
                note(format!("note: {} sets {name}={own}, which wins over --param {name}={asked}", test.name));
            }
        }
        let (rtl, waves) = (rtl.filter(|_| test.task.needs_rtl()), self.recordings.waves.is_some());
        let mut library = rtl.map(|rtl| rtl.library(&params, waves)).transpose();
        if !test.params.is_empty() {
            library = library.with_context(|| format!("scenario {}", test.name));
        }
        let (watch, pcap) = (self.recordings.watch(), self.recordings.pcap.clone());
        let pcap = pcap.or(self.captures.as_ref().map(|folder| folder.join(format!("{}.pcapng", test.name))));
        let (task, seed) = (test.task.clone(), self.options.seed);
        Ok((params, Job { task, library: library?, plusargs: Vec::new(), seed, pcap, watch }))
    }
}

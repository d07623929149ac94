//! Takes tests from their builds to a summary.

use crate::bundle::{self, Case};
use crate::cli::{Recordings, Simulation};
use crate::console::note;
use crate::farm::Farm;
use crate::interrupt::Interrupted;
use crate::job::{Job, Outcome, Task};
use crate::matrix::{Matrix, Share};
use crate::pool::Pool;
use crate::rtl::{Params, Rtl};
use crate::summary::Summary;
use crate::worker::Limits;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;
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
    pub share: Share,
    /// It runs the tests in place of local workers.
    pub farm: Option<&'a Farm<'a>>,
}

impl<'a> Session<'a> {
    /// One seed in one worker, with nothing recorded.
    pub fn new(options: &'a Simulation) -> Self {
        let (recordings, coverage, captures, share, farm) = Default::default();
        Self { options, recordings, seeds: 1, workers: 1, coverage, captures, share, farm }
    }

    pub fn run(&self, tests: &[Test]) -> Result<Summary> {
        self.run_each(tests, |_, _| ())
    }

    /// `finished` gets each outcome with its number, before the summary does.
    pub fn run_each(&self, tests: &[Test], mut finished: impl FnMut(u64, &mut Outcome)) -> Result<Summary> {
        self.check_options()?;
        let needs_rtl = tests.iter().any(|test| test.task.needs_rtl());
        let mut rtl = needs_rtl.then(|| Rtl::open(self.options)).transpose()?;
        self.run_on(rtl.as_mut(), tests, |number, outcome| {
            finished(number, outcome);
            Ok(())
        })
    }

    /// An error from `finished` or from the farm stops the run, and becomes the summary's `trouble`.
    pub fn run_on(
        &self,
        mut rtl: Option<&mut Rtl>,
        tests: &[Test],
        mut finished: impl FnMut(u64, &mut Outcome) -> Result<()>,
    ) -> Result<Summary> {
        // Asked early, because the answer changes if a rebuild replaces the file during a long run.
        let program = std::env::current_exe()?;
        rtl.iter_mut().for_each(|rtl| rtl.counts_coverage = self.coverage.is_some());
        let (share, all) = (&self.share, tests.len() as u64 * self.seeds);
        let (count, mut matrix) = (share.count(all), Matrix::new(tests.len(), self.coverage.clone()));
        for which in share.tests_among(tests.len(), all) {
            matrix.jobs[which] = Some((tests[which].name.clone(), self.prepare(&tests[which], rtl.as_deref_mut())?.1));
        }

        let (mut summary, mut failures) = (Summary::on(rtl.as_deref().and_then(Rtl::dut)), BTreeMap::new());
        let mut take = |number, mut outcome: Outcome| {
            let taken = finished(number, &mut outcome);
            let label = matrix.label(number);
            let verdict = match &outcome.report.failure {
                None => format!("PASS {label}, {} cycles", outcome.report.cycles),
                Some(failure) => {
                    failures.insert(number, failure.clone());
                    format!("FAIL {label}, cycle {}, block {}", failure.cycle, failure.block)
                }
            };
            summary.add(outcome);
            note(format!("[{}/{count}] {verdict}", summary.passed + summary.failed));
            taken
        };
        let trouble = match self.farm {
            Some(farm) => farm.run_tests(&matrix, (0..count).map(|at| share.number(at)), self.pool(), take).err(),
            None => {
                let trouble = OnceLock::new();
                let job = |at| trouble.get().is_none().then(|| matrix.job(share.number(at)));
                let ran = self.pool().run(count, job, |at, _, outcome| {
                    take(share.number(at), outcome).unwrap_or_else(|error| drop(trouble.set(error)));
                });
                ran.or_else(|error| if error.is::<Interrupted>() { Ok(()) } else { Err(error) })?;
                trouble.into_inner()
            }
        };
        summary.trouble = trouble.filter(|error| !error.is::<Interrupted>()).map(|error| format!("{error:#}"));
        summary.unfinished = count - summary.passed - summary.failed;

        let params = Vec::from_iter(tests.iter().map(|test| self.params(test)));
        let cases = failures.into_iter().map(|(number, failure)| {
            let which = number as usize % tests.len();
            let job = Job { plusargs: Vec::new(), ..matrix.job(number).1 };
            Case { test: &tests[which], params: &params[which], job, failure }
        });
        summary.failures = bundle::bundle_all(self, &program, rtl, cases.collect())?;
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
        let fits = rtl.as_ref().and_then(|rtl| rtl.dut()).is_none_or(|dut| test.task.can_run_on(dut));
        ensure!(
            fits,
            "{} needs a copy of our NIC with its trace port and one clock, which --dut is not",
            test.command[0]
        );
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

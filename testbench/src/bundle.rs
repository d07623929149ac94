//! Gives each failure a folder with its report, its scenario and a waveform of the cycles that led to it.

use crate::cli::{DEFAULT_OUT, DEFAULT_STALL_SECONDS, Simulation};
use crate::console::note;
use crate::job::{Job, Task};
use crate::pool::Pool;
use crate::rtl::{Params, Rtl};
use crate::session::Test;
use crate::summary::FailedTest;
use anyhow::{Context, Result};
use roce_harness::Failure;
use roce_verilator::WaveFormat;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};

/// A waveform costs a rerun, and a build for each set of parameters. So only the first few failures get one, and
/// only with the parameters of the very first.
const MOST_WAVEFORMS: usize = 3;

pub struct Bundler<'a> {
    program: PathBuf,
    options: &'a Simulation,
    rtl: Option<&'a mut Rtl>,
    pool: &'a Pool,
    traced: Vec<Params>,
}

impl<'a> Bundler<'a> {
    pub fn new(program: PathBuf, options: &'a Simulation, rtl: Option<&'a mut Rtl>, pool: &'a Pool) -> Self {
        Self { program, options, rtl, pool, traced: Vec::new() }
    }

    /// Trouble with the folder is noted, and does not hide the verdict.
    pub fn bundle(&mut self, test: &Test, params: &Params, job: &Job, failure: Failure) -> Result<FailedTest> {
        let rerun = self.rerun_command(test, job.seed)?;
        let mut failed =
            FailedTest { scenario: test.name.clone(), seed: job.seed, failure, rerun, bundle: None, waves: None };
        if let Err(error) = self.fill_folder(&mut failed, params, job) {
            note(format!("warning: cannot save the failure under {}: {error:#}", self.options.out.display()));
        }
        Ok(failed)
    }

    fn fill_folder(&mut self, failed: &mut FailedTest, params: &Params, job: &Job) -> Result<()> {
        let folder = new_folder(&self.options.out, &format!("{}-seed{}", failed.scenario, job.seed))?;
        failed.bundle = Some(folder.clone());
        match &job.task {
            Task::Scenario { text, .. } => fs::write(folder.join("scenario.toml"), text)?,
            Task::Replay { .. } | Task::Fabric { .. } => {}
        }
        // Written ahead of the slow part, in case that is interrupted.
        let report = folder.join("failure.txt");
        fs::write(&report, format!("{failed}\n"))?;

        let affordable = self.traced.len() < MOST_WAVEFORMS && self.traced.first().is_none_or(|first| first == params);
        if self.options.wave_cycles > 0 && affordable && job.task.needs_rtl() {
            self.traced.push(params.clone());
            let waves = folder.join("waves.vcd");
            self.trace(failed, params, job, &waves).context("the rerun for a waveform")?;
            failed.waves = Some(waves).filter(|waves| waves.is_file());
            fs::write(&report, format!("{failed}\n"))?;
        }
        Ok(())
    }

    fn trace(&mut self, failed: &FailedTest, params: &Params, job: &Job, waves: &Path) -> Result<()> {
        let label = format!("{}, seed {}", failed.scenario, failed.seed);
        note(format!("running {label} again for a waveform (--wave-cycles 0 skips this)"));
        let job = Job {
            library: self.rtl.as_mut().map(|rtl| rtl.library(params, Some(WaveFormat::Vcd))).transpose()?,
            pcap: None,
            waves: Some(waves.to_owned()),
            waves_from_cycle: failed.failure.cycle.saturating_sub(self.options.wave_cycles),
            ..job.clone()
        };
        let place = |failure: &Failure| (failure.cycle, failure.block);
        self.pool.run(
            1,
            |_| (label.clone(), job.clone()),
            |_, _, outcome| {
                if outcome.report.failure.as_ref().map(place) != Some(place(&failed.failure)) {
                    note(
                        "warning: the rerun did not fail in the same cycle and block. A build for waveforms can \
                         start from other random values, so look for a register that lacks a reset.",
                    );
                }
            },
        )
    }

    /// A shell command that repeats the test from any working directory.
    fn rerun_command(&self, test: &Test, seed: u64) -> Result<String> {
        let Simulation { rtl, params, out, stall_limit, .. } = self.options;
        let absolute = |path: &Path| path::absolute(path).map(|path| path.to_string_lossy().into_owned());
        let mut words = vec![absolute(&self.program)?];
        words.extend(test.command.iter().cloned());
        words.extend(["--seed".to_owned(), seed.to_string()]);
        if let Some(rtl) = rtl {
            words.extend(["--rtl".to_owned(), absolute(rtl)?]);
        }
        if out != Path::new(DEFAULT_OUT) {
            words.extend(["--out".to_owned(), absolute(out)?]);
        }
        if *stall_limit != DEFAULT_STALL_SECONDS {
            words.extend(["--stall-limit".to_owned(), stall_limit.to_string()]);
        }
        // A parameter's name and value need no quotes.
        let params: String = params.iter().map(|(name, value)| format!(" --param {name}={value}")).collect();
        Ok(shlex::try_join(words.iter().map(String::as_str))? + &params)
    }
}

/// Creates `out/name`, or else `out/name-2` and so on: an earlier bundle may hold the user's edits.
pub fn new_folder(out: &Path, name: &str) -> Result<PathBuf> {
    let out = path::absolute(out)?;
    fs::create_dir_all(&out)?;
    let (mut folder, mut attempt) = (out.join(name), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            created => return Ok(created.map(|()| folder)?),
        }
        folder = out.join(format!("{name}-{attempt}"));
    }
}

//! One simulation, as it travels to a worker process and back.

use crate::rtl::Build;
use anyhow::{Context, Result};
use roce_harness::dut::{self, Dut, Trial};
use roce_harness::node::Hardware;
use roce_harness::perf::{Engine, Measured, Setup};
use roce_harness::{Block, Failure, Report, RunOptions, Scenario, Watch};
use roce_verilator::Library;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::PathBuf;
use std::sync::Arc;

/// What to simulate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    Scenario { origin: String, text: String },
    Trial { origin: String, text: String },
    Replay { capture: PathBuf },
    Fabric { source: crate::fabric::Source, run: usize, has_rtl: bool },
    Perf { setup: Setup, hardware: Hardware },
    Interop { case: String, image: roce_interop::Image },
}

impl Task {
    /// Whether its seed alone decides what the RTL does.
    pub fn repeats_exactly(&self) -> bool {
        self.needs_rtl() && !matches!(self, Self::Interop { .. })
    }

    /// Only scenarios, trials and `perf` know of other clocks, and of RTL that has no trace port.
    pub fn can_run_on(&self, dut: &Dut) -> bool {
        let is_like_ours = !dut.is_foreign() && dut.trace && dut.other_clocks.is_empty();
        is_like_ours
            || (matches!(self, Self::Perf { .. }) && !dut.is_foreign())
            || matches!(self, Self::Scenario { .. } | Self::Trial { .. })
    }

    pub fn needs_rtl(&self) -> bool {
        !matches!(
            self,
            Self::Fabric { has_rtl: false, .. } | Self::Perf { setup: Setup { engine: Engine::Model, .. }, .. }
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    /// None if the task needs no RTL.
    pub library: Option<Build>,
    /// The simulator's command line, for `$test$plusargs`.
    pub plusargs: Vec<String>,
    pub seed: u64,
    pub pcap: Option<PathBuf>,
    pub watch: Watch,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub report: Report,
    /// Of the wall clock.
    pub seconds: f64,
    /// What the task adds to the printed result.
    pub text: String,
    /// The keys that the task adds to the `--json` object.
    pub json: Map<String, Value>,
    pub fabric: Option<roce_fabric::Run>,
    pub perf: Option<Measured>,
    pub interop: Option<roce_interop::Tally>,
}

impl Job {
    /// Simulates in this process. An error is bad input, not a failed check.
    pub fn execute(&self, library: Option<&Library>, progress: &mut dyn FnMut(u64)) -> Result<Outcome> {
        let (dut, wiring) = self.library.clone().and_then(|build| build.dut).unzip();
        let (pcap, watch) = (self.pcap.clone(), self.watch.clone());
        let options = RunOptions { seed: self.seed, pcap, watch, dut: dut.map(Arc::new) };
        let library = library.map(|it| it.with_wiring(wiring.unwrap_or_default()).with_plusargs(&self.plusargs));
        let library = library.transpose()?;
        let library = library.as_ref();
        let rtl = || library.context("the job names no RTL");
        match &self.task {
            Task::Fabric { source, run, .. } => crate::fabric::execute(library, source, *run, &options, progress),
            Task::Interop { case, image } => crate::interop::execute(rtl()?, case, image, &options, progress),
            Task::Perf { setup, hardware } => crate::perf::execute(library, (setup, *hardware), &options, progress),
            Task::Replay { capture } => crate::replay::execute(rtl()?, capture, &options, progress),
            Task::Scenario { origin, text } => {
                let report = roce_harness::run(rtl()?, &Scenario::parse(origin, text)?, &options, progress)?;
                Ok(Outcome { report, ..Outcome::default() })
            }
            Task::Trial { origin, text } => {
                let (trial, mut host) = (Trial::parse(origin, text)?, crate::dut::new_host());
                let (dut, host) = (options.dut.as_ref().context("a trial needs --dut")?, host.as_deref_mut());
                let report = dut::run(rtl()?, dut, &trial, host.map(|it| it as _), &options, progress)?;
                Ok(Outcome { report, ..Outcome::default() })
            }
        }
    }
}

impl Outcome {
    /// Ends the message of one that is lost.
    pub const LOST: &str = "is the last that it reported";

    /// The outcome of a simulation that hung, crashed or panicked some time after `cycle`.
    pub fn lost(cycle: u64, how: &str) -> Self {
        let message = format!("{how}\ncycle {cycle} {}", Self::LOST);
        let failure = Some(Failure { cycle, block: Block::Simulator, message });
        Self { report: Report { cycles: cycle, failure, ..Report::default() }, ..Self::default() }
    }
}

//! The `perf` command: two NICs back to back, for each combination of its options.

mod report;
mod targets;

use crate::bundle::new_folder;
use crate::cli::{self, MOST_JOBS, Recordings, Simulation};
use crate::job::{Outcome, Task};
use crate::rtl::Params;
use crate::session::{Session, Test};
use crate::summary::Summary;
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum, value_parser};
use roce_harness::RunOptions;
use roce_harness::node::Hardware;
use roce_harness::perf::{self, Engine, Measured, Setup};
use roce_harness::scenario::Op;
use roce_verilator::Library;
use serde::Serialize;
use std::fs;
use std::path::PathBuf;

const MOST_RUNS: usize = 10_000;
const LONGEST_MESSAGE: u64 = 256 << 20;

#[derive(Clone, Copy, ValueEnum)]
enum Verb {
    Write,
    Read,
    Send,
}

#[derive(Clone, Copy, ValueEnum)]
enum Simulated {
    Rtl,
    Model,
    #[value(hide = true)]
    ModelToRtl,
}

/// Each option that takes a list, such as --size 64,4096, makes a sweep.
#[derive(Args)]
pub struct Perf {
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',', required_unless_present = "targets")]
    op: Vec<Verb>,
    /// Bytes in a message, such as 64 or 1MiB
    #[arg(long, value_name = "BYTES", default_value = "65536", value_delimiter = ',', value_parser = size)]
    size: Vec<u32>,
    /// Every power of two from 2 bytes to 8 MiB, as perftest's -a
    #[arg(long, short, conflicts_with = "size")]
    all: bool,
    /// Each batch of messages goes to one of them at random
    #[arg(long, value_name = "N", default_value = "1", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=65536))]
    qps: Vec<u32>,
    #[arg(long, value_name = "BYTES", default_value = "4096", value_delimiter = ',', value_parser = mtu)]
    mtu: Vec<u32>,
    /// Messages in all [default: about 80,000 cycles of them, or more under loss]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    iters: Option<u64>,
    /// Messages in flight on each QP [default: 1,024 or 1 MiB on all together]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=16384))]
    depth: Vec<u32>,
    /// Start each buffer this far beyond a multiple of 64
    #[arg(long, value_name = "BYTES", default_value = "0", value_delimiter = ',', value_parser = value_parser!(u32).range(..=65536))]
    offset: Vec<u32>,
    /// Both NICs are requesters, each for half of the messages
    #[arg(long)]
    bidirectional: bool,
    /// The chance that a frame is lost, in either direction, such as 0.001 or 0.1%
    #[arg(long, value_name = "P", default_value = "0", value_delimiter = ',', value_parser = chance)]
    loss: Vec<f64>,
    #[arg(long, value_name = "G", default_value_t = 100.0, value_parser = between(0.01, 2000.0))]
    link_gbps: f64,
    #[arg(long, value_name = "F", default_value_t = 250.0, value_parser = between(10.0, 2000.0))]
    clock_mhz: f64,
    /// From a request to host memory until its answer
    #[arg(long, value_name = "T", default_value = "500", value_delimiter = ',', value_parser = between(0.0, 20_000.0))]
    dma_latency_ns: Vec<f64>,
    #[arg(long, value_enum, ignore_case = true, default_value = "rtl", value_delimiter = ',')]
    engine: Vec<Simulated>,
    /// Measure the table of targets in docs/performance.md instead
    #[arg(long, conflicts_with_all = ["op", "size", "all", "qps", "mtu", "iters", "depth", "offset", "bidirectional",
          "loss", "link_gbps", "clock_mhz", "dma_latency_ns", "engine", "pcap"])]
    targets: bool,
    /// Record the throughput run's frames as pcapng
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
    /// Simulations to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u64).range(1..=MOST_JOBS))]
    jobs: Option<u64>,
    #[command(flatten)]
    simulation: Simulation,
}

fn size(text: &str) -> Result<u32, String> {
    let bytes = Some(roce_input::parse_number(text)?).filter(|&bytes| bytes <= LONGEST_MESSAGE);
    bytes.map(|bytes| bytes as u32).ok_or_else(|| "must be at most 256 MiB".to_owned())
}

fn mtu(text: &str) -> Result<u32, String> {
    let mtu = Some(size(text)?).filter(|mtu| mtu.is_power_of_two() && (256..=4096).contains(mtu));
    mtu.ok_or_else(|| "must be 256, 512, 1024, 2048 or 4096".to_owned())
}

fn between(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| format!("expected a number from {least} to {most}"))
    }
}

fn chance(text: &str) -> Result<f64, String> {
    match text.trim().strip_suffix('%') {
        Some(percent) => between(0.0, 20.0)(percent).map(|percent| percent / 100.0),
        None => between(0.0, 0.2)(text),
    }
}

/// One measurement.
#[derive(Clone, Serialize)]
pub struct Run {
    #[serde(flatten)]
    pub setup: Setup,
    /// Beyond those of `--param`.
    #[serde(skip_serializing_if = "Params::is_empty")]
    pub parameters: Params,
    /// None if it failed or did not finish.
    #[serde(flatten)]
    pub measured: Option<Measured>,
}

impl Run {
    pub fn of(setup: Setup) -> Self {
        Self { setup, parameters: Params::new(), measured: None }
    }

    pub fn test(&self, options: &Simulation) -> Result<Test> {
        let Setup { op, size, qps, mtu, iters, offset, loss, clock_mhz, .. } = self.setup;
        let (setup, mut hardware) = (&self.setup, Hardware::default());
        for (name, value) in options.params.iter().map(|(name, value)| (name, value)).chain(&self.parameters) {
            let known = hardware.set(name, *value);
            ensure!(setup.engine != Engine::Model || known, "--param {name}={value}: the model has no such NIC");
        }
        // Other RTL may have other defaults.
        if setup.engine == Engine::Model || (options.rtl.is_none() && options.dut.is_none()) {
            setup.check(hardware).map_err(|cause| anyhow!("--link-gbps: {cause}"))?;
        }
        let (op, engine) = (format!("{op:?}").to_lowercase(), report::engine(setup).replace(' ', "-"));
        let (link, host) = (setup.link_gbps(), setup.host_cycles as f64 * setup.cycle_ns());
        let mut command = format!(
            "perf --op {op} --size {size} --qps {qps} --mtu {mtu} --iters {iters} --offset {offset} --loss {loss} \
             --link-gbps {link} --clock-mhz {clock_mhz} --dma-latency-ns {host} --engine {engine}"
        );
        command.extend(setup.depth.map(|depth| format!(" --depth {depth}")));
        command.extend(setup.bidirectional.then_some(" --bidirectional"));
        command.extend(self.parameters.iter().map(|(name, value)| format!(" --param {name}={value}")));
        Ok(Test {
            name: format!("perf_{op}_{size}"),
            command: command.split(' ').map(str::to_owned).collect(),
            params: self.parameters.clone(),
            task: Task::Perf { setup: setup.clone(), hardware },
        })
    }
}

impl Perf {
    fn setups(&self) -> Result<Vec<Setup>> {
        let (clock_mhz, bidirectional) = (self.clock_mhz, self.bidirectional);
        let link_bits = (1000.0 * self.link_gbps / clock_mhz).round().max(1.0) as u16;
        let mut all = vec![Setup { link_bits, clock_mhz, bidirectional, ..Setup::default() }];
        macro_rules! sweep {
            ($values:expr, $field:ident, $value:expr) => {
                ensure!(all.len() * $values.len() <= MOST_RUNS, "the sweep has more than {MOST_RUNS} runs");
                let varied =
                    all.iter().flat_map(|it| $values.iter().map(|&one| Setup { $field: $value(one), ..it.clone() }));
                all = if $values.is_empty() { all } else { varied.collect() };
            };
        }
        let sizes = if self.all { (1..=23).map(|log| 1 << log).collect() } else { self.size.clone() };
        sweep!(self.engine, engine, |it| [Engine::Rtl, Engine::Model, Engine::ModelToRtl][it as usize]);
        sweep!(self.op, op, |it| [Op::Write, Op::Read, Op::Send][it as usize]);
        sweep!(self.dma_latency_ns, host_cycles, |ns: f64| ((ns * clock_mhz / 1000.0).round() as u64).max(1));
        sweep!(self.mtu, mtu, |it| it);
        sweep!(self.qps, qps, |it| it);
        sweep!(self.depth, depth, Some);
        sweep!(self.offset, offset, |it| it);
        sweep!(sizes, size, |it| it);
        sweep!(self.loss, loss, |it| it);
        let counted = |setup: Setup| {
            self.iters.map_or_else(|| setup.clone().with_usual_iters(), |iters| Setup { iters, ..setup.clone() })
        };
        Ok(all.into_iter().map(counted).collect())
    }
}

pub fn run(arguments: &Perf) -> Result<Summary> {
    let options = &arguments.simulation;
    let mut runs =
        if arguments.targets { targets::runs() } else { arguments.setups()?.into_iter().map(Run::of).collect() };
    let recordings = Recordings { pcap: arguments.pcap.clone(), ..Recordings::default() };
    ensure!(recordings.pcap.is_none() || runs.len() == 1, "--pcap records one run, but this is a sweep");
    recordings.check(options.dut.as_deref().unwrap_or("".as_ref()))?;
    let tests = runs.iter().map(|run| run.test(options)).collect::<Result<Vec<_>>>()?;
    let has_rtl = tests.iter().any(|test| test.task.needs_rtl());
    ensure!(has_rtl || (options.rtl.is_none() && options.dut.is_none()), "--rtl and --dut need --engine rtl");

    let session = Session { recordings, workers: cli::workers(arguments.jobs), ..Session::new(options) };
    let mut summary =
        session.run_each(&tests, |number, outcome| runs[number as usize].measured = outcome.perf.take())?;
    let (mut text, mut json) = (report::table(&runs), serde_json::Map::new());
    if let [only] = &runs[..] {
        json = serde_json::from_value(serde_json::to_value(&only.measured)?).unwrap_or_default();
    } else {
        let folder = new_folder(&options.out, "perf").with_context(|| format!("--out {}", options.out.display()))?;
        let page = folder.join("report.html");
        fs::write(&page, report::page(&runs)?).with_context(|| page.display().to_string())?;
        if arguments.targets {
            let verdicts = targets::judge(&runs);
            text = targets::table(&verdicts);
            json.insert("targets".into(), serde_json::to_value(verdicts)?);
        }
        text += &format!("report: {}\n", page.display());
        json.insert("html".into(), page.to_string_lossy().into());
    }
    json.insert("runs".into(), serde_json::to_value(&runs)?);
    summary.add_findings(&text, json);
    Ok(summary)
}

/// The worker's side.
pub fn execute(
    library: Option<&Library>,
    (setup, hardware): (&Setup, Hardware),
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<Outcome> {
    let (report, measured) = perf::run(library, hardware, setup, options, progress)?;
    Ok(Outcome { perf: report.failure.is_none().then_some(measured), report, ..Outcome::default() })
}

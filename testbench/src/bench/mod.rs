//! The `bench` command: the harness's own speed beside its baselines. `docs/speed.md` has the method.

mod cocotb;
mod ratios;

use crate::cli::Simulation;
use crate::console::note;
use crate::interrupt;
use crate::perf::Run;
use crate::rtl::{Params, Rtl};
use crate::session::Session;
use crate::summary::Summary;
use anyhow::{Result, anyhow, ensure};
use clap::{Args, value_parser};
use cocotb::Cocotb;
use ratios::{Ratio, Ratios};
use roce_harness::RunOptions;
use roce_harness::node::Hardware;
use roce_harness::perf::{self, Engine, Loopback, Measured, Setup};
use roce_verilator::{Library, Shelf};
use std::process::Command;
use std::time::Instant;

const SIZES: [(u32, &str); 3] = [(64, "64 B"), (1 << 10, "1 KiB"), (64 << 10, "64 KiB")];
/// Each engine gets as many cycles of traffic as keep it busy for a time that can be measured.
const RTL_CYCLES: f64 = 80_000.0;
const MODEL_CYCLES: f64 = 1_000_000.0;
const COCOTB_CYCLES: f64 = 4_000.0;
const REGRESS: [&str; 5] = ["regress", "--suite", "smoke", "--seeds", "24"];
const FUZZ: [&str; 3] = ["fuzz", "--cases", "256"];

#[derive(Args)]
pub struct Bench {
    /// How often to measure each pair
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// Measure only these ratios [default: all]
    #[arg(long, value_enum, value_name = "RATIO", ignore_case = true, value_delimiter = ',')]
    only: Vec<Ratio>,
    #[command(flatten)]
    simulation: Simulation,
}

struct Contest<'a> {
    options: &'a Simulation,
    library: Library,
    hardware: Hardware,
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    interrupt::check()?;
    let started = Instant::now();
    Ok((work()?, started.elapsed().as_secs_f64()))
}

impl Contest<'_> {
    /// WRITEs that fill the wire in both directions, on a link that scales with the datapath.
    fn traffic(&self, size: u32, cycles: f64) -> Setup {
        let link_bits = (self.hardware.bus_bytes * 25 / 4) as u16;
        let setup = Setup { size, link_bits, bidirectional: true, has_latency: false, ..Setup::default() };
        Setup { iters: 2 * (cycles / setup.wire_cycles()).ceil() as u64, ..setup }
    }

    /// With the seconds of the whole run, its set-up included.
    fn perf(&self, library: Option<&Library>, setup: &Setup) -> Result<(Measured, f64)> {
        let options = RunOptions { seed: self.options.seed, ..RunOptions::default() };
        let ((report, measured), seconds) =
            timed(|| Ok(perf::run(library, self.hardware, setup, &options, &mut drop)?))?;
        report.failure.map_or(Ok((measured, seconds)), |failure| Err(anyhow!("{}", failure.message)))
    }

    fn race(&self, (size, name): (u32, &'static str), cocotb: Option<&Cocotb>, ratios: &mut Ratios) -> Result<()> {
        let (setup, shelf) = (self.traffic(size, RTL_CYCLES), Shelf::default());
        let (checked, whole_seconds) = self.perf(Some(&self.library), &setup)?;
        if ratios.wants(Ratio::VsBareVerilator) {
            self.perf(Some(&self.library.with_shelf(shelf.clone())), &setup)?;
            let tapes = std::mem::take(&mut *shelf.lock().expect("no holder panics"));
            let play = || tapes.iter().try_fold(true, |is_same, tape| Ok(tape.play(&self.library)? && is_same));
            let (is_same, seconds) = timed(play)?;
            ensure!(is_same, "the bare loop's outputs differ from those of the run that it repeats");
            let cycles = tapes.iter().map(|tape| tape.cycles).sum::<u64>() as f64;
            ratios.add(Ratio::VsBareVerilator, name, cycles / whole_seconds, cycles / seconds);
        }
        if let Some(cocotb) = cocotb {
            let short = self.traffic(size, COCOTB_CYCLES);
            let one_way = Setup { iters: short.iters / 2, ..short };
            let seconds = cocotb.play(&Loopback::of(&one_way, self.hardware, self.options.seed)?)?;
            ratios.add(Ratio::VsCocotb, name, setup.iters as f64 / checked.seconds, one_way.iters as f64 / seconds);
        }
        if ratios.wants(Ratio::ModelVsRtl) {
            let (model, _) = self.perf(None, &Setup { engine: Engine::Model, ..self.traffic(size, MODEL_CYCLES) })?;
            let [model, rtl] = [model, checked].map(|run| run.packets as f64 / run.seconds);
            ratios.add(Ratio::ModelVsRtl, name, model, rtl);
        }
        Ok(())
    }

    /// Tests in a second.
    fn rate_of(&self, arguments: &[&str], jobs: u32) -> Result<f64> {
        let Simulation { seed, rtl, params, out, .. } = self.options;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).args([format!("--jobs={jobs}"), format!("--seed={seed}")]).args(["--json", "--out"]);
        command.arg(out).args(rtl.iter().flat_map(|folder| ["--rtl".as_ref(), folder.as_os_str()]));
        command.args(params.iter().map(|(name, value)| format!("--param={name}={value}")));
        let (output, seconds) = timed(|| Ok(command.output()?))?;
        ensure!(output.status.success(), "`{}` does not pass, so it cannot be timed", arguments.join(" "));
        let summary: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        Ok(summary["passed"].as_f64().unwrap_or_default() / seconds)
    }
}

pub fn run(Bench { rounds, only, simulation: options }: &Bench) -> Result<Summary> {
    ensure!(options.dut.is_none(), "bench takes no --dut; give a copy of our NIC with --rtl");
    let (mut rtl, params) = (Rtl::open(options)?, Params::from_iter(options.params.iter().cloned()));
    let library = Library::load(&rtl.library(&params, false)?.path)?;
    let contest = Contest { options, hardware: Hardware::of(&library)?, library };

    // A failure is reported from a worker, with its folder, before anything is timed in this process.
    let tests = SIZES.map(|(size, _)| Run::of(contest.traffic(size, RTL_CYCLES)).test(options));
    let (session, tests) = (Session::new(options), tests.into_iter().collect::<Result<Vec<_>>>()?);
    session.check_options()?;
    let mut summary = session.run_on(Some(&mut rtl), &tests, |_, _| Ok(()))?;
    if !summary.is_pass() {
        return Ok(summary);
    }

    let mut ratios = Ratios::of(only);
    let cocotb = ratios.wants(Ratio::VsCocotb).then(|| Cocotb::build(&rtl, &params)).transpose()?;
    let commands = [(Ratio::RegressTwoJobs, &REGRESS[..]), (Ratio::FuzzTwoJobs, &FUZZ)];
    let commands = Vec::from_iter(commands.into_iter().filter(|&(ratio, _)| ratios.wants(ratio)));
    // This builds whatever they need.
    commands.iter().try_for_each(|(_, arguments)| contest.rate_of(arguments, 2).map(drop))?;
    for round in 1..=*rounds {
        note(format!("round {round} of {rounds}"));
        if [Ratio::VsCocotb, Ratio::VsBareVerilator, Ratio::ModelVsRtl].into_iter().any(|it| ratios.wants(it)) {
            SIZES.into_iter().try_for_each(|size| contest.race(size, cocotb.as_ref(), &mut ratios))?;
        }
        for &(ratio, arguments) in &commands {
            ratios.add(ratio, arguments[0], contest.rate_of(arguments, 2)?, contest.rate_of(arguments, 1)?);
        }
    }
    summary.add_findings(&ratios.table(), ratios.json());
    Ok(summary)
}

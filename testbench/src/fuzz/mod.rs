//! The `fuzz` command: runs generated scenarios until one fails, and shrinks it.

mod case;
mod files;
mod runner;
mod search;
mod shrink;

pub use search::Findings;

use crate::catalog::{Catalog, Suite};
use crate::cli::{Simulation, duration, workers};
use crate::console::note;
use crate::farm::{self, Farm, Line, Slurm};
use crate::pool::Pool;
use crate::rtl::{Build, Params, Rtl};
use crate::session::Session;
use crate::summary::Summary;
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use runner::Runner;
use search::Search;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::ops::ControlFlow;
use std::path::{self, PathBuf};
use std::time::Duration;

const DEFAULT_TIME: Duration = Duration::from_secs(60);
/// Each case has this seed, and differs in its `seed_offset`, so that a plain `run` repeats it.
const RUN_SEED: u64 = 1;
/// Between the seeds of a farm's tasks, so that the next night's seed repeats none of them.
const SEED_STRIDE: u64 = 1 << 20;

#[derive(Args)]
pub struct Fuzz {
    /// Stop after this many cases
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// Stop after this long, such as 120s or 8h, not counting builds and shrinking [default: 60s without --cases]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time: Option<Duration>,
    /// Start from the scenarios in DIR, and add those that reach something new
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Simulations to run at once [default: the number of cores, or 1 in each job of --slurm]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u64).range(1..=crate::cli::MOST_JOBS))]
    jobs: Option<u64>,
    #[command(flatten)]
    slurm: Slurm,
    #[command(flatten)]
    simulation: Simulation,
}

/// A search for one task of the farm.
#[derive(Serialize, Deserialize)]
pub struct Order {
    search: Search,
    pool: Pool,
    given: Params,
    builds: Vec<(Params, Build)>,
}

pub fn obey(Order { search, pool, given, builds }: Order) -> Result<Findings> {
    search.run(&mut Runner { pool, given, rtl: None, builds: builds.into_iter().collect() })
}

/// The tasks share out the cases and the corpus, and each has all of the time. The first failure ends them all.
fn search_on(farm: &Farm, search: &Search, runner: &mut Runner) -> Result<Findings> {
    let cramped = search.reaches_cramped().then(|| search::cramped(runner));
    runner.build(search.stored.iter().map(|case| &case.params).chain(&cramped))?;
    let mut builds = Vec::from_iter(runner.builds.clone());
    builds.iter_mut().try_for_each(|(_, build)| farm.share(build))?;
    let tasks = farm.shards.min(search.cases.unwrap_or(u64::MAX));
    let order = |task: u64| {
        let search = Search {
            seed: search.seed.wrapping_add(task * SEED_STRIDE),
            cases: search.cases.map(|cases| (cases - task).div_ceil(tasks)),
            time: search.time,
            corpus: search.corpus.clone(),
            stored: search.stored.iter().skip(task as usize).step_by(tasks as usize).cloned().collect(),
        };
        let pool = Pool { workers: farm.cores, ..runner.pool };
        farm::Order::Fuzz(Order { search, pool, given: runner.given.clone(), builds: builds.clone() }.into())
    };
    let mut all = Findings::default();
    farm.run(tasks, order, |line| {
        if let Line::Fuzz(findings) = line {
            note(&findings);
            all.add(*findings);
        }
        Ok(if all.found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(all)
}

pub fn run(arguments: &Fuzz) -> Result<Summary> {
    let Fuzz { cases, corpus, .. } = arguments;
    let (seed, given) = (arguments.simulation.seed, Params::from_iter(arguments.simulation.params.iter().cloned()));
    let mut simulation = Simulation { seed: RUN_SEED, ..arguments.simulation.clone() };
    let (catalog, rtl) = (Catalog::of(simulation.dut.as_deref())?, Rtl::open(&simulation)?);
    let mut summary = Summary::on(rtl.dut());
    if rtl.dut().is_some_and(|dut| dut.is_foreign()) {
        ensure!(corpus.is_none(), "--corpus is only for our NIC, whose coverage steers the search");
        catalog.select(Suite::Full, None)?;
    } else {
        // They are part of each case.
        simulation.params.clear();
    }
    let session = Session { workers: workers(arguments.jobs), ..Session::new(&simulation) };
    session.check_options()?;
    let farm = Farm::open(&arguments.slurm, arguments.jobs, &simulation.out)?;
    let search = Search {
        seed,
        cases: *cases,
        time: arguments.time.or(cases.is_none().then_some(DEFAULT_TIME)),
        corpus: corpus.as_deref().map(path::absolute).transpose()?,
        stored: corpus.as_deref().map_or(Ok(Vec::new()), |folder| files::read_corpus(folder, &given))?,
    };
    let mut runner = Runner { pool: session.pool(), given: given.clone(), rtl: Some(rtl), builds: Default::default() };
    runner.build([&given])?;
    let findings = match &farm {
        Some(farm) => search_on(farm, &search, &mut runner)?,
        None => search.run(&mut runner)?,
    };

    summary.passed = findings.passed;
    summary.add_counts(&findings.report);
    let (mut text, cases) = (findings.to_string(), findings.passed + u64::from(findings.found.is_some()));
    let mut json = json!({ "cases": cases, "seconds": findings.spent.as_secs_f64(), "corpus": findings.corpus_size });
    if let Some((case, failure)) = findings.found {
        let block = failure.block;
        note(format!("case {cases} fails in block {block} with {} operations; shrinking it", case.operations()));
        let path = files::create(&simulation.out, &format!("fuzz_{block}_seed{seed}"), &case)?;
        let shrunk = shrink::shrink(&runner, case, failure, |smaller| files::write(&path, smaller))?;
        let rerun = session.run(&[catalog.find(&path)?])?;
        ensure!(rerun.failed > 0, "{} failed while fuzzing, but not when run again", path.display());
        (summary.failed, summary.failures) = (1, rerun.failures);
        summary.failures[0].scenario = path.display().to_string();
        json["operations"] = shrunk.operations().into();
        text += &format!("\nthe next case failed, and shrank to this:\n\n{}", shrunk.to_toml());
    }
    summary.add_findings(&(text + "\n"), json.as_object().cloned().unwrap_or_default());
    Ok(summary)
}

//! The `regress` command, and `merge`, which joins its shards.

mod junit;
mod merge;
mod results;

pub use merge::{Merge, merge};

use crate::bundle::{self, new_folder};
use crate::catalog::{Catalog, Suite};
use crate::cli::{self, MOST_JOBS, MOST_SEEDS, Simulation};
use crate::console::note;
use crate::coverage::{self, Collector, Exclusions};
use crate::farm::{Farm, Slurm};
use crate::matrix::{Shard, Share};
use crate::rtl::Rtl;
use crate::session::{Session, Test};
use crate::summary::Summary;
use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use results::{Finished, Line, Plan, Results};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Regress {
    /// Which scenarios to run [default: smoke, or full with --filter]
    #[arg(long, value_enum, ignore_case = true)]
    suite: Option<Suite>,
    /// Run the .toml files in DIR instead of a suite
    #[arg(long, value_name = "DIR", conflicts_with = "suite")]
    scenarios: Option<PathBuf>,
    /// Run only the scenarios whose names match, such as 'read_*'
    #[arg(long, value_name = "GLOB")]
    filter: Option<glob::Pattern>,
    /// Run only what failed or did not finish in these results [default: the latest under --out]
    #[arg(long, value_name = "RESULTS", conflicts_with_all = ["suite", "scenarios", "filter", "seed", "seeds"])]
    failed: Option<Option<PathBuf>>,
    /// Measure line, toggle and functional coverage, and write LCOV and an HTML page under --out
    #[arg(long)]
    coverage: bool,
    /// Run each scenario with K seeds, counting up from --seed
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = value_parser!(u64).range(1..=MOST_SEEDS))]
    seeds: u64,
    /// Simulations to run at once [default: the number of cores, or 1 in each job of --slurm]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u64).range(1..=MOST_JOBS))]
    jobs: Option<u64>,
    /// Run part I of N, counting from 1, and leave results for `merge`
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write each result to FILE as it comes [default: under --out, for a shard or a run that does not pass]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    #[command(flatten)]
    slurm: Slurm,
    #[command(flatten)]
    simulation: Simulation,
}

impl Regress {
    /// The tests, and which of their numbers to run if not all. An earlier run gives the options that this one lacks.
    fn select(&mut self) -> Result<(Vec<Test>, Option<Vec<u64>>)> {
        let options = &mut self.simulation;
        let Some(earlier) = &self.failed else {
            let (catalog, filter) = (Catalog::of(options.dut.as_deref())?, self.filter.as_ref());
            let suite = self.suite.unwrap_or(if filter.is_some() { Suite::Full } else { Suite::Smoke });
            let folder = self.scenarios.as_deref();
            return Ok((
                folder.map_or_else(|| catalog.select(suite, filter), |it| catalog.select_files(it, filter))?,
                None,
            ));
        };
        let path = results::latest(earlier.as_deref().unwrap_or(&options.out))?;
        let earlier = Results::read(&path)?;
        let (plan, only) = (&earlier.plan, earlier.not_passed());
        ensure!(!only.is_empty(), "{}: every test passed, so none is left to run", path.display());
        note(format!("running the {} tests that did not pass in {}", only.len(), path.display()));
        (options.seed, self.seeds) = (plan.seed, plan.seeds);
        options.params.splice(0..0, plan.parameters.clone());
        if options.rtl.is_none() && options.dut.is_none() {
            (options.rtl, options.dut) = (plan.rtl.clone(), plan.dut.clone());
        }
        let catalog = Catalog::of(options.dut.as_deref())?;
        let tests = plan.scenarios.iter().map(|scenario| catalog.find(Path::new(&scenario.argument)));
        Ok((tests.collect::<Result<_>>()?, Some(only)))
    }
}

/// Keeps the first of several troubles.
fn note_trouble(summary: &mut Summary, result: Result<()>) {
    summary.trouble = summary.trouble.take().or(result.err().map(|error| format!("{error:#}")));
}

/// Writes what follows from the results. The JUnit file comes last, so that it knows of any trouble.
fn conclude(summary: &mut Summary, results: &mut Results, out: &Path, junit: Option<&Path>) {
    if let Some(covered) = results.covered.as_ref().filter(|_| results.plan.share.shard.of == 1) {
        let reported = coverage::report(covered, &results.plan.root, out, summary);
        note_trouble(summary, reported);
    }
    if !summary.is_pass() {
        let saved = (|| {
            let folder = new_folder(out, "regress")?;
            if results.path().is_none() {
                results.save_to(&folder.join(results::FILE))?;
            }
            summary.page = Some(bundle::write_summary(&folder, summary)?);
            anyhow::Ok(())
        })();
        saved.unwrap_or_else(|error| note(format!("warning: cannot save under {}: {error:#}", out.display())));
    }
    summary.results = results.path().map(Path::to_owned);
    let written = junit.map_or(Ok(()), |path| junit::write(path, results, summary.trouble.as_deref()));
    note_trouble(summary, written);
}

pub fn run(mut arguments: Regress) -> Result<Summary> {
    arguments.junit.as_deref().map(junit::claim).transpose()?;
    let (tests, only) = arguments.select()?;
    let Regress { simulation: options, seeds, slurm, .. } = &arguments;
    let share = Share { only, shard: arguments.shard.unwrap_or_default() };
    ensure!(share.count(tests.len() as u64 * seeds) > 0, "--shard {}: there are fewer tests than that", share.shard);
    let workers = cli::workers(arguments.jobs);
    let mut session = Session { seeds: *seeds, workers, share: share.clone(), ..Session::new(options) };
    session.check_options()?;

    let mut rtl = Rtl::open(options)?;
    let farm = Farm::open(slurm, arguments.jobs, &options.out)?;
    let mut collector = None;
    if arguments.coverage {
        Exclusions::read(&rtl.root)?;
        collector = Some(Collector::new(&farm.as_ref().map_or_else(std::env::temp_dir, |farm| farm.folder.clone()))?);
    }
    (session.farm, session.coverage) = (farm.as_ref(), collector.as_ref().map(|it| it.scratch.path().to_owned()));

    let mut results = Results::new(Plan::new(&tests, options, *seeds, share, &rtl, arguments.coverage)?);
    if let Some(path) = &arguments.results {
        results.save_to(path)?;
    } else if let Some(Shard { index, of }) = arguments.shard {
        let folder = new_folder(&options.out, &format!("shard-{index}-of-{of}"));
        results.save_to(&folder.with_context(|| format!("--out {}", options.out.display()))?.join(results::FILE))?;
    }
    let mut summary = session.run_on(Some(&mut rtl), &tests, |number, outcome| {
        results.add(Line::Test(Finished::new(number, &results.plan, outcome)))?;
        let collected = collector.as_mut().map_or(Ok(()), |it| it.collect(number, &outcome.report));
        collected.context("cannot read a simulation's coverage")
    })?;
    let explained = summary.failures.iter().cloned().map(Line::Failure);
    let saved = explained.chain(collector.map(|it| Line::Coverage(it.finish()))).map(|line| results.add(line));
    let saved = Vec::from_iter(saved).into_iter().collect();
    note_trouble(&mut summary, saved);
    conclude(&mut summary, &mut results, &options.out, arguments.junit.as_deref());
    Ok(summary)
}

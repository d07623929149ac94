//! Puts faults into the RTL, and measures how many of them the regression finds.

mod campaign;
mod choice;
mod equivalents;
mod schedule;
mod score;
mod tree;

use crate::catalog::{Catalog, Suite};
use crate::cli::{self, MOST_JOBS, MOST_SEEDS, Simulation};
use crate::console::{self, note};
use crate::rtl::Rtl;
use crate::session::Session;
use anyhow::{Context, Result, ensure};
use campaign::Campaign;
use clap::{Args, value_parser};
use equivalents::Equivalents;
use roce_mutation::Mutant;
use score::Score;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use tree::Tree;

#[derive(Args)]
pub struct Mutate {
    /// How many mutants to draw, by --seed
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    count: u32,
    /// Draw only from the files whose paths in the RTL tree match, such as 'dma/*'
    #[arg(long, value_name = "GLOB")]
    files: Option<glob::Pattern>,
    /// Run this mutant instead of drawing any; may be repeated
    #[arg(long = "mutant", value_name = "ID", value_delimiter = ',', conflicts_with_all = ["count", "files"])]
    mutants: Vec<String>,
    /// The scenarios to judge by
    #[arg(long, value_enum, ignore_case = true, default_value_t = Suite::Full)]
    suite: Suite,
    /// Judge only by the scenarios whose names match, such as 'read_*'
    #[arg(long, value_name = "GLOB")]
    filter: Option<glob::Pattern>,
    /// Judge by this scenario, a name, a TOML file or a folder of them, instead of a suite; may be repeated
    #[arg(long = "scenario", alias = "scenarios", value_name = "SCENARIO", conflicts_with_all = ["suite", "filter"])]
    scenarios: Vec<PathBuf>,
    /// Run each scenario with K seeds, counting up from --seed
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = value_parser!(u64).range(1..=MOST_SEEDS))]
    seeds: u64,
    /// Run up to N long-lived mutants at once: much faster, but one may hide another, so the score is a lower bound
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    group: u16,
    /// Exit with status 1 if less than this share is killed, not counting recorded equivalents
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = percent)]
    min_score: f64,
    /// Simulations to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u64).range(1..=MOST_JOBS))]
    jobs: Option<u64>,
    #[command(flatten)]
    simulation: Simulation,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

pub fn run(arguments: &Mutate, json: bool) -> Result<ExitCode> {
    let Mutate { simulation, seeds, .. } = arguments;
    let (catalog, mut tests) = (Catalog::of(simulation.dut.as_deref())?, Vec::new());
    for wanted in &arguments.scenarios {
        tests.extend(if wanted.is_dir() { catalog.select_files(wanted, None)? } else { vec![catalog.find(wanted)?] });
    }
    if tests.is_empty() {
        tests = catalog.select(arguments.suite, arguments.filter.as_ref())?;
    }
    let session = Session { seeds: *seeds, workers: cli::workers(arguments.jobs), ..Session::new(simulation) };
    session.check_options()?;
    let rtl = Rtl::open(simulation)?;
    let tree = Tree::read(&rtl)?;
    let all = roce_mutation::find(&tree.sources);
    let equivalents = Equivalents::read(&rtl.root, &all)?;
    let (candidates, count) = arguments.candidates(&all)?;

    let mut reports = BTreeMap::new();
    let baseline = session.run_each(&tests, |index, outcome| drop(reports.insert(index, outcome.report.clone())))?;
    let mut score = Score::new(baseline, candidates.len(), arguments.min_score);
    if score.baseline.failed == 0 {
        let params = tests.iter().map(|test| session.params(test)).collect();
        let mut choice = choice::choose(&tree, &params, &candidates, count)?;
        let campaign = Campaign::new(&session, &tests, &mut choice.rtl, reports.into_values().collect())?;
        score.record(&choice, campaign.judge(&choice.mutants, arguments.group.into())?, &equivalents);
        if let Err(error) = score.save_patches(simulation) {
            note(format!("warning: cannot save the patches under {}: {error:#}", simulation.out.display()));
        }
    }
    let text = if json { serde_json::to_string_pretty(&score)? } else { score.to_string() };
    console::print(text).context("cannot write the result")?;
    Ok(if score.passes() { ExitCode::SUCCESS } else { crate::CHECK_FAILED.into() })
}

impl Mutate {
    /// The mutants to draw from, in order, and how many to draw.
    fn candidates<'a>(&self, all: &'a [Mutant<'a>]) -> Result<(Vec<&'a Mutant<'a>>, usize)> {
        let is = |mutant: &Mutant, id: &str| mutant.id.eq_ignore_ascii_case(id.trim());
        for id in &self.mutants {
            let exists = all.iter().any(|mutant| is(mutant, id));
            ensure!(exists, "--mutant {id}: the RTL has no such mutant; an identity changes with its statement");
        }
        let is_wanted = |mutant: &&Mutant| {
            self.files.as_ref().is_none_or(|files| files.matches(&mutant.source.name))
                && (self.mutants.is_empty() || self.mutants.iter().any(|id| is(mutant, id)))
        };
        let mut candidates: Vec<_> = all.iter().filter(is_wanted).collect();
        let files = self.files.as_ref().map_or("*", glob::Pattern::as_str);
        ensure!(!candidates.is_empty(), "no file of the RTL tree that matches `{files}` holds logic to mutate");
        candidates.sort_by_cached_key(|mutant| mutant.rank(self.simulation.seed));
        Ok((candidates, if self.mutants.is_empty() { self.count as usize } else { self.mutants.len() }))
    }
}

//! The `fuzz` command: runs generated scenarios until one fails, and shrinks it.

mod files;
mod shrink;
mod trials;

use crate::catalog;
use crate::cli::{Simulation, duration, workers};
use crate::console::note;
use crate::session::Session;
use crate::summary::Summary;
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use roce_fuzz::{Campaign, operations};
use roce_harness::coverage::Coverage;
use roce_harness::{Failure, Scenario};
use serde_json::json;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use trials::Trials;

const DEFAULT_TIME: Duration = Duration::from_secs(60);
const PROGRESS: Duration = Duration::from_secs(5);
/// Each case has this seed, and differs in its `seed_offset`, so that a plain `run` repeats it.
const RUN_SEED: u64 = 1;
/// From this case on, every other one runs on a NIC with these parameters, whose caches and queues overflow sooner.
/// It comes late because it costs a build.
const FIRST_CRAMPED: u64 = 2048;
const CRAMPED: [(&str, u64); 4] =
    [("QP_CACHE_ENTRIES", 8), ("QP_CACHE_WAYS", 2), ("QUEUE_DEPTH", 4), ("RX_BUFFER_BYTES", 32768)];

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
    /// Simulations to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u64).range(1..=crate::cli::MOST_JOBS))]
    jobs: Option<u64>,
    #[command(flatten)]
    simulation: Simulation,
}

struct Search<'a> {
    arguments: &'a Fuzz,
    trials: Trials<'a>,
    campaign: Campaign,
    summary: Summary,
    coverage: Coverage,
    spent: Duration,
}

impl Search<'_> {
    /// Cases are made a round at a time from what earlier rounds taught, so they do not depend on `--jobs`.
    fn run(&mut self) -> Result<Option<(Scenario, Failure)>> {
        let Fuzz { cases, time, corpus, simulation, .. } = self.arguments;
        let time = time.unwrap_or(if cases.is_some() { Duration::MAX } else { DEFAULT_TIME });
        let given: crate::rtl::Params = simulation.params.iter().cloned().collect();
        let mut cramped = given.clone();
        if !CRAMPED.iter().any(|(name, _)| given.contains_key(*name)) {
            cramped.extend(CRAMPED.map(|(name, value)| (name.to_owned(), value)));
        }
        let mut stored = corpus.as_deref().map_or(Ok(Vec::new()), |folder| files::read_corpus(folder, &given))?;
        stored.truncate(cases.map_or(usize::MAX, |cases| cases as usize));
        let (mut made, mut reported) = (0, Duration::ZERO);
        while self.spent < time && cases.is_none_or(|cases| self.summary.passed < cases) {
            let is_stored = !stored.is_empty();
            let left = cases.map_or(u64::MAX, |cases| cases - self.summary.passed);
            let count = if is_stored { stored.len() as u64 } else { (made / 8).clamp(128, 8192).min(left) };
            let params = |number: u64| if number >= FIRST_CRAMPED && number % 2 == 1 { &cramped } else { &given };
            let needed = (made..made + count).map(params).filter(|_| !is_stored);
            self.trials.build(stored.iter().map(|case| &case.params).chain(needed))?;

            let (started, campaign) = (Instant::now(), &self.campaign);
            let case = |at: u64| {
                let fresh = || campaign.case(made + at, params(made + at));
                (self.spent + started.elapsed() < time).then(|| stored.get(at as usize).cloned().unwrap_or_else(fresh))
            };
            let results = self.trials.until_failure(count, case, |_| true)?;
            self.spent += started.elapsed();
            made += if is_stored { 0 } else { count };
            stored.clear();

            for (case, outcome) in results {
                if let Some(failure) = outcome.report.failure {
                    return Ok(Some((case, failure)));
                }
                let is_new = self.campaign.learn(&case, &outcome.report);
                if let Some(folder) = corpus.as_deref().filter(|_| is_new && !is_stored) {
                    files::add_to_corpus(folder, &case)?;
                }
                self.coverage += &outcome.report.coverage;
                self.summary.add(outcome);
            }
            if self.spent >= reported + PROGRESS {
                reported = self.spent;
                note(self.progress());
            }
        }
        Ok(None)
    }

    fn progress(&self) -> String {
        let ((hit, bins), campaign) = (self.coverage.score(), &self.campaign);
        format!(
            "{} cases passed in {:.0} s; {hit} of {bins} functional bins; {} features from a corpus of {}",
            self.summary.passed,
            self.spent.as_secs_f64(),
            campaign.features(),
            campaign.corpus_size()
        )
    }
}

pub fn run(arguments: &Fuzz) -> Result<Summary> {
    // The parameters are part of each case.
    let simulation = Simulation { seed: RUN_SEED, params: Vec::new(), ..arguments.simulation.clone() };
    let session = Session { workers: workers(arguments.jobs), ..Session::new(&simulation) };
    session.check_options()?;
    let (trials, campaign) = (Trials::new(&session)?, Campaign::new(arguments.simulation.seed));
    let (summary, coverage, spent) = Default::default();
    let mut search = Search { arguments, trials, campaign, summary, coverage, spent };
    let found = search.run()?;

    let (mut text, cases) = (search.progress(), search.summary.passed + u64::from(found.is_some()));
    let mut json =
        json!({ "cases": cases, "seconds": search.spent.as_secs_f64(), "corpus": search.campaign.corpus_size() });
    if let Some((case, failure)) = found {
        note(format!(
            "case {cases} fails in block {} with {} operations; shrinking it",
            failure.block,
            operations(&case)
        ));
        let name = format!("fuzz_{}_seed{}", failure.block, arguments.simulation.seed);
        let path = files::create(&simulation.out, &name, &case)?;
        let shrunk = shrink::shrink(&search.trials, case, failure, |smaller| files::write(&path, smaller))?;
        let rerun = session.run(&[catalog::find(&path)?])?;
        ensure!(rerun.failed > 0, "{} failed while fuzzing, but not when run again", path.display());
        search.summary.failed = 1;
        search.summary.failures = rerun.failures;
        search.summary.failures[0].scenario = path.display().to_string();
        json["operations"] = operations(&shrunk).into();
        text += &format!("\nthe next case failed, and shrank to this:\n\n{}", roce_fuzz::to_toml(&shrunk));
    }
    search.summary.add_findings(&(text + "\n"), json.as_object().cloned().unwrap_or_default());
    Ok(search.summary)
}

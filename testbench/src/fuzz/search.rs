//! Runs generated cases until one fails, or until they or the time run out.

use super::case::Case;
use super::files;
use super::runner::Runner;
use crate::console::note;
use crate::rtl::Params;
use anyhow::Result;
use roce_fuzz::{Campaign, trials};
use roce_harness::{Failure, Report, Scenario};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const PROGRESS: Duration = Duration::from_secs(5);
/// From this case on, every other one runs on a NIC with these parameters, whose caches and queues overflow sooner.
/// It comes late because it costs a build.
const FIRST_CRAMPED: u64 = 2048;
const CRAMPED: [(&str, u64); 4] =
    [("QP_CACHE_ENTRIES", 8), ("QP_CACHE_WAYS", 2), ("QUEUE_DEPTH", 4), ("RX_BUFFER_BYTES", 32768)];

#[derive(Clone, Serialize, Deserialize)]
pub struct Search {
    pub seed: u64,
    pub cases: Option<u64>,
    pub time: Option<Duration>,
    pub corpus: Option<PathBuf>,
    /// The scenarios there that it runs first.
    pub stored: Vec<Scenario>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub passed: u64,
    /// The sum of those cases'.
    pub report: Report,
    pub spent: Duration,
    pub corpus_size: usize,
    features: usize,
    pub found: Option<(Case, Failure)>,
}

impl Findings {
    pub fn failure(&self) -> Option<&Failure> {
        self.found.as_ref().map(|(_, failure)| failure)
    }

    /// Adds those of a search that ran at the same time.
    pub fn add(&mut self, other: Self) {
        self.passed += other.passed;
        self.report.add(&other.report);
        self.spent = self.spent.max(other.spent);
        (self.corpus_size, self.features) = (self.corpus_size + other.corpus_size, self.features.max(other.features));
        self.found = self.found.take().or(other.found);
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { passed, corpus_size, features, .. }, (hit, bins)) = (self, self.report.coverage.score());
        write!(f, "{passed} cases passed in {:.0} s", self.spent.as_secs_f64())?;
        if hit > 0 {
            write!(f, "; {hit} of {bins} functional bins; {features} features from a corpus of {corpus_size}")?;
        }
        Ok(())
    }
}

/// The parameters of the cramped cases. A top module of the user's may lack them.
pub fn cramped(runner: &Runner) -> Params {
    let is_free = runner.dut().is_none() && !CRAMPED.iter().any(|(name, _)| runner.given.contains_key(*name));
    let more = CRAMPED.into_iter().filter(|_| is_free).map(|(name, value)| (name.to_owned(), value));
    runner.given.clone().into_iter().chain(more).collect()
}

impl Search {
    pub fn reaches_cramped(&self) -> bool {
        self.cases.is_none_or(|cases| cases > FIRST_CRAMPED)
    }

    /// Cases are made a round at a time from what earlier rounds taught, so they do not depend on `--jobs`.
    pub fn run(mut self, runner: &mut Runner) -> Result<Findings> {
        let (time, cases) = (self.time.unwrap_or(Duration::MAX), self.cases.unwrap_or(u64::MAX));
        let (given, cramped) = (runner.given.clone(), cramped(runner));
        let foreign = runner.dut().filter(|dut| dut.is_foreign()).cloned();
        self.stored.truncate(cases.try_into().unwrap_or(usize::MAX));
        let (mut campaign, mut findings) = (Campaign::new(self.seed), Findings::default());
        let (mut made, mut reported) = (0, Duration::ZERO);
        while findings.spent < time && findings.passed < cases && findings.found.is_none() {
            let stored = std::mem::take(&mut self.stored);
            let is_stored = !stored.is_empty();
            let count = if is_stored { stored.len() as u64 } else { (made / 8).clamp(128, 8192) };
            let count = count.min(cases - findings.passed);
            let params = |number: u64| if number >= FIRST_CRAMPED && number % 2 == 1 { &cramped } else { &given };
            let needed = (made..made + count).map(params).filter(|_| !is_stored);
            runner.build(stored.iter().map(|case| &case.params).chain(needed))?;

            let started = Instant::now();
            let case = |at: u64| match (&foreign, stored.get(at as usize)) {
                (Some(dut), _) => Case::Trial(trials::case(dut, crate::dut::has_host(), self.seed, made + at).into()),
                (None, Some(stored)) => Case::Scenario(stored.clone().into()),
                (None, None) => Case::Scenario(campaign.case(made + at, params(made + at)).into()),
            };
            let results = runner.until_failure(
                count,
                |at| (findings.spent + started.elapsed() < time).then(|| case(at)),
                |_| true,
            )?;
            findings.spent += started.elapsed();
            made += if is_stored { 0 } else { count };

            for (case, outcome) in results {
                if let Some(failure) = outcome.report.failure {
                    findings.found = Some((case, failure));
                    break;
                }
                if let Case::Scenario(scenario) = &case
                    && campaign.learn(scenario, &outcome.report)
                    && let Some(folder) = self.corpus.as_deref().filter(|_| !is_stored)
                {
                    files::add_to_corpus(folder, scenario)?;
                }
                findings.passed += 1;
                findings.report.add(&outcome.report);
            }
            (findings.corpus_size, findings.features) = (campaign.corpus_size(), campaign.features());
            if findings.spent >= reported + PROGRESS {
                reported = findings.spent;
                note(&findings);
            }
        }
        Ok(findings)
    }
}

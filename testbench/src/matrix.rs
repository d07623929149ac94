//! Numbers each test with each seed, and picks a share of them.
//!
//! Every test has the first seed before any has the next.

use crate::job::Job;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Serialize, Deserialize)]
pub struct Matrix {
    /// Each test's name and its job with the first seed, unless it is left out.
    pub jobs: Vec<Option<(String, Job)>>,
    /// Where each writes its code coverage, in files whose names start with its number and a dot.
    coverage: Option<PathBuf>,
}

impl Matrix {
    pub fn new(tests: usize, coverage: Option<PathBuf>) -> Self {
        Self { jobs: vec![None; tests], coverage }
    }

    fn entry(&self, number: u64) -> (&str, &Job, u64) {
        let tests = self.jobs.len() as u64;
        let (name, job) = self.jobs[(number % tests) as usize].as_ref().expect("only prepared tests are run");
        (name, job, job.seed + number / tests)
    }

    pub fn label(&self, number: u64) -> String {
        let (name, _, seed) = self.entry(number);
        format!("{name}, seed {seed}")
    }

    /// With its label.
    pub fn job(&self, number: u64) -> (String, Job) {
        let (_, job, seed) = self.entry(number);
        let plusargs = self.coverage.iter().map(|to| format!("+coverage_prefix={}/{number}.", to.display()));
        (self.label(number), Job { seed, plusargs: plusargs.collect(), ..job.clone() })
    }
}

/// Counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub of: u64,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, of: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(index, of)| index.trim().parse().ok().zip(of.trim().parse().ok()));
        let shard = numbers.filter(|(index, of)| (1..=*of).contains(index)).map(|(index, of)| Self { index, of });
        shard.ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.of)
    }
}

/// The shards are dealt the numbers in turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Only these numbers are dealt.
    pub only: Option<Vec<u64>>,
    pub shard: Shard,
}

impl Share {
    /// Of `all` numbers.
    pub fn count(&self, all: u64) -> u64 {
        let dealt = self.only.as_ref().map_or(all, |only| only.len() as u64);
        dealt.saturating_sub(self.shard.index - 1).div_ceil(self.shard.of)
    }

    pub fn number(&self, at: u64) -> u64 {
        let dealt = self.shard.index - 1 + at * self.shard.of;
        self.only.as_ref().map_or(dealt, |only| only[dealt as usize])
    }

    /// Which tests it has with any seed.
    pub fn tests_among(&self, tests: usize, all: u64) -> BTreeSet<usize> {
        let enough = if self.only.is_some() { u64::MAX } else { tests as u64 };
        (0..self.count(all).min(enough)).map(|at| self.number(at) as usize % tests).collect()
    }
}

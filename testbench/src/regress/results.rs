//! A regression's results, as lines of JSON that are written as they come.

use crate::cli::Simulation;
use crate::coverage::Covered;
use crate::job::{Outcome, Task};
use crate::matrix::Share;
use crate::rtl::{Params, Rtl};
use crate::session::Test;
use crate::summary::{FailedTest, Summary};
use anyhow::{Context, Result, bail, ensure};
use roce_harness::dut::Waiver;
use roce_harness::{Checked, Failure, Report};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{self, Path, PathBuf};
use walkdir::WalkDir;

pub const FILE: &str = "results.jsonl";
const FORMAT: u32 = 1;
const FIRST_BYTES: &[u8] = br#"{"plan":{"format":"#;

#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    /// What `run` takes.
    pub argument: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    format: u32,
    pub scenarios: Vec<Named>,
    pub seed: u64,
    pub seeds: u64,
    #[serde(flatten)]
    pub share: Share,
    pub parameters: Params,
    pub rtl: Option<PathBuf>,
    pub dut: Option<PathBuf>,
    /// The folder of the RTL's sources.
    pub root: PathBuf,
    pub has_coverage: bool,
    pub waivers: Vec<Waiver>,
    /// Of all that decides the tests' results, wherever its files lie.
    pub fingerprint: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    number: u64,
    scenario: String,
    seed: u64,
    pub seconds: f64,
    cycles: u64,
    checked: Checked,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub waived: BTreeMap<String, u64>,
    pub failure: Option<Failure>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Plan(Plan),
    Test(Finished),
    /// Once it has its folder.
    Failure(FailedTest),
    Coverage(Covered),
}

pub struct Results {
    pub plan: Plan,
    pub tests: BTreeMap<u64, Finished>,
    /// By scenario and seed.
    pub failures: BTreeMap<(String, u64), FailedTest>,
    pub covered: Option<Covered>,
    file: Option<(PathBuf, File)>,
}

impl Plan {
    pub fn new(
        tests: &[Test],
        options: &Simulation,
        seeds: u64,
        share: Share,
        rtl: &Rtl,
        has_coverage: bool,
    ) -> Result<Self> {
        let parameters = Params::from_iter(options.params.iter().cloned());
        let texts = Vec::from_iter(tests.iter().map(|test| match &test.task {
            Task::Scenario { text, .. } | Task::Trial { text, .. } => (&test.name, &**text),
            _ => (&test.name, ""),
        }));
        let decisive = (texts, options.seed, seeds, &share.only, &parameters, rtl.source.sha256(), has_coverage);
        let decisive = serde_json::to_string(&(decisive, rtl.dut(), env!("CARGO_PKG_VERSION")))?;
        let named = |test: &Test| Named { name: test.name.clone(), argument: test.command[1].clone() };
        Ok(Self {
            format: FORMAT,
            scenarios: tests.iter().map(named).collect(),
            seed: options.seed,
            seeds,
            share,
            parameters,
            rtl: options.rtl.as_deref().map(path::absolute).transpose()?,
            dut: options.dut.as_deref().map(path::absolute).transpose()?,
            root: rtl.root.clone(),
            has_coverage,
            waivers: rtl.dut().map_or_default(|dut| dut.waiver.clone()),
            fingerprint: hex::encode(Sha256::digest(decisive)),
        })
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        (0..self.share.count(self.scenarios.len() as u64 * self.seeds)).map(|at| self.share.number(at))
    }

    /// Its scenario and its seed.
    pub fn test(&self, number: u64) -> (String, u64) {
        let count = self.scenarios.len() as u64;
        (self.scenarios[(number % count) as usize].name.clone(), self.seed.wrapping_add(number / count))
    }

    fn is_sound(&self) -> bool {
        let shard = self.share.shard;
        !self.scenarios.is_empty()
            && (1..=crate::cli::MOST_SEEDS).contains(&self.seeds)
            && (1..=shard.of).contains(&shard.index)
            && shard.of <= u32::MAX.into()
    }
}

impl Finished {
    pub fn new(number: u64, plan: &Plan, &Outcome { ref report, seconds, .. }: &Outcome) -> Self {
        let ((scenario, seed), &Report { cycles, checked, .. }) = (plan.test(number), report);
        let (waived, failure) = (report.waived.clone(), report.failure.clone());
        Self { number, scenario, seed, seconds, cycles, checked, waived, failure }
    }
}

fn bare(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

fn is_results(path: &Path) -> bool {
    let mut first = [0; 32];
    let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok();
    is_read && bare(&first).starts_with(FIRST_BYTES)
}

/// A file, or all the results under a folder.
pub fn find(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found =
        WalkDir::new(path).sort_by_file_name().into_iter().map(|it| Ok(it?.into_path())).collect::<Result<Vec<_>>>()?;
    found.retain(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("jsonl")) && is_results(path));
    ensure!(!found.is_empty(), "{}: no results of `regress` are under it", path.display());
    Ok(found)
}

pub fn latest(path: &Path) -> Result<PathBuf> {
    let changed = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
    Ok(find(path)?.into_iter().max_by_key(changed).unwrap_or_default())
}

impl Results {
    pub fn new(plan: Plan) -> Self {
        Self { plan, tests: BTreeMap::new(), failures: BTreeMap::new(), covered: None, file: None }
    }

    /// A last line that was cut short, as by a full disk, is left out.
    pub fn read(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).with_context(|| path.display().to_string())?);
        let (mut results, mut text) = (None::<Self>, Vec::new());
        for number in 1.. {
            text.clear();
            if file.read_until(b'\n', &mut text).with_context(|| path.display().to_string())? == 0 {
                break;
            }
            let bare = bare(&text);
            match (serde_json::from_slice(bare), &mut results) {
                (Err(_), _) if bare.is_empty() => {}
                (Err(_), Some(_)) if !text.ends_with(b"\n") => {}
                (Ok(Line::Plan(plan)), None) if plan.format > FORMAT => {
                    bail!("{}: format {} is newer than this program", path.display(), plan.format)
                }
                (Ok(Line::Plan(plan)), None) if plan.is_sound() => results = Some(Self::new(plan)),
                (_, None) => break,
                (Ok(Line::Plan(_)), Some(_)) => bail!("{}:{number}: another run's results start here", path.display()),
                (Ok(line), Some(results)) => results.add(line)?,
                (Err(error), Some(_)) => bail!("{}:{number}: {error}", path.display()),
            }
        }
        results.with_context(|| format!("{}: not the results of `regress`", path.display()))
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| &**path)
    }

    /// Writes all that there is, and from now on each line as it is added. It replaces only earlier results.
    pub fn save_to(&mut self, path: &Path) -> Result<()> {
        let is_free = path.metadata().map_or(true, |it| !it.is_file() || it.len() == 0) || is_results(path);
        ensure!(is_free, "{}: the file exists and holds something other than results", path.display());
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        self.file = Some((path::absolute(path)?, file));
        let (tests, failures) = (self.tests.clone().into_values(), self.failures.clone().into_values());
        let lines = [Line::Plan(self.plan.clone())].into_iter().chain(tests.map(Line::Test));
        lines
            .chain(failures.map(Line::Failure))
            .chain(self.covered.clone().map(Line::Coverage))
            .try_for_each(|it| self.write(&it))
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        let Some((path, file)) = &mut self.file else { return Ok(()) };
        let written = file.write_all((serde_json::to_string(line)? + "\n").as_bytes());
        // Whatever followed a line that was cut short would spoil the file.
        written.with_context(|| format!("cannot write {}", path.display())).inspect_err(|_| self.file = None)
    }

    /// It is kept even if it cannot be written.
    pub fn add(&mut self, line: Line) -> Result<()> {
        let written = self.write(&line);
        match line {
            Line::Plan(_) => {}
            Line::Test(test) => drop(self.tests.insert(test.number, test)),
            Line::Failure(failed) => drop(self.failures.insert((failed.scenario.clone(), failed.seed), failed)),
            Line::Coverage(covered) => self.covered.get_or_insert_default().add(covered),
        }
        written
    }

    pub fn not_passed(&self) -> Vec<u64> {
        self.plan.numbers().filter(|number| self.tests.get(number).is_none_or(|test| test.failure.is_some())).collect()
    }

    /// With its folder, if it got one.
    pub fn failed(&self, test: &Finished) -> Option<FailedTest> {
        let (scenario, seed, failure) = (test.scenario.clone(), test.seed, test.failure.clone()?);
        let explained = self.failures.get(&(scenario.clone(), seed)).cloned();
        Some(explained.unwrap_or(FailedTest { scenario, seed, failure, ..FailedTest::default() }))
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::with_waivers(&self.plan.waivers);
        for test in self.plan.numbers().map(|number| self.tests.get(&number)) {
            let Some(test @ &Finished { cycles, checked, .. }) = test else {
                summary.unfinished += 1;
                continue;
            };
            summary.add_counts(&Report { cycles, checked, waived: test.waived.clone(), ..Report::default() });
            *(if test.failure.is_none() { &mut summary.passed } else { &mut summary.failed }) += 1;
            summary.failures.extend(self.failed(test));
        }
        summary
    }
}

//! The result of a campaign, as text, as JSON and as the survivors' patches.

use super::campaign::{Kill, Verdict};
use super::choice::Choice;
use super::equivalents::{self, Equivalents};
use crate::bundle::new_folder;
use crate::cli::Simulation;
use crate::console::note;
use crate::summary::Summary;
use anyhow::Result;
use roce_mutation::{Mutant, Operator};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, fs};

#[derive(Default, Serialize)]
pub struct Score {
    /// The tests, on the design as it is.
    #[serde(flatten)]
    pub baseline: Summary,
    candidates: usize,
    #[serde(flatten)]
    total: Tally,
    equivalent: usize,
    score: Option<f64>,
    score_without_equivalents: Option<f64>,
    min_score: f64,
    by_file: BTreeMap<String, Tally>,
    by_operator: BTreeMap<Operator, Tally>,
    survivors: Vec<Survivor>,
    kills: Vec<Killed>,
    not_compiled: Vec<Change>,
    not_elaborated: Vec<Change>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    mutants: usize,
    killed: usize,
}

#[derive(Serialize)]
struct Change {
    id: String,
    file: String,
    line: usize,
    operator: Operator,
    change: String,
}

#[derive(Serialize)]
struct Survivor {
    #[serde(flatten)]
    change: Change,
    perturbed: usize,
    equivalent: Option<String>,
    patch: Option<PathBuf>,
    #[serde(skip)]
    diff: Vec<u8>,
}

#[derive(Serialize)]
struct Killed {
    #[serde(flatten)]
    change: Change,
    by: Kill,
}

impl Change {
    fn of(mutant: &&Mutant) -> Self {
        let Mutant { id, source, line, operator, .. } = mutant;
        Self { id: id.clone(), file: source.name.clone(), line: *line, operator: *operator, change: mutant.change() }
    }
}

impl Tally {
    fn percent(self) -> Option<f64> {
        (self.mutants > 0).then(|| 100.0 * self.killed as f64 / self.mutants as f64)
    }
}

impl Score {
    pub fn new(baseline: Summary, candidates: usize, min_score: f64) -> Self {
        Self { baseline, candidates, min_score, ..Self::default() }
    }

    pub fn record(&mut self, choice: &Choice, verdicts: Vec<Verdict>, equivalents: &Equivalents) {
        let mut judged: Vec<_> = choice.mutants.iter().zip(verdicts).collect();
        judged.sort_by_key(|(mutant, _)| (&mutant.source.name, mutant.line, &mutant.id));
        for (mutant, Verdict { kill, perturbed }) in judged {
            let (change, equivalent) = (Change::of(mutant), equivalents.reason(mutant).map(str::to_owned));
            let in_file = self.by_file.entry(change.file.clone()).or_default();
            for tally in [&mut self.total, in_file, self.by_operator.entry(mutant.operator).or_default()] {
                tally.mutants += 1;
                tally.killed += usize::from(kill.is_some());
            }
            if let Some(by) = kill {
                if equivalent.is_some() {
                    note(format!("warning: {} lists {}, which {} kills", equivalents::FILE, mutant.id, by.scenario));
                }
                self.kills.push(Killed { change, by });
            } else {
                self.equivalent += usize::from(equivalent.is_some());
                self.survivors.push(Survivor { change, perturbed, equivalent, patch: None, diff: mutant.patch() });
            }
        }
        self.not_compiled = choice.not_compiled.iter().map(Change::of).collect();
        self.not_elaborated = choice.not_elaborated.iter().map(Change::of).collect();
        self.score = self.total.percent();
        self.score_without_equivalents = self.without_equivalents().percent();
    }

    pub fn save_patches(&mut self, options: &Simulation) -> Result<()> {
        if self.survivors.is_empty() {
            return Ok(());
        }
        let folder = new_folder(&options.out, &format!("survivors-seed{}", options.seed))?;
        for survivor in &mut self.survivors {
            let path = folder.join(format!("{}.patch", survivor.change.id));
            fs::write(&path, &survivor.diff)?;
            survivor.patch = Some(path);
        }
        Ok(())
    }

    pub fn passes(&self) -> bool {
        self.baseline.failed == 0 && self.score_without_equivalents.is_none_or(|score| score >= self.min_score)
    }

    fn without_equivalents(&self) -> Tally {
        Tally { mutants: self.total.mutants - self.equivalent, ..self.total }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.killed, self.mutants)?;
        self.percent().map_or(Ok(()), |percent| write!(f, " ({percent:.1}%)"))
    }
}

impl fmt::Display for Survivor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Change { id, file, line, operator, change } = &self.change;
        writeln!(f, "SURVIVED {id} {file}:{line}, {operator}\n  {change}")?;
        if self.perturbed > 0 {
            writeln!(f, "  changes the cycles or transactions of {} of the tests", self.perturbed)?;
        }
        self.equivalent.iter().try_for_each(|reason| writeln!(f, "  equivalent: {reason}"))
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.baseline.failed > 0 {
            return write!(f, "{}\nno mutant ran, because the RTL fails without any", self.baseline);
        }
        let operators = self.by_operator.iter().map(|(operator, tally)| (operator.to_string(), tally));
        let files = self.by_file.iter().map(|(file, tally)| (file.clone(), tally));
        for (title, rows) in [("file", Vec::from_iter(files)), ("operator", Vec::from_iter(operators))] {
            let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
            writeln!(f, "killed, by {title}:")?;
            rows.iter().try_for_each(|(name, tally)| writeln!(f, "  {name:width$}  {tally}"))?;
        }
        self.survivors.iter().try_for_each(|survivor| survivor.fmt(f))?;
        if let Some(folder) = self.survivors.first().and_then(|survivor| survivor.patch.as_ref()?.parent()) {
            writeln!(f, "patches: {}", folder.display())?;
        }
        let (broken, absent, tests) = (self.not_compiled.len(), self.not_elaborated.len(), self.baseline.passed);
        writeln!(f, "drew from {} mutants, and judged by {tests} tests", self.candidates)?;
        writeln!(f, "left out: {broken} that do not compile, {absent} that these parameters do not elaborate")?;
        write!(f, "{}: killed {}", if self.passes() { "PASS" } else { "FAIL" }, self.total)?;
        if self.equivalent > 0 {
            write!(f, ", or {} without {} recorded as equivalent", self.without_equivalents(), self.equivalent)?;
        }
        if !self.passes() {
            write!(f, "; --min-score is {}", self.min_score)?;
        }
        Ok(())
    }
}

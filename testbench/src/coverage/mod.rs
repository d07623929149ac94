//! `regress --coverage`: merges what the tests that passed have covered, and writes the reports.

mod code;
mod exclusions;
mod lcov;

use crate::bundle::new_folder;
use crate::summary::Summary;
use anyhow::{Context, Result};
use code::{Score, SourceFile};
pub use exclusions::Exclusions;
use minijinja::context;
use minijinja::value::Serde;
use roce_harness::Report;
use roce_harness::coverage::{Coverage, Cross};
use roce_verilator::CodeCoverage;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use tempfile::TempDir;

/// What the tests that passed have covered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Covered {
    code: CodeCoverage,
    functional: BTreeMap<String, u64>,
}

impl Covered {
    pub fn add(&mut self, other: Self) {
        self.code.add(other.code);
        other.functional.into_iter().for_each(|(bin, hits)| *self.functional.entry(bin).or_default() += hits);
    }
}

/// Gathers that as the tests end.
pub struct Collector {
    /// Where simulations leave their files.
    pub scratch: TempDir,
    code: CodeCoverage,
    functional: Coverage,
}

impl Collector {
    /// Every simulation must be able to write under `parent`.
    pub fn new(parent: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir_in(parent).context("cannot make a folder for the simulations' coverage")?;
        Ok(Self { scratch, code: CodeCoverage::default(), functional: Coverage::default() })
    }

    /// Merges the files of one test if it passed, and removes them.
    pub fn collect(&mut self, test: u64, report: &Report) -> Result<()> {
        let passed = report.failure.is_none();
        passed.then(|| self.functional += &report.coverage);
        for entry in self.scratch.path().read_dir()? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(&format!("{test}.")) {
                passed.then(|| self.code.add_file(&entry.path())).transpose()?;
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Covered {
        Covered { code: self.code, functional: self.functional.by_name() }
    }
}

/// Writes the reports under `out`, and adds the scores to `summary`. The RTL's sources are under `root`.
pub fn report(covered: &Covered, root: &Path, out: &Path, summary: &mut Summary) -> Result<()> {
    let mut functional = Coverage::default();
    functional.add_named(&covered.functional);
    let files = SourceFile::all(root, covered.code.points(), &Exclusions::read(root)?)?;
    let (hit, all) = functional.score();
    let excluded = functional.bins().count() - all;
    let mut scores = vec![
        ("line", files.iter().map(|file| file.line).sum()),
        ("toggle", files.iter().map(|file| file.toggle).sum()),
    ];
    // Only the checker samples it, so RTL without our trace port has none.
    scores.extend((hit > 0 || summary.passed == 0).then(|| ("functional", Score::new(hit, all, excluded))));

    let write = || -> Result<_> {
        let folder = new_folder(out, "coverage")?;
        fs::write(folder.join("lcov.info"), lcov::text(root, &files))?;
        fs::write(folder.join("index.html"), page(summary, &scores, &files, &functional)?)?;
        Ok(folder)
    };
    let folder = write().with_context(|| format!("cannot save the coverage under {}", out.display()))?;
    let mut json = json!({ "folder": folder });
    let mut text = String::new();
    for (name, Score { percent, hit, all, excluded }) in scores {
        json[name] = percent.into();
        text += &format!("{name} coverage: {percent:.1}%, {hit} of {all}, with {excluded} more excluded\n");
    }
    text += &format!("holes: {}\n", folder.join("index.html").display());
    summary.add_findings(&text, [("coverage".to_owned(), json)].into_iter().collect());
    Ok(())
}

fn page(summary: &Summary, scores: &[(&str, Score)], files: &[SourceFile], functional: &Coverage) -> Result<String> {
    let crosses = Cross::all().iter().filter(|_| scores.len() > 2).map(|cross| {
        let axes = Vec::from_iter(cross.axes.iter().map(|(name, _)| name));
        let bins = Vec::from_iter(functional.bins().filter(|bin| bin.cross == cross.name));
        json!({ "name": cross.name, "axes": axes, "bins": bins })
    });
    crate::pages::render(
        include_str!("page.html"),
        context! {
            passed => summary.passed,
            failed => summary.failed,
            scores => Serde(scores),
            files => Serde(files),
            crosses => Serde(Vec::from_iter(crosses)),
        },
    )
}

//! `regress --coverage`: merges what the tests that passed have covered, and writes the reports.

mod code;
mod exclusions;
mod lcov;

use crate::bundle::new_folder;
use crate::rtl::Rtl;
use crate::session::{Session, Test};
use crate::summary::Summary;
use anyhow::{Context, Result};
use code::{Score, SourceFile};
use exclusions::Exclusions;
use minijinja::context;
use minijinja::value::Serde;
use roce_harness::coverage::{Coverage, Cross};
use roce_verilator::CodeCoverage;
use serde_json::json;
use std::fs;
use std::path::Path;

/// Merges the files of one test if it passed, and removes them.
fn collect(folder: &Path, test: u64, passed: bool, code: &mut CodeCoverage) -> Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(&format!("{test}.")) {
            passed.then(|| code.add_file(&entry.path())).transpose()?;
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

pub fn run(session: Session, tests: &[Test]) -> Result<Summary> {
    let root = Rtl::open(session.options.rtl.as_deref())?.root;
    let exclusions = Exclusions::read(&root)?;
    let scratch = tempfile::tempdir().context("cannot make a folder for the simulations' coverage")?;
    let (mut code, mut functional, mut collected) = (CodeCoverage::default(), Coverage::default(), Ok(()));
    let session = Session { coverage: Some(scratch.path().to_owned()), ..session };
    let mut summary = session.run_each(tests, |test, outcome| {
        let passed = outcome.report.failure.is_none();
        if passed {
            functional += &outcome.report.coverage;
        }
        if collected.is_ok() {
            collected = collect(scratch.path(), test, passed, &mut code);
        }
    })?;
    collected.context("cannot read a simulation's coverage")?;

    let files = SourceFile::all(&root, code.points(), &exclusions)?;
    let (hit, all) = functional.score();
    let excluded = functional.bins().count() - all;
    let scores = [
        ("line", files.iter().map(|file| file.line).sum()),
        ("toggle", files.iter().map(|file| file.toggle).sum()),
        ("functional", Score::new(hit, all, excluded)),
    ];

    let out = &session.options.out;
    let write = || -> Result<_> {
        let folder = new_folder(out, "coverage")?;
        fs::write(folder.join("lcov.info"), lcov::text(&root, &files))?;
        fs::write(folder.join("index.html"), page(&summary, &scores, &files, &functional)?)?;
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
    Ok(summary)
}

fn page(summary: &Summary, scores: &[(&str, Score)], files: &[SourceFile], functional: &Coverage) -> Result<String> {
    let crosses = Cross::all().iter().map(|cross| {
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

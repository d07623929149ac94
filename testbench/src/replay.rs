//! The `replay` command.

use crate::cli;
use crate::job::{Outcome, Task};
use crate::session::{Session, Test};
use crate::summary::Summary;
use anyhow::{Context, Result};
use roce_harness::RunOptions;
use roce_harness::replay::{check_capture, replay};
use roce_verilator::Library;
use std::path::{self, Path};

pub fn run(cli::Replay { capture, simulation }: &cli::Replay) -> Result<Summary> {
    // Before the RTL is built, so that a wrong file is refused at once.
    check_capture(capture)?;
    let absolute = path::absolute(capture)?;
    let path = absolute.to_str().with_context(|| format!("{}: the path is not UTF-8", capture.display()))?;
    let test = Test {
        name: capture.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        command: vec!["replay".to_owned(), path.to_owned()],
        params: Default::default(),
        task: Task::Replay { capture: absolute },
    };
    Session::new(simulation).run(&[test])
}

/// The worker's side.
pub fn execute(
    library: &Library,
    capture: &Path,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<Outcome> {
    let (report, findings) = replay(library, capture, options.seed, &options.watch, progress)?;
    Ok(Outcome {
        report,
        text: findings.to_string(),
        json: serde_json::from_value(serde_json::to_value(&findings)?)?,
        ..Outcome::default()
    })
}

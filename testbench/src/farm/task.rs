//! One task of the job array, on its node.

use super::{lines_path, order_path};
use crate::job::Outcome;
use crate::matrix::Matrix;
use crate::pool::Pool;
use crate::{fuzz, interrupt};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

/// Slurm kills a job's processes one by one. A worker that dies first must not be taken for a test that crashed.
const TIME_TO_BE_KILLED: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub enum Order {
    Tests { matrix: Matrix, numbers: Vec<u64>, pool: Pool },
    Fuzz(Box<fuzz::Order>),
}

#[derive(Serialize, Deserialize)]
pub enum Line {
    Test {
        number: u64,
        outcome: Box<Outcome>,
    },
    Fuzz(Box<fuzz::Findings>),
    /// Bad input, which another attempt would meet too.
    Error(String),
    Done,
}

pub fn serve(folder: &Path, task: u64) -> Result<()> {
    let path = order_path(folder, task);
    let (attempt, order) = serde_json::from_slice(&fs::read(&path).with_context(|| path.display().to_string())?)?;
    let mut file = File::create(lines_path(folder, task, attempt))?;
    let mut say = |line: Line| {
        let failure = match &line {
            Line::Test { outcome, .. } => outcome.report.failure.as_ref(),
            Line::Fuzz(findings) => findings.failure(),
            _ => None,
        };
        if matches!(line, Line::Error(_)) || failure.is_some_and(|failure| failure.message.ends_with(Outcome::LOST)) {
            thread::sleep(TIME_TO_BE_KILLED);
        }
        interrupt::check()?;
        anyhow::Ok(file.write_all((serde_json::to_string(&line)? + "\n").as_bytes())?)
    };
    let done = match order {
        Order::Fuzz(order) => fuzz::obey(*order).and_then(|findings| say(Line::Fuzz(findings.into()))),
        Order::Tests { matrix, numbers, pool } => {
            let trouble = OnceLock::new();
            let job = |at: u64| trouble.get().is_none().then(|| matrix.job(numbers[at as usize]));
            let ran = pool.run(numbers.len() as u64, job, |at, _, outcome| {
                let said = say(Line::Test { number: numbers[at as usize], outcome: outcome.into() });
                said.unwrap_or_else(|error| drop(trouble.set(error)));
            });
            trouble.into_inner().map_or(ran, Err)
        }
    };
    say(done.map_or_else(|error| Line::Error(format!("{error:#}")), |()| Line::Done))
}

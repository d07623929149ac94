//! The files that explain a failure.

use super::{page, view};
use crate::summary::FailedTest;
use anyhow::{Context, Result};
use roce_harness::dut::Dut;
use roce_harness::story::Story;
use roce_verilator::CYCLE_NS;
use roce_wire::capture::CaptureWriter;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

fn folder(failed: &FailedTest) -> Result<&Path> {
    failed.bundle.as_deref().context("the failure has no folder")
}

pub fn write_verdict(failed: &FailedTest) -> Result<()> {
    Ok(fs::write(folder(failed)?.join("failure.txt"), format!("{failed}\n"))?)
}

pub fn write_all(failed: &mut FailedTest, story: Option<&Story>, dut: Option<&Dut>) -> Result<()> {
    let folder = folder(failed)?.to_owned();
    failed.waves.take_if(|waves| !waves.is_file());
    if let Some(story) = story {
        write_log(&folder.join("transactions.jsonl"), failed, story)?;
        write_frames(&folder.join("frames.pcapng"), failed, story)?;
    }
    if let Some(waves) = &failed.waves {
        view::of(&failed.failure, dut).write_beside(waves)?;
    }
    let report = folder.join("report.html");
    fs::write(&report, page::report(failed, story)?)?;
    failed.report = Some(report);
    write_verdict(failed)
}

fn write_log(path: &Path, failed: &FailedTest, story: &Story) -> Result<()> {
    let mut log = BufWriter::new(File::create(path)?);
    for entry in &story.entries {
        writeln!(log, "{}", serde_json::to_string(&entry.without_bytes())?)?;
    }
    let failure = &failed.failure;
    writeln!(
        log,
        "{}",
        serde_json::json!({ "cycle": failure.cycle, "block": failure.block, "event": "failure", "detail": failure.message })
    )?;
    Ok(log.flush()?)
}

fn write_frames(path: &Path, failed: &FailedTest, story: &Story) -> Result<()> {
    let mut capture = CaptureWriter::create(path)?;
    let verdict = format!("{}\n{}", failed.headline(), failed.finding());
    for (place, entry) in story.entries.iter().enumerate().filter(|(_, entry)| entry.is_frame()) {
        let comment = (story.offending == Some(place)).then_some(&*verdict);
        capture.write_commented(entry.cycle * CYCLE_NS, &entry.bytes, comment)?;
    }
    Ok(capture.finish()?)
}

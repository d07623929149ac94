//! `check`: its rules, the captures that it must pass, and the forms that they come in.

#[path = "../common/mod.rs"]
mod common;
mod forms;
mod innocence;
mod rules;

use roce_check::{Findings, Judge, Options};
use roce_wire::capture::CaptureReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

type Frames = Vec<Vec<u8>>;

fn captures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures")
}

fn read(path: &Path) -> Frames {
    let mut reader = CaptureReader::open(path).unwrap();
    std::iter::from_fn(|| reader.next_frame().unwrap().map(|frame| frame.bytes.clone())).collect()
}

fn real(name: &str) -> Frames {
    read(&captures().join(format!("{name}.pcap")))
}

fn judge_with(options: Options, frames: &[Vec<u8>]) -> Findings {
    let mut judge = Judge::new(options);
    frames.iter().zip(0..).for_each(|(frame, at)| judge.add(frame, Duration::from_micros(at)));
    judge.finish()
}

fn judge(frames: &[Vec<u8>]) -> Findings {
    judge_with(Options::default(), frames)
}

//! The `check` command.

mod ladder;
mod text;

use crate::recordings::check_output;
use anyhow::{Context, Result, ensure};
use clap::Args;
use ladder::Rungs;
use roce_check::{Findings, Judge, Options};
use roce_wire::capture::CaptureReader;
use serde::Serialize;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Args)]
pub struct Check {
    /// A pcap or pcapng file, which may be compressed with gzip, or - for standard input
    capture: PathBuf,
    /// The capture missed no frame and was taken at the senders, so a gap in the PSNs is a violation
    #[arg(long)]
    complete: bool,
    /// The link's rate, which gives pause quanta their length
    #[arg(long, value_name = "G", default_value_t = 100.0)]
    link_gbps: f64,
    /// Draw the packets around the first violation, or else the first ones, in an HTML page
    #[arg(long, value_name = "FILE")]
    ladder: Option<PathBuf>,
    /// Draw these frames instead, such as 1000..1200
    #[arg(long, value_name = "FROM..TO", requires = "ladder", value_parser = crate::cli::range)]
    frames: Option<Range<u64>>,
    /// Draw only the packets to this QP; may be repeated
    #[arg(long, value_name = "QPN", requires = "ladder", value_parser = crate::cli::number)]
    qp: Vec<u64>,
}

#[derive(Serialize)]
pub struct Verdict {
    #[serde(flatten)]
    pub findings: Findings,
    /// The frame in which the file ends.
    cut_at: Option<u64>,
    ladder: Option<PathBuf>,
}

pub fn run(Check { capture, complete, link_gbps, ladder, frames, qp }: &Check) -> Result<Verdict> {
    ensure!((0.001..=100_000.0).contains(link_gbps), "--link-gbps must be from 0.001 to 100000");
    if let Some(page) = ladder {
        let is_named_so =
            page.extension().is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"));
        ensure!(is_named_so, "--ladder {}: the name must end in .html", page.display());
        check_output(page, capture).with_context(|| format!("--ladder {}", page.display()))?;
    }
    let mut reader = CaptureReader::open(capture)?;
    let mut judge = Judge::new(Options { is_complete: *complete, link_gbps: *link_gbps });
    let mut rungs = ladder.as_ref().map(|_| Rungs::new(frames.clone(), qp));
    while let Some(frame) = reader.next_frame()? {
        judge.add_snapped(&frame.bytes, frame.wire_length, frame.timestamp);
        if let Some(rungs) = &mut rungs {
            rungs.add(frame, !judge.violations().is_empty());
        }
    }
    let verdict = Verdict { findings: judge.finish(), cut_at: reader.cut_at(), ladder: ladder.clone() };
    if let Some((page, rungs)) = ladder.as_ref().zip(rungs) {
        fs::write(page, rungs.page(capture, &verdict)?).with_context(|| format!("--ladder {}", page.display()))?;
    }
    Ok(verdict)
}

//! Feeds a capture to the RTL and the model, set up as the responder of each connection in it.
//!
//! One pass over the file infers the connections. Then a fresh NIC stands in for each responding host in turn, with
//! a pass of its own, and a last one with no QPs takes the frames that are left. So each frame is played once.

mod compare;
mod findings;
mod host;
mod mtu;
mod player;
mod survey;
mod watched;

pub use findings::Findings;

use crate::{Failure, Report, SetupError, Waves};
use host::Host;
use player::Player;
use roce_nic::driver::DriverError;
use roce_verilator::Library;
use roce_wire::capture::{CaptureError, CaptureReader};
use std::path::{Path, PathBuf};
use survey::Survey;
use watched::Watched;

const FRAMES_PER_PROGRESS: u64 = 1 << 16;

/// Why a replay could not give a verdict.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error("{}: not a regular file; a replay reads its capture more than once", .0.display())]
    NotAFile(PathBuf),
    #[error("{}: the file changed while it was being replayed", .0.display())]
    Changed(PathBuf),
    #[error(transparent)]
    Setup(#[from] SetupError),
}

/// Why one NIC's turn ended early.
enum Stop {
    Failed(Box<Failure>),
    Error(ReplayError),
}

impl From<Box<Failure>> for Stop {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}

impl<E: Into<ReplayError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

impl From<DriverError> for ReplayError {
    fn from(error: DriverError) -> Self {
        Self::Setup(error.into())
    }
}

fn open(capture: &Path) -> Result<CaptureReader, ReplayError> {
    if capture.exists() && !capture.is_file() {
        return Err(ReplayError::NotAFile(capture.to_owned()));
    }
    Ok(CaptureReader::open(capture)?)
}

/// Refuses a file that cannot be replayed at all. It reads only as far as the first whole frame.
pub fn check_capture(capture: &Path) -> Result<(), ReplayError> {
    let mut reader = open(capture)?;
    while reader.next_frame()?.is_some_and(|frame| frame.is_snapped() || frame.bytes.is_empty()) {}
    Ok(())
}

/// Replays `capture` on the RTL in `library`. The report has a failure only if the RTL and the model disagree.
/// Its cycle, and `waves`, belong to the NIC that failed. `progress` gets that NIC's cycle now and then.
pub fn replay(
    library: &Library,
    capture: &Path,
    seed: u64,
    waves: Option<&Waves>,
    progress: &mut dyn FnMut(u64),
) -> Result<(Report, Findings), ReplayError> {
    let (mut reader, mut survey) = (open(capture)?, Survey::default());
    while let Some(frame) = reader.next_frame()? {
        survey.add(&frame.bytes);
        if frame.number.is_multiple_of(FRAMES_PER_PROGRESS) {
            progress(0);
        }
    }
    let mut findings = Findings::new(survey.frames, reader.cut_at());
    let hosts = Host::gather(&survey, &mut findings);

    let mut report = Report::default();
    for host in hosts.iter().chain([&Host::default()]) {
        if findings.all_played() {
            break;
        }
        let mut turn = |findings: &mut Findings, waves| {
            let mut nic = Watched::new(library, host, seed, waves, progress)?;
            match play(&mut nic, capture, &survey, host, findings) {
                Ok(()) => Ok(nic.report(None)),
                Err(Stop::Failed(failure)) => Ok(nic.report(Some(*failure))),
                Err(Stop::Error(error)) => Err(error),
            }
        };
        let before = waves.map(|_| findings.clone());
        let mut own = turn(&mut findings, None)?;
        // Only now is it known which NIC to trace.
        if let Some(mut findings) = before.filter(|_| own.failure.is_some()) {
            own = turn(&mut findings, waves)?;
        }
        report.cycles += own.cycles;
        report.checked += own.checked;
        report.failure = own.failure;
        if report.failure.is_some() {
            break;
        }
    }
    Ok((report, findings))
}

/// One NIC's pass. Frames appended to the file since the survey are left out.
fn play(nic: &mut Watched, capture: &Path, survey: &Survey, host: &Host, findings: &mut Findings) -> Result<(), Stop> {
    let mut reader = open(capture)?;
    let mut player = Player::new(nic, survey, host, findings)?;
    for _ in 0..survey.frames {
        let frame = reader.next_frame()?.ok_or_else(|| ReplayError::Changed(capture.to_owned()))?;
        player.offer(frame)?;
    }
    player.finish()
}

//! Feeds a capture to the RTL and the model, set up as the responder of each connection in it.
//!
//! One pass over the file infers the connections, and a second how their responders were set up. Then a fresh NIC
//! stands in for each responding host in turn, with a pass of its own, and a last one with no QPs takes the frames
//! that are left. So each frame is played once.

mod compare;
mod findings;
mod grants;
mod host;
mod mtu;
mod player;
mod refusals;
mod request;
mod responder;
mod survey;
mod watched;

pub use findings::Findings;

use crate::{Failure, Report, SetupError, Watch};
use grants::Grants;
use host::Host;
use player::Player;
use roce_nic::driver::DriverError;
use roce_verilator::Library;
use roce_wire::capture::{CaptureError, CaptureReader, CapturedFrame, Cause};
use roce_wire::opcode;
use std::path::{Path, PathBuf};
use survey::{QpPacket, Survey};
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
    while let Some(frame) = reader.next_frame()? {
        if !frame.is_snapped() && !frame.bytes.is_empty() {
            return Ok(());
        }
    }
    Err(Cause::AllSnapped.at(capture).into())
}

/// Replays `capture` on the RTL in `library`. The report has a failure only if the RTL and the model disagree.
/// Its cycle, and `watch`, belong to the NIC that failed. `progress` gets that NIC's cycle now and then.
pub fn replay(
    library: &Library,
    capture: &Path,
    seed: u64,
    watch: &Watch,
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
    let grants = infer_grants(capture, &survey, progress)?;
    let hosts = Host::gather(&survey, &mut findings);

    let mut report = Report::default();
    for host in hosts.iter().chain([&Host::default()]) {
        if findings.all_played() {
            break;
        }
        let mut turn = |findings: &mut Findings, watch: &Watch| {
            let mut nic = Watched::new(library, host, seed, watch, progress)?;
            match play(&mut nic, capture, &survey, &grants, host, findings) {
                Ok(()) => nic.report(None),
                Err(Stop::Failed(failure)) => nic.report(Some(*failure)),
                Err(Stop::Error(error)) => Err(error),
            }
        };
        let before = watch.is_on().then(|| findings.clone());
        let mut own = turn(&mut findings, &Watch::default())?;
        // Only now is it known which NIC to trace.
        if let Some(mut findings) = before.filter(|_| own.failure.is_some()) {
            own = turn(&mut findings, watch)?;
        }
        report.cycles += own.cycles;
        report.checked += own.checked;
        (report.failure, report.story) = (own.failure, own.story);
        if report.failure.is_some() {
            break;
        }
    }
    Ok((report, findings))
}

/// Reads the file again. Frames appended to it since the survey are left out.
fn reread<E: From<ReplayError>>(
    capture: &Path,
    survey: &Survey,
    mut take: impl FnMut(&CapturedFrame) -> Result<(), E>,
) -> Result<(), E> {
    let mut reader = open(capture)?;
    for _ in 0..survey.frames {
        let frame = reader.next_frame().map_err(ReplayError::from)?;
        take(frame.ok_or_else(|| ReplayError::Changed(capture.to_owned()))?)?;
    }
    Ok(())
}

/// One entry for each of the survey's connections.
fn infer_grants(capture: &Path, survey: &Survey, progress: &mut dyn FnMut(u64)) -> Result<Vec<Grants>, ReplayError> {
    let mut grants = Vec::from_iter(survey.connections.iter().map(|_| Grants::default()));
    reread::<ReplayError>(capture, survey, |frame| {
        if frame.number.is_multiple_of(FRAMES_PER_PROGRESS) {
            progress(0);
        }
        if let Some(packet) = QpPacket::of(&frame.bytes)
            && let Some(index) = survey.connection_of(&packet)
        {
            if opcode::is_response(packet.fields.opcode) {
                grants[index].add_reply(frame.number, &packet.fields);
            } else {
                grants[index].add_request(frame.number, &packet.fields, &survey.connections[index]);
            }
        }
        Ok(())
    })?;
    Ok(grants)
}

/// One NIC's pass.
fn play(
    nic: &mut Watched,
    capture: &Path,
    survey: &Survey,
    grants: &[Grants],
    host: &Host,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let mut player = Player::new(nic, survey, grants, host, findings)?;
    reread(capture, survey, |frame| player.offer(frame))?;
    player.finish()
}

//! The checked RTL against Linux's Soft-RoCE in QEMU. `docs/interop.md` says how their clocks are kept apart.

mod bench;
mod cable;
mod cases;
mod guest;
mod host_stack;
mod image;
mod network;
mod pingpong;
mod programs;
mod rping;
mod traffic;
mod verbs;

pub use cable::{Action, Fault};
pub use cases::{Case, cases};
pub use guest::{Guest, stop_guests};
pub use image::Image;
pub use verbs::Side;

use bench::Bench;
use roce_harness::{Failure, Report, RunOptions, SetupError};
use roce_nic::driver::DriverError;
use roce_verilator::Library;
use serde::{Deserialize, Serialize};
use std::io;

/// Why a case could not give a verdict.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find {program} on PATH; Debian's package {package} has it, and scripts/run installs that")]
    Missing { program: &'static str, package: &'static str },
    #[error("cannot build the guest:\n{0}")]
    Build(String),
    #[error("the guest {what}; QEMU and its console said:\n{console}")]
    Guest { what: String, console: String },
    #[error("cannot run the guest: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Setup(#[from] SetupError),
}

/// Why a case ended early.
enum Stop {
    Failed(Box<Failure>),
    Error(Error),
}

type Step<T = ()> = Result<T, Stop>;

impl From<Box<Failure>> for Stop {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        Self::Setup(error.into())
    }
}

/// The RoCE frames of a case.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub from_nic: u64,
    pub from_linux: u64,
    /// Those that the cable lost, repeated or delayed.
    pub faults: u64,
    pub resent: u64,
}

/// Runs one case on a fresh NIC. After an error the guest is of no further use.
pub fn run(
    library: &Library,
    guest: &mut Guest,
    case: &Case,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<(Report, Tally), Error> {
    let mut bench = Bench::new(library, guest, case, options, progress)?;
    let failure = match bench.start().and_then(|()| (case.play)(&mut bench)).and_then(|()| bench.finish()) {
        Ok(()) => None,
        Err(Stop::Failed(failure)) => Some(*failure),
        Err(Stop::Error(error)) => return Err(error),
    };
    bench.conclude(failure)
}

//! Other people's RTL: the file that describes it, and the benches for a block or a NIC that is not ours.
//! `docs/your-rtl.md` is the manual.

mod block;
mod boundaries;
mod buses;
mod conversation;
mod features;
mod file;
mod frames;
mod guess;
mod host_side;
mod nic;
mod partner;
mod pin_judge;
mod pins;
mod rig;
mod steps;
mod trial;
mod wiring;

pub use boundaries::Boundary;
pub use features::{End, Features, PauseKind, Start};
pub use file::{Binding, Dut, Kind, Language, Level, OtherClock, Polarity, Waiver};
pub use guess::first_file;
pub(crate) use pin_judge::PinJudge;
pub use steps::{Bytes, Connection, Host, Message, Script, Step};
pub use trial::{Frames, Messages, Trial};

use crate::{Report, RunOptions, SetupError};
use roce_verilator::Library;

/// Runs `trial` on a block or a foreign NIC. `library` has its `Dut::wiring`. Without a `host`, the file's script runs.
pub fn run(
    library: &Library,
    dut: &Dut,
    trial: &Trial,
    host: Option<&mut dyn Host>,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<Report, SetupError> {
    trial.suits(dut, host.is_some()).map_err(|why| SetupError::Dut(format!("it needs {why}")))?;
    let (dut, seed) = (&trial.applied_to(dut), options.seed.wrapping_add(trial.seed_offset));
    let rig = rig::Rig::new(library, dut, seed, &options.watch, progress)?;
    match dut.kind {
        Kind::Nic => nic::run(rig, dut, trial, host, options),
        _ => block::run(rig, dut, trial, options),
    }
}

/// The one of `known` that is most like `name`.
fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> &'a str {
    known.into_iter().min_by_key(|known| strsim::damerau_levenshtein(known, name)).unwrap_or("none")
}

//! Runs one scenario.

use crate::{Report, Scenario, ScenarioError};
use roce_verilator::Library;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub seed: u64,
    pub pcap: Option<PathBuf>,
    pub waves: Option<Waves>,
}

/// Where to dump NIC `a`'s signals, and from when.
#[derive(Clone, Debug)]
pub struct Waves {
    pub path: PathBuf,
    pub from_cycle: u64,
}

/// Why a run could not give a verdict.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error("the bench is not connected to the RTL yet")]
    NotConnected,
}

/// Runs `scenario` on the RTL in `library`. `progress` gets the cycle every few thousand cycles.
pub fn run(
    _library: &Library,
    scenario: &Scenario,
    _options: &RunOptions,
    _progress: &mut dyn FnMut(u64),
) -> Result<Report, SetupError> {
    scenario.validate()?;
    Err(SetupError::NotConnected)
}

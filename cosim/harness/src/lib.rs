//! Bus drivers, monitors, the checker and the scoreboard.

mod bench;
mod bus;
pub mod checker;
pub mod coverage;
mod deadline;
pub mod dut;
pub mod fabric;
mod fail;
mod link;
pub mod node;
pub mod observer;
pub mod perf;
pub mod replay;
mod report;
mod run;
pub mod scenario;
mod scoreboard;
mod service;
mod side_traffic;
pub mod story;
mod watch;
mod workload;

pub use bus::SentFrame;
pub use report::{Block, Checked, Failure, Report};
pub use roce_waves::Waves;
pub use run::{RunOptions, SetupError, run, run_models};
pub use scenario::{Scenario, ScenarioError};
pub use watch::Watch;

/// The generator behind every random choice. Its output is the same on every machine.
type Random = rand_xoshiro::Xoshiro256PlusPlus;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/scenarios.md")]
struct ScenarioManual;

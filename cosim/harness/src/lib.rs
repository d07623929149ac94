//! Bus drivers, monitors, the checker and the scoreboard.

pub mod observer;
mod report;
mod run;
pub mod scenario;

pub use report::{Block, Checked, Failure, Report};
pub use run::{RunOptions, SetupError, Waves, run};
pub use scenario::{Scenario, ScenarioError};

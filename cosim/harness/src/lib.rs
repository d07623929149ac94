//! Bus drivers, monitors, the checker and the scoreboard.

pub mod observer;
mod report;

pub use report::{Block, Checked, Failure, Report};

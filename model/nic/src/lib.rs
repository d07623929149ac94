//! The golden model of the NIC, and its verbs driver.
//!
//! The blocks are steps with no schedule of their own. [`Nic`] runs them as a link partner; the
//! harness's checker runs them in the order that the RTL chose.

pub mod commands;
pub mod commit;
mod counters;
pub mod dma;
pub mod driver;
mod engine;
pub mod flow_control;
mod memory;
pub mod multicast;
pub mod parser;
pub mod scheduler;
mod shared_receives;
pub mod side;
pub mod transmit;

pub use counters::{Counters, counters};
pub use engine::{Limits, Nic, Timing};
pub use memory::HostMemory;
pub use shared_receives::SharedReceives;

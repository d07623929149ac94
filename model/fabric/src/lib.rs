//! A simulated cluster: links, switches, topologies and workloads.
//!
//! A fabric file is a [`Study`] of one or more runs. Each becomes a [`Plan`], which [`simulate`] plays event by event.
//! Hosts are the golden model with its driver, unless the caller stands another [`Host`] in. Times are picoseconds.

mod cluster;
mod events;
pub mod file;
mod host;
mod ledger;
mod network;
mod plan;
pub mod results;
mod routes;
mod timeline;
mod topology;
mod workload;

pub use cluster::{Fault, Run, simulate};
pub use file::Study;
pub use host::{CYCLE, Host, ModelHost};
pub use plan::Plan;

/// The generator behind every random choice. Its output is the same on every machine.
type Random = rand_xoshiro::Xoshiro256PlusPlus;

//! The golden model of the NIC, and its verbs driver.

pub mod driver;
mod memory;
pub mod parser;

pub use memory::HostMemory;

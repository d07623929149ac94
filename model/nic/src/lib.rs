//! The golden model of the NIC, and its verbs driver.

mod memory;

pub use memory::HostMemory;

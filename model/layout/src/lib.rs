//! The NIC's registers, descriptors, contexts and trace records.
//!
//! They come from `rtl/layout/*.rdl`, as do the RTL's structs and the manual's tables.

#[macro_use]
mod macros;
mod bits;
mod generated;
mod gid;
mod priorities;
mod setting;

pub use bits::{Difference, Field};
pub use generated::*;
pub use gid::GidTable;

/// Regions map memory in pages of this size.
pub const PAGE_BYTES: u64 = 4096;
/// The size of a slot in the QP table.
pub const CONTEXT_BYTES: usize = 256;
/// The completion queue that receives events.
pub const EVENT_CQ: u16 = 1023;
/// Rings are aligned to this, and contexts hold their addresses in units of it.
pub const RING_ALIGN: u64 = 1024;

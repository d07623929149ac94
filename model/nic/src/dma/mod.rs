//! The DMA engine: rings, keys, pages, placement of received data, and completions.

mod completions;
mod placement;
mod regions;
mod retire;
mod serial;
mod work;

pub use completions::{Appended, CompletionQueues, CqCommand};
pub use placement::{Placed, Placement, PlacementJob, Store};
pub use regions::{Access, KeyRequest, Piece, page_address, pieces, region_address};
pub use retire::{RetireJob, Retired};
pub use serial::Serial;
pub use work::{DESCRIPTOR_BYTES, Descriptor, Ring, Work, WorkFetch};

//! The DMA engine: rings, keys, pages, placement of received data, and completions.

mod buffers;
mod completions;
mod placement;
mod placement_job;
mod regions;
mod retire;
mod serial;
mod work;

pub use buffers::{Extent, Source, buffers};
pub use completions::{Appended, CompletionQueues, CqCommand};
pub use placement::{Placed, Placement};
pub use placement_job::{Part, PlacementJob};
pub use regions::{Access, KeyRequest, Piece, page_address, pieces, read_region, region_address};
pub use retire::{RetireJob, Retired};
pub use serial::Serial;
pub use work::{DESCRIPTOR_BYTES, Descriptor, LARGEST_SLOT, Ring, Work, WorkFetch};

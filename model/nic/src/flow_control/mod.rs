//! Pause and arbitration, as steps. Their times are cycles since the NIC was enabled.

mod arbiter;
mod pause;
mod shares;
mod storms;

pub use arbiter::{Arbiter, WEIGHT_BYTES};
pub use pause::{ObeyedPauses, PauseSender, pause_cycles, pauses};
pub use shares::{BufferShares, buffer_space};

//! Frames for the side stream.

use super::{Numbers, Scenario, Sides};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SideFrames {
    pub from: Sides,
    pub count: u64,
    pub size: Numbers,
    /// The time before each frame.
    pub gap: Numbers,
    /// The chance that the other NIC's consumer waits in a cycle. By default the host's `stall`.
    pub stall: Option<f64>,
    /// The chance that a frame is instead a PFC frame that names no priority, or RoCE for a stranger.
    pub lookalike: f64,
}

impl Default for SideFrames {
    fn default() -> Self {
        Self { from: Sides::A, count: 1, size: 64.into(), gap: 0.into(), stall: None, lookalike: 0.0 }
    }
}

impl Scenario {
    /// The chance that this NIC's side consumer waits in a cycle.
    pub(crate) fn side_stall(&self, receiver: usize) -> f64 {
        let tables = self.side.iter().filter(|table| table.from.includes(1 - receiver));
        tables.filter_map(|table| table.stall).reduce(f64::max).unwrap_or(self.host.stall)
    }
}

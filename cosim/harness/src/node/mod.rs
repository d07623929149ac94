//! A host with its NIC, which is the checked RTL or the model.

mod clocked;
mod config;
mod model;
mod referee;
mod rtl;

pub use clocked::Clocked;
pub use config::{Hardware, NodeConfig};
pub use model::ModelNode;
pub(crate) use referee::Referee;
pub use rtl::RtlNode;

use crate::bench::on_side;
use crate::bus::SentFrame;
use crate::observer::Verdict;
use crate::scenario::BusStream;
use crate::story::Story;
use crate::{Checked, Failure, Report, SetupError, Watch};
use roce_nic::driver::Driver;
use std::collections::VecDeque;

/// A node is created with its driver open. The driver's register writes reach the NIC as the node steps.
pub trait Node: Clocked {
    fn driver(&mut self) -> &mut Driver;
    /// The interrupt pin. Reading the `interrupt` register says why, and lowers it.
    fn interrupt(&self) -> bool;

    /// May do now what its next step does before the clock edge. That step must be the next call.
    fn prepare_step(&mut self) {}

    /// Queues a frame, without FCS, for the NIC to receive.
    fn inject(&mut self, frame: Vec<u8>, mac_error: bool);
    /// The oldest frame sent that has not been taken.
    fn take_sent(&mut self) -> Option<SentFrame>;
    /// When the frame now being sent started.
    fn sending_since(&self) -> Option<u64>;
    /// Keeps the NIC off its wire for as long as a frame of this size takes.
    fn occupy_wire(&mut self, bytes: usize);

    /// The frames, none of them empty, that the side stream has yet to take.
    fn side_to_send(&mut self) -> &mut VecDeque<Vec<u8>>;
    /// The oldest frame out of the side stream that has not been taken.
    fn take_side(&mut self) -> Option<Vec<u8>>;

    /// Resets the NIC and its buses, whatever they are doing, and opens a new driver on fresh memory.
    fn reset(&mut self, config: &NodeConfig, seed: u64) -> Result<(), SetupError>;

    /// Makes the next access of this stream fail, other than to a region's page. Says whether the node has such a bus.
    fn fail_access(&mut self, _stream: BusStream) -> bool {
        false
    }

    /// The cycles to come in which nothing would happen, unless it is given something, and a way to let them pass.
    fn quiet_cycles(&self) -> u64 {
        0
    }
    fn skip(&mut self, _cycles: u64) {}

    /// False only if no completion has been written since the last call.
    fn may_have_completed(&mut self) -> bool {
        true
    }

    /// What the NIC waits for, if it is RTL and has left its wire idle in the last cycle.
    fn stall(&self) -> Option<&'static str> {
        None
    }

    /// Fails if anything expected of the NIC is left over.
    fn finish(&mut self) -> Verdict {
        Ok(())
    }

    fn checked(&self) -> Checked {
        Checked::default()
    }

    /// Adds what has been checked, covered and waived.
    fn add_to(&self, _report: &mut Report) {}

    /// Starts what `watch` asks for, if the NIC is RTL.
    fn watch(&mut self, _watch: &Watch) -> Result<(), SetupError> {
        Ok(())
    }

    /// Ends that, and tells the story of the run's failure if that was asked for.
    fn conclude(&mut self, _failure: Option<&Failure>) -> Result<Option<Box<Story>>, SetupError> {
        Ok(None)
    }
}

/// A cycle of the RTL pushes the harness out of the processor's caches, so both sides' checks run before either clock.
#[inline]
pub(crate) fn step_both(nodes: &mut [Box<dyn Node>; 2]) -> Verdict {
    nodes[1].prepare_step();
    (0..2).try_for_each(|side| on_side(side, nodes[side].step()))
}

//! The arbiter's choices: no priority goes before one that outranks it, or far beyond its weight.

use super::{Check, Checker, demand, require};
use crate::Block;
use roce_nic::flow_control::WEIGHT_BYTES;
use roce_transport::WIRE_OVERHEAD;

/// Cycles from a segment's commit until the arbiter sees it. One is committed in each at most.
const QUEUEING: u64 = 2;
/// What either priority may be out by: two of the longest segments, since each is paid for only as it is sent.
const SLACK_BYTES: u32 = 2 * (16 * 1024 + 64 * WIRE_OVERHEAD);

#[derive(Default)]
pub(super) struct Arbitration {
    /// How far one priority has run ahead of another that waited all the while, in bytes for a unit of weight.
    leads: [[f64; 8]; 8],
}

impl Arbitration {
    /// A priority that has nothing to send, or is paused, is owed nothing.
    pub fn forgive(&mut self, priority: usize) {
        self.leads.iter_mut().for_each(|leads| leads[priority] = 0.0);
    }
}

impl Checker {
    fn surely_waits(&self, priority: usize) -> bool {
        let queue = &self.transmit.queues[priority];
        let unchosen = queue.segments.served + queue.segments.len() as u64 - queue.chosen;
        unchosen > (queue.pushed_at + QUEUEING).saturating_sub(self.cycle) * QUEUEING
            && !self.pause.may_wait(priority, self.cycle)
    }

    pub(super) fn segment_chosen(&mut self, priority: usize) -> Check {
        let queue = &mut self.transmit.queues[priority];
        let next = queue.segments.get((queue.chosen - queue.segments.served) as usize);
        let next = demand!(next, Block::Wire, "the arbiter chose priority {priority}, which has no segment");
        // After a pause, a segment goes on from the packet that was held.
        let bytes = next.wire_bytes_from(if queue.chosen == queue.segments.served { queue.packets_passed } else { 0 });
        queue.chosen += 1;
        let weights = self.settings.weight.map(f64::from);
        // A strict priority's bytes count for nothing.
        let step = if weights[priority] > 0.0 { f64::from(bytes) / weights[priority] } else { 0.0 };
        for other in 0..8 {
            let lead = &mut self.arbitration.leads[other][priority];
            *lead = (*lead - step).max(0.0);
            if !self.surely_waits(other) {
                self.arbitration.forgive(other);
                continue;
            }
            require!(
                !self.settings.outranks(other, priority),
                Block::FlowControl,
                "the arbiter chose priority {priority} while the strict priority {other} waited"
            );
            if other == priority || self.settings.outranks(priority, other) {
                continue;
            }
            let leads = &mut self.arbitration.leads;
            leads[priority][other] += step;
            let slack = f64::from(SLACK_BYTES) * (weights[priority].recip() + weights[other].recip());
            let is_fair = leads[priority][other] <= f64::from(2 * WEIGHT_BYTES) + slack;
            require!(
                is_fair,
                Block::FlowControl,
                "priority {priority} has sent {:.0} bytes more than its weight allows while priority {other} waited",
                leads[priority][other] * weights[priority]
            );
            self.checked.flow_control += 1;
        }
        Ok(())
    }
}

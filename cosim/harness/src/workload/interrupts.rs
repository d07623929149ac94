//! Completion queues that are polled when they interrupt.

use super::Workload;
use crate::scenario::{Interrupts, SIDE_NAMES};
use crate::scoreboard::Hosts;
use roce_nic::driver::Cq;

/// The cycles between two polls for unsolicited completions, which raise no interrupt.
const UNSOLICITED_POLL_CYCLES: u64 = 1024;

pub(super) struct Watched {
    pub side: usize,
    pub cq: Cq,
    pub interrupts: Option<Interrupts>,
    pub is_woken: bool,
    pub neglected_until: u64,
}

impl Watched {
    pub fn arm(&self, hosts: &mut Hosts) {
        if let Some(interrupts) = self.interrupts {
            hosts[self.side].arm(self.cq, interrupts == Interrupts::Solicited);
        }
    }

    pub fn is_due(&self, now: u64) -> bool {
        let polls_unsolicited =
            self.interrupts == Some(Interrupts::Solicited) && now.is_multiple_of(UNSOLICITED_POLL_CYCLES);
        now >= self.neglected_until && (self.interrupts.is_none() || self.is_woken || polls_unsolicited)
    }
}

impl Workload<'_> {
    /// Takes what `side` has read from its `interrupt` register, which it does only while the pin is high.
    pub fn interrupt(&mut self, side: usize, cq: Option<Cq>) -> Result<(), String> {
        let is_named = |queue: &&mut Watched| queue.side == side && Some(queue.cq) == cq && queue.interrupts.is_some();
        let queue = self.cqs.iter_mut().find(is_named);
        let queue = queue.ok_or_else(|| format!("NIC {} interrupts, but names no armed queue", SIDE_NAMES[side]))?;
        queue.is_woken = true;
        Ok(())
    }
}

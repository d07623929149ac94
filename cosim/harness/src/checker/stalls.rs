//! Why the NIC has nothing for its wire.

use super::Checker;

impl Checker {
    /// The last stage that holds anything, since all before it must wait for it too.
    pub(crate) fn stall(&self) -> &'static str {
        let Self { transmit, cache, work, placement, completions, .. } = self;
        let stages = [
            (!transmit.leaving.is_empty(), "icrc: framing"),
            ((0..8).any(|priority| self.pause.may_wait(priority, self.cycle)), "flow_control: pause"),
            (!transmit.fetching.is_empty(), "dma: payload"),
            (transmit.queues.iter().any(|queue| !queue.segments.is_empty()), "dma: pages"),
            (!cache.fills.is_empty(), "qp_cache: miss"),
            (!work.fetching.is_empty(), "dma: descriptors"),
            (!cache.pending.is_empty() || !work.checked.is_empty(), "qp_cache: commit"),
            (!cache.scheduler.ready.busy().is_empty(), "qp_cache: scheduler"),
            (!placement.jobs.is_empty() || placement.notices.iter().any(|lane| !lane.is_empty()), "dma: placement"),
            (!completions.retired.is_empty() || !completions.writing.is_empty(), "completion: retirement"),
            (!self.receive.arriving.is_empty(), "parser: a frame"),
        ];
        stages.into_iter().find_map(|(holds, stage)| holds.then_some(stage)).unwrap_or("the peer or the host")
    }
}

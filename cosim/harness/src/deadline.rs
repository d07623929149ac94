//! How long a run may go without progress. `docs/scenarios.md` explains the formula.

use crate::node::NodeConfig;
use crate::scenario::{Action, Scenario};
use crate::scoreboard::Load;
use roce_nic::side::MAX_FRAME_BYTES;
use roce_transport::syndrome::{RNR, Syndrome};
use roce_transport::{FULL_RATE, IDLE_PERIODS};

const HEADER_BYTES: u64 = 128;
/// A message's first try and its seven retries.
const TRIES: u64 = 8;

pub(crate) struct Deadline {
    smallest_mtu: u64,
    bus_bytes: u64,
    per_beat: u64,
    per_message: u64,
    /// The share of packets that the link disturbs.
    loss: f64,
    timeout: u64,
    fixed: u64,
    catching_up: u64,
}

/// The time to send every side frame, and for the slower consumer to take two of the longest.
fn side_cycles(scenario: &Scenario, node: &NodeConfig) -> u64 {
    let words = |bytes: u64| (bytes + HEADER_BYTES).div_ceil(node.hardware.bus_bytes as u64);
    let sending: u64 = scenario.side.iter().map(|table| table.count * words(table.size.max())).sum();
    let stall = scenario.side_stall(0).max(scenario.side_stall(1));
    sending * node.slowdown() + (2.0 * words(MAX_FRAME_BYTES as u64) as f64 / (1.0 - stall)) as u64
}

impl Deadline {
    pub fn new(scenario: &Scenario, node: &NodeConfig) -> Self {
        let (link, stretch, tick) = (&scenario.link, node.hardware.stretch(), u64::from(node.settings.tick_cycles));
        let groups = || scenario.qps.iter();
        let rnr_wait = |code: u64| match Syndrome::from(RNR | code as u8) {
            Syndrome::Rnr { ticks } => ticks * tick,
            _ => 0,
        };
        let rnr = (0..32).filter(|&code| groups().any(|group| group.min_rnr_timer.contains(code))).map(rnr_wait).max();
        let posting = scenario.traffic().map(|traffic| traffic.gap.max() + traffic.receive_delay.max()).max();
        let refill = groups().map(|group| group.refill_delay.max()).max();
        let quanta = |quanta: u64| quanta * 512 / u64::from(node.settings.link_bits);
        let paused: u64 = scenario.pause.iter().map(|pause| pause.count * quanta(pause.quanta.max())).sum();
        let timeout = groups().filter_map(|group| Some(4 << group.timeout.as_ref()?.max())).max().unwrap_or(0);
        let is_marked = link.may(link.mark, Action::Mark);
        let slowest_pace = u64::from(FULL_RATE.div_ceil(node.settings.min_rate));
        Self {
            smallest_mtu: groups().map(|group| group.mtu.min()).min().unwrap_or(256),
            bus_bytes: node.hardware.bus_bytes as u64,
            per_beat: node.slowdown() * if is_marked { slowest_pace } else { 1 },
            per_message: 8 * node.host_round_trip() + 2 * (link.delay + link.lag.max()) * stretch,
            loss: link.disturbance() + scenario.tampering(),
            timeout: if scenario.may_lose_packets() { timeout * tick } else { 0 },
            fixed: node.patience()
                + (posting.unwrap_or(0) + refill.unwrap_or(0)) * stretch
                + TRIES * rnr.unwrap_or(0)
                + paused
                + side_cycles(scenario, node),
            catching_up: if is_marked {
                4 * u64::from(IDLE_PERIODS) * u64::from(node.settings.rate_recovery) * tick
            } else {
                0
            },
        }
    }

    /// The most cycles until both NICs are quiet, once all is complete. Slowed QPs whose turns are rarer than their
    /// periods go on taking turns until they are too far behind.
    pub fn to_fall_quiet(&self) -> u64 {
        self.allows(Load::default()) + self.catching_up
    }

    /// The most cycles from one post or completion to the next, with `load` outstanding.
    pub fn allows(&self, load: Load) -> u64 {
        let packets = load.messages + load.bytes / self.smallest_mtu;
        let transfer = (load.bytes + HEADER_BYTES * packets) / self.bus_bytes * self.per_beat;
        let attempt = transfer + (load.messages + 1) * self.per_message;
        let losses = (self.loss * packets as f64) as u64;
        let recoveries = if self.timeout > 0 { TRIES + losses } else { 0 };
        recoveries.saturating_mul(self.timeout).saturating_add(attempt + self.fixed).saturating_mul(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::{Hardware, ModelNode, Node};
    use crate::run::run_nodes;
    use crate::{Block, RunOptions};

    #[test]
    fn a_message_that_never_completes_fails_just_past_the_deadline_and_is_named() {
        let scenario = Scenario::parse("", "[[qps]]\n[[qps.traffic]]\nsize = 100").unwrap();
        let mute = |config: &NodeConfig, seed| {
            let mut node = ModelNode::new(config, seed)?;
            node.occupy_wire(1 << 30);
            Ok(Box::new(node) as _)
        };
        let (hardware, options) = (Hardware::default(), RunOptions::default());
        let failure = run_nodes([&mute; 2], hardware, &scenario, &options, &mut |_| ()).unwrap().failure.unwrap();

        let allowed =
            Deadline::new(&scenario, &NodeConfig::new(hardware, &scenario)).allows(Load { messages: 1, bytes: 100 });
        let since = failure.cycle - allowed - 1;
        let expected =
            format!("nothing has completed since cycle {since}; awaited\n  the completion of message 0 of a's QP");
        assert!(failure.block == Block::Scoreboard && failure.message.starts_with(&expected), "{failure:?}");
    }
}

//! Chooses ACK timeouts that are short enough for a quick run, and too long for a correct NIC to run out of retries.

use crate::settle::{bytes_in_flight, repeats, total};
use roce_harness::Scenario;
use roce_harness::node::{Hardware, NodeConfig};
use roce_harness::scenario::{Action, Service};

/// What a QP that a CNP has slowed sends at once.
const PACED_BYTES: f64 = 4096.0;
const BUS_BYTES: u64 = 64;
/// An unruly QP may run out of retries, and often does.
const LONGEST_UNRULY_TIMEOUT: u64 = 1000;

/// A generous estimate of the time for which a request may get no answer.
fn longest_silence(scenario: &Scenario) -> u64 {
    let (link, node) = (&scenario.link, NodeConfig::new(Hardware::default(), scenario));
    let access = scenario.host.latency.max() + 4 * node.slowdown();
    let round_trip = 10 * access + 2 * link.delay + if link.disturbs() { link.lag.max() } else { 0 };
    // Atomics and changes of keys run one at a time.
    let serial = scenario.qps.iter().flat_map(|group| {
        let tables = group.traffic.iter().filter(|it| it.is_serial());
        tables.map(move |it| repeats(group, it) * it.count.min(it.depth))
    });
    let side: u64 = scenario.side.iter().map(|table| table.count * table.size.max()).sum();
    let injected: u64 = scenario.inject.iter().map(|table| table.count * 9000).sum();
    let is_marked = link.mark > 0.0 || link.fault.iter().any(|fault| fault.action == Action::Mark);
    let paced = if is_marked { (2.0 * PACED_BYTES / scenario.nic.min_rate) as u64 } else { 0 };
    let quanta: u64 = scenario.pause.iter().map(|pause| pause.count * pause.quanta.max()).sum();
    let bytes = bytes_in_flight(scenario) + side + injected.min(20_000) + paced + BUS_BYTES * quanta;
    let misses = if scenario.params.is_empty() { 0 } else { scenario.qps.iter().map(|group| group.count).sum() };
    round_trip + (serial.sum::<u64>() + misses) * 4 * access + bytes / BUS_BYTES * node.slowdown()
}

pub(crate) fn set_timeouts(scenario: &mut Scenario) {
    let (may_lose, tick) = (scenario.may_lose_packets(), scenario.nic.tick_cycles);
    let code = |cycles: u64| u64::from(cycles.div_ceil(4 * tick).next_power_of_two().ilog2()).max(1);
    // Without faults no timeout may fire at all.
    let least = code(longest_silence(scenario) * if may_lose { 1 } else { 4 });
    for group in &mut scenario.qps {
        let given = group.timeout.as_ref().map(|timeout| timeout.max());
        group.timeout = match given {
            _ if group.service != Service::Rc => None,
            _ if group.unruly.is_some() => Some(given.unwrap_or(least).min(code(LONGEST_UNRULY_TIMEOUT)).into()),
            None if !may_lose => None,
            _ => Some(least.into()),
        };
    }
}

/// Roughly the cycles that a settled scenario takes.
pub(crate) fn effort(scenario: &Scenario) -> u64 {
    let slowdown = NodeConfig::new(Hardware::default(), scenario).slowdown();
    let pace = if scenario.link.mark > 0.0 { scenario.nic.min_rate.recip().sqrt() as u64 } else { 1 };
    let moving = total(scenario, |traffic| traffic.count * (traffic.size.max() + 512)) / BUS_BYTES * slowdown * pace;
    let waits = scenario.qps.iter().map(|group| {
        let may_give_up = group.unruly.is_some() || group.traffic.iter().any(|traffic| traffic.error.is_some());
        let timeouts = if may_give_up { 8 } else { 2 * u64::from(scenario.link.disturbs() || group.recreate > 0.0) };
        timeouts * group.timeout.as_ref().map_or(0, |timeout| (4 * scenario.nic.tick_cycles) << timeout.max())
    });
    moving + waits.max().unwrap_or(0)
}

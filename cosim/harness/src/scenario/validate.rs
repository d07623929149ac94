//! The limits on a scenario's values, and the combinations that cannot run.

use super::{Action, BusStream, Host, Link, Mistake, Numbers, Op, Pause, QpGroup, Scenario, Service, Sides, Traffic};
use roce_input::{Checked, Table};
use roce_layout::Status;
use roce_nic::driver::{MAX_READS, MAX_SGE};
use std::ops::RangeInclusive;

const TIME: RangeInclusive<u64> = 0..=100_000_000;
const COUNT: RangeInclusive<u64> = 1..=1_000_000_000;
const MAX_QPS: u64 = 1 << 16;
const MAX_CQS: u64 = 1023;
const MAX_REGIONS: u64 = 1 << 20;
const MAX_BUFFER_BYTES: u64 = 3 << 30;
const MAX_SRQS: u64 = 32;
const MAX_GROUPS: u64 = 8;
const MAX_MEMBERS: u64 = 32;
/// More than both NICs and a short link hold, so that a deregistration comes before the message's end.
const LEAST_TO_DEREGISTER: u64 = 512 << 10;

fn check_schedule(table: &Table, at: u64, count: u64, every: &Numbers) -> Checked {
    table.within("at", at, TIME)?;
    table.within("count", count, 1..=1_000_000)?;
    table.within("every", every, TIME)
}

impl Scenario {
    /// Like `validate`, but gives the offending key apart from the cause.
    pub fn check(&self) -> Checked {
        let root = Table(String::new());
        self.nic.check(&Table("nic.".into()))?;
        check_host(&Table("host.".into()), &self.host)?;
        check_link(&Table("link.".into()), &self.link)?;
        for (table, group) in root.list("qps", &self.qps) {
            check_group(&table, group)?;
            let is_carried = group.vlan == 1.0 && self.nic.trust_pcp;
            table.require(group.pcp.is_none() || is_carried, "pcp", "needs `vlan = 1.0` and `nic.trust_pcp`")?;
        }
        let lossy = self.may_lose_packets();
        for (table, group) in root.list("qps", &self.qps) {
            let cause =
                "is needed, since link faults, an error, `recreate`, a watchdog or a lossy priority may lose a packet";
            let (link, is_reliable) = (&self.link, group.service == Service::Rc);
            table.require(group.timeout.is_some() || !lossy || !is_reliable, "timeout", cause)?;
            let shuffles = link.may(link.duplicate, Action::Duplicate) || link.may(link.reorder, Action::Reorder);
            let cause = "promises neither order nor single delivery on a link that reorders or duplicates";
            table.require(is_reliable || group.unruly.is_some() || !shuffles, "service", cause)?;
        }
        check_pauses(&root, &self.pause)?;
        for (table, inject) in root.list("inject", &self.inject) {
            table.require(!inject.kinds.is_empty(), "kinds", "is empty")?;
            for kind in &inject.kinds {
                let has_target = self.qps.is_empty() || self.qps.iter().any(|group| kind.suits(group.service));
                table.require(has_target, "kinds", format!("holds {kind:?}, which suits no group's `service`"))?;
            }
            check_schedule(&table, inject.at, inject.count, &inject.every)?;
        }
        for (table, side) in root.list("side", &self.side) {
            table.within("count", side.count, COUNT)?;
            table.within("size", &side.size, 14..=1 << 16)?;
            table.within("gap", &side.gap, TIME)?;
            table.chance("stall", side.stall.unwrap_or(0.0), 0.99)?;
            table.chance("lookalike", side.lookalike, 1.0)?;
        }
        for (table, reset) in root.list("reset", &self.reset) {
            table.within("at", &reset.at, TIME)?;
            let cause = "fails only a QP; give a traffic table the `error` \"local_bus_error\" or \"remote_bus_error\"";
            table.require(!reset.bus_error.is_some_and(BusStream::is_payload), "bus_error", cause)?;
        }
        self.expect.check()?;
        self.check_totals(&root)
    }

    fn check_totals(&self, root: &Table) -> Checked {
        root.require(!self.qps.is_empty(), "qps", "is missing: a scenario needs a [[qps]] table")?;
        let busy = self.traffic().next().is_some() || !self.inject.is_empty() || !self.side.is_empty();
        root.require(busy, "qps", "has no [[qps.traffic]] and nothing is injected, so nothing would be tested")?;
        let total = |of: &dyn Fn(&QpGroup) -> u64| self.qps.iter().map(of).fold(0, u64::saturating_add);
        [
            (total(&|group| group.count), MAX_QPS, "QPs"),
            (total(&|group| group.completion_queues), MAX_CQS, "completion queues"),
            (total(&|group| group.srq_slots.map_or(0, |_| 1)), MAX_SRQS, "shared receive queues"),
            (total(&|group| group.qp1.into()), 1, "QPs with the number 1"),
            (total(&|group| group.multicast.into()), MAX_GROUPS, "multicast groups"),
            (total(&QpGroup::regions), MAX_REGIONS, "regions"),
            (total(&QpGroup::buffer_bytes), MAX_BUFFER_BYTES, "bytes of buffers (QPs x depth x size)"),
        ]
        .into_iter()
        .try_for_each(|(total, most, what)| {
            root.require(total <= most, "qps", format!("needs {total} {what}, but the limit is {most}"))
        })
    }
}

pub(crate) fn check_pauses(root: &Table, pauses: &[Pause]) -> Checked {
    root.list("pause", pauses).try_for_each(|(table, pause)| {
        table.priorities("priorities", &pause.priorities)?;
        table.within("quanta", &pause.quanta, 0..=0xffff)?;
        check_schedule(&table, pause.at, pause.count, &pause.every)
    })
}

pub(crate) fn check_host(table: &Table, host: &Host) -> Checked {
    table.within("latency", &host.latency, 1..=10_000)?;
    table.chance("stall", host.stall, 0.99)?;
    table.chance("write_stall", host.write_stall.unwrap_or(0.0), 0.99)
}

pub(crate) fn check_link(table: &Table, link: &Link) -> Checked {
    table.within("gbps", link.gbps, 2..=128)?;
    table.within("delay", link.delay, 0..=100_000)?;
    table.within("lag", &link.lag, 0..=100_000)?;
    table.chance("drop", link.drop, 1.0)?;
    table.chance("duplicate", link.duplicate, 1.0)?;
    table.chance("reorder", link.reorder, 1.0)?;
    table.chance("corrupt", link.corrupt, 1.0)?;
    table.chance("mark", link.mark, 1.0)?;
    table.list("fault", &link.fault).try_for_each(|(table, fault)| {
        super::expect::check_opcodes(&table, "opcode", &fault.opcode, &[])?;
        fault.psn.as_ref().map_or(Ok(()), |psn| table.within("psn", psn, 0..=0xff_ffff))?;
        table.within("frames", &fault.frames, 1..=u64::MAX)
    })
}

fn check_group(table: &Table, group: &QpGroup) -> Checked {
    table.within("count", group.count, 1..=MAX_QPS)?;
    table.require(!group.encapsulation.is_empty(), "encapsulation", "is empty")?;
    table.chance("vlan", group.vlan, 1.0)?;
    table.power_of_two("mtu", &group.mtu, 256..=4096)?;
    table.within("psn", &group.psn, 0..=0xff_ffff)?;
    table.within("priority", &group.priority, 0..=7)?;
    group.dscp.as_ref().map_or(Ok(()), |dscp| table.within("dscp", dscp, 0..=63))?;
    group.pcp.as_ref().map_or(Ok(()), |pcp| table.within("pcp", pcp, 0..=7))?;
    group.timeout.as_ref().map_or(Ok(()), |timeout| table.within("timeout", timeout, 1..=31))?;
    table.within("retry_count", group.retry_count, 0..=7)?;
    table.within("rnr_retry", group.rnr_retry, 0..=7)?;
    table.within("min_rnr_timer", &group.min_rnr_timer, 0..=31)?;
    table.within("max_rd_atomic", &group.max_rd_atomic, 1..=MAX_READS.into())?;
    let answered = group.max_dest_rd_atomic.unwrap_or(MAX_READS.into());
    table.within("max_dest_rd_atomic", answered, group.max_rd_atomic.max()..=MAX_READS.into())?;
    table.within("ack_interval", &group.ack_interval, 0..=255)?;
    table.power_of_two("ring_slots", group.ring_slots, 16..=1 << 15)?;
    group.srq_slots.map_or(Ok(()), |slots| table.power_of_two("srq_slots", slots, 16..=1 << 15))?;
    table.within("refill_delay", &group.refill_delay, TIME)?;
    let cause = "is only for UC, UD, shared receive queues and unruly groups; use the traffic's `receive_delay`";
    table.require(group.has_inboxes() || group.refill_delay.max() == 0, "refill_delay", cause)?;
    table.require(!group.qp1 || group.service == Service::Ud, "qp1", "needs `service = \"ud\"`")?;
    if group.multicast {
        table.require(group.service == Service::Ud, "multicast", "needs `service = \"ud\"`")?;
        table.require(
            !group.traffic.iter().any(Traffic::fails),
            "multicast",
            "is not for a group with a deliberate error",
        )?;
        table.within("count", group.count, 1..=MAX_MEMBERS)?;
    }
    table.within("completion_queues", group.completion_queues, 1..=MAX_CQS.min(2 * group.count))?;
    group.finishes.as_ref().map_or(Ok(()), |window| table.within("finishes", window, 0..=u64::MAX))?;
    check_lifecycle(table, group)?;
    group.unruly.as_ref().map_or(Ok(()), |unruly| unruly.check(table, group))?;
    let mut failures = 0;
    table.list("traffic", &group.traffic).try_for_each(|(table, traffic)| {
        failures += u32::from(traffic.fails());
        table.require(failures <= 1, "status", "is the group's second failure, but a QP fails only once")?;
        check_traffic(&table, traffic, group.ring_slots)?;
        check_service(&table, traffic, group)?;
        check_error(&table, traffic, group)
    })
}

fn check_lifecycle(table: &Table, group: &QpGroup) -> Checked {
    for (key, chance) in [("drain", group.drain), ("recreate", group.recreate)] {
        table.chance(key, chance, 1.0)?;
        let is_sound = !group.traffic.iter().any(Traffic::fails);
        table.require(chance == 0.0 || is_sound, key, "is not for a group with a deliberate error")?;
    }
    if group.recreate == 0.0 {
        return Ok(());
    }
    let cause = "is only for RC without `srq_slots` and `interrupts`";
    table.require(!group.has_inboxes() && group.interrupts.is_none(), "recreate", cause)?;
    let is_plain = |traffic: &Traffic| {
        let has_history = traffic.has_pairs() || traffic.has_atomics() || traffic.ops.contains(&Op::SendInvalidate);
        !has_history && traffic.register == 0.0 && traffic.receive_delay.max() == 0
    };
    let cause = "is not for atomics, `send_invalidate`, pairs of operations, `register` or `receive_delay`";
    table.require(group.traffic.iter().all(is_plain), "recreate", cause)
}

fn check_traffic(table: &Table, traffic: &Traffic, ring_slots: u64) -> Checked {
    table.require(!traffic.ops.is_empty(), "ops", "is empty")?;
    table.within("count", traffic.count, COUNT)?;
    table.within("size", &traffic.size, 0..=Traffic::MAX_BYTES)?;
    table.power_of_two("align", traffic.align, 1..=4096)?;
    table.within("depth", traffic.depth, 1 + u64::from(traffic.has_pairs())..=1 << 15)?;
    table.require(traffic.depth <= ring_slots, "depth", format!("exceeds the group's `ring_slots`, {ring_slots}"))?;
    table.within("batch", &traffic.batch, 1..=traffic.depth)?;
    table.within("gap", &traffic.gap, TIME)?;
    table.within("signal_every", traffic.signal_every, COUNT)?;
    table.chance("fence", traffic.fence, 1.0)?;
    table.within("sges", &traffic.sges, 0..=MAX_SGE as u64)?;
    table.chance("inline", traffic.inline, 1.0)?;
    table.chance("register", traffic.register, 1.0)?;
    table.within("words", traffic.words, 1..=4096)?;
    table.within("receive_delay", &traffic.receive_delay, TIME)
}

fn check_service(table: &Table, traffic: &Traffic, group: &QpGroup) -> Checked {
    for op in &traffic.ops {
        table.require(op.suits(group.service), "ops", format!("holds {op:?}, which the group's `service` lacks"))?;
    }
    table.require(traffic.fast_regions() == 0 || group.service != Service::Ud, "register", "needs RC or UC")?;
    let fits = group.service != Service::Ud || traffic.size.max() <= group.mtu.min();
    table.require(fits, "size", format!("exceeds the group's `mtu`, {}, which limits a datagram", group.mtu.min()))?;
    let cause = "is not for UC, UD, a shared receive queue or an unruly group; use the group's `refill_delay`";
    table.require(!group.has_inboxes() || traffic.receive_delay.max() == 0, "receive_delay", cause)
}

fn check_error(table: &Table, traffic: &Traffic, group: &QpGroup) -> Checked {
    table.require(!traffic.fails() || traffic.from != Sides::Both, "from", "must be one side if a message fails")?;
    table.require(traffic.receive_status != Status::Success, "receive_status", "must be a failure")?;
    let Some(mistake) = traffic.error else { return Ok(()) };
    if group.service == Service::Rc || mistake.is_local() {
        table.require(traffic.status != Status::Success, "error", "needs the `status` that it should cause")?;
    } else {
        table.require(traffic.status == Status::Success, "status", "cannot tell of a remote error on UC or UD")?;
    }
    let is_possible = match mistake {
        Mistake::BadReceiveKey | Mistake::NoReceive => !group.has_inboxes(),
        Mistake::DeadLink | Mistake::InvalidatedKey => group.service == Service::Rc,
        Mistake::RemoteBusError | Mistake::RemoteDeregistered if group.service != Service::Rc => false,
        Mistake::RemoteBusError | Mistake::RemoteDeregistered | Mistake::LocalDeregistered => {
            traffic.fetches() || group.has_remote_target(traffic)
        }
        Mistake::ReceiveTooShort if group.service == Service::Ud => {
            traffic.from.iter().all(|side| group.longest(side) < group.mtu.min())
        }
        _ => true,
    };
    table.require(is_possible, "error", "cannot happen with the group's `service`, `srq_slots` and `mtu`")?;
    if let Some(op) = traffic.ops.iter().find(|&&op| !mistake.applies_to(op)) {
        return table.require(false, "error", format!("cannot happen to a {op:?}, which `ops` holds"));
    }
    let is_one_kind = traffic.spoilt_region().is_none() || traffic.ops.len() == 1;
    table.require(is_one_kind, "ops", "must hold one operation, for this `error`")?;
    table.require(
        mistake != Mistake::BadList || traffic.sges.min() > 0,
        "sges",
        "must be above 0, for this `error`",
    )?;
    if mistake.deregisters() {
        table.within("size", &traffic.size, LEAST_TO_DEREGISTER..=Traffic::MAX_BYTES)?;
    }
    let needs_bytes = !matches!(mistake, Mistake::NoReceive | Mistake::BadOpcode | Mistake::DeadLink);
    table.require(!needs_bytes || traffic.size.min() > 0, "size", "must be above 0: an empty buffer is never checked")
}

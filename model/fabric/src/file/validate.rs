//! The limits on a fabric's values.

use super::{Fabric, Flap};
use crate::results::Results;
use roce_input::{Checked, Numbers, Rate, Table, Time};

pub(crate) const LONGEST_RUN: Time = Time::micros(100_000_000);
const MOST_HOSTS: u64 = 8192;
const MOST_WORKLOADS: usize = 64;
const MOST_FLAPS: u64 = 100_000;
/// The NIC counts its link's rate in bits for each cycle of 250 MHz.
const RATE_STEP: Rate = Rate(250_000_000);

/// A range with no end runs to the last host.
pub(super) fn check_hosts(table: &Table, key: &str, chosen: &Numbers, hosts: u64) -> Checked {
    table.within(key, chosen.closed_at(hosts - 1), 0..=hosts - 1)
}

impl Fabric {
    pub(crate) fn check(&self) -> Checked {
        let root = Table(String::new());
        let hosts = self.topology.hosts;
        root.within("topology.hosts", hosts, 2..=MOST_HOSTS)?;
        root.time("duration", self.duration.unwrap_or_default(), LONGEST_RUN)?;
        root.require(self.duration != Some(Time(0)), "duration", "must be more than 0")?;
        self.check_host(&Table("host.".into()))?;
        self.check_link(&Table("link.".into()))?;
        self.check_switch(&root)?;
        root.list("flap", &self.flap).try_for_each(|(table, flap)| flap.check(&table))?;
        let flaps: u64 = self.flap.iter().map(|flap| flap.count.unwrap_or(1)).sum();
        root.require(flaps <= MOST_FLAPS, "flap", format!("takes links down more than {MOST_FLAPS} times"))?;

        root.require(self.workload.len() <= MOST_WORKLOADS, "workload", format!("has over {MOST_WORKLOADS} tables"))?;
        let mut names = Vec::new();
        for (table, workload) in root.list("workload", &self.workload) {
            workload.check(&table, hosts)?;
            let name = workload.name();
            table.require(!names.contains(&name), "name", format!("must differ from that of an earlier `{name}`"))?;
            names.push(name);
        }
        let metrics = Results::metric_names(&names);
        let (wanted, known) = (self.best.metric(), metrics.join(", "));
        root.require(metrics.iter().any(|name| name == wanted), "best", format!("names `{wanted}`, not one of {known}"))
    }

    fn check_host(&self, table: &Table) -> Checked {
        let host = &self.host;
        host.rtl
            .iter()
            .filter(|chosen| !chosen.is_empty())
            .try_for_each(|chosen| check_hosts(table, "rtl", chosen, self.topology.hosts))?;
        table.power_of_two("data_width", host.data_width, 64..=1024)?;
        table.power_of_two("rx_buffer", host.rx_buffer.0, 16 << 10..=1 << 20)?;
        table.time("latency", host.latency, Time::micros(10))?;
        table.chance("write_stall", host.write_stall, 0.99)?;
        table.power_of_two("mtu", host.mtu.0, 256..=4096)?;
        table.within("timeout", u64::from(host.timeout.unwrap_or(1)), 1..=20)?;
        table.within("retry_count", u64::from(host.retry_count), 0..=7)
    }

    fn check_link(&self, table: &Table) -> Checked {
        let (link, width) = (&self.link, self.host.data_width);
        let (rate, fastest) = (link.rate, Rate(width * RATE_STEP.0));
        let limits =
            format!("is {rate}, but must be 1 Gb/s to {fastest}, which a `host.data_width` of {width} carries");
        table.require((Rate::gbps(1)..=fastest).contains(&rate), "rate", limits)?;
        table.require(
            rate.0 % RATE_STEP.0 == 0,
            "rate",
            format!("is {rate}, but must be a multiple of {RATE_STEP}"),
        )?;
        let uplink = link.uplink_rate.unwrap_or(rate);
        let limits = format!("is {uplink}, but must be 1 Gb/s to 1600 Gb/s");
        table.require((Rate::gbps(1)..=Rate::gbps(1600)).contains(&uplink), "uplink_rate", limits)?;
        table.time("delay", link.delay, Time::micros(1000))?;
        table.time("reaction", link.reaction, Time::micros(10))?;
        table.chance("loss", link.loss, 1.0)?;
        table.priorities("lossless", &link.lossless)
    }

    fn check_switch(&self, root: &Table) -> Checked {
        const MOST_BYTES: u64 = 1 << 30;
        let (switch, ecn) = (&self.switch, &self.ecn);
        root.within("switch.buffer", switch.buffer.0, 16 << 10..=MOST_BYTES)?;
        for (key, alpha) in [("switch.alpha", switch.alpha), ("switch.lossy_alpha", switch.lossy_alpha)] {
            root.require((0.001..=64.0).contains(&alpha), key, "must be 0.001 to 64")?;
        }
        root.within("switch.headroom", switch.headroom.unwrap_or_default().0, 0..=MOST_BYTES)?;
        root.within("switch.xon_offset", switch.xon_offset.0, 0..=MOST_BYTES)?;
        let fewest = self.credit_reserve() + self.largest_frame();
        root.within("switch.credits", switch.credits.map_or(fewest, |credits| credits.0), fewest..=MOST_BYTES)?;
        root.priorities("switch.strict", &switch.strict)?;
        root.within("ecn.kmin", ecn.kmin.0, 0..=MOST_BYTES)?;
        root.within("ecn.kmax", ecn.kmax.0, ecn.kmin.0..=MOST_BYTES)?;
        root.chance("ecn.pmax", ecn.pmax, 1.0)
    }
}

impl Flap {
    fn check(&self, table: &Table) -> Checked {
        for (key, time) in
            [("at", Some(self.at)), ("down", self.down), ("every", self.every), ("reroute", self.reroute)]
        {
            table.time(key, time.unwrap_or_default(), LONGEST_RUN)?;
        }
        table.within("count", self.count.unwrap_or(1), 1..=MOST_FLAPS)?;
        table.require(self.every.is_some() == self.count.is_some(), "every", "and `count` go together")?;
        let comes_back = self.every.is_none_or(|every| self.down.is_some_and(|down| down < every));
        table.require(comes_back, "down", "must be less than `every`")
    }
}

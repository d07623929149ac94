//! A `[[workload]]` table.

use roce_input::{Checked, Numbers, Size, Table, Time};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;

pub(crate) const MOST_FLOWS: u64 = 1 << 20;
pub(crate) const MOST_FLOW_BYTES: u64 = 1 << 40;
/// The longest message, and so the largest NVMe command.
pub(crate) const MESSAGE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Incast,
    Permutation,
    AllToAll,
    AllReduce,
    Random,
    Csv,
    Nvme,
    Multicast,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workload {
    pub kind: Kind,
    pub name: Option<String>,
    pub start: Time,
    pub priority: Option<u64>,
    pub hosts: Option<Numbers>,
    pub from: Option<Numbers>,
    pub to: Option<Numbers>,
    pub size: Option<Numbers>,
    /// Between each pair of hosts.
    pub qps: Option<u64>,
    pub count: Option<u64>,
    pub load: Option<f64>,
    /// Sizes, each with the share of flows that are no larger.
    pub cdf: Option<Vec<(Size, f64)>>,
    pub file: Option<PathBuf>,
    pub delimiter: Option<char>,
    pub message: Option<Size>,
    pub depth: Option<u64>,
    pub read_share: Option<f64>,
    pub in_capsule: Option<Size>,
    pub device_latency: Option<Time>,
}

impl Workload {
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.kind.to_string())
    }

    pub(crate) fn priority(&self) -> u64 {
        self.priority.unwrap_or(3)
    }

    pub(crate) fn size(&self) -> Numbers {
        self.size.clone().unwrap_or_else(|| {
            Numbers::from(match self.kind {
                Kind::Nvme => 4 << 10,
                Kind::AllToAll | Kind::Random => 128 << 10,
                Kind::Incast | Kind::AllReduce => 4 << 20,
                Kind::Permutation | Kind::Multicast | Kind::Csv => 1 << 20,
            })
        })
    }

    pub(crate) fn qps(&self) -> u64 {
        self.qps.unwrap_or(1)
    }

    pub(crate) fn count(&self) -> u64 {
        self.count.unwrap_or(1000)
    }

    pub(crate) fn message(&self) -> u64 {
        self.message.map_or(64 << 10, |size| size.0)
    }

    pub(crate) fn depth(&self) -> u64 {
        self.depth.unwrap_or(16)
    }

    pub(super) fn check(&self, table: &Table, hosts: u64) -> Checked {
        use Kind::*;
        let paired = &[Incast, AllToAll, Random, Nvme, Multicast];
        let keys: [(&str, bool, &[Kind]); 15] = [
            ("hosts", self.hosts.is_some(), &[Permutation, AllReduce]),
            ("from", self.from.is_some(), paired),
            ("to", self.to.is_some(), paired),
            ("size", self.size.is_some(), &[Incast, Permutation, AllToAll, AllReduce, Random, Nvme, Multicast]),
            ("qps", self.qps.is_some(), &[Incast, Permutation, AllToAll, Random, Csv, Nvme]),
            ("count", self.count.is_some(), &[Random, Nvme]),
            ("load", self.load.is_some(), &[Random]),
            ("cdf", self.cdf.is_some(), &[Random]),
            ("file", self.file.is_some(), &[Csv]),
            ("delimiter", self.delimiter.is_some(), &[Csv]),
            ("message", self.message.is_some(), &[Incast, Permutation, AllToAll, AllReduce, Random, Csv]),
            ("depth", self.depth.is_some(), &[Incast, Permutation, AllToAll, AllReduce, Random, Csv, Nvme]),
            ("read_share", self.read_share.is_some(), &[Nvme]),
            ("in_capsule", self.in_capsule.is_some(), &[Nvme]),
            ("device_latency", self.device_latency.is_some(), &[Nvme]),
        ];
        for (key, is_given, kinds) in keys {
            table.require(!is_given || kinds.contains(&self.kind), key, format!("means nothing to {}", self.kind))?;
        }
        for (key, chosen) in [("hosts", &self.hosts), ("from", &self.from), ("to", &self.to)] {
            chosen.iter().try_for_each(|chosen| super::validate::check_hosts(table, key, chosen, hosts))?;
        }
        let size = self.size();
        table.within("size", &size, 1..=if self.kind == Nvme { MESSAGE_BYTES } else { MOST_FLOW_BYTES })?;
        let may_vary = !matches!(self.kind, AllReduce | Nvme | Multicast);
        table.require(may_vary || size.min() == size.max(), "size", format!("must be one number for {}", self.kind))?;
        table.time("start", self.start, super::validate::LONGEST_RUN)?;
        table.within("priority", self.priority(), 0..=7)?;
        table.within("qps", self.qps(), 1..=1024)?;
        table.within("count", self.count(), 1..=MOST_FLOWS)?;
        table.within("message", self.message(), 1..=MESSAGE_BYTES)?;
        table.within("depth", self.depth(), 1..=1024)?;
        table.within("in_capsule", self.in_capsule.unwrap_or_default().0, 0..=16 << 10)?;
        table.time("device_latency", self.device_latency.unwrap_or_default(), Time::micros(1_000_000))?;
        table.chance("read_share", self.read_share.unwrap_or_default(), 1.0)?;
        table.require(self.load.is_none_or(|load| (0.001..=1.0).contains(&load)), "load", "must be 0.001 to 1")?;
        table.require(self.kind != Csv || self.file.is_some(), "file", "is needed: the CSV file of flows")?;
        table.require(
            self.delimiter.is_none_or(|delimiter| ",;\t| ".contains(delimiter)),
            "delimiter",
            "must be a comma, semicolon, tab, bar or space",
        )?;
        let Some(cdf) = &self.cdf else { return Ok(()) };
        table.require(self.size.is_none(), "cdf", "replaces `size`; give one of them")?;
        cdf.iter().try_for_each(|(size, _)| table.within("cdf", size.0, 0..=MOST_FLOW_BYTES))?;
        let rises = cdf.is_sorted_by(|low, high| low.0 <= high.0 && low.1 <= high.1);
        let spans = cdf.first().zip(cdf.last()).is_some_and(|(first, last)| first.1 >= 0.0 && last.1 == 1.0);
        table.require(rises && spans, "cdf", "must list [size, share] with both rising, and end at a share of 1")
    }
}

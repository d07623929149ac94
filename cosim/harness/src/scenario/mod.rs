//! What a run does, as plain structs that TOML fills in. `docs/scenarios.md` describes every key.
//!
//! Times are cycles of a 512-bit NIC and stretch on a narrower one. Host latencies are true cycles.

mod environment;
mod expect;
mod group;
mod nic;
mod parse;
mod reset;
mod side;
mod traffic;
mod unruly;
mod validate;
mod values;

pub use environment::{Action, Fault, Host, Inject, Junk, Link, Pause};
pub(crate) use expect::check_opcodes;
pub use expect::{Expect, FrameBound};
pub use group::{Carrier, Interrupts, QpGroup, Service};
pub use nic::{NicSettings, Priority};
pub use parse::ScenarioError;
pub use reset::{BusStream, Reset};
pub use roce_nic::counters;
pub use side::SideFrames;
pub use traffic::{Mistake, Op, Traffic};
pub use unruly::{Meddling, Start, Unruly, Wrong};
pub(crate) use validate::{check_host, check_link, check_pauses};
pub use values::Numbers;

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub description: String,
    /// Added to the seed of a run.
    pub seed_offset: u64,
    /// RTL parameters.
    pub params: BTreeMap<String, u64>,
    pub peer: Peer,
    /// First try every register of NIC `a`, and reset it.
    pub walk_registers: bool,
    pub nic: NicSettings,
    pub host: Host,
    pub link: Link,
    pub qps: Vec<QpGroup>,
    pub pause: Vec<Pause>,
    pub inject: Vec<Inject>,
    pub side: Vec<SideFrames>,
    pub reset: Vec<Reset>,
    pub expect: Expect,
}

/// What NIC `b` is. NIC `a` is the RTL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Peer {
    #[default]
    Model,
    Rtl,
}

/// The NICs' names, by index.
pub(crate) const SIDE_NAMES: [&str; 2] = ["a", "b"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sides {
    A,
    B,
    Both,
}

impl Sides {
    pub(crate) fn includes(self, side: usize) -> bool {
        matches!((self, side), (Self::Both, _) | (Self::A, 0) | (Self::B, 1))
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..2).filter(move |&side| self.includes(side))
    }
}

impl Scenario {
    /// The chance that the peer tampers with a frame, at most.
    pub(crate) fn tampering(&self) -> f64 {
        self.qps.iter().filter_map(|group| Some(group.unruly.as_ref()?.tamper)).fold(0.0, f64::max)
    }

    pub fn traffic(&self) -> impl Iterator<Item = &Traffic> {
        self.qps.iter().flat_map(|group| &group.traffic)
    }

    /// Whether a packet may be lost or refused, so that a NIC may have to send it again.
    pub fn may_lose_packets(&self) -> bool {
        let loses = |group: &QpGroup| match group.service {
            _ if group.unruly.is_some() => true,
            Service::Rc => self.is_lossy(group) || group.recreate > 0.0,
            Service::Uc | Service::Ud => self.may_drop(group),
        };
        self.link.disturbs() || self.qps.iter().any(loses) || self.traffic().any(Traffic::fails)
    }

    /// Whether the link or a full buffer may lose a packet of this group.
    pub fn is_lossy(&self, group: &QpGroup) -> bool {
        self.link.disturbs() || self.nic.may_overflow(group)
    }

    /// Whether a sound message of a UC or UD group may fail to arrive.
    pub(crate) fn may_drop(&self, group: &QpGroup) -> bool {
        self.is_lossy(group) || group.may_run_dry()
    }

    /// Whether a message may take a receive and never finish.
    pub(crate) fn may_abandon(&self, group: &QpGroup) -> bool {
        let fails = group.traffic.iter().any(|traffic| traffic.is_fatal(group.service));
        match group.service {
            _ if group.unruly.is_some() => true,
            Service::Rc => fails,
            Service::Uc => fails || self.is_lossy(group),
            Service::Ud => false,
        }
    }
}

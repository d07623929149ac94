//! What one run of a block or a foreign NIC does. It is to them what a scenario is to our NIC.

use super::features::LONGEST_MESSAGE;
use super::{Boundary, Dut, Kind, PauseKind};
use crate::scenario::{self, Action, Link, Numbers, Op, Pause, Service, Sides};
use roce_input::{Checked, Document, InputError, Table};
use serde::{Deserialize, Serialize};

const MOST_IN_A_GROUP: u64 = 1_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trial {
    pub description: String,
    /// Added to the seed of a run.
    pub seed_offset: u64,
    /// The chance that a stream waits in a cycle.
    pub stall: f64,
    /// A block's input.
    pub frames: Vec<Frames>,
    /// Replaces the first PSN of both ends.
    pub psn: Option<u32>,
    pub host: scenario::Host,
    pub link: Link,
    pub pause: Vec<Pause>,
    pub messages: Vec<Messages>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Frames {
    pub count: u64,
    /// Of the payload, if the opcode has one.
    pub size: Numbers,
    /// The chance that a frame has a fault which the block reports.
    pub damage: f64,
}

/// The groups of a trial take turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Messages {
    /// The NIC is `a`, and our model `b`.
    pub from: Sides,
    /// Empty stands for all that the NIC has.
    pub ops: Vec<Op>,
    pub count: u64,
    pub size: Numbers,
}

impl Default for Frames {
    fn default() -> Self {
        Self { count: 1, size: 64.into(), damage: 0.0 }
    }
}

impl Default for Messages {
    fn default() -> Self {
        Self { from: Sides::Both, ops: Vec::new(), count: 1, size: 64.into() }
    }
}

impl Trial {
    /// Parses and validates `text`. Errors name `origin` as its file.
    pub fn parse(origin: &str, text: &str) -> Result<Self, InputError> {
        let document = Document::parse(origin, "a trial", text)?;
        let trial: Self = document.read(&["description"])?;
        trial.check().map_err(|invalid| document.locate(&invalid))?;
        Ok(trial)
    }

    fn check(&self) -> Checked {
        let root = Table(String::new());
        root.chance("stall", self.stall, 0.99)?;
        root.within("psn", u64::from(self.psn.unwrap_or(0)), 0..=0xff_ffff)?;
        scenario::check_host(&Table("host.".into()), &self.host)?;
        scenario::check_link(&Table("link.".into()), &self.link)?;
        root.require(self.link.gbps == Link::default().gbps, "link.gbps", "is given by `features.link_bits`")?;
        scenario::check_pauses(&root, &self.pause)?;
        for (table, frames) in root.list("frames", &self.frames) {
            table.within("count", frames.count, 1..=MOST_IN_A_GROUP)?;
            table.within("size", &frames.size, 0..=4096)?;
            table.chance("damage", frames.damage, 1.0)?;
        }
        root.list("messages", &self.messages).try_for_each(|(table, messages)| {
            table.within("count", messages.count, 1..=MOST_IN_A_GROUP)?;
            table.within("size", &messages.size, 0..=LONGEST_MESSAGE)
        })
    }

    /// Whether the design can pass it, or else what that needs.
    pub fn suits(&self, dut: &Dut, has_host: bool) -> Result<(), &'static str> {
        let need = |holds: bool, what| if holds { Ok(()) } else { Err(what) };
        let (features, link) = (&dut.features, &self.link);
        if dut.kind != Kind::Nic {
            need(dut.kind != Kind::RoceNic, "a design that is not a copy of our NIC")?;
            need(!self.frames.is_empty() && self.messages.is_empty(), "[[frames]], and no [[messages]]")?;
            let reports = self.frames.iter().all(|frames| frames.damage == 0.0) || !dut.reported_faults().is_empty();
            return need(reports, "a block that reports faults");
        }
        need(self.frames.is_empty(), "[[messages]], and no [[frames]]")?;
        let has_work = |group: &Messages| group.from.iter().any(|side| !group.ops_from(side, dut, has_host).is_empty());
        need(self.messages.iter().any(has_work) || (!has_host && dut.script.messages > 0), "messages to send")?;
        need(self.psn.is_none() || has_host, "a `Host`, to be told of its PSNs")?;
        need(self.pause.is_empty() || features.pause != PauseKind::None, "`features.pause`")?;

        let is_deaf = !dut.buses.contains_key("rx") && !dut.ports.contains_key("rx_tdata");
        let recovers = features.resends || features.sends.is_empty() || features.service() == Service::Uc;
        need(!link.disturbs() || recovers || is_deaf, "`features.resends`")?;
        let shuffles = link.may(link.duplicate, Action::Duplicate) || link.may(link.reorder, Action::Reorder);
        need(!shuffles || features.service() == Service::Rc, "RC, since it reorders or duplicates")?;
        let damages =
            [Action::FlipBit, Action::Truncate, Action::MacError].iter().any(|&it| link.may(link.corrupt, it));
        let sees_damage = [Boundary::Parser, Boundary::IcrcCheck].iter().any(|it| dut.bind.contains_key(it));
        need(!damages || (features.drops_damaged && !sees_damage), "`features.drops_damaged`, and no bound receiver")
    }

    pub(super) fn applied_to(&self, dut: &Dut) -> Dut {
        let [nic, peer] = dut.ends().map(|end| Some(super::End { psn: self.psn.unwrap_or(end.psn), ..end }));
        Dut { nic, peer, ..dut.clone() }
    }
}

impl Messages {
    /// Those of its operations that a side can start. Without a host, the NIC sends only what its script makes it.
    pub(super) fn ops_from(&self, side: usize, dut: &Dut, has_host: bool) -> Vec<Op> {
        let features = &dut.features;
        let mut ops = if side == 1 { features.serves.clone() } else { features.sends.clone() };
        ops.retain(|op| (self.ops.is_empty() || self.ops.contains(op)) && (has_host || side == 1));
        ops
    }
}

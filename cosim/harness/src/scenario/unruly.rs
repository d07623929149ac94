//! Connections whose peer or host breaks the rules. The checker still predicts all that the RTL does on them, but the
//! scoreboard cannot know how their messages end.

use super::{QpGroup, Sides};
use roce_input::{Checked, Table};
use roce_layout::QpState;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Unruly {
    /// The chance that a frame from `b` has one of `wrong`.
    pub tamper: f64,
    pub wrong: Vec<Wrong>,
    /// The chance that a batch is followed by one of `steps`.
    pub meddle: f64,
    pub steps: Vec<Meddling>,
    /// The chance that a work request or a receive has one field wrong.
    pub garble: f64,
    /// By default the completion queues cannot overflow.
    pub cq_slots: Option<u64>,
    /// The state that `a`'s QPs start in.
    pub state: Start,
}

impl Default for Unruly {
    fn default() -> Self {
        let (wrong, steps) = (Wrong::ALL.into(), Meddling::ALL.into());
        Self { tamper: 0.0, wrong, meddle: 0.0, steps, garble: 0.0, cq_slots: None, state: Start::Rts }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wrong {
    Opcode,
    Service,
    Psn,
    Length,
    DmaLength,
    Address,
    Key,
    Partition,
    Source,
    Syndrome,
    AckRequest,
    Order,
    Repeat,
}

impl Wrong {
    pub const ALL: [Self; 13] = {
        use Wrong::*;
        [Opcode, Service, Psn, Length, DmaLength, Address, Key, Partition, Source, Syndrome, AckRequest, Order, Repeat]
    };
}

/// What a host does to one of its QPs in mid-traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meddling {
    Sqd,
    Error,
    /// Both QPs of the connection go to ERROR.
    Abort,
    Reset,
    /// A step to a state that cannot be reached from RTS.
    IllegalStep,
    Rights,
    /// It becomes a full or limited member of the default or the invalid partition.
    Partition,
    /// Its completion queues are not polled for a while.
    Neglect,
}

impl Meddling {
    pub const ALL: [Self; 8] = [
        Self::Sqd,
        Self::Error,
        Self::Abort,
        Self::Reset,
        Self::IllegalStep,
        Self::Rights,
        Self::Partition,
        Self::Neglect,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    Init,
    Rtr,
    Rts,
    Sqd,
}

impl From<Start> for QpState {
    fn from(start: Start) -> Self {
        match start {
            Start::Init => Self::Init,
            Start::Rtr => Self::Rtr,
            Start::Rts => Self::Rts,
            Start::Sqd => Self::Sqd,
        }
    }
}

impl Unruly {
    /// `table` is the group's.
    pub(super) fn check(&self, table: &Table, group: &QpGroup) -> Checked {
        let own = Table(format!("{}unruly.", table.0));
        own.chance("tamper", self.tamper, 0.9)?;
        own.chance("meddle", self.meddle, 1.0)?;
        own.chance("garble", self.garble, 1.0)?;
        own.require(!self.wrong.is_empty(), "wrong", "is empty")?;
        own.require(!self.steps.is_empty(), "steps", "is empty")?;
        self.cq_slots.map_or(Ok(()), |slots| own.power_of_two("cq_slots", slots, 16..=1 << 21))?;
        let a_is_silent = group.traffic.iter().all(|traffic| traffic.from == Sides::B);
        own.require(self.state == Start::Rts || a_is_silent, "state", "lets only `b` post work")?;
        let is_plain = !group.multicast && group.drain == 0.0 && group.recreate == 0.0;
        table.require(is_plain, "unruly", "is not for a group with `multicast`, `drain` or `recreate`")?;
        let cause = "must be below 7 in an unruly group, whose receives may never come";
        table.require(group.rnr_retry < 7 || group.service != super::Service::Rc, "rnr_retry", cause)
    }
}

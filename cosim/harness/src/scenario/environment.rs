//! What surrounds the traffic: the NICs' hosts and the link.

use super::{Numbers, Service, Sides};
use serde::{Deserialize, Serialize};
/// How the host's buses answer the RTL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    /// Cycles from a request to its first data or its response.
    pub latency: Numbers,
    /// The chance that a channel of either bus waits in a cycle.
    pub stall: f64,
    /// Replaces `stall` on the DMA write data channel.
    pub write_stall: Option<f64>,
    /// Whether IDs are served at random, beat by beat, or oldest first.
    pub reorder: bool,
}

impl Default for Host {
    fn default() -> Self {
        Self { latency: (10..=60).into(), stall: 0.1, write_stall: None, reorder: true }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Link {
    pub gbps: u64,
    pub delay: u64,
    /// Whose frames the five chances below apply to.
    pub from: Sides,
    pub drop: f64,
    pub duplicate: f64,
    pub reorder: f64,
    pub corrupt: f64,
    pub mark: f64,
    /// How much later a reordered frame or a duplicate arrives.
    pub lag: Numbers,
    pub fault: Vec<Fault>,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            gbps: 100,
            delay: 25,
            from: Sides::Both,
            drop: 0.0,
            duplicate: 0.0,
            reorder: 0.0,
            corrupt: 0.0,
            mark: 0.0,
            lag: (10..=200).into(),
            fault: Vec::new(),
        }
    }
}

impl Link {
    /// The chance that a frame does not arrive once and in order, at most.
    pub(crate) fn disturbance(&self) -> f64 {
        self.drop + self.duplicate + self.reorder + self.corrupt
    }

    pub fn disturbs(&self) -> bool {
        self.disturbance() > 0.0 || self.fault.iter().any(|fault| fault.action != Action::Mark)
    }

    pub(crate) fn may(&self, chance: f64, action: Action) -> bool {
        chance > 0.0 || self.fault.iter().any(|fault| fault.action == action)
    }
}

/// A fault on chosen frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub from: Sides,
    #[serde(default)]
    pub opcode: Vec<String>,
    pub psn: Option<Numbers>,
    /// Counted from 1 for each sender, among its RoCE frames with such an opcode and PSN.
    pub frames: Numbers,
    pub action: Action,
}

impl Default for Fault {
    fn default() -> Self {
        Self { from: Sides::A, opcode: Vec::new(), psn: None, frames: 1.into(), action: Action::Drop }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Drop,
    Duplicate,
    Reorder,
    FlipBit,
    Truncate,
    MacError,
    Mark,
}

/// Pause frames that the link makes up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pause {
    pub to: Sides,
    /// PAUSE frames, which have no use for `priorities`, instead of PFC.
    pub global: bool,
    pub priorities: Vec<u64>,
    pub quanta: Numbers,
    pub at: u64,
    pub count: u64,
    pub every: Numbers,
}

impl Default for Pause {
    fn default() -> Self {
        Self {
            to: Sides::A,
            global: false,
            priorities: vec![3],
            quanta: 1000.into(),
            at: 0,
            count: 1,
            every: 1000.into(),
        }
    }
}

/// Frames that the link makes up and a NIC must drop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inject {
    pub to: Sides,
    /// Taken in turn.
    pub kinds: Vec<Junk>,
    pub at: u64,
    pub count: u64,
    pub every: Numbers,
}

impl Default for Inject {
    fn default() -> Self {
        Self { to: Sides::A, kinds: Junk::ALL.into(), at: 0, count: Junk::ALL.len() as u64, every: 50.into() }
    }
}

/// Each is named for the counter that it raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Junk {
    MacError,
    NotRoce,
    Truncated,
    BadIcrc,
    BadIpHeader,
    BadLength,
    BadVersion,
    ForeignAddress,
    UnknownQp,
    WrongService,
    WrongSource,
    BadPkey,
    BadQkey,
    /// It raises `not_roce` too, so it is not among `ALL`.
    SideRxOversize,
    /// Any frame for no live QP, with random damage to its headers. It may get any verdict.
    Mangled,
}

impl Junk {
    /// Whether it can be aimed at a QP of this service.
    pub(crate) fn suits(self, service: Service) -> bool {
        match self {
            Self::WrongSource => service != Service::Ud,
            Self::BadQkey => service == Service::Ud,
            _ => true,
        }
    }

    /// Every kind that suits a connected QP.
    pub const ALL: [Self; 12] = [
        Self::MacError,
        Self::NotRoce,
        Self::Truncated,
        Self::BadIcrc,
        Self::BadIpHeader,
        Self::BadLength,
        Self::BadVersion,
        Self::ForeignAddress,
        Self::UnknownQp,
        Self::WrongService,
        Self::WrongSource,
        Self::BadPkey,
    ];
}

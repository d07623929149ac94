//! A fabric file, as plain structs that TOML fills in. `docs/fabric.md` describes every key.

mod study;
mod validate;
mod workload;

pub use study::{Override, Study};
pub(crate) use validate::LONGEST_RUN;
pub use workload::{Kind, Workload};
pub(crate) use workload::{MESSAGE_BYTES, MOST_FLOW_BYTES, MOST_FLOWS};

use roce_input::{Numbers, Rate, Size, Time};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fabric {
    pub description: String,
    pub cc: CongestionControl,
    /// Ends the run with flows still under way.
    pub duration: Option<Time>,
    /// Added to the seed that the run is given, so that it can be swept.
    pub seed: u64,
    pub topology: Shape,
    pub link: Link,
    pub flap: Vec<Flap>,
    pub switch: Switch,
    pub ecn: Ecn,
    pub host: HostSettings,
    /// Registers, by name.
    pub nic: BTreeMap<String, Size>,
    pub workload: Vec<Workload>,
    pub best: Best,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CongestionControl {
    #[default]
    Dcqcn,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShapeKind {
    Single,
    #[default]
    LeafSpine,
    FatTree,
    Ring,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    pub kind: ShapeKind,
    pub hosts: u64,
    /// The ports that a switch has.
    pub radix: Option<u64>,
    pub leaves: Option<u64>,
    pub hosts_per_leaf: Option<u64>,
    pub spines: Option<u64>,
}

impl Default for Shape {
    fn default() -> Self {
        Self { kind: ShapeKind::default(), hosts: 38, radix: None, leaves: None, hosts_per_leaf: None, spines: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FlowControl {
    Pfc,
    Credit,
    None,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Link {
    pub rate: Rate,
    /// Between switches.
    pub uplink_rate: Option<Rate>,
    pub delay: Time,
    /// From a pause frame's arrival until its receiver acts on it.
    pub reaction: Time,
    pub loss: f64,
    pub flow_control: FlowControl,
    pub lossless: Vec<u64>,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            rate: Rate::gbps(40),
            uplink_rate: None,
            delay: Time::micros(1),
            reaction: Time::nanos(600),
            loss: 0.0,
            flow_control: FlowControl::Pfc,
            lossless: vec![3],
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flap {
    pub between: [String; 2],
    #[serde(default)]
    pub at: Time,
    /// For ever, if not given.
    pub down: Option<Time>,
    pub every: Option<Time>,
    pub count: Option<u64>,
    /// How long routing takes to notice each change. Without it, it never does.
    pub reroute: Option<Time>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    pub buffer: Size,
    /// A lossless priority of a port may bring in this multiple of the shared buffer that is still free.
    pub alpha: f64,
    /// The same for what a lossy queue may hold.
    pub lossy_alpha: f64,
    pub headroom: Option<Size>,
    pub xon_offset: Size,
    pub credits: Option<Size>,
    /// Priorities served before the others, the highest first.
    pub strict: Vec<u64>,
}

impl Default for Switch {
    fn default() -> Self {
        let (buffer, xon_offset) = (Size(12 << 20), Size(8 << 10));
        Self { buffer, alpha: 0.03125, lossy_alpha: 4.0, headroom: None, xon_offset, credits: None, strict: vec![6, 7] }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ecn {
    pub kmin: Size,
    pub kmax: Size,
    pub pmax: f64,
}

impl Default for Ecn {
    fn default() -> Self {
        Self { kmin: Size(100 << 10), kmax: Size(1 << 20), pmax: 0.02 }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostSettings {
    /// The hosts that are the RTL.
    pub rtl: Option<Numbers>,
    pub data_width: u64,
    pub rx_buffer: Size,
    /// Of host memory.
    pub latency: Time,
    /// The share of cycles in which host memory takes no write data.
    pub write_stall: f64,
    pub mtu: Size,
    pub timeout: Option<u8>,
    pub retry_count: u8,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self {
            rtl: None,
            data_width: 512,
            rx_buffer: Size(128 << 10),
            latency: Time::nanos(500),
            write_stall: 0.0,
            mtu: Size(4096),
            timeout: None,
            retry_count: 7,
        }
    }
}

/// The result by which a study's runs are ranked.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Best {
    Maximize(String),
    Minimize(String),
}

impl Default for Best {
    fn default() -> Self {
        Self::Maximize("goodput_gbps".into())
    }
}

impl Best {
    pub fn metric(&self) -> &str {
        let (Self::Maximize(metric) | Self::Minimize(metric)) = self;
        metric
    }
}

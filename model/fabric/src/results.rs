//! What a run measured. `docs/fabric.md` defines each figure.

use serde::{Deserialize, Serialize};

/// A figure with its name. It has no value if it does not apply to the run.
pub type Metric = (String, Option<f64>);

trait Figure {
    fn figure(self) -> Option<f64>;
}

impl Figure for u64 {
    fn figure(self) -> Option<f64> {
        Some(self as f64)
    }
}

impl Figure for Option<f64> {
    fn figure(self) -> Option<f64> {
        self
    }
}

macro_rules! figures {
    ($(#[$doc:meta])* $name:ident: $($field:ident: $type:ty,)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl $name {
            fn metrics(&self, prefix: &str) -> Vec<Metric> {
                vec![$((format!("{prefix}{}", stringify!($field)), self.$field.figure())),*]
            }
        }
    };
}

figures! {
    /// Of one workload's flows, or of all.
    Traffic:
    flows: u64,
    completed: u64,
    goodput_gbps: Option<f64>,
    fairness: Option<f64>,
    elapsed_us: Option<f64>,
    fct_p50_us: Option<f64>,
    fct_p99_us: Option<f64>,
    fct_max_us: Option<f64>,
    iops: Option<f64>,
    latency_p50_us: Option<f64>,
    latency_p99_us: Option<f64>,
}

figures! {
    /// Of the whole network.
    Counts:
    drops: u64,
    switch_drops: u64,
    link_drops: u64,
    nic_drops: u64,
    pause_frames: u64,
    ecn_marks: u64,
    cnps: u64,
    timeouts: u64,
    peak_queue_bytes: u64,
    packet_hops: u64,
    headroom_formula_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Geometry {
    pub hosts: usize,
    pub switches: usize,
    pub links: usize,
    /// The most ports that a switch uses.
    pub degree: usize,
    /// The most links between two hosts.
    pub diameter: u16,
    pub bisection_gbps: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkloadResults {
    pub name: String,
    #[serde(flatten)]
    pub traffic: Traffic,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    #[serde(flatten)]
    pub traffic: Traffic,
    #[serde(flatten)]
    pub counts: Counts,
    pub topology: Geometry,
    pub workloads: Vec<WorkloadResults>,
}

impl Results {
    /// Every figure. A workload's have its name and a dot in front, unless it is the only one.
    pub fn metrics(&self) -> Vec<Metric> {
        let workloads = self.workloads.iter().filter(|_| self.workloads.len() > 1);
        let workloads = workloads.flat_map(|workload| workload.traffic.metrics(&format!("{}.", workload.name)));
        self.traffic.metrics("").into_iter().chain(self.counts.metrics("")).chain(workloads).collect()
    }

    pub(crate) fn metric_names(workloads: &[String]) -> Vec<String> {
        let workloads = workloads.iter().map(|name| WorkloadResults { name: name.clone(), ..Default::default() });
        Self { workloads: workloads.collect(), ..Self::default() }.metrics().into_iter().map(|(name, _)| name).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlowResult {
    /// Its position in `Results::workloads`.
    pub workload: usize,
    pub source: usize,
    pub destination: usize,
    pub bytes: u64,
    pub start_us: Option<f64>,
    pub fct_us: Option<f64>,
    pub goodput_gbps: Option<f64>,
}

/// The stretch of a run since the sample before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub end_us: f64,
    /// By workload.
    pub delivered_bytes: Vec<u64>,
    pub peak_queue_bytes: u64,
    pub pause_frames: u64,
    /// At its end, by pause or for lack of credit.
    pub links_held: usize,
}

pub(crate) fn micros(time: u64) -> f64 {
    time as f64 / 1e6
}

/// The least value that `percent` of the values do not exceed.
pub fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied()
}

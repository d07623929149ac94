//! How far each flow has come, and the figures that follow from that.

use crate::Plan;
use crate::results::{FlowResult, Traffic, micros, percentile};
use std::ops::Range;

#[derive(Clone, Default)]
struct Progress {
    started: Option<u64>,
    finished: Option<u64>,
    has_ended: bool,
    delivered: u64,
}

/// The flows of one workload, or all of them.
#[derive(Default)]
struct Group {
    flows: Range<usize>,
    started: usize,
    delivered: u64,
    /// When a flow last moved.
    latest: u64,
    /// What each flow had delivered when the last one started, until the first ends.
    all_active_since: Option<Vec<u64>>,
    any_ended: bool,
    fairness: Option<f64>,
    /// Of NVMe commands.
    latencies: Vec<u64>,
}

pub(crate) struct Ledger<'a> {
    plan: &'a Plan,
    flows: Vec<Progress>,
    /// Each workload's, and then the one of all flows.
    groups: Vec<Group>,
    /// Flows that have started or are sure to, and have not ended.
    open: usize,
    active: usize,
    last_change: u64,
    /// Why the first flow to fail did.
    pub first_failure: Option<String>,
}

/// Jain's index.
fn fairness(shares: impl ExactSizeIterator<Item = u64>) -> Option<f64> {
    let count = shares.len() as f64;
    let (sum, squares) =
        shares.fold((0.0, 0.0), |(sum, squares), share| (sum + share as f64, squares + (share as f64).powi(2)));
    (sum > 0.0).then(|| sum * sum / (count * squares))
}

fn gbps(bytes: u64, time: u64) -> Option<f64> {
    (time > 0).then(|| 8e3 * bytes as f64 / time as f64)
}

impl Group {
    fn close_window(&mut self, flows: &[Progress]) {
        self.any_ended = true;
        if let Some(before) = self.all_active_since.take() {
            self.fairness =
                fairness(flows[self.flows.clone()].iter().zip(before).map(|(flow, before)| flow.delivered - before));
        }
    }

    fn traffic(&mut self, flows: &[Progress], end: u64) -> Traffic {
        self.close_window(flows);
        let flows = &flows[self.flows.clone()];
        let mut times = Vec::from_iter(flows.iter().filter_map(|flow| Some(flow.finished? - flow.started?)));
        times.sort_unstable();
        self.latencies.sort_unstable();
        let is_cut = flows.iter().any(|flow| flow.started.is_some() && !flow.has_ended);
        let first = flows.iter().filter_map(|flow| flow.started).min();
        let elapsed = first.map(|first| if is_cut { end } else { self.latest }.saturating_sub(first));
        let commands = Some(self.latencies.len() as f64).filter(|&count| count > 0.0);
        Traffic {
            flows: flows.len() as u64,
            completed: times.len() as u64,
            goodput_gbps: Some(elapsed.and_then(|elapsed| gbps(self.delivered, elapsed)).unwrap_or(0.0)),
            fairness: self.fairness,
            elapsed_us: elapsed.map(micros),
            fct_p50_us: percentile(&times, 50).map(micros),
            fct_p99_us: percentile(&times, 99).map(micros),
            fct_max_us: percentile(&times, 100).map(micros),
            iops: commands.zip(elapsed).map(|(count, elapsed)| 1e6 * count / micros(elapsed)),
            latency_p50_us: percentile(&self.latencies, 50).map(micros),
            latency_p99_us: percentile(&self.latencies, 99).map(micros),
        }
    }
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let ranges = plan.groups.iter().cloned().chain(std::iter::once(0..plan.flows.len()));
        Self {
            plan,
            flows: vec![Progress::default(); plan.flows.len()],
            groups: ranges.map(|flows| Group { flows, ..Group::default() }).collect(),
            open: plan.flows.iter().filter(|flow| flow.start.is_some()).count(),
            active: 0,
            last_change: 0,
            first_failure: None,
        }
    }

    fn update(&mut self, flow: usize, now: u64, change: impl Fn(&mut Group, &[Progress])) {
        self.last_change = now;
        for group in [self.plan.flows[flow].workload, self.plan.groups.len()] {
            change(&mut self.groups[group], &self.flows);
        }
    }

    pub fn has_started(&self, flow: usize) -> bool {
        self.flows[flow].started.is_some()
    }

    pub fn has_ended(&self, flow: usize) -> bool {
        self.flows[flow].has_ended
    }

    pub fn start(&mut self, flow: usize, now: u64) {
        self.flows[flow].started = Some(now);
        self.open += usize::from(self.plan.flows[flow].start.is_none());
        self.active += 1;
        self.update(flow, now, |group, flows| {
            group.started += 1;
            if group.started == group.flows.len() && !group.any_ended {
                group.all_active_since = Some(flows[group.flows.clone()].iter().map(|flow| flow.delivered).collect());
            }
        });
    }

    /// Counts payload that has reached its destination for the first time, and says whether that is all of the flow.
    pub fn deliver(&mut self, flow: usize, bytes: u64, now: u64) -> bool {
        self.flows[flow].delivered += bytes;
        self.update(flow, now, |group, _| (group.delivered, group.latest) = (group.delivered + bytes, now));
        self.flows[flow].delivered >= self.plan.flows[flow].bytes
    }

    pub fn note_latency(&mut self, flow: usize, latency: u64, now: u64) {
        self.update(flow, now, |group, _| group.latencies.push(latency));
    }

    pub fn finish(&mut self, flow: usize, now: u64) {
        if self.end(flow, now) {
            self.flows[flow].finished = Some(now);
            self.update(flow, now, |group, _| group.latest = now);
        }
    }

    pub fn fail(&mut self, flow: usize, cause: impl std::fmt::Display, now: u64) {
        if self.end(flow, now) && self.first_failure.is_none() {
            self.first_failure = Some(format!("{} failed with {cause}", self.describe(flow)));
        }
    }

    /// Gives a flow up, and says whether it was still under way.
    pub fn end(&mut self, flow: usize, now: u64) -> bool {
        let was_active = !std::mem::replace(&mut self.flows[flow].has_ended, true);
        if was_active {
            (self.open, self.active) = (self.open - 1, self.active - 1);
            self.update(flow, now, Group::close_window);
        }
        was_active
    }

    pub fn describe(&self, flow: usize) -> String {
        let flow = &self.plan.flows[flow];
        let workload = self.plan.fabric.workload[flow.workload].name();
        format!("the flow of `{workload}` from host{} to host{}", flow.source, flow.destination)
    }

    pub fn is_done(&self) -> bool {
        self.open == 0
    }

    /// A flow that is under way, if none has moved since `time`.
    pub fn stalled_since(&self, time: u64) -> Option<usize> {
        let is_active = |&flow: &usize| self.has_started(flow) && !self.has_ended(flow);
        (self.active > 0 && self.last_change < time).then(|| (0..self.flows.len()).find(is_active))?
    }

    /// By workload.
    pub fn delivered(&self) -> Vec<u64> {
        self.groups[..self.plan.groups.len()].iter().map(|group| group.delivered).collect()
    }

    /// Each workload's, and then that of all flows.
    pub fn traffic(&mut self, end: u64) -> Vec<Traffic> {
        self.groups.iter_mut().map(|group| group.traffic(&self.flows, end)).collect()
    }

    pub fn flow_results(&self, end: u64) -> Vec<FlowResult> {
        let results = self.plan.flows.iter().zip(&self.flows).map(|(flow, progress)| {
            let elapsed = progress.started.map(|started| progress.finished.unwrap_or(end) - started);
            FlowResult {
                workload: flow.workload,
                source: flow.source,
                destination: flow.destination,
                bytes: flow.bytes,
                start_us: progress.started.map(micros),
                fct_us: progress.finished.and(elapsed).map(micros),
                goodput_gbps: elapsed.and_then(|elapsed| gbps(progress.delivered, elapsed)),
            }
        });
        results.collect()
    }
}

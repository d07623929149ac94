//! What the runs of a fabric file found, ranked, as text and as JSON.

use crate::console::figure;
use crate::job::Outcome;
use roce_fabric::Run;
use roce_fabric::file::{Best, Fabric};
use roce_fabric::results::Metric;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::fmt;

/// What a table of runs shows, beside the figure that ranks them and each workload's goodput and fairness.
const HEADLINES: &[&str] = &[
    "completed",
    "goodput_gbps",
    "fairness",
    "fct_p50_us",
    "fct_p99_us",
    "iops",
    "latency_p99_us",
    "drops",
    "pause_frames",
    "cnps",
    "peak_queue_bytes",
];

pub struct Finding {
    /// Counts from 1.
    pub number: usize,
    /// Its case and its swept keys, each with its value.
    pub settings: Vec<(String, String)>,
    pub failure: Option<String>,
    pub run: Run,
    pub metrics: Vec<Metric>,
}

impl Finding {
    pub fn new(number: usize, settings: Vec<(String, String)>) -> Self {
        Self { number, settings, failure: None, run: Run::default(), metrics: Vec::new() }
    }

    pub fn record(&mut self, outcome: &mut Outcome) {
        self.failure = outcome.report.failure.as_ref().map(|failure| failure.message.clone());
        if let Some(run) = outcome.fabric.take() {
            (self.metrics, self.run) = (run.results.metrics(), run);
        }
    }

    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.iter().find(|metric| metric.0 == name)?.1
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.0 == key).map(|setting| setting.1.as_str())
    }

    pub fn label(&self) -> String {
        let parts = self
            .settings
            .iter()
            .map(|(key, value)| if key == "case" { value.clone() } else { format!("{key} = {value}") });
        if self.settings.is_empty() { format!("run {}", self.number) } else { Vec::from_iter(parts).join(", ") }
    }

    pub fn topology(&self) -> String {
        let roce_fabric::results::Geometry { hosts, switches, links, degree, diameter, bisection_gbps } =
            self.run.results.topology;
        let switches = if switches == 1 { "1 switch".to_owned() } else { format!("{switches} switches") };
        format!(
            "{hosts} hosts, {switches}, {links} links; degree {degree}, diameter {diameter}, bisection {bisection_gbps} Gb/s"
        )
    }
}

#[derive(Serialize)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

pub struct Findings {
    pub name: String,
    /// Of the first run.
    pub fabric: Fabric,
    pub seed: u64,
    pub runs: Vec<Finding>,
    /// Positions in `runs`, the best first. Those that failed come last.
    ranking: Vec<usize>,
}

impl Findings {
    pub fn new(name: &str, fabric: Fabric, seed: u64, runs: Vec<Finding>) -> Self {
        let sign = if matches!(fabric.best, Best::Maximize(_)) { -1.0 } else { 1.0 };
        let cost = |run: &Finding| run.metric(fabric.best.metric()).map_or(f64::INFINITY, |value| sign * value);
        let mut ranking = Vec::from_iter(0..runs.len());
        ranking.sort_by(|&one, &other| {
            let [one, other] = [&runs[one], &runs[other]];
            one.failure.is_some().cmp(&other.failure.is_some()).then(cost(one).total_cmp(&cost(other)))
        });
        Self { name: name.to_owned(), fabric, seed, runs, ranking }
    }

    pub fn ranked(&self) -> impl Iterator<Item = &Finding> {
        self.ranking.iter().map(|&position| &self.runs[position])
    }

    fn first(&self) -> &Finding {
        &self.runs[self.ranking[0]]
    }

    /// The best of several runs, if one passed and has the figure.
    pub fn best(&self) -> Option<(&Finding, String)> {
        let (best, metric) = (self.first(), self.fabric.best.metric());
        let value = best.metric(metric).filter(|_| self.runs.len() > 1 && best.failure.is_none())?;
        let aim = if matches!(self.fabric.best, Best::Maximize(_)) { "highest" } else { "lowest" };
        Some((best, format!("the {aim} {metric}, {}", figure(value))))
    }

    /// The figures that any run has, in order.
    pub fn metric_names(&self) -> Vec<&str> {
        distinct(self.runs.iter().flat_map(|run| &run.metrics).map(|(name, _)| name.as_str()))
    }

    pub fn topologies(&self) -> Vec<String> {
        distinct(self.runs.iter().filter(|run| !run.metrics.is_empty()).map(Finding::topology))
    }

    /// A row for each run.
    pub fn table(&self, metrics: &[&str], show: impl Fn(f64) -> String) -> Table {
        let keys = self.runs[0].settings.iter().map(|(key, _)| key.as_str());
        let header = ["run"].into_iter().chain(keys).chain(["verdict"]).chain(metrics.iter().copied());
        let row = |run: &Finding| {
            let mut row = vec![run.number.to_string()];
            row.extend(run.settings.iter().map(|(_, value)| value.clone()));
            row.push(if run.failure.is_none() { "pass" } else { "fail" }.to_owned());
            row.extend(metrics.iter().map(|name| run.metric(name).map_or_default(&show)));
            row
        };
        Table { header: header.map(str::to_owned).collect(), rows: self.runs.iter().map(row).collect() }
    }

    pub fn headlines(&self) -> Table {
        let mut names = self.metric_names();
        names.retain(|name| {
            HEADLINES.contains(name)
                || name.ends_with(".goodput_gbps")
                || name.ends_with(".fairness")
                || *name == self.fabric.best.metric()
        });
        names.retain(|name| self.runs.iter().any(|run| run.metric(name).is_some()));
        self.table(&names, figure)
    }

    /// The best run's results, and then every run's.
    pub fn json(&self) -> serde_json::Result<Map<String, Value>> {
        let results = |run: &Finding| serde_json::from_value::<Map<_, _>>(serde_json::to_value(&run.run.results)?);
        let runs = self.runs.iter().map(|run| {
            let settings = Map::from_iter(run.settings.iter().map(|(key, value)| (key.clone(), json!(value))));
            let mut object = results(run)?;
            object.extend(
                [("run", json!(run.number)), ("settings", settings.into()), ("failure", json!(run.failure))]
                    .map(|(key, value)| (key.into(), value)),
            );
            Ok(Value::Object(object))
        });
        let mut object = results(self.first())?;
        object.insert("runs".into(), runs.collect::<serde_json::Result<_>>()?);
        object.insert("best".into(), json!(self.best().map(|(best, _)| best.number)));
        Ok(object)
    }
}

/// Each item once, in order of first appearance.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.topologies().iter().try_for_each(|topology| writeln!(f, "topology: {topology}"))?;
        if let [run] = &self.runs[..] {
            let width = run.metrics.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
            let mut known = run.metrics.iter().filter_map(|(name, value)| Some((name, figure((*value)?))));
            return known.try_for_each(|(name, value)| writeln!(f, "  {name:width$}  {value}"));
        }
        let Table { header, rows } = self.headlines();
        f.write_str(&crate::console::table(&header, 0, rows.into_iter()))?;
        self.best().map_or(Ok(()), |(best, why)| writeln!(f, "best: run {} ({}) has {why}", best.number, best.label()))
    }
}

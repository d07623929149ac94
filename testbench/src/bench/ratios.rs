//! What `bench` has measured, as a table and as JSON.

use crate::console::{figure, table};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Ratio {
    VsCocotb,
    VsBareVerilator,
    ModelVsRtl,
    RegressTwoJobs,
    FuzzTwoJobs,
}

impl Ratio {
    fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    /// With what its two rates count.
    fn target(self) -> (f64, &'static str) {
        match self {
            Self::VsCocotb => (30.0, "messages"),
            Self::VsBareVerilator => (0.8, "cycles"),
            Self::ModelVsRtl => (50.0, "packets"),
            Self::RegressTwoJobs | Self::FuzzTwoJobs => (1.8, "tests"),
        }
    }
}

struct Sample {
    ratio: Ratio,
    work: &'static str,
    ours: f64,
    baseline: f64,
}

/// The rounds of one pair. The rates are those of the median round.
#[derive(Serialize)]
struct Spread {
    ratio: String,
    work: &'static str,
    median: f64,
    least: f64,
    most: f64,
    ours_per_s: f64,
    baseline_per_s: f64,
    unit: &'static str,
}

pub struct Ratios {
    wanted: Vec<Ratio>,
    samples: Vec<Sample>,
}

impl Ratios {
    pub fn of(only: &[Ratio]) -> Self {
        let wanted = Ratio::value_variants().iter().filter(|ratio| only.is_empty() || only.contains(ratio));
        Self { wanted: wanted.copied().collect(), samples: Vec::new() }
    }

    pub fn wants(&self, ratio: Ratio) -> bool {
        self.wanted.contains(&ratio)
    }

    pub fn add(&mut self, ratio: Ratio, work: &'static str, ours: f64, baseline: f64) {
        let same = self.samples.iter().rposition(|it| (it.ratio, it.work) == (ratio, work));
        self.samples.insert(same.unwrap_or(self.samples.len()), Sample { ratio, work, ours, baseline });
    }

    fn spreads(&self, ratio: Ratio) -> Vec<Spread> {
        let samples = Vec::from_iter(self.samples.iter().filter(|sample| sample.ratio == ratio));
        let spread = |rounds: &[&Sample]| {
            let mut rounds = Vec::from_iter(rounds.iter().map(|it| (it.ours / it.baseline, it)));
            rounds.sort_by(|one, other| one.0.total_cmp(&other.0));
            let (least, most, unit) = (rounds[0].0, rounds[rounds.len() - 1].0, ratio.target().1);
            let (median, &&Sample { work, ours, baseline, .. }) = rounds[(rounds.len() - 1) / 2];
            Spread { ratio: ratio.name(), work, median, least, most, ours_per_s: ours, baseline_per_s: baseline, unit }
        };
        samples.chunk_by(|one, other| one.work == other.work).map(spread).collect()
    }

    /// The geometric mean of its medians.
    fn overall(&self, ratio: Ratio) -> f64 {
        let spreads = self.spreads(ratio);
        spreads.iter().map(|spread| spread.median).product::<f64>().powf(1.0 / spreads.len() as f64)
    }

    pub fn table(&self) -> String {
        let pairs = self.wanted.iter().flat_map(|&ratio| self.spreads(ratio)).map(|it| {
            let figures = [it.ours_per_s, it.baseline_per_s, it.median, it.least, it.most].map(figure);
            [it.ratio, it.work.to_owned(), it.unit.to_owned()].into_iter().chain(figures).collect()
        });
        let verdicts = self.wanted.iter().map(|&ratio| {
            let (value, target) = (self.overall(ratio), ratio.target().0);
            vec![ratio.name(), figure(value), target.to_string(), if value >= target { "met" } else { "missed" }.into()]
        });
        table(&["ratio", "work", "of", "ours/s", "baseline/s", "median", "least", "most"], 3, pairs)
            + "\n"
            + &table(&["ratio", "overall", "target", ""], 1, verdicts)
    }

    pub fn json(&self) -> Map<String, Value> {
        let pairs = Vec::from_iter(self.wanted.iter().flat_map(|&ratio| self.spreads(ratio)));
        let overall = self.wanted.iter().map(|&ratio| (ratio.name(), self.overall(ratio).into()));
        overall.chain([("pairs".to_owned(), json!(pairs))]).collect()
    }
}

#[test]
fn a_ratio_is_the_geometric_mean_of_each_pairs_median_round() {
    let mut ratios = Ratios::of(&[Ratio::VsCocotb]);
    for (small, large) in [(90.0, 8.0), (20.0, 800.0), (2.0, 80.0)] {
        ratios.add(Ratio::VsCocotb, "small", small, 2.0);
        ratios.add(Ratio::VsCocotb, "large", large, 2.0);
    }
    let json = Value::from(ratios.json());
    assert_eq!(json["vs_cocotb"], 20.0);
    assert_eq!(["least", "median", "most"].map(|key| json["pairs"][1][key].clone()), [4.0, 40.0, 400.0]);
    assert!(ratios.table().ends_with("missed\n"));
}

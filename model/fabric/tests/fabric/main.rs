//! Fabrics as a user writes them, with every host the model.

mod congestion;
mod faults;
mod files;
mod network;
mod workloads;

use roce_fabric::{Plan, Run, Study, simulate};
use std::path::Path;

fn examples() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"))
}

fn example(name: &str) -> String {
    std::fs::read_to_string(examples().join(name)).unwrap()
}

fn plans_in(folder: &Path, text: &str) -> Result<Vec<Plan>, String> {
    let study = Study::parse("test.toml", text, folder, &[]).map_err(|error| error.to_string())?;
    (0..study.runs()).map(|run| study.plan(run, 1).map_err(|error| error.to_string())).collect()
}

fn plans(text: &str) -> Vec<Plan> {
    plans_in(examples(), text).unwrap()
}

fn play(plan: &Plan) -> Run {
    simulate(plan, Default::default(), &mut |_| ()).unwrap()
}

/// Every run of a file, each of which must pass.
#[track_caller]
fn passing<const RUNS: usize>(text: &str) -> [Run; RUNS] {
    let runs = Vec::from_iter(plans(text).iter().map(play));
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run.fault)), [&None; RUNS]);
    runs.try_into().unwrap()
}

fn goodput(run: &Run) -> f64 {
    run.results.traffic.goodput_gbps.unwrap()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual / expected - 1.0).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

/// What a 40 Gb/s link carries in packets of 4,096 bytes.
const LINE_GOODPUT: f64 = 40.0 * 4096.0 / (4096.0 + 82.0);

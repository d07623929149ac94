//! `perf` and `bench`. Cycles are deterministic, so a slower pipeline fails here; no test looks at the wall clock.

mod common;

use common::Desk;
use serde_json::Value;

/// Each with the cycles from its first doorbell to its last completion.
const CYCLES: [(&str, u64); 11] = [
    ("--op write --size 64 --iters 4000", 14327),
    ("--op send --size 64 --iters 4000", 12805),
    ("--op read --size 64 --iters 4000", 13741),
    ("--op read --size 64 --iters 4000 --qps 64", 13628),
    ("--op write --size 65 --offset 1 --iters 4000", 14335),
    ("--op send --size 1023 --offset 7 --iters 600", 14445),
    ("--op read --size 1024 --iters 1200 --bidirectional", 15810),
    ("--op write --size 1MiB --iters 2", 44012),
    ("--op write --size 4096 --iters 300 --qps 2000", 29971),
    ("--op write --iters 20 --loss 1%", 31670),
    ("--op write --size 64 --iters 20 --depth 1", 13208),
];

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn no_transfer_takes_more_cycles_than_it_did() {
    let desk = Desk::new();
    let changed = CYCLES.into_iter().filter_map(|(options, recorded)| {
        let cycles = desk.json(&format!("perf {options}"), 0)["traffic_cycles"].as_u64().unwrap();
        // A gain must be recorded too, or it could be lost again unnoticed.
        (100 * cycles.abs_diff(recorded) > recorded).then(|| format!("{options}: {cycles} cycles, not {recorded}"))
    });
    assert_eq!(changed.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn goodput_agrees_with_the_capture_and_stays_below_the_wire() {
    let desk = Desk::new();
    let result = desk.json("perf --op write --size 8192 --mtu 1024 --iters 200 --link-gbps 40 --pcap run.pcapng", 0);
    let frames = desk.read_capture("run.pcapng");
    let data = Vec::from_iter(frames.iter().filter(|frame| frame.len() > 1024));
    assert_eq!(data.len(), 8 * 200);
    let wire_bytes: usize = data.iter().map(|frame| frame.len() + 24).sum();
    let best = 40.0 * 8192.0 * 200.0 / wire_bytes as f64;
    assert!((0.98 * best..best).contains(&number(&result["goodput_gbps"])), "{result}");
    assert!((number(&result["mmsg_per_s"]) * 8.192 * 8.0 / number(&result["goodput_gbps"]) - 1.0).abs() < 1e-9);
    // The descriptor, the payload and the peer's write each take a host round trip.
    let [median, tail] = ["p50", "p99"].map(|rank| number(&result["latency_ns"][rank]));
    assert!(1500.0 < median && median <= tail, "{result}");
}

#[test]
fn the_model_predicts_the_rtl() {
    ["--size 300 --depth 8,256 --iters 1500", "--size 64KiB --iters 20"].into_iter().for_each(compare_engines);
}

fn compare_engines(options: &str) {
    let result = Desk::new().json(&format!("perf --op write,send,read {options} --engine rtl,model"), 0);
    let runs = result["runs"].as_array().unwrap();
    let (rtl, model) = runs.split_at(runs.len() / 2);
    for (rtl, model) in std::iter::zip(rtl, model) {
        let error = |of: fn(&Value) -> &Value| (number(of(model)) / number(of(rtl)) - 1.0).abs();
        assert_eq!((&rtl["engine"], &model["engine"]), (&"rtl".into(), &"model".into()));
        assert!(error(|run| &run["goodput_gbps"]) < 0.05, "{rtl}\n{model}");
        assert!(error(|run| &run["latency_ns"]["p50"]) < 0.1, "{rtl}\n{model}");
    }
}

#[test]
fn a_sweep_leaves_a_page_with_plots_and_stalls() {
    let desk = Desk::new();
    let result = desk.json("perf --op send --size 64,256 --offset 1 --iters 1000", 0);
    let page = desk.read(result["html"].as_str().unwrap());
    assert!(page.contains("<svg") && page.contains("dma: payload"), "{page}");
}

#[test]
fn impossible_settings_are_refused() {
    let desk = Desk::new();
    desk.refuses("perf --op write --link-gbps 200", "--link-gbps");
    desk.refuses("perf --op write --mtu 1500", "must be 256, 512");
    desk.refuses("perf --op write --loss 2", "from 0 to 0.2");
    desk.refuses("perf --op write --size 64,128 --pcap both.pcapng", "this is a sweep");
    desk.refuses("bench --dut dut.toml", "takes no --dut");
}

#[test]
fn bench_runs_each_baseline_to_its_end() {
    let desk = Desk::new();
    let result = desk.json("bench --rounds 1 --only vs_cocotb,vs_bare_verilator,model_vs_rtl", 0);
    for ratio in ["vs_cocotb", "vs_bare_verilator", "model_vs_rtl"] {
        assert!(number(&result[ratio]) > 0.0, "{result}");
    }
    assert_eq!(result["pairs"].as_array().unwrap().len(), 9);
}

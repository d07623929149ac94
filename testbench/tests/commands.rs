//! `list`, `regress` and `run` on the NIC.

mod common;

use common::{Desk, finish};
use serde_json::Value;
use std::fs;
use std::process::Command;

fn names(desk: &Desk, arguments: &str) -> Vec<String> {
    serde_json::from_value(desk.json(arguments, 0)["scenarios"].take()).unwrap()
}

#[test]
fn full_is_listed_by_default_and_includes_smoke() {
    let desk = Desk::new();
    let [full, smoke, soak] = ["list", "list --suite smoke", "list --suite soak"].map(|list| names(&desk, list));
    assert!(!smoke.is_empty() && smoke.len() < full.len() && smoke.iter().all(|name| full.contains(name)));
    assert!(!soak.is_empty() && !soak.iter().any(|name| full.contains(name)));
    assert!(finish(&mut desk.command("list"), 0).0.lines().eq(&full));
}

#[test]
fn smoke_passes_and_reaches_all_seven_boundaries() {
    let desk = Desk::new();
    let result = desk.json("regress", 0);
    assert_eq!(result["passed"], names(&desk, "list --suite smoke").len());
    assert_eq!((&result["failed"], &result["failures"]), (&Value::from(0), &Value::Array(Vec::new())));
    for boundary in ["parser", "icrc", "qp_cache", "dma", "flow_control", "wire", "completion"] {
        assert!(result["checked"][boundary].as_u64().unwrap() > 0, "{boundary}");
    }
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 0, "a pass leaves nothing behind");
}

#[test]
fn results_depend_on_the_seed_and_not_on_the_company() {
    let desk = Desk::new();
    assert_eq!(desk.json("regress --seeds 3 --jobs 1", 0), desk.json("regress --seeds 3 --jobs 4", 0));
    let cycles = |arguments: &str| desk.json(arguments, 0)["cycles"].as_u64().unwrap();
    let (seventh, eighth) = (cycles("run many_qps --seed 7"), cycles("run MANY_QPS --seed 8"));
    assert_ne!(seventh, eighth);
    assert_eq!(cycles("regress --filter many_qps --seed 7 --seeds 2 --jobs 1"), seventh + eighth);
}

#[test]
fn a_scenarios_own_parameter_wins_and_says_so() {
    let desk = Desk::new();
    let text = include_str!("../scenarios/smoke/write_single.toml").to_owned() + "[params]\nDATA_WIDTH = 512\n";
    desk.write("wide.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let (stdout, stderr) = finish(&mut desk.command("run wide.toml --param DATA_WIDTH=100"), 0);
    assert!(stdout.contains("PASS: 1 passed"), "{stdout}");
    assert!(stderr.contains("wide sets DATA_WIDTH=512, which wins over --param DATA_WIDTH=100"), "{stderr}");
}

#[test]
fn a_copy_outside_the_checkout_uses_the_embedded_rtl() {
    let desk = Desk::new();
    // Another process copies it: a file that this one has open for writing may be inherited, and then cannot run.
    finish(Command::new("cp").arg(env!("CARGO_BIN_EXE_roce-cosim")).arg(desk.path("installed")), 0);
    let (stdout, _) = finish(Command::new(desk.path("installed")).args(["run", "write_single"]), 0);
    assert!(stdout.contains("PASS: 1 passed"), "{stdout}");
}

/// Prints by both routes that RTL has to standard output, and stops 500 cycles after reset.
const TIME_BOMB: &str = r#"
  int age_q;
  always_ff @(posedge clk_i) begin
    age_q <= rst_ni ? age_q + 1 : 0;
    if (rst_ni && age_q == 1) $display("{ chatter");
    if (rst_ni && age_q == 2) begin $fdisplay(32'h8000_0001, "} chatter"); $fflush; end
    if (rst_ni && age_q == 500) $error("the time is up");
  end
"#;

#[test]
fn a_failure_leaves_a_waveform_and_a_command_that_repeats_it() {
    let desk = Desk::new();
    desk.nic_with(TIME_BOMB);
    let options = "--rtl rtl --param QUEUE_DEPTH=16 --wave-cycles 100";
    let result = desk.json(&format!("regress --filter lost_ack --seed 4 --seeds 5 {options}"), 1);
    assert_eq!((result["passed"].as_u64(), result["failed"].as_u64()), (Some(0), Some(5)));
    let failures = result["failures"].as_array().unwrap();
    assert!(failures.iter().map(|failure| failure["seed"].as_u64().unwrap()).eq(4..9));
    assert_eq!(failures.iter().filter(|failure| failure["waves"].is_string()).count(), 5);

    let text = |key: &str| failures[1][key].as_str().unwrap();
    let cycle = failures[1]["cycle"].as_u64().unwrap();
    let headline = format!("FAIL lost_ack, seed 5, cycle {cycle}, block simulator\n");
    assert!(text("message").contains("the time is up"));
    assert!(text("bundle").ends_with("roce-cosim-out/lost_ack-seed5"));
    let saved = |name: &str| desk.read(&format!("{}/{name}", text("bundle")));
    assert!(saved("failure.txt").starts_with(&headline));
    assert_eq!(saved("scenario.toml"), include_str!("../scenarios/smoke/lost_ack.toml"));
    let times: Vec<u64> = saved("waves.vcd").lines().filter_map(|line| line.strip_prefix('#')?.parse().ok()).collect();
    assert_eq!(times[0], 4 * (cycle - 100));
    assert!(times[times.len() - 1] >= 4 * cycle);

    let summary = desk.read(result["summary"].as_str().unwrap());
    assert!(summary.matches("<h2").count() == 1 && summary.contains("lost_ack-seed8&#x2f;report.html"), "{summary}");

    assert!(text("rerun").contains("--param QUEUE_DEPTH=16"));
    let elsewhere = Desk::new();
    let (stdout, _) = finish(Command::new("sh").args(["-c", text("rerun")]).current_dir(elsewhere.path("")), 1);
    assert!(stdout.starts_with(&headline) && stdout.contains("waves.vcd\n"), "{stdout}");

    // The same failure again leaves the first folder alone, and records what was asked for.
    let again = desk.json(&format!("run lost_ack --seed 5 --waves all.vcd --pcap frames.pcapng {options}"), 1);
    assert!(again["failures"][0]["bundle"].as_str().unwrap().ends_with("lost_ack-seed5-2"));
    assert!(desk.read("all.vcd").contains("\n#0\n"));
    assert!(fs::read(desk.path("frames.pcapng")).unwrap().starts_with(b"\n\r\r\n"));
}

#[test]
fn the_pipeline_keeps_up_nearly_a_packet_every_two_cycles_each_way() {
    let desk = Desk::new();
    let scenario = include_str!("../scenarios/full/packet_rate.toml");
    // The difference between two runs leaves out the set-up and the last completions.
    let [short, long] = [2000, 4000].map(|count| {
        desk.write("rate.toml", scenario.replace("count = 4000", &format!("count = {count}")));
        desk.json("run rate.toml", 0)["cycles"].as_f64().unwrap()
    });
    let cycles_per_message = (long - short) / 2000.0;
    assert!((1.0..2.5).contains(&cycles_per_message), "{cycles_per_message}");
}

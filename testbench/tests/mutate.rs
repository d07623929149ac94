//! Campaigns on a few lines that are added to the NIC, whose every mutant has a known fate.

mod common;

use common::{Desk, finish};
use serde_json::{Value, json};
use std::process::Command;

const CAMPAIGN: &str = "mutate --rtl rtl --scenario write_single --wave-cycles 0 --stall-limit 5";

/// Only the assertion and the loop observe anything. A choice between two types of enum does not compile.
const PROBE: &str = "
typedef enum logic {ONLY} lonely_e;
lonely_e state, copy;
logic watched, ignored, stops, absent;
assign copy = state;
always_comb begin watched = ~rst_ni; ignored = ~rst_ni; stops = 1'b1; end
if (DATA_WIDTH == 0) assign absent = 1'b0;
always @(posedge clk_i) begin
  assert (!watched) else $error(\"the probe noticed\");
  while (rst_ni && !stops) $c(\"asm volatile(\\\"\\\");\");
end
";

fn desk_with_probe() -> Desk {
    let desk = Desk::new();
    desk.nic_with("`include \"probe/my probe.svh\"");
    desk.write("rtl/probe/my probe.svh", PROBE.replace('\n', "\r\n"));
    desk
}

fn find<'a>(list: &'a Value, line: u64, change: &str) -> &'a Value {
    let mut entries = list.as_array().unwrap().iter();
    let found = entries.find(|entry| entry["line"] == line && entry["change"] == change);
    found.unwrap_or_else(|| panic!("no `{change}` in {list:#}"))
}

#[test]
fn every_mutant_gets_its_own_fate() {
    let desk = desk_with_probe();
    let campaign = format!("{CAMPAIGN} --files probe/*");
    let result = desk.json(&format!("{campaign} --jobs 3"), 0);
    let message = |change| find(&result["kills"], 6, change)["by"]["message"].as_str().unwrap();
    assert!(message("~rst_ni -> rst_ni").contains("the probe noticed"));
    assert!(message("1'b1 -> 1'b0").contains("awaited progress"));
    find(&result["not_compiled"], 5, "state -> 1'sb0");
    find(&result["not_elaborated"], 7, "1'b0 -> 1'b1");
    let survivor = find(&result["survivors"], 6, "ignored = ~rst_ni; -> ;");
    assert_eq!(survivor["file"], "probe/my probe.svh");

    // Of eight, the two that cannot run count neither way.
    let [killed, survived] = ["kills", "survivors"].map(|key| result[key].as_array().unwrap().len());
    assert_eq!([&result["candidates"], &result["mutants"], &result["killed"]], [&json!(8), &json!(6), &json!(killed)]);
    assert_eq!((killed + survived, &result["passed"]), (6, &json!(1)));
    assert_eq!(desk.read("rtl/probe/my probe.svh"), PROBE.replace('\n', "\r\n"));

    // An equivalent leaves the score that the threshold judges, and is still listed.
    let id = survivor["id"].as_str().unwrap();
    desk.write("rtl/equivalent_mutants.toml", format!("[[mutant]]\nid = '{id}'\nreason = 'Nobody reads it'"));
    let (text, _) = finish(&mut desk.command(&format!("{campaign} --jobs 1 --min-score 100")), 1);
    assert!(text.contains(&format!("SURVIVED {id} probe/my probe.svh:6")) && text.contains("equivalent: Nobody reads"));
    assert!(text.contains(&format!("FAIL: killed {killed} of 6")) && text.contains(&format!("or {killed} of 5")));

    let mut apply = Command::new("git");
    finish(apply.arg("apply").arg(survivor["patch"].as_str().unwrap()).current_dir(desk.path("rtl")), 0);
    assert!(desk.read("rtl/probe/my probe.svh").contains("watched = ~rst_ni; ; stops"));
}

#[test]
fn results_do_not_depend_on_the_number_of_jobs() {
    let desk = Desk::new();
    let campaign = |jobs| desk.json(&format!("mutate --suite smoke --count 40 --jobs {jobs} --out {jobs}"), 0);
    let (one, four) = (campaign(1), campaign(4));
    assert_eq!((&one["mutants"], &one["kills"]), (&json!(40), &four["kills"]));
    assert!(one["killed"].as_u64().unwrap() >= 15 && one["not_compiled"].as_array().unwrap().len() < 4);
}

#[test]
fn a_design_that_fails_by_itself_gets_no_score() {
    let desk = Desk::new();
    desk.nic_with("always @(posedge clk_i) assert (!rst_ni) else $error(\"broken already\");");
    let result = desk.json(CAMPAIGN, 1);
    assert_eq!([&result["failed"], &result["killed"], &result["score"]], [&json!(1), &json!(0), &Value::Null]);
    assert!(result["failures"][0]["message"].as_str().unwrap().contains("broken already"));
}

#[test]
fn bad_input_is_refused() {
    let desk = desk_with_probe();
    desk.refuses("mutate --count 0", "--count");
    desk.refuses("mutate --min-score 101", "from 0 to 100");
    desk.refuses("mutate --files nowhere/*", "matches `nowhere/*`");
    desk.refuses("mutate --mutant 12345", "--mutant 12345: the RTL has no such mutant");
    desk.write("rtl/equivalent_mutants.toml", "\n[[mutant]]\nid = 'abc'");
    desk.refuses(CAMPAIGN, "equivalent_mutants.toml:2: missing field `reason`");
}

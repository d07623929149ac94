//! RTL that hangs or crashes its process fails one test, and no worker outlives the command.

mod common;

use common::Desk;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const SPIN: &str = r#"$fdisplay(32'h8000_0002, "spinning"); while (!clk_i || noise == 1) noise = $urandom;"#;

/// A top module with our ports, which only runs `statements` as the simulation starts.
fn desk_with_rtl_that_starts_by(statements: &str) -> Desk {
    let desk = Desk::new();
    desk.nic_with("");
    let top = desk.read("rtl/roce_nic.sv");
    let (header, _) = top.split_once("\n);\n").unwrap();
    desk.write("rtl/roce_nic.sv", format!("{header}\n);\nint noise;\ninitial begin {statements} end\nendmodule"));
    desk
}

fn both_seeds_fail_with(desk: &Desk, options: &str, message: &str) {
    let result =
        desk.json(&format!("regress --filter write_single --seeds 2 -j1 --rtl rtl --wave-cycles 0 {options}"), 1);
    assert_eq!(result["failed"], 2);
    for failure in result["failures"].as_array().unwrap() {
        assert_eq!(failure["block"], "simulator");
        assert!(failure["message"].as_str().unwrap().contains(message), "{failure}");
    }
}

#[test]
fn a_hang_says_what_was_awaited() {
    both_seeds_fail_with(&desk_with_rtl_that_starts_by(SPIN), "--stall-limit 1", "awaited progress for 1 s");
}

#[test]
fn a_crash_says_how_the_process_ended() {
    both_seeds_fail_with(&desk_with_rtl_that_starts_by(r#"$c("std::_Exit(7);");"#), "", "crashed (exit status: 7)");
}

#[test]
fn a_stuck_worker_ends_when_the_command_is_killed() {
    let desk = desk_with_rtl_that_starts_by(SPIN);
    let mut command = desk.command("run write_single --rtl rtl").stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(command.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "spinning"));
    command.kill().unwrap();
    command.wait().unwrap();
    // The worker shares this pipe, which therefore ends only when the worker has.
    assert_eq!(lines.next(), None);
}

//! `--dut` and `init`, as a team with RTL of its own uses them.

mod blocks;
#[path = "../common/mod.rs"]
mod common;
mod copies;
mod files;
mod nics;
mod own_nic;

use common::Desk;
use serde_json::Value;

const ICRC: &str = "--dut acme_icrc/dut.toml --wave-cycles 0";
const NIC: &str = "--dut acme_nic/dut.toml --wave-cycles 0";

/// Its block and its message.
#[track_caller]
fn first_failure(desk: &Desk, arguments: &str) -> (String, String) {
    let result: Value = desk.json(arguments, 1);
    let [block, message] = ["block", "message"].map(|key| result["failures"][0][key].as_str().unwrap().to_owned());
    (block, message)
}

#[track_caller]
fn assert_fails(desk: &Desk, arguments: &str, block: &str, part: &str) {
    let failure = first_failure(desk, arguments);
    assert!(failure.0 == block && failure.1.contains(part), "{failure:?}");
}

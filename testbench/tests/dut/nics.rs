//! Level 3: a foreign NIC.

use crate::common::{Desk, finish};
use crate::{NIC, assert_fails};
use serde_json::Value;
use std::process::Command;

const SOURCE: &str = "acme_nic/acme_nic.v";
const FILE: &str = "acme_nic/dut.toml";

#[test]
fn the_nic_passes_and_its_bug_fails_at_the_packet_that_should_be_last() {
    let desk = Desk::with_examples();
    let result = desk.json(&format!("regress {NIC} --seeds 2"), 0);
    assert_eq!((&result["passed"], &result["checked"]["completion"]), (&10.into(), &40.into()));
    desk.put_bug_in("acme_nic");
    // Before it come one packet and an ACK, three and an ACK, and the first of its own two.
    assert_fails(&desk, &format!("run plain {NIC}"), "wire", "frame 8: reth_length: QP 0x000022, PSN 0x000005");
}

#[test]
fn each_judge_of_a_foreign_nic_can_fail() {
    let faults = [
        ("if (pause_left == 0) ", "", "pause", "flow_control", "pause: it starts while priority 3 is paused"),
        ("waited == TIMEOUT", "1'b0", "loss", "scoreboard", "awaited the peer's acceptance"),
        ("waited == TIMEOUT", "waited == 9", "plain", "wire", "frame 2: needless_resend"),
        (
            "8'h00, peer_qpn",
            "8'h00, peer_qpn + 24'd1",
            "plain",
            "wire",
            "frame 1: message: WRITE_ONLY of message 1 differs in bth.dest_qp",
        ),
        ("remote, rkey", "remote, ~rkey", "plain", "scoreboard", "the peer refused a request"),
        ("= !AWAITS_ACK ||", "= 1 ||", "plain", "completion", "a transaction that no frame so far calls for"),
    ];
    for (old, new, trial, block, message) in faults {
        let desk = Desk::with_examples();
        desk.edit(SOURCE, old, new);
        assert_fails(&desk, &format!("run {trial} {NIC}"), block, message);
    }
}

#[test]
fn a_script_that_miscounts_its_messages_fails() {
    let desk = Desk::with_examples();
    desk.edit(FILE, "messages = 4", "messages = 3");
    assert_fails(&desk, &format!("run plain {NIC}"), "wire", "it starts message 4, which nothing asked for");
    desk.edit(FILE, "messages = 3", "messages = 5");
    assert_fails(&desk, &format!("run plain {NIC}"), "scoreboard", "awaited the last packet of message 5");
}

#[test]
fn a_waived_rule_is_counted_in_the_verdict() {
    let desk = Desk::with_examples();
    desk.edit(SOURCE, "word < icrc_word ? 16'h0000", "word < icrc_word ? 16'hffff");
    assert_fails(&desk, &format!("run plain {NIC}"), "wire", "frame 1: padding");
    desk.write(FILE, desk.read(FILE) + "[[waiver]]\nrule = \"padding\"\nreason = \"Erratum <7>\"\n");
    let (text, _) = finish(&mut desk.command(&format!("run plain {NIC}")), 0);
    assert!(
        text.contains("waived 2 times: padding: Erratum <7>") && text.contains("0 failed, 2 violations waived"),
        "{text}"
    );
    desk.edit(FILE, "\"padding\"", "\"pading\"");
    desk.refuses(&format!("run plain {NIC}"), "`waiver[0].rule` is no rule; the nearest is `padding`");
}

#[test]
fn a_nic_that_only_transmits_is_judged_too() {
    let desk = Desk::with_examples();
    for line in ["rx = \"eth_in\"", "rx_tlast = \"eth_in_eof\"", "resends = true", "pause = \"pfc\""] {
        desk.edit(FILE, line, "");
    }
    desk.edit(FILE, "[tie]", "[tie]\neth_in_valid = 0\neth_in_data = 0\neth_in_keep = 0\neth_in_eof = 0");
    let regress = format!("regress {NIC} --param AWAITS_ACK=0");
    assert_eq!(desk.json(&regress, 0)["passed"], 4);
    desk.put_bug_in("acme_nic");
    assert_fails(&desk, &regress, "wire", "frame 6: reth_length");
}

#[test]
fn a_host_in_rust_gives_more_trials_and_fuzzing() {
    let desk = Desk::with_examples();
    // `cargo test` builds the examples.
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_roce-cosim")).with_file_name("examples/acme_host");
    let json = |arguments: &str, status| -> Value {
        let mut command = Command::new(&program);
        command.current_dir(desk.path("")).args(format!("{arguments} {NIC} --json").split(' '));
        serde_json::from_str(&finish(&mut command, status).0).unwrap()
    };
    assert_eq!(json("regress", 0)["passed"], 6);
    assert_eq!(json("fuzz --cases 40", 0)["passed"], 40);
    desk.put_bug_in("acme_nic");
    let found = json("fuzz --cases 40", 1);
    let shrunk = std::fs::read_to_string(found["failures"][0]["scenario"].as_str().unwrap()).unwrap();
    assert!(found["operations"] == 1 && shrunk.contains("size = 256\n"), "{shrunk}");

    // Only a host tells what the payload should be.
    desk.edit(SOURCE, "left < MTU", "left <= MTU");
    desk.edit(SOURCE, "buffer + offset", "buffer");
    assert!(json("run plain", 1)["failures"][0]["message"].as_str().unwrap().contains("differs in payload"));
}

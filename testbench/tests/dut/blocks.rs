//! Level 1: one block alone.

use crate::common::{Desk, finish};
use crate::{ICRC, assert_fails, first_failure};
use std::process::Command;

#[test]
fn the_inserter_passes_and_its_bug_fails_at_the_first_long_frame() {
    let desk = Desk::with_examples();
    assert!(desk.json(&format!("regress {ICRC} --seeds 3"), 0)["checked"]["icrc"].as_u64() > Some(2000));
    finish(&mut desk.command(&format!("run long_frames {ICRC} --pcap good.pcapng")), 0);
    // Its count of beats wraps after 1,024 bytes, to which the ICRC adds four.
    let first_long = desk.read_capture("good.pcapng").iter().position(|frame| frame.len() > 1028).unwrap() + 1;

    desk.put_bug_in("acme_icrc");
    let result = desk.json("regress --dut acme_icrc/dut.toml", 1);
    let failure = &result["failures"][0];
    assert_eq!((&result["failed"], &failure["scenario"]), (&1.into(), &"long_frames".into()));
    let message = failure["message"].as_str().unwrap();
    assert!(message.starts_with(&format!("frame {first_long}: ")) && message.contains("differs in icrc"), "{message}");

    // The folder needs nothing of the original.
    std::fs::rename(failure["bundle"].as_str().unwrap(), desk.path("moved")).unwrap();
    std::fs::remove_dir_all(desk.path("acme_icrc")).unwrap();
    assert_eq!(desk.read_capture("moved/frames.pcapng").len(), first_long);
    assert!(desk.read("moved/waves.gtkw").contains("acme_icrc.m_axis_tdata"));
    assert!(finish(Command::new(desk.path("moved/rerun.sh")).current_dir(desk.path("")), 1).0.contains(message));
}

#[test]
fn fuzzing_shrinks_the_inserters_bug_to_one_frame() {
    let desk = Desk::with_examples();
    assert_eq!(desk.json(&format!("fuzz {ICRC} --cases 50"), 0)["cases"], 50);
    desk.put_bug_in("acme_icrc");
    assert_eq!(desk.json(&format!("fuzz {ICRC} --cases 50"), 1)["operations"], 1);
}

#[test]
fn an_inserter_that_hangs_or_breaks_the_handshake_fails() {
    let desk = Desk::with_examples();
    desk.edit("acme_icrc/acme_icrc.v", "if (m_axis_tready) trailing", "trailing");
    assert_fails(&desk, &format!("run stalls {ICRC}"), "wire", "while it was stalled");
    desk.edit("acme_icrc/acme_icrc.v", "m_axis_tready && !trailing", "1'b0");
    assert_eq!(first_failure(&desk, &format!("run short_frames {ICRC}")).0, "wire");
}

const PARSER: &str = r#"
kind = "parser"
top = "lone_parser"
sources = ["lint_waivers.sv", "layout/layout_pkg.sv", "parser/wire_pkg.sv", "icrc/icrc_pkg.sv", "icrc/icrc_core.sv",
           "icrc/icrc_check.sv", "parser/header_decode.sv", "parser/header_parser.sv", "lone.sv"]
parameters = { WIDTH = 128 }
buses = { in = "i_rx" }
features = { encapsulations = ["ipv4", "ipv6", "roce_v1"], services = ["rc", "uc", "ud"], vlan = 5 }

[bind.parser]
valid = "valid && u_parser.out_last_o"
is_roce = "frame.is_roce"
opcode = "frame.opcode"
psn = "psn"
va = "frame.va"
payload_length = "frame.payload_length"

[bind.icrc_check]
valid = "valid && u_parser.out_last_o && frame.is_roce"
ok = "frame.icrc_ok"
"#;

const LONE_PARSER: &str = "
module lone_parser #(parameter int WIDTH = 64) (
  input clk_i, rst_ni, i_rx_valid, i_rx_last, input [WIDTH-1:0] i_rx_data, input [WIDTH/8-1:0] i_rx_keep,
  output valid, output [23:0] psn
);
  layout_pkg::parsed_frame_t frame;
  assign psn = frame.psn;
  header_parser #(.DataWidth(WIDTH)) u_parser (
    .clk_i, .rst_ni, .mac_i('0), .gids_i('0), .in_valid_i(i_rx_valid), .in_data_i(i_rx_data), .in_keep_i(i_rx_keep),
    .in_last_i(i_rx_last), .in_error_i(1'b0), .out_valid_o(valid), .out_frame_o(frame)
  );
endmodule";

#[test]
fn our_parser_alone_passes_and_a_wrong_or_missing_field_fails() {
    let desk = Desk::new();
    roce_rtl::export(&desk.path("")).unwrap();
    desk.write("lone.sv", LONE_PARSER);
    let with = |old: &str, new: &str| desk.write("dut.toml", PARSER.replace(old, new));
    with("", "");
    let checked = &desk.json("regress --dut dut.toml", 0)["checked"];
    assert!(checked["parser"] == 1140 && checked["icrc"].as_u64() > Some(1000), "{checked}");

    let run = "run damaged_frames --dut dut.toml --wave-cycles 0";
    with("ok = \"frame.icrc_ok\"", "ok = \"frame.is_roce\"");
    assert_fails(&desk, run, "icrc", "`bind.icrc_check` differs in ok");
    with("valid = \"valid && u_parser.out_last_o\"", "valid = \"valid && !rst_ni\"");
    assert_fails(&desk, run, "parser", "awaited a transaction at `bind.parser` for frame 1 ");
    with("\"psn\"", "\"psm\"");
    desk.refuses(run, "dut.toml:14: `bind.parser.psn` names `psm`, which does not exist; the nearest port is `psn`");
    with("\"psn\"", "\"psn[15:0]\"");
    desk.refuses(run, "`bind.parser.psn` has 16 bits, but needs 24");
}

//! Each test switches on a one-line fault in a copy of the RTL. The run must fail, and name the faulty block.

mod common;

use common::Desk;
use serde_json::Value;

/// One build holds every fault, and the file `fault` says which is on.
const SWITCH: &str = r#"
package switch_pkg;
  function automatic int chosen();
    int number = -1;
    void'($fscanf($fopen("fault", "r"), "%d", number));
    return number;
  endfunction
  int fault = chosen();
endpackage
"#;

/// In each fault's text, `ON` is true while it is switched on, and `RIGHT` is the text that it replaces.
fn desk_with(name: &str) -> Desk {
    let desk = Desk::new();
    desk.nic_with("");
    desk.write("rtl/switch_pkg.sv", SWITCH);
    desk.write("rtl/files.f", format!("switch_pkg.sv\n{}", desk.read("rtl/files.f")));
    for (number, (_, file, right, wrong)) in FAULTS.iter().enumerate() {
        let (file, text) = (format!("rtl/{file}"), desk.read(&format!("rtl/{file}")));
        assert_eq!(text.matches(right).count(), 1, "{file} must hold `{right}` once");
        let wrong = wrong.replace("ON", &format!("(switch_pkg::fault == {number})")).replace("RIGHT", right);
        desk.write(&file, text.replace(right, &wrong));
    }
    desk.write("fault", FAULTS.iter().position(|fault| fault.0 == name).unwrap_or(FAULTS.len()).to_string());
    desk
}

fn failure_of(desk: &Desk, arguments: &str) -> Value {
    desk.json(&format!("{arguments} --rtl rtl --wave-cycles 0"), 1)["failures"][0].take()
}

#[track_caller]
fn assert_names(failure: &Value, block: &str, text: &str) {
    let message = failure["message"].as_str().unwrap();
    assert!(failure["block"] == block && message.contains(text), "{}: {message}", failure["block"]);
}

macro_rules! faults {
    ($($name:ident: $file:literal, $right:literal => $wrong:literal, $scenario:literal, $block:literal, $text:literal;)*) => {
        const FAULTS: &[(&str, &str, &str, &str)] = &[$((stringify!($name), $file, $right, $wrong)),*];
        $(
            #[test]
            fn $name() {
                assert_names(&failure_of(&desk_with(stringify!($name)), concat!("run ", $scenario)), $block, $text);
            }
        )*
    };
}

faults! {
    the_parser_flips_a_bit_of_the_psn:
        "parser/header_decode.sv", "be24(transport_q[9+:3])" => "RIGHT ^ (ON ? 24'd4 : 24'd0)",
        "write_single", "parser", "differs in psn";
    the_icrc_covers_the_ttl:
        "icrc/icrc_core.sv", "Ones[b][{has_vlan_i, encapsulation_i}]" => "RIGHT & ~(beat_t'(ON && b == 0 ? 8'hff : 8'h00) << 8 * 22)",
        "write_single", "icrc", "differs in icrc";
    the_cache_writes_nothing_back:
        "qp_cache/write_back.sv", "qp_i.shared.used" => "RIGHT && !ON",
        "cache_thrash", "qp_cache", "write-back";
    the_cache_ignores_a_tag_bit:
        "qp_cache/qp_tags.sv", "set.ways[i].tag == slot_i[15:SetBits]" => "(set.ways[i].tag ^ slot_i[15:SetBits]) >> ON == '0",
        "cache_thrash", "qp_cache", "differs in hit";
    the_dma_engine_writes_a_byte_too_many:
        "dma/payload_writer.sv", "piece_i.bytes[LaneBits-1:0] - LaneBits'(1)" => "RIGHT + LaneBits'(ON)",
        "write_both_ways", "dma", "a PAYLOAD write differs in its length";
    the_bounds_check_allows_a_byte_too_many:
        "dma/key_check.sv", "<= 45'(located.length)" => "RIGHT + 45'(ON)",
        "errors_as_responder", "dma", "its protection result";
    a_receive_is_reported_before_its_payload_is_in_memory:
        "dma/placement_finish.sv", "(!awaits_answer || (answer_valid && !takes_early))" => "(ON || RIGHT)",
        "write_both_ways", "dma", "before its writes were in memory";
    a_failed_write_is_acknowledged:
        "dma/placement_finish.sv", ".item_i(payload_failed_i)" => ".item_i(payload_failed_i && !ON)",
        "bus_errors", "qp_cache", "NOTICE left a context that differs in shared.state";
    an_error_in_a_table_goes_unnoticed:
        "dma/read_port.sv", "failed_o && (beat_q & ~takes_errors_i) != '0" => "RIGHT && !ON",
        "bus_fault", "dma", "has failed, but the interrupt is low";
    deregistration_does_not_wait_for_queued_packets:
        "dma/access_barrier.sv", "if (waiting_q == '0) state_q" => "if (ON || waiting_q == '0) state_q",
        "deregistration", "scoreboard", "deregistration has given back";
    a_cached_key_outlives_its_invalidation:
        "roce_nic.sv", "tables_changed || invalidated" => "RIGHT && !ON",
        "key_and_list_errors", "dma", "its protection result";
    a_group_loses_its_last_member:
        "mac/multicast.sv", "6'(attachment_i[28:24]) + 6'd1" => "RIGHT - 6'(ON)",
        "multicast", "qp_cache", "PACKET";
    the_gate_ignores_pause:
        "flow_control/pause_timers.sv", "{quanta_i[i] != '0, 1'b1," => "{quanta_i[i] != '0 && !ON, 1'b1,",
        "pause_and_cnp", "flow_control", "paused";
    a_strict_priority_waits_its_turn:
        "flow_control/priority_arbiter.sv", "if (strict[i]) choice_o" => "if (ON ? waiting_i[i] : strict[i]) choice_o",
        "strict_priorities", "flow_control", "while the strict priority";
    weights_are_ignored:
        "flow_control/priority_arbiter.sv", "{1'b0, weights_i[i], 8'b0}" => "(ON ? 17'd4096 : RIGHT)",
        "weighted_priorities", "flow_control", "more than its weight allows";
    a_lossy_priority_takes_the_headroom:
        "flow_control/buffer_shares.sv", "common_bytes_q <= unshared;" => "common_bytes_q <= ON ? 21'(Bytes) : unshared;",
        "headroom", "flow_control", "beyond the share of priority 0";
    a_watchdog_trips_a_tick_early:
        "flow_control/storm_watchdog.sv", "ticks_q[i] == limit_i" => "ticks_q[i] + 20'(ON) == limit_i",
        "storm_received", "flow_control", "paused";
    the_side_stream_ignores_a_global_pause:
        "mac/side_sender.sv", "held_valid && !paused_i" => "held_valid && (ON || !paused_i)",
        "global_pause", "flow_control", "while the link is paused";
    a_cnp_does_not_slow_its_qp:
        "flow_control/rate_step.sv", "36'(alpha)) >> 16" => "36'(alpha)) >> (ON ? 26 : 16)",
        "pause_and_cnp", "flow_control", "shared.rate_current";
    a_hyper_increase_does_not_grow:
        "flow_control/rate_step.sv", "{1'b0, fewer - settings_i.fast_steps} + 9'd1" => "ON ? 9'd1 : RIGHT",
        "dcqcn_hyper_increase", "flow_control", "shared.rate_";
    a_paced_qp_repays_too_fast:
        "flow_control/pace_step.sv", "debt_i - 28'(repaid)" => "RIGHT - 28'(ON)",
        "cnp_slows_qp", "flow_control", "requester.pace_debt";
    a_header_has_the_wrong_ttl:
        "mac/header_pkg.sv", "32'h0000_4000, HopLimit" => "RIGHT - 8'(ON)",
        "write_single", "wire", "ttl";
    a_short_side_frame_is_padded_with_garbage:
        "mac/side_sender.sv", "if (!held_keep[i])" => "if (ON ? held_keep == '0 : !held_keep[i])",
        "side_stream", "wire", "side frame";
    a_completion_has_the_wrong_length:
        "dma/placement_finish.sv", "job_i.delivery.offset + 32'(job_i.bytes)" => "(ON ? 32'(job_i.bytes) : RIGHT)",
        "send_receive", "completion", "differs in length";
    a_timer_fires_early:
        "scheduler/timers.sv", "(24'd1 << {arrival.level, 1'b0})" => "(ON ? 24'd1 << arrival.level : RIGHT)",
        "lost_ack", "qp_cache", "ticks early";
    the_scheduler_hangs:
        "scheduler/scheduler.sv", "fetch_open_i & ~paused_i" => "RIGHT & {8{!ON}}",
        "read_both_ways", "qp_cache", "its DATA turn";
}

#[test]
fn the_copy_passes_with_no_fault_on() {
    desk_with("none").json("regress --rtl rtl", 0);
}

#[test]
fn a_parser_fault_is_reported_with_its_qp_psn_field_and_values() {
    let desk = desk_with("the_parser_flips_a_bit_of_the_psn");
    let capture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/captures/rc_write.pcap");
    std::fs::copy(capture, desk.path("real.pcap")).unwrap();
    for failure in ["replay real.pcap", "run write_single"].map(|command| failure_of(&desk, command)) {
        for text in ["QP 0x", ", PSN 0x", "differs in psn\n  model  0x", "\n  RTL    0x"] {
            assert_names(&failure, "parser", text);
        }
    }
}

#[test]
fn an_rtl_host_in_a_fabric_is_checked() {
    let failure = failure_of(&desk_with("a_header_has_the_wrong_ttl"), "fabric --hosts 4 --set host.rtl=[2]");
    assert_names(&failure, "wire", "on host2: ");
    assert_names(&failure, "wire", "ttl");
}

#[test]
fn faulty_rtl_gets_no_figures() {
    let desk = desk_with("a_header_has_the_wrong_ttl");
    for command in ["perf --op write", "bench"] {
        let result = desk.json(&format!("{command} --rtl rtl --wave-cycles 0"), 1);
        assert_names(&result["failures"][0], "wire", "ttl");
        assert!(result["goodput_gbps"].is_null() && result["vs_cocotb"].is_null());
    }
}

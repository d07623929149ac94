//! Each test puts a one-line fault into a copy of the RTL. The run must fail, and name the faulty block.

mod common;

use common::Desk;
use serde_json::Value;

/// Runs the command on a copy in which `right` has become `wrong`, and returns its first failure.
fn failure_with(desk: &Desk, file: &str, right: &str, wrong: &str, arguments: &str) -> Value {
    desk.nic_with("");
    let (file, text) = (format!("rtl/{file}"), desk.read(&format!("rtl/{file}")));
    assert_eq!(text.matches(right).count(), 1, "{file} must hold `{right}` once");
    desk.write(&file, text.replace(right, wrong));
    desk.json(&format!("{arguments} --rtl rtl"), 1)["failures"][0].take()
}

#[track_caller]
fn assert_names(failure: &Value, block: &str, text: &str) {
    let message = failure["message"].as_str().unwrap();
    assert!(failure["block"] == block && message.contains(text), "{}: {message}", failure["block"]);
}

macro_rules! faults {
    ($($name:ident: $file:literal, $right:literal => $wrong:literal, $scenario:literal, $block:literal, $text:literal;)*) => {$(
        #[test]
        fn $name() {
            let arguments = concat!("run ", $scenario, " --wave-cycles 0");
            assert_names(&failure_with(&Desk::new(), $file, $right, $wrong, arguments), $block, $text);
        }
    )*};
}

faults! {
    the_icrc_covers_the_ttl:
        "icrc/icrc_core.sv", "ones[8*(ip+8)+:8]   = '1;" => "",
        "write_single", "icrc", "differs in icrc";
    the_cache_writes_nothing_back:
        "qp_cache/write_back.sv", "qp_i.shared.used" => "qp_i.shared.state == QP_STATE_ERROR",
        "cache_thrash", "qp_cache", "write-back";
    the_cache_ignores_a_tag_bit:
        "qp_cache/qp_tags.sv", "set.ways[i].tag == slot_i[15:SetBits]" => "set.ways[i].tag[15-SetBits:1] == slot_i[15:SetBits+1]",
        "cache_thrash", "qp_cache", "differs in hit";
    the_dma_engine_writes_a_byte_too_many:
        "dma/payload_writer.sv", "piece_i.bytes[LaneBits-1:0] - LaneBits'(1)" => "piece_i.bytes[LaneBits-1:0]",
        "write_both_ways", "dma", "a PAYLOAD write differs in its length";
    the_bounds_check_allows_a_byte_too_many:
        "dma/key_check.sv", "<= 45'(located.length)" => "<= 45'(located.length) + 45'd1",
        "errors_as_responder", "dma", "its protection result";
    a_receive_is_reported_before_its_payload_is_in_memory:
        "dma/placement_finish.sv", "(!awaits_answer || (answer_valid && !takes_early))" => "1'b1",
        "write_both_ways", "dma", "before its writes were in memory";
    a_failed_write_is_acknowledged:
        "dma/placement_finish.sv", ".item_i(payload_failed_i)" => ".item_i(1'b0)",
        "bus_errors", "qp_cache", "NOTICE left a context that differs in shared.state";
    an_error_in_a_table_goes_unnoticed:
        "dma/read_port.sv", "failed_o && (beat_q & ~takes_errors_i) != '0" => "1'b0",
        "bus_fault", "dma", "has failed, but the interrupt is low";
    deregistration_does_not_wait_for_queued_packets:
        "dma/access_barrier.sv", "if (waiting_q == '0) state_q" => "state_q",
        "deregistration", "scoreboard", "deregistration has given back";
    a_cached_key_outlives_its_invalidation:
        "roce_nic.sv", "tables_changed || invalidated" => "tables_changed",
        "key_and_list_errors", "dma", "its protection result";
    a_group_loses_its_last_member:
        "mac/multicast.sv", "6'(attachment_i[28:24]) + 6'd1" => "6'(attachment_i[28:24])",
        "multicast", "qp_cache", "PACKET";
    the_gate_ignores_pause:
        "flow_control/pause_timers.sv", "running_q[i]   <= quanta_i[i] != '0;" => "running_q[i]   <= 1'b0;",
        "pause_and_cnp", "flow_control", "paused";
    a_strict_priority_waits_its_turn:
        "flow_control/priority_arbiter.sv", "if (strict[i]) choice_o" => "if (waiting_i[i]) choice_o",
        "strict_priorities", "flow_control", "while the strict priority";
    weights_are_ignored:
        "flow_control/priority_arbiter.sv", "{1'b0, weights_i[i], 8'b0}" => "17'd4096",
        "weighted_priorities", "flow_control", "more than its weight allows";
    a_lossy_priority_takes_the_headroom:
        "flow_control/buffer_shares.sv", "common_bytes_q <= unshared;" => "common_bytes_q <= 21'(Bytes);",
        "headroom", "flow_control", "beyond the share of priority 0";
    a_watchdog_trips_a_tick_early:
        "flow_control/storm_watchdog.sv", "ticks_q[i] == limit_i" => "ticks_q[i] + 20'd1 == limit_i",
        "storm_received", "flow_control", "paused";
    the_side_stream_ignores_a_global_pause:
        "mac/side_sender.sv", "held_valid && !paused_i" => "held_valid",
        "global_pause", "flow_control", "while the link is paused";
    a_cnp_does_not_slow_its_qp:
        "flow_control/rate_step.sv", "36'(alpha)) >> 16" => "36'(alpha)) >> 26",
        "pause_and_cnp", "flow_control", "shared.rate_current";
    a_hyper_increase_does_not_grow:
        "flow_control/rate_step.sv", "{1'b0, fewer - settings_i.fast_steps} + 9'd1" => "9'd1",
        "dcqcn_hyper_increase", "flow_control", "shared.rate_";
    a_paced_qp_repays_too_fast:
        "flow_control/pace_step.sv", "debt_i - 28'(repaid)" => "debt_i - 28'(repaid) - 28'd1",
        "cnp_slows_qp", "flow_control", "requester.pace_debt";
    a_header_has_the_wrong_ttl:
        "mac/header_pkg.sv", "HopLimit = 8'd64" => "HopLimit = 8'd63",
        "write_single", "wire", "ttl";
    a_short_side_frame_is_padded_with_garbage:
        "mac/side_sender.sv", "if (!padded_keep[i])" => "if (padding_q)",
        "side_stream", "wire", "side frame";
    a_completion_has_the_wrong_length:
        "dma/placement_finish.sv", "job_i.delivery.offset + 32'(job_i.bytes)" => "32'(job_i.bytes)",
        "send_receive", "completion", "differs in length";
    a_timer_fires_early:
        "scheduler/timers.sv", "(24'd1 << {sleeper_i.level, 1'b0})" => "(24'd1 << sleeper_i.level)",
        "lost_ack", "qp_cache", "ticks early";
    the_scheduler_hangs:
        "scheduler/scheduler.sv", "fetch_open_i & ~paused_i" => "8'b0",
        "write_single", "qp_cache", "its DATA turn";
}

#[test]
fn a_parser_fault_is_reported_with_its_qp_psn_field_and_values() {
    let (right, wrong) = ("be24(transport_q[9+:3])", "be24(transport_q[9+:3]) ^ 24'd4");
    let desk = Desk::new();
    let capture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/captures/rc_write.pcap");
    std::fs::copy(capture, desk.path("real.pcap")).unwrap();
    let in_replay = failure_with(&desk, "parser/header_decode.sv", right, wrong, "replay real.pcap --wave-cycles 0");
    let in_run = &desk.json("run write_single --rtl rtl --wave-cycles 0", 1)["failures"][0];
    for text in ["QP 0x", ", PSN 0x", "differs in psn\n  model  0x", "\n  RTL    0x"] {
        assert_names(&in_replay, "parser", text);
        assert_names(in_run, "parser", text);
    }
}

#[test]
fn an_rtl_host_in_a_fabric_is_checked() {
    let arguments = "fabric --hosts 4 --set host.rtl=[2] --wave-cycles 0";
    let failure = failure_with(&Desk::new(), "mac/header_pkg.sv", "HopLimit = 8'd64", "HopLimit = 8'd63", arguments);
    assert_names(&failure, "wire", "on host2: ");
    assert_names(&failure, "wire", "ttl");
}

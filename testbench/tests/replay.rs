//! `roce-cosim replay`, on real Soft-RoCE traffic and on captures made to strain its inference.

mod common;

use common::{Desk, finish};
use roce_wire::{Headers, Psn, Route, build_frame, build_pfc, opcode};
use serde_json::{Value, json};
use std::fs;

const REPLAY: &str = "replay capture --wave-cycles 0";

fn captured(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/captures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn desk_with(capture: &[u8]) -> Desk {
    let desk = Desk::new();
    desk.write("capture", capture);
    desk
}

fn frames_of(name: &str) -> Vec<Vec<u8>> {
    desk_with(&captured(name)).read_capture("capture")
}

/// The result of a replay that must pass.
fn replay(desk: &Desk) -> Value {
    let result = desk.json(REPLAY, 0);
    assert_eq!(result["checked"]["parser"], result["frames"], "each frame is played once");
    result
}

fn replay_frames(frames: &[Vec<u8>]) -> Value {
    let desk = Desk::new();
    desk.write_capture("capture", frames);
    replay(&desk)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// One key of every connection.
fn each(result: &Value, key: &str) -> Value {
    items(&result["connections"]).map(|connection| connection[key].clone()).collect()
}

/// The request packets of the operations that `sender` saw succeed.
fn packets_served(file: &Value, sender: &str) -> u64 {
    let failed =
        |id: &Value| items(&file[sender]["completions"]).any(|c| c["wr_id"] == *id && c["status"] != "SUCCESS");
    let served = items(&file["operations"]).filter(|work| work["side"] == sender && !failed(&work["wr_id"]));
    let packets = |work: &Value| work["length"].as_u64().unwrap().div_ceil(file["path_mtu"].as_u64().unwrap()).max(1);
    served.map(|work| if work["opcode"] == "READ" { 1 } else { packets(work) }).sum()
}

fn assert_responds_as_recorded(name: &str, file: &Value, connection: &Value) {
    if connection["responder_qpn"] == 1 {
        assert_eq!([&connection["executed"], &connection["received"]], [&connection["requests"]; 2], "{name}");
        return;
    }
    let (sender, receiver) = if connection["requester"] == file["A"]["ip"] { ("A", "B") } else { ("B", "A") };
    assert_eq!(connection["service"], file["qp_type"], "{name}");
    assert_eq!(connection["responder_qpn"], file[receiver]["qpn"], "{name}");
    assert_eq!(connection["requester_qpn"].is_null(), file["qp_type"] == "UC", "{name}");
    assert_eq!(connection["executed"], packets_served(file, sender), "{name}");
    if let Some(completions) = file[receiver]["completions"].as_array() {
        let receives = completions.iter().filter(|c| c["opcode"].as_str().is_some_and(|kind| kind.starts_with("RECV")));
        assert_eq!(connection["received"], receives.clone().count(), "{name}");
        assert_eq!(connection["invalidated"], receives.filter(|c| !c["invalidated_rkey"].is_null()).count(), "{name}");
    }
    assert_eq!(connection["lost"], u64::from(name == "drop_middle_request.pcap"), "{name}");
    let kinds = Value::from_iter(items(&connection["differences"]).map(|difference| difference["allowed"].clone()));
    assert_eq!(kinds, if name == "err_send_too_long.pcap" { json!(["SEND too long"]) } else { json!([]) }, "{name}");
}

#[test]
fn soft_roce_captures_replay_as_their_manifest_says() {
    let manifest: Value = serde_json::from_slice(&captured("manifest.json")).unwrap();
    let files = manifest["files"].as_object().unwrap();
    assert_eq!(files.len(), 37);
    for (name, file) in files {
        let result = replay(&desk_with(&captured(name)));
        for (ours, theirs) in [("frames", "frames"), ("roce_frames", "roce_frames"), ("opcodes", "tshark_opcodes")] {
            assert_eq!(result[ours], file[theirs], "{name}: {ours}");
        }
        let left_out = ["bad_icrc", "malformed", "unsupported", "notes"].map(|key| &result[key]);
        assert_eq!(json!(left_out), json!([[], {}, {}, []]), "{name}");
        let datagrams_to_qp_1 = if name == "rping_cm.pcap" {
            items(&file["tshark_opcodes"]).filter(|code| **code == 0x64).count()
        } else {
            0
        };
        assert_eq!(
            result["executed"],
            packets_served(file, "A") + packets_served(file, "B") + datagrams_to_qp_1 as u64,
            "{name}"
        );
        items(&result["connections"]).for_each(|connection| assert_responds_as_recorded(name, file, connection));
    }
}

#[test]
fn allowed_difference_is_labelled_in_text_and_json() {
    let desk = desk_with(&captured("err_send_too_long.pcap"));
    let (captured, ours) = ("NAK (remote operational error) with MSN 1", "NAK (invalid request) with MSN 1");
    let difference =
        json!({ "frame": 4, "psn": 3_619_496, "captured": captured, "ours": ours, "allowed": "SEND too long" });
    let result = replay(&desk);
    assert_eq!((each(&result, "differences"), each(&result, "allowed_count")), (json!([[difference]]), json!([1])));
    let (text, _) = finish(&mut desk.command(REPLAY), 0);
    assert!(text.contains(&format!("captured {captured}; ours {ours} (allowed: SEND too long)")), "{text}");
}

#[test]
fn flipped_bits_are_reported_at_their_frames() {
    let mut frames = frames_of("rc_send_multi.pcap");
    frames[2][500] ^= 0x10;
    frames[4][22] ^= 1;
    frames[7][16] ^= 1;
    let result = replay_frames(&frames);
    assert_eq!(result["bad_icrc"], json!([3]));
    assert_eq!(result["malformed"], json!({ "5": "BAD_IP_HEADER", "8": "TRUNCATED" }));
    assert_eq!((&result["opcodes"], &result["executed"]), (&json!([0, 1, 2, 17, 0, 2]), &json!(2)));
}

#[test]
fn capture_may_begin_inside_a_message_and_hold_one_direction() {
    let mut frames = frames_of("rc_send_multi.pcap").split_off(1);
    frames.retain(|frame| frame[42] != opcode::ACKNOWLEDGE);
    let result = replay_frames(&frames);
    assert_eq!((&result["executed"], each(&result, "requester_qpn")), (&json!(2), json!([null])));
    assert_eq!(each(&result, "duplicates"), json!([3]));
}

#[test]
fn path_mtu_shows_in_the_psns_of_unanswered_reads() {
    let mut frames = frames_of("rc_read_multi.pcap");
    frames.retain(|frame| frame[42] == opcode::READ_REQUEST);
    let result = replay_frames(&frames);
    assert_eq!((&result["executed"], each(&result, "mtu")), (&json!(2), json!([2048])));
}

const TO_RESPONDER: Route = Route {
    encapsulation: roce_wire::Encapsulation::Ipv4,
    vlan: 0,
    source_mac: 1,
    dest_mac: 2,
    source_ip: roce_wire::ipv4(1),
    dest_ip: roce_wire::ipv4(2),
    pcp: 0,
    traffic_class: 0x6a,
    udp_source: 0xc000,
};

const TO_REQUESTER: Route =
    Route { source_mac: 2, dest_mac: 1, source_ip: roce_wire::ipv4(2), dest_ip: roce_wire::ipv4(1), ..TO_RESPONDER };

fn headers(opcode: u8, dest_qp: u32, psn: u32) -> Headers {
    Headers { opcode, dest_qp, psn: Psn::wrapping(psn), pkey: 0xffff, ack_request: true, ..Headers::default() }
}

/// To QP 2, with 8 bytes at one address wherever the opcode names some. An atomic adds 1.
fn request(opcode: u8, psn: u32) -> Vec<u8> {
    let fields =
        Headers { va: 0x1000, rkey: 0x100, immediate: 0x100, dma_length: 8, operand: 1, ..headers(opcode, 2, psn) };
    let bytes = if opcode == opcode::SEND_FIRST { 256 } else { 8 * usize::from(opcode::allows_payload(opcode)) };
    build_frame(&TO_RESPONDER, &fields, &vec![0; bytes])
}

fn reply(syndrome: u8, psn: u32, msn: u32) -> Vec<u8> {
    build_frame(&TO_REQUESTER, &Headers { syndrome, msn, ..headers(opcode::ACKNOWLEDGE, 3, psn) }, &[])
}

/// Some keys of the only connection.
fn summary(frames: &[Vec<u8>], keys: &[&str]) -> Value {
    let result = replay_frames(frames);
    assert_eq!(items(&result["connections"]).count(), 1);
    keys.iter().map(|&key| result["connections"][0][key].clone()).collect()
}

#[test]
fn only_the_first_result_seeds_an_atomics_target() {
    let mut frames = Vec::from_iter((0..3).map(|psn| request(opcode::FETCH_ADD, psn)));
    for (psn, operand) in [(0, 0x40), (1, 0x41), (2, 0x99)] {
        let fields = Headers { operand, msn: psn + 1, ..headers(opcode::ATOMIC_ACKNOWLEDGE, 3, psn) };
        frames.push(build_frame(&TO_REQUESTER, &fields, &[]));
    }
    let [captured, ours] = ["0x99", "0x42"].map(|value| format!("ATOMIC_ACKNOWLEDGE of {value} with MSN 3"));
    let difference = json!({ "frame": 6, "psn": 2, "captured": captured, "ours": ours, "allowed": null });
    assert_eq!(summary(&frames, &["differences", "allowed_count"]), json!([[difference], 0]));
}

#[test]
fn key_stays_invalid_unless_the_capture_shows_it_working_again() {
    let [write, invalidate] = [opcode::WRITE_ONLY, opcode::SEND_ONLY_INVALIDATE];
    let counts = |frames: &[Vec<u8>]| summary(frames, &["executed", "invalidated", "difference_count"]);
    assert_eq!(counts(&[request(invalidate, 0), reply(0, 0, 1)]), json!([1, 1, 0]));
    let ending = |last| [request(write, 0), request(invalidate, 1), request(write, 2), last];
    assert_eq!(counts(&ending(reply(0x62, 2, 2))), json!([2, 1, 0]));
    assert_eq!(counts(&ending(reply(0, 2, 3))), json!([3, 0, 0]));
}

#[test]
fn refusals_withhold_a_right_or_shorten_a_receive() {
    use opcode::*;
    for (first, refused, syndrome, msn) in [
        (WRITE_ONLY, READ_REQUEST, 0x62, 1),
        (WRITE_ONLY, FETCH_ADD, 0x61, 1),
        (SEND_ONLY, WRITE_ONLY, 0x61, 1),
        (SEND_FIRST, SEND_LAST, 0x61, 0),
    ] {
        // The request behind the refused one earns no right either.
        let frames = [request(first, 0), request(refused, 1), request(refused, 2), reply(syndrome, 1, msn)];
        assert_eq!(summary(&frames, &["executed", "differences"]), json!([1, []]), "{}", name(refused));
    }
}

#[test]
fn receives_of_later_sends_do_not_hide_an_rnr_nak() {
    let send = |psn| request(opcode::SEND_ONLY, psn);
    let frames = [send(0), send(1), send(2), reply(0x21, 1, 1), reply(0x60, 1, 1), send(1), send(2), reply(0, 2, 3)];
    assert_eq!(summary(&frames, &["received", "lost", "difference_count", "allowed_count"]), json!([3, 0, 1, 1]));
}

#[test]
fn request_that_was_only_late_is_not_lost() {
    let send = |psn| request(opcode::SEND_ONLY, psn);
    let frames = [send(0), send(2), send(1), reply(0x60, 1, 1), reply(0, 1, 2), send(2), reply(0, 2, 3)];
    assert_eq!(summary(&frames, &["received", "lost", "differences"]), json!([3, 0, []]));
}

#[test]
fn resumed_read_reply_may_start_again() {
    let read = |psn, va, dma_length| {
        build_frame(&TO_RESPONDER, &Headers { va, dma_length, ..headers(opcode::READ_REQUEST, 2, psn) }, &[])
    };
    let response = |opcode, psn| build_frame(&TO_REQUESTER, &Headers { msn: 1, ..headers(opcode, 3, psn) }, &[0; 256]);
    let frames = [
        read(0, 0, 512),
        response(opcode::READ_RESPONSE_FIRST, 0),
        read(1, 256, 256),
        response(opcode::READ_RESPONSE_ONLY, 1),
    ];
    assert_eq!(summary(&frames, &["duplicates", "difference_count", "allowed_count"]), json!([1, 1, 1]));
}

#[test]
fn ud_qp_hears_every_sender_with_its_qkey_but_no_multicast() {
    let datagram = |sender, qpn, qkey| {
        let route = Route { source_ip: roce_wire::ipv4(sender), ..TO_RESPONDER };
        build_frame(&route, &Headers { qkey, ..headers(opcode::UD | opcode::SEND_ONLY, qpn, 0) }, b"ping")
    };
    let mut frames = Vec::from_iter((10..210).map(|sender| datagram(sender, 1, 7 + sender % 2)));
    frames.push(datagram(1, 0xff_ffff, 7));
    let result = replay_frames(&frames);
    assert_eq!((each(&result, "received"), &result["unsupported"]), (json!([100]), &json!({ "multicast": 1 })));
}

#[test]
fn qps_that_share_table_slots_and_psns_all_execute() {
    let qpns = || (2..202).map(|number| number / 2 + ((number % 2) << 16));
    let mut frames = vec![build_pfc(1, [Some(u16::MAX); 8]), vec![0xff; 20_000], vec![1]];
    for psn in 0..3 {
        frames.extend(qpns().map(|qpn| build_frame(&TO_RESPONDER, &headers(opcode::SEND_ONLY, qpn, psn), b"ping")));
        let ack = |qpn| Headers { msn: psn + 1, ..headers(opcode::ACKNOWLEDGE, qpn + 1000, psn) };
        frames.extend(qpns().map(|qpn| build_frame(&TO_REQUESTER, &ack(qpn), &[])));
    }
    let result = replay_frames(&frames);
    assert_eq!((&result["executed"], each(&result, "difference_count")), (&json!(600), json!(vec![0; 200])));
    for connection in items(&result["connections"]) {
        assert_eq!(connection["requester_qpn"], connection["responder_qpn"].as_u64().unwrap() + 1000);
    }
}

#[test]
fn absurd_reths_are_refused_or_left_out() {
    let read = |qpn, rkey, va, dma_length| {
        build_frame(&TO_RESPONDER, &Headers { va, rkey, dma_length, ..headers(opcode::READ_REQUEST, qpn, 0) }, &[])
    };
    let result = replay_frames(&[
        read(1, 0x100, 0x1000, 8),
        read(2, 0x100, 1 << 60, 8),
        read(3, 0x200, u64::MAX, 8),
        read(4, 0x300, 0, u32::MAX),
        read(5, 0x400, 0, 1 << 31),
        read(6, 0x101, 0, 16),
    ]);
    let notes = result["notes"].to_string();
    for cause in ["0x00000100 that would stretch", "0x00000101, which differs", "frame 5: the READ was not executed"] {
        assert!(notes.contains(cause), "{notes}");
    }
    assert_eq!((&result["roce_frames"], &each(&result, "executed")[0]), (&json!(6), &json!(1)));
}

#[test]
fn file_cut_inside_a_frame_is_replayed_up_to_the_cut() {
    let result = replay(&desk_with(&captured("rc_send_single.pcap")[..600]));
    assert_eq!(result["executed"], 1);
    assert_eq!(result["notes"], json!(["the file ends inside frame 2, which was left out"]));
}

#[test]
fn unusable_files_exit_2_and_name_the_cause() {
    let (desk, whole) = (Desk::new(), captured("rc_send_single.pcap"));
    for (name, contents) in [
        ("text", &b"no capture"[..]),
        ("header", &whole[..24]),
        ("cut", &whole[..100]),
        ("none", &[]),
        ("folder/file", &[]),
    ] {
        desk.write(&format!("my.{name}"), contents);
    }
    for (name, cause) in [
        ("my.text", "not a capture"),
        ("my.header", "no whole frame"),
        ("my.cut", "no whole frame"),
        ("my.none", "empty"),
        ("my.missing", "No such file"),
        ("my.folder", "not a regular file"),
    ] {
        [name, cause].iter().for_each(|part| desk.refuses(&format!("replay {name}"), part));
    }
}

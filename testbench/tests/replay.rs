//! `roce-cosim replay`, on real Soft-RoCE traffic and on captures made to strain its inference.

use roce_wire::capture::{CaptureReader, CaptureWriter};
use roce_wire::{Headers, Psn, Route, build_frame, build_pfc, opcode};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn captured(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures").join(name)
}

fn frames_of(name: &str) -> Vec<Vec<u8>> {
    let mut reader = CaptureReader::open(&captured(name)).unwrap();
    std::iter::from_fn(|| reader.next_frame().unwrap().map(|frame| frame.bytes.clone())).collect()
}

fn run(capture: &Path) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_roce-cosim"));
    command.current_dir(&folder).args(["replay", "--json", "--wave-cycles", "0"]).arg(capture).output().unwrap()
}

/// The result of a replay that must pass.
fn replay(capture: &Path) -> Value {
    let Output { status, stdout, stderr } = run(capture);
    assert!(status.success(), "{}{}", String::from_utf8_lossy(&stderr), String::from_utf8_lossy(&stdout));
    let result: Value = serde_json::from_slice(&stdout).unwrap();
    assert_eq!(result["checked"]["parser"], result["frames"], "each frame is played once");
    result
}

fn replay_frames(frames: &[Vec<u8>]) -> Value {
    let file = tempfile::Builder::new().suffix(" with spaces.pcapng").tempfile().unwrap();
    let mut writer = CaptureWriter::create(file.path()).unwrap();
    frames.iter().for_each(|frame| writer.write(0, frame).unwrap());
    writer.finish().unwrap();
    replay(file.path())
}

/// One key of every connection.
fn each(result: &Value, key: &str) -> Value {
    result["connections"].as_array().unwrap().iter().map(|connection| connection[key].clone()).collect()
}

/// Request packets, each counted once however often it was sent.
fn distinct_requests(name: &str) -> usize {
    let frames = frames_of(name);
    let packets = frames.iter().filter_map(|frame| roce_wire::Packet::locate(frame).ok());
    let requests = packets.map(|packet| packet.base_headers()).filter(|bth| bth.opcode <= opcode::READ_REQUEST);
    let resumed_reads = usize::from(name == "drop_read_response.pcap");
    requests.map(|bth| (bth.dest_qp, bth.psn.get())).collect::<BTreeSet<_>>().len() - resumed_reads
}

#[test]
fn soft_roce_captures_replay_as_their_manifest_says() {
    let manifest: Value = serde_json::from_slice(&fs::read(captured("manifest.json")).unwrap()).unwrap();
    let mut executed_in_full = 0;
    for (name, expected) in manifest["files"].as_object().unwrap() {
        let result = replay(&captured(name));
        for (ours, theirs) in [("frames", "frames"), ("roce_frames", "roce_frames"), ("opcodes", "tshark_opcodes")] {
            assert_eq!(result[ours], expected[theirs], "{name}: {ours}");
        }
        assert_eq!((&result["bad_icrc"], &result["malformed"]), (&json!([]), &json!({})), "{name}");

        let needs_only_rc = result["unsupported"].as_object().unwrap().keys().all(|feature| feature == "UD");
        if expected["qp_type"] == "RC" && needs_only_rc {
            executed_in_full += 1;
            assert_eq!(result["executed"], distinct_requests(name), "{name}");
            let peer_refused = ["err_", "rnr_", "drop_middle"].iter().any(|prefix| name.starts_with(prefix));
            let differences = each(&result, "difference_count");
            assert!(differences.as_array().unwrap().iter().all(|count| *count == u64::from(peer_refused)), "{name}");
        }
    }
    assert_eq!(executed_in_full, 28);
}

#[test]
fn refusal_in_the_capture_is_shown_beside_our_reply() {
    let result = replay(&captured("err_bad_rkey.pcap"));
    let captured = "NAK (remote access error) with MSN 1";
    let difference = json!({ "frame": 4, "psn": 2_883_416, "captured": captured, "ours": "ACK with MSN 2" });
    assert_eq!(each(&result, "differences"), json!([[difference]]));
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
    traffic_class: 0x6a,
    udp_source: 0xc000,
};

fn headers(opcode: u8, dest_qp: u32, psn: u32) -> Headers {
    Headers { opcode, dest_qp, psn: Psn::wrapping(psn), pkey: 0xffff, ack_request: true, ..Headers::default() }
}

#[test]
fn qps_that_share_table_slots_and_psns_all_execute() {
    let back = Route {
        source_mac: 2,
        dest_mac: 1,
        source_ip: roce_wire::ipv4(2),
        dest_ip: roce_wire::ipv4(1),
        ..TO_RESPONDER
    };
    let qpns = || (2..202).map(|number| number / 2 + ((number % 2) << 16));
    let mut frames = vec![build_pfc(1, [Some(u16::MAX); 8]), vec![0xff; 20_000], vec![1]];
    for psn in 0..3 {
        frames.extend(qpns().map(|qpn| build_frame(&TO_RESPONDER, &headers(opcode::SEND_ONLY, qpn, psn), b"ping")));
        let ack = |qpn| Headers { msn: psn + 1, ..headers(opcode::ACKNOWLEDGE, qpn + 1000, psn) };
        frames.extend(qpns().map(|qpn| build_frame(&back, &ack(qpn), &[])));
    }
    let result = replay_frames(&frames);
    assert_eq!((&result["executed"], each(&result, "difference_count")), (&json!(600), json!(vec![0; 200])));
    for connection in result["connections"].as_array().unwrap() {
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
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &fs::read(captured("rc_send_single.pcap")).unwrap()[..600]).unwrap();
    let result = replay(file.path());
    assert_eq!(result["executed"], 1);
    assert_eq!(result["notes"], json!(["the file ends inside frame 2, which was left out"]));
}

#[test]
fn unusable_files_exit_2_and_name_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let whole = fs::read(captured("rc_send_single.pcap")).unwrap();
    for (name, contents) in
        [("text", &b"no capture"[..]), ("header", &whole[..24]), ("cut", &whole[..100]), ("none", &[])]
    {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    for (name, cause) in [
        ("text", "not a capture"),
        ("header", "no whole frame"),
        ("cut", "no whole frame"),
        ("none", "empty"),
        ("missing", "No such file"),
        ("", "not a regular file"),
    ] {
        let path = folder.path().join(name);
        let output = run(&path);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{message}");
        assert!(message.contains(path.to_str().unwrap()) && message.contains(cause), "{message}");
    }
}

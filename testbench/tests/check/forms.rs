//! The command, on captures as people have them.

use crate::common::{Desk, finish};
use crate::{Frames, captures, real};
use flate2::write::GzEncoder;
use roce_wire::{Headers, Packet, Route, build_frame, build_pfc, opcode};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::Write;

/// A big-endian pcap, with a frame each microsecond.
fn pcap(link: u32, snap: usize, frames: &Frames) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0002_0004, 0, 0, snap as u32, link].map(u32::to_be_bytes).concat();
    for (frame, at) in frames.iter().zip(0..) {
        let kept = frame.len().min(snap);
        file.extend([0, at, kept as u32, frame.len() as u32].map(u32::to_be_bytes).concat());
        file.extend(&frame[..kept]);
    }
    file
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// With no Verilator to be found.
fn check(desk: &Desk, contents: &[u8], status: i32) -> Value {
    desk.write("it's a capture", contents);
    let mut command = desk.command("check - --json");
    command.env("ROCE_COSIM_VERILATOR", "absent").stdin(File::open(desk.path("it's a capture")).unwrap());
    let piped = serde_json::from_str(&finish(&mut command, status).0).unwrap();
    assert_eq!(desk.json("check \"it's a capture\"", status), piped);
    piped
}

#[test]
fn every_form_gives_the_same_verdict() {
    let (desk, mut frames) = (Desk::new(), real("drop_middle_request"));
    frames.retain(|frame| Packet::locate(frame).is_ok());
    frames[2][100] ^= 1;
    let with =
        |link, edit: &dyn Fn(&[u8]) -> Vec<u8>| pcap(link, 65535, &frames.iter().map(|frame| edit(frame)).collect());
    let plain = with(1, &<[u8]>::to_vec);
    let expected = check(&desk, &plain, 1);
    assert_eq!((&expected["bad_icrc"], &expected["violations"][0]["rule"]), (&json!([3]), &json!("icrc")));
    for form in [
        gzip(&plain),
        with(0x4400_0001, &|frame| [frame, &[1, 2, 3, 4]].concat()),
        with(1, &|frame| [&frame[..12], &[0x88, 0xa8, 0, 7, 0x81, 0, 0, 9], &frame[12..]].concat()),
        with(113, &|frame| [&[0, 0, 0, 1, 0, 6], &frame[6..12], &[0, 0], &frame[12..]].concat()),
        with(276, &|frame| {
            [&frame[12..14], &[0, 0, 0, 0, 0, 2, 0, 1, 0, 6], &frame[6..12], &[0, 0], &frame[14..]].concat()
        }),
        with(101, &|frame| frame[14..].to_vec()),
    ] {
        assert_eq!(check(&desk, &form, 1), expected);
    }

    desk.write(
        "cooked.gz",
        gzip(&with(113, &|frame| [&[0, 0, 0, 1, 0, 6], &frame[6..12], &[0, 0], &frame[12..]].concat())),
    );
    assert_eq!(desk.json("replay cooked.gz", 0)["bad_icrc"], json!([3]));
}

#[test]
fn what_is_missing_is_unjudged() {
    let (desk, frames) = (Desk::new(), real("rc_write"));
    let whole = check(&desk, &pcap(1, 65535, &frames), 0);
    let snapped = check(&desk, &pcap(1, 56, &frames), 0);
    let unjudged: u64 = snapped["unjudged"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
    assert!(snapped["passed_frames"] == 0 && whole["passed_frames"] == unjudged, "{snapped}");
    assert!(finish(&mut desk.command("check \"it's a capture\""), 0).0.contains("NOTHING JUDGED"));

    let file = pcap(1, 65535, &frames);
    assert_eq!(check(&desk, &file[..file.len() - 5], 0)["cut_at"], frames.len());
    assert!(finish(&mut desk.command("check \"it's a capture\""), 0).0.contains("cut off in frame"));
    assert!(check(&desk, &gzip(&file)[..gzip(&file).len() * 2 / 3], 0)["cut_at"].is_u64());

    desk.write("radio.pcap", pcap(105, 65535, &frames));
    desk.refuses("check radio.pcap", "link type IEEE802_11");
    desk.refuses("check absent.pcap", "absent.pcap");
    desk.refuses("check radio.pcap --ladder radio.pcap", "must end in .html");
}

#[test]
fn each_connection_is_summarised_and_drawn() {
    let desk = Desk::new();
    fs::copy(captures().join("rnr_then_success.pcap"), desk.path("rnr.pcap")).unwrap();
    assert!(desk.json("check rnr.pcap", 0)["connections"][0]["rnr_naks"].as_u64() > Some(0));

    let mut frames = real("drop_middle_request");
    frames.retain(|frame| Packet::locate(frame).is_ok());
    let reply = Packet::locate(frames.last().unwrap()).unwrap();
    let (route, dest_qp): (Route, _) = (reply.route(), reply.base_headers().dest_qp);
    frames.push(build_frame(&route, &Headers { opcode: opcode::CNP, dest_qp, ..Headers::default() }, &[]));
    // The first is cut short by the second, after a microsecond.
    frames.extend([1000, 100].map(|quanta| build_pfc(route.source_mac, [Some(quanta); 8])));
    desk.write("<loss>.pcap", pcap(1, 65535, &frames));
    let connections = desk.json("check '<loss>.pcap' --ladder ladder.html", 0)["connections"].take();
    let [connection] = &connections.as_array().unwrap()[..] else { panic!("{connections}") };
    assert_eq!(
        ["requester_qpn", "naks", "cnps", "pause_ns", "mtu"].map(|key| connection[key].as_u64().unwrap()),
        [dest_qp.into(), 1, 1, 1512, 1024]
    );
    assert!(connection["retransmissions"].as_u64() > Some(0) && connection["goodput_gbps"].as_f64() > Some(0.0));

    let page = desk.read("ladder.html");
    assert!(
        page.matches("<g class=\"rung").count() == frames.len() - 2
            && page.contains(">NAK<")
            && !page.contains("<loss>")
    );
}

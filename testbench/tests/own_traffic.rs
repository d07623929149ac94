//! Other people's tools read a capture of our traffic. `scripts/test` installs them.

use roce_wire::capture::{CaptureReader, CaptureWriter};
use roce_wire::{Packet, opcode};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Every opcode that the NIC sends, with every pad.
const SCENARIO: &str = r#"
description = "Two copies of the RTL exchange every kind of packet"
peer = "rtl"

[[link.fault]]
from = "both"
frames = 2
action = "mark"

[[qps]]
mtu = 256

[[qps.traffic]]
from = "both"
ops = ["send", "send_immediate", "write", "write_immediate", "read"]
count = 80
size = "0..800"

[[qps.traffic]]
ops = ["send"]
size = 0
"#;

fn lines_of(command: &mut Command) -> Vec<String> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

fn record(folder: &Path) -> Vec<Vec<u8>> {
    fs::write(folder.join("traffic.toml"), SCENARIO).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_roce-cosim"));
    lines_of(command.current_dir(folder).args(["run", "traffic.toml", "--pcap", "traffic.pcapng"]));
    let mut reader = CaptureReader::open(&folder.join("traffic.pcapng")).unwrap();
    std::iter::from_fn(|| reader.next_frame().unwrap().map(|frame| frame.bytes.clone())).collect()
}

#[test]
fn tshark_reads_the_fields_that_we_do() {
    let folder = tempfile::tempdir().unwrap();
    let frames = record(folder.path());
    let mut tshark = Command::new("tshark");
    tshark.current_dir(&folder).args(["-n", "-r", "traffic.pcapng", "-o", "ip.check_checksum:TRUE"]);
    tshark.args(["-T", "fields", "-E", "occurrence=f", "-e", "ip.checksum.status"]);
    for field in
        ["bth.opcode", "bth.destqp", "bth.psn", "reth.va", "reth.r_key", "reth.dmalen", "aeth.syndrome", "aeth.msn"]
    {
        tshark.args(["-e", &format!("infiniband.{field}")]);
    }
    let lines = lines_of(&mut tshark);
    assert_eq!(lines.len(), frames.len());

    let number = |text: &str| text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
    let mut opcodes = BTreeSet::new();
    for (line, frame) in lines.iter().zip(&frames) {
        let (ours, _) = Packet::locate(frame).unwrap().contents().unwrap();
        let checksum_good = 1;
        let mut expected = vec![checksum_good, ours.opcode.into(), ours.dest_qp.into(), ours.psn.get().into()];
        if opcode::has_reth(ours.opcode) {
            expected.extend([ours.va, ours.rkey.into(), ours.dma_length.into()]);
        }
        if opcode::has_aeth(ours.opcode) {
            expected.extend([u64::from(ours.syndrome), ours.msn.into()]);
        }
        assert_eq!(line.split_whitespace().map(number).collect::<Result<Vec<_>, _>>(), Ok(expected));
        opcodes.insert(ours.opcode);
    }
    assert_eq!(opcodes, (opcode::SEND_FIRST..=opcode::ACKNOWLEDGE).chain([opcode::CNP]).collect());
}

#[test]
fn scapy_agrees_with_every_icrc_but_a_damaged_one() {
    let folder = tempfile::tempdir().unwrap();
    let mut frames = record(folder.path());
    let mut damaged = frames[0].clone();
    damaged[53] ^= 1;
    frames.push(damaged);
    let capture = folder.path().join("damaged.pcapng");
    let mut writer = CaptureWriter::create(&capture).unwrap();
    frames.iter().for_each(|frame| writer.write(0, frame).unwrap());
    writer.finish().unwrap();

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scapy_icrc.py");
    let verdict = |number| format!("{number} {}", if number < frames.len() { "good" } else { "bad" });
    assert_eq!(
        lines_of(Command::new("python3").arg(script).arg(capture)),
        Vec::from_iter((1..=frames.len()).map(verdict))
    );
}

#[test]
fn replay_executes_it_with_no_difference() {
    let folder = tempfile::tempdir().unwrap();
    let frames = record(folder.path());
    let mut command = Command::new(env!("CARGO_BIN_EXE_roce-cosim"));
    let text = lines_of(command.current_dir(&folder).args(["replay", "traffic.pcapng"])).join("\n");
    let requests = frames.iter().filter(|frame| frame[42] <= opcode::READ_REQUEST).count();
    assert!(text.contains(&format!("request packets executed {requests}\n")), "{text}");
    assert_eq!(text.matches("our replies match the captured ones").count(), 2, "{text}");
}

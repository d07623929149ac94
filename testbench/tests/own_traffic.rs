//! Other people's tools read a capture of our traffic. `scripts/test` installs them.

mod common;

use common::{Desk, finish};
use roce_wire::opcode::{self, Extension};
use roce_wire::{Encapsulation, Packet, parse_pause};
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::process::Command;

const SCENARIO: &str = r#"
description = "Two copies of the RTL exchange every kind of packet"
peer = "rtl"

[[link.fault]]
from = "both"
frames = "1..8"
action = "mark"
"#;

const SERVICES: [(&str, &str, u32); 3] = [
    (
        "rc",
        r#"["send", "send_immediate", "send_invalidate", "write", "write_immediate", "read", "compare_swap", "fetch_add"]"#,
        800,
    ),
    ("uc", r#"["send", "send_immediate", "write", "write_immediate"]"#, 800),
    ("ud", r#"["send", "send_immediate"]"#, 256),
];
const ENCAPSULATIONS: [&str; 3] = ["ipv4", "ipv6", "roce_v1"];

/// Every opcode that the NIC sends, with every pad, and every service in every encapsulation, tagged and not.
fn record(desk: &Desk) -> Vec<Vec<u8>> {
    let mut scenario = SCENARIO.to_owned();
    for (service, ops, most_bytes) in SERVICES {
        for (encapsulation, vlan) in ENCAPSULATIONS.into_iter().flat_map(|name| [(name, 0), (name, 1)]) {
            scenario += &format!(
                r#"
                [[qps]]
                service = "{service}"
                encapsulation = ["{encapsulation}"]
                vlan = {vlan}
                mtu = 256

                [[qps.traffic]]
                from = "both"
                ops = {ops}
                count = 16
                size = "0..{most_bytes}"

                [[qps.traffic]]
                ops = ["send"]
                size = 0
                "#
            );
        }
    }
    desk.write("traffic.toml", scenario);
    finish(&mut desk.command("run traffic.toml --pcap traffic.pcapng"), 0);
    desk.read_capture("traffic.pcapng")
}

/// Every frame is RoCE or a pause.
fn packet_in(frame: &[u8]) -> Option<Packet<'_>> {
    parse_pause(frame).is_none().then(|| Packet::locate(frame).unwrap())
}

/// What we read in a frame, by tshark's names. An address is a GID.
fn fields_of(frame: &[u8]) -> BTreeMap<String, u128> {
    let Some(packet) = packet_in(frame) else { return BTreeMap::new() };
    let (route, (ours, payload)) = (packet.route(), packet.contents().unwrap());
    let network = match route.encapsulation {
        Encapsulation::Ipv4 => ["ip.src", "ip.dst", "ip.dsfield"],
        Encapsulation::Ipv6 => ["ipv6.src", "ipv6.dst", "ipv6.tclass"],
        Encapsulation::RoceV1 => ["infiniband.grh.sgid", "infiniband.grh.dgid", "infiniband.grh.tclass"],
    };
    let mut outer =
        Vec::from_iter(network.into_iter().zip([route.source_ip, route.dest_ip, route.traffic_class.into()]));
    let (checksum_good, from_bth) = (1, (packet.icrc_offset() + 4 - packet.bth_offset()) as u128);
    outer.push(match route.encapsulation {
        Encapsulation::Ipv4 => ("ip.checksum.status", checksum_good),
        Encapsulation::Ipv6 => ("ipv6.plen", 8 + from_bth),
        Encapsulation::RoceV1 => ("infiniband.grh.paylen", from_bth),
    });
    outer.extend(packet.has_vlan().then_some(("vlan.id", route.vlan.into())));

    let mut transport: Vec<(_, u64)> = vec![
        ("bth.opcode", ours.opcode.into()),
        ("bth.padcnt", payload.len().wrapping_neg() as u64 % 4),
        ("bth.destqp", ours.dest_qp.into()),
        ("bth.psn", ours.psn.get().into()),
    ];
    let target = [("reth.va", ours.va), ("reth.r_key", ours.rkey.into())];
    for extension in opcode::extensions(ours.opcode) {
        transport.extend(match extension {
            Extension::Deth => vec![("deth.q_key", ours.qkey.into()), ("deth.srcqp", ours.source_qp.into())],
            Extension::Reth => [&target[..], &[("reth.dmalen", ours.dma_length.into())]].concat(),
            Extension::AtomicEth => {
                [target, [("atomiceth.swapdt", ours.operand), ("atomiceth.cmpdt", ours.compare)]].concat()
            }
            Extension::Aeth => vec![("aeth.syndrome", ours.syndrome.into()), ("aeth.msn", ours.msn.into())],
            Extension::AtomicAckEth => vec![("atomicacketh.origremdt", ours.operand)],
            Extension::Immediate => vec![("immdt", ours.immediate.into())],
            Extension::Ieth => vec![("ieth", ours.immediate.into())],
            Extension::CnpReserved => vec![],
        });
    }
    let transport = transport.into_iter().map(|(name, value)| (format!("infiniband.{name}"), value.into()));
    outer.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(transport).collect()
}

fn tshark_value(name: &str, text: &str) -> u128 {
    match (text.parse(), text.strip_prefix("0x")) {
        (Ok(IpAddr::V4(address)), _) => address.to_ipv6_mapped().to_bits(),
        (Ok(IpAddr::V6(address)), _) => address.to_bits(),
        (_, Some(hex)) => u128::from_str_radix(hex, 16).unwrap(),
        _ if matches!(name, "infiniband.immdt" | "infiniband.ieth") => u128::from_str_radix(text, 16).unwrap(),
        _ => text.parse().unwrap(),
    }
}

#[test]
fn tshark_reads_the_fields_that_we_do() {
    let desk = Desk::new();
    let frames = record(&desk);
    let expected = Vec::from_iter(frames.iter().map(|frame| fields_of(frame)));
    let names = BTreeSet::from_iter(expected.iter().flat_map(BTreeMap::keys));
    let mut tshark = Command::new("tshark");
    tshark.args(["-n", "-o", "ip.check_checksum:TRUE", "-T", "fields", "-E", "occurrence=f", "-r"]);
    tshark.arg(desk.path("traffic.pcapng")).args(names.iter().flat_map(|name| ["-e", name]));
    let (lines, _) = finish(&mut tshark, 0);
    assert_eq!(lines.lines().count(), frames.len());

    for (line, ours) in lines.lines().zip(&expected) {
        // tshark may take a random payload for a tunnelled packet, and find outer headers in it.
        let found = names
            .iter()
            .zip(line.split('\t'))
            .filter(|&(&name, text)| !text.is_empty() && (name.starts_with("infiniband.") || ours.contains_key(name)));
        assert_eq!(&BTreeMap::from_iter(found.map(|(&name, text)| (name.clone(), tshark_value(name, text)))), ours);
    }

    let packets = || frames.iter().filter_map(|frame| packet_in(frame));
    let opcodes = BTreeSet::from_iter(packets().map(|packet| packet.base_headers().opcode));
    assert_eq!(opcodes, (0..=u8::MAX).filter(|&code| opcode::name(code) != "UNKNOWN").collect());
    let data = packets().filter(|packet| packet.base_headers().opcode != opcode::CNP);
    let form = |packet: Packet| {
        (packet.base_headers().opcode & opcode::SERVICE, packet.encapsulation() as u8, packet.has_vlan())
    };
    assert_eq!(BTreeSet::from_iter(data.map(form)).len(), SERVICES.len() * ENCAPSULATIONS.len() * 2);
}

#[test]
fn scapy_agrees_with_every_icrc_but_the_damaged_ones() {
    let desk = Desk::new();
    let mut frames = record(&desk);
    let encapsulation = |frame: &[u8]| packet_in(frame).map(|packet| packet.encapsulation());
    frames.retain(|frame| encapsulation(frame).is_some_and(|form| form != Encapsulation::RoceV1));
    let good = frames.len();
    for version in [Encapsulation::Ipv4, Encapsulation::Ipv6] {
        let mut damaged = frames.iter().find(|frame| encapsulation(frame) == Some(version)).unwrap().clone();
        let psn = Packet::locate(&damaged).unwrap().bth_offset() + 11;
        damaged[psn] ^= 1;
        frames.push(damaged);
    }
    desk.write_capture("damaged.pcapng", &frames);

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scapy_icrc.py");
    let (lines, _) = finish(Command::new("python3").arg(script).arg(desk.path("damaged.pcapng")), 0);
    let verdict = |number| format!("{number} {}\n", if number <= good { "good" } else { "bad" });
    assert_eq!(lines, String::from_iter((1..=frames.len()).map(verdict)));
}

#[test]
fn replay_executes_it_with_no_difference() {
    let desk = Desk::new();
    let frames = record(&desk);
    let (text, _) = finish(&mut desk.command("replay traffic.pcapng"), 0);
    assert!(text.contains("our replies match the captured ones"), "{text}");

    let result = desk.json("replay traffic.pcapng", 0);
    let opcodes = frames.iter().filter_map(|frame| packet_in(frame)).map(|packet| packet.base_headers().opcode);
    assert_eq!(result["executed"], opcodes.filter(|&code| code != opcode::CNP && !opcode::is_response(code)).count());
    let connections = result["connections"].as_array().unwrap();
    // A UD QP hears on any of its NIC's addresses, and each is a connection.
    let packets =
        frames.iter().filter_map(|frame| packet_in(frame)).map(|packet| (packet.route(), packet.base_headers()));
    let datagrams = packets.filter(|(_, headers)| headers.opcode & opcode::SERVICE == opcode::UD);
    let listeners = BTreeSet::from_iter(datagrams.map(|(route, headers)| (route.dest_ip, headers.dest_qp)));
    assert_eq!(connections.len(), (SERVICES.len() - 1) * ENCAPSULATIONS.len() * 4 + listeners.len());
    for connection in connections {
        assert_eq!(connection["requester_qpn"].is_null(), connection["service"] == "UC", "{connection}");
        assert_eq!(connection["difference_count"], 0, "{connection}");
    }
}

//! Writes the connections of a first `--dut` file, from the names of a top module's ports.

use super::buses::{Bus, plain};
use super::{Dut, Kind};
use roce_verilator::Declaration;
use std::fmt::Write;

const ENDS: &str = r#"
[nic]
mac = "02:00:00:00:00:01"
ip = "192.0.2.1"
qpn = 0x11

[peer]
mac = "02:00:00:00:00:02"
ip = "192.0.2.2"
qpn = 0x22
rkey = 0x2222
address = 0x2000_0000

# Make the NIC send, and say how many messages it will.
[script]
messages = 1
steps = [
  # { write = { address = 0x10, value = 1 } },
  # { set = { start = 1 } },
]
"#;

/// The prefix of each port of this direction whose name ends in one of `endings`.
fn prefixes<'a>(ports: &'a [Declaration], is_input: bool, endings: &[&str]) -> Vec<&'a str> {
    let prefix = |port: &'a Declaration| {
        let ending = endings.iter().find(|ending| plain(&port.name).ends_with(*ending))?;
        Some(port.name[..port.name.to_ascii_lowercase().rfind(ending)?].trim_end_matches('_'))
    };
    ports.iter().filter(|port| port.is_input == is_input).filter_map(prefix).collect()
}

/// Those that seem to face the MAC come first.
fn streams(ports: &[Declaration], is_input: bool) -> Vec<&str> {
    let mut streams = prefixes(ports, is_input, &["tlast", "last"]);
    streams.retain(|prefix| prefixes(ports, is_input, &["tdata", "data"]).contains(prefix));
    // AXI4's data channels look like streams.
    streams.retain(|prefix| {
        let bus = prefix.strip_suffix(['r', 'w', 'R', 'W']).map(|bus| bus.trim_end_matches('_'));
        bus.is_none_or(|bus| !prefixes(ports, false, &["arvalid", "awvalid"]).contains(&bus))
    });
    let has = |prefix: &str, words: &[&str]| words.iter().any(|word| plain(prefix).contains(word));
    streams.sort_by_key(|prefix| (has(prefix, &["side", "host"]), !has(prefix, &["mac", "eth", "net", "tx", "rx"])));
    streams
}

fn guess_kind(ports: &[Declaration]) -> Kind {
    let has = |text| ports.iter().any(|port| plain(&port.name).contains(text));
    match (streams(ports, true).len(), streams(ports, false).len()) {
        _ if has("traceevents") || has("siderxtdata") => Kind::RoceNic,
        _ if has("awvalid") || has("arvalid") => Kind::Nic,
        (1, 0) => Kind::Parser,
        (1, 1) => Kind::IcrcInsert,
        _ => Kind::Nic,
    }
}

fn guess_buses(ports: &[Declaration], kind: Kind) -> impl Iterator<Item = (String, String)> {
    let ([inward, outward], axi) = ([true, false].map(|it| streams(ports, it)), ["awvalid", "arvalid"]);
    Bus::of(kind).into_iter().filter_map(move |bus| {
        let prefix = match bus.name {
            "in" | "rx" => inward.first().copied(),
            "out" | "tx" => outward.first().copied(),
            "host_in" | "side_tx" => inward.get(1).copied(),
            "host_out" | "side_rx" => outward.get(1).copied(),
            "m_axi" | "s_axil" => prefixes(ports, bus.name == "s_axil", &axi).first().copied(),
            _ => None,
        };
        Some((bus.name.to_owned(), prefix?.to_owned()))
    })
}

/// Gives the design's kind, and the text that follows the keys which say where its sources are.
pub fn first_file(ports: &[Declaration], kind: Option<Kind>) -> (Kind, String) {
    let kind = kind.unwrap_or_else(|| guess_kind(ports));
    let single = |words: [&'static str; 2]| {
        let is_like = move |port: &&Declaration| words.iter().any(|word| plain(&port.name).contains(word));
        ports.iter().filter(|port| port.is_input && port.width == 1).filter(is_like).map(|port| &*port.name)
    };
    let clocks = Vec::from_iter(single(["clk", "clock"]));
    let resets = Vec::from_iter(single(["rst", "reset"]).filter(|name| !clocks.contains(name)));
    let mut text = format!("clocks = {clocks:?}\n");
    if kind == Kind::RoceNic && !ports.iter().any(|port| plain(&port.name).contains("traceevents")) {
        text += "trace = false\n";
    }
    text += "\n[resets]\n";
    for name in &resets {
        let is_low = ["rstn", "resetn", "rstb", "resetb", "nrst", "nreset"].iter().any(|it| plain(name).contains(it));
        let _ = writeln!(text, "{name} = \"{}\"", if is_low { "low" } else { "high" });
    }
    let dut = Dut { kind, buses: guess_buses(ports, kind).collect(), ..Dut::default() };
    text += "\n[buses]\n";
    dut.buses.iter().for_each(|(bus, prefix)| _ = writeln!(text, "{bus} = {prefix:?}"));

    text += "\n# Inputs that no bus drives.\n[tie]\n";
    let on_buses = dut.ports_on_buses(ports);
    let is_driven = |name| clocks.contains(&name) || resets.contains(&name) || on_buses.contains(&name);
    let loose = ports.iter().filter(|port| port.is_input && !is_driven(&*port.name));
    loose.for_each(|port| _ = writeln!(text, "{} = 0", port.name));

    text += match kind {
        Kind::RoceNic => "",
        Kind::IcrcInsert => "\n[features]\nencapsulations = [\"ipv4\"]\n",
        Kind::IcrcCheck => "\n# Name the signals of its verdict.\n[bind.icrc_check]\nvalid = \"valid\"\nok = \"ok\"\n",
        Kind::Parser => "\n# Name the signals of its fields.\n[bind.parser]\nvalid = \"valid\"\npsn = \"psn\"\n",
        Kind::Nic => "\n[features]\nsends = [\"write\"]\nmtu = 4096\n",
    };
    (kind, text + if kind == Kind::Nic { ENDS } else { "" })
}

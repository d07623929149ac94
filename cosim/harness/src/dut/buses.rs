//! The buses that each kind of design has, signal by signal.

use super::Kind;
use roce_layout::{CONTEXT_BYTES, CommitTrace, FetchTrace, Field, KeyTrace, LookupTrace, ParsedFrame};

#[derive(Clone, Copy)]
pub(super) enum Width {
    Exactly(usize),
    UpTo(usize),
    /// Any whole number of bytes up to 1,024 bits, and a bit for each of those bytes.
    Data,
    Lanes,
}

/// What stands in for a port that the design lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Absent {
    Refused,
    Reads(u64),
    /// The size of a transfer as wide as the bus.
    FullSize,
}

#[derive(Clone, Copy)]
pub(super) struct Signal {
    pub name: &'static str,
    /// Of the design.
    pub is_input: bool,
    pub width: Width,
    pub absent: Absent,
}

pub(super) struct Bus {
    pub name: &'static str,
    pub is_needed: bool,
    /// A design may lack a whole group, such as the writing half of AXI, but not all of them.
    pub groups: Vec<Vec<Signal>>,
}

/// Inputs that no bus drives, with the value of each of their bits.
pub(super) const SIDEBANDS: [(&str, bool); 9] = [
    ("wstrb", true),
    ("tstrb", true),
    ("awprot", false),
    ("arprot", false),
    ("tid", false),
    ("tdest", false),
    ("tuser", false),
    ("buser", false),
    ("ruser", false),
];

use Absent::{FullSize, Reads, Refused};
use Width::{Data, Exactly, Lanes, UpTo};

const BIT: Width = Exactly(1);

fn signals(is_input: bool, list: &[(&'static str, Width, Absent)]) -> Vec<Signal> {
    list.iter().map(|&(name, width, absent)| Signal { name, is_input, width, absent }).collect()
}

fn group(inputs: &[(&'static str, Width, Absent)], outputs: &[(&'static str, Width, Absent)]) -> Vec<Signal> {
    [signals(true, inputs), signals(false, outputs)].concat()
}

fn stream(name: &'static str, is_input: bool, is_needed: bool) -> Bus {
    let forward =
        [("tdata", Data, Refused), ("tvalid", BIT, Refused), ("tkeep", Lanes, Refused), ("tlast", BIT, Refused)];
    let error = signals(true, if name == "rx" { &[("tuser", UpTo(64), Reads(0))] } else { &[] });
    let all = [signals(is_input, &forward), signals(!is_input, &[("tready", BIT, Reads(1))]), error].concat();
    Bus { name, is_needed, groups: vec![all] }
}

fn memory(is_needed: bool) -> Bus {
    let (id, response) = (UpTo(8), Exactly(2));
    let address = |[valid, id_name, address, length, size, burst]: [&'static str; 6]| {
        let list = [
            (valid, BIT, Refused),
            (id_name, id, Reads(0)),
            (address, UpTo(64), Refused),
            (length, UpTo(8), Reads(0)),
            (size, Exactly(3), FullSize),
            (burst, Exactly(2), Reads(1)),
        ];
        signals(false, &list)
    };
    let reading = group(
        &[
            ("rdata", Data, Refused),
            ("arready", BIT, Refused),
            ("rvalid", BIT, Refused),
            ("rid", id, Reads(0)),
            ("rlast", BIT, Reads(0)),
            ("rresp", response, Reads(0)),
        ],
        &[("rready", BIT, Reads(1))],
    );
    let writing = [
        signals(false, &[("wdata", Data, Refused), ("wstrb", Lanes, Refused)]),
        group(
            &[
                ("awready", BIT, Refused),
                ("wready", BIT, Refused),
                ("bvalid", BIT, Reads(0)),
                ("bid", id, Reads(0)),
                ("bresp", response, Reads(0)),
            ],
            &[("wvalid", BIT, Refused), ("wlast", BIT, Reads(1)), ("bready", BIT, Reads(1))],
        ),
        address(["awvalid", "awid", "awaddr", "awlen", "awsize", "awburst"]),
    ];
    let reading = [reading, address(["arvalid", "arid", "araddr", "arlen", "arsize", "arburst"])];
    Bus { name: "m_axi", is_needed, groups: vec![reading.concat(), writing.concat()] }
}

fn registers(is_needed: bool) -> Bus {
    let (address, word, response) = (UpTo(32), Exactly(32), Exactly(2));
    let writing = group(
        &[
            ("awvalid", BIT, Refused),
            ("awaddr", address, Refused),
            ("wvalid", BIT, Refused),
            ("wdata", word, Refused),
            ("bready", BIT, Refused),
        ],
        &[("awready", BIT, Refused), ("wready", BIT, Refused), ("bvalid", BIT, Refused), ("bresp", response, Reads(0))],
    );
    let reading = group(
        &[("arvalid", BIT, Refused), ("araddr", address, Refused), ("rready", BIT, Refused)],
        &[("arready", BIT, Refused), ("rvalid", BIT, Refused), ("rdata", word, Refused), ("rresp", response, Reads(0))],
    );
    Bus { name: "s_axil", is_needed, groups: vec![writing, reading] }
}

fn trace() -> Bus {
    let record = |fields: &[Field]| Exactly(fields.iter().map(|field| field.low + field.width).max().unwrap_or(1));
    let ports = [
        ("events", Exactly(32)),
        ("frame", record(ParsedFrame::FIELDS)),
        ("lookup", record(LookupTrace::FIELDS)),
        ("commit", record(CommitTrace::FIELDS)),
        ("context", Exactly(8 * CONTEXT_BYTES)),
        ("rx_key", record(KeyTrace::FIELDS)),
        ("tx_key", record(KeyTrace::FIELDS)),
        ("tx_fetch", record(FetchTrace::FIELDS)),
        ("tx_icrc", Exactly(32)),
    ];
    Bus { name: "trace", is_needed: true, groups: vec![signals(false, &ports.map(|(name, it)| (name, it, Refused)))] }
}

impl Bus {
    pub fn of(kind: Kind) -> Vec<Self> {
        match kind {
            Kind::IcrcInsert => vec![stream("in", true, true), stream("out", false, true)],
            Kind::IcrcCheck | Kind::Parser => vec![stream("in", true, true), stream("out", false, false)],
            Kind::Nic => vec![
                stream("tx", false, true),
                stream("rx", true, false),
                stream("host_in", true, false),
                stream("host_out", false, false),
                memory(false),
                registers(false),
            ],
            Kind::RoceNic => vec![
                stream("tx", false, true),
                stream("rx", true, true),
                stream("side_tx", true, true),
                stream("side_rx", false, true),
                memory(true),
                registers(true),
                Self { name: "interrupt", is_needed: true, groups: vec![signals(false, &[("", BIT, Refused)])] },
                trace(),
            ],
        }
    }

    /// What `[ports]` calls a signal. The bench's name for it ends with its direction too.
    pub fn key(&self, signal: &Signal) -> String {
        format!("{}_{}", self.name, signal.name).trim_end_matches('_').to_owned()
    }
}

/// A port's name without its case, its underscores, and a mark of its direction.
pub(super) fn plain(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let name = ["_i", "_o"].iter().find_map(|mark| name.strip_suffix(mark)).unwrap_or(&name);
    ["i_", "o_"].iter().find_map(|mark| name.strip_prefix(mark)).unwrap_or(name).replace('_', "")
}

//! Transactions inside a foreign design, which a bound module reports, against what the pins predict.

use super::{Binding, Dut, Kind, nearest};
use crate::scenario::Junk;
use crate::story::{Comparison, Row};
use crate::{Block, Checked};
use roce_input::Table;
use roce_layout::{FrameVerdict, ParsedFrame};
use roce_verilator::Record;
use roce_wire::opcode::{self, Extension};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};
use std::fmt::{self, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Boundary {
    Parser,
    IcrcCheck,
    IcrcInsert,
    QpCache,
    Dma,
    FlowControl,
    Completion,
}

impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Boundary {
    /// Each with the fewest bits that its signal may have.
    fn fields(self) -> Vec<(&'static str, usize)> {
        match self {
            Self::Parser => ParsedFrame::FIELDS.iter().map(|field| (field.name, field.width)).collect(),
            Self::IcrcCheck => vec![("ok", 1)],
            Self::IcrcInsert => vec![("icrc", 32)],
            Self::QpCache => vec![("qpn", 24), ("expected_psn", 24), ("msn", 24)],
            Self::Dma => vec![("address", 16), ("length", 9)],
            Self::FlowControl => vec![("enable", 8), ("quanta", 16)],
            Self::Completion => vec![("length", 8), ("ok", 1)],
        }
    }

    fn block(self) -> Block {
        match self {
            Self::Parser => Block::Parser,
            Self::IcrcCheck | Self::IcrcInsert => Block::Icrc,
            Self::QpCache => Block::QpCache,
            Self::Dma => Block::Dma,
            Self::FlowControl => Block::FlowControl,
            Self::Completion => Block::Completion,
        }
    }

    fn count(self, checked: &mut Checked) {
        *match self {
            Self::Parser => &mut checked.parser,
            Self::IcrcCheck | Self::IcrcInsert => &mut checked.icrc,
            Self::QpCache => &mut checked.qp_cache,
            Self::Dma => &mut checked.dma,
            Self::FlowControl => &mut checked.flow_control,
            Self::Completion => &mut checked.completion,
        } += 1;
    }
}

impl Binding {
    /// Each with `!` if it has that.
    fn conditions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.valid.split("&&").map(str::trim).map(|term| term.split_at(usize::from(term.starts_with('!'))))
    }

    /// Each with its key.
    fn signals(&self) -> impl Iterator<Item = (&str, &str)> {
        let fields = self.fields.iter().map(|(field, path)| (&**field, &**path));
        let clock = self.clock.iter().map(|path| ("clock", &**path));
        self.conditions().map(|(_, path)| ("valid", path)).chain(clock).chain(fields)
    }
}

impl Dut {
    pub(super) fn check_bindings(&self) -> roce_input::Checked {
        let root = Table(String::new());
        let own = match self.kind {
            Kind::Parser => Some(Boundary::Parser),
            Kind::IcrcCheck => Some(Boundary::IcrcCheck),
            _ => None,
        };
        if let Some(own) = own.filter(|own| !self.bind.contains_key(own)) {
            return Err(root.invalid("bind", format!("needs a table [bind.{own}], to say where the results are")));
        }
        for (boundary, binding) in &self.bind {
            let (table, fields) = (Table(format!("bind.{boundary}.")), boundary.fields());
            let is_input = matches!(boundary, Boundary::Parser | Boundary::IcrcCheck);
            let is_seen = self.kind == Kind::Nic || (own.is_some() && is_input);
            root.require(is_seen, &format!("bind.{boundary}"), "is not a boundary of this kind")?;
            table.require(!binding.fields.is_empty(), "valid", "has no field beside it to compare")?;
            for (key, path) in binding.signals() {
                let is_field = !binding.fields.contains_key(key) || fields.iter().any(|(name, _)| *name == key);
                let cause = format!("is no field; the nearest is `{}`", nearest(key, fields.iter().map(|it| it.0)));
                table.require(is_field, key, cause)?;
                let is_path = path.chars().all(|it| it.is_ascii_alphanumeric() || "_$.[]:".contains(it));
                table.require(is_path && !path.is_empty(), key, "must name a signal, such as `u_rx.header[23:0]`")?;
            }
        }
        Ok(())
    }

    fn probes(&self) -> impl Iterator<Item = (Boundary, &Binding, &str, &str)> {
        let all =
            self.bind.iter().map(|(&boundary, binding)| binding.fields.iter().map(move |it| (boundary, binding, it)));
        all.flatten().map(|(boundary, binding, (field, path))| (boundary, binding, &**field, &**path))
    }

    /// The SystemVerilog that binds its boundaries, to follow its sources.
    pub fn bindings(&self) -> String {
        if self.bind.is_empty() {
            return String::new();
        }
        let top = &self.top;
        let mut text = "\n`line 1 \"[bind]\" 0\nmodule cosim_probes;\n\
                        import \"DPI-C\" function void cosim_record(input int probe, input int width, input longint value);\n"
            .to_owned();
        for (probe, (_, binding, _, path)) in self.probes().enumerate() {
            let valid =
                Vec::from_iter(binding.conditions().map(|(not, path)| format!("{not}{top}.{path}"))).join(" && ");
            let clock = binding.clock.as_ref().unwrap_or(&self.clocks[0]);
            let record = format!("cosim_record({probe}, $bits({top}.{path}), 64'($unsigned({top}.{path})))");
            let _ = writeln!(text, "always @(posedge {top}.{clock}) if ({valid}) {record};");
        }
        text + &format!("endmodule\nbind {top} cosim_probes cosim_probes ();\n")
    }

    /// The key of a bound signal that Verilator's `complaint` says does not exist, with the nearest of `ports`.
    pub fn unknown_signal<'a>(
        &self,
        complaint: &str,
        ports: impl IntoIterator<Item = &'a str>,
    ) -> Option<roce_input::Invalid> {
        let name = complaint.split_once("Can't find definition of")?.1.split('\'').nth(1)?.rsplit('.').next()?;
        let mut signals =
            self.bind.iter().flat_map(|(boundary, binding)| binding.signals().map(move |it| (boundary, it)));
        let (boundary, (key, _)) = signals.find(|(_, (_, path))| path.split(['.', '[']).any(|step| step == name))?;
        let cause = format!("names `{name}`, which does not exist; the nearest port is `{}`", nearest(name, ports));
        Some(Table(format!("bind.{boundary}.")).invalid(key, cause))
    }

    fn binds(&self, boundary: Boundary, field: &str) -> bool {
        self.bind.get(&boundary).is_some_and(|binding| binding.fields.contains_key(field))
    }

    /// The faults that a block's bound signals can tell of.
    pub(super) fn reported_faults(&self) -> Vec<Junk> {
        use Junk::*;
        let parses = |field| self.binds(Boundary::Parser, field);
        if parses("verdict") {
            return vec![NotRoce, Truncated, BadIcrc, BadIpHeader, BadLength, BadVersion, ForeignAddress];
        }
        let checks = parses("icrc_ok") || self.bind.contains_key(&Boundary::IcrcCheck);
        let sorts = parses("is_roce") && self.features.starts_at == super::Start::Ethernet;
        checks.then_some(BadIcrc).into_iter().chain(sorts.then_some(NotRoce)).collect()
    }
}

type Values = Vec<(&'static str, u64)>;

/// A transaction that the pins predict, because of the frame with this number.
struct Expected {
    frame: usize,
    values: Values,
}

#[derive(Default)]
struct Queue {
    expected: VecDeque<Expected>,
    /// Each field with its width and value.
    seen: VecDeque<Vec<(&'static str, u32, u64)>>,
    /// A transaction may come before the frame that predicts it has ended.
    may_lead: bool,
}

pub(super) enum Trouble {
    /// The file is wrong.
    TooNarrow(String),
    Mismatch {
        block: Block,
        frame: Option<usize>,
        message: String,
        comparison: Option<Comparison>,
    },
}

pub(super) struct Boundaries {
    probes: Vec<(Boundary, &'static str, usize)>,
    queues: BTreeMap<Boundary, Queue>,
    parses_all: bool,
}

/// Whether a parsed field means anything in this frame.
fn holds(frame: &ParsedFrame, field: &str) -> bool {
    use Extension::*;
    let has = |wanted: &[Extension]| opcode::extensions(frame.opcode).iter().any(|it| wanted.contains(it));
    match field {
        "verdict" | "is_roce" => true,
        "icrc_ok" => frame.is_roce,
        _ if !matches!(frame.verdict, FrameVerdict::Accepted | FrameVerdict::ForeignAddress) => false,
        "va" => has(&[Reth, AtomicEth]),
        "rkey" => has(&[Reth, AtomicEth, Deth]),
        "dma_length" => has(&[Reth]),
        "syndrome" => has(&[Aeth]),
        "msn" => has(&[Aeth, Deth]),
        "immediate" => has(&[Immediate, Ieth]),
        "operand" => has(&[AtomicEth, AtomicAckEth]),
        "compare" => has(&[AtomicEth]),
        "pcp" => frame.has_vlan,
        _ => true,
    }
}

impl Boundaries {
    pub fn new(dut: &Dut) -> Self {
        let probe = |(boundary, _, field, _): (Boundary, _, &str, _)| {
            boundary.fields().into_iter().find(|(name, _)| *name == field).map(|(name, bits)| (boundary, name, bits))
        };
        let mut boundaries = Self {
            probes: dut.probes().filter_map(probe).collect(),
            queues: dut.bind.keys().map(|&boundary| (boundary, Queue::default())).collect(),
            parses_all: dut.binds(Boundary::Parser, "verdict") || dut.binds(Boundary::Parser, "is_roce"),
        };
        boundaries.let_lead(Boundary::IcrcInsert);
        boundaries
    }

    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    pub fn let_lead(&mut self, boundary: Boundary) {
        self.queues.entry(boundary).and_modify(|queue| queue.may_lead = true);
    }

    pub fn expect(&mut self, boundary: Boundary, frame: usize, values: impl IntoIterator<Item = (&'static str, u64)>) {
        if let Some(queue) = self.queues.get_mut(&boundary) {
            queue.expected.push_back(Expected { frame, values: values.into_iter().collect() });
        }
    }

    /// For a frame that starts to arrive.
    pub fn expect_parsed(&mut self, frame: usize, parsed: &ParsedFrame) {
        if parsed.is_roce || self.parses_all {
            let (record, fields) = (parsed.pack(), ParsedFrame::FIELDS.iter().filter(|it| holds(parsed, it.name)));
            self.expect(Boundary::Parser, frame, fields.map(|field| (field.name, field.number_in(&record))));
        }
        if parsed.is_roce {
            self.expect(Boundary::IcrcCheck, frame, [("ok", parsed.icrc_ok.into())]);
        }
    }

    /// Takes the records of one clock edge, and compares all that can be.
    pub fn observe(&mut self, records: &[Record], checked: &mut Checked) -> Result<(), Box<Trouble>> {
        for (&boundary, queue) in &mut self.queues {
            let mut seen = Vec::new();
            for &Record { probe, width, value } in records {
                let Some(&(_, field, least)) = self.probes.get(probe as usize).filter(|it| it.0 == boundary) else {
                    continue;
                };
                if (width as usize) < least || width > 64 {
                    let cause = format!("`bind.{boundary}.{field}` has {width} bits, but needs {least} to 64");
                    return Err(Trouble::TooNarrow(cause).into());
                }
                seen.push((field, width, value));
            }
            queue.seen.extend((!seen.is_empty()).then_some(seen));
            while let Some(seen) = queue.seen.pop_front_if(|_| !queue.expected.is_empty() || !queue.may_lead) {
                compare(boundary, queue.expected.pop_front(), &seen)?;
                boundary.count(checked);
            }
        }
        Ok(())
    }

    /// The first that is still to come, with its block and its frame.
    pub fn awaited(&self) -> Option<(Block, Option<usize>, String)> {
        self.queues.iter().find_map(|(boundary, queue)| {
            let frame = queue.expected.front().map(|expected| expected.frame);
            let what = match frame {
                Some(frame) => format!("a transaction at `bind.{boundary}` for frame {frame}"),
                None => queue.seen.front().map(|_| format!("the frame of a transaction at `bind.{boundary}`"))?,
            };
            Some((boundary.block(), frame, what))
        })
    }
}

fn compare(boundary: Boundary, expected: Option<Expected>, seen: &[(&str, u32, u64)]) -> Result<(), Box<Trouble>> {
    let block = boundary.block();
    let Some(Expected { frame, values }) = expected else {
        let message = format!("`bind.{boundary}` shows a transaction that no frame so far calls for");
        return Err(Trouble::Mismatch { block, frame: None, message, comparison: None }.into());
    };
    let pairs = values.iter().filter_map(|&(name, model)| {
        let &(_, width, rtl) = seen.iter().find(|(field, ..)| *field == name)?;
        Some((name, model & (u64::MAX >> (64 - width)), rtl))
    });
    let row = |(name, model, rtl)| Row::new(name, format_args!("{model:#x}"), format_args!("{rtl:#x}"));
    let Some(differing) = pairs.clone().find(|(_, model, rtl)| model != rtl).map(row) else { return Ok(()) };
    let message = format!("frame {frame}: its transaction at `bind.{boundary}` {differing}");
    let comparison = Some(Comparison { differing, neighbours: pairs.map(row).collect() });
    Err(Trouble::Mismatch { block, frame: Some(frame), message, comparison }.into())
}

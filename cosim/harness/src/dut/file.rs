//! The file that `--dut` names.

use super::pin_judge::OWN_RULES;
use super::{Boundary, End, Features, Script, nearest};
use roce_check::Rule;
use roce_input::{Checked, Document, InputError, Invalid, Table};
use roce_verilator::FileList;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The layout of the trace port that this program reads.
const TRACE_VERSION: u32 = 2;
const WHAT: &str = "a description of RTL";
/// Their values name files, ports or signals.
const VERBATIM: [&str; 10] =
    ["top", "sources", "file_list", "include_dirs", "defines", "clocks", "port", "buses", "ports", "reason"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dut {
    pub kind: Kind,
    pub top: String,
    /// Paths start from the file's folder.
    pub file_list: Option<PathBuf>,
    pub sources: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub language: Language,
    pub clocks: Vec<String>,
    pub trace: bool,
    pub trace_version: u32,
    /// Cycles in which nothing may happen before a trial fails.
    pub patience: u64,
    pub parameters: BTreeMap<String, u64>,
    /// The values of our NIC's parameters that the top module lacks.
    pub assume: BTreeMap<String, u64>,
    pub other_clocks: Vec<OtherClock>,
    pub resets: BTreeMap<String, Polarity>,
    pub tie: BTreeMap<String, Level>,
    /// The prefix of each of our buses, and single ports that do not follow it.
    pub buses: BTreeMap<String, String>,
    pub ports: BTreeMap<String, String>,
    pub bind: BTreeMap<Boundary, Binding>,
    pub features: Features,
    pub nic: Option<End>,
    pub peer: Option<End>,
    pub script: Script,
    pub waiver: Vec<Waiver>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    IcrcInsert,
    IcrcCheck,
    Parser,
    /// A copy of ours.
    RoceNic,
    Nic,
}

/// That of files whose names end in `.v`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    SystemVerilog,
    Verilog,
}

/// The level that asserts a reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Polarity {
    Low,
    High,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OtherClock {
    pub port: String,
    pub period_ps: u64,
    #[serde(default)]
    pub buses: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub rule: String,
    pub reason: String,
}

/// The signals that show one boundary, by their paths from the top module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub clock: Option<String>,
    /// Signals joined by `&&`, each with `!` if it is active low.
    pub valid: String,
    #[serde(flatten)]
    pub fields: BTreeMap<String, String>,
}

/// A pin's value: a whole number, or a string with up to 32 hexadecimal digits after `0x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(pub u128);

impl Serialize for Level {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

impl<'de> Deserialize<'de> for Level {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a number that is not negative, or a string such as \"0xfe80_0001\"")]
        enum Written {
            Number(u64),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(number) => Ok(Self(number.into())),
            Written::Text(text) => {
                let digits = text.to_lowercase().replace('_', "");
                let number = digits.strip_prefix("0x").and_then(|digits| u128::from_str_radix(digits, 16).ok());
                number.map(Self).ok_or_else(|| de::Error::custom(format!("\"{text}\" is not 0x and up to 32 digits")))
            }
        }
    }
}

impl Default for Dut {
    fn default() -> Self {
        Self {
            kind: Kind::RoceNic,
            top: String::new(),
            file_list: None,
            sources: Vec::new(),
            include_dirs: Vec::new(),
            defines: Vec::new(),
            language: Language::SystemVerilog,
            clocks: vec!["clk_i".into()],
            trace: true,
            trace_version: TRACE_VERSION,
            patience: 200_000,
            parameters: BTreeMap::new(),
            assume: BTreeMap::new(),
            other_clocks: Vec::new(),
            resets: [("rst_ni".into(), Polarity::Low)].into(),
            tie: BTreeMap::new(),
            buses: BTreeMap::new(),
            ports: BTreeMap::new(),
            bind: BTreeMap::new(),
            features: Features::default(),
            nic: None,
            peer: None,
            script: Script::default(),
            waiver: Vec::new(),
        }
    }
}

impl OtherClock {
    pub(crate) fn carries(&self, bus: &str) -> bool {
        self.buses.iter().any(|name| name.eq_ignore_ascii_case(bus))
    }
}

impl Dut {
    /// Parses and validates `text`. Errors name `origin` as its file.
    pub fn parse(origin: &str, text: &str) -> Result<Self, InputError> {
        let document = Document::parse(origin, WHAT, text)?;
        let dut: Self = document.read(&[&VERBATIM[..], &["bind"]].concat())?;
        dut.check().map_err(|invalid| document.locate(&invalid))?;
        Ok(dut)
    }

    /// Points at the line of the file that something found later is about.
    pub fn locate(origin: &str, text: &str, invalid: &Invalid) -> InputError {
        Document::parse(origin, WHAT, text).map_or_else(|error| error, |document| document.locate(invalid))
    }

    /// Whether it runs trials, and not our NIC's scenarios.
    pub fn is_foreign(&self) -> bool {
        self.kind != Kind::RoceNic
    }

    /// `folder` holds the file.
    pub fn files(&self, folder: &Path) -> Result<FileList, roce_verilator::Error> {
        let mut list = FileList::new(folder);
        list.has_plain_verilog = self.language == Language::Verilog;
        (list.include_folders, list.defines) = (self.include_dirs.clone(), self.defines.clone());
        self.file_list.iter().try_for_each(|path| list.read(path))?;
        list.sources.extend(self.sources.iter().cloned());
        Ok(list)
    }

    /// The NIC's end of the connection, and the peer's.
    pub fn ends(&self) -> [End; 2] {
        [(&self.nic, 1), (&self.peer, 2)].map(|(end, number)| end.clone().unwrap_or_else(|| End::usual(number)))
    }

    fn check(&self) -> Checked {
        let root = Table(String::new());
        let is_name = self.top.chars().all(|it| it.is_ascii_alphanumeric() || "_$".contains(it));
        root.require(is_name && !self.top.is_empty(), "top", "must name the top module")?;
        root.require(!self.sources.is_empty() || self.file_list.is_some(), "sources", "or `file_list` is needed")?;
        root.require(!self.clocks.is_empty(), "clocks", "is empty")?;
        root.within("patience", self.patience, 100..=1_000_000_000)?;
        let cause = format!("is {}, but this program reads version {TRACE_VERSION}", self.trace_version);
        root.require(self.trace_version == TRACE_VERSION, "trace_version", cause)?;
        let has_checker = self.kind == Kind::RoceNic && self.trace;
        for (table, clock) in root.list("other_clocks", &self.other_clocks) {
            table.within("period_ps", clock.period_ps, 2000..=40_000)?;
            let is_mac = clock.buses.len() == usize::from(clock.carries("rx")) + usize::from(clock.carries("tx"));
            table.require(is_mac, "buses", "may hold only \"rx\" and \"tx\"")?;
            table.require(clock.buses.is_empty() || !has_checker, "buses", "needs `trace = false`")?;
        }
        for bus in ["rx", "tx"] {
            let clocks = self.other_clocks.iter().filter(|clock| clock.carries(bus)).count();
            root.require(clocks <= 1, "other_clocks", format!("gives `{bus}` {clocks} clocks"))?;
        }
        let rules = Vec::from_iter(Rule::ALL.iter().map(Rule::to_string).chain(OWN_RULES.map(str::to_owned)));
        for (table, Waiver { rule, reason }) in root.list("waiver", &self.waiver) {
            let cause = format!("is no rule; the nearest is `{}`", nearest(rule, rules.iter().map(String::as_str)));
            table.require(rules.contains(rule), "rule", cause)?;
            table.require(!reason.trim().is_empty(), "reason", "is empty")?;
            let is_judged_by_rules = self.kind == Kind::Nic || (self.kind == Kind::RoceNic && !self.trace);
            table.require(is_judged_by_rules, "rule", "can be waived only for a NIC that is judged from its pins")?;
        }
        self.check_bindings()?;
        self.features.check(&Table("features.".into()), self.kind)?;
        let [nic, peer] = self.ends();
        nic.check(&Table("nic.".into()))?;
        peer.check(&Table("peer.".into()))?;
        self.script.check(&Table("script.".into()))
    }
}

//! The points that an RTL tree declares to be out of reach, each with its reason.

use anyhow::{Context, Result, ensure};
use glob::Pattern;
use roce_input::{Document, MOST_TOML_BYTES, Numbers};
use roce_verilator::{Point, PointKind};
use serde::Deserialize;
use std::path::Path;

const FILE: &str = "coverage_exclusions.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    exclude: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    file: Option<String>,
    /// Text on the lines whose blocks and branches are meant.
    #[serde(default)]
    lines: Vec<String>,
    #[serde(default)]
    signals: Vec<String>,
    bits: Option<Numbers>,
    reason: String,
}

pub struct Exclusions(Vec<(Entry, Pattern, Vec<Pattern>)>);

impl Exclusions {
    /// A tree without the file has none.
    pub fn read(root: &Path) -> Result<Self> {
        let (path, what) = (root.join(FILE), "a list of exclusions");
        let origin = path.to_string_lossy();
        let text =
            if path.exists() { roce_input::read_text(&path, what, "TOML", MOST_TOML_BYTES)? } else { String::new() };
        let file: File = Document::parse(&origin, what, &text)?.read(&["exclude"])?;
        let compile = |entry: Entry| {
            ensure!(!entry.reason.trim().is_empty(), "has an empty `reason`");
            ensure!(!entry.lines.is_empty() || !entry.signals.is_empty(), "names neither `lines` nor `signals`");
            let signals = entry.signals.iter().map(|signal| Pattern::new(signal)).collect::<Result<_, _>>()?;
            let file = Pattern::new(entry.file.as_deref().unwrap_or("*"))?;
            Ok((entry, file, signals))
        };
        let entries = file.exclude.into_iter().enumerate();
        entries
            .map(|(at, entry)| compile(entry).with_context(|| format!("{origin}: `exclude[{at}]`")))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// `source` is the point's line.
    pub fn reason(&self, point: &Point, source: &str) -> Option<&str> {
        let is_toggle = point.kind == PointKind::Toggle;
        if !is_toggle && source.split_whitespace().any(|word| word == "return") {
            return Some("Verilator puts the counter after the return");
        }
        let (signal, bit) = point.signal();
        let found = self.0.iter().find(|(entry, file, signals)| {
            let has_bit = entry.bits.as_ref().is_none_or(|bits| bits.contains(bit.unwrap_or(0)));
            let names_signal = || has_bit && signals.iter().any(|pattern| pattern.matches(&signal));
            let is_meant =
                if is_toggle { names_signal() } else { entry.lines.iter().any(|text| source.contains(text)) };
            is_meant && file.matches(&point.file)
        });
        found.map(|(entry, ..)| &*entry.reason)
    }
}

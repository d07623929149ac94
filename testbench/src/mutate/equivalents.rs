//! The mutants that an RTL tree declares to be no faults, each with its reason.

use crate::console::note;
use anyhow::{Result, ensure};
use roce_input::{Document, MOST_TOML_BYTES};
use roce_mutation::Mutant;
use serde::Deserialize;
use std::path::Path;

pub const FILE: &str = "equivalent_mutants.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Equivalents {
    mutant: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    /// For the file's readers.
    #[serde(default)]
    change: String,
    reason: String,
}

impl Equivalents {
    /// A tree without the file has none.
    pub fn read(root: &Path, mutants: &[Mutant]) -> Result<Self> {
        let (path, what) = (root.join(FILE), "a list of equivalent mutants");
        if !path.exists() {
            return Ok(Self::default());
        }
        let (origin, text) = (path.to_string_lossy(), roce_input::read_text(&path, what, "TOML", MOST_TOML_BYTES)?);
        let equivalents: Self = Document::parse(&origin, what, &text)?.read(&["change", "reason"])?;
        for Entry { id, change, reason } in &equivalents.mutant {
            ensure!(!reason.trim().is_empty(), "{origin}: mutant {id} has an empty `reason`");
            if !mutants.iter().any(|mutant| mutant.id == *id) {
                note(format!("warning: {origin}: the RTL no longer has mutant {id} {change}"));
            }
        }
        Ok(equivalents)
    }

    pub fn reason(&self, mutant: &Mutant) -> Option<&str> {
        self.mutant.iter().find(|entry| entry.id == mutant.id).map(|entry| &*entry.reason)
    }
}

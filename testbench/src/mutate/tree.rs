//! The sources of the RTL under test, and temporary copies of them that hold mutants.

use crate::console::note;
use crate::rtl::Rtl;
use anyhow::{Context, Result};
use roce_mutation::{Mutant, Source};
use std::fs;
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

const SWITCHES: &str = "cosim_mutants.sv";

pub struct Tree<'a> {
    pub sources: Vec<Source>,
    rtl: &'a Rtl,
}

impl<'a> Tree<'a> {
    pub fn read(rtl: &'a Rtl) -> Result<Self> {
        let read = |name: &Path| {
            let path = rtl.root.join(name);
            fs::read(&path).with_context(|| path.display().to_string())
        };
        let mut sources = Vec::new();
        for path in rtl.source.files() {
            if path.is_absolute() {
                note(format!("note: {} is not mutated, because its path is absolute", path.display()));
            } else if rtl.root.join(&path).is_file() {
                let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
                sources.push(Source::parse(&path.to_string_lossy(), read(&path)?));
            }
        }
        sources.sort_by(|one, other| one.name.cmp(&other.name));
        sources.dedup_by(|one, other| one.name == other.name);
        for source in &sources {
            if let [first, others @ ..] = &source.unreadable_lines()[..] {
                let others = if others.is_empty() { String::new() } else { format!(" or {} more", others.len()) };
                note(format!("warning: {}:{first}: cannot parse this line{others}, nor mutate there", source.name));
            }
        }
        Ok(Self { sources, rtl })
    }

    /// A copy that holds `mutants`, each behind its switch. It lasts as long as the folder.
    pub fn instrument(&self, mutants: &[&Mutant]) -> Result<(TempDir, Rtl)> {
        let folder = TempDir::with_prefix("roce-mutants-").context("cannot make a temporary folder")?;
        // Deep enough that no `../` leads out of the folder.
        let depth = self.sources.iter().map(|source| source.name.matches("..").count()).max().unwrap_or(0);
        let root = folder.path().join("rtl/".repeat(depth + 1));
        let write = |name: &str, bytes: &[u8]| {
            let path = root.join(name);
            let written = fs::create_dir_all(path.parent().unwrap_or(&root)).and_then(|()| fs::write(&path, bytes));
            written.with_context(|| path.display().to_string())
        };
        write(SWITCHES, roce_mutation::switches(mutants).as_bytes())?;
        for source in &self.sources {
            write(&source.name, &roce_mutation::instrument(source, mutants))?;
        }
        let rtl = self.rtl.copied_to(&root, Path::new(SWITCHES))?;
        Ok((folder, rtl))
    }
}

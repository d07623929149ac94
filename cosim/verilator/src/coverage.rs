//! Reads and merges the files in which Verilator counts coverage.

use crate::error::{At, Error};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointKind {
    /// A block of statements.
    Line,
    /// One arm of an `if`, written or implied.
    Branch,
    Toggle,
}

/// A place in the source, whatever instance and parameters it has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub kind: PointKind,
    /// Such as `else`, or a signal's bit.
    pub name: String,
    /// The lines of its statements, such as `3-5,9`.
    spans: String,
}

impl Point {
    pub fn lines(&self) -> impl Iterator<Item = usize> {
        let bounds = self.spans.split(',').map(|span| span.split_once('-').unwrap_or((span, span)));
        bounds.filter_map(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?)).flatten()
    }

    /// A toggle's signal without its indices, and its bit unless it has only one.
    pub fn signal(&self) -> (String, Option<u64>) {
        let name = self.name.split(':').next().unwrap_or_default();
        let bit = name.strip_suffix(']').and_then(|name| name.rsplit_once('[')?.1.parse().ok());
        (name.split(['[', ']']).step_by(2).collect(), bit)
    }

    /// From Verilator's list of `\x01name\x02value`.
    fn of(key: &str) -> Option<Self> {
        let field = |name| key.split('\x01').find_map(|field| field.strip_prefix(name)?.strip_prefix('\x02'));
        let kind = match field("page")?.split('/').next()? {
            "v_line" => PointKind::Line,
            "v_branch" => PointKind::Branch,
            "v_toggle" => PointKind::Toggle,
            _ => return None,
        };
        let (line, column) = (field("l")?.parse().ok()?, field("n")?.parse().ok()?);
        let [file, name, spans] = ["f", "o", "S"].map(|name| field(name).unwrap_or_default().to_owned());
        Some(Self { file, line, column, kind, name, spans })
    }
}

/// A library from `Toolchain::build_from` that counts coverage writes a file for each `Sim` dropped, given the plusarg
/// `+coverage_prefix=PATH`. Each file's name starts with that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CodeCoverage {
    /// By Verilator's key, which is parsed only once at the end.
    hits: HashMap<String, u64>,
}

impl CodeCoverage {
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let bytes = fs::read(path).at(path)?;
        let text = String::from_utf8_lossy(&bytes);
        for (key, count) in text.lines().filter_map(|line| line.strip_prefix("C '")?.rsplit_once("' ")) {
            let count = count.parse().unwrap_or(0);
            match self.hits.get_mut(key) {
                Some(hits) => *hits += count,
                None => drop(self.hits.insert(key.to_owned(), count)),
            }
        }
        Ok(())
    }

    pub fn add(&mut self, other: Self) {
        other.hits.into_iter().for_each(|(key, count)| *self.hits.entry(key).or_default() += count);
    }

    pub fn points(&self) -> BTreeMap<Point, u64> {
        let mut points = BTreeMap::new();
        for (point, hits) in self.hits.iter().filter_map(|(key, hits)| Point::of(key).zip(Some(hits))) {
            *points.entry(point).or_default() += hits;
        }
        points
    }
}

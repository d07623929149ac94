//! Line and toggle coverage of each source file, with its holes and exclusions.

use super::exclusions::Exclusions;
use anyhow::{Context, Result};
use roce_verilator::{Point, PointKind};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::iter::Sum;
use std::path::Path;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Score {
    /// Rounded down, so that only a full score shows as 100.
    pub percent: f64,
    pub hit: usize,
    pub all: usize,
    pub excluded: usize,
}

impl Score {
    pub fn new(hit: usize, all: usize, excluded: usize) -> Self {
        Self { percent: (1000 * hit).checked_div(all).unwrap_or(0) as f64 / 10.0, hit, all, excluded }
    }
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        scores.fold(Self::new(0, 0, 0), |a, b| Self::new(a.hit + b.hit, a.all + b.all, a.excluded + b.excluded))
    }
}

/// The points of one line that were never hit, and share a reason or lack one.
#[derive(Serialize)]
struct Hole {
    line: usize,
    source: String,
    is_toggle: bool,
    points: usize,
    names: Vec<String>,
    reason: Option<String>,
}

/// Gives each signal once, with its bits as runs: `count[3, 8..15]`.
fn names(points: &[&Point]) -> Vec<String> {
    let mut signals = BTreeMap::<_, BTreeSet<_>>::new();
    for (signal, bit) in points.iter().map(|point| point.signal()) {
        signals.entry(signal).or_default().extend(bit);
    }
    let name = |(signal, bits): (String, BTreeSet<u64>)| {
        let bits = Vec::from_iter(bits);
        let runs = bits.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{first}..{last}"),
            _ => run[0].to_string(),
        });
        if bits.is_empty() { signal } else { format!("{signal}[{}]", Vec::from_iter(runs).join(", ")) }
    };
    signals.into_iter().map(name).collect()
}

#[derive(Serialize)]
pub struct SourceFile {
    pub name: String,
    pub line: Score,
    pub toggle: Score,
    holes: Vec<Hole>,
    /// Without the excluded ones.
    #[serde(skip)]
    pub points: Vec<(Point, u64)>,
}

impl SourceFile {
    pub fn all(root: &Path, points: BTreeMap<Point, u64>, exclusions: &Exclusions) -> Result<Vec<Self>> {
        // The module that `[bind]` adds has no file.
        let points = Vec::from_iter(points.into_iter().filter(|(point, _)| point.file != "[bind]"));
        points
            .chunk_by(|(one, _), (other, _)| one.file == other.file)
            .map(|it| Self::read(root, it, exclusions))
            .collect()
    }

    fn read(root: &Path, all: &[(Point, u64)], exclusions: &Exclusions) -> Result<Self> {
        let name = all[0].0.file.clone();
        let text = fs::read(root.join(&name)).with_context(|| format!("cannot read {}", root.join(&name).display()))?;
        let text = String::from_utf8_lossy(&text);
        let lines = Vec::from_iter(text.lines());
        let source = |line: usize| lines.get(line.wrapping_sub(1)).map_or("", |text| text.trim());

        let (mut points, mut missed, mut counts) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), [[0; 3]; 2]);
        for (point, hits) in all {
            let is_toggle = point.kind == PointKind::Toggle;
            let reason = if *hits == 0 { exclusions.reason(point, source(point.line)) } else { None };
            let [hit, counted, excluded] = &mut counts[usize::from(is_toggle)];
            *(if reason.is_some() { excluded } else { counted }) += 1;
            points.extend(reason.is_none().then(|| (point.clone(), *hits)));
            if *hits == 0 {
                missed.entry((point.line, is_toggle, reason)).or_default().push(point);
            } else {
                *hit += 1;
            }
        }
        let holes = missed.into_iter().map(|((line, is_toggle, reason), points)| Hole {
            line,
            source: source(line).to_owned(),
            is_toggle,
            points: points.len(),
            names: names(&points),
            reason: reason.map(str::to_owned),
        });
        let [line, toggle] = counts.map(|[hit, counted, excluded]| Score::new(hit, counted, excluded));
        Ok(Self { name, line, toggle, holes: holes.collect(), points })
    }
}

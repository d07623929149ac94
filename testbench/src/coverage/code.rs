//! Line and toggle coverage of each source file, with its holes and exclusions.

use anyhow::{Context, Result, ensure};
use roce_verilator::{Point, PointKind};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fs;
use std::iter::Sum;
use std::path::Path;

/// In a comment, it excludes the points of its line that were not hit. The reason follows it.
const EXCLUSION: &str = "// not covered:";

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

/// The points of one line that were never hit.
#[derive(Serialize)]
struct Hole {
    line: usize,
    source: String,
    is_toggle: bool,
    names: Vec<String>,
    reason: Option<String>,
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
    pub fn all(root: &Path, points: BTreeMap<Point, u64>) -> Result<Vec<Self>> {
        let points = Vec::from_iter(points);
        let files = points.chunk_by(|(one, _), (other, _)| one.file == other.file);
        files.map(|points| Self::read(root, &points[0].0.file, points)).collect()
    }

    fn read(root: &Path, name: &str, points: &[(Point, u64)]) -> Result<Self> {
        let path = root.join(name);
        let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = String::from_utf8_lossy(&text);
        let lines = Vec::from_iter(text.lines());
        let none = Score::new(0, 0, 0);
        let mut file = Self { name: name.to_owned(), line: none, toggle: none, holes: Vec::new(), points: Vec::new() };
        for (point, hits) in points {
            let (line, is_toggle) = (point.line, point.kind == PointKind::Toggle);
            let source = lines.get(line.wrapping_sub(1)).copied().unwrap_or_default();
            let (source, reason) =
                source.split_once(EXCLUSION).map_or((source, None), |(code, why)| (code, Some(why.trim())));
            let returns = !is_toggle && source.split_whitespace().any(|word| word == "return");
            let reason = reason.or(returns.then_some("Verilator's counter comes after the return"));
            ensure!(reason != Some(""), "{}:{line}: `{EXCLUSION}` needs a reason", path.display());
            let is_excluded = *hits == 0 && reason.is_some();
            let score = if is_toggle { &mut file.toggle } else { &mut file.line };
            *score =
                [*score, Score::new((*hits > 0).into(), (!is_excluded).into(), is_excluded.into())].into_iter().sum();
            file.points.extend((!is_excluded).then(|| (point.clone(), *hits)));
            if *hits > 0 {
                continue;
            }
            match file.holes.last_mut().filter(|hole| (hole.line, hole.is_toggle) == (line, is_toggle)) {
                Some(hole) => hole.names.push(point.name.clone()),
                None => file.holes.push(Hole {
                    line,
                    source: source.trim().to_owned(),
                    is_toggle,
                    names: vec![point.name.clone()],
                    reason: reason.map(str::to_owned),
                }),
            }
        }
        Ok(file)
    }
}

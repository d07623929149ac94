//! LCOV's trace file. Statements are its lines; the arms of each `if`, and toggles, are its branches.

use super::code::SourceFile;
use roce_verilator::PointKind;
use std::collections::BTreeMap;
use std::path::Path;

fn record(root: &Path, file: &SourceFile) -> String {
    let mut text = format!("SF:{}\n", root.join(&file.name).display());
    let (mut lines, mut branches) = (BTreeMap::<usize, u64>::new(), Vec::new());
    for &(ref point, hits) in &file.points {
        // A line that holds several blocks is covered once all are.
        for line in point.lines().filter(|_| point.kind != PointKind::Toggle) {
            lines.entry(line).and_modify(|least| *least = hits.min(*least)).or_insert(hits);
        }
        branches.extend((point.kind != PointKind::Line).then_some((point, hits)));
    }
    for on_line in branches.chunk_by(|one, other| one.0.line == other.0.line) {
        // A branch must lie on a line that has a count.
        lines.entry(on_line[0].0.line).or_insert(on_line.iter().map(|(_, hits)| hits).sum());
        for (number, (point, hits)) in on_line.iter().enumerate() {
            text += &format!("BRDA:{},{},{number},{hits}\n", point.line, u8::from(point.kind == PointKind::Toggle));
        }
    }
    text += &format!("BRF:{}\nBRH:{}\n", branches.len(), branches.iter().filter(|(_, hits)| *hits > 0).count());
    text.extend(lines.iter().map(|(line, hits)| format!("DA:{line},{hits}\n")));
    text + &format!("LF:{}\nLH:{}\nend_of_record\n", lines.len(), lines.values().filter(|&&hits| hits > 0).count())
}

pub fn text(root: &Path, files: &[SourceFile]) -> String {
    files.iter().fold("TN:\n".to_owned(), |text, file| text + &record(root, file))
}

//! Reads flows from a CSV file.

use crate::file::{LONGEST_RUN, MOST_FLOW_BYTES, MOST_FLOWS};
use csv::{ReaderBuilder, StringRecord, Trim};
use roce_input::{InputError, parse_number, read_text};
use std::ops::RangeInclusive;
use std::path::Path;

const MOST_BYTES: u64 = 64 << 20;
/// The first three are needed.
const COLUMNS: [&str; 5] = ["source", "destination", "bytes", "start_us", "priority"];

pub(super) struct Row {
    pub source: usize,
    pub destination: usize,
    pub bytes: u64,
    pub start: u64,
    pub priority: Option<u8>,
}

pub(super) fn read(path: &Path, delimiter: u8, hosts: u64) -> Result<Vec<Row>, InputError> {
    let text = read_text(path, "a file of flows", "CSV", MOST_BYTES)?;
    let mut reader = ReaderBuilder::new();
    let reader = reader
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .comment(Some(b'#'))
        .from_reader(text.as_bytes());
    let (mut header, mut rows) = (None, Vec::new());
    for record in reader.into_records() {
        let record = record.map_err(|cause| InputError::new(path.display(), None, cause))?;
        let error = |cause| InputError::new(path.display(), Some(line_of(&record, &text)), cause);
        match &header {
            _ if record.iter().all(str::is_empty) => {}
            _ if rows.len() as u64 == MOST_FLOWS => return Err(error(format!("a run has at most {MOST_FLOWS} flows"))),
            None => header = Some(Header::new(&record).map_err(error)?),
            Some(header) => rows.push(header.row(&record, hosts).map_err(error)?),
        }
    }
    if rows.is_empty() { Err(InputError::new(path.display(), None, "the file holds no flow")) } else { Ok(rows) }
}

/// A record's position lies before the blank lines and comments that precede it.
fn line_of(record: &StringRecord, text: &str) -> usize {
    let (before, after) =
        text.split_at_checked(record.position().map_or(0, |at| at.byte() as usize)).unwrap_or_default();
    let skipped = after.lines().take_while(|line| line.is_empty() || line.starts_with('#'));
    1 + before.matches('\n').count() + skipped.count()
}

/// Where each of `COLUMNS` stands.
struct Header([Option<usize>; 5]);

impl Header {
    fn new(record: &StringRecord) -> Result<Self, String> {
        let expected = "the columns, separated by commas or the workload's `delimiter`, are source, destination, bytes, and optionally start_us and priority";
        let mut places = [None; 5];
        for (place, name) in record.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let column = COLUMNS.iter().position(|column| column.eq_ignore_ascii_case(&name.replace([' ', '-'], "_")));
            let column = column.ok_or_else(|| format!("unknown column `{name}`; {expected}"))?;
            if places[column].replace(place).is_some() {
                return Err(format!("column `{name}` stands twice"));
            }
        }
        let missing = (0..3).find(|&column| places[column].is_none());
        missing.map_or(Ok(Self(places)), |column| Err(format!("no column `{}`; {expected}", COLUMNS[column])))
    }

    fn row(&self, record: &StringRecord, hosts: u64) -> Result<Row, String> {
        if let Some((_, stray)) =
            record.iter().enumerate().find(|&(place, text)| !text.is_empty() && !self.0.contains(&Some(place)))
        {
            return Err(format!("\"{stray}\" stands in no column"));
        }
        let field = |column: usize| self.0[column].and_then(|place| record.get(place)).filter(|text| !text.is_empty());
        let number = |column: usize, limits: RangeInclusive<u64>| {
            let (name, text) = (COLUMNS[column], field(column).unwrap_or_default());
            let number =
                parse_number(text.strip_suffix(".0").unwrap_or(text)).map_err(|cause| format!("`{name}`: {cause}"))?;
            let outside = || format!("`{name}` is {number}, but must be {} to {}", limits.start(), limits.end());
            Some(number).filter(|number| limits.contains(number)).ok_or_else(outside)
        };
        let (source, destination) = (number(0, 0..=hosts - 1)? as usize, number(1, 0..=hosts - 1)? as usize);
        if source == destination {
            return Err(format!("host {source} sends to itself"));
        }
        let start = field(3).unwrap_or("0");
        let time = start
            .parse()
            .ok()
            .map(|micros: f64| micros * 1e6)
            .filter(|time| (0.0..=LONGEST_RUN.0 as f64).contains(time));
        let start = time
            .ok_or_else(|| format!("`start_us`: \"{start}\" is not a number of microseconds, up to {LONGEST_RUN}"))?;
        let priority = field(4).map(|_| number(4, 0..=7)).transpose()?.map(|priority| priority as u8);
        Ok(Row { source, destination, bytes: number(2, 1..=MOST_FLOW_BYTES)?, start: start.round() as u64, priority })
    }
}

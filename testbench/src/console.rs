//! Standard output carries the result; standard error carries progress.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

/// Progress is a courtesy, so a closed standard error does not end the run.
pub fn note(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Columns that line up. The first `texts` go to the left, and the others to the right.
pub fn table(titles: &[impl ToString], texts: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows = Vec::from_iter(std::iter::once(titles.iter().map(ToString::to_string).collect()).chain(rows));
    let width = |column: usize| rows.iter().map(|row: &Vec<String>| row[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..titles.len()).map(width));
    let line = |row: &Vec<String>| {
        let cell = |(column, (cell, &width)): (usize, (&String, &usize))| {
            if column < texts { format!("{cell:width$}") } else { format!("{cell:>width$}") }
        };
        Vec::from_iter(std::iter::zip(row, &widths).enumerate().map(cell)).join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Four significant digits, or all those of a whole number.
pub fn figure(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0 } else { 3 - value.abs().log10().clamp(0.0, 3.0) as usize };
    format!("{value:.decimals$}")
}

//! Reads the files that users write: numbers, units, limits and the place of an error.

mod document;
mod limits;
mod numbers;
mod units;

pub use document::{Document, Setting};
pub use limits::{Checked, Invalid, Table};
pub use numbers::{Numbers, parse_number, size};
pub use units::{Rate, Size, Time};

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub const MOST_TOML_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}{}: {cause}", line.map_or_default(|line| format!(":{line}")))]
pub struct InputError {
    /// The file, or whatever else names the input.
    pub origin: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl InputError {
    pub fn new(origin: impl ToString, line: Option<usize>, cause: impl ToString) -> Self {
        Self { origin: origin.to_string(), line, cause: cause.to_string() }
    }
}

/// Reads a file that holds `what`, such as "a scenario", in a `format` such as "TOML".
pub fn read_text(path: &Path, what: &str, format: &str, most_bytes: u64) -> Result<String, InputError> {
    let error = |cause: String| InputError::new(path.display(), None, cause);
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| error(cause.to_string()))? as u64 > most_bytes {
        return Err(error(format!("{what} is at most {most_bytes} bytes")));
    }
    String::from_utf8(bytes).map_err(|cause| error(format!("{what} is {format} text in UTF-8: {cause}")))
}

//! Writes Verilator's signals and the checker's labels to one VCD or FST file, and the viewers' files for it.

mod file;
mod output;
mod signals;
mod viewers;

pub use file::{WaveFile, finish_all};
pub use signals::Declarations;
pub use viewers::{Group, View};

use serde::{Deserialize, Serialize};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The scope that holds the labels.
pub const PROTOCOL: &str = "protocol";

/// What to dump, and where.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waves {
    pub path: PathBuf,
    pub cycles: Vec<Range<u64>>,
    /// Instances by their dotted path, with or without the top module. None keeps every signal.
    pub scopes: Vec<String>,
    /// Beyond this size, older cycles keep only the top module's ports and the labels, and then nothing.
    pub most_bytes: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Vcd,
    Fst,
}

impl Format {
    /// The format that a file's extension asks for, in either letter case.
    pub fn of(path: &Path) -> Result<Self, Error> {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("vcd") => Ok(Self::Vcd),
            Some(extension) if extension.eq_ignore_ascii_case("fst") => Ok(Self::Fst),
            _ => Err(Error::Name { path: path.to_owned() }),
        }
    }
}

/// A signal that the checker supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// A scope under [`PROTOCOL`].
    pub group: &'static str,
    pub name: &'static str,
    /// None for text.
    pub bits: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Idle,
    Number(u64),
    Text(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: a waveform's name must end in .vcd or .fst", path.display())]
    Name { path: PathBuf },
    #[error("the design has no scope {name}; the nearest is {nearest}")]
    Scope { name: String, nearest: String },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl Error {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

//! Why a design could not be built or loaded, and why a simulation stopped.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find Verilator {searched}; scripts/run installs it, or set ROCE_COSIM_VERILATOR to its path")]
    MissingVerilator { searched: String },
    #[error("{}: needs Verilator 5.006 or newer, but found \"{found}\"", path.display())]
    UnsupportedVerilator { path: PathBuf, found: String },
    #[error("cannot find {role} `{program}`, which Verilator builds with; scripts/run installs it")]
    MissingTool { role: &'static str, program: String },
    #[error("no folder for the build cache: set ROCE_COSIM_HOME, XDG_CACHE_HOME or HOME")]
    NoHome,
    #[error("{}: {problem}", path.display())]
    FileList { path: PathBuf, problem: String },
    #[error("the RTL in {} does not compile{}:\n{message}", root.display(), with(params))]
    Compile { root: PathBuf, params: String, message: String },
    #[error("the RTL refuses to elaborate{}:\n{message}", with(params))]
    Elaboration { params: String, message: String },
    #[error("{top} has no parameter {name}; its parameters are: {}", known.join(", "))]
    UnknownParameter { top: String, name: String, known: Vec<String> },
    #[error("parameter {name} cannot hold {value}")]
    ParameterOverflow { name: String, value: u64 },
    #[error("{step} failed:\n{message}")]
    Tool { step: &'static str, message: String },
    #[error("cannot load the simulation library: {0}")]
    Load(#[from] libloading::Error),
    #[error("a plusarg cannot hold a NUL: {0}")]
    Plusarg(#[from] std::ffi::NulError),
    #[error("the top module has no port {name}; the nearest is {nearest}")]
    UnknownPort { name: String, nearest: String },
    #[error("the design was not built for waveforms")]
    WavesNotBuilt,
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

fn with(params: &str) -> String {
    if params.is_empty() { String::new() } else { format!(" with {params}") }
}

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}

/// An assertion, `$error`, `$fatal`, `$stop` or `$finish` ended the simulation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RtlStopped {
    pub message: String,
}

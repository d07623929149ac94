//! What to build: sources, top module, parameters and tracing.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tracing {
    /// Arrays with more elements are left out.
    pub longest_array: usize,
}

impl Default for Tracing {
    fn default() -> Self {
        Self { longest_array: 32 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Design {
    /// The folder that holds `files.f`.
    pub root: PathBuf,
    pub top: String,
    pub params: BTreeMap<String, u64>,
    /// Tracing is compiled in only on request, because it slows both the build and the run.
    pub waves: Option<Tracing>,
}

impl Design {
    /// The overridden parameters, as `NAME=VALUE` words.
    pub fn params_text(&self) -> String {
        self.params.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }
}

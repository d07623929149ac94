//! What to build: sources, top module, parameters and waveform format.

use crate::error::{At, Error};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveFormat {
    Vcd,
    Fst,
}

impl WaveFormat {
    /// The format that a file's extension asks for, in either letter case.
    pub fn of(path: &Path) -> Result<Self, Error> {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("vcd") => Ok(Self::Vcd),
            Some(extension) if extension.eq_ignore_ascii_case("fst") => Ok(Self::Fst),
            _ => Err(Error::WaveName { path: path.to_owned() }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Design {
    /// The folder that holds `files.f`: one source, `+incdir+DIR` or `+define+NAME` on each line.
    pub root: PathBuf,
    /// The top module. Its clock is `clk_i`.
    pub top: String,
    pub params: BTreeMap<String, u64>,
    /// Tracing is compiled in only on request, because it slows both the build and the run.
    pub waves: Option<WaveFormat>,
}

impl Design {
    /// The entries of `files.f`, as Verilator arguments relative to `root`.
    pub(crate) fn file_list(&self) -> Result<Vec<String>, Error> {
        let path = self.root.join("files.f");
        let text = fs::read_to_string(&path).at(&path)?;
        let mut entries = Vec::new();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let entry = line.split(" //").next().unwrap_or_default().trim().trim_matches('"');
            if entry.is_empty() || entry.starts_with('#') || entry.starts_with("//") {
                continue;
            }
            if !(entry.starts_with("+incdir+") || entry.starts_with("+define+") || self.root.join(entry).is_file()) {
                let problem = format!("line {}: `{entry}` is not a file, +incdir+DIR or +define+NAME", index + 1);
                return Err(Error::FileList { path, problem });
            }
            entries.push(entry.to_owned());
        }
        if entries.is_empty() {
            return Err(Error::FileList { path, problem: "lists no source file".to_owned() });
        }
        Ok(entries)
    }

    /// The overridden parameters, as `NAME=VALUE` words.
    pub fn params_text(&self) -> String {
        self.params.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }
}

//! The RTL under test and its builds.

use crate::console::note;
use anyhow::{Context, Result, ensure};
use roce_verilator::{Design, Source, Toolchain, Tracing};
use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::time::Instant;

pub type Params = BTreeMap<String, u64>;

pub struct Rtl {
    pub toolchain: Toolchain,
    pub root: PathBuf,
    /// As it was when the command started, so that an edit during a long run changes nothing.
    pub source: Source,
    /// Whether libraries without waveforms count coverage.
    pub counts_coverage: bool,
    libraries: BTreeMap<(Params, bool), PathBuf>,
}

impl Rtl {
    /// The tree in `folder`, or else our own.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let root = match folder {
            Some(folder) => {
                let laid_out = folder.join("files.f").is_file();
                ensure!(laid_out, "--rtl {}: expected a folder that holds files.f, like rtl/", folder.display());
                path::absolute(folder)?
            }
            None => {
                let home = roce_verilator::home()?;
                roce_rtl::locate(&home).with_context(|| format!("cannot unpack the RTL into {}", home.display()))?
            }
        };
        let toolchain = Toolchain::find()?;
        Ok(Self { source: toolchain.read(&root)?, toolchain, root, counts_coverage: false, libraries: BTreeMap::new() })
    }

    pub fn design(&self, params: &Params) -> Design {
        Design { root: self.root.clone(), top: roce_rtl::TOP.to_owned(), params: params.clone(), waves: None }
    }

    /// The simulation library for `params`, which is built if the cache lacks it.
    pub fn library(&mut self, params: &Params, waves: bool) -> Result<PathBuf> {
        let key = (params.clone(), waves);
        if let Some(library) = self.libraries.get(&key) {
            return Ok(library.clone());
        }
        let design = Design { waves: waves.then(Tracing::default), ..self.design(params) };
        let mut started = None;
        let counts_coverage = self.counts_coverage && !waves;
        let library = self.toolchain.build_from(&self.source, &design, counts_coverage, || {
            let params = if params.is_empty() { "its default parameters".to_owned() } else { design.params_text() };
            let purpose = if counts_coverage {
                ", for coverage"
            } else if waves {
                ", for waveforms"
            } else {
                ""
            };
            note(format!("building {} with {params}{purpose}", self.root.display()));
            note(format!("  using {}", self.toolchain.description()));
            started = Some(Instant::now());
        })?;
        if let Some(started) = started {
            note(format!("  built in {:.0?} s", started.elapsed().as_secs_f32()));
        }
        self.libraries.insert(key, library.clone());
        Ok(library)
    }
}

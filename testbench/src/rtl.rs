//! The RTL under test and its builds.

use crate::cli::Simulation;
use crate::console::note;
use crate::dut::Described;
use anyhow::{Context, Result, ensure};
use roce_harness::dut::Dut;
use roce_input::Table;
use roce_verilator::{Design, Error, FileList, Library, Source, Toolchain, Tracing, Wiring};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::time::Instant;

pub type Params = BTreeMap<String, u64>;

/// A simulation library, and how to connect it if `--dut` describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub path: PathBuf,
    pub dut: Option<(Dut, Wiring)>,
}

pub struct Rtl {
    pub toolchain: Toolchain,
    pub root: PathBuf,
    /// As it was when the command started, so that an edit during a long run changes nothing.
    pub source: Source,
    /// Whether libraries without waveforms count coverage.
    pub counts_coverage: bool,
    files: FileList,
    described: Option<Described>,
    libraries: BTreeMap<(Params, bool), Build>,
}

/// The folder of our own tree.
pub fn own_root() -> Result<PathBuf> {
    let home = roce_verilator::home()?;
    roce_rtl::locate(&home).with_context(|| format!("cannot unpack the RTL into {}", home.display()))
}

fn files_of(described: &Described) -> Result<FileList> {
    let (dut, path) = (&described.dut, path::absolute(&described.path)?);
    let folder = path.parent().unwrap_or(&path);
    let named =
        [("sources", &dut.sources[..]), ("file_list", dut.file_list.as_slice()), ("include_dirs", &dut.include_dirs)];
    for (key, paths) in named {
        if let Some(absent) = paths.iter().map(|path| folder.join(path)).find(|path| !path.exists()) {
            let cause = format!("names {}, which does not exist", absent.display());
            return Err(described.locate(&Table(String::new()).invalid(key, cause)).into());
        }
    }
    Ok(dut.files(folder)?)
}

impl Rtl {
    /// That of `--dut` or `--rtl`, or else our own.
    pub fn open(options: &Simulation) -> Result<Self> {
        if let Some(described) = options.dut.as_deref().map(Described::read).transpose()? {
            return Self::of(files_of(&described)?, Some(described));
        }
        let root = match &options.rtl {
            Some(folder) => {
                let laid_out = folder.join("files.f").is_file();
                ensure!(laid_out, "--rtl {}: expected a folder that holds files.f, like rtl/", folder.display());
                path::absolute(folder)?
            }
            None => own_root()?,
        };
        let mut files = FileList::new(&root);
        files.read(Path::new("files.f"))?;
        Self::of(files, None)
    }

    fn of(files: FileList, described: Option<Described>) -> Result<Self> {
        let (toolchain, root, libraries) = (Toolchain::find()?, files.root.clone(), BTreeMap::new());
        let source = toolchain.preprocess(&files)?;
        Ok(Self { toolchain, root, source, counts_coverage: false, files, described, libraries })
    }

    /// The same design from a copy of its sources under `root`, which has one more to go `first`.
    pub fn copied_to(&self, root: &Path, first: &Path) -> Result<Self> {
        let sources = [&[first.to_owned()], &self.files.sources[..]].concat();
        Self::of(FileList { root: root.to_owned(), sources, ..self.files.clone() }, self.described.clone())
    }

    pub fn dut(&self) -> Option<&Dut> {
        self.described.as_ref().map(|described| &described.dut)
    }

    pub fn design(&self, params: &Params) -> Design {
        let top = self.dut().map_or(roce_rtl::TOP, |dut| &dut.top).to_owned();
        let own = self.dut().map_or_default(|dut| dut.parameters.clone());
        Design { root: self.root.clone(), top, params: own.into_iter().chain(params.clone()).collect(), waves: None }
    }

    /// The simulation library for `params`, which is built if the cache lacks it.
    pub fn library(&mut self, params: &Params, waves: bool) -> Result<Build> {
        let key = (params.clone(), waves);
        if let Some(build) = self.libraries.get(&key) {
            return Ok(build.clone());
        }
        let design = Design { waves: waves.then(Tracing::default), ..self.design(params) };
        let build = match &self.described {
            None => Build { path: self.build(&self.source, &design)?, dut: None },
            Some(described) => self.build_described(described, &design)?,
        };
        self.libraries.insert(key, build.clone());
        Ok(build)
    }

    fn build_described(&self, described: &Described, design: &Design) -> Result<Build> {
        let dut = &described.dut;
        let built = self.build(&self.source.followed_by(&dut.bindings()), design);
        if let Err(Error::Compile { message, .. }) = &built
            && let Ok(ports) = self.toolchain.ports(&self.source, design)
            && let names = ports.iter().map(|port| &*port.name)
            && let Some(invalid) = dut.wiring(&ports).err().or_else(|| dut.unknown_signal(message, names))
        {
            return Err(described.locate(&invalid).into());
        }
        let path = built?;
        let wiring = dut.wiring(Library::load(&path)?.ports()).map_err(|invalid| described.locate(&invalid))?;
        Ok(Build { path, dut: Some((dut.clone(), wiring)) })
    }

    fn build(&self, source: &Source, design: &Design) -> Result<PathBuf, Error> {
        let (mut started, waves) = (None, design.waves.is_some());
        let counts_coverage = self.counts_coverage && !waves;
        let library = self.toolchain.build_from(source, design, counts_coverage, || {
            let params = if design.params.is_empty() { "its default parameters".into() } else { design.params_text() };
            let purpose = if counts_coverage {
                ", for coverage"
            } else if waves {
                ", for waveforms"
            } else {
                ""
            };
            let what = self.described.as_ref().map_or(&self.root, |described| &described.path);
            note(format!("building {} with {params}{purpose}", what.display()));
            note(format!("  using {}", self.toolchain.description()));
            started = Some(Instant::now());
        })?;
        started.inspect(|started| note(format!("  built in {:.0?} s", started.elapsed().as_secs_f32())));
        Ok(library)
    }
}

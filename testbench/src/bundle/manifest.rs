//! What a failure's folder needs in order to repeat it, wherever it is moved.

use super::Case;
use crate::cli::{DEFAULT_OUT, DEFAULT_STALL_SECONDS, Simulation};
use crate::job::Task;
use crate::rtl::{Params, Rtl};
use crate::session::Test;
use anyhow::{Context, Result, ensure};
use roce_harness::Failure;
use roce_harness::dut::{Dut, Language};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

const FILE: &str = "run.json";
const DUT: &str = "dut.toml";
const FORMAT: u32 = 1;
/// A larger capture stays where it is.
const MOST_COPIED_BYTES: u64 = 2_000_000;
const REPEATABLE: [&str; 5] = ["run", "replay", "fabric", "interop", "perf"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// A file that it names without a folder lies beside the manifest.
    command: Vec<String>,
    seed: u64,
    /// Those of `--param`, and with the scenario's own.
    given_parameters: Params,
    parameters: Params,
    stall_limit: u64,
    failure: Failure,
    roce_cosim: String,
    rtl: Option<Design>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Design {
    folder: PathBuf,
    /// Of the preprocessed text, which is `rtl/design.sv`.
    sha256: String,
    tools: String,
}

fn absolute(path: &Path) -> Result<String> {
    Ok(path::absolute(path)?.to_string_lossy().into_owned())
}

impl Manifest {
    pub fn new(case: &Case, options: &Simulation, rtl: Option<&Rtl>) -> Self {
        let design = |rtl: &Rtl| Design {
            folder: rtl.root.clone(),
            sha256: rtl.source.sha256().to_owned(),
            tools: rtl.toolchain.description().to_owned(),
        };
        Self {
            format: FORMAT,
            command: case.test.command.clone(),
            seed: case.job.seed,
            given_parameters: options.params.iter().cloned().collect(),
            parameters: case.params.clone(),
            stall_limit: options.stall_limit,
            failure: case.failure.clone(),
            roce_cosim: env!("CARGO_PKG_VERSION").to_owned(),
            rtl: rtl.map(design),
        }
    }

    fn arguments(&self) -> Vec<String> {
        let mut words = [&self.command[..], &["--seed".to_owned(), self.seed.to_string()]].concat();
        if self.stall_limit != DEFAULT_STALL_SECONDS {
            words.extend(["--stall-limit".to_owned(), self.stall_limit.to_string()]);
        }
        words
    }

    fn parameters(&self) -> impl Iterator<Item = String> {
        self.given_parameters.iter().flat_map(|(name, value)| ["--param".to_owned(), format!("{name}={value}")])
    }

    /// A shell command that repeats the test from any working directory, on the RTL as it is by then.
    pub fn command_line(&self, program: &Path, options: &Simulation) -> Result<String> {
        let mut words = [vec![absolute(program)?], self.arguments()].concat();
        let out = Some(&options.out).filter(|out| *out != Path::new(DEFAULT_OUT));
        for (option, path) in [("--rtl", options.rtl.as_ref()), ("--dut", options.dut.as_ref()), ("--out", out)] {
            if let Some(path) = path {
                words.extend([option.to_owned(), absolute(path)?]);
            }
        }
        // A parameter's name and value need no quotes.
        Ok(self.parameters().fold(shlex::try_join(words.iter().map(String::as_str))?, |line, word| line + " " + &word))
    }

    /// `design` is a copy of the RTL in an earlier folder, which later ones share.
    pub fn save(
        mut self,
        folder: &Path,
        program: &Path,
        test: &Test,
        rtl: Option<&Rtl>,
        design: &mut Option<PathBuf>,
    ) -> Result<()> {
        let input = match &test.task {
            Task::Scenario { text, .. } | Task::Trial { text, .. } => {
                Some(("scenario.toml", text.clone().into_bytes()))
            }
            Task::Fabric { source, .. } => source.whole_text().map(|text| ("fabric.toml", text.into())),
            Task::Replay { capture } if fs::metadata(capture)?.len() > MOST_COPIED_BYTES => None,
            Task::Interop { .. } | Task::Perf { .. } => None,
            Task::Replay { capture } => Some(("replayed.capture", fs::read(capture)?)),
        };
        if let Some((name, bytes)) = input {
            fs::write(folder.join(name), bytes)?;
            self.command[1] = name.to_owned();
        }
        if let Some(rtl) = rtl.filter(|_| self.rtl.is_some()) {
            let copy = folder.join("rtl/design.sv");
            fs::create_dir(folder.join("rtl"))?;
            fs::write(folder.join("rtl/files.f"), "design.sv\n")?;
            if design.as_ref().is_none_or(|earlier| fs::hard_link(earlier, &copy).is_err()) {
                fs::write(design.insert(copy), rtl.source.text())?;
            }
            if let Some(dut) = rtl.dut() {
                let (file_list, include_dirs, defines) = Default::default();
                let (sources, language) = (vec!["rtl/design.sv".into()], Language::SystemVerilog);
                let saved = Dut { file_list, sources, include_dirs, defines, language, ..dut.clone() };
                fs::write(folder.join(DUT), toml::to_string(&saved)?)?;
            }
        }
        fs::write(folder.join(FILE), serde_json::to_string_pretty(&self)? + "\n")?;

        let script = format!(
            "#!/bin/sh\n# Repeats this failure on the RTL saved here. Options such as --rtl DIR are passed on.\n\
             program={}\n[ -x \"$program\" ] || program=roce-cosim\n\
             exec \"$program\" rerun \"$(dirname -- \"$0\")\" \"$@\"\n",
            shlex::try_quote(&absolute(program)?)?
        );
        fs::write(folder.join("rerun.sh"), script)?;
        Ok(fs::set_permissions(folder.join("rerun.sh"), fs::Permissions::from_mode(0o755))?)
    }

    /// The command line that repeats the failure in `folder`. `more` comes last, and so wins.
    pub fn rerun(folder: &Path, more: &[OsString]) -> Result<Vec<OsString>> {
        let path = folder.join(FILE);
        ensure!(path.is_file(), "{}: not a failure's folder, since it has no {FILE}", folder.display());
        let text = roce_input::read_text(&path, "a failure's manifest", "JSON", roce_input::MOST_TOML_BYTES)?;
        let manifest: Self = serde_json::from_str(&text).with_context(|| path.display().to_string())?;
        ensure!(manifest.format == FORMAT, "{}: format {} is newer than this program", path.display(), manifest.format);
        ensure!(
            manifest.command.first().is_some_and(|it| REPEATABLE.contains(&&**it)),
            "{}: `command` must start with one of {REPEATABLE:?}",
            path.display()
        );

        let mut words =
            Vec::from_iter(manifest.arguments().into_iter().chain(manifest.parameters()).map(OsString::from));
        if folder.join(&words[1]).is_file() {
            words[1] = path::absolute(folder.join(&words[1]))?.into();
        }
        if folder.join(DUT).is_file() {
            words.extend(["--dut".into(), folder.join(DUT).into()]);
        } else if manifest.rtl.is_some() {
            words.extend(["--rtl".into(), folder.join("rtl").into()]);
        }
        Ok([&["roce-cosim".into()], &words[..], more].concat())
    }
}

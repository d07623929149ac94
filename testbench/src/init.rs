//! The `init` command.

use crate::console::{note, print};
use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use roce_harness::dut::{self, Dut, Kind, Language};
use roce_verilator::{Declaration, Design, Toolchain};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::path::{self, Path, PathBuf};

#[derive(Args)]
pub struct Init {
    /// Verilog and SystemVerilog sources, and at most one .f file that lists them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The top module
    #[arg(long, value_name = "MODULE")]
    top: String,
    /// What it is [default: a guess from its ports]
    #[arg(long, ignore_case = true, value_parser = kinds())]
    kind: Option<Kind>,
    /// A folder of included files; may be repeated
    #[arg(long = "include", short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro; may be repeated
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// The file to write, which must not exist
    #[arg(long, value_name = "FILE", default_value = "dut.toml")]
    dut: PathBuf,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(["icrc_insert", "icrc_check", "parser", "roce_nic", "nic"])
        .try_map(|name| Kind::deserialize(toml::Value::String(name.to_lowercase())))
}

/// The keys that come before the connections.
#[derive(Serialize)]
struct Heading<'a> {
    kind: Kind,
    top: &'a str,
    file_list: Option<&'a PathBuf>,
    sources: Option<&'a [PathBuf]>,
    include_dirs: Option<&'a [PathBuf]>,
    defines: Option<&'a [String]>,
    language: Option<Language>,
}

fn unless_empty<T>(list: &[T]) -> Option<&[T]> {
    (!list.is_empty()).then_some(list)
}

fn ports(dut: &Dut, folder: &Path) -> Result<Vec<Declaration>> {
    let toolchain = Toolchain::find()?;
    let design = Design { root: folder.to_owned(), top: dut.top.clone(), ..Design::default() };
    Ok(toolchain.ports(&toolchain.preprocess(&dut.files(folder)?)?, &design)?)
}

pub fn run(Init { files, top, kind, include_dirs, defines, dut: path }: &Init) -> Result<()> {
    ensure!(!path.exists(), "{} exists; name another with --dut", path.display());
    let folder = path::absolute(path)?.with_file_name("");
    let folder = folder.canonicalize().with_context(|| format!("--dut {}", path.display()))?;
    let relative = |given: &PathBuf| {
        let whole = given.canonicalize().with_context(|| given.display().to_string())?;
        anyhow::Ok(pathdiff::diff_paths(&whole, &folder).unwrap_or(whole))
    };
    let (lists, sources): (Vec<_>, Vec<_>) = (files.iter().map(relative).collect::<Result<Vec<_>>>()?.into_iter())
        .partition(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("f")));
    ensure!(lists.len() <= 1, "give one .f file; it can include the others with -f");
    let include_dirs = include_dirs.iter().map(relative).collect::<Result<_>>()?;
    let (top, file_list, defines) = (top.clone(), lists.into_iter().next(), defines.clone());
    let mut dut = Dut { top, file_list, sources, include_dirs, defines, ..Dut::default() };
    let ports = ports(&dut, &folder).or_else(|error| {
        dut.language = Language::Verilog;
        ports(&dut, &folder).map_err(|_| error)
    })?;

    let (kind, connections) = dut::first_file(&ports, *kind);
    let heading = Heading {
        kind,
        top: &dut.top,
        file_list: dut.file_list.as_ref(),
        sources: unless_empty(&dut.sources),
        include_dirs: unless_empty(&dut.include_dirs),
        defines: unless_empty(&dut.defines),
        language: Some(dut.language).filter(|&language| language == Language::Verilog),
    };
    let (text, origin) = (toml::to_string(&heading)? + &connections, path.to_string_lossy());
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).with_context(|| origin.to_string())?;
    let wired =
        Dut::parse(&origin, &text).and_then(|it| it.wiring(&ports).map_err(|it| Dut::locate(&origin, &text, &it)));
    wired.err().inspect(|error| note(format!("note: it needs an edit: {error}")));
    Ok(print(format!(
        "wrote {origin}; check its guesses, then: roce-cosim regress --dut {}",
        shlex::try_quote(&origin)?
    ))?)
}

//! Turns a design into a shared library: look in the cache, verilate, compile.

use crate::error::{At, Error};
use crate::interface::{self, Parameters, SyntaxTree};
use crate::toolchain::OPTIMIZATION;
use crate::{Declaration, Design, Source, Toolchain, Tracing, cache, lone_top};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

const SHIM: [(&str, &str); 3] = [
    ("shim.cpp", include_str!("../shim/shim.cpp")),
    ("hooks.h", include_str!("../shim/hooks.h")),
    ("Makefile", include_str!("../shim/Makefile")),
];

/// Lint never stops a build, but the design's own elaboration checks do.
const ELABORATE: &str = "--prefix Vtop --no-timing --assert --timescale-override 1ns/1ns \
    -Wno-fatal -Wno-lint -Wno-style -Werror-USERERROR -Werror-USERFATAL";
const GENERATE: &str = "--cc --Mdir . --no-MMD -O3 --x-assign unique --x-initial unique \
    --output-split 20000 --output-split-cfuncs 2000 --output-split-ctrace 2000";
const COVERAGE: &str = "--coverage-line --coverage-toggle";
const TRACE: &str = "--trace --trace-structs --trace-max-width 4096";

/// Verilator 5.022 brought the JSON syntax tree, and later versions dropped the XML one.
const FIRST_WITH_JSON: (u32, u32) = (5, 22);
const MESSAGE_LINES: usize = 30;

impl Toolchain {
    /// The path of the design's simulation library, which is built unless the cache has it.
    pub fn build(&self, design: &Design) -> Result<PathBuf, Error> {
        self.build_from(&self.read(&design.root)?, design, false, || {})
    }

    /// Like `build`, from sources read earlier, so that an edit meanwhile changes nothing. The library counts
    /// [coverage](crate::CodeCoverage) if asked to. `announce` is called before any slow work starts.
    pub fn build_from(
        &self,
        source: &Source,
        design: &Design,
        counts_coverage: bool,
        announce: impl FnOnce(),
    ) -> Result<PathBuf, Error> {
        let flags = if counts_coverage { COVERAGE } else { "" };
        let recipe = (&design.top, &design.params, design.waves, ELABORATE, GENERATE, TRACE, flags, SHIM);
        self.cached(&format!("{recipe:?}"), source, |folder| {
            announce();
            let build = Build::start(self, source, design, folder)?;
            build.verilate(flags)?;
            build.compile()
        })
    }

    /// The file that `recipe` makes of `source` with these tools. Unless the cache has it, `build` makes it in an empty
    /// folder and returns its path.
    pub fn cached<E: From<Error>>(
        &self,
        recipe: &str,
        source: &Source,
        build: impl FnOnce(&Path) -> Result<PathBuf, E>,
    ) -> Result<PathBuf, E> {
        let tools = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, self.description(), &self.verilator_root);
        let key = Sha256::digest(format!("{recipe}{tools:?}{OPTIMIZATION}{}", source.sha256()));
        cache::fetch(&self.home, &hex::encode(&key[..16]), build)
    }

    /// The top module's ports, found without compiling any C++.
    pub fn ports(&self, source: &Source, design: &Design) -> Result<Vec<Declaration>, Error> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let build = Build::start(self, source, design, folder.path())?;
        build.verilate("")?;
        let ports = interface::ports(&build.read("Vtop.h")?).into_iter();
        Ok(ports.map(|port| Declaration { name: interface::as_written(&port.name), ..port }).collect())
    }

    /// Elaborates the design without building it, and counts the references to each variable's name. Code that the
    /// parameters leave out has none.
    pub fn references(&self, source: &Source, design: &Design) -> Result<BTreeMap<String, usize>, Error> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        Ok(interface::references(&Build::start(self, source, design, folder.path())?.syntax_tree(design)?))
    }
}

struct Build<'a> {
    toolchain: &'a Toolchain,
    design: &'a Design,
    folder: &'a Path,
}

impl<'a> Build<'a> {
    fn start(toolchain: &'a Toolchain, source: &Source, design: &'a Design, folder: &'a Path) -> Result<Self, Error> {
        let build = Self { toolchain, design, folder };
        build.write("design.sv", source.text())?;
        build.ask_the_top_module()?;
        Ok(build)
    }

    /// Verilator reports the top module's own parameter checks only after elaborating all that lies below it, which
    /// an impossible value can crash or make endless. So the top module is first elaborated alone.
    fn ask_the_top_module(&self) -> Result<(), Error> {
        if self.design.params.is_empty() {
            return Ok(());
        }
        self.write("top.sv", lone_top::extract(&self.read("design.sv")?, &self.design.top).as_bytes())?;
        let mut lint = self.elaboration(self.design, "top.sv");
        match run_verilator(lint.arg("--lint-only"), self.design) {
            Err(refusal @ Error::Elaboration { .. }) => Err(refusal),
            _ => Ok(()),
        }
    }

    fn verilate(&self, flags: &str) -> Result<(), Error> {
        let mut generate = self.elaboration(self.design, "design.sv");
        generate.args(GENERATE.split_whitespace()).args(flags.split_whitespace());
        if let Some(Tracing { longest_array }) = self.design.waves {
            generate.args(TRACE.split_whitespace()).args(["--trace-max-array", &longest_array.to_string()]);
        }
        let (parameters, generated) = thread::scope(|scope| {
            let generating = scope.spawn(|| run_verilator(&mut generate, self.design));
            (self.checked_parameters(), generating.join().expect("running a command does not panic"))
        });
        let parameters = parameters?;
        generated?;

        let header = self.read("Vtop.h")?;
        let ports = interface::ports(&header);
        self.write("interface.h", interface::shim_header(&self.design.top, &ports, &parameters).as_bytes())
    }

    fn checked_parameters(&self) -> Result<Parameters, Error> {
        let Design { top, params, .. } = self.design;
        let elaborated = self.parameters(self.design);
        if elaborated.is_err() && !params.is_empty() {
            // Verilator names an unknown parameter, but not the known ones.
            let known = self.parameters(&Design { params: Default::default(), ..self.design.clone() });
            if let Ok(known) = known
                && let Some(name) = params.keys().find(|name| !known.contains_key(*name))
            {
                let (top, name) = (top.clone(), name.clone());
                return Err(Error::UnknownParameter { top, name, known: known.into_keys().collect() });
            }
        }
        let elaborated = elaborated?;
        match params.iter().find(|&(name, &value)| elaborated.get(name) != Some(&Some(value))) {
            Some((name, &value)) => Err(Error::ParameterOverflow { name: name.clone(), value }),
            None => Ok(elaborated),
        }
    }

    fn parameters(&self, design: &Design) -> Result<Parameters, Error> {
        match self.syntax_tree(design)? {
            SyntaxTree::Json(json) => interface::parameters_from_json(&json, &design.top),
            SyntaxTree::Xml(xml) => interface::parameters_from_xml(&xml),
        }
    }

    fn syntax_tree(&self, design: &Design) -> Result<SyntaxTree, Error> {
        let mut command = self.elaboration(design, "design.sv");
        command.args(["--Mdir", "tree"]);
        if self.toolchain.version >= FIRST_WITH_JSON {
            run_verilator(command.arg("--json-only"), design)?;
            self.read("tree/Vtop.tree.json").map(SyntaxTree::Json)
        } else {
            run_verilator(command.arg("--xml-only"), design)?;
            self.read("tree/Vtop.xml").map(SyntaxTree::Xml)
        }
    }

    fn elaboration(&self, design: &Design, source: &str) -> Command {
        let mut command = self.toolchain.verilator();
        command.current_dir(self.folder).args(elaboration(design)).arg(source);
        command
    }

    fn compile(&self) -> Result<PathBuf, Error> {
        for (name, text) in SHIM {
            self.write(name, text.as_bytes())?;
        }
        // With only relative paths, make meets no spaces and ccache sees the same commands in every folder.
        symlink(&self.toolchain.verilator_root, self.folder.join("verilator")).at(self.folder)?;
        let mut make = self.toolchain.command(Path::new("make"));
        make.current_dir(self.folder).args(["--silent", "library.so", "VERILATOR_ROOT=verilator", "CURDIR=."]);
        let output = self.toolchain.with_make_flags(&mut make).output().at(Path::new("make"))?;
        if !output.status.success() {
            let message = excerpt(String::from_utf8_lossy(&output.stderr).lines());
            return Err(Error::Tool { step: "compiling Verilator's C++", message });
        }
        Ok(self.folder.join("library.so"))
    }

    fn read(&self, name: &str) -> Result<String, Error> {
        let path = self.folder.join(name);
        Ok(String::from_utf8_lossy_owned(fs::read(&path).at(&path)?))
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        let path = self.folder.join(name);
        fs::write(&path, contents).at(&path)
    }
}

fn elaboration(design: &Design) -> impl Iterator<Item = String> {
    let params = design.params.iter().map(|(name, &value)| {
        let size = if i32::try_from(value).is_ok() { "" } else { "64'd" };
        format!("-G{name}={size}{value}")
    });
    ELABORATE.split_whitespace().chain(["--top-module", &design.top]).map(str::to_owned).chain(params)
}

/// Verilator's arguments for the same model of a design as ours, for another bench to build.
pub fn arguments_for(design: &Design) -> Vec<String> {
    elaboration(design).chain(GENERATE.split_whitespace().map(str::to_owned)).collect()
}

/// Returns Verilator's standard output, or its complaint about the design.
pub(crate) fn run_verilator(command: &mut Command, design: &Design) -> Result<Vec<u8>, Error> {
    let output = command.output().at(Path::new(command.get_program()))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let (log, params) = (String::from_utf8_lossy(&output.stderr), design.params_text());
    // An impossible parameter breaks much else, but the design's own message says why.
    let refusals = log.lines().filter_map(|line| line.strip_prefix("%Error-USER")?.split_once(": "));
    let message = excerpt(refusals.map(|(_, refusal)| refusal));
    if !message.is_empty() {
        return Err(Error::Elaboration { params, message });
    }
    let errors = log.find("%Error").map_or(&*log, |start| &log[start..]);
    // Verilator 5.006 takes each earlier file of a preprocessed source for an includer.
    let message = excerpt(errors.lines().filter(|line| !line.contains("note: In file included from")));
    Err(Error::Compile { root: design.root.clone(), params, message })
}

fn excerpt<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.take(MESSAGE_LINES).collect::<Vec<_>>().join("\n")
}

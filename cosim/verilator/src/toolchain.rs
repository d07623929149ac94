//! Finds Verilator and the programs that it builds with.

use crate::error::{At, Error};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

/// Verilator's 5.006, as (5, 6).
type Version = (u32, u32);
const OLDEST: Version = (5, 6);
/// Later instruction sets gain little more, and a library must run on every node of a farm.
pub(crate) const OPTIMIZATION: &str = if cfg!(target_arch = "x86_64") { "-O2 -march=x86-64-v2" } else { "-O2" };

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The folder of the build cache and of the tools that `scripts/run` installs.
pub fn home() -> Result<PathBuf, Error> {
    let cache = || variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = variable("ROCE_COSIM_HOME").map(PathBuf::from).or_else(|| Some(cache()?.join("roce-cosim")));
    let home = home.ok_or(Error::NoHome)?;
    path::absolute(&home).at(&home)
}

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub(crate) home: PathBuf,
    pub(crate) version: Version,
    /// Verilator's run-time sources and makefile are under here.
    pub(crate) verilator_root: PathBuf,
    pub(crate) has_ccache: bool,
    verilator: PathBuf,
    search_path: OsString,
    description: String,
}

impl Toolchain {
    /// Takes `$ROCE_COSIM_VERILATOR` if set, else the Verilator that `scripts/run` installed, else the one on `PATH`.
    pub fn find() -> Result<Self, Error> {
        let home = home()?;
        let installed = home.join("tools/bin");
        let verilator = match variable("ROCE_COSIM_VERILATOR") {
            Some(chosen) => {
                which::which(&chosen).map_err(|_| format!("at {} (from ROCE_COSIM_VERILATOR)", chosen.display()))
            }
            None => which::which(installed.join("verilator"))
                .or_else(|_| which::which("verilator"))
                .map_err(|_| format!("in {} or on PATH", installed.display())),
        };
        let verilator = verilator.map_err(|searched| Error::MissingVerilator { searched })?;
        Self::with(&verilator, &home)
    }

    /// Uses the given Verilator, and keeps built libraries under `home`.
    pub fn with(verilator: &Path, home: &Path) -> Result<Self, Error> {
        let verilator = path::absolute(verilator).at(verilator)?;
        // conda-forge's Verilator needs the Perl, make and compiler that are installed beside it.
        let beside = verilator.parent().map(Path::to_owned);
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = beside.into_iter().chain(env::split_paths(&inherited)).chain([home.join("tools/bin")]);
        let mut toolchain = Self {
            home: path::absolute(home).at(home)?,
            version: OLDEST,
            verilator_root: PathBuf::new(),
            has_ccache: false,
            search_path: env::join_paths(folders).unwrap_or(inherited),
            verilator,
            description: String::new(),
        };
        toolchain.identify()?;
        Ok(toolchain)
    }

    fn identify(&mut self) -> Result<(), Error> {
        let banner = first_line(self.verilator().arg("--version"))?;
        self.version = parse_version(&banner)
            .filter(|&version| version >= OLDEST)
            .ok_or_else(|| Error::UnsupportedVerilator { path: self.verilator.clone(), found: banner.clone() })?;
        self.verilator_root = first_line(self.verilator().args(["--getenv", "VERILATOR_ROOT"]))?.into();

        let makefile = self.verilator_root.join("include/verilated.mk");
        let rules = fs::read_to_string(&makefile).at(&makefile)?;
        let compiler = rules.lines().find_map(|line| line.strip_prefix("CXX =")?.split_whitespace().next());
        let compiler = self.locate("the C++ compiler", compiler.unwrap_or("c++"))?;
        self.locate("the build tool", "make")?;
        self.has_ccache = self.locate("the compiler cache", "ccache").is_ok();
        self.description = format!("{banner}; {}", first_line(self.command(&compiler).arg("--version"))?);
        Ok(())
    }

    /// The versions of Verilator and of the C++ compiler.
    pub fn description(&self) -> &str {
        &self.description
    }

    pub fn verilator_path(&self) -> &Path {
        &self.verilator
    }

    pub fn has_ccache(&self) -> bool {
        self.has_ccache
    }

    fn locate(&self, role: &'static str, program: &str) -> Result<PathBuf, Error> {
        which::which_in(program, Some(&self.search_path), ".")
            .map_err(|_| Error::MissingTool { role, program: program.to_owned() })
    }

    pub(crate) fn verilator(&self) -> Command {
        self.command(&self.verilator)
    }

    /// Gives a command that runs make the compiler's flags, the cores and the compiler cache.
    pub fn with_make_flags<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let jobs = thread::available_parallelism().map_or(1, usize::from);
        let cache = if self.has_ccache { "ccache" } else { "" };
        let optimization = OPTIMIZATION.replace(' ', "\\ ");
        command.env("MAKEFLAGS", format!("-j{jobs} -- OPT_FAST={optimization} OPT_GLOBAL=-O1 OBJCACHE={cache}"));
        command.env("CCACHE_DIR", self.home.join("ccache"))
    }

    /// A command that finds these tools first.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", &self.search_path).stdin(Stdio::null());
        // These would change a build without changing its key in the cache.
        for name in ["CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "MAKEFLAGS", "OPT", "OBJCACHE"] {
            command.env_remove(name);
        }
        // A root that is meant for the user's own Verilator would redirect the installed one.
        if self.verilator.starts_with(&self.home) {
            command.env_remove("VERILATOR_ROOT");
        }
        command
    }
}

/// The first line that a program prints, on standard error if it has nothing else to say.
fn first_line(command: &mut Command) -> Result<String, Error> {
    let output = command.output().at(Path::new(command.get_program()))?;
    let text = if output.stdout.is_empty() { output.stderr } else { output.stdout };
    Ok(String::from_utf8_lossy(&text).lines().next().unwrap_or_default().trim().to_owned())
}

fn parse_version(banner: &str) -> Option<Version> {
    let (major, minor) = banner.strip_prefix("Verilator ")?.split(' ').next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

//! The `doctor` command.

use crate::console::table;
use anyhow::{Result, ensure};
use roce_verilator::{Design, Library, Toolchain};
use serde::Serialize;
use std::fmt;
use std::fs;

const INSTALL: &str = "install Verilator 5.006 or newer, make and a C++ compiler, as with `apt-get install verilator \
                       make g++ ccache` or `micromamba install -c conda-forge verilator ccache`";
/// Each with what needs it.
const OPTIONAL: [(&str, &str); 5] = [
    ("qemu-system-x86_64", "interop"),
    ("sbatch", "--slurm"),
    ("gtkwave", "viewing waves"),
    ("surfer", "viewing waves"),
    ("wireshark", "viewing captures"),
];

#[derive(Serialize)]
struct Item {
    name: &'static str,
    /// Empty if every simulation does.
    needed_for: &'static str,
    ok: bool,
    detail: String,
}

#[derive(Serialize)]
pub struct Examination {
    version: &'static str,
    tools: Vec<Item>,
}

/// Builds a design of one register, and runs it.
fn try_out(toolchain: &Toolchain) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("files.f"), "probe.sv")?;
    let source = "module probe(input clk_i, d, output logic q); always_ff @(posedge clk_i) q <= d; endmodule";
    fs::write(folder.path().join("probe.sv"), source)?;
    let design = Design { root: folder.path().to_owned(), top: "probe".into(), ..Design::default() };
    let mut sim = Library::load(&toolchain.build(&design)?)?.instantiate(1);
    let (input, output) = (sim.port("d")?, sim.port("q")?);
    for level in [1, 0] {
        sim.set(input, level);
        sim.cycle()?;
        ensure!(sim.get(output) == level, "a register does not follow its input");
    }
    Ok("a small design builds and runs".to_owned())
}

pub fn examine() -> Examination {
    let mut tools = Vec::new();
    let mut add = |name, needed_for, found: Result<String>| {
        tools.push(Item { name, needed_for, ok: found.is_ok(), detail: found.unwrap_or_else(|it| format!("{it:#}")) });
    };
    let shown = |path: std::path::PathBuf| path.display().to_string();
    add("cache", "", roce_verilator::home().map(shown).map_err(Into::into));
    add("rtl", "", crate::rtl::own_root().map(shown));
    match Toolchain::find() {
        Err(error) => add("verilator", "", Err(error.into())),
        Ok(toolchain) => {
            add("verilator", "", Ok(format!("{}: {}", toolchain.verilator_path().display(), toolchain.description())));
            add("simulation", "", try_out(&toolchain));
            let ccache = toolchain.has_ccache().then(|| "found".to_owned());
            add("ccache", "faster builds", ccache.ok_or(anyhow::anyhow!("not on PATH")));
        }
    }
    for (program, needed_for) in OPTIONAL {
        add(program, needed_for, which::which(program).map(shown).map_err(|_| anyhow::anyhow!("not on PATH")));
    }
    Examination { version: env!("CARGO_PKG_VERSION"), tools }
}

impl Examination {
    pub fn verdict(&self) -> Result<()> {
        ensure!(self.tools.iter().all(|item| item.ok || !item.needed_for.is_empty()), "cannot simulate; {INSTALL}");
        Ok(())
    }
}

impl fmt::Display for Examination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.tools.iter().map(|Item { name, needed_for, ok, detail }| {
            let needed_for = if needed_for.is_empty() { "simulating" } else { needed_for };
            [*name, if *ok { "ok" } else { "missing" }, needed_for, detail].map(str::to_owned).into()
        });
        write!(f, "roce-cosim {}\n{}", self.version, table(&["tool", "state", "for", "detail"], 4, rows).trim_end())
    }
}

//! Builds and runs the cocotb baseline.

use crate::console::note;
use crate::rtl::{Params, Rtl};
use anyhow::{Context, Result, bail, ensure};
use roce_harness::perf::Loopback;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const SCRIPT: (&str, &str) = ("cocotb_baseline.py", include_str!("cocotb_baseline.py"));
const LOG_LINES: usize = 30;

pub struct Cocotb<'a> {
    rtl: &'a Rtl,
    python: PathBuf,
    simulator: PathBuf,
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| command.get_program().display().to_string())?;
    let text = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
    ensure!(output.status.success(), "{}", tail(&text));
    Ok(text)
}

fn tail(log: &str) -> String {
    let lines = Vec::from_iter(log.lines());
    lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
}

impl<'a> Cocotb<'a> {
    pub fn build(rtl: &'a Rtl, params: &Params) -> Result<Self> {
        let (toolchain, design) = (&rtl.toolchain, rtl.design(params));
        let python = roce_verilator::home()?.join("venv/bin/python");
        let ask = "import cocotb, cocotbext.axi; print(cocotb.__version__, cocotb.__file__)";
        let version = output_of(toolchain.command(&python).args(["-c", ask]))
            .context("cannot find cocotb and cocotbext-axi; `scripts/run bench` installs them")?;
        let mut cocotb = Self { rtl, python, simulator: PathBuf::new() };
        let arguments = roce_verilator::arguments_for(&design);
        let recipe = format!("{:?}", (SCRIPT, version, &arguments));
        cocotb.simulator = toolchain.cached(&recipe, &rtl.source, |folder| {
            note("building the RTL for cocotb");
            fs::write(folder.join("design.sv"), rtl.source.text())?;
            let mut build = cocotb.script(folder)?;
            output_of(toolchain.with_make_flags(build.arg("build").args(&arguments)))
                .context("cocotb's build failed")?;
            anyhow::Ok(folder.join(&design.top))
        })?;
        Ok(cocotb)
    }

    fn script(&self, folder: &Path) -> Result<Command> {
        fs::write(folder.join(SCRIPT.0), SCRIPT.1)?;
        let mut command = self.rtl.toolchain.command(&self.python);
        command.current_dir(folder).arg(SCRIPT.0);
        Ok(command)
    }

    /// The seconds from the first doorbell until all of the payload has arrived.
    pub fn play(&self, plan: &Loopback) -> Result<f64> {
        let folder = tempfile::tempdir()?;
        std::os::unix::fs::symlink(&self.simulator, folder.path().join(roce_rtl::TOP))?;
        fs::write(folder.path().join("plan.json"), serde_json::to_vec(plan)?)?;
        let log = output_of(self.script(folder.path())?.arg("run")).context("the cocotb baseline did not run")?;
        let Ok(seconds) = fs::read_to_string(folder.path().join("seconds")) else {
            bail!("the cocotb baseline failed:\n{}", tail(&log));
        };
        Ok(seconds.parse()?)
    }
}

//! The `export` command.

use crate::console::print;
use crate::rtl::own_root;
use anyhow::{Context, Result, ensure};
use roce_verilator::FileList;
use std::fmt::Write;
use std::fs;
use std::path::Path;

const CORE: &str = "roce_nic.core";
const WRAPPER: &str = "roce_nic_mac_clocks";
const PARAMETERS: [&str; 6] =
    ["DATA_WIDTH", "QP_CACHE_ENTRIES", "QP_CACHE_WAYS", "RX_BUFFER_BYTES", "TX_BUFFER_BYTES", "QUEUE_DEPTH"];

/// In FuseSoC's CAPI2.
fn core(folder: &Path) -> Result<String> {
    let mut list = FileList::new(folder);
    list.read(Path::new("files.f"))?;
    let own = list.sources.len();
    list.read(Path::new("wrapper/files.f"))?;
    let version = env!("CARGO_PKG_VERSION");
    let mut text = format!("CAPI=2:\nname: ::roce_nic:{version}\ndescription: A RoCEv2 NIC\n\nfilesets:\n");
    for (name, files) in [("rtl", &list.sources[..own]), ("wrapper", &list.sources[own..])] {
        writeln!(text, "  {name}:\n    file_type: systemVerilogSource\n    files:")?;
        files.iter().try_for_each(|file| writeln!(text, "      - {}", file.display()))?;
    }
    text += "\nparameters:\n";
    PARAMETERS.iter().try_for_each(|name| writeln!(text, "  {name}: {{datatype: int, paramtype: vlogparam}}"))?;
    let parameters = format!("    parameters: [{}]", PARAMETERS.join(", "));
    let lint = "    flow: lint\n    flow_options: {tool: verilator, verilator_options: [-Wall]}";
    writeln!(text, "\ntargets:\n  default:\n    filesets: [rtl, wrapper]")?;
    for (target, top) in [("lint", roce_rtl::TOP), ("lint_wrapper", WRAPPER)] {
        writeln!(text, "  {target}:\n    filesets: [rtl, wrapper]\n    toplevel: {top}\n{parameters}\n{lint}")?;
    }
    Ok(text)
}

pub fn run(folder: &Path) -> Result<()> {
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{}: expected a new or empty folder", folder.display());
    let root = own_root()?;
    let write = || {
        for (name, _) in roce_rtl::FILES {
            fs::create_dir_all(folder.join(name).with_file_name(""))?;
            fs::copy(root.join(name), folder.join(name))?;
        }
        anyhow::Ok(fs::write(folder.join(CORE), core(folder)?)?)
    };
    write().with_context(|| format!("cannot write under {}", folder.display()))?;
    Ok(print(format!("wrote the RTL to {}, with files.f, {CORE} and wrapper/", folder.display()))?)
}

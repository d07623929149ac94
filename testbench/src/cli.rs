//! The command line.

use crate::catalog::Suite;
use clap::{Args, Parser, Subcommand, value_parser};
use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

pub const DEFAULT_OUT: &str = "roce-cosim-out";
pub const DEFAULT_STALL_SECONDS: u64 = 30;
pub const MOST_SEEDS: u64 = 1_000_000;
pub const MOST_JOBS: u64 = 512;
const WORKLOADS: [&str; 7] = ["incast", "permutation", "all-to-all", "all-reduce", "random", "nvme", "multicast"];

/// Checks a RoCEv2 NIC's RTL against its golden model.
#[derive(Parser)]
#[command(
    name = "roce-cosim",
    version,
    args_override_self = true,
    after_help = "Exit status: 0 when every check passed; 1 when a check failed; 2 for bad usage, bad input, RTL \
                  that does not compile or a missing tool."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one JSON object on standard output
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a suite of scenarios on the RTL against the model
    Regress(crate::regress::Regress),
    /// Join the results of a regression's shards
    Merge(crate::regress::Merge),
    /// Run one scenario
    Run(Run),
    /// Feed a capture to the RTL and the model, and execute its RC requests
    Replay(Replay),
    /// Repeat the failure in a folder, on the RTL that is saved there
    Rerun {
        folder: PathBuf,
        /// Options of the command that failed, such as --rtl DIR to try a fix
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
    /// Judge a capture against the protocol; needs no Verilator
    Check(crate::check::Check),
    /// Run generated scenarios until one fails, and shrink it
    Fuzz(crate::fuzz::Fuzz),
    /// Measure two NICs back to back, as perftest does
    Perf(crate::perf::Perf),
    /// Measure the harness's own speed beside cocotb and bare Verilator
    Bench(crate::bench::Bench),
    /// Simulate a cluster, and sweep its settings
    Fabric(Fabric),
    /// Run the RTL against Linux's Soft-RoCE in QEMU
    Interop(crate::interop::Interop),
    /// Put faults into the RTL, and measure how many the regression finds
    Mutate(crate::mutate::Mutate),
    /// Print the names of the built-in scenarios
    List {
        #[arg(long, value_enum, ignore_case = true, default_value_t = Suite::Full)]
        suite: Suite,
        /// Print those that suit the RTL that FILE describes
        #[arg(long, value_name = "FILE")]
        dut: Option<PathBuf>,
    },
    /// Write a first --dut file from the ports of a top module
    Init(crate::init::Init),
    /// Write the NIC's RTL, with a file list, a FuseSoC core and a wrapper for the MAC's clocks
    Export {
        /// A new or empty folder
        folder: PathBuf,
    },
    /// Report the tools that the commands need, and try them
    Doctor,
    /// Print a script that completes this command in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Do one task of a Slurm job array
    #[command(hide = true)]
    Shard { folder: PathBuf, number: u64 },
    /// Simulate for the parent process, which is connected to standard input
    #[command(hide = true)]
    Worker,
}

#[derive(Args)]
pub struct Run {
    /// A name that `list` prints, or a TOML file
    pub scenario: PathBuf,
    #[command(flatten)]
    pub recordings: Recordings,
    #[command(flatten)]
    pub simulation: Simulation,
}

#[derive(Args)]
pub struct Replay {
    /// A pcap or pcapng file, which may be compressed with gzip
    pub capture: PathBuf,
    #[command(flatten)]
    pub simulation: Simulation,
}

/// Options win over the file, its cases and its sweep.
#[derive(Args)]
pub struct Fabric {
    /// A fabric file in TOML [default: an incast on a leaf-spine network]
    pub file: Option<PathBuf>,
    /// Hosts in the cluster [default: 38]
    #[arg(long, value_name = "N")]
    pub hosts: Option<u64>,
    /// The rate of every link [default: 40]
    #[arg(long, value_name = "G")]
    pub link_gbps: Option<f64>,
    /// Run this workload alone [default: incast]
    #[arg(long, ignore_case = true, value_parser = WORKLOADS)]
    pub workload: Option<String>,
    /// Priority flow control [default: on]
    #[arg(long, ignore_case = true, value_parser = ["on", "off"])]
    pub pfc: Option<String>,
    /// Congestion control [default: dcqcn]
    #[arg(long, ignore_case = true, value_parser = ["dcqcn", "none"])]
    pub cc: Option<String>,
    /// Make the first N hosts the checked RTL [default: 0]
    #[arg(long, value_name = "N")]
    pub rtl_hosts: Option<u64>,
    /// Set any key of a fabric file, such as switch.alpha=0.5; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    pub set: Vec<(String, String)>,
    /// Do only run N of the file's cases and sweep
    #[arg(long, value_name = "N")]
    pub run: Option<usize>,
    /// Simulations to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u64).range(1..=MOST_JOBS))]
    pub jobs: Option<u64>,
    #[command(flatten)]
    pub simulation: Simulation,
}

/// What a single simulation can write.
#[derive(Args, Clone, Default)]
pub struct Recordings {
    /// Dump the signals, with what they mean in protocol terms, to a .vcd or .fst file
    #[arg(long, value_name = "FILE")]
    pub waves: Option<PathBuf>,
    /// Dump only these cycles, such as 1000..2000 or 1000..
    #[arg(long, value_name = "FROM..TO", requires = "waves", value_parser = range)]
    pub wave_range: Option<Range<u64>>,
    /// Dump only this instance, such as u_transmit.u_icrc; may be repeated
    #[arg(long, value_name = "SCOPE", requires = "waves")]
    pub wave_scope: Vec<String>,
    /// Record the frames of both directions as pcapng
    #[arg(long, value_name = "FILE")]
    pub pcap: Option<PathBuf>,
}

/// The options of every command that simulates RTL.
#[derive(Args, Clone)]
pub struct Simulation {
    /// Decides the traffic, the faults, the stalls and the RTL's initial state
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Simulate the tree in DIR, which is laid out like rtl/
    #[arg(long, value_name = "DIR")]
    pub rtl: Option<PathBuf>,
    /// Simulate the RTL that FILE describes; `init` writes a first one
    #[arg(long, value_name = "FILE", conflicts_with = "rtl")]
    pub dut: Option<PathBuf>,
    /// Set a parameter of the top module; may be repeated
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    pub params: Vec<(String, u64)>,
    /// Where each failure leaves its folder
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    /// The fewest cycles before a failure that its VCD covers; 0 writes none, which saves a build
    #[arg(long, value_name = "N", default_value_t = 2000)]
    pub wave_cycles: u64,
    /// Fail a simulation that makes no progress for this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_STALL_SECONDS,
          value_parser = value_parser!(u64).range(1..=86_400))]
    pub stall_limit: u64,
    /// Fail a test that takes longer, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub time_limit: Option<Duration>,
}

pub fn workers(jobs: Option<u64>) -> u64 {
    jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from) as u64)
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as switch.alpha=0.5")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

fn parameter(text: &str) -> Result<(String, u64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as DATA_WIDTH=64")?;
    let (name, value) = (name.trim(), value.trim());
    if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
        return Err(format!("`{name}` is not a parameter's name"));
    }
    Ok((name.to_owned(), number(value).map_err(|why| format!("{name} {why}"))?))
}

pub fn number(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_lowercase().replace('_', "");
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    number.map_err(|_| "needs a whole number from 0 to 2^64 - 1")
}

/// Both ends are included, and either may be left out.
pub fn range(text: &str) -> Result<Range<u64>, &'static str> {
    let (first, last) = text.split_once("..").ok_or("expected FROM..TO, such as 1000..2000")?;
    let end = |text: &str, absent| if text.trim().is_empty() { Ok(absent) } else { number(text) };
    let range = end(first, 0)?..end(last, u64::MAX)?.saturating_add(1);
    if range.is_empty() { Err("it ends before it starts") } else { Ok(range) }
}

pub fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = humantime::parse_duration(&text.to_lowercase())?;
    anyhow::ensure!(!duration.is_zero(), "must be above zero");
    Ok(duration)
}

//! The `roce-cosim` command. As a library, it lets a program be that command with a [`Host`] for a foreign NIC.
//!
//! ```no_run
//! use roce_cosim::{Connection, Host, Message, Step};
//!
//! struct Mine;
//!
//! impl Host for Mine {
//!     fn connect(&mut self, connection: &Connection) -> Vec<Step> {
//!         vec![Step::Write { address: 0x10, value: connection.peer.qpn }]
//!     }
//!
//!     fn post(&mut self, message: &Message) -> Vec<Step> {
//!         let length = Step::Write { address: 0x14, value: message.data.len() as u32 };
//!         vec![length, Step::Send(message.data[..].into())]
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     roce_cosim::main_with(|| Box::new(Mine))
//! }
//! ```

mod bench;
mod bundle;
mod catalog;
mod check;
mod cli;
mod console;
mod coverage;
mod doctor;
mod dut;
mod export;
mod fabric;
mod farm;
mod fuzz;
mod init;
mod interop;
mod interrupt;
mod job;
mod matrix;
mod mutate;
mod pages;
mod perf;
mod pool;
mod recordings;
mod regress;
mod replay;
mod rtl;
mod session;
mod summary;
mod worker;

pub use roce_harness::dut::{Bytes, Connection, End, Features, Host, Level, Message, Step};
pub use roce_harness::scenario::Op;

use anyhow::{Context, Result, anyhow};
use catalog::{Catalog, Suite};
use clap::{CommandFactory, Parser};
use cli::{Cli, Command};
use serde::Serialize;
use session::Session;
use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;
use summary::Summary;

const CHECK_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

/// Like `main`, but a foreign NIC is driven by a new host in each trial, and not by its file's script.
pub fn main_with(new_host: fn() -> Box<dyn Host>) -> ExitCode {
    dut::set_host(new_host);
    main()
}

/// Runs the command that the process's arguments give.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let listening = if matches!(cli.command, Command::Worker) { Ok(()) } else { interrupt::listen() };
    listening.map_err(Into::into).and_then(|()| dispatch(cli)).unwrap_or_else(|error| {
        if let Err(interrupted) = interrupt::check() {
            console::note(interrupted);
            return interrupt::EXIT_STATUS.into();
        }
        console::note(format!("error: {error:#}"));
        BAD_INPUT.into()
    })
}

fn dispatch(Cli { command, json }: Cli) -> Result<ExitCode> {
    let done = |result: Result<()>| result.map(|()| ExitCode::SUCCESS);
    let summary = match command {
        Command::Regress(arguments) => regress::run(arguments)?,
        Command::Merge(arguments) => regress::merge(&arguments)?,
        Command::Run(arguments) => run(arguments)?,
        Command::Replay(arguments) => replay::run(&arguments)?,
        Command::Fabric(arguments) => fabric::run(&arguments)?,
        Command::Interop(arguments) => interop::run(&arguments)?,
        Command::Perf(arguments) => perf::run(&arguments)?,
        Command::Bench(arguments) => bench::run(&arguments)?,
        Command::Fuzz(arguments) => fuzz::run(&arguments)?,
        Command::Rerun { folder, options } => {
            let again = Cli::parse_from(bundle::manifest::Manifest::rerun(&folder, &options)?);
            return dispatch(Cli { json: json || again.json, ..again });
        }
        Command::Check(arguments) => {
            let verdict = check::run(&arguments)?;
            return conclude(&verdict, verdict.findings.violation_count == 0, json);
        }
        Command::Doctor => {
            let report = doctor::examine();
            let status = conclude(&report, true, json)?;
            return report.verdict().map(|()| status);
        }
        Command::Mutate(arguments) => return mutate::run(&arguments, json),
        Command::List { suite, dut } => return done(list(suite, dut.as_deref(), json)),
        Command::Init(arguments) => return done(init::run(&arguments)),
        Command::Export { folder } => return done(export::run(&folder)),
        Command::Completions { shell } => return done(completions(shell)),
        Command::Shard { folder, number } => return done(farm::serve(&folder, number)),
        Command::Worker => return done(worker::serve()),
    };
    let status = conclude(&summary, summary.is_pass(), json)?;
    summary.trouble.map_or(Ok(status), |trouble| Err(anyhow!(trouble)))
}

fn conclude(result: &(impl Serialize + Display), is_pass: bool, json: bool) -> Result<ExitCode> {
    let text = if json { serde_json::to_string_pretty(result)? } else { result.to_string() };
    console::print(text).context("cannot write the result")?;
    interrupt::check()?;
    Ok(if is_pass { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
}

fn run(cli::Run { scenario, recordings, simulation }: cli::Run) -> Result<Summary> {
    let test = Catalog::of(simulation.dut.as_deref())?.find(&scenario)?;
    recordings.check(&scenario)?;
    Session { recordings, ..Session::new(&simulation) }.run(&[test])
}

fn list(suite: Suite, dut: Option<&Path>, json: bool) -> Result<()> {
    let names: Vec<_> = Catalog::of(dut)?.built_in(suite).into_keys().collect();
    let text = if json { format!("{:#}", serde_json::json!({ "scenarios": names })) } else { names.join("\n") };
    Ok(console::print(text)?)
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "roce-cosim", &mut script);
    // For Bash, clap_complete 4.6 spells the hyphen of the name in two ways, and so matches no subcommand.
    Ok(console::print(String::from_utf8(script)?.replace("roce__subcmd__cosim", "roce__cosim"))?)
}

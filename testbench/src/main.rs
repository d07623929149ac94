//! The `roce-cosim` command.

mod bundle;
mod catalog;
mod check;
mod cli;
mod console;
mod coverage;
mod fabric;
mod fuzz;
mod interop;
mod interrupt;
mod job;
mod mutate;
mod pages;
mod pool;
mod recordings;
mod replay;
mod rtl;
mod session;
mod summary;
mod worker;

use anyhow::{Context, Result};
use catalog::Suite;
use clap::Parser;
use cli::{Cli, Command};
use serde::Serialize;
use session::Session;
use std::fmt::Display;
use std::process::ExitCode;
use summary::Summary;

const CHECK_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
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
    let summary = match command {
        Command::Regress(arguments) => regress(&arguments)?,
        Command::Run(arguments) => run(arguments)?,
        Command::Replay(arguments) => replay::run(&arguments)?,
        Command::Fabric(arguments) => fabric::run(&arguments)?,
        Command::Interop(arguments) => interop::run(&arguments)?,
        Command::Fuzz(arguments) => fuzz::run(&arguments)?,
        Command::Rerun { folder, options } => {
            let again = Cli::parse_from(bundle::manifest::Manifest::rerun(&folder, &options)?);
            return dispatch(Cli { json: json || again.json, ..again });
        }
        Command::Check(arguments) => {
            let verdict = check::run(&arguments)?;
            return conclude(&verdict, verdict.findings.violation_count == 0, json);
        }
        Command::Mutate(arguments) => return mutate::run(&arguments, json),
        Command::List { suite } => return list(suite, json).map(|()| ExitCode::SUCCESS),
        Command::Worker => return worker::serve().map(|()| ExitCode::SUCCESS),
    };
    conclude(&summary, summary.is_pass(), json)
}

fn conclude(result: &(impl Serialize + Display), is_pass: bool, json: bool) -> Result<ExitCode> {
    let text = if json { serde_json::to_string_pretty(result)? } else { result.to_string() };
    console::print(text).context("cannot write the result")?;
    interrupt::check()?;
    Ok(if is_pass { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
}

fn regress(arguments: &cli::Regress) -> Result<Summary> {
    let suite = arguments.suite.unwrap_or(if arguments.filter.is_some() { Suite::Full } else { Suite::Smoke });
    let tests = match &arguments.scenarios {
        Some(folder) => catalog::select_files(folder, arguments.filter.as_ref())?,
        None => catalog::select(suite, arguments.filter.as_ref())?,
    };
    let workers = cli::workers(arguments.jobs);
    let session = Session { seeds: arguments.seeds, workers, ..Session::new(&arguments.simulation) };
    let mut summary = if arguments.coverage { coverage::run(session, &tests) } else { session.run(&tests) }?;
    if !summary.is_pass() {
        summary.page =
            Some(bundle::write_summary(&bundle::new_folder(&arguments.simulation.out, "regress")?, &summary)?);
    }
    Ok(summary)
}

fn run(cli::Run { scenario, recordings, simulation }: cli::Run) -> Result<Summary> {
    let test = catalog::find(&scenario)?;
    recordings.check(&scenario)?;
    Session { recordings, ..Session::new(&simulation) }.run(&[test])
}

fn list(suite: Suite, json: bool) -> Result<()> {
    let names: Vec<_> = suite.scenarios().into_keys().collect();
    let text = if json { format!("{:#}", serde_json::json!({ "scenarios": names })) } else { names.join("\n") };
    Ok(console::print(text)?)
}

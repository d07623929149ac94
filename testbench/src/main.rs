//! The `roce-cosim` command.

mod bundle;
mod catalog;
mod cli;
mod console;
mod coverage;
mod fabric;
mod fuzz;
mod job;
mod mutate;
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
use session::Session;
use std::process::ExitCode;
use summary::Summary;

/// Of every HTML page.
const STYLE: &str = include_str!("style.css");
const CHECK_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    dispatch(Cli::parse()).unwrap_or_else(|error| {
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
        Command::Fuzz(arguments) => fuzz::run(&arguments)?,
        Command::Mutate(arguments) => return mutate::run(&arguments, json),
        Command::List { suite } => return list(suite, json).map(|()| ExitCode::SUCCESS),
        Command::Worker => return worker::serve().map(|()| ExitCode::SUCCESS),
    };
    let text = if json { serde_json::to_string_pretty(&summary)? } else { summary.to_string() };
    console::print(text).context("cannot write the result")?;
    Ok(if summary.failed == 0 { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
}

fn regress(arguments: &cli::Regress) -> Result<Summary> {
    let suite = arguments.suite.unwrap_or(if arguments.filter.is_some() { Suite::Full } else { Suite::Smoke });
    let tests = match &arguments.scenarios {
        Some(folder) => catalog::select_files(folder, arguments.filter.as_ref())?,
        None => catalog::select(suite, arguments.filter.as_ref())?,
    };
    let workers = cli::workers(arguments.jobs);
    let session = Session { seeds: arguments.seeds, workers, ..Session::new(&arguments.simulation) };
    if arguments.coverage { coverage::run(session, &tests) } else { session.run(&tests) }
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

//! The `interop` command.

use crate::bundle::new_folder;
use crate::cli::{self, Simulation};
use crate::console::{note, table};
use crate::job::{Outcome, Task};
use crate::session::{Session, Test};
use crate::summary::Summary;
use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use roce_harness::RunOptions;
use roce_interop::{Guest, Image, Tally, cases};
use roce_verilator::Library;
use serde_json::{Value, json};
use std::cell::Cell;

#[derive(Args)]
pub struct Interop {
    /// Run only the cases whose names match, such as 'rping*'
    #[arg(long, value_name = "GLOB")]
    filter: Option<glob::Pattern>,
    /// Guests to run at once
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..=cli::MOST_JOBS))]
    jobs: u64,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn run(Interop { filter, jobs, simulation }: &Interop) -> Result<Summary> {
    let all = Vec::from_iter(cases().into_iter().map(|case| case.name));
    let names = Vec::from_iter(all.iter().filter(|name| crate::catalog::is_wanted(name, filter.as_ref())));
    ensure!(
        !names.is_empty(),
        "no case matches `{}`; the cases are {}",
        filter.as_ref().map_or("*", glob::Pattern::as_str),
        all.join(", ")
    );
    let mut session = Session { workers: *jobs, ..Session::new(simulation) };
    session.check_options()?;
    let image = Image::fetch(&roce_verilator::home()?, || note("building the guest from Debian's packages"))?;
    let test = |name: &&String| Test {
        name: (*name).clone(),
        command: vec!["interop".to_owned(), "--filter".to_owned(), (*name).clone()],
        params: Default::default(),
        task: Task::Interop { case: (*name).clone(), image: image.clone() },
    };
    let folder =
        new_folder(&simulation.out, "interop").with_context(|| format!("--out {}", simulation.out.display()))?;
    session.captures = Some(folder.clone());

    let mut results = vec![None; names.len()];
    let summary = session.run_each(&Vec::from_iter(names.iter().map(test)), |index, outcome| {
        results[index as usize] = Some((outcome.report.failure.is_none(), outcome.interop.unwrap_or_default()));
    });
    let mut summary = summary.inspect_err(|_| drop(std::fs::remove_dir(&folder)))?;
    let finished = || std::iter::zip(&names, &results).filter_map(|(name, result)| Some((name, (*result)?)));
    let rows = finished().map(|(name, (passed, Tally { from_nic, from_linux, faults, resent }))| {
        let counts = [from_nic, from_linux, faults, resent].map(|count| count.to_string());
        [name.to_string(), if passed { "pass" } else { "FAIL" }.to_owned()].into_iter().chain(counts).collect()
    });
    let text = table(&["case", "verdict", "NIC's frames", "Linux's", "cable's faults", "resent"], 2, rows);
    let cases = finished().map(|(name, (passed, tally))| json!({ "name": name, "passed": passed, "frames": tally, "capture": folder.join(format!("{name}.pcapng")) }));
    summary.add_findings(
        &format!("{text}captures: {}\n", folder.display()),
        [("cases".to_owned(), Value::from_iter(cases))].into_iter().collect(),
    );
    Ok(summary)
}

thread_local! {
    /// A worker boots one for all of its cases.
    static GUEST: Cell<Option<Guest>> = const { Cell::new(None) };
}

/// The worker's side.
pub fn execute(
    library: &Library,
    case: &str,
    image: &Image,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<Outcome> {
    let case = cases().into_iter().find(|it| it.name == case).context("there is no such case")?;
    let mut guest = GUEST.take().map_or_else(|| Guest::boot(image, &mut || progress(0)), Ok)?;
    let (report, tally) = roce_interop::run(library, &mut guest, &case, options, progress)?;
    GUEST.set(Some(guest));
    Ok(Outcome { report, interop: Some(tally), ..Outcome::default() })
}

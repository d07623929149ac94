//! The `fabric` command.

mod findings;
mod page;
mod tables;

use crate::bundle::new_folder;
use crate::cli;
use crate::job::{Outcome, Task};
use crate::rtl::Params;
use crate::session::{Session, Test};
use crate::summary::Summary;
use anyhow::{Context, Result, ensure};
use findings::{Finding, Findings};
use roce_fabric::file::{HostSettings, Override};
use roce_fabric::{Plan, Study};
use roce_harness::RunOptions;
use roce_harness::node::Hardware;
use roce_verilator::Library;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{self, Path, PathBuf};

/// Over all runs, since the report lists each.
const MOST_FLOWS: usize = 1 << 22;
/// The RTL's parameters that the model has too, each with its key.
const SHARED_PARAMS: [(&str, &str); 2] = [("DATA_WIDTH", "host.data_width"), ("RX_BUFFER_BYTES", "host.rx_buffer")];

/// A fabric file with what the command line changes in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    origin: String,
    text: String,
    folder: PathBuf,
    overrides: Vec<Override>,
}

impl Source {
    /// The file's text, if there is one and it needs no other.
    pub fn whole_text(&self) -> Option<&str> {
        let reads_flows = |run| {
            self.study()
                .and_then(|it| Ok(it.plan(run, 0)?))
                .is_ok_and(|plan| plan.fabric.workload.iter().any(|it| it.file.is_some()))
        };
        Some(&*self.text).filter(|text| !text.is_empty() && !reads_flows(0))
    }

    fn study(&self) -> Result<Study<'_>> {
        Ok(Study::parse(&self.origin, &self.text, &self.folder, &self.overrides)?)
    }
}

impl cli::Fabric {
    /// Each option that changes the file: its name, its argument, and the key and value that it sets.
    fn changes(&self) -> Vec<(&str, String, String, String)> {
        let flow_control = |pfc: &String| if pfc.eq_ignore_ascii_case("on") { "pfc" } else { "none" }.to_owned();
        let rtl = |count: u64| if count == 0 { "[]".to_owned() } else { format!("[\"0..{}\"]", count - 1) };
        let named = [
            ("--hosts", "topology.hosts", self.hosts.map(|hosts| (hosts.to_string(), hosts.to_string()))),
            ("--link-gbps", "link.rate", self.link_gbps.map(|gbps| (gbps.to_string(), format!("{gbps} Gb/s")))),
            (
                "--workload",
                "workload",
                self.workload.clone().map(|kind| (kind.clone(), format!("[{{kind = \"{kind}\"}}]"))),
            ),
            ("--pfc", "link.flow_control", self.pfc.as_ref().map(|pfc| (pfc.clone(), flow_control(pfc)))),
            ("--cc", "cc", self.cc.clone().zip(self.cc.clone())),
            ("--rtl-hosts", "host.rtl", self.rtl_hosts.map(|count| (count.to_string(), rtl(count)))),
        ];
        let named = named
            .into_iter()
            .filter_map(|(name, key, given)| given.map(|(typed, value)| (name, typed, key.to_owned(), value)));
        let set = self.set.iter().map(|(key, value)| ("--set", format!("{key}={value}"), key.clone(), value.clone()));
        named.chain(set).collect()
    }

    fn source(&self) -> Result<Source> {
        let params = self.simulation.params.iter().filter_map(|(name, value)| {
            let (_, key) = SHARED_PARAMS.iter().find(|(shared, _)| shared == name)?;
            Some(("--param", format!("{name}={value}"), (*key).to_owned(), value.to_string()))
        });
        let changes = self.changes().into_iter().chain(params);
        let overrides = changes
            .map(|(name, typed, key, value)| Override { option: format!("{name} {typed}"), key, value })
            .collect();
        let Some(file) = &self.file else {
            return Ok(Source { origin: "fabric".into(), text: String::new(), folder: PathBuf::new(), overrides });
        };
        ensure!(file.to_str().is_some(), "{}: the path is not UTF-8", file.display());
        let text = roce_input::read_text(file, "a fabric file", "TOML", roce_input::MOST_TOML_BYTES)?;
        ensure!(!text.trim().is_empty(), "{}: the file is empty", file.display());
        Ok(Source {
            origin: file.display().to_string(),
            text,
            folder: file.parent().unwrap_or(file).to_owned(),
            overrides,
        })
    }

    /// The arguments that repeat it, without those of `Simulation`.
    fn command(&self) -> Result<Vec<String>> {
        let file = self.file.as_deref().map(path::absolute).transpose()?.map(|file| file.display().to_string());
        let options = self.changes().into_iter().flat_map(|(name, typed, ..)| [name.to_owned(), typed]);
        Ok(std::iter::once("fabric".to_owned()).chain(file).chain(options).collect())
    }
}

/// Only those that differ from the defaults, so that the usual build serves.
fn params(plan: &Plan) -> Params {
    let values = |host: &HostSettings| [host.data_width, host.rx_buffer.0];
    let values = values(&plan.fabric.host).into_iter().zip(values(&HostSettings::default()));
    let changed = SHARED_PARAMS.iter().zip(values).filter(|(_, (value, usual))| value != usual);
    changed.map(|((name, _), (value, _))| ((*name).to_owned(), value)).collect()
}

pub fn run(arguments: &cli::Fabric) -> Result<Summary> {
    let (source, options) = (arguments.source()?, &arguments.simulation);
    let study = source.study()?;
    let name =
        arguments.file.as_deref().and_then(Path::file_stem).map_or("fabric".into(), |stem| stem.to_string_lossy());
    let runs = study.runs();
    let chosen = arguments.run.map_or(1..=runs, |run| run..=run);
    ensure!(*chosen.start() >= 1 && *chosen.end() <= runs, "--run {}: the runs are 1 to {runs}", chosen.start());

    // Every run is checked before any is simulated.
    let (mut tests, mut findings, mut flows, mut fabric) = (Vec::new(), Vec::new(), 0, None);
    for number in chosen {
        let plan = study.plan(number - 1, options.seed)?;
        flows += plan.flows();
        ensure!(flows <= MOST_FLOWS, "{}: the runs have more than {MOST_FLOWS} flows in all", source.origin);
        let mut command = arguments.command()?;
        command.extend((runs > 1).then(|| ["--run".to_owned(), number.to_string()]).into_iter().flatten());
        let task = Task::Fabric { source: source.clone(), run: number - 1, has_rtl: !plan.rtl_hosts.is_empty() };
        let name = if runs > 1 { format!("{name}-run{number}") } else { name.to_string() };
        tests.push(Test { name, command, params: params(&plan), task });
        findings.push(Finding::new(number, study.settings(number - 1)));
        fabric.get_or_insert(plan.fabric);
    }
    let has_rtl = tests.iter().any(|test| test.task.needs_rtl());
    let ignored = options.params.iter().any(|(name, _)| SHARED_PARAMS.iter().all(|(shared, _)| shared != name));
    ensure!(
        has_rtl || (options.rtl.is_none() && options.dut.is_none() && !ignored),
        "--rtl and --param need a host that is the RTL: add --rtl-hosts"
    );

    // Made first, so that a folder that cannot be written does not cost a long run.
    let folder = new_folder(&options.out, &name).with_context(|| format!("--out {}", options.out.display()))?;
    let session = Session { workers: cli::workers(arguments.jobs), ..Session::new(options) };
    let summary = session.run_each(&tests, |index, outcome| findings[index as usize].record(outcome));
    let mut summary = summary.inspect_err(|_| drop(fs::remove_dir(&folder)))?;

    let findings = Findings::new(&name, fabric.unwrap_or_default(), options.seed, findings);
    let [html, csv, flows_csv] = ["report.html", "results.csv", "flows.csv"].map(|file| folder.join(file));
    tables::write_results(&findings, &csv).with_context(|| csv.display().to_string())?;
    tables::write_flows(&findings, &flows_csv).with_context(|| flows_csv.display().to_string())?;
    fs::write(&html, page::render(&findings)?).with_context(|| html.display().to_string())?;
    let mut json = findings.json()?;
    json.extend(
        [("html", &html), ("csv", &csv), ("flows_csv", &flows_csv)]
            .map(|(key, path)| (key.into(), path.to_string_lossy().into())),
    );
    summary.add_findings(&format!("{findings}report: {}\n", html.display()), json);
    Ok(summary)
}

/// The worker's side.
pub fn execute(
    library: Option<&Library>,
    source: &Source,
    run: usize,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<Outcome> {
    let plan = source.study()?.plan(run, options.seed)?;
    if let Some(hardware) = library.map(Hardware::of).transpose()? {
        let (built, host) = ([8 * hardware.bus_bytes as u64, hardware.rx_buffer_bytes as u64], &plan.fabric.host);
        ensure!(
            built == [host.data_width, host.rx_buffer.0],
            "the RTL has {built:?} for DATA_WIDTH and RX_BUFFER_BYTES; give the same as `host.data_width` and `host.rx_buffer`"
        );
    }
    let (report, run) = roce_harness::fabric::run(library, &plan, &options.watch, progress)?;
    Ok(Outcome { report, fabric: Some(run), ..Outcome::default() })
}

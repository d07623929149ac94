//! The HTML page: one file, with no script and nothing to fetch.

use super::findings::{Finding, Findings, distinct};
use crate::pages::{COLOURS, Figure, Line, Plot};
use anyhow::Result;
use minijinja::context;
use minijinja::value::Serde;
use roce_fabric::results::{Sample, percentile};

const MOST_WORKLOAD_PLOTS: usize = 8;

pub fn render(findings: &Findings) -> Result<String> {
    let shown = shown_runs(findings);
    let failures = findings.runs.iter().filter_map(|run| Some((run.number, run.failure.as_ref()?)));
    let best =
        findings.best().map(|(best, why)| context! { number => best.number, settings => Serde(&best.settings), why });
    let page = context! {
        name => &findings.name,
        description => &findings.fabric.description,
        seed => findings.seed,
        topologies => findings.topologies(),
        best,
        table => Serde(findings.headlines()),
        failures => Serde(Vec::from_iter(failures)),
        shown => shown.len(),
        over_time => Serde(draw(time_plots(&shown))?),
        completion => Serde(draw(completion_plots(&shown))?),
        sweeps => Serde(draw(sweep_plots(findings))?),
    };
    crate::pages::render(include_str!("page.html"), page)
}

fn draw(plots: Vec<Plot>) -> Result<Vec<Figure>> {
    plots.into_iter().map(Plot::draw).collect()
}

/// As many as there are colours: the best of each case, and then the next best.
fn shown_runs(findings: &Findings) -> Vec<&Finding> {
    let leaders = distinct(findings.ranked().map(|run| run.setting("case")));
    let leaders = leaders.into_iter().filter_map(|case| findings.ranked().find(|run| run.setting("case") == case));
    let mut numbers = distinct(leaders.chain(findings.ranked()).map(|run| run.number));
    numbers.truncate(COLOURS.len());
    findings.runs.iter().filter(|run| numbers.contains(&run.number)).collect()
}

/// Each workload's name, if there are several.
fn workload_names<'a>(runs: &[&'a Finding]) -> Vec<&'a str> {
    let names = distinct(runs.iter().flat_map(|run| &run.run.results.workloads).map(|workload| workload.name.as_str()));
    if names.len() > 1 { names.into_iter().take(MOST_WORKLOAD_PLOTS).collect() } else { Vec::new() }
}

fn workload_number(run: &Finding, name: &str) -> Option<usize> {
    run.run.results.workloads.iter().position(|workload| workload.name == name)
}

fn time_plots(runs: &[&Finding]) -> Vec<Plot<'static>> {
    // `value` gets a sample and its length in microseconds.
    let plot = |title: String, y_label, value: &dyn Fn(&Finding, &Sample, f64) -> Option<f64>| {
        let lines = runs.iter().map(|run| {
            let starts = std::iter::once(0.0).chain(run.run.samples.iter().map(|sample| sample.end_us));
            let samples = run.run.samples.iter().zip(starts);
            let points = samples
                .filter_map(|(sample, start)| Some((sample.end_us / 1e3, value(run, sample, sample.end_us - start)?)));
            Line { label: run.label(), points: points.collect() }
        });
        Plot { title, x_label: "time, ms", y_label, lines: lines.collect(), ..Plot::default() }
    };
    let gbps = |bytes: u64, micros: f64| Some(8e-3 * bytes as f64 / micros);
    let mut plots = vec![plot("Rate of all flows".into(), "goodput, Gb/s", &|_, sample, span| {
        gbps(sample.delivered_bytes.iter().sum(), span)
    })];
    plots.extend(workload_names(runs).into_iter().map(|name| {
        plot(format!("Rate of {name}"), "goodput, Gb/s", &|run, sample, span| {
            gbps(sample.delivered_bytes[workload_number(run, name)?], span)
        })
    }));
    plots.extend([
        plot("Deepest queue".into(), "KiB", &|_, sample, _| Some(sample.peak_queue_bytes as f64 / 1024.0)),
        plot("Pause frames".into(), "frames a ms", &|_, sample, span| Some(1e3 * sample.pause_frames as f64 / span)),
        plot("Links held back by pause or credit".into(), "links", &|_, sample, _| Some(sample.links_held as f64)),
    ]);
    plots
}

fn completion_plots(runs: &[&Finding]) -> Vec<Plot<'static>> {
    let workloads = std::iter::once(None).chain(workload_names(runs).into_iter().map(Some));
    let plots = workloads.map(|name| {
        let lines = runs.iter().map(|run| {
            let wanted = name.map(|name| workload_number(run, name));
            let flows = run.run.flows.iter().filter(|flow| wanted.is_none_or(|wanted| wanted == Some(flow.workload)));
            let mut times = Vec::from_iter(flows.filter_map(|flow| flow.fct_us));
            times.sort_by(f64::total_cmp);
            let points = (0..=100).filter_map(|percent| Some((percent as f64, percentile(&times, percent)? / 1e3)));
            Line { label: run.label(), points: points.collect() }
        });
        let title = format!("Completion time of {}", name.unwrap_or("all flows"));
        Plot { title, x_label: "percentile", y_label: "ms", lines: lines.collect(), ..Plot::default() }
    });
    plots.filter(|plot| plot.lines.iter().any(|line| !line.points.is_empty())).collect()
}

/// For each swept key, the best that each case reaches with each of its values.
fn sweep_plots(findings: &Findings) -> Vec<Plot<'_>> {
    let (metric, cases) =
        (findings.fabric.best.metric(), distinct(findings.runs.iter().map(|run| run.setting("case"))));
    let keys =
        findings.runs[0].settings.iter().map(|(key, _)| key).filter(|key| *key != "case" && findings.runs.len() > 1);
    let plots = keys.map(|key| {
        let categories = distinct(findings.runs.iter().filter_map(|run| run.setting(key)));
        let lines = cases.iter().map(|&case| {
            let points = categories.iter().zip(0..).filter_map(|(&value, x)| {
                let fits = |run: &&Finding| {
                    run.failure.is_none() && run.setting("case") == case && run.setting(key) == Some(value)
                };
                Some((f64::from(x), findings.ranked().find(fits)?.metric(metric)?))
            });
            Line { label: case.unwrap_or("best run").to_owned(), points: points.collect() }
        });
        let (title, lines) = (format!("Best {metric} by {key}"), lines.collect());
        Plot { title, x_label: key, y_label: metric, categories, lines }
    });
    plots.collect()
}

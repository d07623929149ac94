//! The results of `perf`, as a table and as a page with plots.

use super::Run;
use crate::console;
use crate::pages::{Line, Plot, render};
use anyhow::Result;
use minijinja::context;
use minijinja::value::Serde;
use roce_harness::perf::{Engine, Measured, Setup};
use std::collections::BTreeSet;

type Column = (&'static str, fn(&Setup) -> String);
type Measure = fn(&Setup, &Measured) -> Option<f64>;

/// Those that can be swept. The last that is gives a plot its x axis.
const SETTINGS: [Column; 11] = [
    ("engine", |it| engine(it).to_owned()),
    ("op", |it| format!("{:?}", it.op).to_uppercase()),
    ("link Gb/s", |it| format!("{:.0}", it.link_gbps())),
    ("ways", |it| it.senders().to_string()),
    ("host ns", |it| format!("{:.0}", it.host_cycles as f64 * it.cycle_ns())),
    ("MTU", |it| it.mtu.to_string()),
    ("QPs", |it| it.qps.to_string()),
    ("depth", |it| it.depth.map_or("auto".to_owned(), |depth| depth.to_string())),
    ("offset", |it| it.offset.to_string()),
    ("bytes", |it| it.size.to_string()),
    ("loss", |it| format!("{}%", (it.loss * 1e8).round() / 1e6)),
];
const FIGURES: [&str; 7] = ["messages", "Gb/s", "Mmsg/s", "of wire", "p50 ns", "p99 ns", "wire idle for"];
const MOST_LINES: usize = 8;

pub fn engine(setup: &Setup) -> &'static str {
    match setup.engine {
        Engine::Rtl => "rtl",
        Engine::Model => "model",
        Engine::ModelToRtl => "model to rtl",
    }
}

fn swept(runs: &[Run]) -> Vec<Column> {
    let varies = |(_, value): &Column| BTreeSet::from_iter(runs.iter().map(|run| value(&run.setup))).len() > 1;
    SETTINGS.into_iter().filter(varies).collect()
}

/// The longest first, each with its percentage of the run.
fn stalls(measured: &Measured) -> Vec<(&String, f64)> {
    let share = |(cause, &cycles)| (cause, 100.0 * cycles as f64 / measured.traffic_cycles as f64);
    let mut stalls = Vec::from_iter(measured.stalls.iter().map(share));
    stalls.sort_by(|one, other| other.1.total_cmp(&one.1));
    stalls
}

fn cells(runs: &[Run]) -> (Vec<&'static str>, Vec<Vec<String>>) {
    let mut columns = swept(runs);
    columns.splice(
        0..0,
        SETTINGS
            .into_iter()
            .filter(|it| ["op", "bytes"].contains(&it.0) && swept(runs).iter().all(|swept| swept.0 != it.0)),
    );
    let row = |Run { setup, measured, .. }: &Run| {
        let figures = measured.as_ref().map_or(FIGURES.map(|_| "-".to_owned()), |it| {
            let [p50, p99] =
                it.latency_ns.map_or(["-".into(), "-".into()], |it| [it.p50, it.p99].map(|ns| format!("{ns:.0}")));
            let stall = stalls(it).first().map_or("-".to_owned(), |(cause, share)| format!("{cause} {share:.1}%"));
            let [goodput, rate] = [format!("{:.2}", it.goodput_gbps), format!("{:.3}", it.mmsg_per_s)];
            [setup.iters.to_string(), goodput, rate, format!("{:.1}%", 100.0 * it.wire_share), p50, p99, stall]
        });
        columns.iter().map(|(_, value)| value(setup)).chain(figures).collect()
    };
    (columns.iter().map(|(name, _)| *name).chain(FIGURES).collect(), runs.iter().map(row).collect())
}

pub fn table(runs: &[Run]) -> String {
    let (titles, rows) = cells(runs);
    let mut text = console::table(&titles, 0, rows.into_iter());
    if let [Run { measured: Some(measured), setup, .. }] = runs {
        text.extend(
            (setup.loss > 0.0).then(|| format!("an ideal go-back-N would keep {:.1}%\n", 100.0 * setup.loss_bound())),
        );
        text.extend(measured.one_way_cycles.map(|it| format!("one way, less host memory and the wire: {it} cycles\n")));
        let rows = stalls(measured).into_iter().map(|(cause, share)| vec![cause.clone(), format!("{share:.2}%")]);
        text.extend((rows.len() > 0).then(|| console::table(&["the wire was idle for", "of the run"], 1, rows)));
    }
    text + "every figure is simulated\n"
}

/// A line for each combination of all that is swept but the last.
fn plots(runs: &[Run]) -> Result<Vec<crate::pages::Figure>> {
    let mut others = swept(runs);
    let Some((x_label, x_of)) = others.pop() else { return Ok(Vec::new()) };
    let distinct = |of: &dyn Fn(&Setup) -> String| {
        let mut seen = BTreeSet::new();
        Vec::from_iter(runs.iter().map(|run| of(&run.setup)).filter(|value| seen.insert(value.clone())))
    };
    let label = |setup: &Setup| {
        Vec::from_iter(others.iter().map(|(name, value)| format!("{name} {}", value(setup)))).join(", ")
    };
    let (categories, labels) = (distinct(&x_of), distinct(&label));
    let line = |name: &String, y_of: &dyn Fn(&Setup, &Measured) -> Option<f64>| {
        let point = |run: &Run| {
            let x = categories.iter().position(|it| *it == x_of(&run.setup))?;
            Some((x as f64, y_of(&run.setup, run.measured.as_ref()?)?))
        };
        Line {
            label: name.clone(),
            points: runs.iter().filter(|run| label(&run.setup) == *name).filter_map(point).collect(),
        }
    };
    let measures: [(&str, Measure); 4] = [
        ("Goodput, Gb/s", |_, it| Some(it.goodput_gbps)),
        ("Share of the wire, %", |_, it| Some(100.0 * it.wire_share)),
        ("Million messages a second", |_, it| Some(it.mmsg_per_s)),
        ("Median latency, µs", |_, it| Some(it.latency_ns?.p50 / 1000.0)),
    ];
    let has_loss = x_label == "loss";
    let first_engine = labels[0].split(',').next().filter(|part| part.starts_with("engine"));
    let groups = labels.chunks(if has_loss { MOST_LINES / 2 } else { MOST_LINES });
    let plots =
        groups.flat_map(|labels| (0..measures.len()).map(move |measure| (labels, measure))).map(|(labels, measure)| {
            let (title, y_of) = measures[measure];
            let mut lines = Vec::from_iter(labels.iter().map(|name| line(name, &y_of)));
            let bound = |setup: &Setup, it: &Measured| Some(y_of(setup, it)? * setup.loss_bound() / it.wire_share);
            // Every engine has the same bound.
            let has_bound = |name: &&String| first_engine.is_none_or(|first| name.split(',').next() == Some(first));
            for name in labels.iter().filter(|_| has_loss && measure < 3).filter(has_bound) {
                let rest = name.split(", ").filter(|part| !part.is_empty() && Some(*part) != first_engine);
                let label = Vec::from_iter(["ideal go-back-N"].into_iter().chain(rest)).join(", ");
                lines.push(Line { label, ..line(name, &bound) });
            }
            let categories = categories.iter().map(String::as_str).collect();
            Plot { title: title.to_owned(), x_label, y_label: "", categories, lines }.draw()
        });
    plots.collect()
}

pub fn page(runs: &[Run]) -> Result<String> {
    let (titles, rows) = cells(runs);
    // Runs that are no grid, as those of the targets, would give a line each.
    let figures = if swept(runs).len() <= 4 { plots(runs)? } else { Vec::new() };
    render(include_str!("page.html"), context! { titles, rows, plots => Serde(figures) })
}

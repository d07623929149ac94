//! What the NIC aims at, and the runs that measure it.

use super::Run;
use crate::console;
use roce_harness::perf::{Engine, Measured, Setup};
use roce_harness::scenario::Op;
use serde::Serialize;

const OPS: [Op; 3] = [Op::Write, Op::Send, Op::Read];
const KIB: u32 = 1 << 10;
const MIB: u32 = 1 << 20;

type Finished<'a> = (&'a Setup, &'a Measured);

enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

struct Target {
    name: &'static str,
    goal: Goal,
    unit: &'static str,
    /// Each case has one run, or one of the RTL and then one of the model.
    cases: Vec<Vec<Run>>,
    value: fn(&[Finished]) -> Option<f64>,
}

#[derive(Serialize)]
pub struct Verdict {
    measure: &'static str,
    target: String,
    cases: usize,
    met: usize,
    /// The worst case and its value.
    worst: Option<(String, f64)>,
    #[serde(skip)]
    unit: &'static str,
}

fn grid(start: &Setup, ops: &[Op], qps: &[u32], shapes: &[(u32, u32)]) -> Vec<Setup> {
    let all = ops.iter().flat_map(|&op| qps.iter().flat_map(move |&qps| shapes.iter().map(move |&it| (op, qps, it))));
    all.map(|(op, qps, (size, offset))| Setup { op, qps, size, offset, ..start.clone() }.with_usual_iters()).collect()
}

fn alone(setups: Vec<Setup>) -> Vec<Vec<Run>> {
    setups.into_iter().map(|setup| vec![Run::of(setup)]).collect()
}

/// Settings that no other target uses, each on the RTL and on the model.
fn pairs() -> Vec<Vec<Run>> {
    let usual = Setup::default;
    let setups = [
        Setup { op: Op::Write, size: 48, qps: 3, host_cycles: 200, ..usual() },
        Setup { op: Op::Write, size: 700, mtu: 256, offset: 20, bidirectional: true, ..usual() },
        Setup { op: Op::Write, size: 3000, depth: Some(4), link_bits: 200, ..usual() },
        Setup { op: Op::Write, size: 512, qps: 5000, host_cycles: 80, ..usual() },
        Setup { op: Op::Send, size: 90, offset: 50, qps: 7, ..usual() },
        Setup { op: Op::Send, size: 1500, mtu: 1024, depth: Some(16), host_cycles: 300, ..usual() },
        Setup { op: Op::Send, size: 20_000, loss: 0.005, ..usual() },
        Setup { op: Op::Read, size: 32, host_cycles: 60, ..usual() },
        Setup { op: Op::Read, size: 200, depth: Some(32), qps: 2, ..usual() },
        Setup { op: Op::Read, size: 9000, mtu: 2048, bidirectional: true, link_bits: 480, ..usual() },
        Setup { op: Op::Write, size: 256, qps: 1000, host_cycles: 150, ..usual() },
        Setup { op: Op::Send, size: 400, qps: 400, host_cycles: 250, ..usual() },
        Setup { op: Op::Read, size: 100, offset: 9, qps: 16, host_cycles: 100, ..usual() },
        Setup { op: Op::Write, size: 2000, qps: 700, host_cycles: 175, ..usual() },
        Setup { op: Op::Send, size: 6000, qps: 30, mtu: 512, bidirectional: true, ..usual() },
        Setup { op: Op::Read, size: 800, qps: 2500, host_cycles: 90, ..usual() },
        Setup { op: Op::Write, size: 1400, qps: 1500, host_cycles: 130, ..usual() },
        Setup { op: Op::Read, size: 5000, qps: 900, host_cycles: 160, ..usual() },
        Setup { op: Op::Send, size: 250, qps: 600, host_cycles: 120, ..usual() },
        Setup { op: Op::Write, size: 10_000, qps: 350, bidirectional: true, ..usual() },
    ];
    let both = |setup: Setup| [Engine::Rtl, Engine::Model].map(|engine| Run::of(Setup { engine, ..setup.clone() }));
    setups.into_iter().map(|setup| both(setup.with_usual_iters()).into()).collect()
}

fn all() -> Vec<Target> {
    let bare = Setup { has_latency: false, ..Setup::default() };
    let percent = |name, least, cases| {
        let value = |runs: &[Finished]| Some(100.0 * runs[0].1.wire_share / runs[0].0.loss_bound());
        Target { name, goal: Goal::AtLeast(least), unit: "%", cases, value }
    };
    let aligned = [64, 128, 256, KIB, 4 * KIB, 64 * KIB, MIB].map(|size| (size, 0));
    let odd = [(64, 1), (65, 0), (127, 3), (191, 33), (257, 63), (1023, 7), (4097, 1), (65537, 13)];
    let mut wide = alone(grid(&Setup { link_bits: 800, ..bare.clone() }, &OPS, &[1], &[(256, 0), (4 * KIB, 0)]));
    wide.iter_mut().flatten().for_each(|run| run.parameters = [("DATA_WIDTH".to_owned(), 1024)].into());
    let both_ways = Setup { bidirectional: true, ..bare.clone() };
    let flood = Setup { engine: Engine::ModelToRtl, ..bare.clone() };
    let lossy =
        [1e-4, 1e-3, 1e-2].map(|loss| grid(&Setup { loss, ..bare.clone() }, &[Op::Write], &[1], &[(64 * KIB, 0)]));
    vec![
        percent("aligned, 64 B to 1 MiB, 1 or 64 QPs", 95.0, alone(grid(&bare, &OPS, &[1, 64], &aligned))),
        percent("odd sizes and addresses, 1 or 64 QPs", 95.0, alone(grid(&bare, &OPS, &[1, 64], &odd))),
        percent("both ways, from 1 KiB", 90.0, alone(grid(&both_ways, &OPS, &[1], &[(KIB, 0), (64 * KIB, 0)]))),
        percent("1,024 bits at 200 Gb/s, from 256 B", 95.0, wide),
        percent(
            "65,536 QPs at random, 4 KiB WRITEs",
            90.0,
            alone(grid(&bare, &[Op::Write], &[65536], &[(4 * KIB, 0)])),
        ),
        percent("loss of 0.01% to 1%, of the ideal", 90.0, alone(lossy.concat())),
        Target {
            name: "minimum frames received, none lost",
            goal: Goal::AtLeast(0.0),
            ..percent("", 0.0, alone(grid(&flood, &[Op::Send], &[1], &[(0, 0)])))
        },
        Target {
            name: "one way, a 64 B WRITE",
            goal: Goal::AtMost(64.0),
            unit: " cycles",
            cases: alone(vec![Setup { size: 64, ..Setup::default() }]),
            value: |runs| Some(runs[0].1.one_way_cycles? as f64),
        },
        Target {
            name: "the model's error in goodput",
            goal: Goal::AtMost(5.0),
            unit: "%",
            cases: pairs(),
            value: |runs| Some(100.0 * (runs[1].1.goodput_gbps / runs[0].1.goodput_gbps - 1.0).abs()),
        },
        Target {
            name: "the model's error in median latency",
            goal: Goal::AtMost(10.0),
            unit: "%",
            cases: pairs(),
            value: |runs| Some(100.0 * (runs[1].1.latency_ns?.p50 / runs[0].1.latency_ns?.p50 - 1.0).abs()),
        },
    ]
}

fn is_same(one: &Run, other: &Run) -> bool {
    (&one.setup, &one.parameters) == (&other.setup, &other.parameters)
}

/// Each once, the longest first.
pub fn runs() -> Vec<Run> {
    let mut runs = Vec::new();
    for run in all().into_iter().flat_map(|target| target.cases.concat()) {
        runs.extend((!runs.iter().any(|known| is_same(known, &run))).then_some(run));
    }
    runs.sort_by_key(|run| run.setup.qps < 65536 && run.setup.loss == 0.0);
    runs
}

pub fn judge(runs: &[Run]) -> Vec<Verdict> {
    let judge = |Target { name: measure, goal, unit, cases, value }| {
        let finished = |wanted| {
            runs.iter().find(|run| is_same(run, wanted)).and_then(|it| Some(&it.setup).zip(it.measured.as_ref()))
        };
        let values = cases.iter().filter_map(|case| {
            let Setup { op, size, offset, qps, loss, .. } = case[0].setup;
            let loss = if loss > 0.0 { format!(", loss {loss}") } else { String::new() };
            let name = format!("{op:?}, {size} B at +{offset}, {qps} QPs{loss}");
            Some((name, value(&case.iter().map(finished).collect::<Option<Vec<_>>>()?)?))
        });
        let (target, margin): (_, &dyn Fn(f64) -> f64) = match goal {
            Goal::AtLeast(0.0) => ("passes".to_owned(), &|value| value),
            Goal::AtLeast(least) => (format!("{least}{unit} or more"), &move |value| value - least),
            Goal::AtMost(most) => (format!("{most}{unit} or less"), &move |value| most - value),
        };
        let met = values.clone().filter(|(_, value)| margin(*value) >= 0.0).count();
        let worst = values.min_by(|one, other| margin(one.1).total_cmp(&margin(other.1)));
        Verdict { measure, target, cases: cases.len(), met, worst, unit }
    };
    all().into_iter().map(judge).collect()
}

pub fn table(verdicts: &[Verdict]) -> String {
    let rows = verdicts.iter().map(|Verdict { measure, target, cases, met, worst, unit }| {
        let (case, value) = worst.as_ref().map_or_default(|(case, it)| (case.clone(), format!("{it:.1}{unit}")));
        vec![(*measure).to_owned(), target.clone(), format!("{met} of {cases}"), value, case]
    });
    console::table(&["measure", "target", "met by", "worst", "in"], 5, rows) + "every figure is simulated\n"
}

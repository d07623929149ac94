//! Generates and shrinks the trials of a block or a foreign NIC.

use crate::Random;
use crate::campaign::draw;
use crate::strategy::{one_of, vary};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use rand::SeedableRng;
use roce_harness::dut::{Dut, Frames, Kind, Messages, Trial};
use roce_harness::scenario::{Host, Link, Numbers, Op, Pause, Sides};

/// Other seeds to try with a case that has lost an operation, and so draws other faults.
const RETRIES: u64 = 3;

/// Short, or near a multiple of a power of two.
fn size(most: u64) -> SBoxedStrategy<Numbers> {
    let edge = (2..=12u32, 1..=3u64, 0..=2u64).prop_map(|(log, times, beyond)| (times << log) + beyond - 1);
    prop_oneof![0..=64u64, edge, 0..=most].prop_map(move |size| size.min(most).into()).sboxed()
}

fn frames() -> SBoxedStrategy<Trial> {
    let frames = vary!(Frames::default(); 100% size in size(4096), 15% damage in Just(1.0),);
    vary!(Trial::default(); 100% frames in vec(frames, 1..=24), 60% stall in one_of(&[0.1, 0.5, 0.9]),)
}

fn messages(dut: &Dut) -> SBoxedStrategy<Trial> {
    let features = &dut.features;
    let kinds = features.sends.iter().map(|&op| (Sides::A, op)).chain(features.serves.iter().map(|&op| (Sides::B, op)));
    let message = (one_of::<(Sides, Op)>(&Vec::from_iter(kinds)), size(4 * u64::from(features.mtu)));
    let message = message.prop_map(|((from, op), size)| Messages { from, ops: vec![op], count: 1, size });
    let link = vary!(Link::default();
        30% drop in one_of(&[0.02, 0.1]),
        10% duplicate in one_of(&[0.05, 0.2]),
        10% reorder in Just(0.05),
        10% corrupt in Just(0.05),
        30% delay in 0..=50u64,
    );
    let pause = vary!(Pause::default();
        100% quanta in (0..=300u64).prop_map(Numbers::from),
        100% at in 0..=100u64,
        50% count in 1..=4u64,
        100% every in (0..=400u64).prop_map(Numbers::from),
    );
    let host =
        vary!(Host::default(); 30% stall in one_of(&[0.0, 0.5]), 30% latency in (1..=200u64).prop_map(Numbers::from),);
    vary!(Trial::default();
        100% messages in vec(message, 1..=12),
        50% stall in one_of(&[0.1, 0.5]),
        20% psn in (0..=8u32).prop_map(|before| Some(0xff_ffff - before)),
        100% host in host,
        100% link in link,
        30% pause in vec(pause, 1..=2),
    )
}

/// It depends only on its arguments. Some trial must suit the design.
pub fn case(dut: &Dut, has_host: bool, seed: u64, number: u64) -> Trial {
    let strategy = (if dut.kind == Kind::Nic { messages(dut) } else { frames() }, 0..1u64 << 32);
    let mut rng = Random::seed_from_u64(seed.rotate_left(32) ^ number);
    let trials = std::iter::repeat_with(|| draw(&strategy, &mut rng));
    let mut trials = trials.map(|(trial, seed_offset)| Trial { seed_offset, ..trial });
    trials.find(|trial| trial.suits(dut, has_host).is_ok()).expect("the draws never end")
}

pub fn operations(trial: &Trial) -> u64 {
    trial.frames.iter().map(|it| it.count).chain(trial.messages.iter().map(|it| it.count)).sum()
}

/// The list without a run of entries, the longest runs first.
fn shorter<T: Clone>(list: &[T]) -> impl Iterator<Item = Vec<T>> {
    let runs =
        std::iter::successors(Some(list.len()), |&run| (run > 1).then(|| run.div_ceil(2))).filter(|&run| run > 0);
    runs.flat_map(move |run| {
        (0..list.len()).step_by(run).map(move |at| [&list[..at], &list[list.len().min(at + run)..]].concat())
    })
}

fn smaller(size: &Numbers) -> impl Iterator<Item = Numbers> + use<> {
    let size = size.max();
    let steps = (0..size.bit_width()).rev().map(|log| 1 << log);
    steps.map(move |step| (size - step).into())
}

/// Each is simpler in one way, the boldest first. Not all of them suit the design.
pub fn simpler(trial: &Trial) -> impl Iterator<Item = Trial> {
    let changed = |change: &dyn Fn(&mut Trial)| {
        let mut changed = trial.clone();
        change(&mut changed);
        changed
    };
    let mut all = vec![
        changed(&|it| it.link = Link::default()),
        changed(&|it| it.pause.clear()),
        changed(&|it| (it.stall, it.host) = (0.0, Host::default())),
        changed(&|it| it.psn = None),
    ];
    let fewer = shorter(&trial.frames).map(|frames| Trial { frames, ..trial.clone() });
    let fewer =
        Vec::from_iter(fewer.chain(shorter(&trial.messages).map(|messages| Trial { messages, ..trial.clone() })));
    all.extend(fewer.iter().cloned());
    all.extend([
        changed(&|it| it.link.drop = 0.0),
        changed(&|it| it.link.duplicate = 0.0),
        changed(&|it| it.link.reorder = 0.0),
        changed(&|it| it.link.corrupt = 0.0),
    ]);
    for (at, frames) in trial.frames.iter().enumerate() {
        all.push(changed(&|it| it.frames[at].damage = 0.0));
        all.extend(smaller(&frames.size).map(|size| changed(&|it| it.frames[at].size = size.clone())));
    }
    for (at, messages) in trial.messages.iter().enumerate() {
        all.extend(smaller(&messages.size).map(|size| changed(&|it| it.messages[at].size = size.clone())));
    }
    let reseeded = |more| fewer.iter().map(move |it| Trial { seed_offset: it.seed_offset + more, ..it.clone() });
    all.extend((1..=RETRIES).flat_map(reseeded));
    all.into_iter().filter(move |other| other != trial)
}

//! Finds simpler scenarios that may fail as a given one does.

use crate::campaign::draw;
use crate::document::{Document, Step};
use crate::settle::total;
use crate::{Random, settle, strategy};
use proptest::collection::vec;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use rand::{RngExt, SeedableRng};
use roce_harness::Scenario;
use roce_harness::scenario::Numbers;
use toml::Value;

/// The messages that a scenario posts.
pub fn operations(scenario: &Scenario) -> u64 {
    total(scenario, |traffic| traffic.count * (1 + u64::from(traffic.has_pairs())))
}

/// Shrinking only ever lowers this, so it ends.
fn weight(scenario: &Scenario) -> (u64, usize, u64) {
    let document = Document::terse(&Scenario { seed_offset: 0, ..scenario.clone() });
    let paths = document.paths();
    let magnitude = paths.iter().filter_map(|path| document.get(path)).map(|value| match value {
        Value::Integer(number) => number.unsigned_abs(),
        // A certainty is simpler than a chance.
        Value::Float(chance) => (1000.0 * (1.0 - chance)) as u64,
        Value::String(text) => text.parse::<Numbers>().map_or(0, |range| range.max().saturating_add(1)),
        _ => 0,
    });
    (operations(scenario), paths.len(), magnitude.fold(0, u64::saturating_add))
}

fn smaller_values(value: &Value) -> Vec<Value> {
    let number = |number: u64| Value::Integer(number.cast_signed());
    match value {
        &Value::Integer(it) => [0, 1, it / 2, it - it / 4, it - it / 16, it - 1].map(Value::Integer).into(),
        Value::Float(_) => vec![Value::Float(1.0), Value::Float(0.9)],
        Value::String(text) if text == "both" => vec!["b".into()],
        Value::String(text) => text.parse::<Numbers>().map_or(Vec::new(), |range| {
            let (low, high) = (range.min(), range.max());
            vec![number(low), number(high), format!("{low}..{}", low.midpoint(high)).into()]
        }),
        Value::Array(list) if list.len() > 2 => list.iter().map(|item| Value::Array(vec![item.clone()])).collect(),
        _ => Vec::new(),
    }
}

/// Each differs by one removal or one smaller value. The largest changes come first.
fn edits(scenario: &Scenario) -> Vec<Scenario> {
    let document = Document::terse(scenario);
    let mut paths = document.paths();
    paths.retain(|path| path[..] != [Step::Key("seed_offset".into())] && path[0] != Step::Key("params".into()));
    let removals = paths.iter().map(|path| {
        let mut edited = document.clone();
        edited.remove(path);
        edited
    });
    let replacements = paths.iter().flat_map(|path| {
        document.get(path).map(smaller_values).into_iter().flatten().filter_map(|value| {
            let mut edited = document.clone();
            *edited.get_mut(path)? = value;
            Some(edited)
        })
    });
    let mut edits = Vec::new();
    for edit in removals.chain(replacements).filter_map(|edited| settle(edited.read()?)) {
        if edit != *scenario && !edits.contains(&edit) {
            edits.push(edit);
        }
    }
    edits.sort_by_key(operations);
    edits
}

/// Scenarios that are simpler by one step, those with the fewest operations first.
pub fn simpler(scenario: &Scenario) -> impl Iterator<Item = Scenario> + use<> {
    let limit = weight(scenario);
    edits(scenario).into_iter().filter(move |edit| weight(edit) < limit)
}

/// Scenarios with fewer operations, each with another seed and often with other link faults. A fault that needs some
/// timing or some frame's number seldom survives a plain removal.
pub fn retries(scenario: &Scenario) -> impl Iterator<Item = Scenario> + use<> {
    let mut fewer = edits(scenario);
    fewer.retain(|edit| operations(edit) < operations(scenario));
    let mut rng = Random::seed_from_u64(scenario.seed_offset);
    let (faults, disturbs) = (vec(strategy::fault(), 1..=3), scenario.link.disturbs());
    (0..fewer.len()).cycle().filter_map(move |at| {
        let mut retry = Scenario { seed_offset: rng.random_range(0..1_000_000), ..fewer[at].clone() };
        if disturbs && rng.random() {
            retry.link.fault = draw(&faults, &mut rng);
        }
        settle(retry)
    })
}

/// Settles the scenarios of a strategy, and shrinks them key by key.
#[derive(Clone, Debug)]
pub struct Shrinking<S>(pub S);

pub struct Shrinker {
    failing: Scenario,
    trial: Option<Scenario>,
    untried: Option<Box<dyn Iterator<Item = Scenario>>>,
}

impl<S: Strategy<Value = Scenario>> Strategy for Shrinking<S> {
    type Tree = Shrinker;
    type Value = Scenario;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        loop {
            match settle(self.0.new_tree(runner)?.current()) {
                Some(failing) => return Ok(Shrinker { failing, trial: None, untried: None }),
                None => runner.reject_local("the scenario has nothing to run")?,
            }
        }
    }
}

impl ValueTree for Shrinker {
    type Value = Scenario;

    fn current(&self) -> Scenario {
        self.trial.as_ref().unwrap_or(&self.failing).clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(trial) = self.trial.take() {
            (self.failing, self.untried) = (trial, None);
        }
        self.trial = self.untried.get_or_insert_with(|| Box::new(simpler(&self.failing))).next();
        self.trial.is_some()
    }

    fn complicate(&mut self) -> bool {
        let was_trying = self.trial.is_some();
        self.trial = self.untried.as_mut().and_then(Iterator::next);
        was_trying
    }
}

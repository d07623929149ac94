//! Makes up cases, and varies those that have reached something new.

use crate::document::{Document, Step};
use crate::patience::effort;
use crate::{Random, settle, strategy};
use proptest::strategy::{SBoxedStrategy, Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use roce_harness::{Report, Scenario};
use std::collections::{BTreeMap, BTreeSet};
use toml::Value;

/// Of a 512-bit NIC. A longer case is not worth varying.
const LONGEST_KEPT_CYCLES: u64 = 20_000;
/// A longer case is that much less likely to be run.
const USUAL_CYCLES: u64 = 4000;

pub struct Campaign {
    seed: u64,
    fresh: SBoxedStrategy<Scenario>,
    corpus: Vec<Scenario>,
    reached: BTreeSet<usize>,
}

pub(crate) fn draw<S: Strategy>(strategy: &S, rng: &mut Random) -> S::Value {
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &rng.random::<[u8; 32]>());
    let mut runner = TestRunner::new_with_rng(Config { failure_persistence: None, ..Config::default() }, rng);
    strategy.new_tree(&mut runner).expect("no strategy of ours rejects a value").current()
}

/// Puts one value of `donor` in a like place of `document`: a key, a whole table, or another entry of a list.
fn graft(document: &mut Document, donor: &Document, rng: &mut Random) -> Option<()> {
    // Most paths are keys with their default values, so whole tables get half of the draws.
    let wants_table = rng.random::<bool>();
    let mut paths = donor.paths();
    paths.retain(|path| donor.get(path).is_some_and(Value::is_table) == wants_table);
    let mut path = paths.choose(rng)?.clone();
    let value = donor.get(&path)?.clone();
    let last = path.pop()?;
    for length in 0..path.len() {
        if let Some(list) = document.get(&path[..length])?.as_array() {
            path[length] = Step::Index(rng.random_range(0..list.len().max(1)));
        }
    }
    match (document.get_mut(&path)?, last) {
        (Value::Table(table), Step::Key(key)) => drop(table.insert(key, value)),
        (Value::Array(list), _) => {
            if !list.is_empty() && rng.random_bool(list.len().min(6) as f64 / 6.0) {
                list.remove(rng.random_range(0..list.len()));
            }
            list.insert(rng.random_range(0..=list.len()), value);
        }
        _ => {}
    }
    Some(())
}

impl Campaign {
    pub fn new(seed: u64) -> Self {
        Self { seed, fresh: strategy::scenario(), corpus: Vec::new(), reached: BTreeSet::new() }
    }

    /// It depends only on the seed, `number`, `params` and what has been learnt.
    pub fn case(&self, number: u64, params: &BTreeMap<String, u64>) -> Scenario {
        let mut rng = Random::seed_from_u64(self.seed.rotate_left(32) ^ number);
        loop {
            let mut case = draw(&self.fresh, &mut rng);
            if let Some(parent) = self.corpus.choose(&mut rng).filter(|_| rng.random()) {
                let (mut document, donor) = (Document::whole(parent), Document::whole(&case));
                for _ in 0..rng.random_range(1..=4) {
                    graft(&mut document, &donor, &mut rng);
                }
                case = Scenario { seed_offset: case.seed_offset, ..document.read().unwrap_or(case) };
            }
            let is_worth_it = |case: &Scenario| rng.random_range(0..=effort(case)) <= USUAL_CYCLES;
            if let Some(case) = settle(Scenario { params: params.clone(), ..case }).filter(is_worth_it) {
                return case;
            }
        }
    }

    /// Says whether the case joins the corpus.
    pub fn learn(&mut self, case: &Scenario, report: &Report) -> bool {
        let stretch = 512u64.div_ceil(case.params.get("DATA_WIDTH").copied().unwrap_or(512).max(1));
        if report.failure.is_some() || report.cycles > LONGEST_KEPT_CYCLES * stretch {
            return false;
        }
        let known = self.reached.len();
        self.reached.extend(report.coverage.features());
        self.corpus.extend((self.reached.len() > known).then(|| case.clone()));
        self.reached.len() > known
    }

    pub fn corpus_size(&self) -> usize {
        self.corpus.len()
    }

    /// Bins and paths reached by the corpus.
    pub fn features(&self) -> usize {
        self.reached.len()
    }
}

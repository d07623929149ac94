//! Decides which test each mutant meets next: the likeliest to kill it, for the cycles that it costs.
//!
//! A round is planned from whole earlier rounds alone, so no result depends on the workers' number or timing.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

/// Mutants start a few at a time, so that the later ones profit from what killed the earlier ones.
const STARTED_EACH_ROUND: usize = 32;
/// How much more a kill in the mutant's own file says than a kill elsewhere.
const SAME_FILE_WEIGHT: u64 = 16;
/// Most mutants die within this many runs, and would only break groups up.
const RUNS_ALONE: usize = 12;

/// One simulation.
pub struct Turn {
    pub run: usize,
    pub mutants: Vec<usize>,
}

pub struct Schedule<'a> {
    /// Of each mutant.
    files: Vec<&'a str>,
    untried: Vec<BTreeSet<usize>>,
    /// Of each run.
    costs: Vec<u64>,
    /// By run, and by run and file.
    kills: HashMap<(usize, Option<&'a str>), u64>,
    started: usize,
    group: usize,
    /// The halves of groups that have failed.
    halves: Vec<Turn>,
}

impl<'a> Schedule<'a> {
    pub fn new(files: Vec<&'a str>, costs: Vec<u64>, group: usize) -> Self {
        let untried = vec![(0..costs.len()).collect(); files.len()];
        Self { files, untried, costs, kills: HashMap::new(), started: 0, group, halves: Vec::new() }
    }

    /// No mutant has more than one turn in it.
    pub fn next_round(&mut self) -> Vec<Turn> {
        self.started = self.files.len().min(self.started + STARTED_EACH_ROUND);
        let is_alone = |&mutant: &usize| self.group == 1 || self.costs.len() - self.untried[mutant].len() < RUNS_ALONE;
        let turn = |mutant: usize| {
            let run = self.best(self.untried[mutant].iter(), Some(self.files[mutant]))?;
            Some(Turn { run, mutants: vec![mutant] })
        };
        let mut round: Vec<_> = (0..self.started).filter(is_alone).filter_map(turn).collect();
        // With the long runs first, the workers end the round together.
        round.sort_by_key(|turn| Reverse(self.costs[turn.run]));
        round.append(&mut self.halves);
        if round.is_empty()
            && let Some(run) = self.best(self.untried.iter().flatten(), None)
        {
            let waiting: Vec<_> = (0..self.started).filter(|&mutant| self.untried[mutant].contains(&run)).collect();
            round.extend(waiting.chunks(self.group).map(|group| Turn { run, mutants: group.to_vec() }));
        }
        round
    }

    fn best<'r>(&self, runs: impl Iterator<Item = &'r usize>, file: Option<&str>) -> Option<usize> {
        runs.copied().max_by_key(|&run| {
            let [anywhere, here] = [None, file].map(|file| self.kills.get(&(run, file)).copied().unwrap_or(0));
            ((1 + anywhere + SAME_FILE_WEIGHT * here) << 32) / self.costs[run]
        })
    }

    /// Returns the mutants whose fate this settles.
    pub fn record(&mut self, Turn { run, mut mutants }: Turn, has_failed: bool) -> Vec<usize> {
        match mutants[..] {
            _ if !has_failed => mutants.iter().for_each(|&mutant| _ = self.untried[mutant].remove(&run)),
            [killed] => {
                self.untried[killed].clear();
                for file in [None, Some(self.files[killed])] {
                    *self.kills.entry((run, file)).or_default() += 1;
                }
            }
            _ => {
                let halves = mutants.chunks(mutants.len().div_ceil(2));
                self.halves.extend(halves.map(|half| Turn { run, mutants: half.to_vec() }));
            }
        }
        mutants.retain(|&mutant| self.untried[mutant].is_empty());
        mutants
    }
}

#[test]
fn groups_find_the_same_kills_in_fewer_turns() {
    let play = |group| {
        // Only run N kills mutant N, for every tenth N. The others survive.
        let mut schedule = Schedule::new(vec!["file"; 100], (1..=100).collect(), group);
        let (mut killed, mut decided, mut turns) = (BTreeSet::new(), 0, 0);
        while decided < 100 {
            for turn in schedule.next_round() {
                let has_failed = turn.run % 10 == 0 && turn.mutants.contains(&turn.run);
                let settled = schedule.record(turn, has_failed);
                (decided, turns) = (decided + settled.len(), turns + 1);
                killed.extend(settled.into_iter().filter(|_| has_failed));
            }
        }
        assert_eq!(killed, (0..100).step_by(10).collect());
        turns
    };
    assert!(play(1) > 9000 && play(16) < 2000);
}

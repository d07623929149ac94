//! Draws mutants until there are enough that compile and that are part of the elaborated design.

use super::tree::Tree;
use crate::console::note;
use crate::rtl::{Params, Rtl};
use anyhow::{Result, ensure};
use roce_mutation::Mutant;
use roce_verilator::Error;
use std::collections::{BTreeSet, HashMap};
use tempfile::TempDir;

type Mutants<'a> = Vec<&'a Mutant<'a>>;

pub struct Choice<'a> {
    pub mutants: Mutants<'a>,
    /// Those that were drawn and replaced.
    pub not_compiled: Mutants<'a>,
    pub not_elaborated: Mutants<'a>,
    /// Holds `mutants`, and is built for every set of parameters.
    pub rtl: Rtl,
    _folder: TempDir,
}

#[derive(Clone, Copy, PartialEq)]
enum Fitness {
    Fit,
    NotCompiled,
    NotElaborated,
}

/// The first `count` of `candidates` that are fit, or all that are. The design itself is known to compile.
pub fn choose<'a>(
    tree: &Tree,
    params: &BTreeSet<Params>,
    candidates: &[&'a Mutant<'a>],
    count: usize,
) -> Result<Choice<'a>> {
    let mut trial = Trial { tree, params, fitness: HashMap::new() };
    loop {
        let (mut mutants, mut not_compiled, mut not_elaborated) = (Vec::new(), Vec::new(), Vec::new());
        let mut rest = candidates;
        while let [mutant, later @ ..] = rest
            && mutants.len() < count
        {
            while !trial.fitness.contains_key(&mutant.id) {
                // With spares, one more elaboration is seldom needed.
                let wanted = (count - mutants.len()) * 9 / 8 + 4;
                let untried = rest.iter().copied().filter(|mutant| !trial.fitness.contains_key(&mutant.id));
                trial.attempt(&Vec::from_iter(untried.take(wanted)), Trial::elaborate)?;
            }
            match trial.fitness[&mutant.id] {
                Fitness::Fit => mutants.push(*mutant),
                Fitness::NotCompiled => not_compiled.push(*mutant),
                Fitness::NotElaborated => not_elaborated.push(*mutant),
            }
            rest = later;
        }
        let (broken, absent) = (not_compiled.len(), not_elaborated.len());
        ensure!(!mutants.is_empty(), "no mutant can run: {broken} do not compile, and {absent} are not elaborated");

        // Some errors come only after elaboration.
        if trial.attempt(&mutants, Trial::build)? {
            let (_folder, rtl) = tree.instrument(&mutants)?;
            return Ok(Choice { mutants, not_compiled, not_elaborated, rtl, _folder });
        }
    }
}

struct Trial<'t> {
    tree: &'t Tree<'t>,
    params: &'t BTreeSet<Params>,
    fitness: HashMap<String, Fitness>,
}

impl Trial<'_> {
    fn elaborate(&mut self, mutants: &[&Mutant], rtl: &mut Rtl) -> Result<()> {
        note(format!("elaborating {} mutants", mutants.len()));
        let references = self.params.iter().map(|params| rtl.toolchain.references(&rtl.source, &rtl.design(params)));
        let references = references.collect::<Result<Vec<_>, _>>()?;
        for mutant in mutants {
            // One reference is the switch's own initial value.
            let is_used = references.iter().any(|counts| counts.get(&mutant.switch()) > Some(&1));
            self.fitness.insert(mutant.id.clone(), if is_used { Fitness::Fit } else { Fitness::NotElaborated });
        }
        Ok(())
    }

    fn build(&mut self, _: &[&Mutant], rtl: &mut Rtl) -> Result<()> {
        self.params.iter().try_for_each(|params| rtl.library(params, false).map(drop))
    }

    /// Whether `step` succeeds with all of `mutants`. If not, at least one of them is now known not to compile.
    fn attempt(
        &mut self,
        mutants: &[&Mutant],
        step: fn(&mut Self, &[&Mutant], &mut Rtl) -> Result<()>,
    ) -> Result<bool> {
        let (_folder, mut rtl) = self.tree.instrument(mutants)?;
        let Err(error) = step(self, mutants, &mut rtl) else { return Ok(true) };
        let Some(Error::Compile { message, .. } | Error::Elaboration { message, .. }) = error.downcast_ref() else {
            return Err(error);
        };
        let complaint = message.lines().next().unwrap_or_default();
        let (suspects, others): (Vec<_>, Vec<_>) = mutants.iter().partition(|mutant| is_blamed(mutant, complaint));
        if let ([culprit], _) | (_, [culprit]) = (&suspects[..], mutants) {
            note(format!("mutant {} ({}) does not compile: {complaint}", culprit.id, culprit.change()));
            self.fitness.insert(culprit.id.clone(), Fitness::NotCompiled);
            return Ok(false);
        }
        let (first, second) = if suspects.is_empty() || others.is_empty() {
            mutants.split_at(mutants.len() / 2)
        } else {
            (&suspects[..], &others[..])
        };
        if self.attempt(first, step)? && self.attempt(second, step)? {
            return Err(error.context("no one mutant is at fault"));
        }
        Ok(false)
    }
}

fn is_blamed(mutant: &Mutant, complaint: &str) -> bool {
    mutant.instrumented_lines().any(|line| complaint.contains(&format!("{}:{line}:", mutant.source.name)))
}

//! What a run says about the RTL.

use crate::coverage::Coverage;
use crate::story::Story;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// Where a check failed: one of the seven boundaries, or one of the judges outside them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Parser,
    Icrc,
    QpCache,
    Dma,
    FlowControl,
    Wire,
    Completion,
    /// The register bus, or a value read from it.
    Registers,
    /// The protocol-blind end-to-end check, or a scenario's own expectation.
    Scoreboard,
    /// An RTL assertion, `$fatal`, crash or time limit.
    #[default]
    Simulator,
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The first divergence of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub cycle: u64,
    pub block: Block,
    /// One or more lines, in protocol terms.
    pub message: String,
}

impl Failure {
    /// Starts the message of a failure that is NIC `b`'s.
    pub(crate) const ON_THE_PEER: &str = "on the peer, b: ";

    /// What failures with the same cause have in common: the first line, without its subject or its numbers.
    pub fn cause(&self) -> String {
        let line = self.message.lines().next().unwrap_or_default().trim_start_matches(Self::ON_THE_PEER);
        let line = line.find("differs in ").map_or(line, |at| &line[at..]);
        let line = line.split_once("QP 0x").and_then(|(_, rest)| rest.split_once(": ")).map_or(line, |(_, rest)| rest);
        let words =
            line.split(' ').map(|word| if word.starts_with(|it: char| it.is_ascii_digit()) { "N" } else { word });
        Vec::from_iter(words).join(" ")
    }
}

/// Transactions compared at each boundary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub parser: u64,
    pub icrc: u64,
    pub qp_cache: u64,
    pub dma: u64,
    pub flow_control: u64,
    pub wire: u64,
    pub completion: u64,
}

impl std::ops::AddAssign for Checked {
    fn add_assign(&mut self, other: Self) {
        self.parser += other.parser;
        self.icrc += other.icrc;
        self.qp_cache += other.qp_cache;
        self.dma += other.dma;
        self.flow_control += other.flow_control;
        self.wire += other.wire;
        self.completion += other.completion;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub cycles: u64,
    pub checked: Checked,
    pub coverage: Coverage,
    pub failure: Option<Failure>,
    /// How often each rule that has a waiver was broken.
    pub waived: BTreeMap<String, u64>,
    /// Only from a run that was asked to explain its failure.
    pub story: Option<Box<Story>>,
}

impl Report {
    /// Adds another's counts.
    pub fn add(&mut self, part: &Self) {
        self.cycles += part.cycles;
        self.checked += part.checked;
        self.coverage += &part.coverage;
        part.waived.iter().for_each(|(rule, count)| *self.waived.entry(rule.clone()).or_default() += count);
    }
}

//! What a capture showed.

use crate::{Doubt, Rule};
use serde::Serialize;
use std::collections::BTreeMap;

/// Further ones are only counted.
const MOST_LISTED: usize = 100_000;

#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    /// Counts from 1.
    pub frame: u64,
    pub rule: Rule,
    pub message: String,
    /// The channel whose history it rests on.
    #[serde(skip)]
    pub(crate) channel: Option<usize>,
    #[serde(skip)]
    pub(crate) is_of_reply: bool,
}

impl Violation {
    pub(crate) fn new(frame: u64, rule: Rule, message: String) -> Self {
        Self { frame, rule, message, channel: None, is_of_reply: false }
    }
}

/// One QP's requests to another, and what came back.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Connection {
    pub service: &'static str,
    pub requester: String,
    pub requester_qpn: Option<u32>,
    pub responder: String,
    pub responder_qpn: Option<u32>,
    pub mtu: Option<u32>,
    pub packets: u64,
    pub messages: u64,
    /// Sent or asked for, each counted once.
    pub bytes: u64,
    pub goodput_gbps: Option<f64>,
    pub retransmissions: u64,
    pub naks: u64,
    pub rnr_naks: u64,
    pub cnps: u64,
    pub pause_ns: u64,
}

/// The pauses that one sender asked for on one priority.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Pause {
    pub sender: String,
    #[serde(skip)]
    pub(crate) mac: u64,
    pub priority: usize,
    pub frames: u64,
    pub pause_ns: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    pub frames: u64,
    pub roce_frames: u64,
    /// Those to which every rule could be applied, and that broke none.
    pub passed_frames: u64,
    pub bad_icrc: Vec<u64>,
    pub violation_count: u64,
    pub violations: Vec<Violation>,
    /// Counts of frames.
    pub unjudged: BTreeMap<Doubt, u64>,
    pub connections: Vec<Connection>,
    pub pauses: Vec<Pause>,
}

impl Findings {
    pub(crate) fn add(&mut self, violation: Violation) {
        self.violation_count += 1;
        if violation.rule == Rule::Icrc && self.bad_icrc.len() < MOST_LISTED {
            self.bad_icrc.push(violation.frame);
        }
        if self.violations.len() < MOST_LISTED {
            self.violations.push(violation);
        }
    }

    /// For an earlier frame, which was taken to follow a gap or to start a QP afresh.
    pub(crate) fn blame(&mut self, violation: Violation, doubted_as: Doubt) {
        self.unjudged.entry(doubted_as).and_modify(|count| *count = count.saturating_sub(1));
        self.unjudged.retain(|_, count| *count > 0);
        self.add(violation);
    }

    pub(crate) fn doubt(&mut self, doubt: Doubt) {
        *self.unjudged.entry(doubt).or_default() += 1;
    }

    /// Turns the violations since a frame into doubts, if they apply.
    pub(crate) fn excuse(&mut self, since: u64, doubt: Doubt, mut applies: impl FnMut(&Violation) -> bool) {
        let first =
            self.violations.iter().rposition(|it| it.frame < since && it.rule != Rule::Psn).map_or(0, |at| at + 1);
        let excused = self.violations.extract_if(first.., |it| it.frame >= since && applies(it)).count();
        self.violation_count -= excused as u64;
        (0..excused).for_each(|_| self.doubt(doubt));
    }
}

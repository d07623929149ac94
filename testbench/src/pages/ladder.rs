//! Packets between hosts, drawn down the page in the order of time.

use serde::Serialize;

/// Packets of further hosts are left out.
const MOST_LANES: usize = 6;

#[derive(Clone, Serialize)]
pub struct Rung {
    pub frame: u64,
    pub time: String,
    pub from: String,
    pub to: String,
    pub name: String,
    pub qpn: Option<u32>,
    pub psn: Option<u32>,
    pub detail: String,
    /// What is wrong with it.
    pub fault: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Ladder {
    lanes: Vec<String>,
    /// Each with the lanes that it goes from and to.
    rungs: Vec<(usize, usize, Rung)>,
}

impl Ladder {
    pub fn new(first_lanes: &[&str], rungs: impl IntoIterator<Item = Rung>) -> Self {
        let mut ladder = Self { lanes: first_lanes.iter().map(|&lane| lane.to_owned()).collect(), rungs: Vec::new() };
        for rung in rungs {
            if let Some((from, to)) = ladder.lane(&rung.from).zip(ladder.lane(&rung.to)) {
                ladder.rungs.push((from, to, rung));
            }
        }
        ladder
    }

    fn lane(&mut self, name: &str) -> Option<usize> {
        if !self.lanes.iter().any(|lane| lane == name) && self.lanes.len() < MOST_LANES {
            self.lanes.push(name.to_owned());
        }
        self.lanes.iter().position(|lane| lane == name)
    }
}

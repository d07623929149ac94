//! The schedule of the frames that the link makes up.

use super::junk::{self, Endpoint};
use crate::Random;
use crate::scenario::{Junk, Numbers, Scenario, Sides};
use rand::RngExt;
use roce_wire::{build_pause, build_pfc};

#[derive(Clone)]
enum Frames {
    Pause(Numbers),
    Pfc { priorities: Vec<u64>, quanta: Numbers },
    Junk(Vec<Junk>),
}

pub(super) struct Source {
    pub to: usize,
    frames: Frames,
    due: u64,
    made: u64,
    count: u64,
    every: Numbers,
    stretch: u64,
}

impl Source {
    pub fn all(scenario: &Scenario, start: u64, stretch: u64) -> Vec<Self> {
        let mut sources = Vec::new();
        let mut add = |to: Sides, frames: Frames, at: u64, count, every: &Numbers| {
            let due = start + at * stretch;
            let source = |to| Self { to, frames: frames.clone(), due, made: 0, count, every: every.clone(), stretch };
            sources.extend(to.iter().map(source));
        };
        for pause in &scenario.pause {
            let (priorities, quanta) = (pause.priorities.clone(), pause.quanta.clone());
            let frames = if pause.global { Frames::Pause(quanta) } else { Frames::Pfc { priorities, quanta } };
            add(pause.to, frames, pause.at, pause.count, &pause.every);
        }
        for inject in &scenario.inject {
            add(inject.to, Frames::Junk(inject.kinds.clone()), inject.at, inject.count, &inject.every);
        }
        sources
    }

    /// A frame and its MAC error flag, if one is due.
    pub fn poll(&mut self, cycle: u64, endpoints: &[Endpoint], rng: &mut Random) -> Option<(Vec<u8>, bool)> {
        if self.is_done() || cycle < self.due {
            return None;
        }
        let (frame, mac_error) = match &self.frames {
            Frames::Pause(quanta) => (build_pause(endpoints[0].route.source_mac, quanta.draw(rng) as u16), false),
            Frames::Pfc { priorities, quanta } => {
                let quanta = std::array::from_fn(|n| priorities.contains(&(n as u64)).then(|| quanta.draw(rng) as u16));
                (build_pfc(endpoints[0].route.source_mac, quanta), false)
            }
            Frames::Junk(kinds) => {
                let kind = kinds[self.made as usize % kinds.len()];
                let mut draws = std::iter::repeat_with(|| &endpoints[rng.random_range(0..endpoints.len())]);
                let target = draws.find(|target| kind.suits(target.service)).expect("the draws never end");
                (junk::make(kind, target, endpoints, rng), kind == Junk::MacError)
            }
        };
        self.made += 1;
        // The gap starts when the frame has ended, with room for the NIC's own frames, so that none piles up.
        self.due = cycle + (self.every.draw(rng) + frame.len() as u64 / 16) * self.stretch;
        Some((frame, mac_error))
    }

    pub fn is_done(&self) -> bool {
        self.made == self.count
    }
}

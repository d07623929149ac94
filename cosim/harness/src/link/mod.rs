//! The link between two nodes: its delay, its faults, and the frames that it makes up.

mod capture;
mod junk;
mod mangled;
mod source;
mod station;
mod tally;
mod tamper;
#[cfg(test)]
mod tests;

use crate::Random;
use crate::scenario::{self, Action, Scenario, Unruly, Wrong};
use crate::side_traffic::is_side_traffic;
use capture::Capture;
pub(crate) use junk::{Endpoint, make as make_junk};
use rand::RngExt;
use rand::seq::IndexedRandom;
use roce_wire::capture::CaptureError;
use roce_wire::{Packet, mark_congestion, parse_pause};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Source;
pub(crate) use station::Station;
use std::collections::VecDeque;
use std::path::Path;
use tally::Tally;

struct InFlight {
    arrives: u64,
    frame: Vec<u8>,
    mac_error: bool,
}

/// What one side has sent.
#[derive(Default)]
struct Lane {
    /// In order of arrival.
    in_flight: VecDeque<InFlight>,
    /// How many frames each directed fault has counted.
    counted: Vec<u64>,
    /// Frames to these QPs are lost.
    cut_qps: FxHashSet<u32>,
}

pub(crate) struct Link {
    config: scenario::Link,
    /// No fault can befall a frame.
    is_sound: bool,
    stretch: u64,
    rng: Random,
    lanes: [Lane; 2],
    sources: Vec<Source>,
    /// The QPs of each side, for made-up frames to aim at.
    endpoints: [Vec<Endpoint>; 2],
    /// How `b` misbehaves towards some of `a`'s QPs.
    unruly: FxHashMap<u32, Unruly>,
    tallies: Vec<Tally>,
    capture: Option<Capture>,
}

impl Link {
    pub fn new(config: &scenario::Link, stretch: u64, rng: Random) -> Self {
        let (lanes, sources, endpoints, unruly, tallies, capture) = Default::default();
        let chances = [config.corrupt, config.drop, config.duplicate, config.reorder, config.mark];
        let is_sound = chances == [0.0; 5] && config.fault.is_empty();
        Self { config: config.clone(), is_sound, stretch, rng, lanes, sources, endpoints, unruly, tallies, capture }
    }

    pub fn capture_to(&mut self, path: &Path) -> Result<(), CaptureError> {
        self.capture_at(path, roce_verilator::CYCLE_NS as f64)
    }

    pub fn capture_at(&mut self, path: &Path, cycle_ns: f64) -> Result<(), CaptureError> {
        self.capture = Some(Capture::create(path, cycle_ns)?);
        Ok(())
    }

    /// Starts the clock of the scenario's pause and injected frames.
    pub fn start(&mut self, cycle: u64, scenario: &Scenario, endpoints: [Vec<Endpoint>; 2]) {
        self.sources = Source::all(scenario, cycle, self.stretch);
        let unruly = |endpoint: &Endpoint| Some((endpoint.qpn, scenario.qps[endpoint.group].unruly.clone()?));
        self.unruly = endpoints[0].iter().filter_map(unruly).collect();
        self.tallies = scenario.expect.frames.iter().map(Tally::new).collect();
        self.endpoints = endpoints;
    }

    /// The same for a foreign NIC, which gets only pause frames.
    pub fn start_pauses(&mut self, cycle: u64, scenario: &Scenario, target: Endpoint) {
        (self.sources, self.endpoints[0]) = (Source::all(scenario, cycle, self.stretch), vec![target]);
    }

    /// Forgets the frames on their way, and stops making any up.
    pub fn clear(&mut self) {
        (self.lanes, self.sources) = Default::default();
    }

    /// From now on, loses all that `side` sends to this QP.
    pub fn cut(&mut self, side: usize, dest_qp: u32) {
        self.lanes[side].cut_qps.insert(dest_qp);
    }

    pub fn step(&mut self, cycle: u64, nodes: &mut [impl Station; 2]) -> Result<(), CaptureError> {
        for (side, node) in nodes.iter_mut().enumerate() {
            while let Some(sent) = node.take_sent() {
                self.record(sent.started, &sent.bytes);
                self.tallies.iter_mut().for_each(|tally| tally.see(side, sent.started / self.stretch, &sent.bytes));
                let (frame, extra_bytes) =
                    if side == 1 { self.tamper(cycle, sent.bytes) } else { (Some(sent.bytes), None) };
                extra_bytes.inspect(|&bytes| node.occupy_wire(bytes));
                let Some(frame) = frame else { continue };
                let bytes = frame.len();
                if self.send(cycle, side, frame) {
                    node.occupy_wire(bytes);
                }
            }
        }
        for index in 0..self.sources.len() {
            let (source, to) = (&mut self.sources[index], &self.endpoints);
            if let Some((frame, mac_error)) = source.poll(cycle, &to[source.to], &mut self.rng) {
                let from = 1 - source.to;
                nodes[from].occupy_wire(frame.len());
                self.record(cycle, &frame);
                self.launch(from, cycle, frame, mac_error);
            }
        }
        for side in 0..2 {
            while let Some(InFlight { frame, mac_error, .. }) = self.take_arrival(cycle, side) {
                nodes[1 - side].inject(frame, mac_error);
            }
        }
        let unfinished = || nodes.iter().filter_map(|node| node.sending_since()).min();
        self.capture.as_mut().map_or(Ok(()), |capture| capture.write_before(unfinished().unwrap_or(cycle)))
    }

    /// Lets `b` misbehave. Gives the right frame if that is still to be sent, and the size of the one launched here.
    fn tamper(&mut self, cycle: u64, frame: Vec<u8>) -> (Option<Vec<u8>>, Option<usize>) {
        let dest_qp = || Some(Packet::locate(&frame).ok()?.base_headers().dest_qp);
        let unruly = if self.unruly.is_empty() { None } else { dest_qp().and_then(|qpn| self.unruly.get(&qpn)) };
        let rng = &mut self.rng;
        let Some(&wrong) = unruly.filter(|it| rng.random_bool(it.tamper)).and_then(|it| it.wrong.choose(rng)) else {
            return (Some(frame), None);
        };
        let (made, leaves, right_follows) = match wrong {
            Wrong::Order | Wrong::Repeat => {
                (Some(frame.clone()), cycle + self.config.lag.draw(rng) * self.stretch, wrong == Wrong::Repeat)
            }
            _ => (tamper::spoil(&frame, wrong, rng), cycle, rng.random()),
        };
        let Some(made) = made else { return (Some(frame), None) };
        let bytes = made.len();
        self.record(cycle, &made);
        self.launch(1, leaves, made, false);
        (right_follows.then_some(frame), Some(bytes))
    }

    /// Says whether the frame was duplicated, since the copy takes its own time on the wire.
    fn send(&mut self, cycle: u64, side: usize, mut frame: Vec<u8>) -> bool {
        if (self.is_sound && self.lanes[side].cut_qps.is_empty())
            || parse_pause(&frame).is_some()
            || is_side_traffic(&frame)
        {
            self.launch(side, cycle, frame, false);
            return false;
        }
        let (lane, link, rng) = (&mut self.lanes[side], &self.config, &mut self.rng);
        let mut by_chance = |chance| link.from.includes(side) && chance > 0.0 && rng.random_bool(chance);
        let damage = by_chance(link.corrupt);
        let chances = [
            (Action::Drop, link.drop),
            (Action::Duplicate, link.duplicate),
            (Action::Reorder, link.reorder),
            (Action::Mark, link.mark),
        ];
        let mut actions: Vec<_> = chances.into_iter().filter(|it| by_chance(it.1)).map(|it| it.0).collect();
        if damage {
            actions.push([Action::FlipBit, Action::Truncate, Action::MacError][rng.random_range(0..3)]);
        }
        lane.counted.resize(link.fault.len(), 0);
        for (fault, counted) in link.fault.iter().zip(&mut lane.counted) {
            if fault.from.includes(side) && tally::counts_for(fault, &frame) {
                *counted += 1;
                actions.extend(fault.frames.contains(*counted).then_some(fault.action));
            }
        }

        let dest_qp = || Packet::locate(&frame).map(|packet| packet.base_headers().dest_qp);
        let is_cut = !lane.cut_qps.is_empty() && dest_qp().is_ok_and(|qpn| lane.cut_qps.contains(&qpn));
        let does = |action| actions.contains(&action);
        if is_cut || does(Action::Drop) {
            return false;
        }
        if does(Action::Mark) {
            mark_congestion(&mut frame);
        }
        if does(Action::FlipBit) {
            junk::flip_bit(&mut frame, rng);
        }
        if does(Action::Truncate) {
            junk::truncate(&mut frame, rng);
        }
        let mut late = |action| does(action).then(|| cycle + link.lag.draw(rng) * self.stretch);
        let (leaves, copy_leaves) = (late(Action::Reorder).unwrap_or(cycle), late(Action::Duplicate));
        if let Some(copy_leaves) = copy_leaves {
            self.launch(side, copy_leaves, frame.clone(), false);
        }
        self.launch(side, leaves, frame, does(Action::MacError));
        copy_leaves.is_some()
    }

    fn launch(&mut self, side: usize, leaves: u64, frame: Vec<u8>, mac_error: bool) {
        let (in_flight, arrives) = (&mut self.lanes[side].in_flight, leaves + self.config.delay * self.stretch);
        let launched = InFlight { arrives, frame, mac_error };
        if in_flight.back().is_none_or(|last| last.arrives <= arrives) {
            return in_flight.push_back(launched);
        }
        in_flight.insert(in_flight.partition_point(|other| other.arrives <= arrives), launched);
    }

    fn take_arrival(&mut self, cycle: u64, from: usize) -> Option<InFlight> {
        let in_flight = &mut self.lanes[from].in_flight;
        if in_flight.front()?.arrives <= cycle { in_flight.pop_front() } else { None }
    }

    fn record(&mut self, started: u64, frame: &[u8]) {
        if let Some(capture) = &mut self.capture {
            capture.record(started, frame);
        }
    }

    /// Whether it has frames still to make up.
    pub fn has_plans(&self) -> bool {
        self.sources.iter().any(|source| !source.is_done())
    }

    pub fn check_tallies(&self) -> Result<(), String> {
        let judge = |(at, tally): (_, &Tally)| tally.judge().map_err(|cause| format!("`expect.frames[{at}]` {cause}"));
        self.tallies.iter().enumerate().try_for_each(judge)
    }

    pub fn next_arrival(&self) -> Option<u64> {
        self.lanes.iter().filter_map(|lane| Some(lane.in_flight.front()?.arrives)).min()
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.iter().all(|lane| lane.in_flight.is_empty())
    }

    pub fn finish(self) -> Result<(), CaptureError> {
        self.capture.map_or(Ok(()), Capture::finish)
    }
}

//! Two NICs back to back, measured as `perftest` measures them. `docs/performance.md` has the method.

mod loopback;
mod setup;
mod traffic;

pub use loopback::Loopback;
pub use setup::{Engine, Setup};

use crate::bench::PROGRESS_CYCLES;
use crate::fail::{ensure, failure};
use crate::link::Link;
use crate::node::{Clocked, Hardware, ModelNode, Node, step_both};
use crate::observer::Verdict;
use crate::scenario::Op;
use crate::{Block, Failure, Random, Report, RunOptions, SetupError};
use rand::{Rng, SeedableRng};
use roce_verilator::Library;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use traffic::{Pace, Traffic};

/// The latency run takes about this long, within its limits of samples.
const LATENCY_CYCLES: u64 = 20_000;
const LATENCY_SAMPLES: std::ops::RangeInclusive<usize> = 3..=100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    /// From the first doorbell to the last completion.
    pub traffic_cycles: u64,
    pub packets: u64,
    /// Both directions together.
    pub goodput_gbps: f64,
    pub mmsg_per_s: f64,
    /// Of the best that a direction could carry.
    pub wire_share: f64,
    pub latency_ns: Option<Latency>,
    /// From a WRITE's doorbell until it is in the peer's memory, less the time of host memory and of the wire.
    pub one_way_cycles: Option<u64>,
    /// The cycles in which the RTL that sends the data left its wire idle, by what it was waiting for.
    pub stalls: BTreeMap<String, u64>,
    /// Of the wall clock, for the traffic alone.
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Latency {
    pub p50: f64,
    pub p99: f64,
}

struct Pair<'a> {
    setup: &'a Setup,
    nodes: [Box<dyn Node>; 2],
    link: Link,
    traffic: Traffic<'a>,
    /// The most cycles without a completion.
    patience: u64,
    focus: usize,
    progress: &'a mut dyn FnMut(u64),
    setup_error: Option<SetupError>,
}

impl Clocked for Pair<'_> {
    fn cycle(&self) -> u64 {
        self.nodes[0].cycle()
    }

    fn step(&mut self) -> Verdict {
        let cycle = self.cycle();
        if cycle.is_multiple_of(PROGRESS_CYCLES) {
            (self.progress)(cycle);
        }
        step_both(&mut self.nodes)?;
        let stepped = self.link.step(cycle, &mut self.nodes);
        stepped.map_err(|error| failure(cycle, Block::Simulator, self.setup_error.insert(error.into())))
    }

    fn start_read(&mut self, address: u16) {
        self.nodes[self.focus].start_read(address);
    }

    fn take_value_read(&mut self) -> Option<u32> {
        self.nodes[self.focus].take_value_read()
    }

    fn is_idle(&self) -> bool {
        self.link.is_empty() && self.nodes.iter().all(|node| node.is_idle())
    }

    fn awaited(&self) -> String {
        format!("of NIC a: {}\n  of NIC b: {}", self.nodes[0].awaited(), self.nodes[1].awaited())
    }
}

impl Pair<'_> {
    /// Only two models have any.
    fn skip_quiet_cycles(&mut self) {
        let cycle = self.cycle();
        let to_progress = cycle.next_multiple_of(PROGRESS_CYCLES);
        let most =
            self.link.next_arrival().map_or(to_progress, |arrives| arrives.min(to_progress)).saturating_sub(cycle);
        let quiet = self.nodes.iter().map(|node| node.quiet_cycles()).fold(most, u64::min);
        if quiet > 0 {
            self.nodes.iter_mut().for_each(|node| node.skip(quiet));
        }
    }

    /// Runs until every message has completed. `look` is called after each cycle.
    fn play(&mut self, pace: Pace, mut look: impl FnMut(&mut Self)) -> Result<u64, Box<Failure>> {
        let start = self.cycle();
        self.traffic.start(pace, start);
        loop {
            let (cycle, since) = (self.cycle(), self.traffic.completed_at);
            let has_posted =
                self.traffic.step(&mut self.nodes, cycle).map_err(|it| failure(cycle, Block::Scoreboard, it))?;
            if self.traffic.is_done() {
                return Ok(cycle - start);
            }
            ensure(cycle - since <= self.patience, cycle, Block::Scoreboard, || {
                format!("nothing has completed since cycle {since}; awaited\n  {}", self.awaited())
            })?;
            if !has_posted {
                self.skip_quiet_cycles();
            }
            self.step()?;
            look(self);
        }
    }

    fn throughput(&mut self, measured: &mut Measured) -> Verdict {
        let (setup, started, mut stalls) = (self.setup, std::time::Instant::now(), BTreeMap::new());
        let sender = usize::from(setup.op == Op::Read);
        let cycles = self.play(Pace::Saturate, |pair| {
            pair.nodes[sender].stall().inspect(|&cause| *stalls.entry(cause).or_default() += 1);
        })?;
        let (seconds, messages) = (cycles as f64 * setup.cycle_ns() * 1e-9, setup.iters as f64);
        *measured = Measured {
            traffic_cycles: cycles,
            packets: setup.iters * setup.packets(),
            goodput_gbps: messages * 8e-9 * f64::from(setup.size) / seconds,
            mmsg_per_s: 1e-6 * messages / seconds,
            wire_share: messages * setup.wire_cycles() / cycles as f64 / setup.senders() as f64,
            stalls: stalls.into_iter().map(|(cause, cycles): (&str, _)| (cause.to_owned(), cycles)).collect(),
            seconds: started.elapsed().as_secs_f64(),
            ..Measured::default()
        };
        self.run_until_idle(self.patience)?;
        self.traffic.compare(&mut self.nodes).map_err(|message| failure(self.cycle(), Block::Scoreboard, message))
    }

    fn latency(&mut self, measured: &mut Measured) -> Verdict {
        let (setup, start, mut samples) = (self.setup, self.cycle(), Vec::new());
        let mut one_way = u64::MAX;
        while samples.len() < *LATENCY_SAMPLES.start()
            || (samples.len() < *LATENCY_SAMPLES.end() && self.cycle() - start < LATENCY_CYCLES)
        {
            let (posted, mut is_watching) = (self.cycle(), self.traffic.spoil_last_byte(&mut self.nodes));
            samples.push(self.play(Pace::One, |pair| {
                if is_watching && pair.traffic.last_byte_is_right(&mut pair.nodes) {
                    (one_way, is_watching) = (one_way.min(pair.cycle() - posted), false);
                }
            })?);
        }
        samples.sort_unstable();
        let rank = |share: f64| samples[(share * samples.len() as f64).ceil() as usize - 1] as f64 * setup.cycle_ns();
        measured.latency_ns = Some(Latency { p50: rank(0.5), p99: rank(0.99) });
        // It reads the descriptor and then the payload. The quickest write shows in memory at once.
        let outside = 2 * setup.host_cycles + setup.cable_cycles() + setup.wire_cycles().ceil() as u64;
        measured.one_way_cycles = (one_way != u64::MAX).then(|| one_way.saturating_sub(outside));
        Ok(())
    }

    fn measure(&mut self, options: &RunOptions, rng: Random, measured: &mut Measured) -> Result<Verdict, SetupError> {
        let connected = (0..2).try_for_each(|side| {
            self.focus = side;
            self.run_commands(self.patience)
        });
        let mut link = Link::new(&self.setup.link(), 1, rng);
        options.pcap.as_ref().map(|path| link.capture_at(path, self.setup.cycle_ns())).transpose()?;
        std::mem::swap(&mut self.link, &mut link);
        let verdict = connected.and_then(|()| self.throughput(measured));
        std::mem::replace(&mut self.link, link).finish()?;
        let verdict = verdict.and_then(|()| if self.setup.has_latency { self.latency(measured) } else { Ok(()) });
        let verdict = verdict.and_then(|()| self.run_until_idle(self.patience));
        Ok(verdict.and_then(|()| (0..2).try_for_each(|side| crate::bench::on_side(side, self.nodes[side].finish()))))
    }
}

/// `library` is needed unless the engine is the model, which is then shaped like `hardware`.
pub fn run(
    library: Option<&Library>,
    hardware: Hardware,
    setup: &Setup,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<(Report, Measured), SetupError> {
    let hardware = library.map_or(Ok(hardware), Hardware::of)?;
    setup.check(hardware).map_err(SetupError::Perf)?;
    let mut rng = Random::seed_from_u64(options.seed);
    let mut node = |side| -> Result<Box<dyn Node>, SetupError> {
        let config = crate::node::NodeConfig { dut: options.dut.clone(), ..setup.node(hardware, side) };
        Ok(match (library, setup.engine) {
            (Some(library), Engine::Rtl) => crate::run::rtl_node(library, &config, rng.next_u64())?,
            (Some(library), Engine::ModelToRtl) if side == 1 => crate::run::rtl_node(library, &config, rng.next_u64())?,
            (_, Engine::ModelToRtl) => Box::new(ModelNode::new(&config, rng.next_u64())?),
            _ => Box::new(ModelNode::like_the_rtl(&config, rng.next_u64())?),
        })
    };
    let mut nodes = [node(0)?, node(1)?];
    let watched = options.watch.side().max(usize::from(setup.engine == Engine::ModelToRtl));
    nodes[watched].watch(&options.watch)?;
    let mut pair = Pair {
        setup,
        traffic: Traffic::connect(setup, nodes.each_mut().map(|node| node.driver()), rng.fork())?,
        nodes,
        link: Link::new(&setup.link(), 1, rng.fork()),
        patience: setup.patience(hardware),
        focus: 0,
        progress,
        setup_error: None,
    };
    let mut measured = Measured::default();
    let failure = pair.measure(options, rng.fork(), &mut measured)?.err().map(|failure| *failure);
    let mut report = Report { cycles: pair.cycle(), failure, ..Report::default() };
    pair.nodes.iter().for_each(|node| node.add_to(&mut report));
    report.story = pair.nodes[watched].conclude(report.failure.as_ref())?;
    pair.setup_error.map_or(Ok((report, measured)), Err)
}

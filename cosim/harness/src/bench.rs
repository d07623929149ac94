//! Two nodes, the link between them, and a scenario's workload.

use crate::deadline::Deadline;
use crate::fail::{ensure, failure};
use crate::link::Link;
use crate::node::{Clocked, Node, NodeConfig, step_both};
use crate::observer::Verdict;
use crate::scenario::{Reset, SIDE_NAMES, Scenario};
use crate::scoreboard::{Hosts, Load};
use crate::service::Service;
use crate::side_traffic::SideTraffic;
use crate::workload::{Workload, draw_networks, size_host};
use crate::{Block, Failure, Random, Report, RunOptions, SetupError};
use rand::{Rng, SeedableRng};
use roce_layout::{Settings, reg};
use std::collections::BTreeMap;

pub(crate) const PROGRESS_CYCLES: u64 = 4096;
/// How long a NIC that has halted is watched for signs of life.
const HALT_CYCLES: u64 = 1000;
const REGISTER_BYTES: u16 = 0x1000;
/// Enough random values that even a setting of one bit very likely differs from its neighbour in some.
const WALKS: usize = 8;

pub(crate) type NewNode<'a> = &'a dyn Fn(&NodeConfig, u64) -> Result<Box<dyn Node>, SetupError>;

pub(crate) struct Bench<'a> {
    scenario: &'a Scenario,
    config: NodeConfig,
    rng: Random,
    watched: usize,
    progress: &'a mut dyn FnMut(u64),
    nodes: [Box<dyn Node>; 2],
    link: Link,
    workload: Workload<'a>,
    side: SideTraffic<'a>,
    deadline: Deadline,
    /// When the traffic started.
    start: Option<u64>,
    /// The side whose registers are being read.
    focus: usize,
    services: [Service; 2],
    /// Such as a file that could not be written. It ends the run without a verdict.
    setup_error: Option<SetupError>,
}

fn hosts(nodes: &mut [Box<dyn Node>; 2]) -> Hosts<'_> {
    nodes.each_mut().map(|node| node.driver())
}

fn configure(config: &NodeConfig, scenario: &Scenario, rng: &mut Random) -> [NodeConfig; 2] {
    let common = Settings { gids: draw_networks(config.settings.gids, rng), ..config.settings };
    [0, 1].map(|side| NodeConfig {
        settings: size_host(common, side, scenario, rng),
        side_stall: scenario.side_stall(side),
        ..config.clone()
    })
}

/// Failures are `a`'s unless they say otherwise.
pub(crate) fn on_side<T>(side: usize, result: Result<T, Box<Failure>>) -> Result<T, Box<Failure>> {
    result.map_err(|mut failure| {
        if side == 1 {
            failure.message.insert_str(0, Failure::ON_THE_PEER);
        }
        failure
    })
}

impl<'a> Bench<'a> {
    pub fn new(
        scenario: &'a Scenario,
        config: &NodeConfig,
        new_node: [NewNode; 2],
        options: &'a RunOptions,
        progress: &'a mut dyn FnMut(u64),
    ) -> Result<Self, SetupError> {
        let (mut rng, stretch) =
            (Random::seed_from_u64(options.seed.wrapping_add(scenario.seed_offset)), config.hardware.stretch());
        let configs = configure(config, scenario, &mut rng);
        let mut node = |side: usize| new_node[side](&configs[side], rng.next_u64());
        let mut nodes = [node(0)?, node(1)?];
        let workload = Workload::connect(scenario, stretch, &mut hosts(&mut nodes), rng.fork())?;
        let mut link = Link::new(&scenario.link, stretch, rng.fork());
        options.pcap.as_ref().map(|path| link.capture_to(path)).transpose()?;
        let (watched, deadline) = (options.watch.side(), Deadline::new(scenario, config));
        nodes[watched].watch(&options.watch)?;
        let side = SideTraffic::new(scenario, stretch, rng.fork());
        Ok(Self {
            scenario,
            config: config.clone(),
            rng,
            watched,
            progress,
            nodes,
            link,
            workload,
            side,
            deadline,
            start: None,
            focus: 0,
            services: Default::default(),
            setup_error: None,
        })
    }

    pub fn run(mut self) -> Result<Report, SetupError> {
        let failure = self.play().err().map(|failure| *failure);
        let mut report = Report { cycles: self.cycle(), failure, ..Report::default() };
        self.nodes.iter().for_each(|node| node.add_to(&mut report));
        report.story = self.nodes[self.watched].conclude(report.failure.as_ref())?;
        self.link.finish()?;
        self.setup_error.map_or(Ok(report), Err)
    }

    /// Gives the cycle in which the traffic starts.
    fn set_up(&mut self) -> Result<u64, Box<Failure>> {
        for side in 0..2 {
            self.focus = side;
            self.run_commands(self.deadline.allows(Load::default()))?;
        }
        let start = *self.start.insert(self.nodes[0].cycle());
        self.link.start(start, self.scenario, std::mem::take(&mut self.workload.endpoints));
        self.workload.start();
        Ok(start)
    }

    fn is_busy(&self) -> bool {
        self.workload.scoreboard.is_busy()
            || self.workload.has_plans()
            || self.link.has_plans()
            || self.side.has_plans()
    }

    fn play_until(&mut self, reset: &Reset) -> Verdict {
        let (start, stretch) = (self.set_up()?, self.config.hardware.stretch());
        for _ in 0..reset.at.draw(&mut self.rng) * stretch {
            self.step()?;
            self.check_progress(start)?;
        }
        let Some(stream) = reset.bus_error.filter(|&stream| self.nodes[0].fail_access(stream)) else { return Ok(()) };
        while !self.services[0].has_halted {
            ensure(self.is_busy() || !self.is_idle(), self.cycle(), Block::Scoreboard, || {
                format!("the traffic has ended, but made no {stream} for `bus_error` to fail")
            })?;
            self.step()?;
            self.check_progress(start)?;
        }
        (self.start, self.focus) = (None, 0);
        (0..HALT_CYCLES * stretch).try_for_each(|_| self.step())?;
        self.read_register(reg::BUS_FAULT).map(drop)
    }

    fn reset(&mut self) -> Result<(), SetupError> {
        let (scenario, stretch, rng) = (self.scenario, self.config.hardware.stretch(), &mut self.rng);
        for (node, config) in self.nodes.iter_mut().zip(configure(&self.config, scenario, rng)) {
            node.reset(&config, rng.next_u64())?;
        }
        self.workload = Workload::connect(scenario, stretch, &mut hosts(&mut self.nodes), rng.fork())?;
        self.side = SideTraffic::new(scenario, stretch, rng.fork());
        self.link.clear();
        (self.start, self.services) = Default::default();
        Ok(())
    }

    /// The checker judges each value read. The NIC is never enabled, so no setting has any effect.
    fn walk_registers(&mut self) -> Verdict {
        while self.nodes[0].driver().take_register_write().is_some() {}
        (0..REGISTER_BYTES).step_by(4).try_for_each(|address| self.read_register(address).map(drop))?;
        let settings = self.config.settings.words();
        for _ in 0..WALKS {
            for &(address, _) in settings.iter().filter(|&&(address, _)| address != reg::ENABLE) {
                self.nodes[0].driver().write_register(address, self.rng.next_u32());
            }
            settings.iter().try_for_each(|&(address, _)| self.read_register(address).map(drop))?;
        }
        self.reset().map_err(|error| self.abort(error))
    }

    fn play(&mut self) -> Verdict {
        if self.scenario.walk_registers {
            self.walk_registers()?;
        }
        for reset in &self.scenario.reset {
            self.play_until(reset)?;
            self.reset().map_err(|error| self.abort(error))?;
        }
        let (start, patience) = (self.set_up()?, self.deadline.to_fall_quiet());
        while self.is_busy() {
            self.step()?;
            self.check_progress(start)?;
        }
        self.run_until_idle(patience)?;

        let mut counters = Vec::new();
        for side in 0..2 {
            self.focus = side;
            self.run_commands(patience)?;
            counters.push(self.read_counters()?);
        }
        // A timer may have come due meanwhile.
        self.run_until_idle(patience)?;
        (0..2).try_for_each(|side| on_side(side, self.nodes[side].finish()))?;
        let judged = self.workload.finish(&mut hosts(&mut self.nodes)).and_then(|()| self.side.finish(&counters));
        let judged = judged.and_then(|()| self.link.check_tallies());
        judged.map_err(|message| failure(self.cycle(), Block::Scoreboard, message))?;
        self.check_expectations(&counters)
    }

    fn check_progress(&self, start: u64) -> Verdict {
        let (scoreboard, since) = (&self.workload.scoreboard, start + self.workload.last_progress);
        let in_time = !scoreboard.is_busy() || self.cycle() - since <= self.deadline.allows(scoreboard.load());
        ensure(in_time, self.cycle(), Block::Scoreboard, || {
            let (completions, nics) = (scoreboard.awaited(), self.awaited());
            format!("nothing has completed since cycle {since}; awaited\n  {completions}\n  {nics}")
        })
    }

    fn check_expectations(&self, counters: &[BTreeMap<String, u32>]) -> Verdict {
        for (table, sides, bounds) in self.scenario.expect.tables() {
            for (name, bound) in bounds {
                let count = sides.iter().map(|side| u64::from(counters[side][name])).sum();
                ensure(bound.contains(count), self.cycle(), Block::Scoreboard, || {
                    format!("counter `{name}` is {count}, but `expect.{table}` asks for {bound}")
                })?;
            }
        }
        Ok(())
    }

    fn abort(&mut self, error: SetupError) -> Box<Failure> {
        failure(self.cycle(), Block::Simulator, self.setup_error.insert(error).to_string())
    }
}

impl Clocked for Bench<'_> {
    fn cycle(&self) -> u64 {
        self.nodes[0].cycle()
    }

    fn step(&mut self) -> Verdict {
        let cycle = self.cycle();
        if cycle.is_multiple_of(PROGRESS_CYCLES) {
            (self.progress)(cycle);
        }
        step_both(&mut self.nodes)?;
        self.link.step(cycle, &mut self.nodes).map_err(|error| self.abort(error.into()))?;
        let Some(start) = self.start else { return Ok(()) };
        let judged = self.workload.step(cycle - start, &mut hosts(&mut self.nodes), &mut self.link);
        let judged = judged.and_then(|()| {
            (0..2).try_for_each(|side| self.services[side].step(side, &mut *self.nodes[side], &mut self.workload))
        });
        let judged = judged.and_then(|()| self.side.step(cycle, &mut self.nodes));
        judged.map_err(|message| failure(cycle, Block::Scoreboard, message))
    }

    fn start_read(&mut self, address: u16) {
        self.nodes[self.focus].start_read(address);
    }

    fn take_value_read(&mut self) -> Option<u32> {
        self.nodes[self.focus].take_value_read()
    }

    fn is_idle(&self) -> bool {
        self.link.is_empty()
            && self.services.iter().all(|service| service.awaited().is_none())
            && self.nodes.iter().all(|node| node.is_idle())
    }

    fn awaited(&self) -> String {
        let [a, b] = [0, 1].map(|side| {
            let service = self.services[side].awaited().map_or(String::new(), |read| format!("{read}, and "));
            format!("of NIC {}: {service}{}", SIDE_NAMES[side], self.nodes[side].awaited())
        });
        format!("{a}\n  {b}")
    }
}

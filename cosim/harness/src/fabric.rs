//! Runs a fabric, with the checked RTL in the places that its file names.

use crate::node::{Clocked, Hardware, Node, NodeConfig, RtlNode};
use crate::{Block, Checked, Failure, Report, Scenario, SetupError, Watch, scenario};
use roce_fabric::{Fault, Host, Plan, Run, simulate};
use roce_nic::driver::Driver;
use roce_verilator::Library;

const PROGRESS_CYCLES: u64 = 4096;

struct RtlHost {
    node: RtlNode,
    /// Its own cycle at the fabric's cycle 0.
    origin: u64,
    patience: u64,
    failure: Option<Failure>,
}

/// `library` is needed if the plan has RTL hosts. `watch` is of the host that fails, or else of the first.
pub fn run(
    library: Option<&Library>,
    plan: &Plan,
    watch: &Watch,
    progress: &mut dyn FnMut(u64),
) -> Result<(Report, Run), SetupError> {
    let mut traced = plan.rtl_hosts.first().copied();
    if watch.is_on()
        && plan.rtl_hosts.len() > 1
        && let Some(Fault::Host { host, .. }) = run(library, plan, &Watch::default(), progress)?.1.fault
    {
        traced = Some(host);
    }
    let hosts = plan.rtl_hosts.iter().map(|&host| {
        let library = library.expect("the caller builds the RTL that the plan names");
        RtlHost::new(library, plan, host, (traced == Some(host)).then_some(watch))
    });
    let mut hosts = hosts.collect::<Result<Vec<_>, _>>()?;
    let stand_ins = plan.rtl_hosts.iter().copied().zip(hosts.iter_mut().map(|host| host as &mut dyn Host));
    let run = simulate(plan, stand_ins.collect(), progress)?;

    let failure = run.fault.as_ref().map(|fault| {
        let block = if matches!(fault, Fault::Deadlock(_)) { Block::FlowControl } else { Block::Scoreboard };
        let (cycle, message) = (run.cycles + hosts.first().map_or(0, |host| host.origin), fault.to_string());
        match hosts.iter_mut().find_map(|host| host.failure.take()) {
            Some(failure) => Failure { message, ..failure },
            None => Failure { cycle, block, message },
        }
    });
    let (mut checked, mut story) = (Checked::default(), None);
    for host in &mut hosts {
        checked += host.node.checked();
        story = story.or(host.node.conclude(failure.as_ref())?);
    }
    Ok((Report { cycles: run.cycles, checked, failure, story, ..Report::default() }, run))
}

impl RtlHost {
    fn new(library: &Library, plan: &Plan, host: usize, watch: Option<&Watch>) -> Result<Self, SetupError> {
        let (latency, write_stall) = (plan.timing().host_latency.max(1).into(), Some(plan.fabric.host.write_stall));
        let config = NodeConfig {
            settings: plan.settings(host),
            host: scenario::Host { latency, stall: 0.0, write_stall, reorder: false },
            // Congestion may drop a packet or delay its ACK. The fabric itself judges a gap that no drop explains.
            faultless: false,
            ..NodeConfig::new(Hardware::of(library)?, &Scenario::default())
        };
        let mut node = RtlNode::new(library, &config, plan.seed.wrapping_add(host as u64))?;
        node.receive_at_bus_rate(config.hardware.bus_bytes);
        watch.map(|watch| node.watch(watch)).transpose()?;
        Ok(Self { node, origin: 0, patience: 64 * config.patience(), failure: None })
    }

    fn judged<T>(&mut self, result: Result<T, Box<Failure>>) -> Result<T, String> {
        result.map_err(|failure| self.failure.insert(*failure).message.clone())
    }

    fn step(&mut self) -> Result<(), String> {
        let verdict = self.node.step();
        self.judged(verdict)
    }
}

impl Host for RtlHost {
    fn driver(&mut self) -> &mut Driver {
        self.node.driver()
    }

    fn start(&mut self, progress: &mut dyn FnMut(u64)) -> Result<(), String> {
        while self.node.driver().has_register_writes() {
            self.step()?;
            if self.node.cycle().is_multiple_of(PROGRESS_CYCLES) {
                progress(0);
            }
        }
        let verdict = self.node.run_commands(self.patience);
        self.origin = self.node.cycle();
        self.judged(verdict)
    }

    fn receive(&mut self, _cycle: u64, frame: Vec<u8>) {
        self.node.inject(frame, false);
    }

    fn next_cycle(&self, _wire_free: u64) -> Option<u64> {
        Some(self.node.cycle() - self.origin)
    }

    /// The node's own MAC paces what it sends.
    fn play(&mut self, _cycle: u64, _wire_free: u64) -> Result<Option<(u64, Vec<u8>)>, String> {
        self.step()?;
        Ok(self.node.take_sent().map(|frame| (frame.started.saturating_sub(self.origin), frame.bytes)))
    }

    fn counter(&mut self, address: u16) -> Result<u32, String> {
        let value = self.node.read_register(address);
        self.judged(value)
    }

    fn finish(&mut self) -> Result<(), String> {
        let verdict = self.node.run_until_idle(self.patience).and_then(|()| self.node.finish());
        self.judged(verdict)
    }
}

//! A replay's NIC, which reports progress as it is clocked.

use super::ReplayError;
use super::host::Host;
use crate::node::{Clocked, Hardware, Node, NodeConfig, RtlNode};
use crate::observer::Verdict;
use crate::{Failure, Report, Scenario, Watch};
use roce_verilator::Library;

const CYCLES_PER_PROGRESS: u64 = 4096;

pub(super) struct Watched<'a> {
    pub node: RtlNode,
    pub config: NodeConfig,
    progress: &'a mut dyn FnMut(u64),
}

impl<'a> Watched<'a> {
    pub fn new(
        library: &Library,
        host: &Host,
        seed: u64,
        watch: &Watch,
        progress: &'a mut dyn FnMut(u64),
    ) -> Result<Self, ReplayError> {
        let mut config =
            NodeConfig { faultless: false, ..NodeConfig::new(Hardware::of(library)?, &Scenario::default()) };
        (config.settings.mac, config.settings.gids.0[0]) = (host.mac, host.gid);
        config.settings.region_table_log = 24;
        // Captured pause frames are parsed, but their times mean nothing here.
        config.settings.pfc_enable = 0;
        let mut node = RtlNode::new(library, &config, seed)?;
        node.watch(watch)?;
        Ok(Self { node, config, progress })
    }

    pub fn report_progress(&mut self) {
        (self.progress)(self.node.cycle());
    }

    pub fn report(&mut self, failure: Option<Failure>) -> Result<Report, ReplayError> {
        let story = self.node.conclude(failure.as_ref())?;
        Ok(Report { cycles: self.cycle(), checked: self.node.checked(), failure, story, ..Report::default() })
    }
}

impl Clocked for Watched<'_> {
    fn cycle(&self) -> u64 {
        self.node.cycle()
    }

    fn step(&mut self) -> Verdict {
        let cycle = self.cycle();
        if cycle.is_multiple_of(CYCLES_PER_PROGRESS) {
            self.report_progress();
        }
        self.node.step()
    }

    fn start_read(&mut self, address: u16) {
        self.node.start_read(address);
    }

    fn take_value_read(&mut self) -> Option<u32> {
        self.node.take_value_read()
    }

    fn is_idle(&self) -> bool {
        self.node.is_idle()
    }

    fn awaited(&self) -> String {
        self.node.awaited()
    }
}

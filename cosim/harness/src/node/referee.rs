//! What judges a copy of our NIC: the checker, or without a trace port the rules of its pins.

use super::NodeConfig;
use crate::Report;
use crate::checker::{Checker, CheckerConfig, Evidence, Log};
use crate::observer::{Observer, SideObserver, Verdict};
use roce_layout::Region;

pub trait Referee: Observer + SideObserver {
    fn of(config: &NodeConfig) -> Self;
    fn set_withdrawn(&mut self, _withdrawn: &[Region]) {}
    fn is_idle(&self) -> bool;
    fn awaited(&self) -> String;
    fn stall(&self) -> &'static str {
        "no trace port says"
    }
    fn finish(&mut self) -> Verdict;
    fn add_to(&self, report: &mut Report);
    fn log(&mut self) -> &mut Log;
    fn evidence(&mut self) -> Evidence;
}

impl Referee for Checker {
    fn of(config: &NodeConfig) -> Self {
        let hardware = config.hardware;
        Self::new(CheckerConfig {
            bus_bytes: hardware.bus_bytes,
            cache_entries: hardware.cache_entries,
            cache_ways: hardware.cache_ways,
            rx_buffer_bytes: hardware.rx_buffer_bytes,
            host_round_trip: config.host_round_trip(),
            slowdown: config.slowdown(),
            faultless: config.faultless,
        })
    }

    #[inline]
    fn set_withdrawn(&mut self, withdrawn: &[Region]) {
        self.set_withdrawn(withdrawn);
    }

    fn is_idle(&self) -> bool {
        self.is_idle()
    }

    fn awaited(&self) -> String {
        self.awaited()
    }

    fn stall(&self) -> &'static str {
        self.stall()
    }

    fn finish(&mut self) -> Verdict {
        self.finish()
    }

    fn add_to(&self, report: &mut Report) {
        report.checked += self.checked();
        report.coverage += self.coverage();
    }

    fn log(&mut self) -> &mut Log {
        &mut self.log
    }

    fn evidence(&mut self) -> Evidence {
        self.evidence()
    }
}

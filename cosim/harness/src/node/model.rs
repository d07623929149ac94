//! The golden model as a node. It is a link partner, so nothing checks it but the scoreboard.

use super::{Clocked, Hardware, Node, NodeConfig};
use crate::SetupError;
use crate::bus::{SentFrame, Wire};
use crate::observer::Verdict;
use roce_nic::driver::Driver;
use roce_nic::{Limits, Nic, Timing};
use std::collections::VecDeque;

pub struct ModelNode {
    nic: Nic,
    driver: Driver,
    wire: Wire,
    cycle: u64,
    /// Each with the cycle in which its last bit leaves.
    leaving: VecDeque<(u64, SentFrame)>,
    read: Option<u16>,
    /// It has nothing to do before this cycle, unless it is given something.
    wakes_at: u64,
}

impl ModelNode {
    /// An ideal link partner.
    pub fn new(config: &NodeConfig, seed: u64) -> Result<Self, SetupError> {
        Self::within(None, config, seed)
    }

    /// One that is as slow as the RTL.
    pub fn like_the_rtl(config: &NodeConfig, seed: u64) -> Result<Self, SetupError> {
        let Hardware { rx_buffer_bytes, cache_entries, cache_ways, .. } = config.hardware;
        let limits = Limits { rx_buffer_bytes: rx_buffer_bytes as u64, write_stall: 0.0, cache_entries, cache_ways };
        Self::within(Some(limits), config, seed)
    }

    fn within(limits: Option<Limits>, config: &NodeConfig, seed: u64) -> Result<Self, SetupError> {
        let host_latency = config.host.latency.min().midpoint(config.host.latency.max());
        Ok(Self {
            nic: Nic::new(Timing { bus_bytes: config.hardware.bus_bytes as u32, host_latency, limits }),
            driver: Driver::open(config.settings, seed)?,
            wire: config.wire(),
            cycle: 0,
            leaving: VecDeque::new(),
            read: None,
            wakes_at: 0,
        })
    }

    fn cycles_asleep(&self) -> u64 {
        let is_given = self.driver.has_register_writes() || !self.nic.side.to_send.is_empty();
        if is_given { 0 } else { self.wakes_at.saturating_sub(self.cycle) }
    }

    fn plan_sleep(&mut self) {
        let frame = self.nic.cycles_until_frame().map_or(u64::MAX, |it| (self.cycle + it).max(self.wire.free_at()));
        self.wakes_at = self.nic.cycles_until_work().map_or(frame, |cycles| frame.min(self.cycle + cycles));
    }
}

impl Clocked for ModelNode {
    fn cycle(&self) -> u64 {
        self.cycle
    }

    fn step(&mut self) -> Verdict {
        if self.cycles_asleep() > 0 {
            self.skip(1);
            return Ok(());
        }
        self.nic.step(&mut self.driver);
        if self.wire.free_at() <= self.cycle
            && let Some(bytes) = self.nic.transmit()
        {
            self.wire.carry_frame(self.cycle, bytes.len());
            self.leaving.push_back((self.wire.free_at(), SentFrame { started: self.cycle, bytes }));
        }
        self.cycle += 1;
        self.plan_sleep();
        Ok(())
    }

    fn start_read(&mut self, address: u16) {
        self.read = Some(address);
    }

    fn take_value_read(&mut self) -> Option<u32> {
        let address = self.read.take_if(|_| !self.driver.has_register_writes())?;
        Some(self.nic.read_register(address))
    }

    fn is_idle(&self) -> bool {
        self.nic.is_idle() && self.leaving.is_empty() && !self.driver.has_register_writes()
    }

    fn awaited(&self) -> String {
        if self.is_idle() { "nothing" } else { "the end of the model's work" }.into()
    }
}

impl Node for ModelNode {
    fn driver(&mut self) -> &mut Driver {
        &mut self.driver
    }

    fn reset(&mut self, config: &NodeConfig, seed: u64) -> Result<(), SetupError> {
        *self = Self { cycle: self.cycle, ..Self::new(config, seed)? };
        Ok(())
    }

    fn interrupt(&self) -> bool {
        self.nic.interrupt()
    }

    fn quiet_cycles(&self) -> u64 {
        let leaves = self.leaving.front().map_or(u64::MAX, |&(ends, _)| ends.saturating_sub(self.cycle + 1));
        self.cycles_asleep().min(leaves)
    }

    fn may_have_completed(&mut self) -> bool {
        std::mem::take(&mut self.nic.has_completed)
    }

    fn skip(&mut self, cycles: u64) {
        self.nic.skip(cycles);
        self.cycle += cycles;
    }

    fn inject(&mut self, frame: Vec<u8>, mac_error: bool) {
        self.nic.receive(frame, mac_error);
        self.plan_sleep();
    }

    fn take_sent(&mut self) -> Option<SentFrame> {
        let has_left = self.leaving.front().is_some_and(|&(ends, _)| ends <= self.cycle);
        has_left.then(|| self.leaving.pop_front()).flatten().map(|(_, frame)| frame)
    }

    fn sending_since(&self) -> Option<u64> {
        self.leaving.front().map(|(_, frame)| frame.started)
    }

    fn side_to_send(&mut self) -> &mut VecDeque<Vec<u8>> {
        &mut self.nic.side.to_send
    }

    fn take_side(&mut self) -> Option<Vec<u8>> {
        self.nic.side.received.pop_front()
    }

    fn occupy_wire(&mut self, bytes: usize) {
        self.wire.carry_frame(self.cycle, bytes);
    }
}

//! The golden model as a node. It is a link partner, so nothing checks it but the scoreboard.

use super::{Clocked, Node, NodeConfig};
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
}

impl ModelNode {
    /// An ideal link partner.
    pub fn new(config: &NodeConfig, seed: u64) -> Result<Self, SetupError> {
        Self::within(None, config, seed)
    }

    /// One that is as slow as the RTL.
    pub fn like_the_rtl(config: &NodeConfig, seed: u64) -> Result<Self, SetupError> {
        let limits = Limits { rx_buffer_bytes: config.hardware.rx_buffer_bytes as u64, write_stall: 0.0 };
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
        })
    }
}

impl Clocked for ModelNode {
    fn cycle(&self) -> u64 {
        self.cycle
    }

    fn step(&mut self) -> Verdict {
        self.nic.step(&mut self.driver);
        if self.wire.free_at() <= self.cycle
            && let Some(bytes) = self.nic.transmit()
        {
            self.wire.carry_frame(self.cycle, bytes.len());
            self.leaving.push_back((self.wire.free_at(), SentFrame { started: self.cycle, bytes }));
        }
        self.cycle += 1;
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

    fn inject(&mut self, frame: Vec<u8>, mac_error: bool) {
        self.nic.receive(frame, mac_error);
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

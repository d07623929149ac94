//! A host: a NIC, and the driver that the workloads use.

use crate::Plan;
use roce_nic::Nic;
use roce_nic::driver::{Driver, DriverError};
use roce_wire::{Route, ipv4};

/// Picoseconds in a cycle of the NICs' 250 MHz clock.
pub const CYCLE: u64 = 4000;
const FIRST_MAC: u64 = 0x0200_0000_0000;
const FIRST_IP: u32 = u32::from_be_bytes([10, 0, 0, 1]);

/// The route to a host.
pub(crate) fn address(host: usize) -> Route {
    Route { dest_mac: FIRST_MAC + host as u64, dest_ip: ipv4(FIRST_IP + host as u32), ..Route::default() }
}

/// The number of the host that has this address, if there are that many.
pub(crate) fn host_at(ip: u128) -> usize {
    (ip as u32).wrapping_sub(FIRST_IP) as usize
}

/// Cycles count from the end of `start`. An error is a failed check, and ends the run.
pub trait Host {
    fn driver(&mut self) -> &mut Driver;
    /// Runs until all that the driver has set up is usable.
    fn start(&mut self, progress: &mut dyn FnMut(u64)) -> Result<(), String>;
    /// Takes a frame whose last bit arrived by `cycle`.
    fn receive(&mut self, cycle: u64, frame: Vec<u8>);
    /// The first cycle that must be played, if the wire is free from `wire_free` on.
    fn next_cycle(&self, wire_free: u64) -> Option<u64>;
    /// Plays `cycle`, and gives any frame sent with the cycle in which it started.
    fn play(&mut self, cycle: u64, wire_free: u64) -> Result<Option<(u64, Vec<u8>)>, String>;
    /// Reads a counter register once the run has ended.
    fn counter(&mut self, address: u16) -> Result<u32, String>;
    /// The last check, if the run was not cut short.
    fn finish(&mut self) -> Result<(), String> {
        Ok(())
    }
}

/// The golden model. It skips the cycles in which it has nothing to do.
pub struct ModelHost {
    nic: Nic,
    driver: Driver,
    /// The first cycle neither played nor skipped.
    cycle: u64,
}

impl ModelHost {
    pub fn new(plan: &Plan, host: usize) -> Result<Self, DriverError> {
        let driver = Driver::open(plan.settings(host), plan.seed.wrapping_add(host as u64))?;
        Ok(Self { nic: Nic::new(plan.timing()), driver, cycle: 0 })
    }

    fn skip_to(&mut self, cycle: u64) {
        self.nic.skip(cycle.saturating_sub(self.cycle));
        self.cycle = self.cycle.max(cycle);
    }
}

impl Host for ModelHost {
    fn driver(&mut self) -> &mut Driver {
        &mut self.driver
    }

    fn start(&mut self, _progress: &mut dyn FnMut(u64)) -> Result<(), String> {
        while self.driver.has_register_writes() || !self.nic.is_idle() {
            self.nic.step(&mut self.driver);
        }
        Ok(())
    }

    fn receive(&mut self, cycle: u64, frame: Vec<u8>) {
        self.skip_to(cycle);
        self.nic.receive(frame, false);
    }

    fn next_cycle(&self, wire_free: u64) -> Option<u64> {
        let work = if self.driver.has_register_writes() { Some(0) } else { self.nic.cycles_until_work() };
        let frame = self.nic.cycles_until_frame().map(|cycles| wire_free.max(self.cycle + cycles));
        work.map(|cycles| self.cycle + cycles).into_iter().chain(frame).min()
    }

    fn play(&mut self, cycle: u64, wire_free: u64) -> Result<Option<(u64, Vec<u8>)>, String> {
        self.skip_to(cycle);
        self.nic.step(&mut self.driver);
        self.cycle += 1;
        let frame = if wire_free <= cycle { self.nic.transmit() } else { None };
        Ok(frame.map(|frame| (cycle, frame)))
    }

    fn counter(&mut self, address: u16) -> Result<u32, String> {
        Ok(self.nic.read_register(address))
    }
}

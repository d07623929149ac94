//! The model with its driver, one completion queue, and its regions by their keys.

use roce_layout::Settings;
use roce_nic::driver::{Access, Cq, Driver, MAX_READS, MemoryRegion, QpAttributes, RegionAttributes, WorkCompletion};
use roce_nic::{Nic, Timing};
use roce_wire::Route;
use std::collections::BTreeMap;

pub type Problem = Box<dyn std::error::Error>;

const SLOTS: u32 = 1024;
const TIMING: Timing = Timing { bus_bytes: 64, host_latency: 125, limits: None };

pub struct Host {
    pub nic: Nic,
    pub driver: Driver,
    cq: Cq,
    regions: BTreeMap<u32, MemoryRegion>,
}

impl Host {
    pub fn new(dest_mac: u64, dest_ip: u128) -> Result<Self, Problem> {
        let settings = Settings { qp_table_log: 16, region_table_log: 16, ..Settings::default() };
        let mut driver = Driver::open(settings.addressed_by(&Route { dest_mac, dest_ip, ..Route::default() }), 0)?;
        Ok(Self { cq: driver.create_cq(1 << 15)?, driver, nic: Nic::new(TIMING), regions: BTreeMap::new() })
    }

    /// The QP is usable at once.
    pub fn connect(&mut self, qp: QpAttributes) -> Result<(), Problem> {
        let (send_cq, receive_cq) = (self.cq, self.cq);
        let qp = QpAttributes { send_cq, receive_cq, send_slots: SLOTS, receive_slots: SLOTS, ..qp };
        self.driver.create_qp(&QpAttributes { max_dest_rd_atomic: MAX_READS, ..qp })?;
        while self.driver.has_register_writes() || self.nic.read_register(roce_layout::reg::COMMANDS_PENDING) > 0 {
            self.nic.step(&mut self.driver);
        }
        Ok(())
    }

    pub fn register(&mut self, key: u32, va: u64, length: u64) -> Result<(), Problem> {
        let attributes = RegionAttributes { va, length, pd: 0, access: Access::ALL, key: Some(key) };
        self.regions.insert(key, self.driver.register_region(attributes)?);
        Ok(())
    }

    pub fn region(&self, key: u32) -> Result<MemoryRegion, Problem> {
        Ok(*self.regions.get(&key).ok_or_else(|| format!("no region has the key {key:#x}"))?)
    }

    pub fn poll(&mut self) -> Result<Option<WorkCompletion>, Problem> {
        Ok(self.driver.poll(self.cq)?)
    }
}

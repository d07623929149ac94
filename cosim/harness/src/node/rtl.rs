//! One copy of the RTL, with its buses, its host and its checker.

use super::{Clocked, Node, NodeConfig};
use crate::bus::{
    BusConfig, MacRx, MacTx, Pins, ReadSlave, RegisterMaster, SentFrame, SideConsumer, SideProducer, WriteSlave,
};
use crate::checker::{Checker, CheckerConfig};
use crate::coverage::Coverage;
use crate::fail::failure;
use crate::observer::{Observer, Verdict};
use crate::scenario::BusStream;
use crate::story::Story;
use crate::watch::Watcher;
use crate::{Block, Checked, Failure, Random, SetupError, Watch};
use rand::{Rng, SeedableRng};
use roce_nic::driver::Driver;
use roce_verilator::Library;
use std::collections::VecDeque;

const RESET_CYCLES: u64 = 8;

pub struct RtlNode {
    pins: Pins,
    around: Surroundings,
    cycle: u64,
    /// The first cycle after the latest reset.
    starts_at: u64,
    /// Before that reset.
    checked: Checked,
    coverage: Coverage,
    watcher: Option<Box<Watcher>>,
}

/// All that a reset makes new.
struct Surroundings {
    driver: Driver,
    checker: Checker,
    registers: RegisterMaster,
    reads: ReadSlave,
    writes: WriteSlave,
    rx: MacRx,
    tx: MacTx,
    side_rx: SideConsumer,
    side_tx: SideProducer,
}

impl Surroundings {
    fn new(config: &NodeConfig, driver_seed: u64, rng: &mut Random) -> Result<Self, SetupError> {
        let hardware = config.hardware;
        let bus = BusConfig { bytes: hardware.bus_bytes, host: config.host.clone(), patience: config.patience() };
        Ok(Self {
            driver: Driver::open(config.settings, driver_seed)?,
            checker: Checker::new(CheckerConfig {
                bus_bytes: hardware.bus_bytes,
                cache_entries: hardware.cache_entries,
                cache_ways: hardware.cache_ways,
                rx_buffer_bytes: hardware.rx_buffer_bytes,
                host_round_trip: config.host_round_trip(),
                slowdown: config.slowdown(),
                faultless: config.faultless,
            }),
            registers: RegisterMaster::new(&bus, rng.fork()),
            reads: ReadSlave::new(bus.clone(), rng.fork()),
            writes: WriteSlave::new(bus.clone(), rng.fork()),
            rx: MacRx::new(config.wire(), rng.fork()),
            tx: MacTx::new(config.wire()),
            side_rx: SideConsumer::new(bus.bytes, config.side_stall, rng.fork()),
            side_tx: SideProducer::new(&bus, rng.fork()),
        })
    }

    /// Everything before the clock edge, in the order that `Observer` promises.
    fn exchange(&mut self, pins: &mut Pins, cycle: u64) -> Verdict {
        let Self { driver, checker, registers, reads, writes, rx, tx, side_rx, side_tx } = self;
        checker.set_withdrawn(driver.withdrawn());
        checker.begin_cycle(cycle, tx.is_ready(cycle))?;
        if pins.interrupt() {
            checker.interrupt_high()?;
        }
        pins.set_tx_ready(tx.is_ready(cycle));
        pins.set_registers(registers.exchange(cycle, &pins.registers(), || driver.take_register_write(), checker)?);
        pins.set_rx(rx.drive(cycle, checker)?.as_ref());
        pins.set_reads(reads.drive(cycle, driver, checker)?);
        pins.set_writes(writes.drive(cycle, driver, checker)?);
        if let Some(trace) = pins.trace() {
            checker.trace(&trace, driver.memory())?;
        }
        pins.set_side(side_rx.drive(), side_tx.drive(pins.side_tx_ready(), checker)?.as_ref());
        side_rx.sample(cycle, pins.side_rx(), checker)?;
        reads.sample(cycle, &pins.reads(), checker)?;
        writes.sample(cycle, &pins.writes(), checker)?;
        tx.sample(cycle, pins.tx(), checker)
    }

    fn busy_bus(&self) -> Option<&'static str> {
        let buses = [
            (self.registers.is_idle() && !self.driver.has_register_writes(), "the end of a register access"),
            (self.reads.is_idle(), "the end of the DMA reads"),
            (self.writes.is_idle(), "the end of the DMA writes"),
            (self.rx.is_idle(), "the end of the frames arriving"),
            (self.tx.is_idle(), "the end of the frames being sent"),
            (self.side_tx.frames.is_empty(), "the end of the side frames being given"),
        ];
        buses.into_iter().find_map(|(idle, awaited)| (!idle).then_some(awaited))
    }
}

impl RtlNode {
    /// Its first steps hold the NIC in reset.
    pub fn new(library: &Library, config: &NodeConfig, seed: u64) -> Result<Self, SetupError> {
        let mut rng = Random::seed_from_u64(seed);
        let driver_seed = rng.next_u64();
        let pins = Pins::find(library.instantiate(rng.next_u64()), rng.fork())?;
        let around = Surroundings::new(config, driver_seed, &mut rng)?;
        Ok(Self {
            pins,
            around,
            cycle: 0,
            starts_at: RESET_CYCLES,
            checked: Checked::default(),
            coverage: Coverage::default(),
            watcher: None,
        })
    }

    /// For frames whose time on the wire has already passed.
    pub(crate) fn receive_at_bus_rate(&mut self, bus_bytes: usize) {
        self.around.rx.wire = crate::bus::Wire::new(8 * bus_bytes as u16, bus_bytes);
    }

    pub fn checker(&mut self) -> &mut Checker {
        &mut self.around.checker
    }
}

impl Clocked for RtlNode {
    fn cycle(&self) -> u64 {
        self.cycle
    }

    fn step(&mut self) -> Verdict {
        let in_reset = self.cycle < self.starts_at;
        self.pins.sim.set_reset(in_reset);
        if let Some(watcher) = &mut self.watcher {
            watcher.begin_cycle(self.cycle, &mut self.pins.sim, &mut self.around.checker.log);
        }
        let verdict = if in_reset { Ok(()) } else { self.around.exchange(&mut self.pins, self.cycle) };
        // A failing cycle is clocked too, so that the waves hold it.
        let clocked = self.pins.sim.cycle().map_err(|stopped| failure(self.cycle, Block::Simulator, stopped));
        if let Some(watcher) = &mut self.watcher {
            watcher.end_cycle(self.cycle, &mut self.pins.sim, &mut self.around.checker.log);
        }
        self.cycle += 1;
        verdict.and(clocked)
    }

    fn start_read(&mut self, address: u16) {
        self.around.registers.start_read(address);
    }

    fn take_value_read(&mut self) -> Option<u32> {
        self.around.registers.take_value_read()
    }

    fn is_idle(&self) -> bool {
        self.around.busy_bus().is_none() && self.around.checker.is_idle()
    }

    fn awaited(&self) -> String {
        if self.around.checker.is_idle() {
            self.around.busy_bus().unwrap_or("nothing").into()
        } else {
            self.around.checker.awaited()
        }
    }
}

impl Node for RtlNode {
    fn driver(&mut self) -> &mut Driver {
        &mut self.around.driver
    }

    fn interrupt(&self) -> bool {
        self.cycle >= self.starts_at && self.pins.interrupt()
    }

    fn inject(&mut self, frame: Vec<u8>, mac_error: bool) {
        self.around.rx.push(frame, mac_error);
    }

    fn take_sent(&mut self) -> Option<SentFrame> {
        self.around.tx.sent.pop_front()
    }

    fn sending_since(&self) -> Option<u64> {
        self.around.tx.in_progress.as_ref().map(|frame| frame.started)
    }

    fn side_to_send(&mut self) -> &mut VecDeque<Vec<u8>> {
        &mut self.around.side_tx.frames
    }

    fn take_side(&mut self) -> Option<Vec<u8>> {
        self.around.side_rx.frames.pop_front()
    }

    fn occupy_wire(&mut self, bytes: usize) {
        self.around.tx.wire.carry_frame(self.cycle, bytes);
    }

    fn reset(&mut self, config: &NodeConfig, seed: u64) -> Result<(), SetupError> {
        let mut rng = Random::seed_from_u64(seed);
        (self.checked, self.starts_at) = (self.checked(), self.cycle + RESET_CYCLES);
        self.coverage += self.around.checker.coverage();
        self.around = Surroundings::new(config, rng.next_u64(), &mut rng)?;
        Ok(())
    }

    fn fail_access(&mut self, stream: BusStream) -> bool {
        match stream {
            BusStream::Read(id) => self.around.reads.faults.doomed_id = Some(id as u8),
            BusStream::Write(id) => self.around.writes.faults.doomed_id = Some(id as u8),
        }
        true
    }

    fn finish(&mut self) -> Verdict {
        self.around.checker.finish()
    }

    fn checked(&self) -> Checked {
        let mut checked = self.checked;
        checked += self.around.checker.checked();
        checked
    }

    fn add_coverage_to(&self, total: &mut Coverage) {
        *total += &self.coverage;
        *total += self.around.checker.coverage();
    }

    fn watch(&mut self, watch: &Watch) -> Result<(), SetupError> {
        self.watcher = Watcher::new(watch, &mut self.pins.sim)?;
        Ok(())
    }

    fn conclude(&mut self, failure: Option<&Failure>) -> Result<Option<Box<Story>>, SetupError> {
        let checker = &mut self.around.checker;
        self.watcher.take().map_or(Ok(None), |watcher| watcher.conclude(failure, checker.evidence()))
    }
}

//! One copy of the RTL, with its buses, its host and its checker.

use super::{Clocked, Node, NodeConfig, Referee};
use crate::bus::{
    Board, BusConfig, Clocks, Consumer, Domains, MacRx, MacTx, NicPorts, Producer, ReadSlave, RegisterMaster,
    SentFrame, WriteSlave,
};
use crate::checker::Checker;
use crate::fail::failure;
use crate::observer::Verdict;
use crate::scenario::BusStream;
use crate::story::Story;
use crate::watch::Watcher;
use crate::{Block, Checked, Failure, Random, Report, SetupError, Watch};
use rand::{Rng, SeedableRng};
use roce_nic::driver::Driver;
use roce_verilator::Library;
use std::collections::VecDeque;

/// How often a bus at rest gets new garbage.
const GARBAGE_CYCLES: u64 = 16;

pub struct RtlNode<R = Checker> {
    board: Board,
    ports: NicPorts,
    clocks: Clocks,
    around: Surroundings<R>,
    cycle: u64,
    /// The first cycle after the latest reset.
    starts_at: u64,
    /// Before that reset.
    earlier: Report,
    watcher: Option<Box<Watcher>>,
    /// Of the coming cycle, if `prepare_step` has made its exchange.
    prepared: Option<Verdict>,
}

/// All that a reset makes new.
struct Surroundings<R> {
    driver: Driver,
    checker: R,
    registers: RegisterMaster,
    reads: ReadSlave,
    writes: WriteSlave,
    rx: MacRx,
    tx: MacTx,
    side_rx: Consumer,
    side_tx: Producer,
    /// These buses are mostly idle, and are then only watched for an offer.
    registers_rest: bool,
    side_rests: bool,
}

impl<R: Referee> Surroundings<R> {
    fn new(config: &NodeConfig, driver_seed: u64, rng: &mut Random) -> Result<Self, SetupError> {
        let bus =
            BusConfig { bytes: config.hardware.bus_bytes, host: config.host.clone(), patience: config.patience() };
        Ok(Self {
            driver: Driver::open(config.settings, driver_seed)?,
            checker: R::of(config),
            registers: RegisterMaster::new(&bus, rng.fork()),
            reads: ReadSlave::new(bus.clone(), rng.fork()),
            writes: WriteSlave::new(bus.clone(), rng.fork()),
            rx: MacRx::new(config.wire(), rng.fork()),
            tx: MacTx::new(config.wire()),
            side_rx: Consumer::new("side_rx", bus.bytes, false, config.side_stall, rng.fork()),
            side_tx: Producer::new(bus.bytes, bus.host.stall, rng.fork()),
            registers_rest: false,
            side_rests: false,
        })
    }

    /// Everything before the clock edge of some domains, in the order that `Observer` promises.
    #[inline(always)]
    fn exchange(&mut self, board: &mut Board, ports: &NicPorts, cycle: u64, domains: Domains) -> Verdict {
        let Self { driver, checker, registers, reads, writes, rx, tx, side_rx, side_tx, registers_rest, side_rests } =
            self;
        let renews_garbage = cycle.is_multiple_of(GARBAGE_CYCLES);
        if domains.core {
            checker.set_withdrawn(driver.withdrawn());
            checker.begin_cycle(cycle, tx.is_ready(cycle))?;
            if board.high(ports.interrupt) {
                checker.interrupt_high()?;
            }
            let is_answering = board.high(ports.registers.bvalid) | board.high(ports.registers.rvalid);
            if renews_garbage | is_answering | driver.has_register_writes() | !*registers_rest {
                let next_write = || driver.take_register_write().map(|(address, data)| (address.into(), data));
                board.set_registers(&ports.registers, registers.drive(next_write));
                registers.sample(cycle, &board.registers(&ports.registers), checker)?;
                *registers_rest = registers.is_at_rest();
            } else {
                registers.rest();
            }
        }
        if domains.rx {
            board.set_rx(&ports.rx, rx.drive(cycle, checker)?.as_ref());
        }
        if domains.core {
            board.set_reads(&ports.memory, reads.drive(cycle, driver, checker)?);
            board.set_writes(&ports.memory, writes.drive(cycle, driver, checker)?);
            if let Some(trace) = board.trace(&ports.trace) {
                checker.trace(&trace, driver.memory())?;
            }
            let takes_side = side_rx.drive(true);
            if renews_garbage | board.high(ports.side_rx.tvalid) | !side_tx.frames.is_empty() | !*side_rests {
                board.set_ready(&ports.side_rx, takes_side);
                board.set_stream(&ports.side_tx, side_tx.drive());
                side_tx.sample(board.high(ports.side_tx.tready), checker)?;
                side_rx.sample(cycle, board.stream(&ports.side_rx), checker)?;
                *side_rests = side_rx.is_idle() && !board.high(ports.side_tx.tvalid);
            }
            reads.sample(cycle, &board.reads(&ports.memory), checker)?;
            writes.sample(cycle, &board.writes(&ports.memory), checker)?;
        }
        if domains.tx {
            board.set_ready(&ports.tx, tx.is_ready(cycle));
            tx.sample(cycle, board.stream(&ports.tx), checker)?;
        }
        Ok(())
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
        Self::judged(library, config, seed)
    }

    /// For frames whose time on the wire has already passed.
    pub(crate) fn receive_at_bus_rate(&mut self, bus_bytes: usize) {
        self.around.rx.wire = crate::bus::Wire::new(8 * bus_bytes as u16, bus_bytes);
    }

    pub fn checker(&mut self) -> &mut Checker {
        &mut self.around.checker
    }
}

impl<R: Referee> RtlNode<R> {
    pub(crate) fn judged(library: &Library, config: &NodeConfig, seed: u64) -> Result<Self, SetupError> {
        let mut rng = Random::seed_from_u64(seed);
        let (driver_seed, sim) = (rng.next_u64(), library.instantiate(rng.next_u64()));
        let other_clocks = config.dut.as_ref().map_or(&[][..], |dut| &dut.other_clocks);
        let clocks = Clocks::new(&sim, other_clocks)?;
        Ok(Self {
            ports: NicPorts::find(&sim)?,
            board: Board { sim, garbage: rng.fork() },
            around: Surroundings::new(config, driver_seed, &mut rng)?,
            cycle: 0,
            starts_at: clocks.reset_cycles(),
            clocks,
            earlier: Report::default(),
            watcher: None,
            prepared: None,
        })
    }

    fn play_cycle(&mut self, in_reset: bool) -> Verdict {
        let Self { board, ports, around, clocks, cycle, .. } = self;
        if clocks.has_others() {
            return clocks.cycle(board, *cycle, |board, falling, _| {
                if in_reset { Ok(()) } else { around.exchange(board, ports, *cycle, falling) }
            });
        }
        let verdict = self.prepared.take().unwrap_or_else(|| self.exchange());
        // A failing cycle is clocked too, so that the waves hold it.
        verdict.and(self.board.sim.cycle().map_err(|stopped| failure(self.cycle, Block::Simulator, stopped)))
    }

    /// With one clock. Both of its callers must share one copy.
    #[inline(never)]
    fn exchange(&mut self) -> Verdict {
        if self.cycle < self.starts_at {
            return Ok(());
        }
        self.around.exchange(&mut self.board, &self.ports, self.cycle, Domains::ALL)
    }
}

impl<R: Referee> Clocked for RtlNode<R> {
    fn cycle(&self) -> u64 {
        self.cycle
    }

    fn step(&mut self) -> Verdict {
        let in_reset = self.cycle < self.starts_at;
        self.board.sim.set_reset(in_reset);
        if let Some(watcher) = &mut self.watcher {
            watcher.begin_cycle(self.cycle, &mut self.board.sim, self.around.checker.log());
        }
        let verdict = self.play_cycle(in_reset);
        if let Some(watcher) = &mut self.watcher {
            watcher.end_cycle(self.cycle, &mut self.board.sim, self.around.checker.log());
        }
        self.cycle += 1;
        verdict
    }

    fn start_read(&mut self, address: u16) {
        self.around.registers.start_read(address.into());
        self.around.registers_rest = false;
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

impl<R: Referee> Node for RtlNode<R> {
    fn driver(&mut self) -> &mut Driver {
        &mut self.around.driver
    }

    fn interrupt(&self) -> bool {
        self.cycle >= self.starts_at && self.board.high(self.ports.interrupt)
    }

    fn prepare_step(&mut self) {
        if self.watcher.is_none() && !self.clocks.has_others() {
            self.prepared = Some(self.exchange());
        }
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
        self.starts_at = self.cycle + self.clocks.reset_cycles();
        self.around.checker.add_to(&mut self.earlier);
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

    fn may_have_completed(&mut self) -> bool {
        std::mem::take(&mut self.around.writes.has_written)
    }

    fn stall(&self) -> Option<&'static str> {
        self.around.tx.was_idle.then(|| self.around.checker.stall())
    }

    fn finish(&mut self) -> Verdict {
        self.around.checker.finish()
    }

    fn checked(&self) -> Checked {
        let mut report = Report::default();
        self.add_to(&mut report);
        report.checked
    }

    fn add_to(&self, report: &mut Report) {
        report.add(&self.earlier);
        self.around.checker.add_to(report);
    }

    fn watch(&mut self, watch: &Watch) -> Result<(), SetupError> {
        self.watcher = Watcher::new(watch, &mut self.board.sim)?;
        Ok(())
    }

    fn conclude(&mut self, failure: Option<&Failure>) -> Result<Option<Box<Story>>, SetupError> {
        let checker = &mut self.around.checker;
        self.watcher.take().map_or(Ok(None), |watcher| watcher.conclude(failure, checker.evidence()))
    }
}

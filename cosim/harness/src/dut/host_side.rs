//! Plays steps on a foreign NIC's pins, registers, memory and host streams.

use super::{Level, Message, Step};
use crate::bus::{
    Board, BusConfig, Consumer, MemoryPorts, Producer, ReadSlave, RegisterMaster, RegisterPorts, StreamIn, StreamOut,
    WriteSlave,
};
use crate::fail::ensure;
use crate::observer::{Unobserved, Verdict};
use crate::{Block, Random, SetupError};
use rand::SeedableRng;
use roce_nic::HostMemory;
use roce_verilator::Sim;
use std::collections::VecDeque;

pub(super) enum Item {
    Step(Step),
    /// The NIC is now ready for this, so the peer may send it.
    Release(Message),
}

pub(super) struct HostSide {
    pub queue: VecDeque<Item>,
    pub released: VecDeque<Message>,
    /// Rises whenever a step ends, or waits only for time.
    pub progress: u64,
    /// The first cycle after the reset, and the one in which the oldest step started.
    origin: u64,
    started: Option<u64>,
    memory: HostMemory,
    memory_ports: MemoryPorts,
    register_ports: RegisterPorts,
    stream_ports: (StreamIn, StreamOut),
    registers: RegisterMaster,
    reads: ReadSlave,
    writes: WriteSlave,
    input: Producer,
    output: Consumer,
}

fn holds(sim: &Sim, name: &str, Level(value): Level) -> bool {
    let wanted = value.to_le_bytes().into_iter().chain(std::iter::repeat(0));
    sim.own_port(name).is_ok_and(|port| sim.bytes(port).iter().zip(wanted).all(|(&is, wanted)| is == wanted))
}

fn first_difference(wanted: &[u8], found: &[u8]) -> String {
    match std::iter::zip(wanted, found).position(|(wanted, found)| wanted != found) {
        Some(at) => format!("byte {at} is {:#04x}, not {:#04x}", found[at], wanted[at]),
        None => format!("it has {} bytes, not {}", found.len(), wanted.len()),
    }
}

impl HostSide {
    pub fn new(sim: &Sim, bus: BusConfig, stall: f64, origin: u64, rng: &mut Random) -> Result<Self, SetupError> {
        let (memory_ports, register_ports) = (MemoryPorts::find(sim)?, RegisterPorts::find(sim, "s_axil_")?);
        let (input, output) = (StreamIn::find(sim, "host_in_")?, StreamOut::find(sim, "host_out_")?);
        let [reads, writes] = memory_ports.bus_bytes().map(|bytes| BusConfig { bytes, ..bus.clone() });
        let output_stall = if sim.is_stand_in(output.tready) { 0.0 } else { stall };
        Ok(Self {
            queue: VecDeque::new(),
            released: VecDeque::new(),
            progress: 0,
            origin,
            started: None,
            memory: HostMemory::default(),
            registers: RegisterMaster::new(&bus, rng.fork()),
            reads: ReadSlave::new(reads, rng.fork()),
            writes: WriteSlave::new(writes, rng.fork()),
            input: Producer::new(input.tdata.width() / 8, stall, rng.fork()),
            output: Consumer::new("host_out", output.tdata.width() / 8, true, output_stall, rng.fork()),
            memory_ports,
            register_ports,
            stream_ports: (input, output),
        })
    }

    fn read(&self, address: u64, length: usize) -> Vec<u8> {
        let mut found = vec![0; length];
        self.memory.read(address, &mut found);
        found
    }

    /// Gives back a step that has not ended.
    fn play(
        &mut self,
        step: Step,
        sim: &mut Sim,
        cycle: u64,
        write: &mut Option<(u32, u32)>,
    ) -> Result<Option<Step>, Box<crate::Failure>> {
        let (is_new, started) = (self.started.is_none(), *self.started.get_or_insert(cycle));
        self.progress += u64::from(matches!(step, Step::At(_) | Step::Wait(_)));
        let has_ended = match step {
            Step::At(at) => cycle - self.origin >= at,
            Step::Wait(cycles) => cycle - started >= cycles,
            Step::Until(_) => false,
            Step::Set(ref pins) => {
                for (name, Level(value)) in pins {
                    sim.own_port(name).into_iter().for_each(|port| sim.set_bytes(port, &value.to_le_bytes()));
                }
                true
            }
            Step::Write { address, value } => {
                *write = is_new.then_some((address, value));
                !is_new && self.registers.is_idle()
            }
            Step::Poll { address, mask, value } => {
                let has_value = self.registers.take_value_read().is_some_and(|read| read & mask == value);
                if !has_value && self.registers.is_idle() {
                    self.registers.start_read(address);
                }
                has_value
            }
            Step::Store { address, bytes } => {
                self.memory.write(address, &bytes.into_vec());
                return Ok(None);
            }
            // Comparing in every cycle would be slow.
            Step::Expect { address, ref bytes } if (cycle - started).is_multiple_of(256) => {
                let wanted = bytes.clone().into_vec();
                self.read(address, wanted.len()) == wanted
            }
            Step::Expect { .. } => false,
            Step::Send(bytes) => {
                self.input.frames.extend(Some(bytes.into_vec()).filter(|frame| !frame.is_empty()));
                return Ok(None);
            }
            Step::Receive(ref bytes) => match self.output.frames.pop_front() {
                None => false,
                Some(found) => {
                    let wanted = bytes.clone().into_vec();
                    let differs = || format!("in a frame from `host_out`, {}", first_difference(&wanted, &found));
                    ensure(found == wanted, cycle, Block::Scoreboard, differs).map(|()| true)?
                }
            },
        };
        Ok((!has_ended).then_some(step))
    }

    fn end_step(&mut self) {
        (self.started, self.progress) = (None, self.progress + 1);
    }

    pub fn drive(&mut self, board: &mut Board, cycle: u64) -> Verdict {
        let mut write = None;
        while let Some(item) = self.queue.pop_front() {
            match item {
                Item::Release(message) => self.released.push_back(message),
                Item::Step(step) => {
                    if let Some(step) = self.play(step, &mut board.sim, cycle, &mut write)? {
                        self.queue.push_front(Item::Step(step));
                        break;
                    }
                }
            }
            self.end_step();
        }
        board.set_registers(&self.register_ports, self.registers.drive(|| write));
        board.set_reads(&self.memory_ports, self.reads.drive(cycle, &self.memory, &mut Unobserved)?);
        board.set_writes(&self.memory_ports, self.writes.drive(cycle, &mut self.memory, &mut Unobserved)?);
        board.set_stream(&self.stream_ports.0, self.input.drive());
        board.set_ready(&self.stream_ports.1, self.output.drive(true));
        Ok(())
    }

    pub fn sample(&mut self, board: &Board, cycle: u64) -> Verdict {
        if let Some(Item::Step(Step::Until(pins))) = self.queue.front()
            && pins.iter().all(|(name, &level)| holds(&board.sim, name, level))
        {
            self.queue.pop_front();
            self.end_step();
        }
        let (mut reads, mut writes) = (board.reads(&self.memory_ports), board.writes(&self.memory_ports));
        (reads.ar, writes.aw) = (reads.ar.map(|burst| burst.aligned()), writes.aw.map(|burst| burst.aligned()));
        self.registers.sample(cycle, &board.registers(&self.register_ports), &mut Unobserved)?;
        self.reads.sample(cycle, &reads, &mut Unobserved)?;
        self.writes.sample(cycle, &writes, &mut Unobserved)?;
        self.input.sample(board.high(self.stream_ports.0.tready), &mut Unobserved)?;
        self.output.sample(cycle, board.stream(&self.stream_ports.1), &mut Unobserved)
    }

    pub fn awaited(&self) -> Option<String> {
        let Item::Step(step) = self.queue.front()? else { return Some("the next step".to_owned()) };
        Some(match step {
            Step::Until(pins) => {
                Vec::from_iter(pins.iter().map(|(name, Level(value))| format!("`{name}` = {value:#x}"))).join(" and ")
            }
            Step::Expect { address, bytes } => {
                let wanted = bytes.clone().into_vec();
                let difference = first_difference(&wanted, &self.read(*address, wanted.len()));
                format!("{} bytes in memory at {address:#x}, of which {difference},", wanted.len())
            }
            Step::Poll { address, mask, value } => format!("{value:#x} in the bits {mask:#x} of register {address:#x}"),
            Step::Receive(_) => "a frame on `host_out`".to_owned(),
            _ => "the end of a step".to_owned(),
        })
    }
}

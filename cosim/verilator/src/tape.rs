//! A simulation's inputs, cycle by cycle, to play again with nothing else around the RTL.

use crate::{Library, Port, RtlStopped, Sim};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Tape {
    seed: u64,
    inputs: Vec<u8>,
    /// As they were at the end.
    outputs: Vec<u8>,
    pub cycles: u64,
}

/// Where each simulation leaves its tape when it is dropped.
pub type Shelf = Arc<Mutex<Vec<Tape>>>;

pub(crate) struct Recorder {
    tape: Tape,
    shelf: Shelf,
}

fn ports(sim: &Sim, is_input: bool) -> impl Iterator<Item = Port> {
    sim.ports().map(|(_, port)| port).filter(move |port| port.is_input() == is_input)
}

fn values(sim: &Sim, is_input: bool) -> impl Iterator<Item = u8> {
    ports(sim, is_input).flat_map(|port| sim.bytes(port)).copied()
}

impl Recorder {
    pub fn new(seed: u64, shelf: Shelf) -> Self {
        Self { tape: Tape { seed, ..Tape::default() }, shelf }
    }

    pub fn add_cycle(&mut self, sim: &Sim) {
        self.tape.inputs.extend(values(sim, true));
        self.tape.cycles += 1;
    }

    pub fn finish(self, sim: &Sim) {
        let tape = Tape { outputs: values(sim, false).collect(), ..self.tape };
        self.shelf.lock().expect("no holder panics").push(tape);
    }
}

impl Tape {
    /// Says whether the outputs end as they did when it was recorded.
    pub fn play(&self, library: &Library) -> Result<bool, RtlStopped> {
        let mut sim = library.instantiate(self.seed);
        let (inputs, mut rest) = (Vec::from_iter(ports(&sim, true)), &self.inputs[..]);
        for _ in 0..self.cycles {
            for &port in &inputs {
                let (value, later) = rest.split_at(port.width().div_ceil(8));
                match value {
                    &[byte] => sim.set(port, byte.into()),
                    _ => sim.set_bytes(port, value),
                }
                rest = later;
            }
            sim.cycle()?;
        }
        Ok(values(&sim, false).eq(self.outputs.iter().copied()))
    }
}

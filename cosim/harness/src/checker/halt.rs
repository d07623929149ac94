//! The NIC's stop after an error response on one of its own structures.

use super::{Check, Checker, require};
use crate::Block;
use crate::scenario::BusStream;
use roce_layout::{ReadId, WriteId};

/// Cycles from the response until the NIC has halted.
const LATENCY: u64 = 2;
/// Of either direction, those that may be on their way to the pins by then.
const LAST_BURSTS: u8 = 4;

pub(super) struct Halt {
    stream: BusStream,
    from: u64,
    /// The latest cycle in which the interrupt was high, or not yet due.
    pub signalled_at: u64,
    /// Reads, then writes.
    bursts: [u8; 2],
}

impl Checker {
    pub(super) fn access_has_failed(&mut self, stream: BusStream, address: u64) {
        let concerns_one_qp = match stream {
            BusStream::Read(ReadId::Payload) | BusStream::Write(WriteId::Payload) => true,
            BusStream::Read(ReadId::Serial) | BusStream::Write(WriteId::Serial) => {
                self.placement.target == Some(address)
            }
            _ => false,
        };
        if !concerns_one_qp {
            let from = self.cycle + LATENCY;
            self.halt.get_or_insert(Halt { stream, from, signalled_at: from - 1, bursts: [0; 2] });
        }
    }

    /// What `bus_fault` shows.
    pub(super) fn bus_fault(&self) -> u32 {
        self.halt.as_ref().filter(|halt| halt.from <= self.cycle).map_or(0, |halt| halt.stream.fault_value())
    }

    pub(super) fn count_burst(&mut self, is_write: bool) -> Check {
        let Some(Halt { stream, bursts, .. }) = &mut self.halt else { return Ok(()) };
        bursts[usize::from(is_write)] += 1;
        require!(bursts[usize::from(is_write)] <= LAST_BURSTS, Block::Dma, "DMA goes on after a {stream} has failed");
        Ok(())
    }

    /// Takes the place of the deadlines of all that needs host memory.
    pub(super) fn check_halted(&mut self) -> Check {
        let Some(Halt { stream, from, signalled_at, .. }) = self.halt else { return Ok(()) };
        if self.cycle == from {
            self.settings.pfc_enable = 0;
            (0..8).for_each(|priority| self.buffer_holds(priority, self.pause.shares.held(priority)));
        }
        require!(self.cycle <= signalled_at + 1, Block::Dma, "a {stream} has failed, but the interrupt is low");
        Ok(())
    }
}

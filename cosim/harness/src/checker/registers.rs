//! Register writes, and the values that reads return.

use super::queue::Queue;
use super::{Check, Checker, mismatch, require};
use crate::Block;
use roce_layout::{PortEvent, reg};
use roce_nic::SharedReceives;
use roce_nic::commands::{INTERRUPT_HALTED, write_register};
use roce_nic::commit::Op;
use roce_nic::dma::CqCommand;
use roce_nic::multicast::Attachment;
use roce_transport::Clock;
use std::collections::VecDeque;

/// Cycles from a write's last handshake until its setting holds.
const WRITE_LATENCY: u64 = 2;

#[derive(Default)]
pub(super) struct Registers {
    pub commands: Queue<(u16, Op)>,
    pub value_when_asked: u32,
    pub interrupt_when_asked: bool,
    pub halted_when_asked: bool,
    pub shared_receives: SharedReceives,
    /// Writes to those, each with the cycle from which it holds.
    delayed: VecDeque<(u64, u16, u32)>,
    enabled_at: Option<u64>,
    /// Since when `tables_changing` has read 1 with nothing to wait for, and the DMA transactions until then.
    changing_while_idle: Option<(u64, u64)>,
}

impl Registers {
    pub fn catch_up(&mut self, now: u64) {
        while let Some((_, address, data)) = self.delayed.pop_front_if(|(due, ..)| *due <= now) {
            self.shared_receives.write_register(address, data);
        }
    }
}

impl Checker {
    pub(super) fn write_register(&mut self, address: u16, data: u32) {
        if let Some(command) = write_register(&mut self.settings, &mut self.completions.rings, address, data) {
            self.registers.commands.push(command);
        }
        if matches!(address, reg::SRQ_INSTALL | reg::SRQ_DOORBELL) {
            self.registers.catch_up(self.cycle.saturating_sub(1));
            self.registers.delayed.push_back((self.cycle + WRITE_LATENCY, address, data));
        }
        if address == reg::TABLES_CHANGED {
            self.registers.changing_while_idle = None;
        }
        if address == reg::MULTICAST_ATTACH {
            self.receive.attachments.push(Attachment::of(data, &self.settings));
        }
        CqCommand::of(address, data).into_iter().for_each(|command| self.completions.commands.push(command));
        if self.settings.enable {
            self.registers.enabled_at.get_or_insert(self.cycle + WRITE_LATENCY);
        }
    }

    /// Cycles since the NIC was enabled.
    pub(super) fn uptime(&self) -> u64 {
        self.uptime_at(self.cycle)
    }

    fn uptime_at(&self, cycle: u64) -> u64 {
        self.registers.enabled_at.map_or(0, |start| cycle.saturating_sub(start))
    }

    /// The NIC's clocks, worked out from the pins.
    pub(super) fn clock_at(&self, cycle: u64) -> Clock {
        Clock::after(self.uptime_at(cycle), &self.settings)
    }

    /// The name and value of a register that the model predicts.
    pub(super) fn register(&self, address: u16) -> Option<(&'static str, u32)> {
        let setting = || self.settings.words().into_iter().find(|&(at, _)| at == address);
        let fault = (address == reg::BUS_FAULT).then(|| ("bus_fault", self.bus_fault()));
        self.counters.read(address).or(fault).or_else(|| setting().map(|(_, word)| ("its setting", word)))
    }

    /// It stays set only while some access, even a paused one, is under way.
    fn check_tables_changing(&mut self, is_set: bool) -> Check {
        let is_paused = self.transmit.queues.iter().any(|queue| !queue.segments.is_empty());
        if !is_set || is_paused || self.halt.is_some() || !self.is_idle() {
            self.registers.changing_while_idle = None;
            return Ok(());
        }
        let accesses = self.checked.dma;
        let unmoved = self.registers.changing_while_idle.filter(|&(_, then)| then == accesses);
        let (since, _) = *self.registers.changing_while_idle.insert(unmoved.unwrap_or((self.cycle, accesses)));
        require!(
            self.cycle - since <= self.config.silence(),
            Block::Registers,
            "`tables_changing` still reads 1, though no access has been under way since cycle {since}"
        );
        Ok(())
    }

    /// A counter may show any value that it had during the read.
    pub(super) fn check_register(&mut self, address: u16, data: u32) -> Check {
        if address == reg::INTERRUPT {
            let shows_halt = data & INTERRUPT_HALTED != 0;
            if ![self.registers.halted_when_asked, self.bus_fault() != 0].contains(&shows_halt) {
                return Err(mismatch(
                    Block::Registers,
                    "an interrupt",
                    "whether the NIC has halted",
                    !shows_halt,
                    shows_halt,
                ));
            }
            return self.interrupt_read(data & !INTERRUPT_HALTED, self.registers.interrupt_when_asked);
        }
        if address == reg::TABLES_CHANGING {
            return self.check_tables_changing(data != 0);
        }
        if address == reg::COMMANDS_PENDING {
            return Ok(());
        }
        let (name, now) = self.register(address).unwrap_or(("a word that cannot be read", 0));
        // The RTL counts a pause frame as it leaves, which is before the MAC has taken it.
        let leaving = address == reg::PORT_COUNTERS + 4 * PortEvent::TxPause as u16 && self.pause.is_active();
        let first = self.registers.value_when_asked;
        if data.wrapping_sub(first) > now.wrapping_sub(first) + u32::from(leaving) {
            return Err(mismatch(Block::Registers, format_args!("register {address:#05x}"), name, now, data));
        }
        Ok(())
    }
}

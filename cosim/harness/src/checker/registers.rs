//! Register writes, and the values that reads return.

use super::queue::Queue;
use super::{Check, Checker, mismatch};
use crate::Block;
use roce_nic::commands::write_register;
use roce_nic::commit::Op;
use roce_transport::Clock;

/// Cycles from a write's last handshake until its setting holds.
const WRITE_LATENCY: u64 = 2;

#[derive(Default)]
pub(super) struct Registers {
    pub commands: Queue<(u16, Op)>,
    enabled_at: Option<u64>,
}

impl Checker {
    pub(super) fn write_register(&mut self, address: u16, data: u32) {
        if let Some(command) = write_register(&mut self.settings, &mut self.completions.rings, address, data) {
            self.registers.commands.push(command);
        }
        if self.settings.enable {
            self.registers.enabled_at.get_or_insert(self.cycle + WRITE_LATENCY);
        }
    }

    /// The NIC's clocks, worked out from the pins.
    pub(super) fn clock(&self) -> Clock {
        Clock::after(self.registers.enabled_at.map_or(0, |start| self.cycle.saturating_sub(start)), &self.settings)
    }

    /// A value is sampled some time before it returns, so it is judged only if the NIC was at rest meanwhile.
    pub(super) fn check_register(&self, address: u16, data: u32) -> Check {
        let setting =
            || self.settings.words().into_iter().find(|&(at, _)| at == address).map(|(_, word)| ("a setting", word));
        match self.counters.read(address).or_else(setting) {
            Some((name, expected)) if expected != data && self.is_at_rest() => {
                Err(mismatch(Block::Registers, format_args!("register {address:#05x}"), name, expected, data))
            }
            _ => Ok(()),
        }
    }
}

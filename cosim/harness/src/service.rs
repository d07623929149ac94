//! The register reads that a host makes while traffic runs: for interrupts, and for the end of a deregistration.

use crate::node::Node;
use crate::workload::Workload;
use roce_layout::reg;
use roce_nic::commands::INTERRUPT_HALTED;
use roce_nic::driver::Driver;

enum Reading {
    Interrupt,
    /// With the key that was withdrawn before the read began.
    TablesChanging(u32),
}

#[derive(Default)]
pub(crate) struct Service {
    reading: Option<Reading>,
    /// An interrupt has said that a bus error has stopped the NIC.
    pub has_halted: bool,
}

impl Service {
    pub fn step(&mut self, side: usize, node: &mut dyn Node, workload: &mut Workload) -> Result<(), String> {
        let Some(reading) = &self.reading else {
            if node.interrupt() {
                node.start_read(reg::INTERRUPT);
                self.reading = Some(Reading::Interrupt);
            } else if let Some(key) = node.driver().withdrawn().first().map(|region| region.key) {
                node.start_read(reg::TABLES_CHANGING);
                self.reading = Some(Reading::TablesChanging(key));
            }
            return Ok(());
        };
        let Some(value) = node.take_value_read() else { return Ok(()) };
        match *reading {
            Reading::Interrupt if value & INTERRUPT_HALTED != 0 => self.has_halted = true,
            Reading::Interrupt => workload.interrupt(side, Driver::interrupted(value))?,
            Reading::TablesChanging(key) if value == 0 => {
                node.driver().release(key).map_err(|error| error.to_string())?
            }
            Reading::TablesChanging(_) => {}
        }
        self.reading = None;
        Ok(())
    }

    pub fn awaited(&self) -> Option<&'static str> {
        self.reading.as_ref().map(|reading| match reading {
            Reading::Interrupt => "a read of `interrupt`",
            Reading::TablesChanging(_) => "`tables_changing` reading 0",
        })
    }
}

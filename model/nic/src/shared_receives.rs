//! The counts of the shared receive queues. Their rings are named by the QPs that use them.

use roce_layout::{QpConfig, reg};

const QUEUES: usize = 32;

#[derive(Clone, Copy, Default)]
struct Counts {
    posted: u16,
    claimed: u16,
}

#[derive(Default)]
pub struct SharedReceives([Counts; QUEUES]);

impl SharedReceives {
    /// Applies a register write, if it is one of theirs.
    pub fn write_register(&mut self, address: u16, data: u32) {
        match address {
            reg::SRQ_INSTALL => self.0[data as usize % QUEUES] = Counts::default(),
            reg::SRQ_DOORBELL => self.0[(data >> 16) as usize % QUEUES].posted = data as u16,
            _ => {}
        }
    }

    pub(crate) fn next(&self, config: &QpConfig) -> Option<u16> {
        let Counts { posted, claimed } = self.0[usize::from(config.srq)];
        (posted != claimed).then_some(claimed)
    }

    pub(crate) fn claim(&mut self, config: &QpConfig) {
        let counts = &mut self.0[usize::from(config.srq)];
        counts.claimed = counts.claimed.wrapping_add(1);
    }
}

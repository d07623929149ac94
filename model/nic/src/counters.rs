//! The counter registers.

use roce_layout::{FrameVerdict, Outcome, PortEvent, reg};

#[derive(Clone, Debug, Default)]
pub struct Counters {
    frames: [u32; FrameVerdict::ALL.len()],
    outcomes: [u32; Outcome::ALL.len()],
    port: [u32; PortEvent::ALL.len()],
}

fn bump(counter: &mut u32) {
    *counter = counter.wrapping_add(1);
}

impl Counters {
    pub fn count_frame(&mut self, verdict: FrameVerdict) {
        bump(&mut self.frames[verdict as usize]);
    }

    pub fn count_outcome(&mut self, outcome: Outcome) {
        if outcome != Outcome::None {
            bump(&mut self.outcomes[outcome as usize]);
        }
    }

    pub fn count_port(&mut self, event: PortEvent) {
        bump(&mut self.port[event as usize]);
    }

    /// The name and value of the counter at a register address.
    pub fn read(&self, address: u16) -> Option<(&'static str, u32)> {
        let word = (address % 0x80 / 4) as u8;
        let (name, bank): (_, &[u32]) = match address - address % 0x80 {
            reg::FRAME_COUNTERS => (FrameVerdict::from_code(word)?.name(), &self.frames),
            reg::OUTCOME_COUNTERS => (Outcome::from_code(word)?.name(), &self.outcomes),
            reg::PORT_COUNTERS => (PortEvent::from_code(word)?.name(), &self.port),
            _ => return None,
        };
        Some((name, bank[usize::from(word)]))
    }
}

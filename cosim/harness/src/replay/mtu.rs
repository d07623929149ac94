//! Infers a connection's path MTU, which no header states.

use roce_layout::ParsedFrame;
use roce_wire::opcode::*;

const CANDIDATES: [u32; 5] = [1024, 2048, 4096, 512, 256];

/// How often the capture contradicts each candidate. Counting lets the majority outweigh a malformed packet.
#[derive(Clone, Debug, Default)]
pub(super) struct MtuEvidence([u64; CANDIDATES.len()]);

impl MtuEvidence {
    fn require(&mut self, holds: impl Fn(u32) -> bool) {
        for (contradictions, mtu) in self.0.iter_mut().zip(CANDIDATES) {
            *contradictions += u64::from(!holds(mtu));
        }
    }

    /// A First or Middle packet is exactly one MTU, and no packet is more.
    pub fn add_packet(&mut self, packet: &ParsedFrame) {
        let bytes = u32::from(packet.payload_length);
        match packet.opcode & !SERVICE {
            SEND_FIRST | SEND_MIDDLE | WRITE_FIRST | WRITE_MIDDLE | READ_RESPONSE_FIRST | READ_RESPONSE_MIDDLE => {
                self.require(|mtu| mtu == bytes);
            }
            _ => self.require(|mtu| mtu >= bytes),
        }
    }

    /// A READ takes a PSN for each MTU, which shows even if its responses were not captured.
    pub fn add_read(&mut self, bytes: u32, psns_to_next_request: u32) {
        self.require(|mtu| bytes.div_ceil(mtu).max(1) == psns_to_next_request);
    }

    /// Of equally good candidates, the first.
    pub fn best(&self) -> u32 {
        CANDIDATES.into_iter().zip(self.0).min_by_key(|&(_, contradictions)| contradictions).map_or(0, |(mtu, _)| mtu)
    }
}

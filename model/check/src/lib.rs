//! Judges RoCE traffic from its frames alone. `docs/check.md` has the rules.
//!
//! A frame breaks a rule only if no loss, reordering or gap in the capture could explain it.
//!
//! ```
//! use roce_check::{Judge, Options};
//! use roce_wire::{Headers, Route, build_frame, opcode};
//!
//! let write = Headers { opcode: opcode::WRITE_ONLY, dma_length: 8, ..Headers::default() };
//! let mut judge = Judge::new(Options::default());
//! judge.add(&build_frame(&Route::default(), &write, b"four"), std::time::Duration::ZERO);
//! assert_eq!(judge.finish().violations[0].rule.to_string(), "reth_length");
//! ```

mod connections;
mod findings;
mod mtu;
mod packet;
mod pauses;
mod replies;
mod requests;
mod rules;
mod sequence;

pub use findings::{Connection, Findings, Pause, Violation};
pub use rules::{Doubt, Rule};

use connections::Connections;
use packet::Kind;
use pauses::Pauses;
use rules::Finding;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// No frame is missing, and each sender's are in order. A gap in its PSNs is then a violation.
    pub is_complete: bool,
    /// It gives pause quanta their length.
    pub link_gbps: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { is_complete: false, link_gbps: 100.0 }
    }
}

pub struct Judge {
    findings: Findings,
    connections: Connections,
    pauses: Pauses,
    padded: Vec<u8>,
}

impl Judge {
    pub fn new(options: Options) -> Self {
        let (connections, pauses) = (Connections::new(options.is_complete), Pauses::new(options.link_gbps));
        Self { findings: Findings::default(), connections, pauses, padded: Vec::new() }
    }

    /// Changes `Options::is_complete` for the frames to come, as when only one sender's are all seen.
    pub fn set_complete(&mut self, is_complete: bool) {
        self.connections.is_complete = is_complete;
    }

    /// Takes the next Ethernet frame.
    pub fn add(&mut self, frame: &[u8], time: Duration) {
        self.add_snapped(frame, frame.len(), time);
    }

    /// The same, for a frame of which only the start may have been kept.
    pub fn add_snapped(&mut self, frame: &[u8], wire_length: usize, time: Duration) {
        let (findings, time) = (&mut self.findings, time.as_nanos() as u64);
        findings.frames += 1;
        let judged = match packet::examine(frame, wire_length, &mut self.padded) {
            Kind::Other => return self.pauses.add(frame, time),
            Kind::Unrecognisable => return findings.doubt(Doubt::Unrecognisable),
            Kind::Roce(Err(finding)) => Err(finding),
            Kind::Roce(Ok(packet)) => {
                let judged = self.connections.add(&packet, time, findings);
                let is_snapped = packet.payload_digest.is_none();
                judged.and(if is_snapped { Err(Doubt::Snapped.into()) } else { Ok(()) })
            }
        };
        findings.roce_frames += 1;
        match judged {
            Ok(()) => findings.passed_frames += 1,
            Err(Finding::Unjudged(doubt)) => findings.doubt(doubt),
            Err(Finding::Violation(violation)) => findings.add(Violation { frame: findings.frames, ..*violation }),
        }
    }

    /// Those so far. A later frame may yet excuse one.
    pub fn violations(&self) -> &[Violation] {
        &self.findings.violations
    }

    /// The same, but they are then forgotten, and can no longer be excused.
    pub fn take_violations(&mut self) -> Vec<Violation> {
        std::mem::take(&mut self.findings.violations)
    }

    pub fn finish(mut self) -> Findings {
        self.findings.pauses = self.pauses.finish();
        self.connections.finish(&mut self.findings);
        self.findings.violations.sort_by_key(|violation| violation.frame);
        self.findings
    }
}

//! Names operations in protocol terms, and keeps the latest for a failure's report.

use roce_layout::{OpKind, Outcome};
use roce_nic::commit::Op;
use roce_transport::{Notice, Qp};
use roce_wire::{Psn, opcode};
use std::fmt;

const KEPT: usize = 8;

/// Whom a transaction concerns.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Subject {
    pub qpn: u32,
    pub psn: Option<Psn>,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "QP {:#08x}", self.qpn)?;
        self.psn.map_or(Ok(()), |psn| write!(f, ", PSN {psn}"))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Summary {
    pub subject: Subject,
    kind: OpKind,
    opcode: u8,
}

impl Summary {
    /// `qp` is the context before the operation.
    pub fn of(op: &Op, qp: &Qp) -> Self {
        let (qpn, psn, opcode) = match op {
            Op::Packet(packet) => (packet.dest_qp, Some(packet.psn), packet.opcode),
            Op::Work(work) if !work.is_reply => (qp.config.qpn, Some(qp.requester.send_psn), 0),
            Op::Notices(notices) => (qp.config.qpn, notices.last().and_then(Notice::psn), 0),
            Op::Unreadable { psn, .. } => (qp.config.qpn, Some(*psn), 0),
            Op::Timer { .. } | Op::Retired(_) => (qp.config.qpn, Some(qp.requester.unacked_psn), 0),
            _ => (qp.config.qpn, None, 0),
        };
        Self { subject: Subject { qpn, psn }, kind: op.kind(), opcode }
    }

    /// Of a fill or an eviction.
    pub fn bare(kind: OpKind, subject: Subject) -> Self {
        Self { subject, kind, opcode: 0 }
    }

    pub fn name(&self) -> &'static str {
        if self.kind == OpKind::Packet { opcode::name(self.opcode) } else { self.kind.name() }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.name())
    }
}

#[derive(Default)]
pub(super) struct History {
    commits: [Option<(u64, Summary, Outcome)>; KEPT],
    next: usize,
}

impl History {
    pub fn record(&mut self, cycle: u64, op: Summary, outcome: Outcome) {
        self.commits[self.next] = Some((cycle, op, outcome));
        self.next = (self.next + 1) % KEPT;
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (newer, older) = self.commits.split_at(self.next);
        for (line, (cycle, op, outcome)) in older.iter().chain(newer).flatten().enumerate() {
            write!(f, "{}\n  {cycle}  {op}", if line == 0 { "\nrecent commits:" } else { "" })?;
            if *outcome != Outcome::None {
                write!(f, ", {outcome}")?;
            }
        }
        Ok(())
    }
}

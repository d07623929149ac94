//! Writes down each transaction before it is judged, when a run is being watched.

use super::Checker;
use super::history::{Subject, Summary};
use super::placement;
use crate::Block;
use crate::observer::Trace;
use crate::story::{Comparison, ContextChange, Entry, Event, Named, Role, Wait};
use roce_layout::{
    CONTEXT_BYTES, CommitTrace, Completion, CompletionKind, KeyTrace, LookupTrace, OpKind, Outcome, ParsedFrame,
    ReadId, TraceEvent, WriteId, reg,
};
use roce_nic::commands::qp_slot;
use roce_nic::commit::Op;
use roce_transport::Qp;
use roce_wire::{Packet, Psn, describe, opcode};

#[derive(Default)]
pub struct Log {
    /// Whether every entry is wanted, or else only those of `focus`.
    pub wants_all: bool,
    pub(crate) focus: Option<Named>,
    /// Since the watcher last took them.
    pub entries: Vec<Entry>,
    pub(super) comparison: Option<Comparison>,
    pub(super) frame_started: u64,
    /// The latest commit of its QP, and of its PSN if there has been one.
    commit: Option<Commit>,
}

struct Commit {
    cycle: u64,
    slot: u16,
    summary: Summary,
    /// Before it, and after it in the model and in the RTL.
    contexts: [Qp; 3],
}

/// What the checker knows at the end of a run.
#[derive(Default)]
pub struct Evidence {
    pub comparison: Option<Comparison>,
    pub context: Option<ContextChange>,
    pub waits: Vec<Wait>,
    /// The frame to blame, from a judge that numbers the frames itself.
    pub frame: Option<usize>,
}

impl Checker {
    #[inline]
    pub(super) fn logging(&mut self, log: impl FnOnce(&mut Self)) {
        if self.log.wants_all || self.log.focus.is_some() {
            log(self);
        }
    }

    pub(crate) fn evidence(&mut self) -> Evidence {
        let context =
            self.log.commit.take().map(|it| ContextChange::new(it.cycle, it.summary.to_string(), &it.contexts));
        Evidence { comparison: self.log.comparison.take(), context, waits: self.waits(), frame: None }
    }

    /// `fill` runs only if the entry is wanted.
    fn note(&mut self, block: Block, event: Event, subject: Option<Subject>, fill: impl FnOnce(&mut Entry)) {
        let (qpn, psn) = (subject.map(|it| it.qpn), subject.and_then(|it| it.psn).map(Psn::get));
        if self.log.wants_all || qpn == self.log.focus.map(|named| named.qpn) {
            let mut entry = Entry::new(self.cycle, block, event, qpn, psn);
            fill(&mut entry);
            self.log.entries.push(entry);
        }
    }

    #[cold]
    pub(super) fn log_register(&mut self, address: u16, data: u32) {
        let is_doorbell = matches!(address, reg::SQ_DOORBELL | reg::RQ_DOORBELL);
        let subject = is_doorbell.then(|| self.cache.subject(qp_slot(data >> 16, &self.settings)));
        self.note(Block::Registers, if is_doorbell { Event::Doorbell } else { Event::Register }, subject, |entry| {
            match address {
                reg::SQ_DOORBELL => entry.says("SQ", format!("tail {}", data as u16)).work = Some(data as u16),
                reg::RQ_DOORBELL => _ = entry.says("RQ", format!("tail {}", data as u16)),
                _ => _ = entry.says("WRITE", format!("{data:#x} to {address:#05x}")),
            }
        });
    }

    fn log_frame(&mut self, event: Event, frame: &[u8], sender: Option<u32>, cycles: (u64, u64)) {
        let headers = Packet::locate(frame).ok().map(|packet| packet.base_headers());
        let subject = headers.map(|headers| Subject { qpn: sender.unwrap_or(headers.dest_qp), psn: Some(headers.psn) });
        self.note(Block::Wire, event, subject, |entry| {
            let (name, detail) = describe(frame);
            entry.says(name, detail);
            (entry.cycle, entry.last_cycle, entry.bytes) = (cycles.0, Some(cycles.1), frame.to_vec());
            if let Some(code) = headers.map(|headers| headers.opcode) {
                entry.role = Role::of_packet(code, event == Event::Sent);
                entry.starts_message =
                    opcode::starts_message(code) && !opcode::is_response(code) && code != opcode::CNP;
            }
        });
    }

    #[cold]
    pub(super) fn log_received(&mut self, frame: &[u8]) {
        let beats = frame.len().div_ceil(self.config.bus_bytes).max(1) as u64;
        self.log_frame(Event::Received, frame, None, (self.cycle, self.cycle + beats - 1));
    }

    #[cold]
    pub(super) fn log_sent(&mut self, frame: &[u8]) {
        let sender = self.transmit.leaving.front().map(|leaving| leaving.packet.qpn);
        self.log_frame(Event::Sent, frame, sender, (self.log.frame_started, self.cycle));
    }

    #[cold]
    pub(super) fn log_read(&mut self, id: u8, address: u64, length: usize) {
        let subject = self.bus.reads.get(usize::from(id)).and_then(|stream| Some(stream.expected.front()?.subject));
        let name = ReadId::from_code(id).map_or("UNKNOWN", ReadId::name);
        self.note(Block::Dma, Event::Read, subject, |entry| {
            _ = entry.says(name, format!("{length} bytes at {address:#x}"))
        });
    }

    #[cold]
    pub(super) fn log_write(&mut self, id: u8, address: u64, data: &[u8]) {
        if id == WriteId::Completion as u8 {
            return self.log_completion(Event::Completion, data);
        }
        let subject = self.bus.writes.get(usize::from(id)).and_then(|stream| Some(stream.expected.front()?.subject));
        let name = WriteId::from_code(id).map_or("UNKNOWN", WriteId::name);
        self.note(Block::Dma, Event::Write, subject, |entry| {
            _ = entry.says(name, format!("{} bytes at {address:#x}", data.len()))
        });
    }

    #[cold]
    pub(super) fn log_visible(&mut self, id: u8, data: &[u8]) {
        if id == WriteId::Completion as u8 {
            self.log_completion(Event::Completed, data);
        }
    }

    fn log_completion(&mut self, event: Event, data: &[u8]) {
        let Completion { qpn, kind, index, status, length, .. } = Completion::unpack(data);
        self.note(Block::Completion, event, Some(Subject { qpn, psn: None }), |entry| {
            entry.says(kind.name(), format!("work request {index}, {status}, {length} bytes"));
            entry.work = (kind == CompletionKind::SendQueue).then_some(index);
            entry.role = (kind != CompletionKind::Event).then_some(if entry.work.is_some() {
                Role::Requester
            } else {
                Role::Responder
            });
        });
    }

    /// No event causes another in the same cycle, so each one's subject is still at the head of its queue.
    #[cold]
    pub(super) fn log_trace(&mut self, trace: &Trace) {
        let has = |event: TraceEvent| trace.events >> event as u8 & 1 == 1;
        let of_frame =
            |frame: &ParsedFrame| frame.is_roce.then_some(Subject { qpn: frame.dest_qp, psn: Some(frame.psn) });
        let protection = |key| if KeyTrace::unpack(key).allowed { "ALLOWED" } else { "REFUSED" };
        if let Some(frame) = self.receive.arriving.front().map(|it| it.parsed).filter(|_| has(TraceEvent::Frame)) {
            let seen = ParsedFrame::unpack(trace.frame);
            self.note(Block::Parser, Event::Parsed, of_frame(&frame), |entry| {
                let icrc = if seen.icrc_ok { "ICRC right" } else { "ICRC wrong" };
                entry.says(seen.verdict.name(), if seen.is_roce { icrc } else { "" }).role =
                    Role::of_packet(frame.opcode, false);
            });
        }
        if has(TraceEvent::Lookup) {
            let lookup = LookupTrace::unpack(trace.lookup);
            let next = self
                .receive
                .frame(self.receive.looked_up)
                .filter(|_| lookup.kind == OpKind::Packet)
                .map(|it| it.parsed);
            let subject = Subject { psn: next.map(|frame| frame.psn), ..self.cache.subject(lookup.qp) };
            self.note(Block::QpCache, Event::Lookup, Some(subject), |entry| {
                let detail = format!("{}, entry {}", if lookup.hit { "hit" } else { "miss" }, lookup.entry);
                entry.says(lookup.kind.name(), detail).role =
                    next.and_then(|frame| Role::of_packet(frame.opcode, false));
            });
        }
        if has(TraceEvent::Commit) && trace.context.len() == CONTEXT_BYTES {
            self.log_commit(CommitTrace::unpack(trace.commit), trace.context);
        }
        if let Some(&(fetch, index)) = self.work.fetching.front().filter(|_| has(TraceEvent::TxKey)) {
            self.note(Block::Dma, Event::Descriptor, Some(self.cache.subject(fetch.slot)), |entry| {
                let detail = format!("{} {index}", if fetch.is_reply { "saved READ" } else { "work request" });
                entry.says(protection(trace.tx_key), detail).work = (!fetch.is_reply).then_some(index);
            });
        }
        if let Some(&(job, _)) = self.placement.jobs.front().filter(|_| has(TraceEvent::RxKey)) {
            self.note(Block::Dma, Event::Placed, Some(placement::subject(&job)), |entry| {
                _ = entry.says(protection(trace.rx_key), "")
            });
        }
        if let Some(next) =
            self.transmit.fetching.front().filter(|_| has(TraceEvent::TxPassed) || has(TraceEvent::TxHeld))
        {
            self.log_leaving(
                Block::FlowControl,
                Event::Gate,
                &next.packet.clone(),
                if has(TraceEvent::TxHeld) { "HELD" } else { "PASSED" },
                String::new(),
            );
        }
        if let Some(next) = self.transmit.leaving.get(self.transmit.icrcs.len()).filter(|_| has(TraceEvent::TxIcrc)) {
            let value = trace.tx_icrc.first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
            self.log_leaving(Block::Icrc, Event::Icrc, &next.packet.clone(), "INSERTED", format!("{value:#010x}"));
        }
    }

    fn log_leaving(
        &mut self,
        block: Block,
        event: Event,
        packet: &roce_nic::transmit::Packet,
        name: &str,
        detail: String,
    ) {
        let subject = Subject { qpn: packet.qpn, psn: Some(packet.headers.psn) };
        self.note(block, event, Some(subject), |entry| {
            entry.says(name, detail).role = Role::of_packet(packet.headers.opcode, true)
        });
    }

    fn log_commit(&mut self, trace: CommitTrace, context: &[u8]) {
        let before = self.cache.contexts.get(&trace.qp).copied().unwrap_or_default();
        let op = self.cache.pending.iter().find(|pending| pending.slot == trace.qp).map(|pending| &pending.op);
        let op = op.filter(|op| op.kind() == trace.kind);
        let summary =
            op.map_or_else(|| Summary::bare(trace.kind, self.cache.subject(trace.qp)), |op| Summary::of(op, &before));
        let (role, work) = match op {
            Some(Op::Packet(packet)) => (Role::of_packet(packet.opcode, false), None),
            Some(Op::Work(work)) if !work.is_reply => (Some(Role::Requester), Some(work.index)),
            Some(Op::Timer { .. } | Op::Retired(_)) => (Some(Role::Requester), None),
            _ => (None, None),
        };
        let has_psn = |it: &Summary| {
            it.subject.psn.is_some() && it.subject.psn.map(Psn::get) == self.log.focus.and_then(|named| named.psn)
        };
        let is_better = has_psn(&summary) || self.log.commit.as_ref().is_none_or(|kept| !has_psn(&kept.summary));
        if is_better && self.log.focus.is_some_and(|named| named.qpn == summary.subject.qpn) {
            let contexts = [before, before, Qp::unpack(context)];
            self.log.commit = Some(Commit { cycle: self.cycle, slot: trace.qp, summary, contexts });
        }
        self.note(Block::QpCache, Event::Commit, Some(summary.subject), |entry| {
            let after = Qp::unpack(context);
            entry.says(summary.name(), if trace.outcome == Outcome::None { "" } else { trace.outcome.name() });
            (entry.role, entry.work, entry.state) = (role, work, Some(after.shared.state.name().into()));
            entry.packets = work.map(|_| after.requester.send_psn.since(before.requester.send_psn));
            entry.starts_message = entry.packets > Some(0) && before.requester.send_psn == before.requester.message_psn;
        });
    }

    /// Follows the model's own step.
    #[cold]
    pub(super) fn log_model_context(&mut self) {
        if let Some(commit) = self.log.commit.as_mut().filter(|commit| commit.cycle == self.cycle) {
            commit.contexts[1] = self.cache.contexts.get(&commit.slot).copied().unwrap_or_default();
        }
    }
}

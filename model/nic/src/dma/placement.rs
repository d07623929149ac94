//! Carries out what the transport decided for each received packet, in order.

use super::{Descriptor, Part, Piece, PlacementJob, Serial, pieces};
use crate::HostMemory;
use roce_layout::{
    Completion, CompletionKind, Event, ReplyKind, SavedAtomic, SavedRead, Service, Settings, Status, WorkOpcode,
    WorkRequest,
};
use roce_transport::{Acknowledge, Action, Delivery, Notice, syndrome};
use rustc_hash::FxHashSet;

/// What a part does to host memory, in order. The completion and the notice wait for the job's writes.
#[derive(Clone, Debug, Default)]
pub struct Placed {
    /// The verdict on the part, and the position of its key's address.
    pub position: Option<u64>,
    pub serial: Serial,
    /// A packet's bytes reach two pages at most. Each piece has its offset in the frame.
    pub stores: [Option<(usize, Piece)>; 2],
    pub saved_read: Option<(u64, Descriptor)>,
    pub completion: Option<(u16, Completion)>,
    pub notice: Option<Notice>,
}

/// Why a job does not succeed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    /// An earlier job of its QP has failed.
    Squashed,
    Invalid(Event),
    Opcode,
    Length,
    Key,
    Memory,
}

impl PlacementJob {
    fn fault_in_descriptor(&self, slot: &[u8], part: &Part) -> Option<Fault> {
        if let Action::Refuse(event) = self.delivery.action {
            return Some(Fault::Invalid(event));
        }
        let work = self.descriptor.map(|_| WorkRequest::unpack(slot))?;
        let (end, room) = (u64::from(self.payload.offset) + u64::from(self.payload.bytes), u64::from(work.length));
        let is_read = work.opcode == WorkOpcode::Read as u8;
        match self.delivery.action {
            Action::ReadResponse { .. } if !is_read => Some(Fault::Opcode),
            Action::AtomicResponse { .. } if is_read => Some(Fault::Opcode),
            Action::ReadResponse { last, .. } if last != (end == room) => Some(Fault::Length),
            _ => (end > room || part.bad_list).then_some(Fault::Length),
        }
    }

    /// UC drops a WRITE that its key does not allow, and UD a datagram that is too long. Their QPs go on.
    fn survives(&self, fault: Fault) -> bool {
        match self.delivery.action {
            Action::Write { .. } => fault == Fault::Key && self.service != Service::Rc,
            Action::Datagram => fault == Fault::Length,
            _ => false,
        }
    }

    /// What the fault means to the receive that the job holds, and to its QP.
    fn report(&self, fault: Fault) -> (Option<Completion>, Option<Notice>) {
        let Delivery { action, psn, msn, receive, claims, receipt, notice } = self.delivery;
        let (syndrome, status, event) = match fault {
            Fault::Squashed => (0, Status::WrFlushErr, Event::QpFatal),
            Fault::Invalid(event) => (syndrome::INVALID_REQUEST, Status::RemInvReqErr, event),
            Fault::Opcode => (0, Status::BadRespErr, Event::QpFatal),
            Fault::Length => (syndrome::INVALID_REQUEST, Status::LocLenErr, Event::QpReqErr),
            Fault::Key if self.descriptor.is_none() => {
                (syndrome::REMOTE_ACCESS, Status::LocAccessErr, Event::QpAccessErr)
            }
            Fault::Key | Fault::Memory => (syndrome::REMOTE_OPERATION, Status::LocProtErr, Event::QpFatal),
        };
        let failed = |status| {
            let kind = CompletionKind::Receive;
            receive.map(|index| Completion { qpn: self.qpn, kind, index, status, ..Completion::default() })
        };
        if fault == Fault::Squashed {
            (failed(status).filter(|_| claims), notice.filter(|&notice| notice == Notice::Drained))
        } else if self.survives(fault) {
            (receipt.and(failed(status)), None)
        } else if matches!(action, Action::ReadResponse { .. } | Action::AtomicResponse { .. }) {
            (failed(Status::WrFlushErr), Some(Notice::Misplaced { psn, status }))
        } else {
            let (nak, event) = (Acknowledge { syndrome, psn, msn }, receive.is_none().then_some(event));
            (failed(status), Some(Notice::Refused { nak, event }))
        }
    }

    /// Does all that the job does beside storing the packet's bytes.
    fn conclude(&self, position: u64, placed: &mut Placed, memory: &HostMemory, settings: &Settings) {
        let saved = |index, read: SavedRead| Some((self.replies.address(index), read.pack()));
        let result = |read: SavedRead, original: Option<u64>| {
            let kind = if original.is_some() { ReplyKind::Atomic } else { ReplyKind::Void };
            SavedRead { kind, va: original.unwrap_or(0), ..read }
        };
        placed.notice = self.delivery.notice;
        match self.delivery.action {
            Action::SaveRead { index, read } => placed.saved_read = saved(index, read),
            Action::Atomic { index, read, result: slot, operand, compare } => {
                let original = placed.serial.execute(position, operand, compare, memory, settings);
                if let Some(original) = original {
                    placed.serial.save(self.replies.result_address(slot), SavedAtomic { psn: read.psn, original });
                }
                placed.saved_read = saved(index, result(read, original));
            }
            Action::ReplayAtomic { index, read, results, saved: count } => {
                let newest_first = (1..=count).map(|age| self.replies.result_address(results.wrapping_sub(age)));
                placed.saved_read = saved(index, result(read, placed.serial.recall(read.psn, newest_first, memory)));
            }
            Action::AtomicResponse { original, .. } => placed.serial.store(position, original, memory, settings),
            Action::Local { index, signalled, key, registration } => {
                let succeeded = match registration {
                    Some(registration) => placed.serial.register(key, self.pd, registration, memory, settings),
                    None => placed.serial.invalidate(key, self.pd, |region| region.fast, memory, settings),
                };
                let completion = Completion { qpn: self.qpn, index, ..Completion::default() };
                placed.completion = (succeeded && signalled).then_some((self.cq, completion));
                placed.notice = Some(Notice::LocalDone { succeeded });
            }
            _ => {}
        }
        if let Some((receipt, index)) = self.delivery.receipt.zip(self.delivery.receive) {
            let invalidated = receipt.invalidate.filter(|&key| {
                placed.serial.invalidate(
                    key,
                    self.pd,
                    |region| region.valid && region.remote_invalidate,
                    memory,
                    settings,
                )
            });
            let completion = Completion {
                qpn: self.qpn,
                kind: receipt.kind,
                index,
                has_immediate: receipt.immediate.is_some(),
                invalidated: invalidated.is_some(),
                length: receipt.length,
                immediate: receipt.immediate.or(invalidated).unwrap_or(0),
                source_qp: receipt.source_qp,
                solicited: receipt.solicited,
                ..Completion::default()
            };
            placed.completion = Some((self.cq, completion));
        }
    }
}

/// Remembers which QPs have failed, since the commit stage has by then accepted their later packets.
#[derive(Default)]
pub struct Placement {
    /// These store nothing more.
    refused: FxHashSet<u16>,
    /// These report nothing more. Memory's errors come late, so their later packets may still be stored.
    failed: FxHashSet<u16>,
    /// Of the job in hand.
    fault: Option<Fault>,
    lost_write: bool,
}

impl Placement {
    /// Deals with a job's next part. `position` is the verdict on the part's key.
    pub fn place(
        &mut self,
        job: &PlacementJob,
        slot: &[u8],
        part: &Part,
        position: Option<u64>,
        memory: &HostMemory,
        settings: &Settings,
    ) -> Placed {
        if job.first {
            self.refused.remove(&job.slot);
            self.failed.remove(&job.slot);
        }
        self.fault = self
            .fault
            .or(self.refused.contains(&job.slot).then_some(Fault::Squashed))
            .or(job.fault_in_descriptor(slot, part))
            .or(position.is_none().then_some(Fault::Key));
        let mut placed = Placed { position: position.filter(|_| self.fault.is_none()), ..Placed::default() };
        if let Some(position) = placed.position {
            let (mut from, start) = (part.run.from, position + u64::from(part.run.offset));
            for (store, piece) in placed.stores.iter_mut().zip(pieces(start, part.run.bytes, memory, settings)) {
                self.lost_write |= memory.is_broken(piece.address);
                (*store, from) = (Some((from, piece)), from + piece.bytes);
            }
            if part.last {
                job.conclude(position, &mut placed, memory, settings);
                self.lost_write |= placed.serial.target.is_some_and(|address| memory.is_broken(address));
            }
        }
        if part.last {
            self.finish(job, &mut placed);
        }
        placed
    }

    fn finish(&mut self, job: &PlacementJob, placed: &mut Placed) {
        let (judged, lost_write) = (self.fault.take(), std::mem::take(&mut self.lost_write));
        let fatal = |fault: Option<Fault>| fault.filter(|&fault| !job.survives(fault)).map(|_| job.slot);
        self.refused.extend(fatal(judged));
        let squashed = self.failed.contains(&job.slot).then_some(Fault::Squashed);
        if let Some(fault) = squashed.or(lost_write.then_some(Fault::Memory)).or(judged) {
            self.failed.extend(fatal(Some(fault)));
            let (completion, notice) = job.report(fault);
            (placed.completion, placed.notice) = (completion.map(|completion| (job.cq, completion)), notice);
        }
    }
}

//! Completion queues.

use super::{Driver, DriverError, error::log2, queue::Receives};
use crate::HostMemory;
use crate::commands::qp_slot;
use roce_layout::{Completion, CompletionKind, EVENT_CQ, Event, Field, RING_ALIGN, Status, reg};

/// A completion queue's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cq(pub(super) u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkCompletion {
    /// The `id` of the work request.
    pub id: u64,
    pub qpn: u32,
    pub kind: CompletionKind,
    pub status: Status,
    pub length: u32,
    pub immediate: Option<u32>,
    /// The key that a SEND invalidated.
    pub invalidated: Option<u32>,
    /// UD only.
    pub source_qp: u32,
    pub solicited: bool,
}

#[derive(Default)]
pub(super) struct CompletionRing {
    address: u64,
    log: u8,
    polled: u64,
    /// How many of those the NIC knows of.
    reported: u64,
}

impl CompletionRing {
    fn take(&mut self, memory: &HostMemory) -> Option<[u8; Completion::BYTES]> {
        let (lap, slot) = (self.polled >> self.log, self.polled % (1 << self.log));
        let bytes = memory.read_array(self.address + slot * Completion::BYTES as u64);
        let is_new = Completion::unpack(&bytes).phase == lap.is_multiple_of(2);
        self.polled += u64::from(is_new);
        is_new.then_some(bytes)
    }

    fn doorbell(&mut self, cq: u16) -> u32 {
        self.reported = self.polled;
        (u32::from(cq) << 22) | (self.polled as u32 % (1 << 22))
    }
}

impl Driver {
    /// It cannot overflow if it has a slot for all the work that may be outstanding on it.
    pub fn create_cq(&mut self, slots: u32) -> Result<Cq, DriverError> {
        let log = log2("the size of a completion queue", slots, 16..=1 << 21)?;
        let cq = Cq(self.cqs.len() as u16);
        if cq.0 == EVENT_CQ {
            return Err(DriverError::Exhausted("completion queue"));
        }
        let ring = self.install_cq(cq.0, log);
        self.cqs.push(ring);
        Ok(cq)
    }

    pub(super) fn install_cq(&mut self, cq: u16, log: u8) -> CompletionRing {
        let address = self.space.allocate_writable((Completion::BYTES as u64) << log, RING_ALIGN);
        self.write_register(reg::CQ_LOG, log.into());
        self.write_register(reg::CQ_RING, address as u32);
        self.write_register(reg::CQ_RING + 4, (address >> 32) as u32);
        self.write_register(reg::CQ_INSTALL, cq.into());
        CompletionRing { address, log, ..CompletionRing::default() }
    }

    /// Gives the slots of polled completions back. Posting and arming call it, and so does polling half a ring.
    pub(super) fn report_polled(&mut self) {
        while let Some(cq) = self.polled.pop() {
            let doorbell = self.cqs[usize::from(cq.0)].doorbell(cq.0);
            self.write_register(reg::CQ_DOORBELL, doorbell);
        }
    }

    /// Asks for one interrupt, as soon as the queue holds a completion that has not been polled, or a solicited or
    /// failed one. Take that interrupt before arming again.
    pub fn arm(&mut self, cq: Cq, solicited_only: bool) {
        self.report_polled();
        self.write_register(reg::CQ_ARM, u32::from(solicited_only) << 10 | u32::from(cq.0));
    }

    /// The queue that a value of the `interrupt` register names.
    pub fn interrupted(value: u32) -> Option<Cq> {
        (value >> 31 == 1).then_some(Cq(value as u16))
    }

    /// The next asynchronous event, and its QP. The completions that came before it can be polled.
    pub fn poll_event(&mut self) -> Result<Option<(u32, Event)>, DriverError> {
        let Some(bytes) = self.events.take(&self.memory) else { return Ok(None) };
        let doorbell = self.events.doorbell(EVENT_CQ);
        self.write_register(reg::CQ_DOORBELL, doorbell);
        let Completion { qpn, index, .. } = Completion::unpack(&bytes);
        let event = Event::from_code(index as u8).ok_or(DriverError::BadCompletion {
            cq: EVENT_CQ,
            qpn,
            index,
            cause: "which is no event",
        })?;
        if let (Event::ResetDone, Some(qp)) = (event, self.qps.get_mut(&qp_slot(qpn, &self.settings))) {
            qp.is_destroyed = true;
        }
        Ok(Some((qpn, event)))
    }

    /// The next completion, if there is one. It frees its work request's slot, and those before it
    /// unless the queue is shared.
    pub fn poll(&mut self, cq: Cq) -> Result<Option<WorkCompletion>, DriverError> {
        let ring = self.cqs.get_mut(usize::from(cq.0)).ok_or(DriverError::NoSuchCq(cq.0))?;
        let Some(bytes) = ring.take(&self.memory) else { return Ok(None) };
        if ring.polled == ring.reported + 1 {
            self.polled.push(cq);
        }
        if ring.polled - ring.reported >= 1 << (ring.log - 1) {
            self.report_polled();
        }
        let entry = Completion::unpack(&bytes);
        let Completion { qpn, kind, index, status, length, source_qp, solicited, .. } = entry;
        let bad = |cause| DriverError::BadCompletion { cq: cq.0, qpn, index, cause };
        if Field::first_difference(Completion::FIELDS, &entry.pack(), &bytes).is_some() {
            return Err(bad("with an undefined kind or status"));
        }
        let slot = qp_slot(qpn, &self.settings);
        let qp = self.qps.get_mut(&slot).filter(|qp| qp.qpn == qpn).ok_or_else(|| bad("but there is no such QP"))?;
        let is_send = kind == CompletionKind::SendQueue;
        if cq != if is_send { qp.send_cq } else { qp.receive_cq } {
            return Err(bad("which belongs in another queue"));
        }
        let id = match &mut qp.receives {
            _ if is_send => qp.sends.complete_through(index),
            Receives::Own(ring) => ring.complete_through(index),
            Receives::Shared(srq) => self.srqs[usize::from(srq.0)].complete_alone(index),
        };
        let id = id.ok_or_else(|| bad("which is not outstanding"))?;
        let invalidated = entry.invalidated.then_some(entry.immediate);
        let immediate = entry.has_immediate.then_some(entry.immediate);
        Ok(Some(WorkCompletion { id, qpn, kind, status, length, immediate, invalidated, source_qp, solicited }))
    }
}

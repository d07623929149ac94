//! Completion queues.

use super::{Driver, DriverError, error::log2, queue::Receives};
use roce_layout::{Completion, CompletionKind, Field, RING_ALIGN, Status, reg};

const MAX_CQS: usize = 1024;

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
}

pub(super) struct CompletionRing {
    address: u64,
    pub slots: u32,
    /// The slots of the work queues that complete here.
    pub promised: u32,
    polled: u64,
}

impl Driver {
    pub fn create_cq(&mut self, slots: u32) -> Result<Cq, DriverError> {
        let log = log2("the size of a completion queue", slots, 16..=1 << 23)?;
        if self.cqs.len() == MAX_CQS {
            return Err(DriverError::Exhausted("completion queue"));
        }
        let cq = Cq(self.cqs.len() as u16);
        let address = self.space.allocate_writable((Completion::BYTES as u64) << log, RING_ALIGN);
        self.cqs.push(CompletionRing { address, slots, promised: 0, polled: 0 });
        self.write_register(reg::CQ_LOG, log.into());
        self.write_register(reg::CQ_RING, address as u32);
        self.write_register(reg::CQ_RING + 4, (address >> 32) as u32);
        self.write_register(reg::CQ_INSTALL, cq.0.into());
        Ok(cq)
    }

    /// The next completion, if there is one. It frees its work request's slot, and those before it
    /// unless the queue is shared.
    pub fn poll(&mut self, cq: Cq) -> Result<Option<WorkCompletion>, DriverError> {
        let ring = self.cqs.get_mut(usize::from(cq.0)).ok_or(DriverError::NoSuchCq(cq.0))?;
        let (lap, slot) = (ring.polled / u64::from(ring.slots), ring.polled % u64::from(ring.slots));
        let bytes: [u8; Completion::BYTES] = self.memory.read_array(ring.address + slot * Completion::BYTES as u64);
        let entry = Completion::unpack(&bytes);
        if entry.phase != lap.is_multiple_of(2) {
            return Ok(None);
        }
        ring.polled += 1;

        let Completion { qpn, kind, index, status, length, source_qp, .. } = entry;
        let bad = |cause| DriverError::BadCompletion { cq: cq.0, qpn, index, cause };
        if Field::first_difference(Completion::FIELDS, &entry.pack(), &bytes).is_some() {
            return Err(bad("with an undefined kind or status"));
        }
        let slot = self.qp_slot(qpn);
        let qp = self.qps.get_mut(&slot).filter(|qp| qp.qpn == qpn).ok_or_else(|| bad("but there is no such QP"))?;
        let is_send = kind == CompletionKind::SendQueue;
        if cq != if is_send { qp.send_cq } else { qp.receive_cq } {
            return Err(bad("which belongs in another queue"));
        }
        let id = match &mut qp.receives {
            _ if is_send => qp.sends.complete_through(index),
            Receives::Own(ring) => ring.complete_through(index),
            Receives::Shared(srq) => self.srqs[usize::from(srq.0)].ring.complete_alone(index),
        };
        let id = id.ok_or_else(|| bad("which is not outstanding"))?;
        let invalidated = entry.invalidated.then_some(entry.immediate);
        let immediate = entry.has_immediate.then_some(entry.immediate);
        Ok(Some(WorkCompletion { id, qpn, kind, status, length, immediate, invalidated, source_qp }))
    }
}

//! Carries out what the transport decided for each received packet, in order.

use super::{Access, Descriptor, KeyRequest, Ring};
use crate::HostMemory;
use roce_layout::{Completion, QpConfig, Settings, Status, WorkRequest};
use roce_transport::{Action, Delivery, Notice, syndrome};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug)]
pub struct PlacementJob {
    pub slot: u16,
    pub qpn: u32,
    pub delivery: Delivery,
    /// The packet's payload.
    pub bytes: u32,
    /// The descriptor that names the buffer, if the packet does not.
    pub descriptor_address: Option<u64>,
    /// The first job of a new QP, which owes nothing to its slot's past.
    first: bool,
    pd: u16,
    cq: u16,
    replies: Ring,
}

/// What a job does to host memory, in order. The completion and the notice wait for the writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placed {
    /// The verdict on the job, and the position of its key's address.
    pub position: Option<u64>,
    /// How much of the payload goes to that position: all or nothing.
    pub stored: u32,
    pub saved_read: Option<(u64, Descriptor)>,
    pub completion: Option<(u16, Completion)>,
    pub notice: Option<Notice>,
}

impl PlacementJob {
    pub(crate) fn new(slot: u16, config: &QpConfig, first: bool, delivery: Delivery, bytes: u16) -> Self {
        let descriptor_address = match delivery.action {
            Action::Receive { .. } => Some(Ring::receives(config).address(delivery.rq_head)),
            Action::ReadResponse { index, .. } => Some(Ring::sends(config).address(index)),
            _ => None,
        };
        let &QpConfig { qpn, pd, receive_cq: cq, .. } = config;
        Self {
            slot,
            qpn,
            delivery,
            bytes: bytes.into(),
            descriptor_address,
            first,
            pd,
            cq,
            replies: Ring::replies(config),
        }
    }

    pub fn key_request(&self, descriptor: &Descriptor) -> Option<KeyRequest> {
        let (key, va, span, access) = match self.delivery.action {
            Action::Nothing | Action::Refuse { .. } => return None,
            Action::Write { rkey, va, span } => (rkey, va, span, Access::RemoteWrite),
            Action::SaveRead { read, .. } => (read.rkey, read.va, read.length, Access::RemoteRead),
            Action::Receive { offset } | Action::ReadResponse { offset, .. } => {
                let work = WorkRequest::unpack(descriptor);
                (work.lkey, work.local_va.wrapping_add(offset.into()), self.bytes, Access::LocalWrite)
            }
        };
        Some(KeyRequest { key, pd: self.pd, va, span, access })
    }

    /// The position for the payload, or the notice that reports why there is none.
    fn judge(&self, descriptor: &Descriptor, memory: &HostMemory, settings: &Settings) -> Result<u64, Notice> {
        let delivery = &self.delivery;
        let position = self.key_request(descriptor).map_or(Some(0), |request| request.check(memory, settings));
        let buffer = u64::from(WorkRequest::unpack(descriptor).length);
        let end = |offset: u32| u64::from(offset) + u64::from(self.bytes);
        match delivery.action {
            Action::Refuse { status } => Err(delivery.refused(syndrome::INVALID_REQUEST, status)),
            Action::Receive { offset } if end(offset) > buffer => {
                Err(delivery.refused(syndrome::INVALID_REQUEST, Status::LocLenErr))
            }
            Action::Receive { .. } => position.ok_or(delivery.refused(syndrome::REMOTE_OPERATION, Status::LocProtErr)),
            Action::ReadResponse { offset, last, .. } if end(offset) > buffer || last != (end(offset) == buffer) => {
                Err(delivery.misplaced(Status::LocLenErr))
            }
            Action::ReadResponse { .. } => position.ok_or(delivery.misplaced(Status::LocProtErr)),
            Action::Nothing | Action::Write { .. } | Action::SaveRead { .. } => {
                let status = if delivery.receipt.is_some() { Status::LocAccessErr } else { Status::Success };
                position.ok_or(delivery.refused(syndrome::REMOTE_ACCESS, status))
            }
        }
    }
}

/// Remembers which QPs have failed, since the commit stage has by then accepted their later packets.
#[derive(Default)]
pub struct Placement {
    failed: FxHashSet<u16>,
}

impl Placement {
    pub fn place(
        &mut self,
        job: &PlacementJob,
        descriptor: &Descriptor,
        memory: &HostMemory,
        settings: &Settings,
    ) -> Placed {
        let delivery = &job.delivery;
        if job.first {
            self.failed.remove(&job.slot);
        }
        if self.failed.contains(&job.slot) {
            return Placed { notice: delivery.notice.filter(|&notice| notice == Notice::Drained), ..Placed::default() };
        }
        let position = match job.judge(descriptor, memory, settings) {
            Ok(position) => position,
            Err(failure) => {
                self.failed.insert(job.slot);
                return Placed { notice: Some(failure), ..Placed::default() };
            }
        };
        let (stored, saved_read) = match delivery.action {
            Action::Nothing | Action::Refuse { .. } => (0, None),
            Action::SaveRead { index, read } => (0, Some((job.replies.address(index), read.pack()))),
            Action::Write { .. } | Action::Receive { .. } | Action::ReadResponse { .. } => (job.bytes, None),
        };
        let completion = delivery.receipt.map(|receipt| Completion {
            qpn: job.qpn,
            kind: receipt.kind,
            index: delivery.rq_head,
            has_immediate: receipt.immediate.is_some(),
            length: receipt.length,
            immediate: receipt.immediate.unwrap_or(0),
            ..Completion::default()
        });
        let completion = completion.map(|completion| (job.cq, completion));
        Placed { position: Some(position), stored, saved_read, completion, notice: delivery.notice }
    }
}

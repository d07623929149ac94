//! Carries out what the transport decided for each received packet, in order.

use super::{Access, Descriptor, KeyRequest, Ring, Serial};
use crate::HostMemory;
use roce_layout::{
    Completion, CompletionKind, Encapsulation, ParsedFrame, QpConfig, ReplyKind, SavedAtomic, SavedRead, Service,
    Settings, Status, WorkOpcode, WorkRequest,
};
use roce_transport::{ATOMIC_BYTES, Acknowledge, Action, Delivery, NETWORK_HEADER_BYTES, Notice, syndrome};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug)]
pub struct PlacementJob {
    pub slot: u16,
    pub qpn: u32,
    pub delivery: Delivery,
    /// The descriptor that names the buffer, if the packet does not.
    pub descriptor_address: Option<u64>,
    payload: Store,
    network_header: Store,
    /// The first job of a new QP, which owes nothing to its slot's past.
    first: bool,
    service: Service,
    pd: u16,
    cq: u16,
    replies: Ring,
}

/// Bytes of a frame, and their position in the page table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Store {
    pub from: usize,
    pub bytes: u32,
    pub position: u64,
}

/// What a job does to host memory, in order. The completion and the notice wait for the writes.
#[derive(Clone, Debug, Default)]
pub struct Placed {
    /// The verdict on the job, and the position of its key's address.
    pub position: Option<u64>,
    pub serial: Serial,
    pub stores: [Store; 2],
    pub saved_read: Option<(u64, Descriptor)>,
    pub completion: Option<(u16, Completion)>,
    pub notice: Option<Notice>,
}

/// Why a job cannot go ahead: what that means to the receive that it holds, and to its QP.
struct Failure {
    status: Status,
    notice: Option<Notice>,
}

impl PlacementJob {
    pub(crate) fn new(slot: u16, config: &QpConfig, first: bool, delivery: Delivery, packet: &ParsedFrame) -> Self {
        let descriptor_address = match delivery.action {
            Action::Receive { .. } | Action::Datagram => {
                delivery.receive.map(|index| Ring::receives(config).address(index))
            }
            Action::ReadResponse { index, .. } | Action::AtomicResponse { index, .. } => {
                Some(Ring::sends(config).address(index))
            }
            _ => None,
        };
        let payload = Store { from: packet.payload_offset.into(), bytes: packet.payload_length.into(), position: 0 };
        // An IPv4 header fills the second half of the area.
        let bytes = if packet.encapsulation == Encapsulation::Ipv4 { 20 } else { NETWORK_HEADER_BYTES };
        let network_header = Store {
            from: if packet.has_vlan { 18 } else { 14 },
            bytes,
            position: (NETWORK_HEADER_BYTES - bytes).into(),
        };
        let &QpConfig { qpn, service, pd, receive_cq: cq, .. } = config;
        Self {
            slot,
            qpn,
            delivery,
            descriptor_address,
            payload,
            network_header,
            first,
            service,
            pd,
            cq,
            replies: Ring::replies(config),
        }
    }

    pub fn key_request(&self, descriptor: &Descriptor) -> Option<KeyRequest> {
        let local = |offset: u32, span| {
            let work = WorkRequest::unpack(descriptor);
            (work.lkey, work.local_va.wrapping_add(offset.into()), span, Access::LocalWrite)
        };
        let (key, va, span, access) = match self.delivery.action {
            Action::Nothing | Action::Refuse | Action::ReplayAtomic { .. } => return None,
            Action::Write { rkey, va, length, .. } => (rkey, va, length, Access::RemoteWrite),
            Action::SaveRead { read, .. } => (read.rkey, read.va, read.length, Access::RemoteRead),
            Action::Atomic { read, .. } => (read.rkey, read.va, ATOMIC_BYTES, Access::RemoteAtomic),
            Action::Receive { offset } | Action::ReadResponse { offset, .. } => local(offset, self.payload.bytes),
            Action::Datagram => local(0, NETWORK_HEADER_BYTES + self.payload.bytes),
            Action::AtomicResponse { .. } => local(0, ATOMIC_BYTES),
        };
        Some(KeyRequest { key, pd: self.pd, va, span, access })
    }

    /// The position of the key's address, if the job may go ahead.
    fn judge(&self, descriptor: &Descriptor, memory: &HostMemory, settings: &Settings) -> Result<u64, Failure> {
        let Delivery { action, psn, msn, receive, .. } = self.delivery;
        let refused = |syndrome, status| Failure {
            status,
            notice: Some(Notice::Refused { nak: Acknowledge { syndrome, psn, msn }, reported: receive.is_some() }),
        };
        let misplaced =
            |status| Failure { status: Status::WrFlushErr, notice: Some(Notice::Misplaced { psn, status }) };
        let dropped = |status| Failure { status, notice: None };
        let position = self.key_request(descriptor).map_or(Some(0), |request| request.check(memory, settings));
        let work = WorkRequest::unpack(descriptor);
        let (opcode, room) = (WorkOpcode::from_code(work.opcode), u64::from(work.length));
        let end = |offset: u32| u64::from(offset) + u64::from(self.payload.bytes);
        match action {
            Action::Refuse => Err(refused(syndrome::INVALID_REQUEST, Status::RemInvReqErr)),
            Action::Receive { offset } if end(offset) > room => {
                Err(refused(syndrome::INVALID_REQUEST, Status::LocLenErr))
            }
            Action::Datagram if end(NETWORK_HEADER_BYTES) > room => Err(dropped(Status::LocLenErr)),
            Action::Receive { .. } | Action::Datagram => {
                position.ok_or(refused(syndrome::REMOTE_OPERATION, Status::LocProtErr))
            }
            Action::ReadResponse { .. } if opcode != Some(WorkOpcode::Read) => Err(misplaced(Status::BadRespErr)),
            Action::AtomicResponse { .. } if opcode == Some(WorkOpcode::Read) => Err(misplaced(Status::BadRespErr)),
            Action::ReadResponse { offset, last, .. } if end(offset) > room || last != (end(offset) == room) => {
                Err(misplaced(Status::LocLenErr))
            }
            Action::ReadResponse { .. } | Action::AtomicResponse { .. } => {
                position.ok_or(misplaced(Status::LocProtErr))
            }
            _ if self.service == Service::Rc => position.ok_or(refused(syndrome::REMOTE_ACCESS, Status::LocAccessErr)),
            _ => position.ok_or(dropped(Status::LocAccessErr)),
        }
    }

    fn failed_receive(&self, status: Status) -> Option<(u16, Completion)> {
        let index = self.delivery.receive?;
        Some((
            self.cq,
            Completion { qpn: self.qpn, kind: CompletionKind::Receive, index, status, ..Completion::default() },
        ))
    }

    fn carry_out(&self, position: u64, memory: &HostMemory, settings: &Settings) -> Placed {
        let mut placed = Placed { position: Some(position), notice: self.delivery.notice, ..Placed::default() };
        let at = |store: Store, offset: u32| Store { position: position + store.position + u64::from(offset), ..store };
        let saved = |index, read: SavedRead| Some((self.replies.address(index), read.pack()));
        let result = |read: SavedRead, original: Option<u64>| {
            let kind = if original.is_some() { ReplyKind::Atomic } else { ReplyKind::Void };
            SavedRead { kind, va: original.unwrap_or(0), ..read }
        };
        match self.delivery.action {
            Action::Nothing | Action::Refuse => {}
            Action::Write { offset, .. } => placed.stores[1] = at(self.payload, offset),
            Action::Receive { .. } | Action::ReadResponse { .. } => placed.stores[1] = at(self.payload, 0),
            Action::Datagram => placed.stores = [at(self.network_header, 0), at(self.payload, NETWORK_HEADER_BYTES)],
            Action::SaveRead { index, read } => placed.saved_read = saved(index, read),
            Action::Atomic { index, read, result: slot, operand, compare } => {
                let original = placed.serial.execute(position, operand, compare, memory, settings);
                placed.serial.save(self.replies.result_address(slot), SavedAtomic { psn: read.psn, original });
                placed.saved_read = saved(index, result(read, Some(original)));
            }
            Action::ReplayAtomic { index, read, results, saved: count } => {
                let newest_first = (1..=count).map(|age| self.replies.result_address(results.wrapping_sub(age)));
                placed.saved_read = saved(index, result(read, placed.serial.recall(read.psn, newest_first, memory)));
            }
            Action::AtomicResponse { original, .. } => placed.serial.store(position, original, memory, settings),
        }
        if let Some((receipt, index)) = self.delivery.receipt.zip(self.delivery.receive) {
            let invalidated =
                receipt.invalidate.filter(|&key| placed.serial.invalidate(key, self.pd, memory, settings));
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
        placed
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
            let completion = job.failed_receive(Status::WrFlushErr).filter(|_| delivery.claims);
            return Placed {
                completion,
                notice: delivery.notice.filter(|&notice| notice == Notice::Drained),
                ..Placed::default()
            };
        }
        match job.judge(descriptor, memory, settings) {
            Ok(position) => job.carry_out(position, memory, settings),
            Err(Failure { status, notice }) => {
                self.failed.extend(notice.map(|_| job.slot));
                let completion = job.failed_receive(status).filter(|_| notice.is_some() || delivery.receipt.is_some());
                Placed { completion, notice, ..Placed::default() }
            }
        }
    }
}

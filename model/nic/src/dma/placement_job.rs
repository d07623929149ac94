//! What placement is to do for one packet, and how that is cut into parts that each need one key.

use super::{Access, KeyRequest, Ring, buffers};
use roce_layout::{Encapsulation, ParsedFrame, QpConfig, Service};
use roce_transport::{ATOMIC_BYTES, Action, Delivery, NETWORK_HEADER_BYTES};

#[derive(Clone, Copy, Debug)]
pub struct PlacementJob {
    pub slot: u16,
    pub qpn: u32,
    pub delivery: Delivery,
    /// The address and size of the ring slot that names the buffer, if the packet does not.
    pub descriptor: Option<(u64, usize)>,
    pub(super) payload: Run,
    network_header: Run,
    /// The first job of a new QP, which owes nothing to its slot's past.
    pub(super) first: bool,
    pub(super) service: Service,
    pub(super) pd: u16,
    pub(super) cq: u16,
    pub(super) replies: Ring,
}

/// Bytes of the frame, and how far into a buffer they go.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub from: usize,
    pub bytes: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Part {
    pub key: Option<KeyRequest>,
    /// It ends its job.
    pub last: bool,
    /// Its offset counts from the key's address.
    pub(super) run: Run,
    /// The list is unsound, which shows at its end.
    pub(super) bad_list: bool,
}

impl PlacementJob {
    pub(crate) fn new(slot: u16, config: &QpConfig, first: bool, delivery: Delivery, packet: &ParsedFrame) -> Self {
        let (receive, sends) = (delivery.receive.map(|index| (Ring::receives(config), index)), Ring::sends(config));
        let (place, offset) = match delivery.action {
            Action::Write { offset, .. } => (None, offset),
            Action::Receive { offset } => (receive, offset),
            Action::Datagram => (receive, NETWORK_HEADER_BYTES),
            Action::ReadResponse { index, offset, .. } => (Some((sends, index)), offset),
            Action::AtomicResponse { index, .. } => (Some((sends, index)), 0),
            _ => (None, 0),
        };
        // An IPv4 header fills the second half of the area.
        let bytes = if packet.encapsulation == Encapsulation::Ipv4 { 20 } else { NETWORK_HEADER_BYTES };
        let from = if packet.has_vlan { 18 } else { 14 };
        Self {
            slot,
            qpn: config.qpn,
            delivery,
            descriptor: place.map(|(ring, index)| (ring.address(index), ring.slot_bytes())),
            payload: Run { from: packet.payload_offset.into(), bytes: packet.payload_length.into(), offset },
            network_header: Run { from, bytes, offset: NETWORK_HEADER_BYTES - bytes },
            first,
            service: config.service,
            pd: config.pd,
            cq: if matches!(delivery.action, Action::Local { .. }) { config.send_cq } else { config.receive_cq },
            replies: Ring::replies(config),
        }
    }

    /// `slot` is what `descriptor` names.
    pub fn parts(&self, slot: &[u8]) -> impl Iterator<Item = Part> {
        let mut ended = false;
        (0..).map_while(move |number| (!ended).then(|| self.part(slot, number)).inspect(|part| ended = part.last))
    }

    fn part(&self, slot: &[u8], number: usize) -> Part {
        let whole = |key, va, span, access, run| {
            let key = Some(KeyRequest { key, pd: self.pd, va, span, access });
            Part { key, last: true, run, bad_list: false }
        };
        match self.delivery.action {
            Action::Write { rkey, va, length, .. } => whole(rkey, va, length, Access::RemoteWrite, self.payload),
            Action::SaveRead { read, .. } => whole(read.rkey, read.va, read.length, Access::RemoteRead, Run::default()),
            Action::Atomic { read, .. } => {
                whole(read.rkey, read.va, ATOMIC_BYTES, Access::RemoteAtomic, Run::default())
            }
            Action::Receive { .. } | Action::ReadResponse { .. } => self.scatter(&[self.payload], slot, number),
            Action::Datagram => self.scatter(&[self.network_header, self.payload], slot, number),
            Action::AtomicResponse { .. } => {
                let result = Run { bytes: ATOMIC_BYTES, ..Run::default() };
                // An atomic has no list, so one that is found belongs to a READ, and only its end is judged.
                Part { run: Run::default(), ..self.scatter(&[result], slot, usize::MAX) }
            }
            _ => Part { last: true, ..Part::default() },
        }
    }

    /// Each run makes a part with each buffer that it overlaps. The last of both make one in any case.
    fn scatter(&self, runs: &[Run], slot: &[u8], mut number: usize) -> Part {
        let (list, is_sound) = buffers(slot);
        let (mut list, mut start) = (list.peekable(), 0);
        loop {
            let sge = list.next().expect("the last buffer ends the search");
            for (at, run) in runs.iter().enumerate() {
                let from = start.max(u64::from(run.offset));
                let to = (start + u64::from(sge.length)).min(u64::from(run.offset) + u64::from(run.bytes));
                let (bytes, last) = (to.saturating_sub(from) as u32, at + 1 == runs.len() && list.peek().is_none());
                if last || (bytes > 0 && number == 0) {
                    let (key, va) = (sge.lkey, sge.va.wrapping_add(from - start));
                    return Part {
                        key: Some(KeyRequest { key, pd: self.pd, va, span: bytes, access: Access::LocalWrite }),
                        last,
                        run: Run { from: run.from + (from - u64::from(run.offset)) as usize, bytes, offset: 0 },
                        bad_list: last && !is_sound,
                    };
                }
                number -= usize::from(bytes > 0);
            }
            start += u64::from(sge.length);
        }
    }
}

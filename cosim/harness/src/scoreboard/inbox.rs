//! Receives that are posted for no message in particular: those of a shared queue, or of a UC or UD QP.

use super::{BACKGROUND, Buffer, Contents, Hosts, Message, Order, Pattern};
use crate::scenario::QpGroup;
use roce_layout::{Encapsulation, Gid};
use std::collections::VecDeque;

pub(crate) struct Inbox {
    pub(super) region: Buffer,
    slots: u64,
    /// The length of every receive.
    bytes: u32,
    pub(super) is_shared: bool,
    /// A message may be abandoned, and leave some of its bytes in a receive.
    may_be_dirty: bool,
    /// The `id` of the oldest receive that has not completed.
    first_id: u64,
    /// The order of each one from there on, until it has.
    posted: VecDeque<Option<Order>>,
}

impl Inbox {
    pub fn new(region: Buffer, slots: u64, bytes: u32, is_shared: bool, may_be_dirty: bool) -> Self {
        Self { region, slots, bytes, is_shared, may_be_dirty, first_id: 0, posted: VecDeque::new() }
    }

    /// The `id` and buffer of another receive, if the ring has room.
    pub fn stock(&mut self, order: impl FnOnce(u32) -> Order) -> Option<(u64, Buffer, Order)> {
        let held = self.posted.len() as u64;
        (held < self.slots).then(|| {
            let order = order(self.bytes);
            self.posted.push_back(Some(order.clone()));
            (self.first_id + held, self.buffer(self.first_id + held), order)
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.posted.is_empty()
    }

    fn buffer(&self, id: u64) -> Buffer {
        self.region.part(id % self.slots * QpGroup::receive_stride(self.bytes.into()), self.bytes)
    }

    /// Whether receive `id` holds `message`, and nothing else.
    pub(super) fn check(&self, id: u64, message: &Message, hosts: &Hosts, pattern: &Pattern) -> Result<(), String> {
        let (buffer, side) = (self.buffer(id), self.region.side);
        // The bytes of a WRITE go to its own target.
        let (start, length) = (message.header_bytes(), if message.target.is_some() { 0 } else { message.length });
        let rest = self.bytes.checked_sub(start + length).ok_or("it does not fit its receive")?;
        let order = self.posted[(id - self.first_id) as usize].as_ref().ok_or("its receive has completed before")?;
        let part = |run: std::ops::Range<u32>| buffer.part(run.start.into(), run.len() as u32);
        message.check_bytes((buffer, order, start..start + length), hosts[side], pattern, Contents::Exactly)?;
        if let Some(index) = message.gid_index {
            let [from, to] = [1 - side, side].map(|side| hosts[side].settings().gids.0[usize::from(index)]);
            let mut header = [0; _];
            for (offset, run) in order.runs(0..start) {
                part(run.clone()).read_into(hosts[side], &mut header[offset as usize..][..run.len()]);
            }
            check_header(header, message, from, message.group.unwrap_or(to.address()))?;
        }
        let mut rest = order.runs(self.bytes - if self.may_be_dirty { 0 } else { rest }..self.bytes);
        let checked = rest.try_for_each(|(_, run)| part(run).check(hosts[side], Contents::Untouched));
        checked.map_err(|cause| format!("past its end, {cause}"))
    }

    /// Wipes a receive that has completed.
    pub(super) fn release(&mut self, id: u64, is_unruly: bool, hosts: &mut Hosts) -> Result<(), String> {
        if !self.is_shared && id != self.first_id {
            return Err(format!("receive {id} completes before receive {}", self.first_id));
        }
        let buffer = self.buffer(id);
        // A garbled receive may name any part of the region.
        if !is_unruly {
            buffer.check_guards(hosts[buffer.side]).map_err(|cause| format!("receive {id} completes, but {cause}"))?;
        }
        buffer.wipe(hosts[buffer.side]);
        self.posted[(id - self.first_id) as usize] = None;
        while self.posted.pop_front_if(|order| order.is_none()).is_some() {
            self.first_id += 1;
        }
        Ok(())
    }

    pub(super) fn finish(&self, hosts: &mut Hosts) -> Result<(), String> {
        if self.may_be_dirty {
            (0..self.slots).for_each(|id| self.buffer(id).wipe(hosts[self.region.side]));
        } else if self.posted.iter().any(Option::is_none) {
            return Err(format!("shared receive {} never completed, though a later one did", self.first_id));
        }
        Ok(())
    }
}

/// Checks what an application reads of a datagram's network header: its kind, its length and both addresses.
fn check_header(
    actual: [u8; QpGroup::DATAGRAM_HEADER as usize],
    message: &Message,
    from: Gid,
    to: u128,
) -> Result<(), String> {
    const UDP: u8 = 17;
    const BTH: u8 = 0x1b;
    // The BTH, the DETH and the ICRC take 24 bytes.
    let transport = (24 + message.immediate.map_or(0, |_| 4) + message.length.next_multiple_of(4)) as u16;
    let (source, dest) = (from.address().to_be_bytes(), to.to_be_bytes());
    let mut expected = actual;
    let mut expect = |at: usize, bytes: &[u8]| expected[at..][..bytes.len()].copy_from_slice(bytes);
    if from.encapsulation == Encapsulation::Ipv4 {
        expect(0, &[BACKGROUND; 20]);
        expect(20, &[0x45]);
        expect(22, &(20 + 8 + transport).to_be_bytes());
        expect(29, &[UDP]);
        expect(32, &source[12..]);
        expect(36, &dest[12..]);
    } else {
        let (next, length) =
            if from.encapsulation == Encapsulation::Ipv6 { (UDP, 8 + transport) } else { (BTH, transport) };
        expect(0, &[0x60 | actual[0] & 0xf]);
        expect(4, &length.to_be_bytes());
        expect(6, &[next]);
        expect(8, &source);
        expect(24, &dest);
    }
    if expected == actual {
        return Ok(());
    }
    Err(format!("its network header differs\n  expected {expected:02x?}\n  actual   {actual:02x?}"))
}

//! Keeps the inboxes stocked: every receive that completes is replaced.

use super::Workload;
use super::meddling::garble;
use crate::scenario::QpGroup;
use crate::scoreboard::{Buffer, Hosts, Inbox, Order};
use rand::RngExt;
use roce_layout::{Status, WorkRequest};
use roce_nic::driver::{Access, DriverError, Srq, Work};
use std::cmp::Reverse;

/// What posts to one inbox.
pub(super) struct Supply<'a> {
    group: &'a QpGroup,
    side: usize,
    queue: Queue,
    /// Receives that wait for room in the ring.
    owed: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Queue {
    Own { qpn: u32 },
    Shared(Srq),
}

impl<'a> Workload<'a> {
    /// Gives the number of a new, full inbox.
    pub(super) fn add_inbox(
        &mut self,
        group: &'a QpGroup,
        side: usize,
        queue: Queue,
        pd: u16,
        hosts: &mut Hosts,
    ) -> Result<usize, DriverError> {
        let (slots, bytes) = (group.receive_slots(), group.receive_bytes(side));
        let access = Access { local_write: true, ..Access::default() };
        let attributes = self.place_region(slots * QpGroup::receive_stride(bytes), 1, pd, access);
        let region = Buffer::whole(side, hosts[side].register_region(attributes)?);
        let (is_shared, may_be_dirty) = (group.srq_slots.is_some(), self.scenario.may_abandon(group));
        let inbox = self.scoreboard.add_inbox(Inbox::new(region, slots, bytes as u32, is_shared, may_be_dirty), hosts);
        self.supplies.push(Supply { group, side, queue, owed: 0 });
        self.refill(inbox, slots, hosts)?;
        Ok(inbox)
    }

    /// Plans to replace a receive of `stream`, unless its QP would only flush that too.
    pub(super) fn plan_refill(&mut self, now: u64, stream: usize, status: Status) {
        let Some(inbox) = self.scoreboard.stream(stream).inbox else { return };
        let group = self.group_of(stream).config;
        if status != Status::WrFlushErr || group.srq_slots.is_some() {
            self.refills.push(Reverse((now + group.refill_delay.draw(&mut self.rng) * self.stretch, inbox)));
        }
    }

    pub(super) fn refill(&mut self, inbox: usize, count: u64, hosts: &mut Hosts) -> Result<(), DriverError> {
        let supply = &mut self.supplies[inbox];
        if matches!(supply.queue, Queue::Own { qpn } if self.scoreboard.is_closing(supply.side, qpn)) {
            return Ok(());
        }
        supply.owed += count;
        self.receives.clear();
        let (most, rng) = (supply.group.max_sge(), &mut self.rng);
        let mut order = |bytes| {
            if most > 0 { Order::draw(bytes, rng.random_range(0..=most.into()), true, rng) } else { Order::default() }
        };
        while supply.owed > 0
            && let Some((id, buffer, order)) = self.scoreboard.stock(inbox, &mut order)
        {
            let (length, local_va, lkey) = (buffer.length, buffer.va, buffer.region.key);
            let work = Work { id, request: WorkRequest { length, local_va, lkey, ..WorkRequest::default() } };
            self.receives.push(order.list(local_va, lkey).map_or(Ok(work.into()), |list| work.with_list(&list))?);
            supply.owed -= 1;
        }
        self.receives.iter_mut().for_each(|receive| garble(&mut receive.work.request, supply.group, &mut self.rng));
        match supply.queue {
            Queue::Own { qpn } => hosts[supply.side].post_receive(qpn, &self.receives),
            Queue::Shared(srq) => hosts[supply.side].post_shared_receive(srq, &self.receives),
        }
    }
}

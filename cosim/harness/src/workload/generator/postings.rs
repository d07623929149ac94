//! Turns a message into work requests: with lists, inline, or between a registration and an invalidation.

use super::{Draft, Generator, Posting};
use crate::Random;
use crate::scenario::Mistake;
use crate::scoreboard::{Hosts, Message, Order};
use rand::RngExt;
use rand::seq::IteratorRandom;
use roce_layout::{PAGE_BYTES, Sge, WorkOpcode, WorkRequest};
use roce_nic::driver::{Access, DriverError, WideWork, Work};

/// `right_key` is the request's own, unless that is a mistake. Then only one buffer keeps it.
fn with_order(request: WorkRequest, order: &Order, right_key: u32, rng: &mut Random) -> Option<Vec<Sge>> {
    let mut list = order.list(request.local_va, right_key)?;
    if request.lkey != right_key {
        list.iter_mut().filter(|sge| sge.length > 0).choose(rng)?.lkey = request.lkey;
    }
    Some(list)
}

/// The buffer in the request itself is then wrong, so that a NIC which uses it shows.
fn widen(request: WorkRequest, list: Option<Vec<Sge>>) -> Result<WideWork, DriverError> {
    let Some(list) = list else { return Ok(Work { id: 0, request }.into()) };
    Work { id: 0, request: WorkRequest { lkey: !request.lkey, ..request } }.with_list(&list)
}

fn local(opcode: WorkOpcode, request: WorkRequest) -> Posting {
    let invalidates = (opcode == WorkOpcode::LocalInvalidate).then_some(request.rkey);
    let message = Message { opcode, invalidates, ..Message::default() };
    Posting { message, request: Work { id: 0, request }.into(), ..Posting::default() }
}

impl Generator<'_> {
    /// `keys` are the right ones for the request and its receive. The halves of a pair share their bytes' order.
    pub(super) fn make_postings(
        &mut self,
        mut draft: Draft,
        mut keys: [u32; 2],
        is_paired: bool,
        hosts: &mut Hosts,
        rng: &mut Random,
    ) -> Result<(), DriverError> {
        let (traffic, is_doomed) = (self.stages[0].traffic, draft.message.doom.is_some());
        let mistake = traffic.error.filter(|_| is_doomed);
        let mut by_chance = |chance| chance > 0.0 && !is_doomed && !is_paired && rng.random_bool(chance);
        let may_inline = !draft.message.fetches() && draft.request.length <= traffic.max_inline().into();
        let is_inline = may_inline && by_chance(traffic.inline);
        let mut invalidation = None;
        if !is_inline && (by_chance(traffic.register) || mistake.is_some_and(Mistake::registers)) {
            invalidation = self.register(&mut draft, mistake, hosts, rng)?;
            keys[0] = draft.request.lkey;
        }

        let Draft { mut message, request, receive, buffer } = draft;
        let mut order = |length, applies: bool| match traffic.sges.max() {
            1.. if applies => Order::draw(length, traffic.sges.draw(rng), !is_paired, rng),
            _ => Order::default(),
        };
        let own = order(request.length, !is_inline && message.atomic.is_none());
        let is_send = message.has_receive && message.opcode != WorkOpcode::WriteImmediate;
        let theirs = message.target.map_or_else(Order::default, |target| order(target.length, is_send));
        let mut receive_list = with_order(receive, &theirs, keys[1], rng);
        if let Some((list, target)) = receive_list.as_mut().zip(message.target)
            && list.len() < self.group.max_sge().into()
        {
            list.push(Sge {
                va: target.va + u64::from(target.length),
                lkey: keys[1],
                length: receive.length - target.length,
            });
        }
        let mut wide = widen(request, with_order(request, &own, keys[0], rng))?;
        if is_inline {
            let mut payload = vec![0; buffer.length as usize];
            buffer.read_into(hosts[buffer.side], &mut payload);
            wide = Work { id: 0, request: WorkRequest { lkey: !request.lkey, ..request } }.with_inline(&payload)?;
        }
        if mistake == Some(Mistake::BadList) {
            wide.work.request.length ^= 1;
        }
        (message.gather, message.scatter) = if message.fetches() { (theirs, own) } else { (own, theirs) };
        let withdraws = self.stages[0].spoilt.filter(|_| mistake.is_some_and(Mistake::deregisters));
        self.ready.push_back(Posting { message, request: wide, receive: widen(receive, receive_list)?, withdraws });
        self.ready.extend(invalidation);
        Ok(())
    }

    /// Registers the draft's buffer under a new key and address. Gives the invalidation that is to follow its use.
    fn register(
        &mut self,
        Draft { message, request, buffer, .. }: &mut Draft,
        mistake: Option<Mistake>,
        hosts: &mut Hosts,
        rng: &mut Random,
    ) -> Result<Option<Posting>, DriverError> {
        let regions = &mut self.stages[0].fast;
        regions.rotate_left(1);
        let access = Access { local_write: message.fetches(), ..Access::default() };
        let mut work = hosts[buffer.side].prepare_registration(
            &mut regions[0],
            &buffer.region,
            buffer.va,
            buffer.length,
            access,
        )?;
        work.remote_va = rng.random_range(0..1 << 51) * PAGE_BYTES + work.remote_va % PAGE_BYTES;
        (request.lkey, request.local_va) = (work.rkey, work.remote_va);

        let invalidation = local(WorkOpcode::LocalInvalidate, regions[0].invalidation());
        let mut registration = local(WorkOpcode::FastRegister, work);
        if mistake == Some(Mistake::BadRegistration) {
            let work = &mut registration.request.work.request;
            if rng.random() {
                work.length = u32::MAX
            } else {
                work.rkey = buffer.region.key
            };
            registration.message.doom = message.doom.take();
        }
        self.ready.push_back(registration);
        if mistake == Some(Mistake::InvalidatedLkey) {
            self.ready.push_back(invalidation);
            return Ok(None);
        }
        Ok(Some(invalidation))
    }
}

//! Messages from either side, with what they must do to both memories and both completion queues.

use crate::bench::Bench;
use crate::verbs::{Done, REGION_BYTES, Received, Verbs};
use crate::{Side, Step};
use rand::{Rng, RngExt};
use roce_layout::WorkOpcode::{self, *};
use roce_layout::{Service, Status};
use roce_nic::driver::Work;
use std::net::IpAddr;
use std::ops::Range;

const NETWORK_HEADER: usize = 40;

/// A message that is ready to post.
pub(crate) struct Message {
    pub work: Work,
    opcode: WorkOpcode,
    local: Range<usize>,
    /// Its buffer on the other side, with a datagram's network header.
    pub remote: Range<usize>,
}

pub(crate) struct Traffic<'a, 'b> {
    pub bench: &'a mut Bench<'b>,
    pub verbs: Verbs,
    /// What each side's region must hold, and how much of it is spoken for.
    memories: [Vec<u8>; 2],
    used: [usize; 2],
    /// Where each side has a network header, whose length says its datagram's.
    headers: [Vec<Range<usize>>; 2],
    last_id: u64,
}

impl<'a, 'b> Traffic<'a, 'b> {
    /// Connects the two sides, plays, and compares every byte of both memories.
    pub fn play(bench: &'a mut Bench<'b>, play: impl FnOnce(&mut Self) -> Step) -> Step {
        let (verbs, mut memories) = (Verbs::connect(bench)?, [(); 2].map(|()| vec![0; REGION_BYTES as usize]));
        for (side, memory) in std::iter::zip(Side::BOTH, &mut memories) {
            bench.rng.fill_bytes(memory);
            verbs.store(bench, side, memory)?;
        }
        let mut traffic = Self { bench, verbs, memories, used: [0; 2], headers: Default::default(), last_id: 0 };
        play(&mut traffic)?;
        traffic.bench.settle()?;
        Side::BOTH.into_iter().try_for_each(|side| traffic.compare(side))
    }

    fn compare(&mut self, side: Side) -> Step {
        let surplus = self.verbs.poll(self.bench, side)?;
        self.bench.require(surplus.is_empty(), || format!("{side} has completions too many: {surplus:?}"))?;
        let (actual, expected) = (self.verbs.load(self.bench, side)?, &mut self.memories[side as usize]);
        let network = self.bench.case.network;
        let addresses = [side.other(), side].map(|side| match network.address(side) {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        for header in &self.headers[side as usize] {
            let seen = actual.get(header.clone()).unwrap_or_default();
            self.bench.require(seen.ends_with(&addresses.concat()), || {
                format!("a datagram's network header on {side} lacks its addresses: {seen:02x?}")
            })?;
            expected[header.clone()].copy_from_slice(seen);
        }
        let Some(at) = (0..expected.len()).find(|&at| actual.get(at) != Some(&expected[at])) else { return Ok(()) };
        let [expected, actual] = [&*expected, &actual].map(|bytes| Vec::from_iter(bytes.iter().skip(at).take(8)));
        Err(self.bench.failure(format!(
            "the memory of {side} differs at offset {at}\n  expected {expected:02x?}\n  seen     {actual:02x?}"
        )))
    }

    fn allocate(&mut self, side: Side, length: usize, align: usize) -> Range<usize> {
        let start = (self.used[side as usize] + self.bench.rng.random_range(1..64)).next_multiple_of(align);
        self.used[side as usize] = start + length;
        start..start + length
    }

    pub fn message(&mut self, from: Side, opcode: WorkOpcode, length: u32) -> Message {
        let (to, align) = (from.other(), if matches!(opcode, CompareSwap | FetchAdd) { 8 } else { 1 });
        let header = if self.bench.case.service == Service::Ud { NETWORK_HEADER } else { 0 };
        let (local, remote) =
            (self.allocate(from, length as usize, align), self.allocate(to, header + length as usize, align));
        self.last_id += 1;
        let mut work = self.verbs.work(from, self.last_id, opcode, local.start as u64, length);
        let (request, end, rng) = (&mut work.request, self.verbs.ends[to as usize], &mut self.bench.rng);
        (request.remote_va, request.rkey) = (end.va + remote.start as u64, end.key);
        (request.immediate, request.operand, request.compare) = (rng.random(), rng.random(), rng.random());
        // Every other swap succeeds.
        if opcode == CompareSwap && work.id.is_multiple_of(2) {
            request.compare = self.word(to, &remote);
        }
        Message { work, opcode, local, remote }
    }

    fn word(&self, side: Side, place: &Range<usize>) -> u64 {
        u64::from_le_bytes(self.memories[side as usize][place.clone()].try_into().expect("an atomic has 8 bytes"))
    }

    pub fn post_receives(&mut self, from: Side, messages: &[Message]) -> Step {
        for message in messages.iter().filter(|it| !matches!(it.opcode, Write | Read | CompareSwap | FetchAdd)) {
            let room = if message.opcode == WriteImmediate { 0 } else { message.remote.len() as u32 };
            self.verbs.post_receive(self.bench, from.other(), message.work.id, message.remote.start as u64, room)?;
        }
        Ok(())
    }

    pub fn post(&mut self, from: Side, messages: &[Message]) -> Step {
        self.verbs.post(self.bench, from, &Vec::from_iter(messages.iter().map(|message| message.work)))
    }

    /// Each message's completion must have its status.
    pub fn expect(&mut self, side: Side, outcomes: &[(&Message, Status)]) -> Step {
        let done = outcomes.iter().map(|(message, status)| Done {
            id: message.work.id,
            status: *status as u8,
            received: None,
        });
        self.verbs.expect(self.bench, side, &Vec::from_iter(done))
    }

    /// All must succeed.
    pub fn complete(&mut self, from: Side, messages: &[Message]) -> Step {
        self.expect(from, &Vec::from_iter(messages.iter().map(|message| (message, Status::Success))))?;
        let received = Vec::from_iter(messages.iter().filter_map(|message| self.take_effect(from, message)));
        self.verbs.expect(self.bench, from.other(), &received)
    }

    pub fn exchange(&mut self, from: Side, batch: &[(WorkOpcode, u32)]) -> Step {
        let messages = Vec::from_iter(batch.iter().map(|&(opcode, length)| self.message(from, opcode, length)));
        self.post_receives(from, &messages)?;
        self.post(from, &messages)?;
        self.complete(from, &messages)
    }

    /// Gives the completion of the receive that it takes, if any.
    fn take_effect(&mut self, from: Side, Message { work, opcode, local, remote }: &Message) -> Option<Done> {
        let (request, to) = (&work.request, from.other());
        let payload = remote.end - local.len()..remote.end;
        let changed = match opcode {
            FetchAdd => Some(self.word(to, remote).wrapping_add(request.operand)),
            CompareSwap => (self.word(to, remote) == request.compare).then_some(request.operand),
            _ => None,
        };
        let [near, far] = self.memories.get_disjoint_mut([from as usize, to as usize]).expect("they are two sides");
        if matches!(opcode, Read | CompareSwap | FetchAdd) {
            near[local.clone()].copy_from_slice(&far[payload.clone()]);
            changed.inspect(|word| far[payload].copy_from_slice(&word.to_le_bytes()));
            return None;
        }
        far[payload.clone()].copy_from_slice(&near[local.clone()]);
        let is_datagram = payload.start > remote.start;
        self.headers[to as usize].extend(is_datagram.then_some(remote.start..payload.start));
        let received = Received {
            is_write: *opcode == WriteImmediate,
            length: remote.len() as u32,
            immediate: matches!(opcode, WriteImmediate | SendImmediate).then_some(request.immediate),
            invalidated: (*opcode == SendInvalidate).then_some(request.immediate),
            source_qp: is_datagram.then_some(self.verbs.ends[from as usize].qpn),
        };
        (*opcode != Write).then_some(Done { id: work.id, status: 0, received: Some(received) })
    }
}

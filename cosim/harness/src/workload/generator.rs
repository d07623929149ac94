//! Makes up the messages of one send queue, one at a time.

mod mistake;
mod postings;

use crate::Random;
use crate::scenario::{Op, QpGroup, Service, Traffic};
use crate::scoreboard::{Atomic, Buffer, Hosts, Message};
use rand::RngExt;
use roce_layout::{Encapsulation, WorkOpcode, WorkRequest};
use roce_nic::driver::{AddressHandle, DriverError, FastRegion, WideWork};
use roce_wire::MULTICAST_QPN;
use std::collections::VecDeque;
use std::rc::Rc;

/// A Q_Key with this bit in a work request stands for the QP's own.
const OWN_QKEY: u32 = 1 << 31;

/// One `[[qps.traffic]]` table, with the regions that its messages land in.
pub(super) struct Stage<'a> {
    pub traffic: &'a Traffic,
    pub local: Option<Buffer>,
    pub remote: Option<Buffer>,
    /// The peer's region that a mistaken message may not use.
    pub decoy: Option<Buffer>,
    /// The region of the first message that is to be deregistered, or to have a page that fails.
    pub spoilt: Option<Buffer>,
    /// The next to use is first.
    pub fast: VecDeque<FastRegion>,
    /// What its atomics work on, with the scoreboard's number for each. The whole group shares them.
    pub words: Rc<[(usize, Buffer)]>,
    /// The peer's keys that a SEND can still invalidate.
    pub victims: Vec<u32>,
    /// Keys that it cannot.
    pub immune: Vec<u32>,
}

/// A message, with one buffer on each side.
struct Draft {
    message: Message,
    request: WorkRequest,
    receive: WorkRequest,
    /// The poster's.
    buffer: Buffer,
}

/// A message, and what is posted for it. Their `id`s are still to be filled in.
#[derive(Default)]
pub(super) struct Posting {
    pub message: Message,
    pub request: WideWork,
    pub receive: WideWork,
    /// The region to deregister once the message has begun to arrive.
    pub withdraws: Option<Buffer>,
}

/// One side of a connection.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub side: usize,
    pub peer_qpn: u32,
    pub qkey: u32,
    pub mtu: u32,
    /// The regions that hold the pattern: ours, then the peer's.
    pub sources: [Buffer; 2],
    /// The IPv4 and the IPv6 group that its datagrams go to.
    pub multicast: Option<[u128; 2]>,
}

pub(super) struct Generator<'a> {
    /// Of its group.
    pub index: usize,
    group: &'a QpGroup,
    path: Path,
    stages: VecDeque<Stage<'a>>,
    /// Of this stage: operations finished, and work requests made.
    done: u64,
    made: u64,
    unsignalled: u64,
    /// The second half of a pair, with the target and the data of the first.
    follower: Option<(WorkOpcode, Buffer, usize)>,
    /// What our last atomic should leave, if nothing comes between.
    guess: u64,
    withholds_receives: bool,
    /// What is left of the latest message, and of the work requests around it.
    ready: VecDeque<Posting>,
}

impl<'a> Generator<'a> {
    pub fn new(index: usize, group: &'a QpGroup, path: Path, stages: VecDeque<Stage<'a>>) -> Self {
        let (done, made, unsignalled, follower, guess, withholds_receives, ready) = Default::default();
        Self { index, group, path, stages, done, made, unsignalled, follower, guess, withholds_receives, ready }
    }

    /// What the next message will come from, if there is one.
    pub fn traffic(&self) -> Option<&'a Traffic> {
        self.stages.front().map(|stage| stage.traffic)
    }

    pub fn starts_stage(&self) -> bool {
        self.made == 0
    }

    /// There must be `traffic` left.
    pub fn next(&mut self, hosts: &mut Hosts, rng: &mut Random) -> Result<Posting, DriverError> {
        let traffic = self.stages[0].traffic;
        if self.ready.is_empty() {
            self.make_message(traffic, hosts, rng)?;
        }
        let mut posting = self.ready.pop_front().expect("a message has a work request");
        // There may be 131,072 generators, so an idle one keeps no room.
        self.ready.shrink_to_fit();
        let is_last = self.done == traffic.count && self.ready.is_empty();
        // Buffers are freed only by completions, so one must come before they run out.
        posting.message.signalled |= is_last || self.unsignalled + 1 >= traffic.depth.min(traffic.signal_every);
        posting.request.work.request.signalled = posting.message.signalled;
        self.unsignalled = if posting.message.signalled { 0 } else { self.unsignalled + 1 };
        if is_last {
            self.stages.pop_front();
            (self.done, self.made) = (0, 0);
        }
        Ok(posting)
    }

    fn make_message(&mut self, traffic: &Traffic, hosts: &mut Hosts, rng: &mut Random) -> Result<(), DriverError> {
        let follower = self.follower.take();
        let is_prelude = self.made < traffic.prelude();
        let (opcode, next) = match follower {
            Some((opcode, ..)) => (opcode, None),
            None if is_prelude => [Op::Write, Op::SendInvalidate][self.made as usize].opcodes(),
            None => traffic.ops[rng.random_range(0..traffic.ops.len())].opcodes(),
        };
        let mut draft = self.transfer(opcode, follower.map(|(_, source, data)| (source, data)), rng);
        match opcode {
            WorkOpcode::CompareSwap | WorkOpcode::FetchAdd => self.make_atomic(&mut draft, hosts, rng),
            WorkOpcode::SendInvalidate => self.name_key(&mut draft, is_prelude, rng),
            _ if self.group.service == Service::Ud => self.address(&mut draft, hosts, rng),
            _ => {}
        }

        self.done += u64::from(next.is_none() && !is_prelude);
        draft.message.signalled = follower.is_some();
        let needs_fence = follower.is_some() && opcode != WorkOpcode::Read;
        draft.request.fence = needs_fence || traffic.fence > 0.0 && rng.random_bool(traffic.fence);
        draft.message.is_read_back = next.is_some();
        self.follower = next.zip(draft.message.target).map(|(opcode, target)| (opcode, target, draft.message.data));
        let keys = [draft.request.lkey, draft.receive.lkey];
        if traffic.fails() && self.made == traffic.prelude() {
            self.spoil(&mut draft, hosts, rng)?;
        }
        draft.message.has_receive &= !self.withholds_receives;
        self.made += 1;
        self.make_postings(draft, keys, follower.is_some() || next.is_some(), hosts, rng)
    }

    /// Chooses the buffers. `given` is the source and its data, if they are not to be drawn.
    fn transfer(&self, opcode: WorkOpcode, given: Option<(Buffer, usize)>, rng: &mut Random) -> Draft {
        use WorkOpcode::{CompareSwap, FetchAdd, Read, Send, SendImmediate, SendInvalidate, WriteImmediate};
        let (stage, traffic) = (&self.stages[0], self.stages[0].traffic);
        let is_atomic = matches!(opcode, CompareSwap | FetchAdd);
        let (fetches, is_send) = (is_atomic || opcode == Read, matches!(opcode, Send | SendImmediate | SendInvalidate));
        let length = match given {
            Some((source, _)) => source.length,
            None if is_atomic => 8,
            None => traffic.size.draw(rng) as u32,
        };
        let spoilt = stage.spoilt.filter(|_| self.made == 0);
        let (is_own, is_source) = traffic.spoilt_region().unwrap_or_default();
        let region = match () {
            () if spoilt.is_some() && !is_source && (is_own || !is_atomic) => spoilt,
            () if fetches => stage.local,
            () if is_send && self.group.has_inboxes() => None,
            () if !is_send && self.made < traffic.prelude() => stage.decoy,
            () => stage.remote,
        };
        let offset = self.made % traffic.slots(self.group.service) * traffic.slot_bytes();
        let slot = region.map(|region| region.part(offset, (traffic.slot_bytes() - Traffic::GUARD) as u32));
        let target = slot.map(|slot| place(slot, length, traffic.align.max(if is_atomic { 8 } else { 1 }), rng));
        let (source, data) = given.unwrap_or_else(|| {
            let region = spoilt.filter(|_| is_source).unwrap_or(self.path.sources[usize::from(fetches)]);
            let source = place(region, length, traffic.align, rng);
            (source, (source.va - source.region.va) as usize)
        });

        let other = target.unwrap_or(source);
        let (local, remote) = if fetches { (other, source) } else { (source, other) };
        let mut request = WorkRequest {
            opcode: opcode as u8,
            solicited: rng.random(),
            length,
            local_va: local.va,
            lkey: local.region.key,
            rkey: remote.region.key,
            remote_va: remote.va,
            immediate: rng.random(),
            ..WorkRequest::default()
        };
        // An empty message uses no key and no address.
        if length == 0 && rng.random() {
            (request.lkey, request.local_va, request.rkey, request.remote_va) = rng.random();
        }
        let spare = slot.map_or(0, |slot| (slot.va + u64::from(slot.length) - other.va) as u32 - length);
        let room = length + if rng.random() { rng.random_range(0..=spare) } else { 0 };
        let receive = WorkRequest { length: room, local_va: other.va, lkey: other.region.key, ..Default::default() };
        let message = Message {
            opcode,
            length,
            target,
            data,
            solicited: request.solicited,
            immediate: matches!(opcode, WriteImmediate | SendImmediate).then_some(request.immediate),
            has_receive: is_send || opcode == WriteImmediate,
            ..Message::default()
        };
        Draft { message, request, receive: if is_send { receive } else { WorkRequest::default() }, buffer: local }
    }

    fn make_atomic(&mut self, Draft { message, request, .. }: &mut Draft, hosts: &Hosts, rng: &mut Random) {
        let words = &self.stages[0].words;
        let (word, buffer) = words[rng.random_range(0..words.len())];
        let value = if rng.random() { self.guess } else { buffer.read_word(hosts[buffer.side]) };
        // A near miss shows a comparison that skips a bit.
        let compare = value ^ u64::from(rng.random_ratio(1, 4)) << rng.random_range(0..64);
        let swaps = message.opcode == WorkOpcode::CompareSwap;
        let atomic = Atomic { word, operand: rng.random(), compare: swaps.then_some(compare) };
        (request.rkey, request.remote_va) = (buffer.region.key, buffer.va);
        (request.operand, request.compare) = (atomic.operand, compare);
        (message.atomic, self.guess) = (Some(atomic), atomic.apply(value));
    }

    /// Picks what a SEND with invalidate names: mostly a key that it kills, sometimes one that it must leave alone.
    fn name_key(&mut self, Draft { message, request, .. }: &mut Draft, is_prelude: bool, rng: &mut Random) {
        let stage = &mut self.stages[0];
        message.invalidates = match stage.decoy {
            Some(decoy) if is_prelude => Some(decoy.region.key),
            _ => stage.victims.pop_if(|_| rng.random_ratio(3, 4)),
        };
        request.immediate = message.invalidates.unwrap_or_else(|| match stage.victims.last() {
            Some(victim) if rng.random_ratio(1, 4) => victim ^ 1 << rng.random_range(0..8),
            _ => stage.immune[rng.random_range(0..stage.immune.len())],
        });
        stage.immune.extend(message.invalidates);
    }

    /// Each datagram draws its own encapsulation and VLAN.
    fn address(&self, Draft { message, request, .. }: &mut Draft, hosts: &Hosts, rng: &mut Random) {
        let Path { side, peer_qpn, qkey, .. } = self.path;
        let gid_index = super::connect::draw_gid(self.group, &hosts[side].settings().gids, rng);
        let (mac, gid) = (hosts[1 - side].settings().mac, hosts[1 - side].settings().gids.0[usize::from(gid_index)]);
        message.group = self.path.multicast.map(|groups| groups[usize::from(gid.encapsulation != Encapsulation::Ipv4)]);
        let (handle, dest_qp) = match message.group {
            Some(group) => (AddressHandle::of_group(group, gid_index).expect("it was attached to"), MULTICAST_QPN),
            None => (AddressHandle { mac, ip: gid.address(), gid_index }, peer_qpn),
        };
        handle.fill(request, dest_qp, if rng.random() { qkey } else { OWN_QKEY | rng.random::<u32>() });
        message.gid_index = Some(gid_index);
    }
}

/// A buffer somewhere in `room`, and often at one of its ends, where bounds checks go wrong.
fn place(room: Buffer, length: u32, align: u64, rng: &mut Random) -> Buffer {
    let skipped = room.va.next_multiple_of(align) - room.va;
    let last = (u64::from(room.length - length) - skipped) / align;
    let step = match rng.random_range(0..8) {
        0 => 0,
        1 => last,
        _ => rng.random_range(0..=last),
    };
    room.part(skipped + step * align, length)
}

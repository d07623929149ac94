//! Makes up the messages of one send queue, one at a time.

use crate::Random;
use crate::scenario::{Mistake, Op, Traffic};
use crate::scoreboard::{Buffer, Doom, Message};
use rand::RngExt;
use roce_layout::{WorkOpcode, WorkRequest};
use std::collections::VecDeque;

/// One `[[qps.traffic]]` table, with the regions that its messages land in.
pub(super) struct Stage<'a> {
    pub traffic: &'a Traffic,
    pub local: Option<Buffer>,
    pub remote: Option<Buffer>,
    /// The peer's region that a mistaken message may not use.
    pub decoy: Option<Buffer>,
}

/// A message, and what is posted for it.
pub(super) struct Draft {
    pub message: Message,
    pub request: WorkRequest,
    pub receive: WorkRequest,
}

pub(super) struct Generator<'a> {
    pub group: usize,
    stages: VecDeque<Stage<'a>>,
    /// The regions that hold the pattern: ours, then the peer's.
    sources: [Buffer; 2],
    /// Of this stage: operations finished, and work requests made.
    done: u64,
    made: u64,
    unsignalled: u64,
    read_back: Option<Message>,
    withholds_receives: bool,
}

impl<'a> Generator<'a> {
    pub fn new(group: usize, stages: VecDeque<Stage<'a>>, sources: [Buffer; 2]) -> Self {
        Self { group, stages, sources, done: 0, made: 0, unsignalled: 0, read_back: None, withholds_receives: false }
    }

    /// What the next message will come from, if there is one.
    pub fn traffic(&self) -> Option<&'a Traffic> {
        self.stages.front().map(|stage| stage.traffic)
    }

    pub fn starts_stage(&self) -> bool {
        self.made == 0
    }

    pub fn next(&mut self, rng: &mut Random) -> Option<Draft> {
        let stage = self.stages.front()?;
        let (traffic, read_back) = (stage.traffic, self.read_back.take());
        let op = if read_back.is_some() { Op::Read } else { traffic.ops[rng.random_range(0..traffic.ops.len())] };
        let opcode = match op {
            Op::Write | Op::WriteThenRead => WorkOpcode::Write,
            Op::WriteImmediate => WorkOpcode::WriteImmediate,
            Op::Send => WorkOpcode::Send,
            Op::SendImmediate => WorkOpcode::SendImmediate,
            Op::Read => WorkOpcode::Read,
        };
        let is_read = op == Op::Read;
        let length = read_back.map_or_else(|| traffic.size.draw(rng) as u32, |write| write.target.length);
        let region = if is_read { stage.local } else { stage.remote }.expect("the stage has regions for its ops");
        let slot_va = region.va + self.made % traffic.slots() * traffic.slot_bytes();
        let slot = Buffer { va: slot_va, length: (traffic.slot_bytes() - Traffic::GUARD) as u32, ..region };
        let target = place(slot, length, traffic.align, rng);
        let (source, data) = read_back.map(|write| (write.target, write.data)).unwrap_or_else(|| {
            let source = place(self.sources[usize::from(is_read)], length, traffic.align, rng);
            (source, (source.va - source.region.va) as usize)
        });

        self.done += u64::from(op != Op::WriteThenRead);
        // Buffers are freed only by completions, so one must come before they run out.
        let must_signal = self.done == traffic.count || read_back.is_some() || self.unsignalled + 1 >= traffic.depth;
        let signalled = must_signal || self.unsignalled + 1 >= traffic.signal_every;
        self.unsignalled = if signalled { 0 } else { self.unsignalled + 1 };
        let is_doomed = traffic.fails() && self.made == 0;
        let mistake = traffic.error.filter(|_| is_doomed);
        self.withholds_receives |= mistake == Some(Mistake::NoReceive);

        let (local, remote) = if is_read { (target, source) } else { (source, target) };
        let mut request = WorkRequest {
            opcode: opcode as u8,
            signalled,
            solicited: rng.random(),
            length,
            local_va: local.va,
            lkey: local.region.key,
            rkey: remote.region.key,
            remote_va: remote.va,
            immediate: rng.random(),
        };
        let spare = (slot.va + u64::from(slot.length) - target.va) as u32 - length;
        let room = length + if rng.random() { rng.random_range(0..=spare) } else { 0 };
        let mut receive = match op {
            Op::WriteImmediate => WorkRequest::default(),
            _ => WorkRequest { length: room, local_va: target.va, lkey: target.region.key, ..WorkRequest::default() },
        };
        let mut message = Message {
            opcode,
            target,
            data,
            signalled,
            immediate: matches!(op, Op::WriteImmediate | Op::SendImmediate).then_some(request.immediate),
            has_receive: matches!(op, Op::WriteImmediate | Op::Send | Op::SendImmediate) && !self.withholds_receives,
            is_read_back: op == Op::WriteThenRead,
            doom: is_doomed.then_some(Doom {
                status: traffic.status,
                receive_status: traffic.receive_status,
                // A WRITE finds out only with its last packet that there is no receive.
                partly_placed: matches!(mistake, Some(Mistake::ReceiveTooShort | Mistake::NoReceive)),
            }),
        };

        let one_byte_over = |buffer: Buffer| buffer.region.va + buffer.region.length + 1 - u64::from(length);
        match mistake {
            Some(Mistake::BadLkey) => request.lkey ^= 1 << rng.random_range(0..8),
            Some(Mistake::BadRkey) => request.rkey ^= 1 << rng.random_range(0..8),
            Some(Mistake::BadReceiveKey) => receive.lkey ^= 1 << rng.random_range(0..8),
            Some(Mistake::LocalBounds) => request.local_va = one_byte_over(local),
            Some(Mistake::RemoteBounds) => request.remote_va = one_byte_over(remote),
            Some(Mistake::NoRights | Mistake::WrongPd) => {
                let decoy = stage.decoy.expect("the stage has a decoy for its mistake");
                (request.rkey, request.remote_va) = (decoy.region.key, decoy.va);
            }
            Some(Mistake::ReceiveTooShort) => (receive.length, message.target.length) = (length - 1, length - 1),
            Some(Mistake::BadOpcode) => request.opcode = rng.random_range(0x40..=0xff),
            Some(Mistake::NoReceive | Mistake::DeadLink) | None => {}
        }

        self.read_back = message.is_read_back.then_some(message);
        self.made += 1;
        if self.done == traffic.count {
            self.stages.pop_front();
            (self.done, self.made) = (0, 0);
        }
        Some(Draft { message, request, receive })
    }
}

/// A buffer somewhere in `room`, and often at one of its ends, where bounds checks go wrong.
fn place(room: Buffer, length: u32, align: u64, rng: &mut Random) -> Buffer {
    let last = u64::from(room.length - length) / align;
    let step = match rng.random_range(0..8) {
        0 => 0,
        1 => last,
        _ => rng.random_range(0..=last),
    };
    Buffer { va: room.va + step * align, length, ..room }
}

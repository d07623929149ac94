//! The end-to-end judge. It knows the verbs' promises and nothing of the protocol: what was posted arrives once,
//! in order and at the right address by the time its completion is polled, and no other byte changes.

mod buffers;
mod inbox;
mod message;
mod order;
mod stream;
#[cfg(test)]
mod tests;
mod word;

pub(crate) use buffers::{BACKGROUND, Buffer, Pattern};
pub(crate) use inbox::Inbox;
pub(crate) use message::{Doom, Message};
pub(crate) use order::Order;
pub(crate) use stream::{Delivery, Stream};
pub(crate) use word::Atomic;

use crate::scenario::SIDE_NAMES;
use buffers::Contents;
use roce_layout::{CompletionKind, Event};
use roce_nic::driver::{Driver, WorkCompletion};
use rustc_hash::{FxHashMap, FxHashSet};
use word::Word;

/// The drivers of `a` and `b`.
pub(crate) type Hosts<'a> = [&'a mut Driver; 2];

/// Work that is posted and not complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    pub messages: u64,
    pub bytes: u64,
}

/// What streams have in common.
struct Shared {
    pattern: Pattern,
    words: Vec<Word>,
    inboxes: Vec<Inbox>,
}

pub(crate) struct Scoreboard {
    shared: Shared,
    /// Stream `2 * connection + side` is what that side posts to its send queue.
    streams: Vec<Stream>,
    /// From a side and one of its QPs to the stream that it sends.
    by_qp: FxHashMap<(usize, u32), usize>,
    /// Each region, and whether it holds the pattern.
    regions: Vec<(Buffer, bool)>,
    /// By side, the keys that are meant to be invalidated or deregistered.
    condemned: FxHashSet<(usize, u32)>,
    load: Load,
    busy_streams: usize,
}

impl Scoreboard {
    pub fn new(pattern: Pattern) -> Self {
        let (words, inboxes, streams, by_qp, regions, condemned, load) = Default::default();
        Self { shared: Shared { pattern, words, inboxes }, streams, by_qp, regions, condemned, load, busy_streams: 0 }
    }

    /// Adds the two streams of a connection. `inboxes` has each side's, if it has one.
    pub fn connect(&mut self, qpns: [u32; 2], delivery: Delivery, inboxes: [Option<usize>; 2]) {
        for (side, qpn) in qpns.into_iter().enumerate() {
            self.by_qp.insert((side, qpn), self.streams.len());
            self.streams.push(Stream::new(side, qpn, delivery, inboxes[1 - side]));
        }
    }

    /// Fills a new region with the pattern, which it must keep. A long one must repeat as the pattern does.
    pub fn add_source(&mut self, region: Buffer, hosts: &mut Hosts) {
        region.write(hosts[region.side], self.shared.pattern.bytes(0, region.length as usize));
        self.regions.push((region, true));
    }

    /// Makes eight bytes of a target a word for atomics, and gives its number.
    pub fn add_word(&mut self, word: Buffer, value: u64, hosts: &mut Hosts) -> usize {
        word.write(hosts[word.side], &value.to_le_bytes());
        self.shared.words.push(Word::new(word, value));
        self.shared.words.len() - 1
    }

    /// Gives the inbox's number.
    pub fn add_inbox(&mut self, inbox: Inbox, hosts: &mut Hosts) -> usize {
        self.add_target(inbox.region, hosts);
        self.shared.inboxes.push(inbox);
        self.shared.inboxes.len() - 1
    }

    /// A receive to post to an inbox, if it has room. `order` cuts a buffer of the length given.
    pub fn stock(&mut self, inbox: usize, order: impl FnOnce(u32) -> Order) -> Option<(u64, Buffer, Order)> {
        self.shared.inboxes[inbox].stock(order)
    }

    /// Wipes a new region, which only messages may then change.
    pub fn add_target(&mut self, region: Buffer, hosts: &mut Hosts) {
        region.wipe(hosts[region.side]);
        self.regions.push((region, false));
    }

    /// How many regions and words there are.
    pub fn mark(&self) -> (usize, usize) {
        (self.regions.len(), self.shared.words.len())
    }

    /// Lets anything happen to the targets, words and keys added since `mark`. Sources must still keep their bytes.
    pub fn forget_since(&mut self, (regions, words): (usize, usize)) {
        self.condemned.extend(self.regions[regions..].iter().map(|(buffer, _)| (buffer.side, buffer.region.key)));
        self.regions.extract_if(regions.., |(_, is_source)| !*is_source).for_each(drop);
        self.shared.words.truncate(words);
    }

    pub fn is_closing(&self, side: usize, qpn: u32) -> bool {
        self.by_qp.get(&(side, qpn)).is_some_and(|&stream| self.streams[stream].is_closing)
    }

    /// Nothing more is to be posted on an unruly stream's QP. If it is given up, nothing is awaited of it either.
    pub fn close(&mut self, stream: usize, is_given_up: bool) {
        self.update(stream, |stream, _, _| (stream.is_closing, stream.is_given_up) = (true, is_given_up));
    }

    pub fn stream(&self, stream: usize) -> &Stream {
        &self.streams[stream]
    }

    /// Gives the message's `id`, which its work request must carry, and its receive too if it has its own.
    pub fn post(&mut self, stream: usize, message: Message, hosts: &Hosts) -> Result<u64, String> {
        self.condemned.extend(message.invalidates.map(|key| (1 - stream % 2, key)));
        let target = message.target.filter(|_| !self.streams[stream].is_unruly());
        self.update(stream, |stream, opposite, shared| {
            let id = stream.post(message, &mut shared.words);
            if stream.takes_qp_down() && opposite.delivery == Delivery::Lossless {
                opposite.delivery = Delivery::Lossy;
            }
            let blank = target.map_or(Ok(()), |target| target.check(hosts[target.side], Contents::Untouched));
            blank.map(|()| id).map_err(|cause| stream.blame(id, "is posted", cause))
        })
    }

    /// The peer of `stream` must get a copy of a datagram that the QP `from` has been given.
    pub fn post_copy(&mut self, stream: usize, from: u32, message: Message) {
        self.update(stream, |stream, _, _| stream.post_copy(from, message));
    }

    pub fn condemn(&mut self, side: usize, key: u32) {
        self.condemned.insert((side, key));
    }

    /// Judges a completion that `side` has just polled, and gives the stream that it belongs to.
    pub fn complete(&mut self, side: usize, completion: &WorkCompletion, hosts: &mut Hosts) -> Result<usize, String> {
        let is_send = completion.kind == CompletionKind::SendQueue;
        let stream = self.by_qp[&(side, completion.qpn)] ^ usize::from(!is_send);
        self.update(stream, |stream, opposite, Shared { pattern, words, inboxes }| {
            if is_send && stream.is_unruly() {
                return stream.complete_unruly_send(completion);
            } else if is_send {
                stream.complete_send(completion, opposite, hosts, pattern, words)?;
            } else {
                let inbox = stream.inbox.map(|inbox| &mut inboxes[inbox]);
                if !stream.is_unruly() {
                    stream.complete_receive(completion, opposite, inbox.as_deref(), hosts, pattern)?;
                }
                let released = inbox.map_or(Ok(()), |inbox| inbox.release(completion.id, stream.is_unruly(), hosts));
                released.map_err(|cause| format!("on {}, {cause}", opposite.qp_name()))?;
            }
            stream.retire(hosts, pattern)
        })?;
        Ok(stream)
    }

    /// The stream's QP has been asked for a step that ends with `event`.
    pub fn await_event(&mut self, stream: usize, event: Event) {
        self.update(stream, |stream, _, _| {
            (stream.awaited_event, stream.is_closing) = (Some(event), event == Event::ResetDone);
        });
    }

    /// Judges an event that `side` has just polled, and gives the stream that its QP sends.
    pub fn event(&mut self, side: usize, qpn: u32, event: Event) -> Result<usize, String> {
        let stray = || format!("NIC {} raises {event} for QP {qpn:#08x}, which it lacks", SIDE_NAMES[side]);
        let at = *self.by_qp.get(&(side, qpn)).ok_or_else(stray)?;
        let uses_srq = self.uses_srq(at);
        self.update(at, |stream, opposite, _| stream.judge_event(event, opposite, uses_srq)).map(|()| at)
    }

    /// Checks what a destroyed connection has left of one stream, and forgets it.
    pub fn restart(&mut self, stream: usize, hosts: &mut Hosts) -> Result<(), String> {
        self.update(stream, |stream, _, shared| stream.restart(hosts, &shared.pattern))
    }

    /// Whether the QP that sends this stream does.
    fn uses_srq(&self, stream: usize) -> bool {
        self.streams[stream ^ 1].inbox.is_some_and(|inbox| self.shared.inboxes[inbox].is_shared)
    }

    /// Changes a stream, and keeps the totals true.
    fn update<T>(&mut self, stream: usize, change: impl FnOnce(&mut Stream, &mut Stream, &mut Shared) -> T) -> T {
        let [stream, opposite] = self.streams.get_disjoint_mut([stream, stream ^ 1]).expect("streams come in pairs");
        let busy = |one: &Stream, other: &Stream| usize::from(one.is_busy(other)) + usize::from(other.is_busy(one));
        let (was_busy, load) = (busy(stream, opposite), stream.load);
        let result = change(stream, opposite, &mut self.shared);
        self.busy_streams = self.busy_streams + busy(stream, opposite) - was_busy;
        self.load.messages = self.load.messages + stream.load.messages - load.messages;
        self.load.bytes = self.load.bytes + stream.load.bytes - load.bytes;
        result
    }

    pub fn load(&self) -> Load {
        self.load
    }

    /// Whether a completion must still come.
    pub fn is_busy(&self) -> bool {
        self.busy_streams > 0
    }

    pub fn awaited(&self) -> String {
        let busy = (0..self.streams.len()).filter(|&at| self.streams[at].is_busy(&self.streams[at ^ 1]));
        let mut lines: Vec<_> = busy.take(4).map(|at| self.streams[at].awaited()).collect();
        if self.busy_streams > lines.len() {
            lines.push(format!("and completions on {} more queues", self.busy_streams - lines.len()));
        }
        lines.join("\n  ")
    }

    /// Checks every byte of every region, once the NICs are quiet.
    pub fn finish(&mut self, hosts: &mut Hosts) -> Result<(), String> {
        let Shared { pattern, words, inboxes } = &self.shared;
        for (at, stream) in self.streams.iter().enumerate() {
            stream.finish(hosts, pattern)?;
            let (opposite, inbox) = (&self.streams[at ^ 1], stream.inbox.map(|inbox| &inboxes[inbox]));
            if stream.peer_has_failed(opposite) && inbox.is_some_and(|inbox| !inbox.is_shared && !inbox.is_empty()) {
                return Err(format!("{} has failed, but not flushed all its receives", opposite.qp_name()));
            }
        }
        words.iter().try_for_each(|word| word.finish(hosts[word.buffer.side]))?;
        inboxes.iter().try_for_each(|inbox| inbox.finish(hosts))?;
        self.regions.iter().try_for_each(|&(region, is_source)| {
            let (side, key) = (region.side, region.region.key);
            if !hosts[side].key_is_valid(key) && !self.condemned.contains(&(side, key)) {
                return Err(format!("NIC {} invalidated key {key:#010x}, which it should have kept", SIDE_NAMES[side]));
            }
            let contents = if is_source { Contents::Exactly(pattern, 0) } else { Contents::Untouched };
            let blame = |cause| format!("NIC {} wrote outside every message: {cause}", SIDE_NAMES[region.side]);
            region.check(hosts[region.side], contents).map_err(blame)
        })
    }

    /// Checks that each failure has raised its events, once the NICs are quiet.
    pub fn finish_events(&self) -> Result<(), String> {
        (0..self.streams.len())
            .try_for_each(|at| self.streams[at].check_events(&self.streams[at ^ 1], self.uses_srq(at)))
    }
}

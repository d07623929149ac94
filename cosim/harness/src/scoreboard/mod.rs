//! The end-to-end judge. It knows the verbs' promises and nothing of the protocol: what was posted arrives once,
//! in order and at the right address by the time its completion is polled, and no other byte changes.

mod buffers;
mod stream;
#[cfg(test)]
mod tests;

pub(crate) use buffers::{Buffer, Contents, pattern};
pub(crate) use stream::{Doom, Message, Stream};

use crate::scenario::SIDE_NAMES;
use roce_layout::CompletionKind;
use roce_nic::driver::{Driver, WorkCompletion};
use rustc_hash::FxHashMap;

/// The drivers of `a` and `b`.
pub(crate) type Hosts<'a> = [&'a mut Driver; 2];

/// Work that is posted and not complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    pub messages: u64,
    pub bytes: u64,
}

pub(crate) struct Scoreboard {
    pattern: Vec<u8>,
    /// Stream `2 * connection + side` is what that side posts to its send queue.
    streams: Vec<Stream>,
    /// From a side and one of its QPs to the stream that it sends.
    by_qp: FxHashMap<(usize, u32), usize>,
    /// Each region, and whether it holds the pattern.
    regions: Vec<(Buffer, bool)>,
    load: Load,
    busy_streams: usize,
}

impl Scoreboard {
    pub fn new(pattern: Vec<u8>) -> Self {
        let (streams, by_qp, regions, load) = Default::default();
        Self { pattern, streams, by_qp, regions, load, busy_streams: 0 }
    }

    /// Adds the two streams of a connection.
    pub fn connect(&mut self, qpns: [u32; 2]) {
        for (side, qpn) in qpns.into_iter().enumerate() {
            self.by_qp.insert((side, qpn), self.streams.len());
            self.streams.push(Stream::new(side, qpn));
        }
    }

    /// Fills a new region with the pattern, which it must keep.
    pub fn add_source(&mut self, region: Buffer, hosts: &mut Hosts) {
        let data = &self.pattern[..region.length as usize];
        hosts[region.side].write(&region.region, region.va, data).expect("a buffer lies in its region");
        self.regions.push((region, true));
    }

    /// Wipes a new region, which only messages may then change.
    pub fn add_target(&mut self, region: Buffer, hosts: &mut Hosts) {
        region.wipe(hosts[region.side]);
        self.regions.push((region, false));
    }

    pub fn stream(&self, stream: usize) -> &Stream {
        &self.streams[stream]
    }

    /// Gives the message's `id`, which both its work request and its receive must carry.
    pub fn post(&mut self, stream: usize, message: Message, hosts: &Hosts) -> Result<u64, String> {
        let target = message.target;
        self.update(stream, |stream, _, _| {
            let id = stream.post(message);
            target
                .check(hosts[target.side], Contents::Untouched)
                .map_err(|cause| stream.blame(id, "is posted", cause))?;
            Ok(id)
        })
    }

    /// Judges a completion that `side` has just polled, and gives the stream that it belongs to.
    pub fn complete(&mut self, side: usize, completion: &WorkCompletion, hosts: &mut Hosts) -> Result<usize, String> {
        let is_send = completion.kind == CompletionKind::SendQueue;
        let stream = self.by_qp[&(side, completion.qpn)] ^ usize::from(!is_send);
        self.update(stream, |stream, opposite, pattern| {
            if is_send {
                stream.complete_send(completion, opposite, hosts, pattern)?;
            } else {
                stream.complete_receive(completion, opposite, hosts, pattern)?;
            }
            stream.retire(hosts, pattern)
        })?;
        Ok(stream)
    }

    /// Changes a stream, and keeps the totals true.
    fn update<T>(&mut self, stream: usize, change: impl FnOnce(&mut Stream, &Stream, &[u8]) -> T) -> T {
        let [stream, opposite] = self.streams.get_disjoint_mut([stream, stream ^ 1]).expect("streams come in pairs");
        let busy = |stream: &Stream| usize::from(stream.is_busy(opposite)) + usize::from(opposite.is_busy(stream));
        let (was_busy, load) = (busy(stream), stream.load);
        let result = change(stream, opposite, &self.pattern);
        self.busy_streams = self.busy_streams + busy(stream) - was_busy;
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
        self.streams.iter().try_for_each(|stream| stream.clear_failed(hosts, &self.pattern))?;
        self.regions.iter().try_for_each(|&(region, is_source)| {
            let contents = if is_source { Contents::Exactly(&self.pattern) } else { Contents::Untouched };
            let blame = |cause| format!("NIC {} wrote outside every message: {cause}", SIDE_NAMES[region.side]);
            region.check(hosts[region.side], contents).map_err(blame)
        })
    }
}

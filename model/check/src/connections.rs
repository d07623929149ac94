//! Sorts packets by the QP that they go to, and works out which QP's replies answer which one's requests.

use crate::packet::Sound;
use crate::rules::{Doubt, Finding, Rule};
use crate::sequence::Sequence;
use crate::{Connection, Findings};
use roce_transport::syndrome::Syndrome;
use roce_wire::{Address, Psn, opcode};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// After this long a QP may be another's.
const IDLE_NS: u64 = 60_000_000_000;
/// The index of requests by PSN is this coarse.
const BUCKET_BITS: u32 = 16;
/// Two QPs that start within about this many PSNs of each other may be mistaken for one another.
const RIVAL_BITS: u32 = 9;
const MOST_CANDIDATES: usize = 1024;
/// Replies that always look for their requests. After those, ever fewer do.
const EAGER_REPLIES: u64 = 16;

/// Source address, destination address, destination QP and service.
type Key = (u128, u128, u32, u8);

/// All that goes from one address to one QP: the sender's requests, and its replies to that QP's.
#[derive(Default)]
struct Channel {
    key: Key,
    sequence: Sequence,
    /// The other direction.
    peer: Option<usize>,
    /// Another QP has had the same PSNs, so `peer` may be wrong.
    is_ambiguous: bool,
    bucket: Option<u32>,
    /// A NAK or a long silence says that the QP may be set up anew.
    may_restart: bool,
    /// The first frame that contradicted a request already answered. The next ACK shows whether the QP is new.
    suspect_since: Option<u64>,
    msn: u32,
    source_mac: u64,
    priority: usize,
    first_ns: u64,
    last_ns: u64,
    frames: Range<u64>,
    /// Of its first request and its first reply.
    first_psns: [Option<Psn>; 2],
    /// Of the requests, and of the replies and CNPs.
    sent: Connection,
    unmatched_replies: u64,
    replies: Connection,
}

pub(crate) struct Connections {
    pub is_complete: bool,
    places: FxHashMap<Key, usize>,
    channels: Vec<Channel>,
    /// RC channels by their addresses and their highest PSN's bucket.
    by_psn: BTreeSet<(u128, u128, u32, usize)>,
}

impl Connections {
    pub fn new(is_complete: bool) -> Self {
        Self { is_complete, places: FxHashMap::default(), channels: Vec::new(), by_psn: BTreeSet::new() }
    }

    pub fn add(&mut self, packet: &Sound, time: u64, findings: &mut Findings) -> Result<(), Finding> {
        let (route, headers) = (&packet.route, &packet.headers);
        let service = if headers.opcode == opcode::CNP { opcode::RC } else { headers.opcode & opcode::SERVICE };
        let key = (route.source_ip, route.dest_ip, headers.dest_qp, service);
        let index = *self.places.entry(key).or_insert_with(|| {
            self.channels.push(Channel {
                key,
                first_ns: time,
                last_ns: time,
                frames: findings.frames..0,
                ..Channel::default()
            });
            self.channels.len() - 1
        });
        if let Some(&reused) = packet.introduces.and_then(|qpn| self.places.get(&(key.1, key.0, qpn, opcode::RC))) {
            self.restart(reused);
        }
        let channel = &mut self.channels[index];
        channel.may_restart |= time.abs_diff(channel.last_ns) > IDLE_NS;
        (channel.first_ns, channel.last_ns) = (channel.first_ns.min(time), channel.last_ns.max(time));
        channel.frames.end = findings.frames;
        if headers.opcode != opcode::CNP {
            channel.first_psns[usize::from(opcode::is_response(headers.opcode))].get_or_insert(headers.psn);
        }
        let judged = if headers.opcode == opcode::CNP {
            channel.replies.cnps += 1;
            Ok(())
        } else if opcode::is_response(headers.opcode) {
            self.reply(index, packet, findings)
        } else {
            self.request(index, packet, findings)
        };
        judged.map_err(|mut finding| {
            if let Finding::Violation(violation) = &mut finding {
                (violation.channel, violation.is_of_reply) = (Some(index), opcode::is_response(headers.opcode));
            }
            finding
        })
    }

    fn restart(&mut self, index: usize) {
        let channel = &mut self.channels[index];
        (channel.sequence, channel.may_restart, channel.suspect_since) = Default::default();
    }

    fn request(&mut self, index: usize, packet: &Sound, findings: &mut Findings) -> Result<(), Finding> {
        let (channel, code) = (&mut self.channels[index], packet.headers.opcode);
        (channel.source_mac, channel.priority) = (packet.route.source_mac, packet.priority);
        let (mut is_new, mut judged) = (true, Ok(()));
        if channel.key.3 == opcode::UD {
            channel.sent.requester_qpn = Some(packet.headers.source_qp);
        } else {
            let added;
            (added, judged) = channel.sequence.add(packet, self.is_complete, findings);
            is_new = added.is_new;
            channel.may_restart &= !added.starts_afresh;
            if matches!(judged, Err(Finding::Violation(_))) && channel.may_restart {
                self.restart(index);
                (is_new, judged) = (true, Err(Doubt::Reused.into()));
                _ = self.channels[index].sequence.add(packet, false, findings);
            } else if matches!(judged, Err(Finding::Violation(_))) && added.was_answered {
                channel.suspect_since.get_or_insert(findings.frames);
            }
            self.file(index);
        }
        let sent = &mut self.channels[index].sent;
        sent.packets += 1;
        sent.retransmissions += u64::from(!is_new);
        sent.messages += u64::from(is_new && opcode::ends_message(code));
        let bytes = if code == opcode::READ_REQUEST { packet.headers.dma_length } else { packet.payload };
        sent.bytes += u64::from(is_new) * u64::from(bytes);
        judged
    }

    /// Keeps `by_psn` true.
    fn file(&mut self, index: usize) {
        let channel = &mut self.channels[index];
        let (source, dest, _, service) = channel.key;
        let bucket = channel.sequence.highest().map(|psn| psn.get() >> BUCKET_BITS).filter(|_| service == opcode::RC);
        if bucket != channel.bucket {
            std::mem::replace(&mut channel.bucket, bucket)
                .inspect(|&old| _ = self.by_psn.remove(&(source, dest, old, index)));
            self.by_psn.extend(bucket.map(|new| (source, dest, new, index)));
        }
    }

    /// No packet names its sender's QP, so replies are matched by PSN to requests that await them.
    fn pair(&mut self, index: usize, psn: Psn) {
        let (responder, requester, ..) = self.channels[index].key;
        let buckets = [0, 1 << BUCKET_BITS].map(|ahead| psn.advance(ahead).get() >> BUCKET_BITS);
        let filed =
            |bucket| self.by_psn.range((requester, responder, bucket, 0)..=(requester, responder, bucket, usize::MAX));
        let near =
            buckets.into_iter().flat_map(|bucket| filed(bucket).rev().take(MOST_CANDIDATES)).map(|entry| entry.3);
        let candidates =
            Vec::from_iter(near.filter(|&other| other != index && self.channels[other].sequence.awaits(psn)));
        let (taken, free): (Vec<usize>, Vec<usize>) =
            candidates.iter().partition(|&&other| self.channels[other].peer.is_some());
        if let [only] = free[..] {
            if let Some(old) = self.channels[index].peer.replace(only) {
                self.channels[old].peer = None;
            }
            self.channels[only].peer = Some(index);
        }
        if !taken.is_empty() {
            let peers = Vec::from_iter(candidates.iter().filter_map(|&other| self.channels[other].peer));
            candidates.into_iter().chain(peers).for_each(|other| self.channels[other].is_ambiguous = true);
        }
    }

    fn reply(&mut self, index: usize, packet: &Sound, findings: &mut Findings) -> Result<(), Finding> {
        let (headers, syndrome) = (&packet.headers, Syndrome::from(packet.headers.syndrome));
        let is_in_reach = |it: &Self| {
            let sequence = &it.channels[it.channels[index].peer?].sequence;
            it.channels[index].peer.filter(|_| sequence.is_near(sequence.place(headers.psn)))
        };
        if is_in_reach(self).is_none() {
            let unmatched = &mut self.channels[index].unmatched_replies;
            *unmatched += 1;
            if *unmatched <= EAGER_REPLIES || unmatched.is_multiple_of(unmatched.next_power_of_two() / EAGER_REPLIES) {
                self.pair(index, headers.psn);
            }
        }
        let replies = &mut self.channels[index].replies;
        replies.packets += 1;
        replies.naks += u64::from(matches!(syndrome, Syndrome::Sequence | Syndrome::Fatal(_)));
        replies.rnr_naks += u64::from(matches!(syndrome, Syndrome::Rnr { .. }));
        let Some(peer) = is_in_reach(self) else {
            let is_unsent = self.is_complete && self.channels[index].peer.is_some();
            return Err(if is_unsent {
                Rule::Psn.broken(format_args!("a reply has the PSN {}, which was never sent", headers.psn))
            } else {
                Doubt::NoRequest.into()
            });
        };
        self.channels[index].may_restart |= matches!(syndrome, Syndrome::Fatal(_));
        let requester = &mut self.channels[peer];
        requester.may_restart |= matches!(syndrome, Syndrome::Fatal(_));
        if opcode::has_aeth(headers.opcode) {
            let has_gone_back =
                Psn::wrapping(headers.msn).is_before(Psn::wrapping(std::mem::replace(&mut requester.msn, headers.msn)));
            if let Some(since) = requester.suspect_since.take().filter(|_| has_gone_back) {
                findings.excuse(since, Doubt::Reused, |it| it.channel == Some(peer) || it.channel == Some(index));
                self.restart(peer);
                self.channels[index].may_restart = true;
                return Err(Doubt::Reused.into());
            }
        }
        match requester.sequence.answer(packet, self.is_complete && !requester.is_ambiguous) {
            _ if requester.is_ambiguous => Err(Doubt::Ambiguous.into()),
            judged => judged,
        }
    }

    /// With frames missing, replies may have been paired with another QP that had like PSNs at the same time.
    fn excuse_rivals(&self, findings: &mut Findings) {
        // By requester, responder and bucket.
        let mut starts = FxHashMap::<_, Vec<usize>>::default();
        for (index, Channel { key: (source, dest, ..), first_psns, .. }) in self.channels.iter().enumerate() {
            for (ends, psn) in std::iter::zip([(source, dest), (dest, source)], first_psns) {
                psn.iter().for_each(|psn| starts.entry((ends, psn.get() >> RIVAL_BITS)).or_default().push(index));
            }
        }
        let has_rival = |index: usize| {
            let Channel { key: (source, dest, ..), first_psns: [_, psn], peer, frames, is_ambiguous, .. } =
                &self.channels[index];
            let psns = psn.iter().flat_map(|psn| [u32::MAX, 0, 1].map(|step| psn.advance(step << RIVAL_BITS)));
            let near = psns.filter_map(|psn| starts.get(&((dest, source), psn.get() >> RIVAL_BITS))).flatten();
            let mut others = near
                .filter(|&&other| other != index && Some(other) != *peer)
                .map(|&other| &self.channels[other].frames);
            let start = peer.map_or(frames.start, |peer| frames.start.min(self.channels[peer].frames.start));
            *is_ambiguous || others.any(|other| other.start <= frames.end && start <= other.end)
        };
        let mut known = FxHashMap::default();
        findings.excuse(0, Doubt::Ambiguous, |it| {
            it.is_of_reply && it.channel.is_some_and(|index| *known.entry(index).or_insert_with(|| has_rival(index)))
        });
    }

    pub fn finish(self, findings: &mut Findings) {
        self.excuse_rivals(findings);
        let mut paused = FxHashMap::<_, u64>::default();
        for pause in &findings.pauses {
            *paused.entry((None, pause.priority)).or_default() += pause.pause_ns;
            paused.insert((Some(pause.mac), pause.priority), pause.pause_ns);
        }
        for channel in &self.channels {
            channel.sequence.finish(findings);
            let (source, dest, qpn, service) = channel.key;
            let peer = channel.peer.map(|peer| &self.channels[peer]);
            let [source, dest] = [source, dest].map(|gid| Address(gid).to_string());
            let service = if service == opcode::RC {
                "RC"
            } else if service == opcode::UC {
                "UC"
            } else {
                "UD"
            };
            let Connection { packets: replies, cnps, .. } = channel.replies;
            if peer.is_none_or(|peer| peer.sent.packets == 0) && replies + cnps > 0 {
                let (requester, responder) = (dest.clone(), source.clone());
                let service = if replies > 0 { service } else { "?" };
                findings.connections.push(Connection {
                    service,
                    requester,
                    responder,
                    requester_qpn: Some(qpn),
                    packets: 0,
                    ..channel.replies.clone()
                });
            }
            if channel.sent.packets == 0 {
                continue;
            }
            let back = peer.map_or_default(|peer| peer.replies.clone());
            let end = peer.filter(|_| back.packets > 0).map_or(0, |peer| peer.last_ns).max(channel.last_ns);
            let paused = |sender| paused.get(&(sender, channel.priority)).copied().unwrap_or(0);
            findings.connections.push(Connection {
                service,
                requester: source,
                requester_qpn: peer.map(|peer| peer.key.2).or(channel.sent.requester_qpn),
                responder: dest,
                responder_qpn: Some(qpn),
                mtu: channel.sequence.mtus.known(),
                goodput_gbps: (end > channel.first_ns)
                    .then(|| 8.0 * channel.sent.bytes as f64 / (end - channel.first_ns) as f64),
                naks: back.naks,
                rnr_naks: back.rnr_naks,
                cnps: back.cnps,
                pause_ns: paused(None) - paused(Some(channel.source_mac)),
                ..channel.sent.clone()
            });
        }
    }
}

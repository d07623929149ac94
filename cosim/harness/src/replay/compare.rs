//! Compares our replies with the captured responder's, PSN by PSN.
//!
//! Responders are free to coalesce and repeat ACKs, and credits and RNR timers are settings. What is left is two
//! streams in PSN order, which are merged.

use roce_layout::ParsedFrame;
use roce_transport::syndrome::{self, Syndrome};
use roce_wire::Psn;
use roce_wire::opcode::{self, READ_RESPONSE_FIRST, READ_RESPONSE_LAST, READ_RESPONSE_MIDDLE, READ_RESPONSE_ONLY};
use serde::Serialize;
use std::collections::VecDeque;
use std::fmt;

/// How many replies one side may run ahead of the other before the oldest counts as unmatched.
const MOST_WAITING: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Ack,
    Read { opcode: u8, bytes: u16 },
    Atomic { value: u64 },
    Rnr,
    Sequence,
    Fatal(u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reply {
    /// Its number in the capture; ours have none.
    frame: Option<u64>,
    psn: Psn,
    kind: Kind,
    msn: Option<u32>,
}

impl Reply {
    pub fn new(frame: Option<u64>, packet: &ParsedFrame) -> Self {
        let kind = match packet.syndrome.into() {
            Syndrome::Ack if packet.opcode == opcode::ACKNOWLEDGE => Kind::Ack,
            Syndrome::Ack if packet.opcode == opcode::ATOMIC_ACKNOWLEDGE => Kind::Atomic { value: packet.operand },
            Syndrome::Ack => Kind::Read { opcode: packet.opcode, bytes: packet.payload_length },
            Syndrome::Rnr { .. } => Kind::Rnr,
            Syndrome::Sequence => Kind::Sequence,
            Syndrome::Fatal(_) | Syndrome::Reserved => Kind::Fatal(packet.syndrome),
        };
        Self { frame, psn: packet.psn, kind, msn: opcode::has_aeth(packet.opcode).then_some(packet.msn) }
    }

    /// Whether another reply with this PSN will follow.
    fn asks_again(&self) -> bool {
        matches!(self.kind, Kind::Rnr | Kind::Sequence)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Ack => write!(f, "ACK"),
            Kind::Atomic { value } => write!(f, "ATOMIC_ACKNOWLEDGE of {value:#x}"),
            Kind::Read { opcode, bytes } => write!(f, "{} of {bytes} bytes", opcode::name(opcode)),
            Kind::Rnr => write!(f, "RNR NAK"),
            Kind::Sequence => write!(f, "NAK (sequence error)"),
            Kind::Fatal(syndrome::INVALID_REQUEST) => write!(f, "NAK (invalid request)"),
            Kind::Fatal(syndrome::REMOTE_ACCESS) => write!(f, "NAK (remote access error)"),
            Kind::Fatal(syndrome::REMOTE_OPERATION) => write!(f, "NAK (remote operational error)"),
            Kind::Fatal(code) => write!(f, "NAK (syndrome {code:#04x})"),
        }?;
        self.msn.map_or(Ok(()), |msn| write!(f, " with MSN {msn}"))
    }
}

/// The ways in which stacks are known to differ, and which a peer has to accept.
const SEND_TOO_LONG: &str = "SEND too long";
const NAK_AFTER_RNR: &str = "sequence NAK after an RNR NAK";
const RESUMED_READ: &str = "resumed READ reply";

/// A PSN that the two responders answered differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// The captured reply, if there is one.
    pub frame: Option<u64>,
    pub psn: u32,
    pub captured: String,
    pub ours: String,
    /// Its kind, if it is one that the protocol allows.
    pub allowed: Option<&'static str>,
}

struct Side {
    /// The first PSN that it has not acknowledged.
    frontier: Psn,
    latest: Option<(Psn, Kind)>,
    waiting: VecDeque<Reply>,
}

const CAPTURED: usize = 0;
const OURS: usize = 1;

pub(super) struct Comparison {
    sides: [Side; 2],
    /// How far the captured MSN runs ahead of ours. Only a change is a new difference.
    msn_lead: u32,
    /// A fatal NAK ends a connection, so nothing after it is comparable.
    ended: bool,
    /// The SEND packet that our receive is too short for.
    overflow: Option<Psn>,
}

impl Comparison {
    pub fn new(starting_psn: Psn, overflow: Option<Psn>) -> Self {
        let side = || Side { frontier: starting_psn, latest: None, waiting: VecDeque::new() };
        Self { sides: [side(), side()], msn_lead: 0, ended: false, overflow }
    }

    pub fn add(&mut self, reply: Reply, found: &mut impl FnMut(Difference)) {
        let side = &mut self.sides[if reply.frame.is_some() { CAPTURED } else { OURS }];
        if self.ended || reply.psn.is_before(side.frontier) || side.latest == Some((reply.psn, reply.kind)) {
            return;
        }
        if reply.frame.is_some() && reply.kind == Kind::Sequence && side.latest == Some((reply.psn, Kind::Rnr)) {
            return found(describe([Some(reply), None], "nothing", Some(NAK_AFTER_RNR)));
        }
        side.frontier =
            reply.psn.advance(matches!(reply.kind, Kind::Ack | Kind::Read { .. } | Kind::Atomic { .. }).into());
        side.latest = Some((reply.psn, reply.kind));
        side.waiting.push_back(reply);

        while !self.ended {
            let (heads, taken) = match self.heads() {
                [Some(captured), Some(ours)] if captured.psn == ours.psn => {
                    let taken =
                        [captured.asks_again() || !ours.asks_again(), ours.asks_again() || !captured.asks_again()];
                    ([Some(captured), Some(ours)], taken)
                }
                [Some(captured), Some(ours)] if captured.psn.is_before(ours.psn) => {
                    ([Some(captured), None], [true, false])
                }
                [Some(_), Some(ours)] => ([None, Some(ours)], [false, true]),
                heads if self.sides.iter().any(|side| side.waiting.len() > MOST_WAITING) => (heads, [true; 2]),
                _ => break,
            };
            for (side, _) in self.sides.iter_mut().zip(taken).filter(|&(_, taken)| taken) {
                self.ended |= side.waiting.pop_front().is_some_and(|reply| matches!(reply.kind, Kind::Fatal(_)));
            }
            self.judge(heads).into_iter().for_each(&mut *found);
        }
    }

    /// The first reply that the other side never caught up with.
    pub fn finish(&self) -> Option<Difference> {
        let heads = self.heads();
        let first = heads[CAPTURED].or(heads[OURS])?;
        // A NAK for the same PSN has been reported already.
        let behind = &self.sides[if first.frame.is_some() { OURS } else { CAPTURED }];
        let answered = behind.latest.is_some_and(|(psn, _)| psn == first.psn);
        (!self.ended && !answered).then(|| describe(heads, "nothing from this PSN on", None))
    }

    fn heads(&self) -> [Option<Reply>; 2] {
        self.sides.each_ref().map(|side| side.waiting.front().copied())
    }

    fn judge(&mut self, replies: [Option<Reply>; 2]) -> Option<Difference> {
        let differ = |allowed| Some(describe(replies, "nothing for this PSN", allowed));
        let [Some(captured), Some(ours)] = replies else {
            // The other side's next reply covers a lone ACK.
            return if replies.iter().flatten().all(|reply| reply.kind == Kind::Ack) { None } else { differ(None) };
        };
        let allowed = self.allowed_kind(captured, ours);
        if captured.kind != ours.kind && allowed.is_none() {
            return differ(None);
        }
        let lead = captured.msn.zip(ours.msn).map(|(captured, ours)| captured.wrapping_sub(ours) & 0xff_ffff);
        if lead.is_some_and(|lead| std::mem::replace(&mut self.msn_lead, lead) != lead) {
            return differ(None);
        }
        allowed.and_then(|kind| differ(Some(kind)))
    }

    fn allowed_kind(&self, captured: Reply, ours: Reply) -> Option<&'static str> {
        match (captured.kind, ours.kind) {
            (Kind::Fatal(syndrome::REMOTE_OPERATION), Kind::Fatal(syndrome::INVALID_REQUEST)) => {
                (self.overflow == Some(ours.psn)).then_some(SEND_TOO_LONG)
            }
            (Kind::Read { opcode: restarted, bytes }, Kind::Read { opcode: continued, bytes: our_bytes }) => {
                let resumed = [(READ_RESPONSE_FIRST, READ_RESPONSE_MIDDLE), (READ_RESPONSE_ONLY, READ_RESPONSE_LAST)];
                (bytes == our_bytes && resumed.contains(&(restarted, continued))).then_some(RESUMED_READ)
            }
            _ => None,
        }
    }
}

fn describe(replies: [Option<Reply>; 2], absent: &str, allowed: Option<&'static str>) -> Difference {
    let [captured, ours] = replies.map(|reply| reply.map_or(absent.to_owned(), |reply| reply.to_string()));
    let psn = replies[CAPTURED].or(replies[OURS]).map_or(0, |reply| reply.psn.get());
    Difference { frame: replies[CAPTURED].and_then(|reply| reply.frame), psn, captured, ours, allowed }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u32 = 0xff_fffe;

    /// Each reply is a syndrome, a PSN counted from the start, and an MSN. Either side may come first.
    fn differences(captured: &[(u8, u32, u32)], ours: &[(u8, u32, u32)]) -> Vec<String> {
        let [one_way, other_way] =
            [[(Some(1), captured), (None, ours)], [(None, ours), (Some(1), captured)]].map(|sides| {
                let (mut comparison, mut found) = (Comparison::new(Psn::wrapping(START), None), Vec::new());
                for (frame, replies) in sides {
                    for &(syndrome, psn, msn) in replies {
                        let psn = Psn::wrapping(START + psn);
                        let packet =
                            ParsedFrame { opcode: opcode::ACKNOWLEDGE, syndrome, psn, msn, ..Default::default() };
                        comparison.add(Reply::new(frame, &packet), &mut |difference| found.push(difference));
                    }
                }
                found.extend(comparison.finish());
                found
            });
        assert_eq!(one_way, other_way);
        let shown = |Difference { captured, ours, allowed, .. }| {
            format!("{captured} / {ours}{}", allowed.map_or_default(|kind| format!(": {kind}")))
        };
        one_way.into_iter().map(shown).collect()
    }

    #[test]
    fn coalescing_repeats_and_credits_are_no_difference() {
        assert!(differences(&[(0, 0, 1), (0, 1, 2), (0, 1, 2), (0, 3, 4)], &[(0x1f, 2, 3), (0x1f, 3, 4)]).is_empty());
    }

    #[test]
    fn repeated_rnr_nak_is_one_difference() {
        let found = differences(&[(0x3c, 0, 0), (0x3c, 0, 0), (0x1f, 0, 1)], &[(0x1f, 0, 1)]);
        assert_eq!(found, ["RNR NAK with MSN 0 / ACK with MSN 1"]);
    }

    #[test]
    fn nak_that_only_one_side_sent_is_a_difference() {
        let found = differences(&[(0x1f, 3, 1)], &[(0x60, 1, 0), (0x1f, 3, 1)]);
        assert_eq!(found, ["nothing for this PSN / NAK (sequence error) with MSN 0"]);
    }

    #[test]
    fn other_fatal_nak_is_not_allowed_unless_a_send_overflowed() {
        let found = differences(&[(0x63, 0, 0)], &[(0x61, 0, 0)]);
        assert_eq!(found, ["NAK (remote operational error) with MSN 0 / NAK (invalid request) with MSN 0"]);
    }

    #[test]
    fn sequence_nak_after_an_rnr_nak_is_allowed() {
        let found = differences(&[(0x3c, 0, 0), (0x60, 0, 0), (0x3c, 0, 0), (0, 1, 2)], &[(0x21, 0, 0), (0, 1, 2)]);
        assert_eq!(found, ["NAK (sequence error) with MSN 0 / nothing: sequence NAK after an RNR NAK"]);
    }

    #[test]
    fn nothing_is_compared_after_a_fatal_nak() {
        let found = differences(&[(0x1f, 0, 1), (0x1f, 1, 2)], &[(0x61, 0, 0)]);
        assert_eq!(found, ["ACK with MSN 1 / NAK (invalid request) with MSN 0"]);
    }

    #[test]
    fn msn_offset_and_silence_are_each_reported_once() {
        let found = differences(&[(0, 0, 8), (0, 1, 9), (0, 2, 10), (0, 3, 11)], &[(0x1f, 0, 1), (0x1f, 1, 2)]);
        assert_eq!(found, ["ACK with MSN 8 / ACK with MSN 1", "ACK with MSN 10 / nothing from this PSN on"]);
    }
}

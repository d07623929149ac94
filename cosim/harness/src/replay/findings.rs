//! What a replay says about its capture, as text and as JSON.

use super::compare::Difference;
use super::survey::{Connection, MULTICAST_QPN};
use crate::checker::FrameRecord;
use roce_layout::{FrameVerdict, ParsedFrame};
use roce_wire::capture::CapturedFrame;
use roce_wire::opcode::{self, *};
use serde::{Serialize, Serializer};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv6Addr};

/// Notes, and each connection's differences, are kept up to this many.
const MOST_KEPT: usize = 100;
/// The text cuts each list off here.
const MOST_SHOWN: usize = 10;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    pub frames: u64,
    pub roce_frames: u64,
    pub bad_icrc: BTreeSet<u64>,
    /// By frame number: the verdict of each that the parser refused for a fault other than its ICRC.
    pub malformed: BTreeMap<u64, &'static str>,
    /// Frames that the capture's snap length cut short.
    pub snapped: u64,
    /// Request packets that the NIC accepted as responder.
    pub executed: u64,
    /// Good frames that need a feature which the NIC lacks, by feature.
    pub unsupported: BTreeMap<&'static str, u64>,
    pub connections: Vec<ConnectionFindings>,
    pub notes: Vec<String>,
    #[serde(rename = "opcodes", serialize_with = "serialize_opcodes")]
    played: Vec<Played>,
    #[serde(skip)]
    claimed: u64,
    /// What the READs given to a NIC have asked for.
    #[serde(skip)]
    pub(super) read_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Played {
    NotYet,
    Other,
    GoodIcrc { opcode: u8 },
}

fn opcodes(played: &[Played]) -> impl Iterator<Item = u8> {
    played.iter().filter_map(|frame| if let Played::GoodIcrc { opcode } = *frame { Some(opcode) } else { None })
}

fn serialize_opcodes<S: Serializer>(played: &[Played], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(opcodes(played))
}

#[derive(Clone, Debug, Serialize)]
pub struct ConnectionFindings {
    pub service: &'static str,
    /// On UD, the first sender.
    pub requester: IpAddr,
    /// Absent on UC, and on RC if the capture holds no reply, so that nothing was compared.
    pub requester_qpn: Option<u32>,
    pub responder: IpAddr,
    pub responder_qpn: u32,
    pub mtu: u32,
    pub starting_psn: u32,
    pub requests: u64,
    pub executed: u64,
    pub duplicates: u64,
    /// Requests kept from the QP, because the captured responder never got them.
    pub lost: u64,
    /// Receives that completed with success.
    pub received: u64,
    /// Keys that a SEND invalidated.
    pub invalidated: u64,
    pub difference_count: u64,
    /// How many of the differences the protocol allows.
    pub allowed_count: u64,
    pub differences: Vec<Difference>,
}

impl ConnectionFindings {
    pub(super) fn new(connection: &Connection) -> Self {
        Self {
            service: match connection.service {
                RC => "RC",
                UC => "UC",
                _ => "UD",
            },
            requester: shown(connection.route.source_ip),
            requester_qpn: connection.requester_qpn,
            responder: shown(connection.route.dest_ip),
            responder_qpn: connection.responder_qpn,
            mtu: connection.mtu.best(),
            starting_psn: connection.starting_psn().get(),
            requests: 0,
            executed: 0,
            duplicates: 0,
            lost: 0,
            received: 0,
            invalidated: 0,
            difference_count: 0,
            allowed_count: 0,
            differences: Vec::new(),
        }
    }

    pub(super) fn add_difference(&mut self, difference: Difference) {
        self.difference_count += 1;
        self.allowed_count += u64::from(difference.allowed.is_some());
        if self.differences.len() < MOST_KEPT {
            self.differences.push(difference);
        }
    }
}

/// A GID as people write it.
pub(super) fn shown(gid: u128) -> IpAddr {
    Ipv6Addr::from_bits(gid).to_canonical()
}

/// The feature that a well-formed frame needs and the NIC lacks.
fn missing_feature(frame: &ParsedFrame) -> Option<&'static str> {
    match frame.opcode {
        code if opcode::name(code) == "UNKNOWN" => Some("other opcodes"),
        code if code & SERVICE == UD && frame.dest_qp == MULTICAST_QPN => Some("multicast"),
        _ => None,
    }
}

impl Findings {
    pub(super) fn new(frames: u64, cut_at: Option<u64>) -> Self {
        let notes = cut_at.map(|frame| format!("the file ends inside frame {frame}, which was left out"));
        Self { frames, played: vec![Played::NotYet; frames as usize], notes: Vec::from_iter(notes), ..Self::default() }
    }

    pub(super) fn note(&mut self, note: String) {
        if self.notes.len() < MOST_KEPT && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn all_played(&self) -> bool {
        self.claimed == self.frames
    }

    /// Whether the caller is to play this frame: no NIC has had it, and it has a byte to drive.
    pub(super) fn claim(&mut self, frame: &CapturedFrame) -> bool {
        let played = &mut self.played[frame.number as usize - 1];
        if *played != Played::NotYet {
            return false;
        }
        *played = Played::Other;
        self.claimed += 1;
        self.snapped += u64::from(frame.is_snapped());
        if frame.bytes.is_empty() && !frame.is_snapped() {
            self.malformed.insert(frame.number, FrameVerdict::Truncated.name());
        }
        !frame.bytes.is_empty()
    }

    pub(super) fn record(&mut self, frame: &CapturedFrame, record: &FrameRecord) {
        use FrameVerdict::*;
        let parsed = &record.parsed;
        self.roce_frames += u64::from(parsed.is_roce);
        self.executed += u64::from(record.executed);
        if parsed.icrc_ok {
            self.played[frame.number as usize - 1] = Played::GoodIcrc { opcode: parsed.opcode };
        }
        match parsed.verdict {
            Accepted | ForeignAddress => {
                missing_feature(parsed)
                    .into_iter()
                    .for_each(|feature| *self.unsupported.entry(feature).or_default() += 1);
            }
            Pause | NotRoce => {}
            Truncated if frame.is_snapped() => {}
            BadIcrc => drop(self.bad_icrc.insert(frame.number)),
            fault => drop(self.malformed.insert(frame.number, fault.name())),
        }
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, title: &str, items: impl ExactSizeIterator<Item: Display>) -> fmt::Result {
    let hidden = items.len().saturating_sub(MOST_SHOWN);
    let shown: Vec<_> = items.take(MOST_SHOWN).map(|item| item.to_string()).collect();
    let more = if hidden > 0 { format!(", and {hidden} more") } else { String::new() };
    if shown.is_empty() { Ok(()) } else { writeln!(f, "{title}: {}{more}", shown.join(", ")) }
}

impl Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frames, roce_frames, executed, snapped, .. } = self;
        writeln!(f, "frames {frames}, RoCE frames {roce_frames}, request packets executed {executed}")?;
        let mut counts = BTreeMap::<u8, u64>::new();
        opcodes(&self.played).for_each(|code| *counts.entry(code).or_default() += 1);
        write_list(f, "opcodes", counts.iter().map(|(&code, count)| format!("{} {count}", opcode::name(code))))?;
        write_list(f, "bad ICRC", self.bad_icrc.iter().map(|number| format!("frame {number}")))?;
        write_list(f, "malformed", self.malformed.iter().map(|(number, fault)| format!("frame {number} ({fault})")))?;
        let features = self.unsupported.iter().map(|(feature, count)| format!("{feature} {count}"));
        write_list(f, "parsed, but not supported", features)?;
        if *snapped > 0 {
            writeln!(f, "cut short by the capture's snap length: {snapped}")?;
        }

        let mut connections = Vec::from_iter(&self.connections);
        connections.sort_by_key(|connection| {
            (connection.difference_count == connection.allowed_count, connection.difference_count == 0)
        });
        connections.iter().take(MOST_SHOWN).try_for_each(|connection| connection.fmt(f))?;
        if connections.len() > MOST_SHOWN {
            writeln!(f, "and {} more connections, which --json lists", connections.len() - MOST_SHOWN)?;
        }
        self.notes.iter().take(MOST_SHOWN).try_for_each(|note| writeln!(f, "note: {note}"))?;
        if self.notes.len() > MOST_SHOWN {
            writeln!(f, "and more notes, which --json lists")?;
        }
        Ok(())
    }
}

impl Display for ConnectionFindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { service, requester, responder, responder_qpn, mtu, starting_psn, requests, executed, .. } = self;
        let from = self.requester_qpn.map_or_default(|qpn| format!(" QP {qpn:#08x}"));
        writeln!(
            f,
            "{service} {requester}{from} to {responder} QP {responder_qpn:#08x}: MTU {mtu}, from PSN {starting_psn:#08x}"
        )?;
        let replies = match (self.requester_qpn, self.difference_count) {
            _ if *service != "RC" => format!("{service} has no replies"),
            (None, _) => "the capture holds no reply to compare".to_owned(),
            (_, 0) => "our replies match the captured ones".to_owned(),
            (_, count) => format!("replies that differ: {count}, of which allowed: {}", self.allowed_count),
        };
        let counts = [
            ("duplicates", self.duplicates),
            ("lost", self.lost),
            ("receives completed", self.received),
            ("keys invalidated", self.invalidated),
        ];
        let counts = counts.iter().filter(|(_, count)| *count > 0).map(|(name, count)| format!(", {name} {count}"));
        writeln!(f, "  executed {executed} of {requests} request packets{}; {replies}", String::from_iter(counts))?;
        for Difference { frame, psn, captured, ours, allowed } in self.differences.iter().take(MOST_SHOWN) {
            let verdict = allowed.map_or("unexplained".to_owned(), |kind| format!("allowed: {kind}"));
            let frame = frame.map_or_default(|number| format!(", frame {number}"));
            writeln!(f, "  PSN {psn:#08x}{frame}: captured {captured}; ours {ours} ({verdict})")?;
        }
        Ok(())
    }
}

//! One QP that stands in for a captured responder: the receives that it gets, and how its replies compare.

use super::compare::{Comparison, Reply};
use super::findings::ConnectionFindings;
use super::grants::{Grants, ShortReceive};
use super::host::RECEIVE_SLOTS;
use super::refusals::Fate;
use super::request::{claims_receive, psns};
use super::survey::Connection;
use roce_layout::{ParsedFrame, Status};
use roce_nic::driver::WorkCompletion;
use roce_wire::{Psn, opcode};

pub(super) struct Responder {
    /// Its connection in the survey.
    pub index: usize,
    pub findings: ConnectionFindings,
    /// Absent if the capture holds no reply to compare with.
    comparison: Option<Comparison>,
    /// The PSN that follows its latest request.
    next_psn: Option<Psn>,
    /// Followed on RC alone, where a spare receive would hide an RNR NAK.
    expected_psn: Option<Psn>,
    short_receive: Option<ShortReceive>,
    /// The most bytes that each receive of the batch may hold.
    receives_wanted: Vec<u64>,
    receives_posted: usize,
}

impl Responder {
    pub fn new(index: usize, connection: &Connection, grants: &Grants) -> Self {
        let (start, short_receive) = (connection.starting_psn(), grants.short_receive);
        let reliable = (connection.service == opcode::RC).then_some(start);
        let overflow = short_receive.map(|short| short.refused_psn);
        Self {
            index,
            findings: ConnectionFindings::new(connection),
            comparison: reliable.and(connection.requester_qpn).map(|_| Comparison::new(start, overflow)),
            next_psn: None,
            expected_psn: reliable,
            short_receive,
            receives_wanted: Vec::new(),
            receives_posted: 0,
        }
    }

    /// Whether the requester goes back with this packet, which becomes its latest.
    pub fn goes_back(&mut self, packet: &ParsedFrame) -> bool {
        let next = packet.psn.advance(psns(packet, self.findings.mtu));
        self.expected_psn.is_some() && self.next_psn.replace(next).is_some_and(|next| packet.psn.is_before(next))
    }

    /// Wants a receive for a packet of the batch, if the captured responder had one.
    pub fn prepare_for(&mut self, packet: &ParsedFrame, fate: Fate) {
        let claims = claims_receive(packet);
        if self.expected_psn.is_some_and(|expected| expected != packet.psn) || (claims && fate == Fate::NoReceive) {
            return;
        }
        self.expected_psn = self.expected_psn.map(|psn| psn.advance(psns(packet, self.findings.mtu)));
        if claims {
            let short = self.short_receive.filter(|short| short.first_psn == packet.psn);
            self.receives_wanted.push(short.map_or(u64::MAX, |short| short.length));
        }
    }

    /// The receives to post now. A ring that dropped messages have left full holds enough for a batch.
    pub fn take_receives(&mut self) -> Vec<u64> {
        let mut lengths = std::mem::take(&mut self.receives_wanted);
        lengths.truncate(RECEIVE_SLOTS as usize - self.receives_posted);
        self.receives_posted += lengths.len();
        lengths
    }

    pub fn complete(&mut self, completion: &WorkCompletion) {
        self.receives_posted -= 1;
        self.findings.received += u64::from(completion.status == Status::Success);
        self.findings.invalidated += u64::from(completion.invalidated.is_some());
    }

    pub fn compare(&mut self, reply: Reply) {
        if let Some(comparison) = &mut self.comparison {
            comparison.add(reply, &mut |difference| self.findings.add_difference(difference));
        }
    }

    pub fn finish(mut self) -> ConnectionFindings {
        if let Some(last) = self.comparison.and_then(|comparison| comparison.finish()) {
            self.findings.add_difference(last);
        }
        self.findings
    }
}

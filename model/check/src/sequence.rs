//! The latest requests to one QP, in the order of their PSNs.

use crate::mtu::Mtus;
use crate::packet::{Named, Sound};
use crate::replies::answers;
use crate::requests::Request;
use crate::rules::{Doubt, Finding, Fit, Rule};
use crate::{Findings, Violation};
use roce_wire::{Psn, opcode};
use std::collections::VecDeque;

/// Requests remembered.
const WINDOW: usize = 1024;
/// A PSN this far from all that is remembered starts another life of the QP.
const FAR: u64 = 1 << 16;
/// A packet this little ahead of the last may only have overtaken some that the capture missed.
const OVERTAKING: u64 = 4;

#[derive(Default)]
pub(crate) struct Sequence {
    requests: VecDeque<Request>,
    pub mtus: Mtus,
    /// The places of the latest request, the highest, and the highest that a reply has named.
    latest: u64,
    highest: u64,
    pub answered: u64,
    /// The latest request jumped ahead, and the place at which the next would show that to be a slip.
    jump: Option<u64>,
    /// What a far jump replaced, until the next request.
    before_jump: Option<Box<Self>>,
}

/// What a request was, beside right or wrong.
pub(crate) struct Added {
    pub is_new: bool,
    /// A reply had already covered its PSN.
    pub was_answered: bool,
    pub starts_afresh: bool,
}

fn beside(request: &Request) -> String {
    format!(
        "see frame {}, {} with PSN {}",
        request.frame,
        opcode::name(request.opcode),
        Psn::wrapping(request.place as u32)
    )
}

fn stray(request: &Request) -> Violation {
    let (name, psn) = (opcode::name(request.opcode), Psn::wrapping(request.place as u32));
    Violation::new(
        request.frame,
        Rule::Psn,
        format!("{name} has the PSN {psn}, but the requests after it go on from the one before"),
    )
}

impl Sequence {
    pub fn highest(&self) -> Option<Psn> {
        self.requests.back().map(|_| Psn::wrapping(self.highest as u32))
    }

    /// The place with this PSN that is nearest to the end of the requests.
    pub fn place(&self, psn: Psn) -> u64 {
        let Some(last) = self.requests.back() else { return 1 << 40 | u64::from(psn.get()) };
        let middle = last.place + last.psns(self.mtus.smallest()) / 2;
        middle - u64::from(Psn::WINDOW) + u64::from(psn.since(Psn::wrapping(middle as u32).advance(Psn::WINDOW)))
    }

    fn end(&self) -> u64 {
        self.requests.back().map_or(0, |last| last.place + last.psns(self.mtus.smallest()))
    }

    pub fn is_near(&self, place: u64) -> bool {
        self.requests
            .front()
            .is_some_and(|first| (first.place.saturating_sub(FAR)..self.end().max(self.highest) + FAR).contains(&place))
    }

    /// How many requests lie at or before `place`.
    fn up_to(&self, place: u64) -> usize {
        let is_last = self.requests.back().is_none_or(|last| last.place <= place);
        if is_last { self.requests.len() } else { self.requests.partition_point(|it| it.place <= place) }
    }

    fn at_or_before(&self, place: u64) -> Option<&Request> {
        self.requests.get(self.up_to(place).checked_sub(1)?)
    }

    /// Whether a reply with this PSN would be in order.
    pub fn awaits(&self, psn: Psn) -> bool {
        let place = self.place(psn);
        place >= self.answered
            && self.at_or_before(place).is_some_and(|it| place - it.place < it.psns(self.mtus.smallest()))
    }

    pub fn add(&mut self, packet: &Sound, is_complete: bool, findings: &mut Findings) -> (Added, Result<(), Finding>) {
        let (psn, frame) = (packet.headers.psn, findings.frames);
        if let Some(earlier) = self
            .before_jump
            .take()
            .filter(|earlier| earlier.place(psn) == earlier.end() + 1 && !self.is_near(self.place(psn)))
        {
            self.requests.iter().for_each(|request| findings.blame(stray(request), Doubt::Reused));
            *self = *earlier;
        }
        let starts_afresh = !self.requests.is_empty() && !self.is_near(self.place(psn));
        if starts_afresh {
            self.before_jump = Some(Box::new(std::mem::take(self)));
        }
        let mut request = Request::new(packet, self.place(psn), frame);
        if self.jump.take() == Some(request.place) && request.place < self.latest {
            let at = self.up_to(self.latest) - 1;
            (self.requests[at].is_stray, self.highest) = (true, request.place - 1);
        }
        let mut added =
            Added { is_new: request.place > self.highest, was_answered: request.place <= self.answered, starts_afresh };
        if added.is_new && !self.requests.is_empty() && self.latest == self.highest && request.place > self.end() {
            self.jump = Some(self.end() + 1);
        }
        (self.latest, self.highest) = (request.place, self.highest.max(request.place));

        let (fit, other) = self.insert(&mut request, packet.payload, findings);
        // A resumed READ asks again for PSNs that the first request took.
        added.is_new &= !(fit == Fit::Right && other.is_some() && !request.is_anchored);
        let fit = match fit {
            Fit::Unsure(Doubt::Gap) if is_complete => Fit::Wrong(Rule::Psn, "skips PSNs", None),
            Fit::Unsure(Doubt::MidMessage) if is_complete => {
                Fit::Wrong(Rule::OpcodeOrder, "continues no message", None)
            }
            Fit::Right if starts_afresh => Fit::Unsure(Doubt::Reused),
            fit => fit,
        };
        let name = Named(&packet.headers);
        (
            added,
            fit.judged(|what| {
                format!("{name} {what}{}", other.map_or(String::new(), |it| format!("; {}", beside(&it))))
            }),
        )
    }

    /// Gives how it fits, and the request that shows that.
    fn insert(&mut self, request: &mut Request, payload: u32, findings: &mut Findings) -> (Fit, Option<Request>) {
        let mut at = self.up_to(request.place);
        if let Some(first) = at.checked_sub(1).map(|at| self.requests[at]).filter(|it| it.place == request.place) {
            let fit = first.repeated_by(request);
            if !first.is_spoiled && (fit == Fit::Right || !first.is_stray) {
                self.requests[at - 1].is_stray = false;
                return (fit, Some(first));
            }
            if !first.is_spoiled {
                findings.blame(stray(&first), Doubt::Gap);
            }
            at -= 1;
            self.requests.remove(at);
        }
        let is_forgotten = at == 0 && self.requests.len() == WINDOW;
        if is_forgotten {
            self.requests.clear();
        }
        let usable = |at: Option<usize>| self.requests.get(at?).copied().filter(|it| !it.is_spoiled && !it.is_stray);
        let (before, after) = (usable(at.checked_sub(1)), usable(Some(at)));
        let (mut fit, mut other) = (self.mtus.learn(request.opcode, payload), None);
        if fit == Fit::Right {
            (fit, other) = match before {
                Some(before) => (self.mtus.judge(|mtu| before.followed_by(request, mtu)), Some(before)),
                None if is_forgotten => (Fit::Unsure(Doubt::BeyondWindow), None),
                None if opcode::starts_message(request.opcode) || at > 0 => (Fit::Right, None),
                None => (Fit::Unsure(Doubt::MidMessage), None),
            };
        }
        if let Some(before) = before.filter(|_| !matches!(fit, Fit::Wrong(..))) {
            request.is_anchored =
                fit == Fit::Right && request.place - before.place >= before.psns(self.mtus.smallest());
            if !opcode::starts_message(request.opcode) && !opcode::ends_message(before.opcode) {
                request.rest = self.mtus.known().and_then(|mtu| before.rest_at(request.place, mtu));
            }
        }
        if let Some(after) = after.filter(|_| !matches!(fit, Fit::Wrong(..)))
            && let Fit::Wrong(rule, ..) = self.mtus.judge(|mtu| request.followed_by(&after, mtu))
        {
            (fit, other) = (Fit::Wrong(rule, "cannot come before a packet already seen", None), Some(after));
        }
        request.is_spoiled = matches!(fit, Fit::Wrong(..));
        if self.requests.len() == WINDOW {
            self.requests.pop_front();
            at -= 1;
        }
        self.requests.insert(at, *request);
        (fit, other)
    }

    pub fn answer(&mut self, reply: &Sound, is_complete: bool) -> Result<(), Finding> {
        let (place, code) = (self.place(reply.headers.psn), reply.headers.opcode);
        let request = self.at_or_before(place).copied().filter(|_| self.is_near(place));
        let is_response = request
            .is_some_and(|it| it.opcode == opcode::READ_REQUEST && place - it.place < it.psns(self.mtus.smallest()));
        let mut fit =
            request.map_or(Fit::Unsure(Doubt::NoRequest), |it| self.mtus.judge(|mtu| answers(reply, place, &it, mtu)));
        // Only a response that can be right says anything of the MTU.
        if is_response && opcode::allows_payload(code) && !matches!(fit, Fit::Wrong(..)) {
            let learnt = self.mtus.learn(code, reply.payload);
            fit = request
                .filter(|_| learnt == Fit::Right)
                .map_or(learnt, |it| self.mtus.judge(|mtu| answers(reply, place, &it, mtu)));
        }
        // A NAK names the PSN that is expected next.
        if is_complete && place >= self.end() + u64::from(reply.headers.syndrome == roce_transport::syndrome::SEQUENCE)
        {
            fit = Fit::Wrong(Rule::Psn, "answers a PSN that was never sent", None);
        }
        if place < self.end() {
            self.answered = self.answered.max(place);
        }
        let name = Named(&reply.headers);
        fit.judged(|what| {
            format!(
                "{name} of {} bytes {what}{}",
                reply.payload,
                request.map_or(String::new(), |it| format!("; {}", beside(&it)))
            )
        })
    }

    /// A stray that the requests never came near again cannot have been sent in its turn.
    pub fn finish(&self, findings: &mut Findings) {
        let unreached = self
            .requests
            .back()
            .filter(|last| last.is_stray && !last.is_spoiled && self.highest + OVERTAKING < last.place);
        unreached.into_iter().for_each(|request| findings.blame(stray(request), Doubt::Gap));
    }
}

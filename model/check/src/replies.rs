//! A reply against the request that it answers.

use crate::packet::Sound;
use crate::requests::Request;
use crate::rules::{Doubt, Fit, Rule};
use roce_wire::opcode::{self, ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE, READ_REQUEST};

/// `request` is the latest at or before the reply's `place`.
pub(crate) fn answers(reply: &Sound, place: u64, request: &Request, mtu: u32) -> Fit {
    let code = reply.headers.opcode;
    if place - request.place >= request.psns(mtu) || request.is_spoiled {
        return Fit::Unsure(Doubt::NoRequest);
    }
    let wrong = |what, number| Fit::Wrong(Rule::ReadResponse, what, number);
    match request.rest_at(place, mtu).filter(|_| request.opcode == READ_REQUEST) {
        _ if code == ACKNOWLEDGE => Fit::Right,
        _ if code == ATOMIC_ACKNOWLEDGE && opcode::is_atomic(request.opcode) => Fit::Right,
        _ if code == ATOMIC_ACKNOWLEDGE => {
            Fit::Wrong(Rule::AtomicResponse, "answers a request that is no atomic", None)
        }
        None => wrong("answers a request that is no READ", None),
        Some(rest) if opcode::ends_message(code) != (rest <= mtu) || reply.payload != rest.min(mtu) => {
            wrong("disagrees with its request, by which the bytes left are", Some(rest.into()))
        }
        // The reply to a resumed READ may start either way, and the request that resumed it may be missing.
        Some(_) => match (place == request.place, opcode::starts_message(code)) {
            (true, false) if request.is_anchored => {
                wrong("is the first of its READ, so must be a First or an Only", None)
            }
            (false, true) => Fit::Unsure(Doubt::NoRequest),
            _ => Fit::Right,
        },
    }
}

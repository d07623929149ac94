//! The coverage plan: each cross, and why some of its bins cannot be reached.

use super::Cross;
use roce_layout::{Encapsulation, Event, FrameVerdict, OpKind, Outcome, QpState, Service, Status};
use roce_wire::opcode;
use std::sync::LazyLock;

/// In the order of `CROSSES`.
#[derive(Clone, Copy)]
pub(crate) enum Point {
    Frame,
    Received,
    Wrap,
    Sent,
    Outcome,
    Failure,
    Step,
    Completion,
    Event,
    Cache,
    Alignment,
    Pause,
    Gate,
}

pub(super) const POINTS: usize = Point::Gate as usize + 1;

/// The defined opcodes' names, and last that of all others.
pub(crate) static OPCODES: LazyLock<Vec<&str>> =
    LazyLock::new(|| (0..=255).map(opcode::name).filter(|&name| name != "UNKNOWN").chain(["UNKNOWN"]).collect());

/// An opcode's position on its axis.
pub(crate) fn opcode_at(code: u8) -> usize {
    static POSITIONS: LazyLock<[u8; 256]> =
        LazyLock::new(|| std::array::from_fn(|code| position(&OPCODES, opcode::name(code as u8)) as u8));
    POSITIONS[usize::from(code)].into()
}

/// The position of a value among all of its kind.
pub(crate) fn position<T: PartialEq>(all: &[T], value: T) -> usize {
    all.iter().position(|other| *other == value).expect("all values are listed")
}

macro_rules! names {
    ($codes:ident) => {
        $codes::ALL.iter().map(|code| code.name()).collect()
    };
}

/// Gives the reason of the first rule whose patterns match the values.
macro_rules! exclude {
    ($($pattern:pat $(if $guard:expr)? => $reason:expr,)*) => {
        |values| match *values {
            $($pattern $(if $guard)? => Some($reason),)*
            _ => None,
        }
    };
}

fn is_requesters(outcome: &str) -> bool {
    matches!(outcome, "RESPONSE_ACCEPTED" | "PACKET_SEQ_ERR" | "IMPLIED_NAK_SEQ_ERR")
        || matches!(outcome, "RNR_NAK_RECEIVED" | "FATAL_RESPONSE" | "LOCAL_ACK_TIMEOUT_ERR")
}

fn is_legal_step(from: &str, to: &str) -> bool {
    matches!((from, to), ("RESET", "INIT") | ("INIT", "RTR") | ("RTR" | "SQD" | "SQE", "RTS") | ("ERROR", "RESET"))
        || matches!((from, to), ("RTS", "SQD") | ("RTS" | "SQD", "SQE"))
        || to == "ERROR" && from != "RESET"
}

const NOT_AN_OPERATION: &str = "fills and evictions are the cache's own";
const PLACES: [&str; 5] = ["first", "middle", "last", "only", "no payload"];

pub(super) static CROSSES: LazyLock<Vec<Cross>> = LazyLock::new(|| {
    let cross = |name, axes, excluded| Cross { name, axes, excluded };
    vec![
        cross("frames received", vec![("verdict", names!(FrameVerdict))], |_| None),
        cross(
            "packets received",
            vec![("opcode", OPCODES.clone()), ("PSN", vec!["expected", "duplicate", "ahead"])],
            exclude! {
                [name, "duplicate" | "ahead"] if name == "CNP" || name.starts_with("UD_") => "its PSN means nothing",
            },
        ),
        cross(
            "PSN wrap",
            vec![("packet", vec!["request", "response"]), ("PSN", vec!["expected", "duplicate", "ahead"])],
            |_| None,
        ),
        cross(
            "packets sent",
            vec![("opcode", OPCODES.clone()), ("carrier", names!(Encapsulation)), ("VLAN", vec!["untagged", "tagged"])],
            exclude! {
                ["UNKNOWN", ..] => "the NIC sends only defined opcodes",
                ["CNP", "ROCE_V1", _] => "the link marks only IP packets",
            },
        ),
        cross(
            "outcomes",
            vec![("outcome", names!(Outcome)), ("state", names!(QpState))],
            exclude! {
                ["NONE", _] => "it is no outcome",
                ["QP_NOT_READY", state] if !matches!(state, "INIT" | "ERROR") => "it is for INIT and ERROR",
                [outcome, "RESET" | "INIT" | "ERROR"] if !matches!(outcome, "UNKNOWN_QP" | "QP_NOT_READY") =>
                    "the QP takes no packet in this state",
                [outcome, "RTR"] if is_requesters(outcome) => "nothing has been sent",
                [outcome, "SQE"] if is_requesters(outcome) || matches!(outcome, "STALE_RESPONSE" | "DUPLICATE_REQUEST") =>
                    "only RC has this outcome, and RC has no SQE",
            },
        ),
        cross(
            "entries to ERROR",
            vec![("cause", names!(OpKind)), ("state", names!(QpState))],
            exclude! {
                ["FILL" | "EVICT", _] => NOT_AN_OPERATION,
                [_, "RESET" | "ERROR"] => "no QP enters ERROR from this state",
                ["SQ_DOORBELL" | "RQ_DOORBELL" | "RELOAD" | "TURN" | "RETIRED", _] => "this operation cannot fail",
                [cause, "INIT"] if cause != "MODIFY" => "the QP does nothing in INIT",
                ["TIMER", "RTR"] => "nothing has been sent",
                ["PACKET" | "TIMER" | "WORK" | "UNREADABLE", "SQE"] => "this takes only an RC QP down, and RC has no SQE",
            },
        ),
        cross(
            "state changes",
            vec![("from", names!(QpState)), ("to", names!(QpState))],
            exclude! {
                [from, to] if from == to || !is_legal_step(from, to) => "there is no such step",
            },
        ),
        cross(
            "completions",
            vec![("status", names!(Status)), ("queue", vec!["send", "receive"]), ("service", names!(Service))],
            exclude! {
                ["LOC_ACCESS_ERR", "send", _] => "it is a receive's status",
                ["LOC_ACCESS_ERR", "receive", "UD"] => "UD has no WRITE",
                ["REM_INV_REQ_ERR", "receive", "UC" | "UD"] => "UC and UD drop such a message",
                [status, "receive", _] if matches!(status, "LOC_QP_OP_ERR" | "BAD_RESP_ERR" | "REM_ACCESS_ERR" | "REM_OP_ERR")
                    || status.ends_with("RETRY_EXC_ERR") => "it is a send's status",
                [status, "send", "UC" | "UD"] if !status.starts_with("LOC_") && !matches!(status, "SUCCESS" | "WR_FLUSH_ERR") =>
                    "only RC hears from its peer",
            },
        ),
        cross("events", vec![("event", names!(Event))], |_| None),
        cross(
            "QP cache",
            vec![
                ("operation", names!(OpKind)),
                ("look-up", vec!["hit", "miss", "miss that evicts"]),
                ("same QP", vec!["quiet", "has an operation waiting", "has just been written back"]),
            ],
            exclude! {
                ["FILL" | "EVICT", ..] => NOT_AN_OPERATION,
                [_, "miss" | "miss that evicts", "has an operation waiting"] => "that operation keeps the entry",
                [_, "hit", "has just been written back"] => "the miss that brings it back is still waiting",
                [_, "miss", "has just been written back"] => "its set has been full since it was evicted",
                [kind, "miss", _] if !matches!(kind, "PACKET" | "RELOAD") =>
                    "a QP that the NIC knows misses only once evicted, so its set is full",
            },
        ),
        cross(
            "payload alignment",
            vec![
                ("direction", vec!["read", "write"]),
                ("start in its word", vec!["first byte", "inside", "last byte"]),
                ("end in its word", vec!["first byte", "inside", "last byte"]),
                ("words", vec!["one", "two", "more", "to the page's end"]),
            ],
            exclude! {
                [_, "last byte", "first byte" | "inside", "one"] | [_, "inside", "first byte", "one"] =>
                    "it would end before it starts",
                [_, _, "first byte" | "inside", "to the page's end"] => "a page ends with a word",
            },
        ),
        cross(
            "pause frames obeyed",
            vec![("effect", vec!["pauses", "renews", "resumes"]), ("next packet", [&PLACES[..], &["none"]].concat())],
            |_| None,
        ),
        cross("pause gate", vec![("packet", PLACES.into()), ("verdict", vec!["held", "passed"])], |_| None),
    ]
});

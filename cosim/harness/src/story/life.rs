//! Finds the entries of the message that a failure concerns.

use super::{Entry, Event, Role};
use crate::{Block, Failure};
use roce_wire::Psn;

/// Half of the send queue's 16-bit indexes.
const HALF: u16 = 1 << 15;

/// What a failure's message names first. Every judge writes `QP 0x12`, and then `, PSN 0x34` if it knows one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Named {
    pub qpn: u32,
    pub psn: Option<u32>,
}

impl Named {
    pub fn in_message(message: &str) -> Option<Self> {
        fn number(text: &str) -> Option<(u32, &str)> {
            let (digits, rest) = text.split_at(text.find(|it: char| !it.is_ascii_hexdigit()).unwrap_or(text.len()));
            Some((u32::from_str_radix(digits, 16).ok()?, rest))
        }
        let (qpn, rest) = number(message.split_once("QP 0x")?.1)?;
        Some(Self { qpn, psn: rest.strip_prefix(", PSN 0x").and_then(number).map(|(psn, _)| psn) })
    }
}

/// `count` PSNs from `first` on.
#[derive(Clone, Copy)]
struct Span {
    first: u32,
    count: u32,
}

fn since(psn: u32, earlier: u32) -> u32 {
    Psn::wrapping(psn).since(Psn::wrapping(earlier))
}

impl Span {
    fn holds(self, psn: Option<u32>) -> bool {
        psn.is_some_and(|psn| since(psn, self.first) < self.count)
    }

    fn of_work(entry: &Entry) -> Option<Self> {
        Some(Self { first: entry.psn?, count: entry.packets.filter(|&count| count > 0)? })
    }
}

type Own<'a> = [(usize, &'a Entry)];

/// The places of the message's entries, and of the frame to blame.
pub(super) fn life(entries: &[Entry], named: Option<Named>, failure: &Failure) -> (Vec<usize>, Option<usize>) {
    let own = Vec::from_iter(
        entries.iter().enumerate().filter(|(_, it)| named.is_some_and(|named| it.qpn == Some(named.qpn))),
    );
    let psn = named.and_then(|named| named.psn);
    let latest = |is_it: &dyn Fn(&Entry) -> bool| own.iter().rev().find(|(_, entry)| is_it(entry)).copied();
    let is_of_message =
        |entry: &Entry| if psn.is_some() { entry.psn == psn } else { entry.psn.is_some() || entry.work.is_some() };
    let anchor = latest(&|entry| is_of_message(entry) && entry.block == failure.block && entry.cycle == failure.cycle);
    let anchor = anchor.or_else(|| latest(&is_of_message)).or(own.last().copied());

    let mut life = anchor.map_or_default(|(place, anchor)| {
        let psn = psn.or(anchor.psn);
        let role = anchor.role.or_else(|| latest(&|entry| entry.psn == psn && entry.role.is_some())?.1.role);
        let covers = |entry: &Entry| Span::of_work(entry).is_some_and(|span| span.holds(psn));
        let work = match anchor.event {
            Event::Doorbell => anchor.work.map(|tail| tail.wrapping_sub(1)),
            _ if role == Some(Role::Responder) => None,
            _ => latest(&covers).map_or(anchor.work, |(_, entry)| entry.work),
        };
        let mut life = match (work, psn) {
            (Some(work), _) => of_work_request(&own, work, psn),
            (None, Some(psn)) => of_request(&own, psn, role),
            (None, None) => Vec::new(),
        };
        // Whatever else happened to the QP in the failing cycle is part of it too.
        life.extend(
            own.iter().filter(|(_, entry)| entry.cycle == failure.cycle).map(|(place, _)| *place).chain([place]),
        );
        life
    });
    life.sort_unstable();
    life.dedup();

    let ends_now = |entry: &Entry| entry.event == Event::Sent && entry.last_cycle == Some(failure.cycle);
    let is_sent = matches!(failure.block, Block::Wire | Block::Icrc | Block::FlowControl)
        && !failure.message.contains("received frame");
    let frames = || life.iter().copied().rev().filter(|&place| entries[place].is_frame());
    let offending = (entries.iter().rposition(ends_now).filter(|_| is_sent))
        .or_else(|| frames().find(|&place| entries[place].psn == psn))
        .or_else(|| frames().next())
        .or_else(|| entries.iter().rposition(Entry::is_frame));
    (life, offending)
}

/// From its doorbell to its completion.
fn of_work_request(own: &Own, work: u16, psn: Option<u32>) -> Vec<usize> {
    let is_its = |entry: &Entry| entry.event != Event::Doorbell && entry.work == Some(work);
    let spans = || own.iter().filter(|(_, entry)| is_its(entry)).filter_map(|(_, entry)| Span::of_work(entry));
    let span = spans().next().map(|Span { first, .. }| {
        let ends = spans().map(|span| since(span.first, first) + span.count);
        Span { first, count: ends.filter(|&end| end <= Psn::WINDOW).max().unwrap_or(1) }
    });
    let span = span.or(psn.map(|first| Span { first, count: 1 }));

    let begins = own.iter().find(|(_, entry)| is_its(entry)).map_or(usize::MAX, |(place, _)| *place);
    let doorbells = own.iter().rev().filter(|(place, entry)| *place < begins && entry.event == Event::Doorbell);
    let tails = doorbells.filter_map(|(place, entry)| Some((*place, entry.work?)));
    let doorbell =
        tails.take_while(|(_, tail)| tail.wrapping_sub(work).wrapping_sub(1) < HALF).last().map(|(place, _)| place);

    // A reply to a later packet answers it too.
    let is_beyond = |entry: &Entry| {
        span.zip(entry.psn).is_some_and(|(span, psn)| (span.count - 1..Psn::WINDOW).contains(&since(psn, span.first)))
    };
    let mut replies = own
        .iter()
        .filter(|(place, it)| *place > begins && it.event == Event::Received && it.role == Some(Role::Requester));
    let reply = replies.find(|(_, entry)| is_beyond(entry)).and_then(|(_, entry)| entry.psn);

    let is_part = |place: usize, entry: &Entry| match entry.event {
        Event::Doorbell => Some(place) == doorbell,
        _ if entry.work.is_some() => is_its(entry),
        _ if entry.role == Some(Role::Responder) => false,
        Event::Received | Event::Parsed | Event::Lookup | Event::Commit
            if entry.psn.is_some() && entry.psn == reply =>
        {
            true
        }
        _ if entry.psn.is_some() => span.is_some_and(|span| span.holds(entry.psn)),
        // What brought its descriptor.
        _ => {
            doorbell.is_some_and(|doorbell| (doorbell..begins).contains(&place))
                && entry.event != Event::Lookup
                && !matches!(entry.block, Block::Completion)
        }
    };
    own.iter().filter(|(place, entry)| is_part(*place, entry)).map(|(place, _)| *place).collect()
}

/// From its first packet to its last reply.
fn of_request(own: &Own, psn: u32, role: Option<Role>) -> Vec<usize> {
    let starts =
        || own.iter().filter(|(_, it)| it.starts_message && it.role == role).filter_map(|(_, entry)| entry.psn);
    let back = starts().map(|start| since(psn, start)).filter(|&back| back < Psn::WINDOW).min().unwrap_or(0);
    let first = since(psn, back);
    let count =
        starts().map(|start| since(start, first)).filter(|&count| count > 0).min().unwrap_or(u32::MAX).min(Psn::WINDOW);
    let span = Span { first, count: count.max(back + 1) };
    let is_part =
        |entry: &Entry| span.holds(entry.psn) && (entry.role.is_none() || entry.role == role) && entry.work.is_none();
    own.iter().filter(|(_, entry)| is_part(entry)).map(|(place, _)| *place).collect()
}

//! Picks out frames by their fields, for `[[expect.frames]]` and `[[link.fault]]`.

use crate::scenario::{Fault, FrameBound, Numbers};
use roce_wire::{Headers, Packet, opcode, parse_pause};

pub(super) struct Tally {
    bound: FrameBound,
    count: u64,
    latest: Option<u64>,
    wrong_gap: Option<u64>,
}

fn is_named(opcodes: &[String], name: &str) -> bool {
    opcodes.is_empty() || opcodes.iter().any(|opcode| opcode.eq_ignore_ascii_case(name))
}

fn has(numbers: &Option<Numbers>, value: u32) -> bool {
    numbers.as_ref().is_none_or(|numbers| numbers.contains(value.into()))
}

fn matches(bound: &FrameBound, frame: &[u8]) -> bool {
    if let Some(quanta) = parse_pause(frame) {
        let pauses = quanta.iter().flatten().any(|&quanta| quanta > 0);
        return pauses && !bound.opcode.is_empty() && is_named(&bound.opcode, FrameBound::PAUSE);
    }
    let Ok(Ok((headers, payload))) = Packet::locate(frame).map(|packet| packet.contents()) else { return false };
    is_named(&bound.opcode, opcode::name(headers.opcode))
        && has(&bound.psn, headers.psn.get())
        && has(&bound.msn, headers.msn)
        && has(&bound.syndrome, headers.syndrome.into())
        && has(&bound.dma_length, headers.dma_length)
        && has(&bound.payload, payload.len() as u32)
}

/// Whether the frame is one of those that a fault counts.
pub(super) fn counts_for(fault: &Fault, frame: &[u8]) -> bool {
    let fits = |bth: Headers| is_named(&fault.opcode, opcode::name(bth.opcode)) && has(&fault.psn, bth.psn.get());
    (fault.opcode.is_empty() && fault.psn.is_none()) || Packet::locate(frame).is_ok_and(|it| fits(it.base_headers()))
}

impl Tally {
    pub fn new(bound: &FrameBound) -> Self {
        Self { bound: bound.clone(), count: 0, latest: None, wrong_gap: None }
    }

    pub fn see(&mut self, side: usize, time: u64, frame: &[u8]) {
        if self.bound.from.includes(side) && matches(&self.bound, frame) {
            self.count += 1;
            let gap = self.latest.replace(time).map(|latest| time.abs_diff(latest));
            let is_wrong = |&gap: &u64| self.bound.gap.as_ref().is_some_and(|allowed| !allowed.contains(gap));
            self.wrong_gap = self.wrong_gap.or(gap.filter(is_wrong));
        }
    }

    pub fn judge(&self) -> Result<(), String> {
        match (self.wrong_gap, &self.bound.gap) {
            _ if !self.bound.count.contains(self.count) => {
                Err(format!("matches {} frames, but its `count` asks for {}", self.count, self.bound.count))
            }
            (Some(gap), Some(allowed)) => {
                Err(format!("matches two frames {gap} apart, but its `gap` asks for {allowed}"))
            }
            _ => Ok(()),
        }
    }
}

//! A request packet, and what it allows at later PSNs.

use crate::packet::Sound;
use crate::rules::{Doubt, Fit, Rule};
use roce_wire::opcode::{self, READ_REQUEST};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// Counts on where the PSN wraps.
    pub place: u64,
    pub frame: u64,
    va: u64,
    /// A READ's length, or what a WRITE has left before this packet, if that is known.
    pub rest: Option<u32>,
    header_digest: u32,
    payload_digest: Option<u32>,
    payload: u16,
    pub opcode: u8,
    /// It broke a rule, so nothing is judged against it.
    pub is_spoiled: bool,
    /// It jumped ahead, and the next packet went on as if it had not.
    pub is_stray: bool,
    /// The request before it is known to have ended at its PSN.
    pub is_anchored: bool,
}

impl Request {
    pub fn new(packet: &Sound, place: u64, frame: u64) -> Self {
        let it = &packet.headers;
        Self {
            place,
            frame,
            va: it.va,
            rest: opcode::has_reth(it.opcode).then_some(it.dma_length),
            header_digest: FxBuildHasher.hash_one((it.va, it.rkey, it.dma_length, it.immediate, it.operand, it.compare))
                as u32,
            payload_digest: packet.payload_digest,
            payload: packet.payload as u16,
            opcode: it.opcode,
            is_spoiled: false,
            is_stray: false,
            is_anchored: false,
        }
    }

    /// The PSNs that it takes.
    pub fn psns(&self, mtu: u32) -> u64 {
        if self.opcode == READ_REQUEST { self.rest.unwrap_or(0).div_ceil(mtu).max(1).into() } else { 1 }
    }

    /// What is left of its READ or WRITE at `place`, if that lies inside.
    pub fn rest_at(&self, place: u64, mtu: u32) -> Option<u32> {
        let done = (place - self.place) * u64::from(mtu);
        self.rest.filter(|&rest| done < rest.into() || done == 0).map(|rest| rest - done as u32)
    }

    /// `again` has the same PSN.
    pub fn repeated_by(&self, again: &Self) -> Fit {
        let differs = |what| Fit::Wrong(Rule::Resend, what, None);
        match self.payload_digest.zip(again.payload_digest) {
            _ if self.opcode != again.opcode => differs("is sent again with another opcode"),
            _ if self.payload != again.payload => differs("is sent again with another size"),
            _ if self.header_digest != again.header_digest => differs("is sent again with other headers"),
            Some((first, second)) if first != second => differs("is sent again with another payload"),
            _ => Fit::Right,
        }
    }

    /// `next` has a later PSN, and no packet between the two has been seen.
    #[inline]
    pub fn followed_by(&self, next: &Self, mtu: u32) -> Fit {
        let (step, code) = (next.place - self.place, next.opcode);
        let is_open = !opcode::ends_message(self.opcode);
        let rest = self.rest_at(next.place, mtu).filter(|_| is_open || self.opcode == READ_REQUEST);
        let continues = !opcode::starts_message(code) && opcode::is_write(code) == opcode::is_write(self.opcode);
        let unless_gap = if step == self.psns(mtu) { Fit::Right } else { Fit::Unsure(Doubt::Gap) };
        match rest {
            Some(rest) if self.opcode == READ_REQUEST => {
                if code != READ_REQUEST || next.va != self.va.wrapping_add(step * u64::from(mtu)) {
                    Fit::Wrong(Rule::Psn, "has a PSN that belongs to a READ's responses", None)
                } else if next.rest != Some(rest) {
                    Fit::Wrong(Rule::RethLength, "resumes a READ, so its length must be", Some(rest.into()))
                } else {
                    Fit::Right
                }
            }
            Some(_) if !continues && step > 1 => Fit::Wrong(Rule::Psn, "has a PSN inside a WRITE", None),
            _ if !continues && step == 1 && is_open => Fit::Wrong(Rule::OpcodeOrder, "interrupts a message", None),
            Some(rest) if opcode::ends_message(code) != (rest <= mtu) || u32::from(next.payload) != rest.min(mtu) => {
                Fit::Wrong(Rule::RethLength, "disagrees with the RETH, by which the bytes left are", Some(rest.into()))
            }
            Some(_) => unless_gap,
            None if !opcode::starts_message(code) && step == self.psns_to_end(mtu) => {
                Fit::Wrong(Rule::OpcodeOrder, "continues no message", None)
            }
            None => unless_gap,
        }
    }

    /// To the end of its message, or zero if that is unknown.
    fn psns_to_end(&self, mtu: u32) -> u64 {
        if opcode::ends_message(self.opcode) { self.psns(mtu) } else { self.rest.unwrap_or(0).div_ceil(mtu).into() }
    }
}

//! What a captured responder's NAKs say became of each request.

use roce_layout::ParsedFrame;
use roce_transport::syndrome::Syndrome;
use roce_wire::Psn;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// No NAK speaks of it.
    Served,
    Lost,
    NoReceive,
    Refused {
        syndrome: u8,
    },
    /// It follows the refused request, which ended the connection.
    TooLate,
}

/// A NAK this many frames after a request is about a later lap of the PSNs.
const LAP_FRAMES: u64 = Psn::WINDOW as u64;

#[derive(Clone, Debug, Default)]
pub(super) struct Refusals {
    /// By the NAK's PSN and frame number.
    retried: BTreeMap<(u32, u64), Fate>,
    /// A sequence NAK counts once its packet is sent again: otherwise that packet was only late.
    open_gap: Option<(Psn, u64)>,
    /// The frame number, PSN and syndrome of the first fatal NAK.
    fatal: Option<(u64, Psn, u8)>,
}

impl Refusals {
    pub fn add_reply(&mut self, frame: u64, reply: &ParsedFrame) {
        match reply.syndrome.into() {
            Syndrome::Ack | Syndrome::Reserved => {}
            Syndrome::Rnr { .. } => drop(self.retried.insert((reply.psn.get(), frame), Fate::NoReceive)),
            Syndrome::Sequence => self.open_gap = Some((reply.psn, frame)),
            Syndrome::Fatal(_) => self.fatal = self.fatal.or(Some((frame, reply.psn, reply.syndrome))),
        }
    }

    pub fn add_request(&mut self, psn: Psn) {
        if let Some((_, frame)) = self.open_gap.take_if(|(missing, _)| *missing == psn) {
            self.retried.insert((psn.get(), frame), Fate::Lost);
        }
    }

    /// The next NAK that names a request's PSN decides.
    pub fn fate(&self, frame: u64, psn: Psn) -> Fate {
        if let Some((_, &fate)) = self.retried.range((psn.get(), frame)..(psn.get(), frame + LAP_FRAMES)).next() {
            return fate;
        }
        match self.fatal.filter(|&(nak, refused, _)| nak < frame + LAP_FRAMES && !psn.is_before(refused)) {
            Some((_, refused, syndrome)) if psn == refused => Fate::Refused { syndrome },
            Some(_) => Fate::TooLate,
            None => Fate::Served,
        }
    }
}

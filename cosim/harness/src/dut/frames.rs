//! Numbers the frames at a design's pins as its failure's capture will, and remembers which is to blame.

use crate::checker::{Evidence, Log};
use crate::fail::failure;
use crate::story::{Comparison, Entry, Event};
use crate::{Block, Failure};
use roce_wire::{Packet, describe};
use std::fmt::Display;

#[derive(Default)]
pub(super) struct FrameLog {
    pub log: Log,
    /// The latest frame's number.
    pub count: usize,
    evidence: Evidence,
}

impl FrameLog {
    /// A frame is numbered as it starts to arrive, or once it has been sent.
    pub fn add(&mut self, event: Event, frame: &[u8], cycle: u64) -> usize {
        self.count += 1;
        if self.log.wants_all {
            let headers = Packet::locate(frame).ok().map(|packet| packet.base_headers());
            let (qpn, psn) = headers.map(|headers| (headers.dest_qp, headers.psn.get())).unzip();
            let (mut entry, (name, detail)) = (Entry::new(cycle, Block::Wire, event, qpn, psn), describe(frame));
            entry.says(name, detail);
            self.log.entries.push(Entry { frame: Some(self.count), bytes: frame.to_vec(), ..entry });
        }
        self.count
    }

    /// Without a frame of its own, a failure concerns the latest.
    pub fn blame(
        &mut self,
        (cycle, block): (u64, Block),
        frame: Option<usize>,
        message: impl Display,
        comparison: Option<Comparison>,
    ) -> Box<Failure> {
        self.evidence = Evidence { frame, comparison, ..Evidence::default() };
        failure(cycle, block, message)
    }

    pub fn evidence(&mut self) -> Evidence {
        let evidence = std::mem::take(&mut self.evidence);
        Evidence { frame: evidence.frame.or(Some(self.count)), ..evidence }
    }
}

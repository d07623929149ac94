//! The parser, the ICRC check and the receive buffer.

use super::history::Subject;
use super::queue::{Bytes, Queue};
use super::{Check, Checker, demand, mismatch, require};
use crate::Block;
use crate::story::Row;
use roce_layout::{Field, FrameVerdict, Outcome, ParsedFrame, PortEvent};
use roce_nic::multicast::{Attachment, Groups};
use roce_nic::{flow_control, parser};
use std::collections::VecDeque;

/// Cycles from a frame's last beat to the parser's verdict.
pub(super) const PARSER_DEADLINE: u64 = 16;

/// What became of a received frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameRecord {
    pub parsed: ParsedFrame,
    /// The transport's view of it, if it got that far.
    pub outcome: Option<Outcome>,
    /// It was a request in sequence, and placement carried it out.
    pub executed: bool,
}

pub(super) struct Arriving {
    pub number: u64,
    pub last_beat: u64,
    pub parsed: ParsedFrame,
    length: usize,
    released_before: u64,
}

/// A frame in the receive buffer.
pub(super) struct Stored {
    pub number: u64,
    pub parsed: ParsedFrame,
    priority: usize,
    space: u64,
    /// Where it lies among all bytes stored.
    bytes: std::ops::Range<u64>,
    /// Its copies that placement has not finished with.
    unplaced: usize,
    /// For a group, once it has been sought: the QPs whose copies have yet to enter.
    members: Option<VecDeque<u32>>,
}

#[derive(Default)]
pub(super) struct Receive {
    pub arriving: Queue<Arriving>,
    arriving_bytes: Bytes,
    pub stored: Queue<Stored>,
    stored_bytes: Bytes,
    /// How many of the frames ever stored have entered the QP cache.
    pub looked_up: u64,
    groups: Groups,
    pub attachments: Queue<Attachment>,
    frames: u64,
    space_taken: u64,
    space_released: u64,
    total_stored: u64,
    /// The records from this frame number on.
    log: Option<(u64, Vec<FrameRecord>)>,
}

impl Receive {
    /// The `ordinal`th frame ever stored, if it is still there.
    pub fn frame(&self, ordinal: u64) -> Option<&Stored> {
        self.stored.get(ordinal.checked_sub(self.stored.served)? as usize)
    }

    pub fn record(&mut self, ordinal: u64) -> Option<&mut FrameRecord> {
        let number = self.log.as_ref().and(self.frame(ordinal))?.number;
        let (first, records) = self.log.as_mut()?;
        records.get_mut(number.checked_sub(*first)? as usize)
    }

    /// The next copy to enter the QP cache.
    pub fn next_packet(&mut self) -> Option<ParsedFrame> {
        let frame = self.stored.at_mut(self.looked_up.checked_sub(self.stored.served)? as usize)?;
        let dest_qp = if frame.parsed.multicast { frame.members.as_mut()?.pop_front()? } else { frame.parsed.dest_qp };
        self.looked_up += u64::from(frame.members.as_ref().is_none_or(VecDeque::is_empty));
        Some(ParsedFrame { dest_qp, ..frame.parsed })
    }

    /// Hands a frame to placement. It may leave after the last part of its last copy.
    pub fn place(&mut self, ordinal: u64, is_last_part: bool) -> Option<&[u8]> {
        let oldest = self.stored.front()?.bytes.start;
        let frame = self.stored.at_mut(ordinal.checked_sub(self.stored.served)? as usize)?;
        frame.unplaced -= usize::from(is_last_part);
        Some(&self.stored_bytes.waiting()[(frame.bytes.start - oldest) as usize..(frame.bytes.end - oldest) as usize])
    }
}

fn describe(number: u64, parsed: &ParsedFrame) -> String {
    let subject = Subject { qpn: parsed.dest_qp, psn: Some(parsed.psn) };
    if parsed.is_roce { format!("{subject}: received frame {number}") } else { format!("received frame {number}") }
}

impl Checker {
    /// Starts keeping a record of each frame that arrives.
    pub fn record_frames(&mut self) {
        self.receive.log = Some((self.receive.frames + 1, Vec::new()));
    }

    /// The records so far, which are final once the NIC is idle.
    pub fn take_frame_log(&mut self) -> Vec<FrameRecord> {
        self.receive.log.replace((self.receive.frames + 1, Vec::new())).map_or_default(|(_, records)| records)
    }

    pub(super) fn expect_frame(&mut self, frame: &[u8], mac_error: bool) {
        if !self.settings.enable {
            return;
        }
        let (receive, parsed) = (&mut self.receive, parser::parse(frame, mac_error, &self.settings));
        receive.frames += 1;
        receive.arriving_bytes.push(frame);
        receive.arriving.push(Arriving {
            number: receive.frames,
            last_beat: self.cycle + frame.len().div_ceil(self.config.bus_bytes) as u64 - 1,
            parsed,
            length: frame.len(),
            released_before: receive.space_released,
        });
        if let Some((_, records)) = &mut receive.log {
            records.push(FrameRecord { parsed, outcome: None, executed: false });
        }
    }

    pub(super) fn buffer_changed(
        &mut self,
        frame: Option<&[u8]>,
        stored: bool,
        released: bool,
        side_full: bool,
    ) -> Check {
        require!(frame.is_some() || !stored, Block::Parser, "the receive buffer stored a frame when none had ended");
        let taken = frame.map(|actual| self.frame_parsed(actual, stored, side_full)).transpose()?.flatten();
        let mut freed = None;
        if released {
            let receive = &mut self.receive;
            let frame =
                demand!(receive.stored.pop(), Block::Dma, "the receive buffer released a frame, but holds none");
            require!(
                frame.unplaced == 0,
                Block::Dma,
                "{} left the buffer before it was placed",
                describe(frame.number, &frame.parsed)
            );
            receive.stored_bytes.take((frame.bytes.end - frame.bytes.start) as usize);
            receive.space_released += frame.space;
            freed = Some((frame.priority, frame.space));
        }
        // A priority's threshold sees the sum of the two.
        let bytes =
            |change: Option<(usize, u64)>, of| change.filter(|change| change.0 == of).map_or(0, |change| change.1);
        for priority in
            [taken.map(|it| it.0), freed.map(|it| it.0).filter(|&it| bytes(taken, it) == 0)].into_iter().flatten()
        {
            self.buffer_holds(
                priority,
                self.pause.shares.held(priority) + bytes(taken, priority) - bytes(freed, priority),
            );
        }
        Ok(())
    }

    pub(super) fn attached(&mut self) -> Check {
        let receive = &mut self.receive;
        receive.groups.apply(demand!(
            receive.attachments.pop(),
            Block::Registers,
            "a group changed, but nothing was written"
        ));
        Ok(())
    }

    pub(super) fn members_sought(&mut self) -> Check {
        let Receive { stored, groups, .. } = &mut self.receive;
        let next = stored.iter().position(|frame| frame.parsed.multicast && frame.members.is_none());
        let frame = demand!(next.and_then(|at| stored.at_mut(at)), Block::Parser, "a group was sought for no frame");
        frame.unplaced = frame.members.insert(groups.copies(frame.parsed).map(|copy| copy.dest_qp).collect()).len();
        Ok(())
    }

    /// Gives the priority and the space of the frame, if it is stored.
    fn frame_parsed(&mut self, actual: &[u8], stored: bool, side_full: bool) -> Check<Option<(usize, u64)>> {
        let arrived = self.receive.arriving.pop().filter(|frame| frame.last_beat <= self.cycle);
        let frame = demand!(arrived, Block::Parser, "the parser reported a frame when none had arrived");
        let (parsed, name) = (frame.parsed, || describe(frame.number, &frame.parsed));
        let expected = parsed.pack();
        if expected[..actual.len().min(expected.len())] != *actual {
            let seen = ParsedFrame::unpack(actual);
            let rows = || Row::of_records("", ParsedFrame::FIELDS, &expected, actual);
            if parsed.is_roce && seen.is_roce && parsed.icrc_ok != seen.icrc_ok {
                return Err(mismatch(Block::Icrc, name(), "icrc_ok", parsed.icrc_ok, seen.icrc_ok).among(rows()));
            }
            if let Some(difference) = Field::first_difference(ParsedFrame::FIELDS, &expected, actual) {
                return Err(mismatch(Block::Parser, name(), difference.field, difference.expected, difference.actual)
                    .among(rows()));
            }
        }
        self.checked.parser += 1;
        self.checked.icrc += u64::from(parsed.is_roce);
        self.counters.count_frame(&parsed);
        self.sampler.frame(&parsed);

        let receive = &mut self.receive;
        let bytes = receive.arriving_bytes.take(frame.length).expect("pushed with its frame");
        if parsed.verdict == FrameVerdict::Pause {
            for (priority, cycles) in flow_control::pauses(bytes, &self.settings) {
                let next = self.transmit.queues[priority].next_packet(&self.settings);
                self.sampler.pause(self.pause.must_wait(priority, self.cycle), cycles > 0, next.as_ref());
                self.obey_pause(priority, cycles);
            }
            self.checked.flow_control += 1;
            require!(!stored, Block::Parser, "{} was stored, but is a pause frame", name());
            return Ok(None);
        }
        if parsed.verdict != FrameVerdict::Accepted {
            require!(!stored, Block::Parser, "{} was stored despite its verdict {}", name(), parsed.verdict);
            if parsed.verdict == FrameVerdict::NotRoce {
                let bytes = bytes.to_vec();
                self.side_frame_parsed(frame.number, bytes, side_full)?;
            }
            return Ok(None);
        }

        let space = flow_control::buffer_space(frame.length, self.config.bus_bytes);
        let capacity = self.config.rx_buffer_bytes as u64;
        let priority = self.settings.frame_priority(&parsed);
        let is_admitted = self.pause.shares.admits(priority, space, capacity, &self.settings);
        if !stored {
            let held = receive.space_taken - frame.released_before;
            require!(
                held + space > capacity || !is_admitted,
                Block::FlowControl,
                "{} was dropped with only {held} of {capacity} bytes in use",
                name()
            );
            require!(
                !self.config.faultless,
                Block::FlowControl,
                "{} overflowed the receive buffer, though the scenario has no faults",
                name()
            );
            self.counters.count_port(PortEvent::RxOverflow);
            self.checked.flow_control += 1;
            return Ok(None);
        }
        receive.space_taken += space;
        require!(
            receive.space_taken - receive.space_released <= capacity,
            Block::FlowControl,
            "{} was stored in a full buffer",
            name()
        );
        require!(is_admitted, Block::FlowControl, "{} was stored beyond the share of priority {priority}", name());
        receive.stored_bytes.push(bytes);
        let bytes = receive.total_stored..receive.total_stored + frame.length as u64;
        receive.total_stored = bytes.end;
        receive.stored.push(Stored {
            number: frame.number,
            parsed,
            priority,
            space,
            bytes,
            unplaced: 1,
            members: None,
        });
        Ok(Some((priority, space)))
    }
}

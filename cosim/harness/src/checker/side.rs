//! The side stream, in both directions.

use super::host_bus::excerpt;
use super::pause::LARGEST_FRAME;
use super::transmit::{GATE_TO_WIRE, Named};
use super::{Check, Checker, demand, mismatch, require};
use crate::Block;
use crate::observer::{SideObserver, Verdict};
use roce_layout::PortEvent;
use roce_nic::side::{MAX_FRAME_BYTES, padded};
use std::collections::VecDeque;

/// Of each direction's FIFO.
const FIFO_BYTES: usize = 16384;
/// Cycles for which a port may stand still when it could move.
const PORT_DEADLINE: u64 = 16;

struct Frame {
    /// Counted from 1 among all frames received, or all given to `side_tx`.
    number: u64,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Side {
    to_deliver: VecDeque<Frame>,
    /// Beats of those that the consumer has not taken.
    rx_words: u64,
    /// The latest cycle in which `side_rx` showed a beat or had none to show.
    shown_at: u64,

    to_send: VecDeque<Frame>,
    given: u64,
    /// Beats of the frames to send, and of the one being given.
    tx_words: u64,
    partial_words: u64,
    /// Cycles for which the beat on `side_tx` has been refused despite room.
    refused: u64,
    /// The ready cycle since which the oldest frame to send has been next.
    next_since: u64,
    /// The latest cycle in which the trace said that the transmit pins end a side frame.
    pub ends_at: Option<u64>,
    /// Pause frames aside, the latest frame sent was a side frame.
    had_turn: bool,
    /// The ready cycle in which the latest RoCE frame ended. Until then it held up the packets behind it.
    roce_ended_at: u64,
    /// The latest ready cycle in which no global pause held, and what that was when the latest frame started.
    unpaused_at: u64,
    unpaused_before_start: u64,
    /// Of side frames and pause frames.
    pub words_sent: u64,
    /// Of all frames to send so far, in bytes.
    pub longest: u64,
}

impl Side {
    /// A pause frame goes ahead of all that waits.
    pub fn pause_sent(&mut self, words: u64, ready_cycles: u64) {
        self.words_sent += words;
        self.next_since = ready_cycles.min(self.next_since + words);
    }

    pub fn roce_sent(&mut self, ready_cycles: u64) {
        (self.had_turn, self.roce_ended_at) = (false, ready_cycles);
    }

    pub fn frame_started(&mut self) {
        self.unpaused_before_start = self.unpaused_at;
    }

    pub fn awaited(&self) -> Option<String> {
        let delivery = |frame: &Frame| format!("received frame {} on the side port", frame.number);
        let sending = |frame: &Frame| format!("side frame {} on the transmit pins", frame.number);
        self.to_deliver.front().map(delivery).or_else(|| self.to_send.front().map(sending))
    }

    pub fn is_idle(&self) -> bool {
        self.to_deliver.is_empty() && self.to_send.is_empty()
    }
}

/// A side frame's bytes mean nothing to the NIC, so a difference is given by its offset.
fn compare(kind: &str, expected: &Frame, actual: &[u8]) -> Check {
    let Frame { number, bytes } = expected;
    if bytes == actual {
        return Ok(());
    }
    let name = format!("{kind} {number}");
    Err(match std::iter::zip(bytes, actual).position(|(expected, actual)| expected != actual) {
        Some(at) => mismatch(Block::Wire, name, &format!("byte {at}"), excerpt(bytes, at), excerpt(actual, at)),
        None => mismatch(Block::Wire, name, "its length", bytes.len(), actual.len()),
    })
}

impl Checker {
    fn words(&self, bytes: usize) -> u64 {
        bytes.div_ceil(self.config.bus_bytes) as u64
    }

    /// The parser has found that this frame is not RoCE.
    pub(super) fn side_frame_parsed(&mut self, number: u64, bytes: Vec<u8>, overflowed: bool) -> Check {
        let (held, words, capacity) = (self.side.rx_words, self.words(bytes.len()), self.words(FIFO_BYTES));
        if bytes.len() > MAX_FRAME_BYTES {
            self.counters.count_port(PortEvent::SideRxOversize);
        } else if overflowed {
            // A frame comes in no slower than any leaves, so the FIFO is fullest at its last beat.
            require!(
                held + words > capacity,
                Block::Wire,
                "received frame {number}, of {words} words, was dropped with only {held} of the side FIFO's {capacity} in use"
            );
            self.counters.count_port(PortEvent::SideRxOverflow);
        } else {
            if held == 0 {
                self.side.shown_at = self.cycle;
            }
            self.side.rx_words += words;
            self.side.to_deliver.push_back(Frame { number, bytes });
        }
        Ok(())
    }

    pub(super) fn check_side_sent(&mut self, actual: &[u8]) -> Check {
        let frame = demand!(self.side.to_send.pop_front(), Block::Wire, "sent a side frame, but holds none");
        compare("side frame", &frame, actual)?;
        require!(
            self.transmit.started_at <= self.side.unpaused_before_start + GATE_TO_WIRE,
            Block::FlowControl,
            "side frame {} started while the link is paused",
            frame.number
        );
        if let Some(leaving) = self.transmit.leaving.front().filter(|_| self.side.had_turn) {
            require!(
                self.transmit.started_at <= leaving.passed_at.max(self.side.roce_ended_at) + GATE_TO_WIRE,
                Block::Wire,
                "side frame {} took the turn of {}",
                frame.number,
                Named(&leaving.packet)
            );
        }
        let words = self.words(actual.len());
        self.side.tx_words -= words;
        self.side.words_sent += words;
        (self.side.had_turn, self.side.next_since) = (true, self.ready_cycles);
        self.watchdog.excuse(words * self.config.slowdown, self.cycle);
        self.counters.count_port(PortEvent::SideTxFrame);
        self.checked.wire += 1;
        Ok(())
    }

    #[inline]
    pub(super) fn check_side_deadlines(&mut self) -> Check {
        if self.side_is_paused() {
            self.side.next_since = self.ready_cycles;
        } else {
            self.side.unpaused_at = self.ready_cycles;
        }
        if let Some(frame) = self.side.to_deliver.front() {
            require!(
                self.cycle <= self.side.shown_at + PORT_DEADLINE,
                Block::Wire,
                "awaited received frame {} on the side port since cycle {}",
                frame.number,
                self.side.shown_at
            );
        }
        if let Some(frame) = self.side.to_send.front() {
            let limit = self.words(LARGEST_FRAME as usize) + 2 * GATE_TO_WIRE + self.words(frame.bytes.len());
            require!(
                self.ready_cycles <= self.side.next_since + limit,
                Block::Wire,
                "awaited the end of side frame {} on the transmit pins for more than {limit} ready cycles",
                frame.number
            );
        }
        Ok(())
    }

    fn check_side_offer(&mut self, taken: bool) -> Check {
        let (capacity, most) = (self.words(FIFO_BYTES), self.words(MAX_FRAME_BYTES));
        let side = &mut self.side;
        let held = side.tx_words + side.partial_words.min(most);
        side.partial_words += u64::from(taken);
        side.refused = if taken || held >= capacity { 0 } else { side.refused + 1 };
        require!(
            side.refused <= PORT_DEADLINE,
            Block::Wire,
            "side_tx: awaited tready for more than {PORT_DEADLINE} cycles with only {held} of {capacity} words in use"
        );
        Ok(())
    }

    fn check_side_shown(&mut self, taken: bool) -> Check {
        require!(self.side.rx_words > 0, Block::Wire, "side_rx: a beat that no received frame accounts for");
        self.side.rx_words -= u64::from(taken);
        self.side.shown_at = self.cycle;
        Ok(())
    }

    fn check_side_delivered(&mut self, actual: &[u8]) -> Check {
        let frame = demand!(self.side.to_deliver.pop_front(), Block::Wire, "side_rx: a frame that was not received");
        compare("on the side port, received frame", &frame, actual)?;
        self.checked.wire += 1;
        Ok(())
    }
}

impl SideObserver for Checker {
    fn side_beat_offered(&mut self, taken: bool) -> Verdict {
        let check = self.check_side_offer(taken);
        self.verdict(check)
    }

    fn side_frame_given(&mut self, frame: &[u8]) {
        self.side.given += 1;
        self.side.partial_words = 0;
        let Some(bytes) = padded(frame.to_vec()) else { return self.counters.count_port(PortEvent::SideTxOversize) };
        if self.side.to_send.is_empty() {
            self.side.next_since = self.ready_cycles;
        }
        self.side.tx_words += self.words(bytes.len());
        self.side.longest = self.side.longest.max(bytes.len() as u64);
        self.side.to_send.push_back(Frame { number: self.side.given, bytes });
    }

    fn side_beat_shown(&mut self, taken: bool) -> Verdict {
        let check = self.check_side_shown(taken);
        self.verdict(check)
    }

    fn side_frame_delivered(&mut self, frame: &[u8]) -> Verdict {
        let check = self.check_side_delivered(frame);
        self.verdict(check)
    }
}

//! Packets from their queues, through the pause gate and the ICRC, to the transmit pins.

use super::history::Subject;
use super::queue::Queue;
use super::{Check, Checker, demand, mismatch, require};
use crate::Block;
use crate::story::Row;
use roce_layout::{FetchTrace, ReadId, Settings};
use roce_nic::HostMemory;
use roce_nic::commit::Op;
use roce_nic::transmit::{Outgoing, Packet};
use roce_wire::{build_frame, opcode, parse_pause};
use std::collections::VecDeque;
use std::fmt;

/// Ready cycles from the pause gate to a frame's first beat. It bounds the reaction to a pause.
pub(super) const GATE_TO_WIRE: u64 = 48;
const SEGMENT_NUMBERS: u64 = 256;

#[derive(Default)]
pub(super) struct PriorityQueue {
    pub segments: Queue<Outgoing>,
    /// Of the oldest segment.
    pub packets_passed: u32,
    pub total_passed: u64,
    /// Other priorities' packets that have passed while it had segments. The arbiter's rules limit these.
    pub passed_over: u64,
    /// The ordinal of the next segment for the arbiter to choose.
    pub chosen: u64,
    pub pushed_at: u64,
    pub popped_at: Option<u64>,
}

impl PriorityQueue {
    /// The next to pass the gate.
    pub fn next_packet(&self, settings: &Settings) -> Option<Packet> {
        Some(self.segments.front()?.packet(self.packets_passed, settings))
    }
}

pub(super) struct Fetching {
    priority: usize,
    /// Its segment's ordinal within the priority, and its number within that.
    place: (u64, u32),
    pub packet: Packet,
    /// Its QP's slot, if host memory fails its payload.
    unreadable: Option<u16>,
}

pub(super) struct Leaving {
    pub packet: Packet,
    frame: Vec<u8>,
    pub passed_at: u64,
    side_words_before: u64,
}

#[derive(Default)]
pub(super) struct Transmit {
    pub queues: [PriorityQueue; 8],
    pub fetching: Queue<Fetching>,
    pub leaving: Queue<Leaving>,
    /// Whether the QP of the packet at the gate has been told that it is unreadable, and whether that has committed.
    is_reported: bool,
    pub is_heard: bool,
    pub icrcs: VecDeque<u32>,
    /// The ready cycle in which the latest frame started.
    pub started_at: u64,
}

pub(super) struct Named<'a>(pub &'a Packet);

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", subject(self.0), opcode::name(self.0.headers.opcode))
    }
}

fn subject(packet: &Packet) -> Subject {
    Subject { qpn: packet.qpn, psn: Some(packet.headers.psn) }
}

pub(super) fn compare_frames(block: Block, name: impl fmt::Display, expected: &[u8], actual: &[u8]) -> Check {
    if expected == actual {
        return Ok(());
    }
    frames_differ(block, name, expected, actual).map_err(|fault| fault.among(Row::of_frames(expected, actual)))
}

#[cold]
fn frames_differ(block: Block, name: impl fmt::Display, expected: &[u8], actual: &[u8]) -> Check {
    let offset = std::iter::zip(expected, actual).take_while(|(expected, actual)| expected == actual).count();
    let Row { name: field, model, rtl } = Row::of_frames_at(expected, actual, offset);
    Err(mismatch(if field == "icrc" { Block::Icrc } else { block }, name, &field, model, rtl))
}

impl Checker {
    pub(super) fn packet_fetched(&mut self, trace: FetchTrace, memory: &HostMemory) -> Check {
        let (priority, number) = (usize::from(trace.traffic_priority), u32::from(trace.packet));
        let segments = &self.transmit.queues[priority].segments;
        let ahead = u64::from(trace.segment).wrapping_sub(segments.served) % SEGMENT_NUMBERS;
        let outgoing = segments.get(ahead as usize).filter(|outgoing| number < outgoing.packets());
        let outgoing = demand!(
            outgoing,
            Block::Wire,
            "priority {priority} fetched packet {number} of a segment that has none such"
        );
        let packet = outgoing.packet(number, &self.settings);
        let mut unreadable = None;
        outgoing.source.for_each_piece(packet.payload.clone(), memory, &self.settings, |piece| {
            unreadable = unreadable.or(memory.is_broken(piece.address).then_some(outgoing.slot));
            self.sampler.payload(false, piece.address, piece.bytes, self.config.bus_bytes);
            self.bus.expect_payload_read(piece, subject(&packet));
        });
        self.transmit.fetching.push(Fetching {
            priority,
            place: (segments.served + ahead, number),
            packet,
            unreadable,
        });
        Ok(())
    }

    pub(super) fn unreadable_reported(&mut self) -> Check<(u16, Op)> {
        let is_new = !std::mem::replace(&mut self.transmit.is_reported, true);
        let op = self.transmit.fetching.front().and_then(|next| Some((next.unreadable?, next.packet.unreadable())));
        Ok(demand!(op.filter(|_| is_new), Block::Dma, "UNREADABLE entered, but no payload at the gate has failed"))
    }

    pub(super) fn packet_gated(&mut self, passed: bool) -> Check {
        let Fetching { priority, place, packet, unreadable } =
            demand!(self.transmit.fetching.pop(), Block::Wire, "the gate took a packet, but none was fetched");
        let name = Named(&packet);
        let payload = self.bus.reads[ReadId::Payload as usize].data.take(packet.payload.len());
        let payload = demand!(payload, Block::Dma, "{name} reached the gate before its payload had been read");
        let is_heard = std::mem::take(&mut self.transmit.is_heard);
        self.transmit.is_reported = false;
        let queue = &mut self.transmit.queues[priority];
        let is_next = place == (queue.segments.served, queue.packets_passed);
        self.sampler.gated(&packet, passed);
        if !passed {
            require!(
                !is_next || self.pause.may_wait(priority, self.cycle),
                Block::FlowControl,
                "{name} was held, though priority {priority} is not paused"
            );
            if is_next {
                queue.chosen = queue.segments.served;
            }
            self.checked.flow_control += 1;
            return Ok(());
        }
        require!(
            !self.pause.must_wait(priority, self.cycle),
            Block::FlowControl,
            "{name} passed the gate while priority {priority} is paused"
        );
        require!(is_next, Block::Wire, "{name} is out of order within priority {priority}");
        require!(place.0 < queue.chosen, Block::Wire, "{name} passed the gate, but the arbiter had not chosen it");

        queue.total_passed += 1;
        queue.packets_passed += 1;
        if queue.segments.front().is_some_and(|oldest| oldest.packets() == queue.packets_passed) {
            queue.segments.pop();
            (queue.packets_passed, queue.popped_at) = (0, Some(self.cycle));
        }
        for (other, queue) in self.transmit.queues.iter_mut().enumerate() {
            queue.passed_over += u64::from(other != priority && queue.segments.front().is_some());
        }
        if unreadable.is_some() {
            require!(is_heard, Block::Dma, "{name} passed the gate before its QP had heard that its payload failed");
            return Ok(());
        }
        self.counters.count_sent(&packet.headers, payload.len() as u32);
        let frame = build_frame(&packet.route, &packet.headers, payload);
        self.transmit.leaving.push(Leaving {
            packet,
            frame,
            passed_at: self.ready_cycles,
            side_words_before: self.side.words_sent,
        });
        Ok(())
    }

    /// The value is judged with its frame, so that a wrong header is not blamed on the ICRC.
    pub(super) fn icrc_inserted(&mut self, value: &[u8]) -> Check {
        let transmit = &mut self.transmit;
        let value = value.first_chunk().filter(|_| transmit.icrcs.len() < transmit.leaving.len());
        transmit.icrcs.push_back(u32::from_le_bytes(*demand!(value, Block::Icrc, "an ICRC was made for no frame")));
        Ok(())
    }

    pub(super) fn check_sent(&mut self, frame: &[u8]) -> Check {
        if self.side.ends_at == Some(self.cycle) {
            return self.check_side_sent(frame);
        }
        if let Some(quanta) = parse_pause(frame) {
            self.side.pause_sent(frame.len().div_ceil(self.config.bus_bytes) as u64, self.ready_cycles);
            return self.check_pause_sent(frame, quanta);
        }
        let leaving = demand!(
            self.transmit.leaving.pop(),
            Block::Wire,
            "sent a frame of {} bytes that no packet accounts for",
            frame.len()
        );
        let name = Named(&leaving.packet);
        let is_cnp = leaving.packet.headers.opcode == opcode::CNP;
        compare_frames(if is_cnp { Block::FlowControl } else { Block::Wire }, &name, &leaving.frame, frame)?;

        let icrc = roce_wire::Packet::locate(frame).expect("it equals the model's").icrc();
        let reported =
            demand!(self.transmit.icrcs.pop_front(), Block::Icrc, "{name} left without its ICRC being traced");
        if reported != icrc {
            return Err(mismatch(
                Block::Icrc,
                name,
                "the ICRC traced",
                format_args!("{icrc:#010x}"),
                format_args!("{reported:#010x}"),
            ));
        }
        self.side.roce_sent(self.ready_cycles);
        let side_words = self.side.words_sent - leaving.side_words_before;
        let waited = self.transmit.started_at.saturating_sub(leaving.passed_at + side_words);
        require!(
            waited <= GATE_TO_WIRE,
            Block::Wire,
            "{name} started {waited} ready cycles after the pause gate; the limit is {GATE_TO_WIRE}"
        );
        self.sampler.sent(&leaving.packet);
        self.checked.wire += 1;
        self.checked.icrc += 1;
        self.checked.flow_control += u64::from(is_cnp);
        Ok(())
    }
}

//! Plays one host's frames to its NIC, in batches that the NIC can take without loss.

use super::compare::{Comparison, Reply};
use super::findings::{ConnectionFindings, Findings, shown};
use super::host::{Host, Installed, RECEIVE_SLOTS};
use super::survey::{RcPacket, Span, Survey};
use super::watched::Watched;
use super::{FRAMES_PER_PROGRESS, Stop};
use crate::Block;
use crate::fail::failure;
use crate::node::{Clocked, Node};
use crate::observer::Verdict;
use roce_layout::{Outcome, ParsedFrame, WorkRequest};
use roce_nic::driver::Work;
use roce_wire::capture::CapturedFrame;
use roce_wire::{Packet, Psn, opcode};
use std::collections::BTreeMap;

/// So that a QP's receive ring holds a receive for every frame of a batch.
const BATCH_FRAMES: usize = RECEIVE_SLOTS as usize;
/// A READ of 74 bytes can ask for gigabytes. This much is answered beyond what the capture's own responses hold.
const SPARE_READ_BYTES: u64 = 16 << 20;

struct Responder {
    /// Its connection in the survey.
    index: usize,
    findings: ConnectionFindings,
    /// Absent if the capture holds no reply to compare with.
    comparison: Option<Comparison>,
    /// The PSN that follows its latest request.
    next_psn: Option<Psn>,
    receives_posted: usize,
    /// The most that the batch can consume.
    receives_needed: usize,
}

impl Responder {
    fn compare(&mut self, reply: Reply) {
        if let Some(comparison) = &mut self.comparison {
            comparison.add(reply, &mut |difference| self.findings.add_difference(difference));
        }
    }
}

#[derive(Default)]
struct Batch {
    /// Each with the QP that it is a request to.
    frames: Vec<(CapturedFrame, Option<u32>)>,
    reads: Vec<ParsedFrame>,
    frame_bytes: usize,
    read_bytes: u64,
}

pub(super) struct Player<'a, 'n> {
    nic: &'a mut Watched<'n>,
    survey: &'a Survey,
    host: &'a Host,
    findings: &'a mut Findings,
    installed: Installed,
    /// By QPN.
    responders: BTreeMap<u32, Responder>,
    batch: Batch,
    frames_given: usize,
}

impl<'a, 'n> Player<'a, 'n> {
    pub fn new(
        nic: &'a mut Watched<'n>,
        survey: &'a Survey,
        host: &'a Host,
        findings: &'a mut Findings,
    ) -> Result<Self, Stop> {
        nic.node.checker().record_frames();
        let installed = host.install(survey, nic.node.driver(), findings)?;
        let responders = host.connections.iter().map(|&index| {
            let connection = &survey.connections[index];
            let responder = Responder {
                index,
                findings: ConnectionFindings::new(connection),
                comparison: connection.requester_qpn.map(|_| Comparison::new(connection.starting_psn())),
                next_psn: None,
                receives_posted: 0,
                receives_needed: 0,
            };
            (connection.responder_qpn, responder)
        });
        Ok(Self {
            nic,
            survey,
            host,
            findings,
            installed,
            responders: responders.collect(),
            batch: Batch::default(),
            frames_given: 0,
        })
    }

    /// Takes the capture's next frame, whoever it is for.
    pub fn offer(&mut self, frame: &CapturedFrame) -> Result<(), Stop> {
        if frame.number.is_multiple_of(FRAMES_PER_PROGRESS) {
            self.nic.report_progress();
        }
        if self.host.connections.is_empty() {
            return self.queue(frame, None);
        }
        let Ok(route) = Packet::locate(&frame.bytes).map(|packet| packet.route()) else { return Ok(()) };
        let for_us = route.dest_mac == self.host.mac && self.host.gid.receives(&route);
        if for_us || route.source_ip == self.host.gid.address() {
            let packet = RcPacket::of(&frame.bytes);
            let known = packet.and_then(|packet| Some((self.survey.connection_of(&packet)?, packet.fields)));
            if let Some((index, fields)) = known {
                let qpn = self.survey.connections[index].responder_qpn;
                let is_ours = self.responders.get(&qpn).is_some_and(|responder| responder.index == index);
                if !opcode::is_response(fields.opcode) {
                    return if is_ours && for_us { self.request(frame, &fields) } else { Ok(()) };
                }
                if is_ours {
                    self.captured_reply(frame, qpn, &fields);
                }
            }
        }
        if for_us { self.queue(frame, None) } else { Ok(()) }
    }

    fn responder(&mut self, qpn: u32) -> &mut Responder {
        self.responders.get_mut(&qpn).expect("the QP is one of this host's")
    }

    fn request(&mut self, frame: &CapturedFrame, packet: &ParsedFrame) -> Result<(), Stop> {
        let qpn = packet.dest_qp;
        let responder = self.responder(qpn);
        let psns =
            if packet.opcode == opcode::READ_REQUEST { packet.dma_length.div_ceil(responder.findings.mtu) } else { 1 };
        // A resend answers something that the responder did, so ours must have had its say too.
        if responder.next_psn.replace(packet.psn.advance(psns.max(1))).is_some_and(|next| packet.psn.is_before(next)) {
            self.flush()?;
        }
        if packet.opcode == opcode::READ_REQUEST && self.is_granted(packet) {
            let bytes = u64::from(packet.dma_length);
            if self.findings.read_bytes + bytes > self.survey.response_bytes + SPARE_READ_BYTES {
                self.findings.note(format!(
                    "frame {}: the READ was not executed: READs may ask for {} MiB more than the capture's responses hold",
                    frame.number,
                    SPARE_READ_BYTES >> 20
                ));
                return Ok(());
            }
            self.findings.read_bytes += bytes;
            self.batch.read_bytes += bytes;
            self.batch.reads.push(*packet);
        }
        let needs_receive = packet.opcode <= opcode::SEND_ONLY_IMMEDIATE || opcode::has_immediate(packet.opcode);
        self.responder(qpn).receives_needed += usize::from(needs_receive);
        self.queue(frame, Some(qpn))
    }

    fn is_granted(&self, packet: &ParsedFrame) -> bool {
        let pair = Span::of(packet).zip(self.installed.regions.get(&packet.rkey));
        pair.is_some_and(|(span, region)| span.first >= region.va && span.last - region.va < region.length)
    }

    /// While its READ still waits in the batch, a response also shows what that memory held.
    fn captured_reply(&mut self, frame: &CapturedFrame, qpn: u32, packet: &ParsedFrame) {
        let responder = self.responder(qpn);
        responder.compare(Reply::new(Some(frame.number), packet));
        let mtu = u64::from(responder.findings.mtu);
        let payload = &frame.bytes[packet.payload_offset.into()..][..packet.payload_length.into()];
        for read in self.batch.reads.iter().filter(|read| read.dest_qp == qpn && !payload.is_empty()) {
            let offset = u64::from(packet.psn.since(read.psn)) * mtu;
            if offset + payload.len() as u64 <= read.dma_length.into() {
                let written =
                    self.nic.node.driver().write(&self.installed.regions[&read.rkey], read.va + offset, payload);
                written.expect("the READ lies inside its region");
            }
        }
    }

    fn queue(&mut self, frame: &CapturedFrame, qpn: Option<u32>) -> Result<(), Stop> {
        if !self.findings.claim(frame) {
            return Ok(());
        }
        let hardware = self.nic.config.hardware;
        self.batch.frame_bytes += frame.bytes.len().next_multiple_of(hardware.bus_bytes);
        self.batch.frames.push((frame.clone(), qpn));
        let is_full = self.batch.frames.len() == BATCH_FRAMES || self.batch.frame_bytes >= hardware.rx_buffer_bytes / 2;
        if is_full { self.flush() } else { Ok(()) }
    }

    /// Runs the batch until the NIC is idle again.
    fn flush(&mut self) -> Result<(), Stop> {
        let batch = std::mem::take(&mut self.batch);
        if batch.frames.is_empty() {
            return Ok(());
        }
        for qpn in batch.frames.iter().filter_map(|&(_, qpn)| qpn) {
            self.post_receives(qpn)?;
        }
        let first = self.frames_given + 1;
        self.frames_given += batch.frames.len();
        self.run(&batch).map_err(|mut failure| {
            let nic = match self.host.connections.len() {
                0 => "no QPs".to_owned(),
                _ => format!("the address {}", shown(self.host.gid.address())),
            };
            let numbers: Vec<_> = batch.frames.iter().map(|(frame, _)| frame.number.to_string()).collect();
            failure.message = format!(
                "{}\non the NIC with {nic}, whose received frames from {first} on are the capture's {}",
                failure.message.trim_end(),
                numbers.join(", ")
            );
            Stop::Failed(failure)
        })
    }

    fn post_receives(&mut self, qpn: u32) -> Result<(), Stop> {
        let buffer = self.installed.receive_buffer;
        let request =
            WorkRequest { local_va: buffer.va, length: buffer.length as u32, lkey: buffer.key, ..Default::default() };
        let responder = self.responder(qpn);
        let lacking = std::mem::take(&mut responder.receives_needed).saturating_sub(responder.receives_posted);
        responder.receives_posted += lacking;
        Ok(self.nic.node.driver().post_receive(qpn, &vec![Work { id: 0, request }; lacking])?)
    }

    fn run(&mut self, batch: &Batch) -> Verdict {
        let config = &self.nic.config;
        let patience = config.patience();
        // Enough for every 256 bytes to wait for host memory on their own.
        let packets = batch.frames.len() as u64 + (batch.frame_bytes as u64 + batch.read_bytes) / 256;
        let most_cycles = patience + 4 * packets * config.host_round_trip();
        self.nic.run_commands(patience)?;
        for (frame, _) in &batch.frames {
            self.nic.node.inject(frame.bytes.clone(), false);
        }
        self.nic.run_until_idle(most_cycles)?;

        for ((frame, qpn), record) in batch.frames.iter().zip(self.nic.node.checker().take_frame_log()) {
            self.findings.record(frame, &record);
            if let Some(qpn) = *qpn {
                let findings = &mut self.responder(qpn).findings;
                findings.requests += 1;
                findings.executed += u64::from(record.executed);
                findings.duplicates += u64::from(record.outcome == Some(Outcome::DuplicateRequest));
            }
        }
        // The checker has judged what came out of the side stream.
        while self.nic.node.take_side().is_some() {}
        while let Some(sent) = self.nic.node.take_sent() {
            if let Some(RcPacket { fields, .. }) = RcPacket::of(&sent.bytes) {
                self.responder(fields.dest_qp).compare(Reply::new(None, &fields));
            }
        }
        let cycle = self.nic.cycle();
        let bad_completion = |error| failure(cycle, Block::Completion, error);
        while let Some(completion) = self.nic.node.driver().poll(self.installed.cq).map_err(bad_completion)? {
            self.responder(completion.qpn).receives_posted -= 1;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), Stop> {
        self.flush()?;
        // The checker judges every value read.
        self.nic.read_counters()?;
        self.nic.run_until_idle(self.nic.config.patience())?;
        self.nic.node.finish()?;
        for Responder { mut findings, comparison, .. } in self.responders.into_values() {
            comparison
                .and_then(|comparison| comparison.finish())
                .into_iter()
                .for_each(|last| findings.add_difference(last));
            self.findings.connections.push(findings);
        }
        Ok(())
    }
}

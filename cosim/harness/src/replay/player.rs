//! Plays one host's frames to its NIC, in batches that the NIC can take without loss.

use super::compare::Reply;
use super::findings::{Findings, shown};
use super::grants::Grants;
use super::host::{Host, Installed, RECEIVE_SLOTS};
use super::refusals::Fate;
use super::request::{Span, Verb};
use super::responder::Responder;
use super::survey::{QpPacket, Survey};
use super::watched::Watched;
use super::{FRAMES_PER_PROGRESS, Stop};
use crate::Block;
use crate::fail::failure;
use crate::node::{Clocked, Node};
use crate::observer::Verdict;
use roce_layout::{Outcome, ParsedFrame, WorkRequest};
use roce_nic::driver::Work;
use roce_wire::capture::CapturedFrame;
use roce_wire::{Packet, opcode};
use std::collections::BTreeMap;

/// So that a QP's receive ring holds a receive for every frame of a batch.
const BATCH_FRAMES: usize = RECEIVE_SLOTS as usize;
/// A READ of 74 bytes can ask for gigabytes. This much is answered beyond what the capture's own responses hold.
const SPARE_READ_BYTES: u64 = 16 << 20;

#[derive(Default)]
struct Batch {
    /// Each with the QP that it is a request to.
    frames: Vec<(CapturedFrame, Option<u32>)>,
    reads: Vec<ParsedFrame>,
    has_atomics: bool,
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
        grants: &[Grants],
        host: &'a Host,
        findings: &'a mut Findings,
    ) -> Result<Self, Stop> {
        nic.node.checker().record_frames();
        let installed = host.install(survey, grants, nic.node.driver(), findings)?;
        let responders = host.connections.iter().map(|&index| {
            let connection = &survey.connections[index];
            (connection.responder_qpn, Responder::new(index, connection, &grants[index]))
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
            let packet = QpPacket::of(&frame.bytes);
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
        let verb = Verb::of(packet);
        // A resend answers something that the responder did, so ours must have had its say too.
        let is_resend = self.responder(qpn).goes_back(packet);
        // What READ responses show is stored before the batch runs, so it must not hold an atomic's effect.
        let would_mix = match verb {
            Some(Verb::Read) => self.batch.has_atomics,
            Some(Verb::Atomic) => !self.batch.reads.is_empty(),
            _ => false,
        };
        if is_resend || would_mix {
            self.flush()?;
        }
        let responder = self.responders.get_mut(&qpn).expect("the QP is one of this host's");
        let fate = self.survey.connections[responder.index].refusals.fate(frame.number, packet.psn);
        if fate == Fate::Lost {
            // The NIC with no QPs will parse it.
            responder.findings.requests += 1;
            responder.findings.lost += 1;
            return Ok(());
        }
        if verb == Some(Verb::Atomic) && self.is_granted(packet) {
            self.batch.has_atomics = true;
            if let Some((_, value)) = self.installed.first_results.remove(&(packet.rkey, packet.va)) {
                self.nic.node.driver().write(&self.installed.regions[&packet.rkey], packet.va, &value.to_le_bytes())?;
            }
        }
        if verb == Some(Verb::Read) && self.is_granted(packet) {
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
        self.responder(qpn).prepare_for(packet, fate);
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
        let receive = |most_bytes: u64| {
            let length = buffer.length.min(most_bytes) as u32;
            Work { id: 0, request: WorkRequest { local_va: buffer.va, length, lkey: buffer.key, ..Default::default() } }
        };
        let receives = Vec::from_iter(self.responder(qpn).take_receives().into_iter().map(receive));
        Ok(self.nic.node.driver().post_receive(qpn, &receives)?)
    }

    fn run(&mut self, batch: &Batch) -> Verdict {
        let config = &self.nic.config;
        let patience = config.patience();
        // Enough for every 256 bytes to wait for host memory on their own, as often as an atomic does.
        let packets = batch.frames.len() as u64 + (batch.frame_bytes as u64 + batch.read_bytes) / 256;
        let most_cycles = patience + 8 * packets * config.host_round_trip();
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
            if let Some(QpPacket { fields, .. }) = QpPacket::of(&sent.bytes) {
                self.responder(fields.dest_qp).compare(Reply::new(None, &fields));
            }
        }
        let cycle = self.nic.cycle();
        let bad_completion = |error| failure(cycle, Block::Completion, error);
        while let Some(completion) = self.nic.node.driver().poll(self.installed.cq).map_err(bad_completion)? {
            self.responder(completion.qpn).complete(&completion);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), Stop> {
        self.flush()?;
        // The checker judges every value read.
        self.nic.read_counters()?;
        self.nic.run_until_idle(self.nic.config.patience())?;
        self.nic.node.finish()?;
        self.findings.connections.extend(self.responders.into_values().map(Responder::finish));
        Ok(())
    }
}

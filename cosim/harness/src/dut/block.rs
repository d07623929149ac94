//! One block alone: frames go in, and what comes out is compared with that block's model.

use super::boundaries::Boundaries;
use super::frames::FrameLog;
use super::rig::{Around, Rig};
use super::{Dut, Frames, Kind, Start, Trial};
use crate::bus::{Board, Consumer, Domains, Producer, StreamIn, StreamOut};
use crate::link::{Endpoint, make_junk};
use crate::observer::{Unobserved, Verdict};
use crate::scenario::{Junk, Service};
use crate::story::{Comparison, Event, Row};
use crate::{Block, Random, Report, RunOptions, SetupError};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt, SeedableRng};
use roce_layout::Settings;
use roce_verilator::CYCLE_NS;
use roce_wire::capture::CaptureWriter;
use roce_wire::{Encapsulation, Headers, MIN_FRAME_BYTES, Packet, Psn, Route, build_frame, mend_checksums, opcode};
use std::collections::VecDeque;

const ICRC_BYTES: usize = 4;
/// After the last result, in which no other may come.
const QUIET_CYCLES: u64 = 256;

struct BlockBench<'a> {
    dut: &'a Dut,
    ports: (StreamIn, StreamOut),
    input: Producer,
    output: Consumer,
    frames: FrameLog,
    capture: Vec<(u64, Vec<u8>)>,
    wants_capture: bool,
    /// What an inserter must give, each with where the block's part of it starts.
    expected: VecDeque<(Vec<u8>, usize)>,
    compared: u64,
    /// The cycle in which a frame last went in or came out.
    moved: u64,
}

fn ip_offset(route: &Route) -> usize {
    if route.vlan == 0 { 14 } else { 18 }
}

/// A frame that is right, with random values wherever the protocol allows any.
fn sound_frame(dut: &Dut, route: &Route, code: u8, group: &Frames, rng: &mut Random) -> Vec<u8> {
    let features = &dut.features;
    let size = if opcode::allows_payload(code) { features.size(&group.size, features.mtu.into(), rng) } else { 0 };
    let mut payload = vec![0; size];
    rng.fill_bytes(&mut payload);
    let [dest_qp, msn, source_qp] = [(); 3].map(|()| rng.next_u32() >> 8);
    let ([rkey, dma_length, immediate, qkey], [va, operand, compare]): ([u32; 4], [u64; 3]) = rng.random();
    let (solicited, ack_request, pkey, syndrome, psn) = rng.random();
    let headers = Headers {
        opcode: code,
        solicited,
        pkey,
        dest_qp,
        ack_request,
        psn: Psn::wrapping(psn),
        va,
        rkey,
        dma_length,
        syndrome,
        msn,
        immediate,
        operand,
        compare,
        qkey,
        source_qp,
    };
    let mut frame = build_frame(route, &headers, &payload);
    // What the ICRC must ignore, and IPv4's ID, which it must not.
    let (ip, bth) = (ip_offset(route), Packet::locate(&frame).expect("it was just built").bth_offset());
    let mut free = if route.encapsulation == Encapsulation::Ipv4 { vec![4, 5, 8] } else { vec![2, 3, 7] };
    free.extend(
        (route.encapsulation != Encapsulation::RoceV1).then_some([bth - ip - 2, bth - ip - 1]).iter().flatten(),
    );
    free.into_iter().chain([bth - ip + 4]).for_each(|offset| frame[ip + offset] = rng.random());
    mend_checksums(&mut frame).expect("the frame is still whole RoCE");
    frame
}

impl BlockBench<'_> {
    fn offer(&mut self, rig: &mut Rig, code: u8, group: &Frames) {
        let (dut, features, [nic, peer], rng) = (self.dut, &self.dut.features, self.dut.ends(), &mut rig.rng);
        let route = Route {
            encapsulation: (*features.encapsulations.choose(rng).expect("the file was checked")).into(),
            vlan: if rng.random() { features.vlan } else { 0 },
            pcp: rng.random_range(0..8),
            traffic_class: rng.random(),
            udp_source: rng.random(),
            ..peer.route_to(&nic, features)
        };
        let mut frame = sound_frame(dut, &route, code, group, rng);
        let packet = Packet::locate(&frame).expect("it was just built");
        let (bth, end) = (packet.bth_offset(), packet.icrc_offset() + ICRC_BYTES);
        match dut.reported_faults().choose(rng).filter(|_| rng.random_bool(group.damage)) {
            Some(Junk::BadIcrc) => frame[rng.random_range(bth + 5..end)] ^= 1 << rng.random_range(0..8),
            Some(&kind) => {
                let target = Endpoint { route, qpn: nic.qpn, service: Service::Rc, qkey: 0, pkey: 0xffff, group: 0 };
                frame = make_junk(kind, &target, &[], rng);
            }
            None => {}
        }
        let start = if features.starts_at == Start::Ip { ip_offset(&route) } else { 0 };
        if dut.kind == Kind::IcrcInsert {
            let room = features.has_room.then(|| rng.random::<[u8; ICRC_BYTES]>());
            self.input.frames.push_back([&frame[start..end - ICRC_BYTES], room.as_ref().map_or(&[], |it| it)].concat());
            self.expected.push_back((frame[..end].to_vec(), start));
        } else {
            self.input.frames.push_back(if start == 0 { frame.clone() } else { frame[start..end].to_vec() });
            let parsed = roce_nic::parser::parse(&frame, false, &Settings::default().addressed_by(&route));
            let number = self.record(Event::Received, frame, rig.cycle());
            rig.boundaries.expect_parsed(number, &parsed);
        }
    }

    fn record(&mut self, event: Event, frame: Vec<u8>, cycle: u64) -> usize {
        let number = self.frames.add(event, &frame, cycle);
        self.capture.extend(self.wants_capture.then_some((cycle, frame)));
        number
    }

    fn compare(&mut self, given: &[u8], cycle: u64) -> Verdict {
        let Some((mut model, start)) = self.expected.pop_front() else {
            let message = "a frame came out of `out` that never went in";
            return Err(self.frames.blame((cycle, Block::Icrc), None, message, None));
        };
        let rtl = [&model[..start], given].concat();
        // It may pad the frame for the wire.
        model.resize(if rtl.len() == MIN_FRAME_BYTES { model.len().max(rtl.len()) } else { model.len() }, 0);
        let number = self.record(Event::Sent, rtl.clone(), cycle);
        self.compared += 1;
        if rtl == model {
            return Ok(());
        }
        let offset = std::iter::zip(&model, &rtl).take_while(|(model, rtl)| model == rtl).count();
        let differing = Row::of_frames_at(&model, &rtl, offset);
        let message =
            format!("frame {number}: a {} of {} bytes {differing}", roce_wire::describe(&model).0, model.len());
        let comparison = Comparison { differing, neighbours: Row::of_frames(&model, &rtl) };
        Err(self.frames.blame((cycle, Block::Icrc), Some(number), message, Some(comparison)))
    }

    /// With its block and its frame.
    fn awaited(&self, rig: &Rig) -> Option<(Block, Option<usize>, String)> {
        let block = if self.dut.kind == Kind::Parser { Block::Parser } else { Block::Icrc };
        let next = self.frames.count + 1;
        let output = self.expected.front().map(|_| (block, None, format!("the end of frame {next} on `out`")));
        let input = self.input.frames.front().map(|_| (block, None, "tready on `in`".to_owned()));
        output.or(input).or_else(|| rig.boundaries.awaited())
    }

    fn step(&mut self, rig: &mut Rig) -> Verdict {
        rig.step(self)?;
        let (cycle, since) = (rig.cycle() - 1, self.moved);
        let Some((block, frame, what)) = (cycle - since > self.dut.patience).then(|| self.awaited(rig)).flatten()
        else {
            return Ok(());
        };
        Err(self.frames.blame((cycle, block), frame, format!("awaited {what} since cycle {since}"), None))
    }

    fn play(&mut self, rig: &mut Rig, trial: &Trial) -> Verdict {
        let opcodes = self.dut.features.opcodes();
        let with_payload = Vec::from_iter(opcodes.iter().copied().filter(|&code| opcode::allows_payload(code)));
        (0..rig.reset_cycles()).try_for_each(|_| self.step(rig))?;
        for group in trial.frames.iter().flat_map(|group| std::iter::repeat_n(group, group.count as usize)) {
            let code = with_payload.choose(&mut rig.rng).filter(|_| group.size.min() > 0);
            let code = *code.or(opcodes.choose(&mut rig.rng)).expect("the file was checked");
            self.offer(rig, code, group);
            while !self.input.frames.is_empty() {
                self.step(rig)?;
            }
        }
        while self.awaited(rig).is_some() {
            self.step(rig)?;
        }
        (0..QUIET_CYCLES).try_for_each(|_| self.step(rig))?;
        if self.dut.kind == Kind::IcrcInsert && !self.output.in_progress.is_empty() {
            return self.compare(&[], rig.cycle() - 1);
        }
        Ok(())
    }
}

impl Around for BlockBench<'_> {
    fn frames(&mut self) -> &mut FrameLog {
        &mut self.frames
    }

    fn exchange(&mut self, board: &mut Board, _: &mut Boundaries, cycle: u64, edges: [Domains; 2]) -> Verdict {
        let [falling, rising] = edges;
        if falling.core {
            board.set_stream(&self.ports.0, self.input.drive());
            board.set_ready(&self.ports.1, self.output.drive(true));
        }
        if !rising.core {
            return Ok(());
        }
        let waiting = self.input.frames.len();
        self.input.sample(board.high(self.ports.0.tready), &mut Unobserved)?;
        self.output.sample(cycle, board.stream(&self.ports.1), &mut Unobserved)?;
        let given = self.output.frames.pop_front().filter(|_| self.dut.kind == Kind::IcrcInsert);
        if given.is_some() || self.input.frames.len() < waiting {
            self.moved = cycle;
        }
        given.map_or(Ok(()), |given| self.compare(&given, cycle))
    }
}

pub(super) fn run(mut rig: Rig, dut: &Dut, trial: &Trial, options: &RunOptions) -> Result<Report, SetupError> {
    let sim = &rig.board.sim;
    let ports = (StreamIn::find(sim, "in_")?, StreamOut::find(sim, "out_")?);
    let stall = if sim.is_stand_in(ports.1.tready) { 0.0 } else { trial.stall };
    let mut bench = BlockBench {
        dut,
        input: Producer::new(ports.0.tdata.width() / 8, trial.stall, rig.rng.fork()),
        output: Consumer::new("out", ports.1.tdata.width() / 8, true, stall, rig.rng.fork()),
        ports,
        frames: FrameLog::default(),
        capture: Vec::new(),
        wants_capture: options.pcap.is_some(),
        expected: VecDeque::new(),
        compared: 0,
        moved: 0,
    };
    let verdict = bench.play(&mut rig, trial);
    rig.report.checked.icrc += bench.compared;
    if let Some(path) = &options.pcap {
        let mut capture = CaptureWriter::create(path)?;
        bench.capture.iter().try_for_each(|(cycle, frame)| capture.write(cycle * CYCLE_NS, frame))?;
        capture.finish()?;
    }
    rig.conclude(verdict, &mut bench.frames)
}

//! Moves frames between the NIC, its host's stack and the guest, and decides when simulated time passes.
//!
//! The NIC is clocked while it has work. When it has none, its time passes only after a round in which the guest has
//! shown that it has seen every frame and has nothing more to send.

use crate::cable::Cable;
use crate::guest::Event;
use crate::host_stack::HostStack;
use crate::network::Network;
use crate::{Case, Error, Guest, Side, Step, Stop, Tally};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use roce_harness::node::{Clocked, Hardware, Node, NodeConfig, RtlNode};
use roce_harness::{Block, Failure, Report, RunOptions, Scenario, SetupError};
use roce_verilator::Library;
use smoltcp::wire::{ArpOperation, ArpPacket, ArpRepr, EthernetAddress, Ipv4Address};
use std::net::IpAddr;

const TICK_CYCLES: u64 = 8;
/// The NIC's time in a quiet round.
const ROUND_TICKS: u64 = 256;
/// Rounds for which anything is awaited. Each is at least 4 ms of the guest's time, in which it has run.
const MOST_ROUNDS: u32 = 600;
/// The guest ignores pause, so the NIC gets no more than this at once.
const BURST_BYTES: usize = 12 << 10;
/// Between looks at whether the NIC is idle.
const STRIDE: u64 = 32;
/// The NIC is never busy for this long with what a case gives it.
const MOST_BUSY_CYCLES: u64 = 1_000_000;
/// The bench's own address for probes, which the NIC and the capture never see.
const PROBER: [u8; 6] = [2, 0, 0, 0, 0, 0xff];

pub(crate) struct Bench<'a> {
    pub case: &'a Case,
    pub node: RtlNode,
    pub stack: HostStack,
    pub cable: Cable,
    pub rng: Xoshiro256PlusPlus,
    /// That of the case's network in the guest.
    pub gid_index: u64,
    guest: &'a mut Guest,
    stretch: u64,
    progress: &'a mut dyn FnMut(u64),
    answer: Option<String>,
    awaits_answer: bool,
    probe_answered: bool,
}

/// An ARP probe, which Linux answers without noting its sender.
fn probe() -> Vec<u8> {
    let IpAddr::V4(guest) = Network::default().address(Side::Linux) else { unreachable!("the default is IPv4") };
    let arp = ArpRepr::EthernetIpv4 {
        operation: ArpOperation::Request,
        source_hardware_addr: EthernetAddress(PROBER),
        source_protocol_addr: Ipv4Address::UNSPECIFIED,
        target_hardware_addr: EthernetAddress::default(),
        target_protocol_addr: guest,
    };
    let mut frame = [&[0xff; 6][..], &PROBER, &[8, 6], &[0; 46]].concat();
    arp.emit(&mut ArpPacket::new_unchecked(&mut frame[14..]));
    frame
}

impl<'a> Bench<'a> {
    pub fn new(
        library: &Library,
        guest: &'a mut Guest,
        case: &'a Case,
        options: &RunOptions,
        progress: &'a mut dyn FnMut(u64),
    ) -> Result<Self, Error> {
        let (hardware, mut scenario) = (Hardware::of(library)?, Scenario::default());
        scenario.nic.tick_cycles = TICK_CYCLES;
        let mut config = NodeConfig { faultless: false, ..NodeConfig::new(hardware, &scenario) };
        config.settings = config.settings.addressed_by(&case.network.route_to_nic());
        let name = case.name.bytes().fold(0u64, |hash, letter| hash.wrapping_mul(31).wrapping_add(letter.into()));
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(options.seed ^ name);
        let mut node = RtlNode::new(library, &config, rng.next_u64())?;
        node.watch(&options.watch)?;
        let cable = Cable::new(case.faults.clone(), options.pcap.as_deref()).map_err(SetupError::from)?;
        let (stack, stretch) = (HostStack::new(case.network), hardware.stretch());
        Ok(Self {
            case,
            node,
            stack,
            cable,
            rng,
            gid_index: 0,
            guest,
            stretch,
            progress,
            answer: None,
            awaits_answer: false,
            probe_answered: false,
        })
    }

    pub fn failure(&self, message: String) -> Stop {
        Stop::Failed(Box::new(Failure { cycle: self.node.cycle(), block: Block::Scoreboard, message }))
    }

    pub fn require(&self, holds: bool, message: impl FnOnce() -> String) -> Step {
        if holds { Ok(()) } else { Err(self.failure(message())) }
    }

    /// The two ends start as strangers, and learn of each other through the side stream.
    pub fn start(&mut self) -> Step {
        self.node.run_commands(MOST_BUSY_CYCLES)?;
        self.sh("/bin/ip neighbour flush all")?;
        let gid = format!("gid {}", self.case.network.gid(Side::Linux));
        self.gid_index =
            self.wait_for("the guest's address in its GID table", |bench| Ok(bench.numbers(&gid)?.first().copied()))?;
        self.stack.ping();
        self.wait_until("the guest's answer to a ping through the side stream", |bench| Ok(bench.stack.has_echo()))
    }

    fn clock(&mut self, cycles: u64) -> Step {
        (0..cycles).try_for_each(|_| self.node.step())?;
        while let Some(frame) = self.node.take_sent() {
            self.cable.carry(Side::Nic, frame.started, frame.bytes).map_err(SetupError::from)?;
        }
        std::iter::from_fn(|| self.node.take_side()).for_each(|frame| self.stack.receive(frame));
        Ok(())
    }

    fn take(&mut self, event: Event) -> Step {
        match event {
            Event::Answer(answer) => (self.answer, self.awaits_answer) = (Some(answer), false),
            Event::Frame(frame) if frame.starts_with(&PROBER) => self.probe_answered = true,
            Event::Frame(frame) => self.cable.carry(Side::Linux, self.node.cycle(), frame).map_err(SetupError::from)?,
        }
        Ok(())
    }

    /// Runs the NIC until it has dealt with all that it has been given.
    pub fn pump(&mut self) -> Step {
        let (start, mut was_idle) = (self.node.cycle(), true);
        loop {
            while let Some(event) = self.guest.ready()? {
                self.take(event)?;
            }
            while let Some(frame) = self.cable.in_flight[Side::Nic as usize].pop_front() {
                self.guest.send(&frame)?;
            }
            self.node.side_to_send().extend(self.stack.poll());
            let is_idle = self.node.is_idle();
            let (arriving, mut room) =
                (&mut self.cable.in_flight[Side::Linux as usize], if is_idle { BURST_BYTES } else { 0 });
            if is_idle && was_idle && arriving.is_empty() {
                return Ok(());
            }
            while let Some(frame) = arriving.pop_front_if(|_| room > 0) {
                room = room.saturating_sub(frame.len());
                self.node.inject(frame, false);
            }
            was_idle = self.node.is_idle();
            self.clock(STRIDE)?;
            if (self.node.cycle() - start).is_multiple_of(128 * STRIDE) {
                (self.progress)(self.node.cycle());
            }
            self.require(self.node.cycle() - start < MOST_BUSY_CYCLES * self.stretch, || {
                format!("the NIC never falls idle; awaited:{}", self.node.awaited())
            })?;
        }
    }

    /// Pumps until the guest has done something. However long that takes, an idle NIC's time stands still.
    fn await_guest(&mut self, is_done: impl Fn(&Self) -> bool) -> Step {
        self.pump()?;
        while !is_done(self) {
            let (cycle, progress) = (self.node.cycle(), &mut self.progress);
            let event = self.guest.next("did not answer", &mut || progress(cycle))?;
            self.take(event)?;
            self.pump()?;
        }
        Ok(())
    }

    /// Gives a command to `verbs_shell`.
    pub fn ask(&mut self, command: &str) -> Step<String> {
        self.guest.tell(command)?;
        self.awaits_answer = true;
        self.await_guest(|bench| !bench.awaits_answer)?;
        Ok(self.answer.take().unwrap_or_default())
    }

    pub fn numbers(&mut self, command: &str) -> Step<Vec<u64>> {
        Ok(self.ask(command)?.split_whitespace().filter_map(|word| word.parse().ok()).collect())
    }

    pub fn bytes(&mut self, command: &str) -> Step<Vec<u8>> {
        Ok(hex::decode(self.ask(command)?).unwrap_or_default())
    }

    pub fn sh(&mut self, command: &str) -> Step<String> {
        Ok(String::from_utf8_lossy_owned(self.bytes(&format!("sh {command}"))?))
    }

    /// A probe follows the NIC's frames in, and its answer follows the guest's out.
    fn flush(&mut self) -> Step {
        self.pump()?;
        self.guest.send(&probe())?;
        self.probe_answered = false;
        self.await_guest(|bench| bench.probe_answered)
    }

    /// Says whether it was quiet.
    fn round(&mut self) -> Step<bool> {
        let frames = |bench: &Self| bench.cable.tally.from_nic + bench.cable.tally.from_linux;
        let before = frames(self);
        self.flush()?;
        self.ask("nap")?;
        self.flush()?;
        let is_quiet = frames(self) == before;
        if is_quiet {
            self.cable.release();
            self.stack.let_time_pass();
            self.clock(ROUND_TICKS * TICK_CYCLES * self.stretch)?;
        }
        Ok(is_quiet)
    }

    pub fn wait_for<T>(&mut self, what: &str, mut found: impl FnMut(&mut Self) -> Step<Option<T>>) -> Step<T> {
        self.flush()?;
        for _ in 0..MOST_ROUNDS {
            if let Some(found) = found(self)? {
                return Ok(found);
            }
            self.round()?;
        }
        let (Tally { from_nic, from_linux, .. }, awaited) = (self.cable.tally, self.node.awaited());
        Err(self.failure(format!("awaited {what}\n  the NIC has sent {from_nic} RoCE frames, and Linux {from_linux}\n  awaited of the NIC: {awaited}")))
    }

    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> Step<bool>) -> Step {
        self.wait_for(what, |bench| Ok(holds(bench)?.then_some(())))
    }

    pub fn settle(&mut self) -> Step {
        self.wait_until("a quiet cable", Self::round)
    }

    pub fn finish(&mut self) -> Step {
        self.node.run_until_idle(MOST_BUSY_CYCLES)?;
        self.node.read_counters()?;
        self.node.finish()?;
        self.require(self.cable.faults.is_empty(), || {
            format!("no frame came for the cable's fault {:?}", self.cable.faults[0])
        })
    }

    /// Leaves the guest ready for the next case, and adds the verdict on the frames.
    pub fn conclude(mut self, mut failure: Option<Failure>) -> Result<(Report, Tally), Error> {
        let cycles = self.node.cycle();
        // The frame at fault may not have reached the cable yet.
        while let Some(frame) = self.node.take_sent() {
            self.cable.carry(Side::Nic, frame.started, frame.bytes).map_err(SetupError::from)?;
        }
        self.guest.tell("close")?;
        self.guest.send(&probe())?;
        let (mut answers, mut probes) = (1 + u8::from(self.awaits_answer), 1);
        while answers + probes > 0 {
            match self.guest.next("did not end a case", &mut || (self.progress)(cycles))? {
                Event::Answer(_) => answers = answers.saturating_sub(1),
                Event::Frame(frame) => probes &= u8::from(!frame.starts_with(&PROBER)),
            }
        }
        let (tally, findings) = self.cable.finish().map_err(SetupError::from)?;
        let broken = findings
            .violations
            .first()
            .map(|it| format!("frame {} breaks the rule `{}`: {}", it.frame, it.rule, it.message));
        // Going back would otherwise hide a packet that one side could not take.
        let needless = (tally.resent > 0 && !self.case.may_resend)
            .then(|| format!("{} packets were sent again, though nothing was lost", tally.resent));
        failure = failure.or(broken.or(needless).map(|message| Failure { cycle: cycles, block: Block::Wire, message }));
        self.node.conclude(failure.as_ref())?;
        Ok((Report { cycles, checked: self.node.checked(), failure, ..Report::default() }, tally))
    }
}

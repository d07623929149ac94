//! A foreign NIC, our model, and the link between them.

use super::host_side::Item;
use super::partner::{Partner, stretch};
use super::pins::ForeignNic;
use super::rig::Rig;
use super::{Connection, Dut, Host, Message, PauseKind, Step, Trial};
use crate::link::{Endpoint, Link, Station};
use crate::node::Referee;
use crate::observer::Verdict;
use crate::scenario::{Op, Pause, Scenario, Service, Sides};
use crate::{Block, Failure, Random, Report, RunOptions, SetupError};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use roce_input::Table;
use roce_verilator::Declaration;

/// Of a 512-bit NIC, in which nothing more may be sent.
const QUIET_CYCLES: u64 = 256;
/// How often the bench asks whether anything has happened.
const LOOK_CYCLES: u64 = 16;
/// Of a 512-bit NIC: eight of the peer's timeouts, which may pass before the NIC is to blame for a silence.
const RETRY_CYCLES: u64 = 1 << 16;

struct Bench<'a, 'p> {
    rig: Rig<'p>,
    dut: &'a Dut,
    nic: ForeignNic,
    partner: Partner,
    link: Link,
    /// They start with the first frame, since only then is the NIC known to be set up.
    pauses: Option<(Scenario, Endpoint)>,
    ports: Vec<Declaration>,
    stretch: u64,
    /// Every packet must arrive in the end.
    is_reliable: bool,
    knows_memory: bool,
    patience: u64,
    /// A sum that rises whenever anything gets further, and the cycle in which it last did.
    progress: (u64, u64),
}

/// The trial's messages, with its groups and sides taking turns.
fn messages(dut: &Dut, trial: &Trial, has_host: bool, rng: &mut Random) -> Result<Vec<Message>, SetupError> {
    let ([nic, peer], features) = (dut.ends(), &dut.features);
    let (mut all, mut used) = (Vec::new(), [0; 2]);
    let rounds = trial.messages.iter().map(|group| group.count).max().unwrap_or(0);
    let turns = (0..rounds).flat_map(|round| trial.messages.iter().filter(move |group| round < group.count));
    for (group, side) in turns.flat_map(|group| group.from.iter().map(move |side| (group, side))) {
        let Some(&op) = group.ops_from(side, dut, has_host).choose(rng) else { continue };
        let (responder, name) = if side == 0 { (&peer, "peer") } else { (&nic, "nic") };
        let mut data = vec![0; features.size(&group.size, u64::MAX, rng)];
        rng.fill_bytes(&mut data);
        let address = responder.address + used[side];
        used[side] += (data.len() as u64).next_multiple_of(features.size_step);
        if used[side] > responder.length {
            let cause = format!("its messages need more than the {} bytes of `{name}.length`", responder.length);
            return Err(SetupError::Dut(cause));
        }
        let (rkey, immediate) = (responder.rkey, rng.next_u32());
        let message = Message { number: all.len(), op, is_incoming: side == 1, data, address, rkey, immediate };
        // Without a host to fill the NIC's memory, a WRITE does.
        if op == Op::Read && !has_host && features.serves.contains(&Op::Write) {
            all.push(Message { op: Op::Write, ..message.clone() });
        }
        all.push(Message { number: all.len(), ..message });
    }
    Ok(all)
}

impl Bench<'_, '_> {
    fn queue(&mut self, steps: Vec<Step>) -> Verdict {
        let (sim, table) = (&self.rig.board.sim, Table(String::new()));
        let has = |ours: &str| sim.find(ours).is_some_and(|port| !sim.is_stand_in(port));
        if let Err(invalid) = steps.iter().try_for_each(|step| step.check(&table, &self.ports, has)) {
            return Err(self.rig.abort(SetupError::Dut(format!("the host's step {invalid}"))));
        }
        self.nic.host.queue.extend(steps.into_iter().map(Item::Step));
        Ok(())
    }

    fn fail(&mut self, block: Block, frame: Option<usize>, message: impl std::fmt::Display) -> Box<Failure> {
        self.nic.judge.frames.blame((self.rig.cycle() - 1, block), frame, message, None)
    }

    fn step(&mut self) -> Verdict {
        let (cycle, stepped) = (self.rig.cycle(), self.rig.step(&mut self.nic));
        self.partner.node.step()?;
        let stations: &mut [&mut dyn Station; 2] = &mut [&mut self.nic, &mut self.partner.node];
        self.link.step(cycle, stations).map_err(|error| self.rig.abort(error))?;
        stepped?;
        if let Some((pauses, target)) = self.pauses.take_if(|_| self.nic.judge.frames.count > 0) {
            self.link.start_pauses(cycle, &pauses, target);
        }
        if let Some(message) = self.nic.host.released.pop_front_if(|_| self.partner.has_room()) {
            self.partner.request(message, self.knows_memory).map_err(|error| self.rig.abort(error))?;
        }
        if !cycle.is_multiple_of(LOOK_CYCLES) {
            return Ok(());
        }
        self.partner.poll().map_err(|message| self.fail(Block::Scoreboard, None, message))?;
        if let Some(event) = self.partner.refusal() {
            let message =
                format!("the peer refused a request, with the event {event}; see `peer.rkey` and `peer.address`");
            return Err(self.fail(Block::Scoreboard, None, message));
        }
        let conversation = &self.nic.conversation;
        let own = self.nic.host.progress + conversation.sent.packets + conversation.received.packets;
        let progress = own + self.partner.accepted() + self.partner.completed;
        if progress > self.progress.0 || self.link.has_plans() {
            self.progress = (progress, cycle);
        }
        if cycle - self.progress.1 <= self.patience {
            return Ok(());
        }
        let (block, frame, what) = self.awaited().unwrap_or((Block::Wire, None, "the end of its frames".to_owned()));
        let message = format!("awaited {what} since cycle {}{}", self.progress.1, self.partner.complaints());
        Err(self.fail(block, frame, message))
    }

    /// With the block and the frame that it concerns.
    fn awaited(&mut self) -> Option<(Block, Option<usize>, String)> {
        let conversation = &self.nic.conversation;
        let (sent, unsent) = (conversation.sent.packets, conversation.unsent());
        let unanswered = conversation.unanswered().filter(|_| self.is_reliable);
        let lacks_some = self.is_reliable && self.partner.accepted() < sent;
        let incoming = self.partner.unanswered().or(self.nic.host.released.front().map(|it| it.number + 1));
        let awaited = [
            lacks_some.then(|| format!("the peer's acceptance of all {sent} requests so far")),
            incoming.map(|number| format!("the answer to message {number}, which is the peer's")),
            unanswered.map(|number| format!("a request for the answer to message {number}, which it has not had")),
            unsent.map(|number| format!("the last packet of message {number} of those that the NIC sends")),
            self.nic.host.awaited(),
        ];
        let awaited = Vec::from_iter(awaited.into_iter().flatten());
        let own = (!awaited.is_empty()).then(|| (Block::Scoreboard, None, awaited.join(", and ")));
        own.or_else(|| self.rig.boundaries.awaited())
    }

    fn settle(&mut self) -> Verdict {
        let mut quiet = 0;
        while quiet < QUIET_CYCLES * self.stretch {
            (0..LOOK_CYCLES).try_for_each(|_| self.step())?;
            let is_idle = self.link.is_empty() && !self.link.has_plans() && self.nic.is_idle();
            quiet = if is_idle && self.nic.host.queue.is_empty() && self.awaited().is_none() {
                quiet + LOOK_CYCLES
            } else {
                0
            };
        }
        Ok(())
    }

    fn play(&mut self, messages: &[Message], mut host: Option<&mut dyn Host>) -> Verdict {
        let ([nic, peer], features) = (self.dut.ends(), self.dut.features.clone());
        let script = || self.dut.script.steps.clone();
        let steps = host.as_mut().map_or_else(script, |host| host.connect(&Connection { nic, peer, features }));
        self.queue(steps)?;
        for message in messages {
            while !self.nic.host.queue.is_empty() {
                self.step()?;
            }
            self.queue(host.as_mut().map_or_default(|host| host.post(message)))?;
            if message.is_incoming {
                self.nic.host.queue.push_back(Item::Release(message.clone()));
            } else {
                self.partner.prepare_for(message).map_err(|error| self.rig.abort(error))?;
                self.nic.conversation.posted.get_or_insert_default().push_back(message.clone());
            }
        }
        self.settle()?;
        let Some(host) = host.filter(|_| self.is_reliable) else { return Ok(()) };
        messages.iter().try_for_each(|message| self.queue(host.verify(message)))?;
        self.settle()
    }
}

pub(super) fn run(
    mut rig: Rig,
    dut: &Dut,
    trial: &Trial,
    host: Option<&mut dyn Host>,
    options: &RunOptions,
) -> Result<Report, SetupError> {
    let ([own, peer], features) = (dut.ends(), &dut.features);
    let messages = messages(dut, trial, host.is_some(), &mut rig.rng)?;
    let mut nic = ForeignNic::new(&mut rig, dut, trial)?;
    nic.conversation.posted = host.is_some().then(Default::default);
    nic.conversation.may_resend = trial.link.disturbs() || !trial.pause.is_empty();
    let stretch = stretch(nic.link_bits);
    let partner = Partner::new(dut, nic.link_bits, rig.rng.next_u64())?;

    let mut link = Link::new(&trial.link, stretch, rig.rng.fork());
    options.pcap.as_ref().map(|path| link.capture_to(path)).transpose()?;
    let (global, priorities) = (features.pause == PauseKind::Global, vec![u64::from(features.dscp >> 3)]);
    let pause =
        trial.pause.iter().map(|it| Pause { to: Sides::A, global, priorities: priorities.clone(), ..it.clone() });
    let route = peer.route_to(&own, features);
    let target = Endpoint { route, qpn: own.qpn, service: features.service(), qkey: 0, pkey: 0xffff, group: 0 };
    let pauses = Some((Scenario { pause: pause.collect(), ..Scenario::default() }, target));

    let recovers = features.service() == Service::Rc && (features.resends || features.sends.is_empty());
    let ports = rig.board.sim.ports();
    let ports = ports.map(|(name, it)| Declaration { name: name.into(), width: it.width(), is_input: it.is_input() });
    let mut bench = Bench {
        ports: ports.collect(),
        is_reliable: recovers || !trial.link.disturbs(),
        knows_memory: host.is_some() || features.serves.contains(&Op::Write),
        patience: dut.patience
            + u64::from(trial.link.disturbs() && !features.serves.is_empty()) * RETRY_CYCLES * stretch,
        progress: (0, 0),
        rig,
        dut,
        nic,
        partner,
        link,
        pauses,
        stretch,
    };
    let verdict = bench.play(&messages, host);
    bench.nic.judge.add_to(&mut bench.rig.report);
    bench.link.finish()?;
    bench.rig.conclude(verdict, &mut bench.nic.judge.frames)
}

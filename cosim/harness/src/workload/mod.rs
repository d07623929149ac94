//! The application on both hosts: it posts a scenario's traffic, polls for it, and tells the scoreboard.

mod connect;
mod generator;
mod inboxes;
mod interrupts;
mod lifecycle;
mod meddling;
mod regions;

pub(crate) use connect::{draw_networks, size_host};

use crate::Random;
use crate::link::{Endpoint, Link};
use crate::scenario::{Mistake, QpGroup, SIDE_NAMES, Scenario};
use crate::scoreboard::{Buffer, Hosts, Scoreboard};
use generator::{Generator, Posting};
use roce_layout::CompletionKind;
use roce_nic::driver::{QpAttributes, WideWork};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::error::Error;

struct Group<'a> {
    config: &'a QpGroup,
    first_stream: usize,
    cqs: std::ops::Range<usize>,
    last_completion: u64,
}

impl Group<'_> {
    /// The stream whose messages `stream` carries: itself, unless it gets copies.
    fn speaker(&self, stream: usize) -> usize {
        if self.config.multicast { self.first_stream + stream % 2 } else { stream }
    }

    /// The streams that get copies of a speaker's messages.
    fn listeners(&self, speaker: usize) -> impl Iterator<Item = usize> + use<> {
        (1..if self.config.multicast { self.config.count as usize } else { 1 }).map(move |other| speaker + 2 * other)
    }
}

/// When a stream may next post.
#[derive(Clone, Copy, Default)]
struct Pace {
    is_scheduled: bool,
    /// The size of its next batch.
    batch: u64,
    last_receive: u64,
}

/// Its times are cycles since the traffic started. Streams are numbered as in the scoreboard.
pub(crate) struct Workload<'a> {
    pub scoreboard: Scoreboard,
    pub endpoints: [Vec<Endpoint>; 2],
    /// When something was last posted or completed.
    pub last_progress: u64,
    scenario: &'a Scenario,
    stretch: u64,
    rng: Random,
    groups: Vec<Group<'a>>,
    cqs: Vec<interrupts::Watched>,
    /// By stream, what its QP was created with.
    attributes: Vec<QpAttributes>,
    /// The time and stream of each step to take.
    steps: BinaryHeap<Reverse<(u64, usize, lifecycle::Step)>>,
    generators: Vec<Generator<'a>>,
    paces: Vec<Pace>,
    /// The time and stream of each batch to post.
    batches: BinaryHeap<Reverse<(u64, usize)>>,
    /// By time, stream and id.
    late_receives: BTreeMap<(u64, usize, u64), WideWork>,
    /// By inbox.
    supplies: Vec<inboxes::Supply<'a>>,
    /// The time and inbox of each receive to replace.
    refills: BinaryHeap<Reverse<(u64, usize)>>,
    /// Regions to deregister, each with the byte whose arrival is the signal.
    withdrawals: Vec<(Buffer, Buffer)>,
    sends: Vec<WideWork>,
    receives: Vec<WideWork>,
}

impl<'a> Workload<'a> {
    fn new(scenario: &'a Scenario, scoreboard: Scoreboard, stretch: u64, rng: Random) -> Self {
        Self {
            scoreboard,
            endpoints: Default::default(),
            last_progress: 0,
            scenario,
            stretch,
            rng,
            groups: Vec::new(),
            cqs: Vec::new(),
            attributes: Vec::new(),
            steps: BinaryHeap::new(),
            generators: Vec::new(),
            paces: Vec::new(),
            batches: BinaryHeap::new(),
            late_receives: BTreeMap::new(),
            supplies: Vec::new(),
            refills: BinaryHeap::new(),
            withdrawals: Vec::new(),
            sends: Vec::new(),
            receives: Vec::new(),
        }
    }

    fn group_of(&self, stream: usize) -> &Group<'a> {
        &self.groups[self.generators[stream].index]
    }

    pub fn start(&mut self) {
        self.paces = vec![Pace::default(); self.generators.len()];
        (0..self.generators.len()).for_each(|stream| self.schedule(0, stream));
    }

    /// Polls every completion queue that does not wait for an interrupt, so that each completion is judged in the cycle
    /// in which it appears.
    pub fn step(&mut self, now: u64, hosts: &mut Hosts, link: &mut Link) -> Result<(), String> {
        for index in 0..self.cqs.len() {
            if !self.cqs[index].is_due(now) && self.scoreboard.is_busy() {
                continue;
            }
            let interrupts::Watched { side, cq, is_woken, .. } = self.cqs[index];
            if !is_woken && self.scoreboard.is_busy() {
                // Arming again is harmless, and tries it on a queue that holds unsolicited completions.
                self.cqs[index].arm(hosts);
            }
            while let Some(completion) =
                hosts[side].poll(cq).map_err(|error| format!("{}'s {error}", SIDE_NAMES[side]))?
            {
                let stream = self.scoreboard.complete(side, &completion, hosts)?;
                self.groups[self.generators[stream].index].last_completion = now;
                self.last_progress = now;
                if completion.kind != CompletionKind::SendQueue {
                    self.plan_refill(now, stream, completion.status);
                }
                self.schedule(now, self.group_of(stream).speaker(stream));
            }
            if std::mem::take(&mut self.cqs[index].is_woken) {
                self.cqs[index].arm(hosts);
            }
        }
        self.withdraw_regions(hosts).map_err(|error| error.to_string())?;
        self.step_lifecycles(now, hosts).map_err(|error| error.to_string())?;
        while let Some(late) = self.late_receives.first_entry().filter(|late| late.key().0 <= now) {
            let ((_, stream, _), receive) = late.remove_entry();
            let (peer, qpn) = (1 - stream % 2, self.scoreboard.stream(stream ^ 1).qpn);
            hosts[peer].post_receive(qpn, &[receive]).map_err(|error| error.to_string())?;
            self.last_progress = now;
        }
        while let Some(&Reverse((due, inbox))) = self.refills.peek()
            && due <= now
        {
            self.refills.pop();
            self.refill(inbox, 1, hosts).map_err(|error| error.to_string())?;
            self.last_progress = now;
        }
        // Waiting for both register buses keeps a receive's doorbell from falling behind its message's.
        if let Some(&Reverse((due, stream))) = self.batches.peek()
            && due <= now
            && !hosts.iter().any(|driver| driver.has_register_writes())
        {
            self.batches.pop();
            if !self.scoreboard.stream(stream).is_closing {
                self.post_batch(now, stream, hosts, link).map_err(|error| error.to_string())?;
                self.plan_step(now, stream);
                self.plan_meddling(now, stream);
            }
            self.last_progress = now;
            self.paces[stream] = Pace { is_scheduled: false, batch: 0, ..self.paces[stream] };
            // After a mistake, the opposite stream may no longer have to wait for its receives.
            [stream, stream ^ 1].into_iter().for_each(|stream| self.schedule(now, stream));
        }
        Ok(())
    }

    /// Plans a stream's next batch if it has the buffers for it.
    fn schedule(&mut self, now: u64, stream: usize) {
        let (generator, pace) = (&self.generators[stream], &mut self.paces[stream]);
        let Some(traffic) = generator.traffic().filter(|_| !pace.is_scheduled) else { return };
        if pace.batch == 0 {
            pace.batch = traffic.batch.draw(&mut self.rng);
        }
        let stream_state = self.scoreboard.stream(stream);
        let listeners = self.groups[generator.index].listeners(stream).map(|other| self.scoreboard.stream(other));
        let held = listeners.map(|other| other.in_flight()).fold(stream_state.in_flight(), u64::max);
        let room = traffic.depth.saturating_sub(held);
        // The link dies only once all is complete, so that it is certain which message fails.
        let must_drain = traffic.error == Some(Mistake::DeadLink) && generator.starts_stage() && held > 0;
        if room > 0 && !must_drain && !stream_state.is_closing && (room >= pace.batch || !stream_state.awaits_signal())
        {
            (pace.is_scheduled, pace.batch) = (true, pace.batch.min(room));
            self.batches.push(Reverse((now + traffic.gap.draw(&mut self.rng) * self.stretch, stream)));
        }
    }

    fn post_batch(
        &mut self,
        now: u64,
        stream: usize,
        hosts: &mut Hosts,
        link: &mut Link,
    ) -> Result<(), Box<dyn Error>> {
        let (side, generator, pace) = (stream % 2, &mut self.generators[stream], &mut self.paces[stream]);
        let [qpn, peer_qpn] = [stream, stream ^ 1].map(|stream| self.scoreboard.stream(stream).qpn);
        self.sends.clear();
        self.receives.clear();
        while let Some(traffic) = generator.traffic()
            && (self.sends.len() as u64) < pace.batch
            && (self.sends.is_empty() || !generator.starts_stage())
        {
            let Posting { message, mut request, mut receive, withdraws } = generator.next(hosts, &mut self.rng)?;
            if message.doom.is_some() && traffic.error == Some(Mistake::DeadLink) {
                link.cut(side, peer_qpn);
                link.cut(1 - side, qpn);
            }
            let first_byte = message.scatter.runs(0..1).next().zip(message.target);
            self.withdrawals
                .extend(withdraws.zip(first_byte.map(|((_, run), target)| target.part(run.start.into(), 1))));
            for listener in self.groups[generator.index].listeners(stream) {
                self.scoreboard.post_copy(listener, qpn, message.clone());
            }
            let has_receive = message.has_receive;
            let id = self.scoreboard.post(stream, message, hosts)?;
            (request.work.id, receive.work.id) = (id, id);
            meddling::garble(&mut request.work.request, self.groups[generator.index].config, &mut self.rng);
            self.sends.push(request);
            if has_receive && self.scoreboard.stream(stream).inbox.is_none() {
                pace.last_receive =
                    pace.last_receive.max(now + traffic.receive_delay.draw(&mut self.rng) * self.stretch);
                if pace.last_receive > now {
                    self.late_receives.insert((pace.last_receive, stream, id), receive);
                } else {
                    self.receives.push(receive);
                }
            }
        }
        if !self.receives.is_empty() {
            hosts[1 - side].post_receive(peer_qpn, &self.receives)?;
        }
        Ok(hosts[side].post_send(qpn, &self.sends)?)
    }

    /// Whether it has something to post without waiting for a completion.
    pub fn has_plans(&self) -> bool {
        !self.batches.is_empty() || !self.late_receives.is_empty() || !self.refills.is_empty() || !self.steps.is_empty()
    }

    /// The checks that need the run to be over.
    pub fn finish(&mut self, hosts: &mut Hosts) -> Result<(), String> {
        self.scoreboard.finish(hosts)?;
        self.scoreboard.finish_events()?;
        for (stream, generator) in self.generators.iter().enumerate() {
            let state = self.scoreboard.stream(stream);
            if generator.traffic().is_some() && !state.has_failed() && !state.is_unruly() {
                return Err(format!("{} never posted all its work", state.qp_name()));
            }
        }
        for (index, group) in self.groups.iter().enumerate() {
            let time = group.last_completion / self.stretch;
            if let Some(window) = group.config.finishes.as_ref().filter(|window| !window.contains(time)) {
                return Err(format!("`qps[{index}]` finished at time {time}, but `finishes` expects {window}"));
            }
        }
        Ok(())
    }
}

//! Plays a plan: hosts, network and workloads, one event at a time.

use crate::events::{Event, Events};
use crate::ledger::Ledger;
use crate::network::{Frame, Network, News};
use crate::results::{FlowResult, Results, Sample, WorkloadResults};
use crate::timeline::Timeline;
use crate::workload::{Applications, Context};
use crate::{CYCLE, Host, ModelHost, Plan, Random};
use rand::SeedableRng;
use roce_input::Time;
use roce_layout::{Outcome, PortEvent, reg};
use roce_nic::driver::DriverError;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const EVENTS_PER_PROGRESS: u64 = 1 << 14;

/// A failed check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    #[error("on host{host}: {message}")]
    Host { host: usize, message: String },
    #[error("deadlock: each of these links waits for the next to drain\n  {}", .0.join("\n  "))]
    Deadlock(Vec<String>),
    #[error("{0}")]
    Traffic(String),
}

impl From<DriverError> for Fault {
    fn from(error: DriverError) -> Self {
        Self::Traffic(error.to_string())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub cycles: u64,
    pub fault: Option<Fault>,
    pub results: Results,
    pub flows: Vec<FlowResult>,
    pub samples: Vec<Sample>,
}

struct Cluster<'a> {
    context: Context<'a>,
    applications: Applications,
    timeline: Timeline,
    /// By host, the cycles for which it has a `Wake`, the earliest last.
    wakes: Vec<Vec<u64>>,
}

/// Every host is the model, unless it has a stand-in. `progress` gets the cycle every so often.
pub fn simulate(
    plan: &Plan,
    mut stand_ins: BTreeMap<usize, &mut dyn Host>,
    progress: &mut dyn FnMut(u64),
) -> Result<Run, DriverError> {
    let model = |host| (!stand_ins.contains_key(&host)).then(|| ModelHost::new(plan, host)).transpose();
    let mut models = (0..plan.topology.hosts).map(model).collect::<Result<Vec<_>, _>>()?;
    let hosts = models.iter_mut().enumerate().filter_map(|(number, model)| match model {
        Some(model) => Some(model as &mut dyn Host),
        None => stand_ins.remove(&number).map(|host| host as &mut dyn Host),
    });
    let (mut events, mut rng) = (Events::new(), Random::seed_from_u64(!plan.seed));
    let network = Network::new(plan, rng.fork(), &mut events);
    let mut context = Context::new(plan, hosts.collect(), events, network, Ledger::new(plan), rng)?;
    let applications = Applications::new(&mut context)?;
    let (timeline, wakes) = (Timeline::new(plan.groups.len()), vec![Vec::new(); plan.topology.hosts]);
    let mut cluster = Cluster { context, applications, timeline, wakes };
    let played = cluster.play(progress);
    let checked =
        if matches!(played, Err(Fault::Host { .. })) { Ok(()) } else { cluster.finish(played.is_ok(), progress) };
    Ok(cluster.into_run(played.and(checked).err()))
}

fn on_host<T>(host: usize, result: Result<T, String>) -> Result<T, Fault> {
    result.map_err(|message| Fault::Host { host, message })
}

impl Cluster<'_> {
    fn play(&mut self, progress: &mut dyn FnMut(u64)) -> Result<(), Fault> {
        for (number, host) in self.context.hosts.iter_mut().enumerate() {
            on_host(number, host.start(progress))?;
            progress(0);
        }
        self.context.events.at(self.timeline.step, Event::Sample);
        self.context.plan.fabric.duration.inspect(|duration| self.context.events.at(duration.0, Event::Stop));
        let mut played = 0;
        while !self.context.ledger.is_done() {
            while let Some(host) = self.context.touched.pop() {
                self.plan_wake(host);
            }
            match self.context.events.next().expect("a sample is always due") {
                Event::Network(event) => match self.context.network.handle(event, &mut self.context.events) {
                    Some(News::Delivered { host, frame }) => self.deliver(host, *frame),
                    Some(News::Deadlock(links)) => return Err(Fault::Deadlock(links)),
                    None => {}
                },
                Event::Wake(host) => self.wake(host as usize)?,
                Event::Timer { workload, token } => {
                    self.applications.timer(&mut self.context, workload.into(), token)?
                }
                Event::Sample => {
                    self.sample();
                    self.context.events.at(self.context.events.now + self.timeline.step, Event::Sample);
                    self.check_progress()?;
                }
                Event::Stop => break,
            }
            played += 1;
            if played % EVENTS_PER_PROGRESS == 0 {
                progress(self.context.events.now / CYCLE);
            }
        }
        Ok(())
    }

    fn deliver(&mut self, host: usize, frame: Frame) {
        self.applications.observe(&mut self.context, host, &frame);
        self.context.hosts[host].receive(self.context.events.now.div_ceil(CYCLE), frame.into_bytes());
        self.plan_wake(host);
    }

    /// A later wake stays planned when an earlier one is added, and does no harm if it is no longer needed.
    fn plan_wake(&mut self, host: usize) {
        let Context { hosts, network, events, .. } = &mut self.context;
        let Some(cycle) = hosts[host].next_cycle(network.wire_free_at(host) / CYCLE) else { return };
        let cycle = cycle.max(events.now.div_ceil(CYCLE));
        if self.wakes[host].last().is_none_or(|&earliest| cycle < earliest) {
            self.wakes[host].push(cycle);
            events.at(cycle * CYCLE, Event::Wake(host as u32));
        }
    }

    fn wake(&mut self, host: usize) -> Result<(), Fault> {
        let Context { hosts, network, events, .. } = &mut self.context;
        self.wakes[host].pop();
        let sent = hosts[host].play(events.now / CYCLE, network.wire_free_at(host) / CYCLE);
        if let Some((started, frame)) = on_host(host, sent)? {
            network.send_from_host(host, started * CYCLE, frame, events);
        }
        self.applications.poll(&mut self.context, host)?;
        self.plan_wake(host);
        Ok(())
    }

    fn sample(&mut self) {
        let Context { network, ledger, events, .. } = &mut self.context;
        self.timeline.add(events.now, ledger.delivered(), network.counts.pause_frames, network.sample(events.now));
    }

    /// Within 16 timeouts a QP has moved or failed. The rest allows for long cables and slow devices.
    fn check_progress(&self) -> Result<(), Fault> {
        let Context { plan, ledger, events, .. } = &self.context;
        let timeout = (4 << plan.fabric.timeout()) * u64::from(plan.settings(0).tick_cycles) * CYCLE;
        let device = plan.fabric.workload.iter().filter_map(|workload| workload.device_latency).max();
        let patience =
            16 * timeout + 64 * plan.fabric.link.delay.0 + device.unwrap_or_default().0 + Time::micros(10_000).0;
        ledger.stalled_since(events.now.saturating_sub(patience)).map_or(Ok(()), |flow| {
            Err(Fault::Traffic(format!("nothing has moved for {}; awaited {}", Time(patience), ledger.describe(flow))))
        })
    }

    /// Reads the NICs' counters, and makes the last checks of a run that has passed so far.
    fn finish(&mut self, has_passed: bool, progress: &mut dyn FnMut(u64)) -> Result<(), Fault> {
        let Context { plan, hosts, network, ledger, events, .. } = &mut self.context;
        let outcome = |code: Outcome| reg::OUTCOME_COUNTERS + 4 * code as u16;
        let (counts, mut gaps, mut refusals) = (&mut network.counts, 0, 0);
        for (number, host) in hosts.iter_mut().enumerate() {
            for (total, address) in [
                (&mut counts.nic_drops, reg::PORT_COUNTERS + 4 * PortEvent::RxOverflow as u16),
                (&mut counts.timeouts, outcome(Outcome::LocalAckTimeoutErr)),
                (&mut gaps, outcome(Outcome::OutOfSequence)),
                (&mut refusals, outcome(Outcome::OutOfBuffer)),
            ] {
                *total += u64::from(on_host(number, host.counter(address))?);
            }
            if has_passed && ledger.is_done() {
                on_host(number, host.finish())?;
            }
            progress(events.now / CYCLE);
        }
        if let Some(failure) = ledger.first_failure.take() {
            return Err(Fault::Traffic(failure));
        }
        // Go-back-N would otherwise hide a packet that a NIC has lost. Rerouting may reorder.
        let is_faultless =
            counts.switch_drops + counts.link_drops + counts.nic_drops + refusals == 0 && plan.flapping.is_empty();
        if is_faultless && gaps > 0 {
            return Err(Fault::Traffic(format!("{gaps} packets were out of sequence, though none was dropped")));
        }
        Ok(())
    }

    fn into_run(mut self, fault: Option<Fault>) -> Run {
        let end = self.context.events.now;
        if self.timeline.samples.last().is_none_or(|last| last.end_us < crate::results::micros(end)) {
            self.sample();
        }
        let Context { plan, network, mut ledger, .. } = self.context;
        let mut counts = network.counts;
        counts.drops = counts.switch_drops + counts.link_drops + counts.nic_drops;
        counts.headroom_formula_bytes = plan.fabric.headroom_formula(plan.fabric.link.rate);
        let mut traffic = ledger.traffic(end);
        let total = traffic.pop().unwrap_or_default();
        let workloads = plan.fabric.workload.iter().zip(traffic);
        let workloads =
            workloads.map(|(workload, traffic)| WorkloadResults { name: workload.name(), traffic }).collect();
        let results = Results { traffic: total, counts, topology: plan.topology.geometry(), workloads };
        Run { cycles: end / CYCLE, fault, results, flows: ledger.flow_results(end), samples: self.timeline.samples }
    }
}

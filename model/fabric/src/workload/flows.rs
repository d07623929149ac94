//! Turns each `[[workload]]` into its flows.

use super::csv_flows;
use crate::Random;
use crate::file::{Fabric, Kind, MOST_FLOWS, Workload};
use crate::network::time_for;
use crate::plan::PlanError;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use roce_input::{Checked, Invalid, Numbers, Size, Table};
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

const MOST_CONNECTIONS: usize = 1 << 18;
const MOST_QPS_ON_A_HOST: usize = 65_000;
const MOST_COMMANDS: u64 = 1 << 24;
const MOST_COMMANDS_IN_FLIGHT: u64 = 1 << 15;
const MOST_COMMAND_BYTES_IN_FLIGHT: u64 = 8 << 30;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub workload: usize,
    pub source: usize,
    pub destination: usize,
    pub bytes: u64,
    pub priority: u8,
    /// None if it follows another.
    pub start: Option<u64>,
    /// The flow that starts when this one has arrived.
    pub then: Option<usize>,
    /// Its connection's number within the workload. They are numbered in order of first use.
    pub connection: usize,
}

/// All flows, and those of each workload.
pub(crate) fn plan_flows(
    fabric: &Fabric,
    folder: &Path,
    rng: &mut Random,
) -> Result<(Vec<Flow>, Vec<Range<usize>>), PlanError> {
    let (mut flows, mut groups) = (Vec::new(), Vec::new());
    let mut qps = vec![0; fabric.topology.hosts as usize];
    for (number, (table, workload)) in Table(String::new()).list("workload", &fabric.workload).enumerate() {
        let first = flows.len();
        let mut planner = Planner { fabric, workload, number, table, flows: &mut flows, rng: rng.fork() };
        planner.plan(folder)?;
        planner.assign_connections(first, &mut qps)?;
        groups.push(first..flows.len());
    }
    Ok((flows, groups))
}

struct Planner<'a> {
    fabric: &'a Fabric,
    workload: &'a Workload,
    number: usize,
    table: Table,
    flows: &'a mut Vec<Flow>,
    rng: Random,
}

impl Planner<'_> {
    fn plan(&mut self, folder: &Path) -> Result<(), PlanError> {
        let (workload, first) = (self.workload, self.flows.len());
        let everyone = || Numbers::from(0..=u64::MAX);
        let (from, to) = match workload.kind {
            Kind::Incast | Kind::Nvme => (everyone(), 0.into()),
            Kind::Multicast => (0.into(), everyone()),
            _ => (everyone(), everyone()),
        };
        let (from, to) = (self.hosts(&workload.from, from), self.hosts(&workload.to, to));
        let mut ring = self.hosts(&workload.hosts, everyone());
        let pairs = from.iter().flat_map(|&source| to.iter().map(move |&destination| (source, destination)));
        match workload.kind {
            Kind::Incast | Kind::Nvme | Kind::Multicast => self.add_pairs(pairs)?,
            // Each host starts with its next neighbour, so that they do not all start with the same one.
            Kind::AllToAll => self.add_pairs(from.iter().flat_map(|&source| {
                let (earlier, later) = to.split_at(to.partition_point(|&destination| destination < source));
                later.iter().chain(earlier).map(move |&destination| (source, destination))
            }))?,
            Kind::Permutation => {
                ring.shuffle(&mut self.rng);
                self.add_pairs(ring.iter().copied().zip(ring.iter().copied().cycle().skip(1)))?;
            }
            Kind::AllReduce => self.add_all_reduce(&ring)?,
            Kind::Random => self.add_random(&from, &to)?,
            Kind::Csv => {
                let path = folder.join(workload.file.as_deref().unwrap_or(Path::new("")));
                for row in csv_flows::read(&path, workload.delimiter.unwrap_or(',') as u8, self.fabric.topology.hosts)?
                {
                    let flow = self.add(row.source, row.destination, row.bytes, Some(row.start))?;
                    flow.priority = row.priority.unwrap_or(flow.priority);
                }
            }
        }
        self.table.require(self.flows.len() > first, "kind", "makes no flow: each needs two different hosts")?;
        self.table.require(workload.kind != Kind::Multicast || from.len() == 1, "from", "must be one host")?;
        Ok(if workload.kind == Kind::Nvme { self.check_commands((self.flows.len() - first) as u64) } else { Ok(()) }?)
    }

    fn hosts(&self, chosen: &Option<Numbers>, usual: Numbers) -> Vec<usize> {
        let chosen = chosen.as_ref().unwrap_or(&usual);
        (0..self.fabric.topology.hosts).filter(|&host| chosen.contains(host)).map(|host| host as usize).collect()
    }

    /// `start` counts from the workload's.
    fn add(&mut self, source: usize, destination: usize, bytes: u64, start: Option<u64>) -> Result<&mut Flow, Invalid> {
        if self.flows.len() as u64 == MOST_FLOWS {
            return Err(self.table.invalid("kind", format!("brings the run to more than {MOST_FLOWS} flows")));
        }
        let (priority, start) = (self.workload.priority() as u8, start.map(|start| self.workload.start.0 + start));
        Ok(self.flows.push_mut(Flow {
            workload: self.number,
            source,
            destination,
            bytes,
            priority,
            start,
            then: None,
            connection: 0,
        }))
    }

    fn add_pairs(&mut self, pairs: impl Iterator<Item = (usize, usize)>) -> Checked {
        let (size, messages) =
            (self.workload.size(), if self.workload.kind == Kind::Nvme { self.workload.count() } else { 1 });
        for (source, destination) in pairs.filter(|(source, destination)| source != destination) {
            for _ in 0..self.workload.qps() {
                let bytes = messages * size.draw(&mut self.rng);
                self.add(source, destination, bytes, Some(0))?;
            }
        }
        Ok(())
    }

    /// Reduce-scatter and then all-gather: in each step, a host passes on the chunk that it has just received.
    fn add_all_reduce(&mut self, ring: &[usize]) -> Checked {
        let (first, hosts) = (self.flows.len(), ring.len());
        let (steps, chunk) = (2 * (hosts - 1), self.workload.size().max().div_ceil(hosts as u64));
        for step in 0..steps {
            for (place, next) in (0..hosts).zip((1..hosts).chain([0])) {
                let flow = self.add(ring[place], ring[next], chunk, (step == 0).then_some(0))?;
                flow.then = (step + 1 < steps).then_some(first + (step + 1) * hosts + next);
            }
        }
        Ok(())
    }

    /// Poisson arrivals, which load the links of the smaller side to `load`.
    fn add_random(&mut self, from: &[usize], to: &[usize]) -> Checked {
        if from.len() == 1 && from == to {
            return Ok(());
        }
        let (size, cdf) = (self.workload.size(), self.workload.cdf.as_deref());
        let flow_time = time_for(1, self.fabric.link.rate) as f64 * cdf.map_or_else(|| size.mean(), cdf_mean);
        let gap = flow_time / (self.workload.load.unwrap_or(0.5) * from.len().min(to.len()) as f64);
        let span = gap * self.workload.count() as f64;
        self.table.require(span <= 1e14, "count", "spreads the flows over more than 100 s")?;
        let (mut time, mut left) = (0.0, self.workload.count());
        while left > 0 {
            let [source, destination] = [from, to].map(|hosts| hosts[self.rng.random_range(0..hosts.len())]);
            if source != destination {
                let bytes = match cdf {
                    Some(cdf) => cdf_size(cdf, self.rng.random()),
                    None => size.draw(&mut self.rng),
                };
                self.add(source, destination, bytes, Some(time as u64))?;
                time -= gap * (1.0 - self.rng.random::<f64>()).ln();
                left -= 1;
            }
        }
        Ok(())
    }

    fn check_commands(&self, queues: u64) -> Checked {
        let (in_flight, size) = (queues * self.workload.depth(), self.workload.size().max());
        [
            ("count", queues * self.workload.count(), MOST_COMMANDS, "commands"),
            ("depth", in_flight, MOST_COMMANDS_IN_FLIGHT, "commands in flight"),
            ("size", in_flight * size, MOST_COMMAND_BYTES_IN_FLIGHT, "bytes in flight"),
        ]
        .into_iter()
        .try_for_each(|(key, total, most, what)| {
            self.table.require(total <= most, key, format!("makes {total} {what} over {queues} queues: at most {most}"))
        })
    }

    /// The flows of one pair and priority take its `qps` connections in turn.
    fn assign_connections(&mut self, first: usize, qps: &mut [usize]) -> Checked {
        let (mut pairs, mut connections) = (HashMap::<_, (usize, Vec<usize>)>::new(), 0);
        for flow in &mut self.flows[first..] {
            let (uses, own) = pairs.entry((flow.source, flow.destination, flow.priority)).or_default();
            if (own.len() as u64) < self.workload.qps() {
                own.push(connections);
                connections += 1;
                qps[flow.source] += 1;
                qps[flow.destination] += 1;
            }
            flow.connection = own[*uses % own.len()];
            *uses += 1;
        }
        let (total, busiest) = (qps.iter().sum::<usize>() / 2, qps.iter().copied().max().unwrap_or(0));
        self.table.require(
            total <= MOST_CONNECTIONS,
            "kind",
            format!("brings the run to {total} connections: at most {MOST_CONNECTIONS}"),
        )?;
        self.table.require(
            busiest <= MOST_QPS_ON_A_HOST,
            "qps",
            format!("gives a host {busiest} QPs: at most {MOST_QPS_ON_A_HOST}"),
        )
    }
}

/// Sizes between two points are equally likely. The first point's share has exactly its size.
fn cdf_size(cdf: &[(Size, f64)], share: f64) -> u64 {
    let above = cdf.partition_point(|point| point.1 <= share);
    let ((low, from), (high, to)) = (cdf[above.saturating_sub(1)], cdf[above]);
    let beyond = if above == 0 { 0.0 } else { (high.0 - low.0) as f64 * (share - from) / (to - from) };
    (low.0 + beyond as u64).max(1)
}

fn cdf_mean(cdf: &[(Size, f64)]) -> f64 {
    let between = cdf.array_windows().map(|[low, high]| (low.0.0 + high.0.0) as f64 / 2.0 * (high.1 - low.1));
    (cdf[0].0.0 as f64 * cdf[0].1 + between.sum::<f64>()).max(1.0)
}

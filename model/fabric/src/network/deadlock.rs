//! Finds queues that wait on each other for ever.
//!
//! A queue that flow control holds back waits for the frames that it has sent to leave the next switch. It is
//! deadlocked if every queue that holds one of those is deadlocked too.

use super::{Event, Network};
use crate::events::Events;
use roce_input::Time;
use std::collections::{BTreeMap, BTreeSet};

impl Network<'_> {
    /// After this long without a departure, no frame, resume or credit is still on its way.
    fn settling_time(&self) -> u64 {
        let link = &self.plan.fabric.link;
        Time::micros(100).0 + 2 * (link.delay.0 + link.reaction.0)
    }

    pub(super) fn watch_for_deadlock(&mut self, events: &mut Events) {
        if !std::mem::replace(&mut self.is_watching, true) {
            events.at(events.now + self.settling_time(), Event::LookForDeadlock);
        }
    }

    /// The links of one cycle, each of which waits on the next.
    pub(super) fn look_for_deadlock(&mut self, events: &mut Events) -> Option<Vec<String>> {
        self.is_watching = false;
        if self.ports.iter().any(|port| port.waiting != 0) {
            self.watch_for_deadlock(events);
        }
        (0..8).filter(|&priority| self.is_lossless(priority)).find_map(|priority| {
            let name =
                |port| [self.topology.owner(port), self.topology.neighbour(port)].map(|node| self.topology.name(node));
            let cycle = self.find_cycle(priority, events.now)?.into_iter();
            Some(cycle.map(|port| format!("{}, priority {priority}", name(port).join(" -> "))).collect())
        })
    }

    fn find_cycle(&self, priority: usize, now: u64) -> Option<Vec<usize>> {
        let is_stuck = |&port: &usize| {
            let (lane, ingress) = (&self.ports[port].lanes[priority], &self.ports[port ^ 1].lanes[priority].ingress);
            let is_settled = lane.last_sent.max(ingress.last_release) + self.settling_time() <= now;
            let stays_blocked = lane.is_blocked(now) && (lane.credits.is_some() || ingress.pausing.is_some());
            !lane.queue.is_empty() && is_settled && stays_blocked
        };
        let mut waits: BTreeMap<_, _> =
            (0..self.ports.len()).filter(is_stuck).map(|port| (port, BTreeSet::new())).collect();
        for switch in BTreeSet::from_iter(waits.keys().map(|&port| self.topology.neighbour(port))) {
            for &holder in &self.topology.ports[switch] {
                for (_, charge) in &self.ports[holder].lanes[priority].queue {
                    waits.entry(charge.ingress ^ 1).and_modify(|holders| _ = holders.insert(holder));
                }
            }
        }
        loop {
            let stuck = BTreeSet::from_iter(waits.keys().copied());
            waits.retain(|_, holders| !holders.is_empty() && holders.is_subset(&stuck));
            if waits.len() == stuck.len() {
                break;
            }
        }
        let mut path = vec![*waits.keys().next()?];
        loop {
            let next = *waits[path.last()?].first()?;
            if let Some(start) = path.iter().position(|&port| port == next) {
                return Some(path.split_off(start));
            }
            path.push(next);
        }
    }
}

//! A frame's way through a switch: routing, admission, marking and departure.

use super::frame::Destination;
use super::port::Charge;
use super::{Event, Frame, Network};
use crate::events::Events;
use crate::file::CongestionControl;
use rand::RngExt;
use std::rc::Rc;

impl Network<'_> {
    pub(super) fn receive(&mut self, switch: usize, ingress: usize, frame: Box<Frame>, events: &mut Events) {
        let (priority, size) = (frame.priority, frame.size);
        let charge = |copies| Charge { ingress, priority, size, copies };
        match &frame.destination {
            Destination::Neighbour => self.obey_pause(ingress, &frame.headers, events),
            Destination::Unknown => self.discard(&charge(None), events),
            &Destination::Host(host) => match self.routes.next_port(switch, host, frame.flow_hash) {
                Some(port) if self.has_room(port, &frame) && self.admit(&charge(None), events) => {
                    self.enqueue(port, frame, charge(None), events);
                }
                _ => self.discard(&charge(None), events),
            },
            Destination::Group(tree) => {
                let branches = tree[tree.partition_point(|branch| branch.0 < switch)..].iter();
                let ports = branches.take_while(|branch| branch.0 == switch).map(|branch| branch.1);
                let (open, full): (Vec<_>, Vec<_>) = ports.partition(|&port| self.has_room(port, &frame));
                if open.is_empty() || !self.admit(&charge(None), events) {
                    return self.discard(&charge(None), events);
                }
                self.counts.switch_drops += full.len() as u64;
                for (port, copies) in open.iter().zip(std::iter::repeat_n(Rc::new(()), open.len())) {
                    self.enqueue(*port, frame.clone(), charge(Some(copies)), events);
                }
            }
        }
    }

    pub(super) fn is_lossless(&self, priority: usize) -> bool {
        self.lossless >> priority & 1 == 1
    }

    /// The position in `buffers` of a port's switch.
    pub(super) fn buffer_of(&self, port: usize) -> usize {
        self.topology.owner(port) - self.topology.hosts
    }

    /// A lossy priority is limited by its queue, and a lossless one by the port that it came from.
    fn has_room(&self, port: usize, frame: &Frame) -> bool {
        let queued = self.ports[port].lanes[frame.priority].queued_bytes;
        self.is_lossless(frame.priority)
            || self.buffers[self.buffer_of(port)].allows(self.plan.fabric.switch.lossy_alpha, queued, frame.size)
    }

    fn discard(&mut self, charge: &Charge, events: &mut Events) {
        self.counts.switch_drops += 1;
        self.return_credit(charge, events);
    }

    fn enqueue(&mut self, port: usize, frame: Box<Frame>, charge: Charge, events: &mut Events) {
        let depth = self.ports[port].push(frame, charge);
        self.recent_peak = self.recent_peak.max(depth);
        self.counts.peak_queue_bytes = self.counts.peak_queue_bytes.max(depth);
        self.serve(port, events);
    }

    /// Ends the frame that has left, if any, and starts the next.
    pub(super) fn serve(&mut self, number: usize, events: &mut Events) {
        if self.topology.owner(number) < self.topology.hosts {
            return self.stop_or_start_host(number, events);
        }
        if events.now < self.ports[number].free_at {
            return;
        }
        if let Some(charge) = self.ports[number].sending.take() {
            self.release(charge, events);
            // A frame that leaves by the port that it came from may have made that send a resume.
            return self.serve(number, events);
        }
        let frame = if self.ports[number].owes_pause(events.now) {
            self.pause_frame(number, events)
        } else if let Some(mut frame) = self.ports[number].pop(events.now, self.strict) {
            self.mark(number, &mut frame);
            frame
        } else {
            if self.ports[number].waiting != 0 {
                self.watch_for_deadlock(events);
            }
            return;
        };
        self.carry(number, events.now, frame, events);
        events.at(self.ports[number].free_at, Event::Serve { port: number as u32 });
    }

    /// RED, on the queue that the frame leaves behind, so that the news is fresh.
    fn mark(&mut self, port: usize, frame: &mut Frame) {
        let (ecn, depth) = (self.plan.fabric.ecn, self.ports[port].lanes[frame.priority].queued_bytes);
        if self.plan.fabric.cc == CongestionControl::None || depth <= ecn.kmin.0 {
            return;
        }
        let chance = || ecn.pmax * (depth - ecn.kmin.0) as f64 / (ecn.kmax.0 - ecn.kmin.0) as f64;
        if depth > ecn.kmax.0 || self.rng.random::<f64>() < chance() {
            self.counts.ecn_marks += u64::from(roce_wire::mark_congestion(&mut frame.headers));
        }
    }
}

//! Holding a neighbour back, with pause frames or with credits.

use super::port::Charge;
use super::{Event, Frame, Network, time_for};
use crate::events::Events;
use crate::file::FlowControl;
use roce_wire::{build_pfc, parse_pause};
use std::rc::Rc;

const SWITCH_MAC: u64 = 0x0200_0100_0000;
const QUANTUM_BYTES: u64 = 64;

impl Network<'_> {
    fn uses_credits(&self, priority: usize) -> bool {
        self.is_lossless(priority) && self.plan.fabric.link.flow_control == FlowControl::Credit
    }

    /// Claims room for a frame, and says whether there was any.
    pub(super) fn admit(&mut self, &Charge { ingress, priority, size, .. }: &Charge, events: &mut Events) -> bool {
        let (switch, is_lossless, uses_credits) =
            (self.buffer_of(ingress), self.is_lossless(priority), self.uses_credits(priority));
        let (buffer, port) = (&mut self.buffers[switch], &mut self.ports[ingress]);
        if !is_lossless {
            buffer.take(size);
            return true;
        }
        let lane = &mut port.lanes[priority].ingress;
        let fits = if uses_credits { lane.reserve(size, port.reserve) } else { buffer.admit(lane, size, port.reserve) };
        self.update_pause(ingress, priority, events);
        fits
    }

    pub(super) fn release(&mut self, mut charge: Charge, events: &mut Events) {
        if charge.copies.take().is_some_and(|copies| Rc::into_inner(copies).is_none()) {
            return;
        }
        let (Charge { ingress, priority, size, .. }, switch) = (&charge, self.buffer_of(charge.ingress));
        if !self.is_lossless(*priority) {
            return self.buffers[switch].give_back(*size);
        }
        let lane = &mut self.ports[*ingress].lanes[*priority].ingress;
        self.buffers[switch].release(lane, *size);
        lane.last_release = events.now;
        self.return_credit(&charge, events);
        self.update_pause(*ingress, *priority, events);
    }

    fn update_pause(&mut self, number: usize, priority: usize, events: &mut Events) {
        let port = &mut self.ports[number];
        port.want_pause(priority, port.lanes[priority].ingress.pausing.is_some());
        if port.owes_pause(events.now) {
            events.at(events.now, Event::Serve { port: number as u32 });
        }
    }

    /// The longest pause there is, renewed at half time.
    pub(super) fn pause_frame(&mut self, number: usize, events: &mut Events) -> Box<Frame> {
        let port = &mut self.ports[number];
        let (wanted, told) = (port.pause_wanted, std::mem::replace(&mut port.pause_told, port.pause_wanted));
        let quanta =
            |priority| ((wanted | told) >> priority & 1 == 1).then_some(u16::from(wanted >> priority & 1) * u16::MAX);
        if wanted != 0 {
            port.renew_at = events.now + time_for(u64::from(u16::MAX) * QUANTUM_BYTES, port.rate) / 2;
            events.at(port.renew_at, Event::Serve { port: number as u32 });
        }
        Frame::other(build_pfc(SWITCH_MAC, std::array::from_fn(quanta)))
    }

    pub(super) fn obey_pause(&mut self, number: usize, frame: &[u8], events: &mut Events) {
        for (priority, quanta) in parse_pause(frame).unwrap_or_default().into_iter().enumerate() {
            if let Some(quanta) = quanta.filter(|_| self.is_lossless(priority)) {
                let port = &mut self.ports[number];
                port.lanes[priority].paused_until = events.now + time_for(u64::from(quanta) * QUANTUM_BYTES, port.rate);
                events.at(port.lanes[priority].paused_until, Event::Serve { port: number as u32 });
            }
        }
    }

    pub(super) fn return_credit(&self, &Charge { ingress, priority, size, .. }: &Charge, events: &mut Events) {
        if self.uses_credits(priority) {
            let credit = Event::Credit { port: ingress as u32 ^ 1, priority: priority as u8, bytes: size as u16 };
            events.at(events.now + self.plan.fabric.link.delay.0, credit);
        }
    }

    pub(super) fn credit(&mut self, port: usize, priority: usize, bytes: u16, events: &mut Events) {
        self.ports[port].lanes[priority].credits.iter_mut().for_each(|credits| *credits += i64::from(bytes));
        if self.topology.owner(port) < self.topology.hosts {
            self.throttle_host(port, priority, events);
        } else {
            self.serve(port, events);
        }
    }

    /// A NIC knows no credits, so its port keeps them, and pauses it directly while they are low.
    pub(super) fn throttle_host(&mut self, port: usize, priority: usize, events: &mut Events) {
        if let Some(credits) = self.ports[port].lanes[priority].credits {
            self.ports[port].want_pause(priority, credits < self.plan.fabric.credit_reserve() as i64);
            self.stop_or_start_host(port, events);
        }
    }

    pub(super) fn stop_or_start_host(&mut self, port: usize, events: &mut Events) {
        if self.ports[port].owes_pause(events.now) {
            let frame = self.pause_frame(port, events);
            events.at(events.now, Event::Arrive { port: port as u32, frame });
        }
    }
}

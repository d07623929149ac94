//! Links and switches. A switch stores a whole frame, then queues it at its way out.

mod buffer;
mod deadlock;
mod flow_control;
mod frame;
mod port;
mod switch;

pub(crate) use frame::{Frame, Tree};

use crate::events::Events;
use crate::file::FlowControl;
use crate::plan::priority_bits;
use crate::results::Counts;
use crate::routes::Routes;
use crate::topology::Topology;
use crate::{Plan, Random};
use buffer::Buffer;
use frame::Destination;
use port::Port;
use rand::{Rng, RngExt};
use roce_input::Rate;
use roce_wire::{FRAME_OVERHEAD_BYTES, MIN_FRAME_BYTES};
use std::rc::Rc;

pub(crate) const PAUSE_BYTES: u64 = (MIN_FRAME_BYTES + FRAME_OVERHEAD_BYTES) as u64;
const PICOSECONDS: u128 = 1_000_000_000_000;

pub(crate) fn time_for(bytes: u64, rate: Rate) -> u64 {
    (8 * u128::from(bytes) * PICOSECONDS).div_ceil(rate.0.into()) as u64
}

pub(crate) fn bytes_in(time: u64, rate: Rate) -> u64 {
    (u128::from(time) * u128::from(rate.0)).div_ceil(8 * PICOSECONDS) as u64
}

pub(crate) enum Event {
    Arrive {
        port: u32,
        frame: Box<Frame>,
    },
    /// A port may have something to send.
    Serve {
        port: u32,
    },
    Credit {
        port: u32,
        priority: u8,
        bytes: u16,
    },
    /// `change` is 1 as a link goes down, and -1 as it comes back.
    Flap {
        link: u32,
        change: i32,
    },
    Reroute {
        link: u32,
        change: i32,
    },
    LookForDeadlock,
}

/// What an event means outside the network.
pub(crate) enum News {
    Delivered {
        host: usize,
        frame: Box<Frame>,
    },
    /// The links of the cycle.
    Deadlock(Vec<String>),
}

pub(crate) struct Network<'a> {
    plan: &'a Plan,
    topology: &'a Topology,
    routes: Routes<'a>,
    ports: Vec<Port>,
    /// By switch.
    buffers: Vec<Buffer>,
    groups: Vec<Tree>,
    /// By length.
    last_payloads: Vec<Rc<[u8]>>,
    lossless: u8,
    strict: u8,
    rng: Random,
    /// Whether a look for a deadlock is planned.
    is_watching: bool,
    /// The deepest that a queue has been since it was last asked.
    recent_peak: u64,
    pub counts: Counts,
}

impl<'a> Network<'a> {
    pub fn new(plan: &'a Plan, rng: Random, events: &mut Events) -> Self {
        let (fabric, topology, lossless) = (&plan.fabric, &plan.topology, plan.fabric.lossless());
        let has_credits = fabric.link.flow_control == FlowControl::Credit;
        let port = |number: usize| {
            let rate = topology.rate(number);
            let mut port = Port::new(rate, if has_credits { fabric.credits(rate) } else { fabric.headroom(rate) });
            for (priority, lane) in port.lanes.iter_mut().enumerate() {
                let applies =
                    has_credits && lossless >> priority & 1 == 1 && topology.neighbour(number) >= topology.hosts;
                lane.credits = applies.then_some(port.reserve as i64);
            }
            port
        };
        for (flap, &link) in fabric.flap.iter().zip(&plan.flapping) {
            let link = link as u32;
            for number in 0..flap.count.unwrap_or(1) {
                let down = flap.at.0 + number * flap.every.unwrap_or_default().0;
                for (time, change) in std::iter::once((down, 1)).chain(flap.down.map(|time| (down + time.0, -1))) {
                    events.at(time, Event::Flap { link, change });
                    flap.reroute.inspect(|delay| events.at(time + delay.0, Event::Reroute { link, change }));
                }
            }
        }
        Self {
            plan,
            topology,
            routes: Routes::new(topology),
            ports: (0..topology.port_count()).map(port).collect(),
            buffers: topology
                .switches()
                .map(|switch| Buffer::new(&fabric.switch, plan.reserved_bytes(switch)))
                .collect(),
            groups: Vec::new(),
            last_payloads: (0..=roce_wire::MAX_PAYLOAD_BYTES).map(|_| Rc::default()).collect(),
            lossless,
            strict: priority_bits(&fabric.switch.strict),
            rng,
            is_watching: false,
            recent_peak: 0,
            counts: Counts::default(),
        }
    }

    /// Installs a multicast group in the switches, and gives its address.
    pub fn add_group(&mut self, source: usize, members: &[usize]) -> (u128, Tree) {
        let tree = Tree::new(self.routes.tree(source, members, self.rng.next_u64()));
        self.groups.push(tree.clone());
        (frame::group_address(self.groups.len() - 1), tree)
    }

    pub fn wire_free_at(&self, host: usize) -> u64 {
        self.ports[2 * host].free_at
    }

    pub fn send_from_host(&mut self, host: usize, started: u64, bytes: Vec<u8>, events: &mut Events) {
        let frame = Frame::from_host(bytes, &mut self.last_payloads, self.topology.hosts, &self.groups);
        self.counts.cnps += u64::from(frame.is_cnp);
        let priority = frame.priority;
        self.carry(2 * host, started, frame, events);
        self.throttle_host(2 * host, priority, events);
    }

    pub fn handle(&mut self, event: Event, events: &mut Events) -> Option<News> {
        match event {
            Event::Arrive { port, frame } => match self.topology.owner(port as usize) {
                host if host < self.topology.hosts => return Some(News::Delivered { host, frame }),
                switch => self.receive(switch, port as usize, frame, events),
            },
            Event::Serve { port } => self.serve(port as usize, events),
            Event::Credit { port, priority, bytes } => self.credit(port as usize, priority.into(), bytes, events),
            Event::Flap { link, change } => {
                self.ports[2 * link as usize..][..2].iter_mut().for_each(|port| port.down += change)
            }
            Event::Reroute { link, change } => self.routes.avoid(link as usize, change),
            Event::LookForDeadlock => return self.look_for_deadlock(events).map(News::Deadlock),
        }
        None
    }

    /// The deepest queue since the last call, in bytes, and the ports that flow control now holds back.
    pub fn sample(&mut self, now: u64) -> (u64, usize) {
        let busy = || self.ports.iter().filter(|port| port.waiting != 0);
        let deepest = busy().flat_map(|port| &port.lanes).map(|lane| lane.queued_bytes).max().unwrap_or(0);
        let is_held = |&number: &usize| {
            let (port, is_host) = (&self.ports[number], self.topology.owner(number) < self.topology.hosts);
            if is_host {
                port.pause_told | self.ports[number ^ 1].pause_told != 0
            } else {
                port.lanes.iter().any(|lane| lane.is_blocked(now))
            }
        };
        let held = (0..self.ports.len()).filter(is_held).count();
        (std::mem::replace(&mut self.recent_peak, deepest), held)
    }

    /// Puts a frame on the wire. Only data is ever lost, and it then spends no credit.
    fn carry(&mut self, number: usize, earliest: u64, frame: Box<Frame>, events: &mut Events) {
        let (port, link) = (&mut self.ports[number], &self.plan.fabric.link);
        port.free_at = port.free_at.max(earliest) + time_for(frame.size + FRAME_OVERHEAD_BYTES as u64, port.rate);
        let mut arrival = port.free_at + link.delay.0;
        if matches!(frame.destination, Destination::Neighbour) {
            self.counts.pause_frames += 1;
            arrival += link.reaction.0;
        } else if port.down > 0 || (link.loss > 0.0 && self.rng.random_bool(link.loss)) {
            self.counts.link_drops += 1;
            return;
        } else {
            self.counts.packet_hops += 1;
            port.lanes[frame.priority].credits.iter_mut().for_each(|credits| *credits -= frame.size as i64);
        }
        events.at(arrival, Event::Arrive { port: number as u32 ^ 1, frame });
    }
}

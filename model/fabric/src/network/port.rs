//! One end of a link: its eight queues, and what holds them back.

use super::Frame;
use super::buffer::Ingress;
use roce_input::Rate;
use std::collections::VecDeque;
use std::rc::Rc;

/// A frame's claim on its switch's buffer.
pub(super) struct Charge {
    pub ingress: usize,
    pub priority: usize,
    pub size: u64,
    /// The copies of a multicast share one claim.
    pub copies: Option<Rc<()>>,
}

/// One priority of a port.
#[derive(Default)]
pub(super) struct Lane {
    pub queue: VecDeque<(Box<Frame>, Charge)>,
    pub queued_bytes: u64,
    pub paused_until: u64,
    /// In bytes, if the link has credit flow control. A NIC that stopped too late would overdraw them.
    pub credits: Option<i64>,
    pub last_sent: u64,
    pub ingress: Ingress,
}

pub(super) struct Port {
    pub rate: Rate,
    /// What each lossless priority may bring in beyond the shared buffer.
    pub reserve: u64,
    pub free_at: u64,
    /// Of the frame on the wire.
    pub sending: Option<Charge>,
    /// A bit for each priority that has frames queued.
    pub waiting: u8,
    /// A bit for each priority that must be paused, and for each that the last pause frame paused.
    pub pause_wanted: u8,
    pub pause_told: u8,
    pub renew_at: u64,
    /// The flaps that hold its link down.
    pub down: i32,
    last_served: usize,
    pub lanes: [Lane; 8],
}

impl Lane {
    pub fn is_blocked(&self, now: u64) -> bool {
        let lacks = |credits| self.queue.front().is_some_and(|(_, charge)| credits < charge.size as i64);
        now < self.paused_until || self.credits.is_some_and(lacks)
    }
}

impl Port {
    pub fn new(rate: Rate, reserve: u64) -> Self {
        Self {
            rate,
            reserve,
            free_at: 0,
            sending: None,
            waiting: 0,
            pause_wanted: 0,
            pause_told: 0,
            renew_at: 0,
            down: 0,
            last_served: 0,
            lanes: Default::default(),
        }
    }

    /// Gives the depth of the frame's queue.
    pub fn push(&mut self, frame: Box<Frame>, charge: Charge) -> u64 {
        self.waiting |= 1 << charge.priority;
        let lane = &mut self.lanes[charge.priority];
        lane.queued_bytes += charge.size;
        lane.queue.push_back((frame, charge));
        lane.queued_bytes
    }

    /// Strict priorities go first, from the highest down. The others take turns.
    pub fn pop(&mut self, now: u64, strict: u8) -> Option<Box<Frame>> {
        let (first, others) = (self.waiting & strict, self.waiting & !strict);
        let first = (0..8).rev().filter(|priority| first >> priority & 1 == 1);
        let others = (1..=8).map(|step| (self.last_served + step) % 8).filter(|priority| others >> priority & 1 == 1);
        let priority = first.chain(others).find(|&priority| !self.lanes[priority].is_blocked(now))?;
        if strict >> priority & 1 == 0 {
            self.last_served = priority;
        }
        let lane = &mut self.lanes[priority];
        let (frame, charge) = lane.queue.pop_front()?;
        lane.queued_bytes -= charge.size;
        lane.last_sent = now;
        self.waiting &= !(u8::from(lane.queue.is_empty()) << priority);
        self.sending = Some(charge);
        Some(frame)
    }

    pub fn want_pause(&mut self, priority: usize, wanted: bool) {
        self.pause_wanted = self.pause_wanted & !(1 << priority) | u8::from(wanted) << priority;
    }

    pub fn owes_pause(&self, now: u64) -> bool {
        self.pause_wanted != self.pause_told || (self.pause_told != 0 && now >= self.renew_at)
    }
}

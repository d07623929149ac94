//! The completion rings, their overflow, and their interrupts.

use roce_layout::{Completion, CompletionKind, Event, Settings, Status, reg};
use rustc_hash::FxHashMap;

const QUEUES: u32 = 1024;
/// A doorbell counts completions modulo this.
const LAP: u64 = 1 << 22;

#[derive(Default)]
struct Queue {
    ring: u64,
    log: u8,
    produced: u64,
    consumed: u64,
    overflowed: bool,
    /// If so, whether only for solicited completions and failures.
    armed: Option<bool>,
    /// It has had one of those since it was last empty.
    holds_urgent: bool,
}

impl Queue {
    fn held(&self) -> u64 {
        self.produced.wrapping_sub(self.consumed) % LAP
    }
}

/// A register write that takes its turn among the completions.
#[derive(Clone, Copy, Debug)]
pub enum CqCommand {
    Consumed { cq: u16, count: u32 },
    Arm { cq: u16, solicited_only: bool },
}

impl CqCommand {
    pub fn of(address: u16, data: u32) -> Option<Self> {
        match address {
            reg::CQ_DOORBELL => Some(Self::Consumed { cq: (data >> 22) as u16, count: data % LAP as u32 }),
            reg::CQ_ARM => Some(Self::Arm { cq: (data % QUEUES) as u16, solicited_only: data & QUEUES != 0 }),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Appended {
    Written {
        address: u64,
        completion: Completion,
        interrupts: bool,
    },
    /// Its QP must hear of it, with this event if it is the queue's first loss.
    Lost(Option<Event>),
    /// An event that did not fit. Nobody is told.
    Dropped,
}

#[derive(Default)]
pub struct CompletionQueues {
    queues: FxHashMap<u16, Queue>,
}

impl CompletionQueues {
    pub fn install(&mut self, cq: u32, settings: &Settings) {
        self.queues
            .insert((cq % QUEUES) as u16, Queue { ring: settings.cq_ring, log: settings.cq_log, ..Queue::default() });
    }

    /// Returns the queue if it interrupts at once, because it holds what it is armed for already.
    pub fn obey(&mut self, command: CqCommand) -> Option<u16> {
        let (CqCommand::Consumed { cq, .. } | CqCommand::Arm { cq, .. }) = command;
        let queue = self.queues.get_mut(&cq)?;
        match command {
            CqCommand::Consumed { count, .. } => {
                queue.consumed = count.into();
                queue.holds_urgent &= queue.held() > 0;
                None
            }
            CqCommand::Arm { solicited_only, .. } => {
                let at_once = if solicited_only { queue.holds_urgent } else { queue.held() > 0 };
                queue.armed = (!at_once).then_some(solicited_only);
                at_once.then_some(cq)
            }
        }
    }

    /// Gives a completion the next slot of its ring and that slot's phase. `None` if there is no such queue.
    pub fn append(&mut self, cq: u16, completion: Completion) -> Option<Appended> {
        let queue = self.queues.get_mut(&cq)?;
        if queue.overflowed || queue.held() >= 1 << queue.log {
            let is_first = !std::mem::replace(&mut queue.overflowed, true);
            return Some(match completion.kind {
                CompletionKind::Event => Appended::Dropped,
                CompletionKind::SendQueue => Appended::Lost(is_first.then_some(Event::SendCqErr)),
                _ => Appended::Lost(is_first.then_some(Event::ReceiveCqErr)),
            });
        }
        let (lap, slot) = (queue.produced >> queue.log, queue.produced % (1 << queue.log));
        queue.produced += 1;
        let is_urgent = completion.solicited || completion.status != Status::Success;
        queue.holds_urgent |= is_urgent;
        Some(Appended::Written {
            address: queue.ring + slot * Completion::BYTES as u64,
            completion: Completion { phase: lap % 2 == 0, ..completion },
            interrupts: queue.armed.take_if(|solicited_only| is_urgent || !*solicited_only).is_some(),
        })
    }
}

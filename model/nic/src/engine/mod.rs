//! The model running on its own schedule, as a link partner or as a host of a fabric.
//!
//! It has the pipeline's stages, one commit a cycle, and a host round trip wherever the RTL has one.
//! Its region and page caches always hit.

mod fetched;
mod lengths;
mod operations;
mod receiving;
mod sending;
mod stage;
mod tags;
mod timing;

use crate::commands::{qp_slot, write_register};
use crate::commit::Op;
use crate::dma::{Appended, CompletionQueues, CqCommand, Placement, PlacementJob, RetireJob};
use crate::driver::Driver;
use crate::flow_control::{Arbiter, ObeyedPauses};
use crate::multicast::{Attachment, Groups};
use crate::scheduler::Scheduler;
use crate::side::SideStream;
use crate::{Counters, HostMemory, Queues, SharedReceives};
use fetched::Fetched;
use lengths::Lengths;
use receiving::{ReceiveBuffer, Stored};
use roce_layout::{Completion, ParsedFrame, Settings, reg};
use roce_transport::{Notice, Qp};
use rustc_hash::FxHashMap;
use sending::{Queued, TxQueue};
use stage::{NEVER, Stage};
use std::collections::VecDeque;
use tags::Tags;
use timing::{HostReads, Stages};
pub use timing::{Limits, Timing};

#[derive(Default)]
pub struct Nic {
    pub side: SideStream,
    /// Set by each completion that it writes.
    pub has_completed: bool,
    stages: Stages,
    reads: HostReads,
    tags: Tags,
    lengths: Lengths,
    /// Cycles since it was enabled.
    now: u64,
    settings: Settings,
    counters: Counters,
    contexts: FxHashMap<u16, Qp>,
    scheduler: Scheduler,
    cqs: CompletionQueues,
    interrupts: VecDeque<u16>,
    shared_receives: SharedReceives,
    groups: Groups,
    placement: Placement,
    commands: VecDeque<(u16, Op)>,
    buffer: ReceiveBuffer,
    received: Stage<(ParsedFrame, Stored)>,
    jobs: Stage<(PlacementJob, Stored)>,
    completions: Stage<(u16, Completion)>,
    retiring: Stage<RetireJob>,
    notices: Stage<(u16, Notice)>,
    retired: Stage<(u16, Op)>,
    fetched: Fetched,
    parked: Stage<((u16, Op), Stored)>,
    /// What the work among those will send.
    parked_bytes: usize,
    /// No notice and no timer enters before these.
    notices_due: u64,
    timer_due: u64,
    tx: [TxQueue; 8],
    frames: Queues<(u64, Queued), 8>,
    last_turn: usize,
    last_source: u32,
    arbiter: Arbiter,
    pauses: ObeyedPauses,
}

impl Nic {
    pub fn new(timing: Timing) -> Self {
        Self {
            stages: Stages::of(&timing),
            reads: HostReads::new(timing),
            tags: Tags::new(timing.limits),
            notices_due: NEVER,
            timer_due: NEVER,
            ..Self::default()
        }
    }

    fn write_register(&mut self, address: u16, data: u32) {
        match address {
            reg::MULTICAST_ATTACH => self.groups.apply(Attachment::of(data, &self.settings)),
            reg::TABLES_CHANGED => self.fetched.mark_stale(),
            _ => self.shared_receives.write_register(address, data),
        }
        self.interrupts.extend(CqCommand::of(address, data).and_then(|command| self.cqs.obey(command)));
        self.commands.extend(write_register(&mut self.settings, &mut self.cqs, address, data));
    }

    /// The interrupt pin.
    pub fn interrupt(&self) -> bool {
        !self.interrupts.is_empty()
    }

    pub fn read_register(&mut self, address: u16) -> u32 {
        if address == reg::INTERRUPT {
            return self.interrupts.pop_front().map_or(0, crate::commands::interrupt_value);
        }
        if address == reg::TABLES_CHANGING {
            let is_parked = self.parked.0.iter().any(|(_, ((_, op), _))| matches!(op, Op::Work(_)));
            return (self.fetched.has_stale() || is_parked).into();
        }
        if address == reg::COMMANDS_PENDING {
            return self.commands.len() as u32;
        }
        self.counters.count_storms(&self.buffer.shares, &self.pauses, self.now);
        let setting = || self.settings.words().into_iter().find(|&(at, _)| at == address).map(|(_, word)| word);
        self.counters.read(address).map(|(_, count)| count).or_else(setting).unwrap_or(0)
    }

    /// When a stage after the commit stage may pass something on, but for those that wait for the wire.
    fn stages_due(&self) -> u64 {
        self.placement_due().min(self.completions.due()).min(self.retiring.due())
    }

    /// Whether nothing is under way. Timers may still be running.
    pub fn is_idle(&self) -> bool {
        let operations = [self.received.due(), self.notices.due(), self.retired.due(), self.parked.due()];
        self.stages_due() == NEVER
            && operations == [NEVER; 4]
            && self.commands.is_empty()
            && self.fetched.is_empty()
            && self.scheduler.ready.busy().is_empty()
            && self.cycles_until_frame().is_none()
    }

    /// The cycles that can be skipped before `step` does anything, unless a frame comes or goes meanwhile.
    #[inline]
    pub fn cycles_until_work(&self) -> Option<u64> {
        let first = self.stages_due().min(self.operation_due());
        (first != NEVER).then(|| self.cycles_until(first))
    }

    fn cycles_until(&self, cycle: u64) -> u64 {
        cycle.saturating_sub(self.now + 1)
    }

    /// Lets cycles pass in which nothing would happen.
    pub fn skip(&mut self, cycles: u64) {
        self.now += if self.settings.enable { cycles } else { 0 };
    }

    /// Plays one cycle, in which it takes one of the driver's register writes.
    pub fn step(&mut self, driver: &mut Driver) {
        if let Some((address, data)) = driver.take_register_write() {
            self.write_register(address, data);
        }
        if !self.settings.enable {
            return;
        }
        let memory = driver.memory_mut();
        self.now += 1;
        self.run_placement(memory);
        if let Some(job) = self.retiring.pop(self.now) {
            self.retire(job, memory);
        }
        self.run_operation(memory);
    }

    fn retire(&mut self, job: RetireJob, memory: &HostMemory) {
        let result = job.run(memory, |it| self.completions.push(self.now + self.stages.complete, (job.cq, it)));
        self.retired.0.extend(result.map(|retired| (self.now, (job.slot, Op::Retired(retired)))));
    }

    fn complete(&mut self, cq: u16, completion: Completion, memory: &mut HostMemory) {
        self.counters.count_completion(&completion);
        match self.cqs.append(cq, completion) {
            Some(Appended::Written { address, completion, interrupts }) => {
                memory.write(address, &completion.pack());
                self.has_completed = true;
                self.interrupts.extend(interrupts.then_some(cq));
            }
            Some(Appended::Lost(event)) => {
                self.retired.0.push_back((self.now, (qp_slot(completion.qpn, &self.settings), Op::Overflow(event))))
            }
            Some(Appended::Dropped) | None => {}
        }
    }
}

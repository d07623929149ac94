//! Completions: their fields, their place in the ring, and that none is seen before its payload.

use super::history::Subject;
use super::placement::Fence;
use super::queue::Queue;
use super::{Check, Checker, demand, mismatch, require};
use crate::Block;
use crate::story::Row;
use roce_layout::{Completion, CompletionKind, Field};
use roce_nic::HostMemory;
use roce_nic::commands::{interrupt_value, qp_slot};
use roce_nic::commit::Op;
use roce_nic::dma::{Appended, CompletionQueues, CqCommand, RetireJob, Retired};
use std::collections::VecDeque;

pub(super) struct Expected {
    cq: u16,
    pub completion: Completion,
    fence: Fence,
}

const MOST_INTERRUPTS: usize = 1024;

pub(super) struct Writing {
    address: u64,
    pub expected: Expected,
}

#[derive(Default)]
pub(super) struct Completions {
    pub rings: CompletionQueues,
    /// From placement, then from retirement. Each keeps its order; they take turns freely.
    pub expected: [Queue<Expected>; 2],
    pub retired: Queue<(RetireJob, Retired)>,
    pub commands: Queue<CqCommand>,
    pub lost: Queue<(u16, Op)>,
    pub writing: Queue<Writing>,
    /// From the oldest that is not yet in memory on, each with whether it is.
    written: VecDeque<(Writing, bool)>,
    /// Completions given a slot, and how many from the first on are in memory.
    appended: u64,
    visible: u64,
    /// Queues that are to interrupt, each once that many are.
    waking: VecDeque<(u64, u16)>,
    /// The queues that have interrupted, and how many of all such the pin has shown.
    pub interrupts: Queue<u16>,
    announced: u64,
}

impl Completions {
    fn release_interrupts(&mut self) {
        while let Some((_, cq)) = self.waking.pop_front_if(|(after, _)| *after <= self.visible) {
            if self.interrupts.len() < MOST_INTERRUPTS {
                self.interrupts.push(cq);
            }
        }
    }

    pub fn is_announced(&self) -> bool {
        self.announced > self.interrupts.served
    }

    /// No fewer than the jobs that retirement has in hand.
    pub fn backlog(&self) -> usize {
        self.retired.len() + self.expected[1].len()
    }

    pub fn expect_receive(&mut self, cq: u16, completion: Completion, fence: Fence) {
        self.expected[0].push(Expected { cq, completion, fence });
    }
}

pub(super) fn describe(completion: &Completion) -> String {
    format!("QP {:#08x}: the {} completion of work request {}", completion.qpn, completion.kind, completion.index)
}

impl Checker {
    pub(super) fn expect_retirement(&mut self, job: RetireJob, memory: &HostMemory) {
        let Completions { expected, retired, .. } = &mut self.completions;
        let expect = |completion| expected[1].push(Expected { cq: job.cq, completion, fence: Fence::default() });
        if let Some(result) = job.run(memory, expect) {
            retired.push((job, result));
        }
    }

    /// The next completion of placement (0) or of retirement (1) has reached its queue.
    pub(super) fn completion_appended(&mut self, source: usize) -> Check {
        let completions = &mut self.completions;
        let next = demand!(
            completions.expected[source].pop(),
            Block::Completion,
            "a completion was made that was not expected"
        );
        self.counters.count_completion(&next.completion);
        self.regions.reported(next.fence.serial(), self.work.fetching.served, self.work.fetching.len());
        let appended = completions.rings.append(next.cq, next.completion);
        match demand!(
            appended,
            Block::Completion,
            "{} is for CQ {}, which was never installed",
            describe(&next.completion),
            next.cq
        ) {
            Appended::Written { address, completion, interrupts } => {
                completions.appended += 1;
                completions.waking.extend(interrupts.then_some((completions.appended, next.cq)));
                completions.writing.push(Writing { address, expected: Expected { completion, ..next } });
            }
            Appended::Lost(event) => {
                completions.lost.push((qp_slot(next.completion.qpn, &self.settings), Op::Overflow(event)))
            }
            Appended::Dropped => {}
        }
        Ok(())
    }

    pub(super) fn cq_command_obeyed(&mut self) -> Check {
        let command =
            demand!(self.completions.commands.pop(), Block::Completion, "a CQ took a command, but none was written");
        let completions = &mut self.completions;
        completions.waking.extend(completions.rings.obey(command).map(|cq| (completions.appended, cq)));
        completions.release_interrupts();
        Ok(())
    }

    pub(super) fn check_completion(&mut self, address: u64, data: &[u8]) -> Check<Subject> {
        let next = demand!(
            self.completions.writing.pop(),
            Block::Completion,
            "{} was not expected",
            describe(&Completion::unpack(data))
        );
        let (slot, completion) = (next.address, next.expected.completion);
        let name = || describe(&completion);
        let expected = completion.pack();
        if expected != data {
            return Err(match Field::first_difference(Completion::FIELDS, &expected, data) {
                Some(difference) => {
                    mismatch(Block::Completion, name(), difference.field, difference.expected, difference.actual)
                        .among(Row::of_records("", Completion::FIELDS, &expected, data))
                }
                None => mismatch(
                    Block::Completion,
                    name(),
                    "its size or reserved bits",
                    format_args!("{expected:02x?}"),
                    format_args!("{data:02x?}"),
                ),
            });
        }
        if address != slot {
            return Err(mismatch(
                Block::Completion,
                name(),
                "its address",
                format_args!("{slot:#x}"),
                format_args!("{address:#x}"),
            ));
        }
        self.completions.written.push_back((next, false));
        Ok(Subject { qpn: completion.qpn, psn: None })
    }

    pub(super) fn completion_visible(&mut self, address: u64) -> Check {
        let written = self.completions.written.iter().position(|(write, visible)| write.address == address && !visible);
        let written = written.expect("only a write that passed its check takes effect");
        let seen = &self.completions.written[written].0.expected;
        require!(
            self.has_passed(seen.fence),
            Block::Completion,
            "{} is in memory before its payload",
            describe(&seen.completion)
        );
        require!(
            written == 0 || seen.completion.kind != CompletionKind::Event,
            Block::Completion,
            "{} is in memory before an earlier completion",
            describe(&seen.completion)
        );
        self.checked.completion += 1;
        self.sample_completion(&{ seen.completion });

        let completions = &mut self.completions;
        completions.written[written].1 = true;
        while completions.written.pop_front_if(|(_, visible)| *visible).is_some() {
            completions.visible += 1;
        }
        completions.release_interrupts();
        Ok(())
    }

    pub(super) fn interrupt_seen(&mut self) -> Check {
        if self.bus_fault() != 0
            && let Some(halt) = &mut self.halt
        {
            halt.signalled_at = self.cycle;
            return Ok(());
        }
        let completions = &mut self.completions;
        require!(
            !completions.interrupts.is_empty(),
            Block::Completion,
            "the interrupt is high, but no armed queue's completion is in memory"
        );
        completions.announced = completions.interrupts.served + 1;
        Ok(())
    }

    /// `must_show` says that the pin was high when the read began.
    pub(super) fn interrupt_read(&mut self, data: u32, must_show: bool) -> Check {
        if data == 0 && !must_show {
            return Ok(());
        }
        let expected = self.completions.interrupts.pop().map_or(0, interrupt_value);
        if data != expected {
            return Err(mismatch(
                Block::Completion,
                "an interrupt",
                "its register",
                format_args!("{expected:#x}"),
                format_args!("{data:#x}"),
            ));
        }
        self.checked.completion += 1;
        Ok(())
    }
}

//! Completions: their fields, their place in the ring, and that none is seen before its payload.

use super::history::Subject;
use super::placement::Fence;
use super::queue::Queue;
use super::{Check, Checker, demand, mismatch, require};
use crate::Block;
use roce_layout::{Completion, Field, ReadId};
use roce_nic::commit::Op;
use roce_nic::dma::{CompletionQueues, DESCRIPTOR_BYTES, RetireJob};
use std::collections::VecDeque;

pub(super) struct Expected {
    cq: u16,
    pub completion: Completion,
    fence: Fence,
}

#[derive(Default)]
pub(super) struct Completions {
    pub rings: CompletionQueues,
    /// From placement, then from retirement. Each keeps its order; they take turns freely.
    pub expected: [Queue<Expected>; 2],
    retiring: VecDeque<RetireJob>,
    pub retired: Queue<(u16, Op)>,
    written: VecDeque<(u64, Expected)>,
}

impl Completions {
    /// No fewer than the jobs that retirement has in hand.
    pub fn backlog(&self) -> usize {
        self.retiring.len() + self.retired.len() + self.expected[1].len()
    }

    pub fn expect_receive(&mut self, cq: u16, completion: Completion, fence: Fence) {
        self.expected[0].push(Expected { cq, completion, fence });
    }
}

pub(super) fn describe(completion: &Completion) -> String {
    format!("QP {:#08x}: the {} completion of work request {}", completion.qpn, completion.kind, completion.index)
}

impl Checker {
    pub(super) fn expect_retirement(&mut self, job: RetireJob) {
        let subject = Subject { qpn: job.qpn, psn: None };
        job.addresses().for_each(|address| self.bus.expect_read(ReadId::Retire, address, DESCRIPTOR_BYTES, subject));
        self.completions.retiring.push_back(job);
        self.retire_what_came();
    }

    pub(super) fn retire_what_came(&mut self) {
        let Completions { retiring, expected, retired, .. } = &mut self.completions;
        let descriptors = &mut self.bus.reads[ReadId::Retire as usize].data;
        while let Some(job) = retiring.front_mut() {
            while !job.is_done() {
                let Some(descriptor) = (if job.is_walk() { descriptors.take_array() } else { Some([0; _]) }) else {
                    return;
                };
                if let Some(completion) = job.step(&descriptor) {
                    expected[1].push(Expected { cq: job.cq, completion, fence: Fence::default() });
                }
            }
            if let Some(result) = job.result() {
                retired.push((job.slot, Op::Retired(result)));
            }
            retiring.pop_front();
        }
    }

    pub(super) fn check_completion(&mut self, address: u64, data: &[u8]) -> Check<Subject> {
        let actual = Completion::unpack(data);
        let likeness = |queue: &&mut Queue<Expected>| {
            let next = &queue.front()?.completion;
            Some([
                next.kind == actual.kind,
                next.qpn == actual.qpn,
                next.index == actual.index,
                next.status == actual.status,
            ])
        };
        let nearest = self.completions.expected.iter_mut().max_by_key(likeness).and_then(Queue::pop);
        let next = demand!(nearest, Block::Completion, "{} was not expected", describe(&actual));
        let name = || describe(&next.completion);
        let appended = self.completions.rings.append(next.cq, next.completion);
        let (slot, completion) =
            demand!(appended, Block::Completion, "{} is for CQ {}, which was never installed", name(), next.cq);
        let expected = completion.pack();
        if expected != data {
            return Err(match Field::first_difference(Completion::FIELDS, &expected, data) {
                Some(difference) => {
                    mismatch(Block::Completion, name(), difference.field, difference.expected, difference.actual)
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
        self.completions.written.push_back((address, next));
        Ok(Subject { qpn: completion.qpn, psn: None })
    }

    pub(super) fn completion_visible(&mut self, address: u64) -> Check {
        let written = &mut self.completions.written;
        let oldest = written.iter().position(|&(slot, _)| slot == address).and_then(|at| written.remove(at));
        let (_, seen) = oldest.expect("only a write that passed its check takes effect");
        require!(
            self.has_passed(seen.fence),
            Block::Completion,
            "{} is in memory before its payload",
            describe(&seen.completion)
        );
        self.checked.completion += 1;
        Ok(())
    }
}

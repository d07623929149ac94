//! Descriptors fetched for sending, and the verdicts on their keys.

use super::history::Subject;
use super::queue::Queue;
use super::{Check, Checker, demand, mismatch};
use crate::Block;
use roce_layout::{KeyTrace, ReadId};
use roce_nic::HostMemory;
use roce_nic::commit::Op;
use roce_nic::dma::{self, DESCRIPTOR_BYTES, KeyRequest, WorkFetch, region_address};

#[derive(Default)]
pub(super) struct Work {
    /// Each descriptor to come, as its batch and its index.
    pub fetching: Queue<(WorkFetch, u16)>,
    pub checked: Queue<(u16, Op)>,
}

pub(super) fn compare_verdicts(
    subject: Subject,
    request: Option<KeyRequest>,
    model: Option<u64>,
    rtl: KeyTrace,
) -> Check {
    if rtl == (KeyTrace { allowed: model.is_some(), position: model.unwrap_or(0) }) {
        return Ok(());
    }
    let name = match request {
        Some(KeyRequest { key, va, span, access, .. }) => {
            format!("{subject}: {access:?} of {span} bytes at {va:#x} with key {key:#x}")
        }
        None => format!("{subject}: a job that needs no key"),
    };
    let show = |position: Option<u64>| {
        position.map_or("refused".into(), |position| format!("allowed, at page table position {position:#x}"))
    };
    Err(mismatch(Block::Dma, name, "its protection result", show(model), show(rtl.allowed.then_some(rtl.position))))
}

impl Checker {
    pub(super) fn expect_work(&mut self, fetch: WorkFetch) {
        let subject = self.cache.subject(fetch.slot);
        for (index, address) in fetch.ring.slots(fetch.index, fetch.count) {
            self.bus.expect_read(ReadId::Work, address, DESCRIPTOR_BYTES, subject);
            self.work.fetching.push((fetch, index));
        }
    }

    pub(super) fn work_needs_region(&self, address: u64) -> bool {
        let (descriptors, _) = self.bus.reads[ReadId::Work as usize].data.waiting().as_chunks();
        std::iter::zip(self.work.fetching.iter(), descriptors).any(|((fetch, _), descriptor)| {
            region_address(fetch.key_request(descriptor).key, &self.settings) == address
        })
    }

    pub(super) fn work_checked(&mut self, verdict: KeyTrace, memory: &HostMemory) -> Check {
        let (fetch, index) =
            demand!(self.work.fetching.pop(), Block::Dma, "a descriptor's key was checked, but none is being fetched");
        let subject = self.cache.subject(fetch.slot);
        let descriptor = self.bus.take_read(ReadId::Work, subject)?;
        let request = fetch.key_request(&descriptor);
        let position = request.check(memory, &self.settings);
        compare_verdicts(subject, Some(request), position, verdict)?;
        self.work
            .checked
            .push((fetch.slot, Op::Work(dma::Work { is_reply: fetch.is_reply, index, descriptor, position })));
        self.checked.dma += 1;
        Ok(())
    }
}

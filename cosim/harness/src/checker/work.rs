//! Descriptors fetched for sending, and the verdicts on their keys.

use super::history::Subject;
use super::queue::Queue;
use super::{Check, Checker, demand, mismatch, require};
use crate::Block;
use roce_layout::{KeyTrace, ReadId};
use roce_nic::HostMemory;
use roce_nic::commit::Op;
use roce_nic::dma::{KeyRequest, Source, WorkFetch, region_address};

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
    if (rtl.allowed, rtl.position) == (model.is_some(), model.unwrap_or(0)) {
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
            self.bus.expect_read(ReadId::Work, address, fetch.ring.slot_bytes(), subject);
            self.work.fetching.push((fetch, index));
        }
    }

    pub(super) fn work_needs_region(&self, address: u64) -> bool {
        let mut data = self.bus.reads[ReadId::Work as usize].data.waiting();
        let mut slots =
            self.work.fetching.iter().map_while(|(fetch, _)| Some((fetch, data.split_off(..fetch.ring.slot_bytes())?)));
        slots.any(|(fetch, slot)| {
            fetch.key_requests(slot).any(|request| region_address(request.key, &self.settings) == address)
        })
    }

    pub(super) fn work_checked(&mut self, verdict: KeyTrace, memory: &HostMemory) -> Check {
        let ordinal = self.work.fetching.served;
        let (fetch, index) =
            demand!(self.work.fetching.pop(), Block::Dma, "a descriptor's key was checked, but none is being fetched");
        let subject = self.cache.subject(fetch.slot);
        let slot = self.bus.reads[ReadId::Work as usize].data.take(fetch.ring.slot_bytes());
        let slot = demand!(slot, Block::Dma, "{subject}: used a WORK read before it had returned");
        let mut work = fetch
            .work(index, slot, |request| self.regions.check(request, verdict, Some(ordinal), memory, &self.settings));
        let position = work.source.as_ref().ok().map(|source| if let Source::Pages(at) = source { *at } else { 0 });
        compare_verdicts(subject, fetch.key_requests(slot).next(), position, verdict)?;
        work.deferred = verdict.deferred;
        let may_defer = matches!(work.source, Ok(Source::List(_))) && self.pause.may_wait(fetch.priority, self.cycle);
        require!(
            may_defer || !work.deferred,
            Block::Dma,
            "{subject}: deferred work that is not a list on a paused priority"
        );
        self.work.checked.push((fetch.slot, Op::Work(work)));
        self.checked.dma += 1;
        Ok(())
    }
}

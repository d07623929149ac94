//! Placement's verdict on each received packet, and what must be in memory before the QP hears of it.

use super::history::Subject;
use super::queue::Queue;
use super::work::compare_verdicts;
use super::{Check, Checker, demand, require};
use crate::Block;
use roce_layout::{KeyTrace, Outcome, ReadId, WriteId};
use roce_nic::HostMemory;
use roce_nic::commit::Op;
use roce_nic::dma::{self, PlacementJob, region_address};
use roce_transport::Notice;

/// How far placement's write streams had come when a job was judged.
#[derive(Clone, Copy, Default)]
pub(super) struct Fence([u64; 3]);

const FENCED: [WriteId; 3] = [WriteId::Payload, WriteId::SavedRead, WriteId::Serial];

impl Fence {
    pub fn serial(self) -> u64 {
        self.0[2]
    }
}

pub(super) struct Told {
    slot: u16,
    pub subject: Subject,
    notice: Notice,
    fence: Fence,
}

#[derive(Default)]
pub(super) struct Placement {
    model: dma::Placement,
    /// Each with its frame's ordinal, unless it is a barrier.
    pub jobs: Queue<(PlacementJob, Option<u64>)>,
    /// Of the oldest job: the parts judged, and the writes before them.
    parts: usize,
    start: Fence,
    /// The word of the user's memory that the latest atomic concerns.
    pub target: Option<u64>,
    /// The requester's progress is in the second lane, and all else in the first.
    pub notices: [Queue<Told>; 2],
}

fn slot_bytes(job: &PlacementJob) -> usize {
    job.descriptor.map_or(0, |(_, bytes)| bytes)
}

pub(super) fn subject(job: &PlacementJob) -> Subject {
    Subject { qpn: job.qpn, psn: Some(job.delivery.psn) }
}

impl Checker {
    fn fence(&self) -> Fence {
        Fence(FENCED.map(|id| self.bus.writes[id as usize].total))
    }

    pub(super) fn has_passed(&self, fence: Fence) -> bool {
        std::iter::zip(FENCED, fence.0).all(|(id, total)| self.bus.writes[id as usize].visible >= total)
    }

    pub(super) fn expect_job(&mut self, job: PlacementJob, frame: Option<u64>) {
        if let Some((address, bytes)) = job.descriptor {
            self.bus.expect_read(ReadId::Placement, address, bytes, subject(&job));
        }
        self.placement.jobs.push((job, frame));
    }

    pub(super) fn placement_needs_region(&self, address: u64) -> bool {
        let mut data = self.bus.reads[ReadId::Placement as usize].data.waiting();
        let mut jobs = self.placement.jobs.iter().map_while(|(job, _)| Some((job, data.split_off(..slot_bytes(job))?)));
        jobs.any(|(job, slot)| {
            let keys = job.parts(slot).filter_map(|part| part.key);
            keys.map(|request| region_address(request.key, &self.settings)).any(|entry| entry == address)
        })
    }

    pub(super) fn job_judged(&mut self, verdict: KeyTrace, memory: &HostMemory) -> Check {
        if self.placement.parts == 0 {
            self.placement.start = self.fence();
        }
        let (placement, data) = (&mut self.placement, &mut self.bus.reads[ReadId::Placement as usize].data);
        let (job, frame) = *demand!(placement.jobs.front(), Block::Dma, "placement judged a job, but has none");
        let subject = subject(&job);
        let slot = data.waiting().get(..slot_bytes(&job));
        let slot = demand!(slot, Block::Dma, "{subject}: used a PLACEMENT read before it had returned");
        let part = job.parts(slot).nth(placement.parts).expect("the last part starts the count again");
        let check = |request| self.regions.check(&request, verdict, None, memory, &self.settings);
        let placed = placement.model.place(&job, slot, &part, part.key.map_or(Some(0), check), memory, &self.settings);
        compare_verdicts(subject, part.key, placed.position, verdict)?;
        placement.parts += 1;
        if part.last {
            data.take(slot_bytes(&job));
            placement.jobs.pop();
            (placement.parts, placement.target) = (0, placed.serial.target);
        }
        self.checked.dma += 1;

        // The model reads memory now, which is right only if no write of placement's can change it under the job.
        let serial = &self.bus.writes[WriteId::Serial as usize];
        let is_alone =
            serial.visible == serial.total && (placed.serial.reads.is_empty() || self.has_passed(self.placement.start));
        require!(
            is_alone,
            Block::Dma,
            "{subject}: overlaps an atomic or an invalidation with the writes of another packet"
        );
        placed.serial.reads.iter().for_each(|&address| self.bus.expect_read(ReadId::Serial, address, 8, subject));
        placed
            .serial
            .writes
            .iter()
            .for_each(|(address, word)| self.bus.expect_write(WriteId::Serial, *address, word, subject));

        if let Some(old) = placed.serial.old_region {
            self.regions.rewrite(old, self.fence().serial());
        }
        if let Some(frame) = frame {
            if let Some(record) = self.receive.record(frame) {
                record.executed = placed.position.is_some() && record.outcome == Some(Outcome::RequestAccepted);
            }
            let frame = self.receive.place(frame, part.last).expect("a frame stays until it is placed");
            for (from, piece) in placed.stores.into_iter().flatten() {
                let data = &frame[from..][..piece.bytes];
                self.sampler.payload(true, piece.address, piece.bytes, self.config.bus_bytes);
                self.bus.expect_write_at(WriteId::Payload, piece.position, piece.address, data, subject);
            }
        }
        if let Some((address, read)) = placed.saved_read {
            self.bus.expect_write(WriteId::SavedRead, address, &read, subject);
        }
        let fence = self.fence();
        if let Some((cq, completion)) = placed.completion {
            self.completions.expect_receive(cq, completion, fence);
        }
        if let Some(notice) = placed.notice {
            let lane = usize::from(matches!(notice, Notice::Placed { .. }));
            self.placement.notices[lane].push(Told { slot: job.slot, subject, notice, fence });
        }
        Ok(())
    }

    /// The next notices of one lane, which must be for one QP. `detail` is the look-up's.
    pub(super) fn take_notices(&mut self, detail: usize) -> Check<(u16, Op)> {
        let (lane, count) = (detail / 128, detail % 128);
        let slot =
            demand!(self.placement.notices[lane].front(), Block::Dma, "a NOTICE entered, but placement has none").slot;
        let subject = self.cache.subject(slot);
        let mut notices = Vec::with_capacity(count);
        for _ in 0..count {
            let told = self.placement.notices[lane].pop().filter(|told| told.slot == slot);
            let told = demand!(told, Block::Dma, "{subject}: merged {count} notices, but has only {}", notices.len());
            require!(
                self.has_passed(told.fence),
                Block::Dma,
                "{}: reported as placed before its writes were in memory",
                told.subject
            );
            let is_final = matches!(told.notice, Notice::Refused { .. } | Notice::Misplaced { .. } | Notice::Drained);
            let overtakes = is_final && self.placement.notices[1].iter().any(|earlier| earlier.slot == slot);
            require!(!overtakes, Block::Dma, "{}: the notice of a failure overtook an earlier one", told.subject);
            self.regions.reported(told.fence.serial(), self.work.fetching.served, self.work.fetching.len());
            notices.push(told.notice);
        }
        Ok((slot, Op::Notices(notices)))
    }
}

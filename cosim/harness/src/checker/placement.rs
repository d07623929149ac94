//! Placement's verdict on each received packet, and what must be in memory before the QP hears of it.

use super::history::Subject;
use super::queue::Queue;
use super::work::compare_verdicts;
use super::{Check, Checker, demand, require};
use crate::Block;
use roce_layout::{KeyTrace, Outcome, ReadId, WriteId};
use roce_nic::HostMemory;
use roce_nic::commit::Op;
use roce_nic::dma::{self, DESCRIPTOR_BYTES, PlacementJob, pieces, region_address};
use roce_transport::Notice;

const NO_DESCRIPTOR: dma::Descriptor = [0; DESCRIPTOR_BYTES];

/// How far placement's write streams had come when a job was judged.
#[derive(Clone, Copy, Default)]
pub(super) struct Fence([u64; 3]);

const FENCED: [WriteId; 3] = [WriteId::Payload, WriteId::SavedRead, WriteId::Serial];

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
    /// The requester's progress is in the second lane, and all else in the first.
    pub notices: [Queue<Told>; 2],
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
        if let Some(address) = job.descriptor_address {
            self.bus.expect_read(ReadId::Placement, address, DESCRIPTOR_BYTES, subject(&job));
        }
        self.placement.jobs.push((job, frame));
    }

    pub(super) fn placement_needs_region(&self, address: u64) -> bool {
        let mut descriptors = self.bus.reads[ReadId::Placement as usize].data.waiting().as_chunks().0.iter();
        self.placement.jobs.iter().any(|(job, _)| {
            let descriptor = if job.descriptor_address.is_some() { descriptors.next() } else { Some(&NO_DESCRIPTOR) };
            let request = descriptor.and_then(|descriptor| job.key_request(descriptor));
            request.is_some_and(|request| region_address(request.key, &self.settings) == address)
        })
    }

    pub(super) fn job_judged(&mut self, verdict: KeyTrace, memory: &HostMemory) -> Check {
        let (job, frame) = demand!(self.placement.jobs.pop(), Block::Dma, "placement judged a job, but has none");
        let subject = subject(&job);
        let descriptor = match job.descriptor_address {
            Some(_) => self.bus.take_read(ReadId::Placement, subject)?,
            None => NO_DESCRIPTOR,
        };
        let placed = self.placement.model.place(&job, &descriptor, memory, &self.settings);
        compare_verdicts(subject, job.key_request(&descriptor), placed.position, verdict)?;
        self.checked.dma += 1;

        // The model reads memory now, which is right only if no write of placement's can change it under the job.
        let serial = &self.bus.writes[WriteId::Serial as usize];
        let is_alone =
            serial.visible == serial.total && (placed.serial.reads.is_empty() || self.has_passed(self.fence()));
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

        if let Some(frame) = frame {
            if let Some(record) = self.receive.record(frame) {
                record.executed = placed.position.is_some() && record.outcome == Some(Outcome::RequestAccepted);
            }
            let frame = self.receive.place(frame).expect("a frame stays until it is placed");
            for store in placed.stores {
                let mut bytes = &frame[store.from..];
                for piece in pieces(store.position, store.bytes, memory, &self.settings) {
                    let data = bytes.split_off(..piece.bytes).expect("the frame holds what is stored");
                    self.bus.expect_write_at(WriteId::Payload, piece.position, piece.address, data, subject);
                }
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
            notices.push(told.notice);
        }
        Ok((slot, Op::Notices(notices)))
    }
}

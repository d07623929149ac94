//! Holds each DMA stream to the addresses and bytes that the model expects, however it is cut into bursts.

use super::history::Subject;
use super::queue::{Bytes, Queue};
use super::{Check, Checker, demand, fault, mismatch, require};
use crate::Block;
use crate::story::Row;
use roce_layout::{CONTEXT_BYTES, Page, ReadId, Region, WriteId};
use roce_nic::dma::{DESCRIPTOR_BYTES, page_address};
use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub address: u64,
    pub bytes: u64,
    pub subject: Subject,
    /// For payload, its place in the page table.
    position: Option<u64>,
}

#[derive(Default)]
pub(super) struct ReadStream {
    pub expected: Queue<Access>,
    /// For each burst in flight, the part of it that was wanted.
    pub issued: Queue<std::ops::Range<usize>>,
    pub data: Bytes,
}

#[derive(Default)]
pub(super) struct WriteStream {
    pub expected: Queue<Access>,
    data: Bytes,
    /// Bursts from the oldest that is not yet in memory on, each with whether it is.
    pub issued: VecDeque<(Access, bool)>,
    /// Bytes ever expected, and how many from the start are in memory.
    pub total: u64,
    pub visible: u64,
}

#[derive(Default)]
pub(super) struct HostBus {
    pub reads: [ReadStream; ReadId::ALL.len()],
    pub writes: [WriteStream; WriteId::ALL.len()],
}

/// Takes `bytes` off the oldest access.
fn advance(accesses: &mut Queue<Access>, bytes: u64) {
    match accesses.at_mut(0) {
        Some(access) if access.bytes > bytes => {
            (access.address, access.position, access.bytes) =
                (access.address + bytes, access.position.map(|position| position + bytes), access.bytes - bytes);
        }
        _ => drop(accesses.pop()),
    }
}

pub(super) fn read_block(id: ReadId) -> Block {
    if id == ReadId::Context { Block::QpCache } else { Block::Dma }
}

pub(super) fn write_block(id: WriteId) -> Block {
    if id == WriteId::Context { Block::QpCache } else { Block::Dma }
}

/// A few bytes from `offset` on.
pub(crate) fn excerpt(bytes: &[u8], offset: usize) -> String {
    bytes.iter().skip(offset).take(8).map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

impl HostBus {
    pub fn has_unfinished_write(&self, id: WriteId, addresses: std::ops::Range<u64>) -> bool {
        let writes = &self.writes[id as usize];
        let issued = writes.issued.iter().filter(|(_, done)| !done).map(|(write, _)| write);
        writes.expected.iter().chain(issued).any(|write| addresses.contains(&write.address))
    }

    pub fn expect_read(&mut self, id: ReadId, address: u64, bytes: usize, subject: Subject) {
        self.reads[id as usize].expected.push(Access { address, bytes: bytes as u64, subject, position: None });
    }

    pub fn expect_payload_read(&mut self, piece: roce_nic::dma::Piece, subject: Subject) {
        let access = Access { address: piece.address, bytes: piece.bytes as u64, subject, position: piece.position };
        self.reads[ReadId::Payload as usize].expected.push(access);
    }

    pub fn expect_write(&mut self, id: WriteId, address: u64, data: &[u8], subject: Subject) {
        self.expect_write_at(id, None, address, data, subject);
    }

    pub fn expect_write_at(&mut self, id: WriteId, position: Option<u64>, address: u64, data: &[u8], subject: Subject) {
        let stream = &mut self.writes[id as usize];
        stream.expected.push(Access { address, bytes: data.len() as u64, subject, position });
        stream.data.push(data);
        stream.total += data.len() as u64;
    }

    /// The next record that host memory returned on a stream.
    pub fn take_read<const N: usize>(&mut self, id: ReadId, subject: Subject) -> Check<[u8; N]> {
        Ok(demand!(
            self.reads[id as usize].data.take_array(),
            read_block(id),
            "{subject}: used a {id} read before it had returned"
        ))
    }
}

impl Checker {
    pub(super) fn check_read(&mut self, id: u8, address: u64, length: u64) -> Check {
        let id = demand!(ReadId::from_code(id), Block::Dma, "a read of {address:#x} has the unknown ID {id}");
        self.count_burst(false)?;
        self.checked.dma += 1;
        let for_page = |accesses: &Queue<Access>| {
            length == Page::BYTES as u64
                && accesses
                    .iter()
                    .filter_map(|access| access.position)
                    .any(|at| page_address(at, &self.settings) == address)
        };
        let is_needed = match id {
            ReadId::TxRegion => length == Region::BYTES as u64 && self.work_needs_region(address),
            ReadId::RxRegion => length == Region::BYTES as u64 && self.placement_needs_region(address),
            ReadId::TxPage => for_page(&self.bus.reads[ReadId::Payload as usize].expected),
            ReadId::RxPage => for_page(&self.bus.writes[WriteId::Payload as usize].expected),
            ReadId::Retire => {
                length == DESCRIPTOR_BYTES as u64
                    && self.completions.retired.iter().any(|(job, _)| job.may_read(address))
            }
            ReadId::ReadySpill | ReadId::TimerSpill => self.in_spill_area(address, length),
            ReadId::Context | ReadId::Work | ReadId::Placement | ReadId::Payload | ReadId::Serial => {
                return self.check_stream_read(id, address, length);
            }
        };
        require!(is_needed, Block::Dma, "a {id} read of {length} bytes at {address:#x} serves nothing under way");
        self.bus.reads[id as usize].issued.push(0..0);
        Ok(())
    }

    /// The queues' own order is checked as they give turns, so here they need only stay in bounds.
    fn in_spill_area(&self, address: u64, length: u64) -> bool {
        let size = (CONTEXT_BYTES as u64) << self.settings.qp_table_log;
        address.checked_sub(self.settings.spill_area).is_some_and(|offset| offset + length <= size)
    }

    /// Payload may be read in whole bus words. Everything else is read exactly.
    fn check_stream_read(&mut self, id: ReadId, address: u64, length: u64) -> Check {
        let (block, unit) = (read_block(id), if id == ReadId::Payload { self.config.bus_bytes as u64 } else { 1 });
        let stream = &mut self.bus.reads[id as usize];
        let first =
            *demand!(stream.expected.front(), block, "a {id} read of {length} bytes at {address:#x} was not expected");
        let name = || format!("{}: a {id} read", first.subject);
        if address > first.address || first.address - address >= unit {
            return Err(mismatch(
                block,
                name(),
                "its address",
                format_args!("{:#x}", first.address),
                format_args!("{address:#x}"),
            ));
        }
        let (mut reached, end) = (first.address, address + length);
        while let Some(next) = stream.expected.front().filter(|next| next.address == reached && reached < end) {
            let bytes = next.bytes.min(end - reached);
            advance(&mut stream.expected, bytes);
            reached += bytes;
            // Packets that adjoin in memory share a word, which each reads.
            if id == ReadId::Payload {
                break;
            }
        }
        if end - reached >= unit {
            return Err(mismatch(block, name(), "its length", reached.next_multiple_of(unit) - address, length));
        }
        stream.issued.push((first.address - address) as usize..(reached - address) as usize);

        let overtakes = id == ReadId::Context && self.is_being_written_back(address);
        require!(!overtakes, block, "{}: its refill overtook its write-back", first.subject);
        Ok(())
    }

    pub(super) fn data_returned(&mut self, id: u8, data: &[u8]) {
        let stream = &mut self.bus.reads[usize::from(id)];
        let wanted = stream.issued.pop().expect("only a read that passed its check returns");
        if id != ReadId::Serial as u8 {
            stream.data.push(&data[wanted]);
        }
    }

    pub(super) fn check_write(&mut self, id: u8, address: u64, data: &[u8]) -> Check {
        let id = demand!(WriteId::from_code(id), Block::Dma, "a write to {address:#x} has the unknown ID {id}");
        let bytes = data.len() as u64;
        self.count_burst(true)?;
        self.checked.dma += 1;
        let subject = match id {
            WriteId::Completion => self.check_completion(address, data)?,
            WriteId::ReadySpill | WriteId::TimerSpill => {
                require!(
                    self.in_spill_area(address, bytes),
                    Block::Dma,
                    "a {id} write to {address:#x} leaves the spill area"
                );
                Subject::default()
            }
            WriteId::Serial if self.validates_region_early(address) => {
                return Err(fault(
                    Block::Dma,
                    format_args!("the region at {address:#x} is made valid before its bounds are in memory"),
                ));
            }
            WriteId::Context | WriteId::SavedRead | WriteId::Payload | WriteId::Serial => {
                self.check_stream_write(id, address, data)?
            }
        };
        self.bus.writes[id as usize].issued.push_back((Access { address, bytes, subject, position: None }, false));
        Ok(())
    }

    fn validates_region_early(&self, address: u64) -> bool {
        let is_flags = address.is_multiple_of(Region::BYTES as u64) && self.placement.target.is_none();
        is_flags && !self.bus.writes[WriteId::Serial as usize].issued.is_empty()
    }

    fn check_stream_write(&mut self, id: WriteId, address: u64, data: &[u8]) -> Check<Subject> {
        let (block, bytes, stream) = (write_block(id), data.len() as u64, &mut self.bus.writes[id as usize]);
        let next =
            *demand!(stream.expected.front(), block, "a {id} write of {bytes} bytes to {address:#x} was not expected");
        let name = || format!("{}: a {id} write", next.subject);
        if address != next.address {
            return Err(mismatch(
                block,
                name(),
                "its address",
                format_args!("{:#x}", next.address),
                format_args!("{address:#x}"),
            ));
        }
        // A write may be cut into bursts at any word.
        let may_end = bytes == next.bytes
            || (bytes < next.bytes && (address + bytes).is_multiple_of(self.config.bus_bytes as u64));
        if !may_end {
            return Err(mismatch(block, name(), "its length", next.bytes, bytes));
        }
        let expected = stream.data.take(data.len()).expect("pushed with its access");
        if expected != data {
            let offset = std::iter::zip(expected, data).take_while(|(expected, actual)| expected == actual).count();
            let field = format!("the bytes from offset {offset}, at {:#x}", address + offset as u64);
            return Err(mismatch(block, name(), &field, excerpt(expected, offset), excerpt(data, offset))
                .among(Row::of_bytes(address, expected, data, offset)));
        }
        advance(&mut stream.expected, bytes);
        Ok(next.subject)
    }

    pub(super) fn check_visible(&mut self, id: u8, address: u64) -> Check {
        let stream = &mut self.bus.writes[usize::from(id)];
        let Some((_, done)) = stream.issued.iter_mut().find(|(write, done)| write.address == address && !done) else {
            return Err(fault(Block::Dma, format_args!("a write to {address:#x} took effect without being issued")));
        };
        *done = true;
        while let Some((write, _)) = stream.issued.pop_front_if(|(_, done)| *done) {
            stream.visible += write.bytes;
        }
        if id == WriteId::Context as u8 {
            self.sampler.context_written(address, self.cycle);
        }
        if id == WriteId::Completion as u8 { self.completion_visible(address) } else { Ok(()) }
    }
}

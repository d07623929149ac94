//! Keys, bounds and page translation.
//!
//! A good key turns a virtual address into a *position*: a page table slot times 4096, plus an offset.

use crate::HostMemory;
use roce_layout::{PAGE_BYTES, Page, Region, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    LocalRead,
    LocalWrite,
    RemoteWrite,
    RemoteRead,
    RemoteAtomic,
}

#[derive(Clone, Copy, Debug)]
pub struct KeyRequest {
    pub key: u32,
    pub pd: u16,
    pub va: u64,
    pub span: u32,
    pub access: Access,
}

pub fn region_address(key: u32, settings: &Settings) -> u64 {
    settings.region_table + u64::from(key >> 8) % (1 << settings.region_table_log) * Region::BYTES as u64
}

pub fn read_region(key: u32, memory: &HostMemory, settings: &Settings) -> Region {
    Region::unpack(&memory.read_array::<{ Region::BYTES }>(region_address(key, settings)))
}

pub fn page_address(position: u64, settings: &Settings) -> u64 {
    settings.page_table + position / PAGE_BYTES * Page::BYTES as u64
}

impl KeyRequest {
    /// The position of `va`, if the access is allowed. An empty access needs no key.
    pub fn check(&self, memory: &HostMemory, settings: &Settings) -> Option<u64> {
        if self.span == 0 { Some(0) } else { self.check_against(&read_region(self.key, memory, settings)) }
    }

    /// The same for an access that is not empty.
    pub fn check_against(&self, region: &Region) -> Option<u64> {
        let has_right = match self.access {
            Access::LocalRead => true,
            Access::LocalWrite => region.local_write,
            Access::RemoteWrite => region.remote_write,
            Access::RemoteRead => region.remote_read,
            Access::RemoteAtomic => region.remote_atomic,
        };
        let offset = self.va.checked_sub(region.va)?;
        let inside = offset.checked_add(self.span.into())? <= region.length;
        (region.valid && region.key == self.key && region.pd == self.pd && has_right && inside)
            .then(|| u64::from(region.first_page) * PAGE_BYTES + region.va % PAGE_BYTES + offset)
    }
}

/// A stretch of host memory within one page.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// `None` if no page table entry led to it.
    pub position: Option<u64>,
    pub address: u64,
    pub bytes: usize,
}

pub fn pieces(mut position: u64, bytes: u32, memory: &HostMemory, settings: &Settings) -> impl Iterator<Item = Piece> {
    let end = position + u64::from(bytes);
    std::iter::from_fn(move || {
        (position < end).then(|| {
            let page = Page::unpack(&memory.read_array::<{ Page::BYTES }>(page_address(position, settings)));
            let offset = position % PAGE_BYTES;
            let bytes = (end - position).min(PAGE_BYTES - offset);
            let piece =
                Piece { position: Some(position), address: page.frame * PAGE_BYTES + offset, bytes: bytes as usize };
            position += bytes;
            piece
        })
    })
}

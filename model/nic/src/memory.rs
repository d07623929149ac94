//! A host's physical memory.

use roce_layout::PAGE_BYTES;
use rustc_hash::{FxHashMap, FxHashSet};

const CHUNK: usize = 1024;

/// Sparse memory over a 48-bit address space. Bytes never written read as zero.
#[derive(Clone, Default)]
pub struct HostMemory {
    chunks: FxHashMap<u64, Box<[u8; CHUNK]>>,
    broken_pages: FxHashSet<u64>,
}

impl HostMemory {
    /// From now on the bus answers the NIC's accesses to this page with an error. The processor's still work.
    /// No access to it may be under way.
    pub fn break_page(&mut self, address: u64) {
        self.broken_pages.insert(address / PAGE_BYTES);
    }

    pub fn is_broken(&self, address: u64) -> bool {
        self.broken_pages.contains(&(address / PAGE_BYTES))
    }

    #[inline]
    pub fn read(&self, address: u64, into: &mut [u8]) {
        if address as usize % CHUNK + into.len() <= CHUNK {
            return into.copy_from_slice(self.in_chunk(address, into.len()));
        }
        for (address, span) in spans(address, into.len()) {
            into[span.clone()].copy_from_slice(self.in_chunk(address, span.len()));
        }
    }

    #[inline]
    pub fn append(&self, address: u64, length: usize, to: &mut Vec<u8>) {
        spans(address, length).for_each(|(address, span)| to.extend_from_slice(self.in_chunk(address, span.len())));
    }

    #[inline]
    fn in_chunk(&self, address: u64, length: usize) -> &[u8] {
        let bytes = self.chunks.get(&(address / CHUNK as u64)).map_or(&[0; CHUNK], |bytes| bytes);
        &bytes[address as usize % CHUNK..][..length]
    }

    /// Every piece that has been written, with its address, in no order.
    pub fn contents(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.chunks.iter().map(|(chunk, bytes)| (chunk * CHUNK as u64, &bytes[..]))
    }

    #[inline]
    pub fn read_array<const N: usize>(&self, address: u64) -> [u8; N] {
        let mut bytes = [0; N];
        self.read(address, &mut bytes);
        bytes
    }

    #[inline]
    pub fn write(&mut self, address: u64, data: &[u8]) {
        for (address, span) in spans(address, data.len()) {
            let bytes = self.chunks.entry(address / CHUNK as u64).or_insert_with(|| Box::new([0; CHUNK]));
            bytes[address as usize % CHUNK..][..span.len()].copy_from_slice(&data[span]);
        }
    }
}

/// Cuts an access into the address and the range of its part in each chunk.
#[inline]
fn spans(address: u64, length: usize) -> impl Iterator<Item = (u64, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = address.wrapping_add(done as u64);
        let span = done..length.min(done + CHUNK - at as usize % CHUNK);
        done = span.end;
        (!span.is_empty()).then_some((at, span))
    })
}

//! Where a work request's bytes lie: in one buffer, in a list of them, or in its own slot.

use super::{DESCRIPTOR_BYTES, Piece, pieces};
use crate::HostMemory;
use roce_layout::{Settings, Sge, WorkRequest};
use std::ops::Range;
use std::sync::Arc;

/// The buffers that a slot names, and whether its list fits the slot and adds up to its length.
pub fn buffers(slot: &[u8]) -> (impl Iterator<Item = Sge> + Clone, bool) {
    let work = WorkRequest::unpack(slot);
    let list = slot[DESCRIPTOR_BYTES..].get(..usize::from(work.sge_count) * Sge::BYTES);
    let listed = list.unwrap_or_default().chunks(Sge::BYTES).map(Sge::unpack);
    let own = (listed.len() == 0).then_some(Sge { va: work.local_va, lkey: work.lkey, length: work.length });
    let all = own.into_iter().chain(listed);
    let total: u64 = all.clone().map(|sge| u64::from(sge.length)).sum();
    (all, list.is_some() && total == work.length.into())
}

/// A buffer whose key is good.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub position: u64,
    pub bytes: u32,
}

/// What a message is sent from.
#[derive(Clone, Debug)]
pub enum Source {
    /// The position of one buffer.
    Pages(u64),
    List(Arc<[Extent]>),
    /// A bus address.
    Inline(u64),
}

impl Source {
    /// Visits the memory that holds this part of the message.
    pub fn for_each_piece(
        &self,
        range: Range<u32>,
        memory: &HostMemory,
        settings: &Settings,
        mut visit: impl FnMut(Piece),
    ) {
        let (mut skip, mut left) = (range.start, range.len() as u32);
        let extents = match *self {
            _ if left == 0 => return,
            Self::Inline(address) => {
                return visit(Piece { position: None, address: address + u64::from(skip), bytes: left as usize });
            }
            Self::Pages(position) => &[Extent { position, bytes: range.end }],
            Self::List(ref extents) => &extents[..],
        };
        for extent in extents {
            let bytes = extent.bytes.saturating_sub(skip).min(left);
            pieces(extent.position + u64::from(skip), bytes, memory, settings).for_each(&mut visit);
            (skip, left) = (skip.saturating_sub(extent.bytes), left - bytes);
        }
    }
}

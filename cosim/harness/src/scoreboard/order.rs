//! The order in which a scatter/gather list goes through a buffer.

use crate::Random;
use rand::RngExt;
use rand::seq::SliceRandom;
use roce_layout::Sge;
use std::ops::Range;
use std::rc::Rc;

/// Stretches that together are the whole buffer. The default stands for no list.
#[derive(Clone, Debug, Default)]
pub(crate) struct Order(Option<Rc<[Range<u32>]>>);

impl Order {
    /// Cuts `length` bytes into `count` stretches. Some are tiny or empty, so that several meet in one bus word.
    pub fn draw(length: u32, count: u64, shuffles: bool, rng: &mut Random) -> Self {
        let mut cuts = vec![0];
        for _ in 1..count {
            let near = length.min(cuts[cuts.len() - 1] + rng.random_range(0..8));
            cuts.push(if rng.random_ratio(1, 4) { near } else { rng.random_range(0..=length) });
        }
        cuts.push(length);
        cuts.sort_unstable();
        let mut stretches = Vec::from_iter(cuts.array_windows().map(|&[start, end]| start..end));
        if shuffles {
            stretches.shuffle(rng);
        }
        Self((count > 0).then(|| stretches.into()))
    }

    /// The list for a buffer at `va`.
    pub fn list(&self, va: u64, lkey: u32) -> Option<Vec<Sge>> {
        let sge = |stretch: &Range<u32>| Sge { va: va + u64::from(stretch.start), lkey, length: stretch.len() as u32 };
        Some(self.0.as_ref()?.iter().map(sge).collect())
    }

    /// Cuts a range of the message into runs: each one's offset within that range, and its place in the buffer.
    pub fn runs(&self, range: Range<u32>) -> impl Iterator<Item = (u32, Range<u32>)> {
        let whole = self.0.is_none().then_some(0..range.end);
        let mut start = 0;
        whole.into_iter().chain(self.0.as_deref().unwrap_or_default().iter().cloned()).filter_map(move |stretch| {
            let (base, from) = (start, range.start.max(start));
            start += stretch.len() as u32;
            let to = range.end.min(start);
            (from < to).then(|| (from - range.start, stretch.start + (from - base)..stretch.start + (to - base)))
        })
    }
}

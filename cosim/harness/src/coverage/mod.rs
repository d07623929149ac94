//! Functional coverage: which kinds of transaction the checker has seen the RTL get right.

mod crosses;

pub(crate) use crosses::*;

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;
use std::sync::LazyLock;

/// Every combination of some properties of a transaction.
pub struct Cross {
    pub name: &'static str,
    /// Each property, and the names of its values.
    pub axes: Vec<(&'static str, Vec<&'static str>)>,
    /// Why a combination of those names cannot happen.
    excluded: fn(&[&str]) -> Option<&'static str>,
}

/// What sampling needs of each cross, packed into a few cache lines.
struct Shape {
    first_bin: u16,
    sizes: [u8; 4],
}

static SHAPES: LazyLock<[Shape; POINTS]> = LazyLock::new(|| {
    std::array::from_fn(|point| {
        let first_bin = CROSSES[..point].iter().map(Cross::bins).sum::<usize>();
        let size = |axis| CROSSES[point].axes.get(axis).map_or(1, |(_, names): &(_, Vec<_>)| names.len() as u8);
        Shape { first_bin: first_bin as u16, sizes: std::array::from_fn(size) }
    })
});

/// One combination.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Bin {
    pub cross: &'static str,
    pub values: Vec<&'static str>,
    pub hits: u64,
    pub excluded: Option<&'static str>,
}

impl Bin {
    fn name(&self) -> String {
        format!("{}: {}", self.cross, self.values.join(", "))
    }
}

impl Cross {
    pub fn all() -> &'static [Self] {
        &CROSSES
    }

    fn bins(&self) -> usize {
        self.axes.iter().map(|(_, values)| values.len()).product()
    }

    fn values(&self, mut bin: usize) -> Vec<&'static str> {
        let mut values = Vec::new();
        for (_, names) in self.axes.iter().rev() {
            values.insert(0, names[bin % names.len()]);
            bin /= names.len();
        }
        values
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    hits: Vec<u64>,
    /// A bit for each hash of two operations that followed each other on one QP. It steers fuzzing.
    paths: Vec<u64>,
}

const PATH_BITS: usize = 1 << 15;

impl Default for Coverage {
    fn default() -> Self {
        Self { hits: vec![0; CROSSES.iter().map(Cross::bins).sum()], paths: vec![0; PATH_BITS / 64] }
    }
}

impl Coverage {
    /// `values` are positions on the cross's axes.
    #[inline]
    pub(crate) fn hit(&mut self, point: Point, values: &[usize]) {
        let Shape { first_bin, sizes } = &SHAPES[point as usize];
        let bin = std::iter::zip(sizes, values).fold(0, |bin, (&size, value)| bin * usize::from(size) + value);
        self.hits[usize::from(*first_bin) + bin] += 1;
    }

    pub(crate) fn follow(&mut self, from: u32, to: u32) {
        let hash = (u64::from(from) << 32 | u64::from(to)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bit = (hash >> (64 - PATH_BITS.ilog2())) as usize;
        self.paths[bit / 64] |= 1 << (bit % 64);
    }

    pub fn bins(&self) -> impl Iterator<Item = Bin> {
        let bins = CROSSES.iter().flat_map(|cross| (0..cross.bins()).map(move |bin| (cross, cross.values(bin))));
        bins.zip(&self.hits).map(|((cross, values), &hits)| Bin {
            cross: cross.name,
            excluded: (cross.excluded)(&values),
            values,
            hits,
        })
    }

    /// The hits of each bin by its name, which outlasts a change to the crosses.
    pub fn by_name(&self) -> BTreeMap<String, u64> {
        self.bins().map(|bin| (bin.name(), bin.hits)).collect()
    }

    pub fn add_named(&mut self, named: &BTreeMap<String, u64>) {
        let more = Vec::from_iter(self.bins().map(|bin| named.get(&bin.name()).copied().unwrap_or(0)));
        std::iter::zip(&mut self.hits, more).for_each(|(hits, more)| *hits += more);
    }

    /// A number for each bin and each path that was reached.
    pub fn features(&self) -> BTreeSet<usize> {
        let bins = (0..self.hits.len()).filter(|&bin| self.hits[bin] > 0).map(|bin| PATH_BITS + bin);
        (0..PATH_BITS).filter(|bit| self.paths[bit / 64] >> (bit % 64) & 1 == 1).chain(bins).collect()
    }

    /// How many reachable bins were hit, and how many there are.
    pub fn score(&self) -> (usize, usize) {
        let reachable = self.bins().filter(|bin| bin.excluded.is_none());
        reachable.fold((0, 0), |(hit, all), bin| (hit + usize::from(bin.hits > 0), all + 1))
    }
}

impl AddAssign<&Self> for Coverage {
    fn add_assign(&mut self, other: &Self) {
        std::iter::zip(&mut self.hits, &other.hits).for_each(|(hits, more)| *hits += more);
        std::iter::zip(&mut self.paths, &other.paths).for_each(|(paths, more)| *paths |= more);
    }
}

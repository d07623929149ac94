//! Moves fields in and out of little-endian records.

use roce_wire::Psn;

/// A value that can be a field of a record.
pub(crate) trait Bits: Copy {
    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
    fn code_name(_bits: u64) -> Option<&'static str> {
        None
    }
}

macro_rules! integer_bits {
    ($($integer:ty)*) => {$(
        impl Bits for $integer {
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
            fn to_bits(self) -> u64 {
                self.into()
            }
        }
    )*};
}
integer_bits!(u8 u16 u32 u64);

impl Bits for bool {
    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
    fn to_bits(self) -> u64 {
        self.into()
    }
}

impl Bits for Psn {
    fn from_bits(bits: u64) -> Self {
        Psn::wrapping(bits as u32)
    }
    fn to_bits(self) -> u64 {
        self.get().into()
    }
}

#[inline]
pub(crate) const fn mask(width: usize) -> u64 {
    u64::MAX >> (64 - width)
}

/// Bytes past the end of `record` read as zero, since a port is only as wide as its last field.
#[inline(always)]
pub(crate) fn words<const WORDS: usize>(record: &[u8], used_bytes: usize) -> [u64; WORDS] {
    let mut words = [[0; 8]; WORDS];
    match record.get(..used_bytes) {
        Some(whole) => words.as_flattened_mut()[..used_bytes].copy_from_slice(whole),
        None => copy_start(words.as_flattened_mut(), record),
    }
    words.map(u64::from_le_bytes)
}

/// Kept apart, so that the usual copy has a constant length.
#[cold]
#[inline(never)]
fn copy_start(whole: &mut [u8], start: &[u8]) {
    whole[..start.len()].copy_from_slice(start);
}

#[inline(always)]
pub(crate) fn get(words: &[u64], low: usize, width: usize) -> u64 {
    let (word, shift) = (low / 64, low % 64);
    let high = if shift + width > 64 { words[word + 1] << (64 - shift) } else { 0 };
    (words[word] >> shift | high) & mask(width)
}

#[inline(always)]
pub(crate) fn put(words: &mut [u64], low: usize, width: usize, value: u64) {
    let (word, shift, value) = (low / 64, low % 64, value & mask(width));
    words[word] |= value << shift;
    if shift + width > 64 {
        words[word + 1] |= value >> (64 - shift);
    }
}

/// A field's place in its record.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub low: usize,
    pub width: usize,
    /// The name of a value, if the field holds a code.
    pub code_name: fn(u64) -> Option<&'static str>,
}

/// A field in which two packed records differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub field: &'static str,
    pub expected: String,
    pub actual: String,
}

impl Field {
    /// The first of `fields` that differs between two packed records.
    pub fn first_difference(fields: &[Self], expected: &[u8], actual: &[u8]) -> Option<Difference> {
        fields.iter().find_map(|field| {
            let [expected, actual] = [expected, actual].map(|r| field.number_in(r));
            (expected != actual).then(|| Difference {
                field: field.name,
                expected: field.show(expected),
                actual: field.show(actual),
            })
        })
    }

    /// Its value in a packed record, as reports give it.
    pub fn value_in(&self, record: &[u8]) -> String {
        self.show(self.number_in(record))
    }

    pub fn number_in(&self, record: &[u8]) -> u64 {
        get(&words::<2>(record.get(self.low / 8..).unwrap_or_default(), 16), self.low % 8, self.width)
    }

    fn show(&self, value: u64) -> String {
        match (self.code_name)(value) {
            Some(name) => name.to_owned(),
            None if self.width == 1 => value.to_string(),
            None => format!("{value:#0digits$x}", digits = self.width.div_ceil(4) + 2),
        }
    }
}

//! Numbers as a file writes them: `64`, `"2 MiB"`, `"1..4 KiB"`, or a list of those.

use rand::{Rng, RngExt};
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// A non-empty set of numbers, to draw from or to test against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbers(Vec<RangeInclusive<u64>>);

impl Numbers {
    /// Picks one entry of the list, then one number of that entry.
    pub fn draw(&self, rng: &mut impl Rng) -> u64 {
        let entry = self.0[rng.random_range(0..self.0.len())].clone();
        rng.random_range(entry)
    }

    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|entry| entry.contains(&number))
    }

    pub fn min(&self) -> u64 {
        self.0.iter().map(|entry| *entry.start()).min().unwrap_or(0)
    }

    pub fn max(&self) -> u64 {
        self.0.iter().map(|entry| *entry.end()).max().unwrap_or(0)
    }

    /// The same, with each range that has no end stopping at `last`.
    pub fn closed_at(&self, last: u64) -> Self {
        let close = |entry: &RangeInclusive<u64>| {
            if *entry.end() == u64::MAX { *entry.start()..=last.max(*entry.start()) } else { entry.clone() }
        };
        Self(self.0.iter().map(close).collect())
    }

    /// The average of many draws.
    pub fn mean(&self) -> f64 {
        self.0.iter().map(|entry| (*entry.start() as f64).midpoint(*entry.end() as f64)).sum::<f64>()
            / self.0.len() as f64
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty() || self.0.iter().any(RangeInclusive::is_empty)
    }

    pub(crate) fn are_powers_of_two(&self) -> bool {
        self.0.iter().all(|entry| entry.start() == entry.end() && entry.start().is_power_of_two())
    }
}

impl From<&Numbers> for Numbers {
    fn from(numbers: &Numbers) -> Self {
        numbers.clone()
    }
}

impl From<u64> for Numbers {
    fn from(number: u64) -> Self {
        (number..=number).into()
    }
}

impl From<RangeInclusive<u64>> for Numbers {
    fn from(range: RangeInclusive<u64>) -> Self {
        Self(vec![range])
    }
}

impl<const N: usize> From<[u64; N]> for Numbers {
    fn from(list: [u64; N]) -> Self {
        Self(list.map(|number| number..=number).into())
    }
}

impl FromIterator<Self> for Numbers {
    fn from_iter<I: IntoIterator<Item = Self>>(entries: I) -> Self {
        Self(entries.into_iter().flat_map(|entry| entry.0).collect())
    }
}

impl FromStr for Numbers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((low, high)) = text.split_once("..") else {
            return parse_number(text).map(Self::from);
        };
        let bound = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { parse_number(text) };
        let range = bound(low, 0)?..=bound(high.trim_start_matches('='), u64::MAX)?;
        if range.is_empty() { Err(format!("the range \"{text}\" runs backwards")) } else { Ok(range.into()) }
    }
}

/// A whole number, in decimal or with `0x`, with or without KiB, MiB or GiB.
pub fn parse_number(text: &str) -> Result<u64, String> {
    let plain = text.trim().to_ascii_lowercase().replace('_', "");
    let (digits, shift) = [("kib", 10), ("mib", 20), ("gib", 30)]
        .into_iter()
        .find_map(|(unit, shift)| Some((plain.strip_suffix(unit)?.trim_end(), shift)))
        .unwrap_or((&plain, 0));
    let number = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    let number = number.ok().and_then(|number| number.checked_mul(1 << shift));
    number.ok_or_else(|| format!("\"{}\" is not a whole number, with or without KiB, MiB or GiB", text.trim()))
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.0.iter().map(|entry| match (*entry.start(), *entry.end()) {
            (low, high) if low == high => low.to_string(),
            (low, u64::MAX) => format!("{low} or more"),
            (low, high) => format!("{low} to {high}"),
        });
        f.write_str(&entries.collect::<Vec<_>>().join(", or "))
    }
}

impl Serialize for Numbers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [entry] = &self.0[..] else { return serializer.collect_seq(self.0.iter().cloned().map(Self::from)) };
        match (*entry.start(), *entry.end()) {
            (low, high) if low == high && i64::try_from(low).is_ok() => serializer.serialize_u64(low),
            (low, u64::MAX) => serializer.collect_str(&format_args!("{low}..")),
            (low, high) => serializer.collect_str(&format_args!("{low}..{high}")),
        }
    }
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumbersVisitor)
    }
}

struct NumbersVisitor;

impl<'de> Visitor<'de> for NumbersVisitor {
    type Value = Numbers;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number, a size such as \"2 MiB\", a range such as \"1..64\", or a list of those")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Numbers, E> {
        u64::try_from(number).map(Numbers::from).map_err(|_| E::custom(format!("{number} is negative")))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Numbers, E> {
        Ok(number.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Numbers, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Numbers, A::Error> {
        let mut entries = Vec::new();
        while let Some(Numbers(more)) = list.next_element()? {
            entries.extend(more);
        }
        Ok(Numbers(entries))
    }
}

/// Reads one number, which may have a unit.
pub fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    match &Numbers::deserialize(deserializer)?.0[..] {
        [entry] if entry.start() == entry.end() => Ok(Some(*entry.start())),
        _ => Err(de::Error::custom("expected one number, not a range or a list")),
    }
}

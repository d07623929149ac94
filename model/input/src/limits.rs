//! Checks values against their limits, and names the key of one that is outside them.

use crate::{Numbers, Time};
use std::ops::RangeInclusive;

#[derive(Debug, thiserror::Error)]
#[error("`{key}` {cause}")]
pub struct Invalid {
    pub key: String,
    cause: String,
}

pub type Checked = Result<(), Invalid>;

/// The path of the table being checked, with its final dot.
pub struct Table(pub String);

impl Table {
    pub fn invalid(&self, key: &str, cause: impl Into<String>) -> Invalid {
        Invalid { key: format!("{}{key}", self.0), cause: cause.into() }
    }

    pub fn require(&self, holds: bool, key: &str, cause: impl Into<String>) -> Checked {
        if holds { Ok(()) } else { Err(self.invalid(key, cause)) }
    }

    pub fn time(&self, key: &str, value: Time, most: Time) -> Checked {
        self.require(value <= most, key, format!("is {value}, but must be at most {most}"))
    }

    pub fn within(&self, key: &str, value: impl Into<Numbers>, limits: RangeInclusive<u64>) -> Checked {
        let value = value.into();
        self.require(!value.is_empty(), key, "is empty")?;
        let inside = limits.contains(&value.min()) && limits.contains(&value.max());
        self.require(inside, key, format!("is {value}, but must be {}", Numbers::from(limits)))
    }

    pub fn power_of_two(&self, key: &str, value: impl Into<Numbers>, limits: RangeInclusive<u64>) -> Checked {
        let value = value.into();
        self.within(key, value.clone(), limits)?;
        self.require(
            value.are_powers_of_two(),
            key,
            format!("is {value}, but must be a power of two or a list of them"),
        )
    }

    pub fn chance(&self, key: &str, value: f64, most: f64) -> Checked {
        self.require((0.0..=most).contains(&value), key, format!("is {value}, but must be a chance from 0 to {most}"))
    }

    pub fn priorities(&self, key: &str, list: &[u64]) -> Checked {
        list.iter().try_for_each(|&priority| self.within(key, priority, 0..=7))
    }

    pub fn list<'a, T>(&self, key: &str, items: &'a [T]) -> impl Iterator<Item = (Table, &'a T)> + use<'a, T> {
        let path = format!("{}{key}", self.0);
        items.iter().enumerate().map(move |(index, item)| (Table(format!("{path}[{index}].")), item))
    }
}

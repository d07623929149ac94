//! What a run must show, beyond passing every check.

use super::{Numbers, Sides, counters};
use crate::coverage::OPCODES;
use roce_input::{Checked, Table};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The values that counters must have at the end, by the counters' lower-case names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub a: BTreeMap<String, Numbers>,
    pub b: BTreeMap<String, Numbers>,
    /// The sum over both NICs.
    pub total: BTreeMap<String, Numbers>,
    pub frames: Vec<FrameBound>,
}

/// How many of the frames sent have these fields. One that is left out matches any value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FrameBound {
    pub from: Sides,
    pub opcode: Vec<String>,
    pub psn: Option<Numbers>,
    pub msn: Option<Numbers>,
    pub syndrome: Option<Numbers>,
    pub dma_length: Option<Numbers>,
    pub payload: Option<Numbers>,
    pub count: Numbers,
    /// The time from each such frame to the next.
    pub gap: Option<Numbers>,
}

impl FrameBound {
    /// Stands for an opcode, and matches a frame that pauses some priority.
    pub(crate) const PAUSE: &str = "pause";
}

impl Default for FrameBound {
    fn default() -> Self {
        let (opcode, psn, msn, syndrome, dma_length, payload, gap) = Default::default();
        Self { from: Sides::A, opcode, psn, msn, syndrome, dma_length, payload, count: (1..=u64::MAX).into(), gap }
    }
}

/// Each must be an opcode's name, or one of `others`.
pub(crate) fn check_opcodes(table: &Table, key: &str, opcodes: &[String], others: &[&str]) -> Checked {
    opcodes.iter().try_for_each(|name| {
        let known: Vec<_> = OPCODES.iter().chain(others).map(|name| name.to_ascii_lowercase()).collect();
        let cause = format!("holds `{name}`, which is none of {}", known.join(", "));
        table.require(known.contains(&name.to_ascii_lowercase()), key, cause)
    })
}

impl Expect {
    pub(crate) fn tables(&self) -> [(&'static str, Sides, &BTreeMap<String, Numbers>); 3] {
        [("a", Sides::A, &self.a), ("b", Sides::B, &self.b), ("total", Sides::Both, &self.total)]
    }

    pub(super) fn check(&self) -> Checked {
        let known: Vec<_> = counters().map(|(name, _)| name).collect();
        for (side, _, bounds) in self.tables() {
            let table = Table(format!("expect.{side}."));
            for (name, bound) in bounds {
                table.require(known.contains(name), name, format!("is no counter; they are {}", known.join(", ")))?;
                table.within(name, bound, 0..=u64::MAX)?;
            }
        }
        for (table, bound) in Table("expect.".into()).list("frames", &self.frames) {
            check_opcodes(&table, "opcode", &bound.opcode, &[FrameBound::PAUSE])?;
            let FrameBound { psn, msn, syndrome, dma_length, payload, gap, .. } = bound;
            let fields = [("psn", psn), ("msn", msn), ("syndrome", syndrome), ("dma_length", dma_length)];
            for (key, numbers) in fields.into_iter().chain([("payload", payload), ("gap", gap)]) {
                numbers.as_ref().map_or(Ok(()), |numbers| table.within(key, numbers, 0..=u64::MAX))?;
            }
            table.within("count", &bound.count, 0..=u64::MAX)?;
        }
        Ok(())
    }
}

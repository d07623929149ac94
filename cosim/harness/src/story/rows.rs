//! The model's and the RTL's values, side by side.

use crate::checker::excerpt;
use roce_layout::Field;
use roce_transport::Qp;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

const BYTES_IN_A_ROW: usize = 16;
/// Either side of the first byte that differs.
const ROWS_OF_BYTES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub model: String,
    pub rtl: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub differing: Row,
    /// The record that holds it, if any.
    pub neighbours: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextChange {
    pub cycle: u64,
    pub operation: String,
    /// Each field's value before, and its values after.
    pub fields: Vec<(String, Row)>,
}

impl ContextChange {
    pub(crate) fn new(cycle: u64, operation: String, contexts: &[Qp; 3]) -> Self {
        let [before, model, rtl] = contexts.each_ref().map(Qp::pack);
        let before = Row::of_contexts(&before, &before).into_iter().map(|row| row.model);
        Self { cycle, operation, fields: before.zip(Row::of_contexts(&model, &rtl)).collect() }
    }
}

fn hex(bytes: &[u8], range: &std::ops::Range<usize>, between: &str) -> String {
    Vec::from_iter(bytes.iter().take(range.end).skip(range.start).map(|byte| format!("{byte:02x}"))).join(between)
}

/// The end of a failure's message, after its subject.
impl Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "differs in {}\n  model  {}\n  RTL    {}", self.name, self.model, self.rtl)
    }
}

impl Row {
    pub(crate) fn new(name: impl Display, model: impl Display, rtl: impl Display) -> Self {
        Self { name: name.to_string(), model: model.to_string(), rtl: rtl.to_string() }
    }

    pub(crate) fn of_records(prefix: &str, fields: &[Field], model: &[u8], rtl: &[u8]) -> Vec<Self> {
        fields
            .iter()
            .map(|it| Self::new(format!("{prefix}{}", it.name), it.value_in(model), it.value_in(rtl)))
            .collect()
    }

    pub(crate) fn of_contexts(model: &[u8], rtl: &[u8]) -> Vec<Self> {
        Qp::parts()
            .flat_map(|(part, at, fields)| Self::of_records(&format!("{part}."), fields, &model[at..], &rtl[at..]))
            .collect()
    }

    /// The bytes around `offset`, each row named by its address.
    pub(crate) fn of_bytes(address: u64, model: &[u8], rtl: &[u8], offset: usize) -> Vec<Self> {
        let first = (offset / BYTES_IN_A_ROW).saturating_sub(ROWS_OF_BYTES) * BYTES_IN_A_ROW;
        let starts = (first..model.len().max(rtl.len())).step_by(BYTES_IN_A_ROW).take(2 * ROWS_OF_BYTES + 1);
        let row = |start: usize| {
            let [model, rtl] = [model, rtl].map(|bytes| hex(bytes, &(start..start + BYTES_IN_A_ROW), " "));
            Self::new(format!("bytes from {:#x}", address + start as u64), model, rtl)
        };
        starts.map(row).collect()
    }

    /// The model's field that holds the byte at `offset`, where two frames differ.
    pub(crate) fn of_frames_at(model: &[u8], rtl: &[u8], offset: usize) -> Self {
        let (field, range) = roce_wire::field_at(model, offset);
        if offset >= model.len().min(rtl.len()) {
            Self::new("its length", model.len(), rtl.len())
        } else if range.len() > 8 {
            let field = format!("{field}, from its byte {}", offset - range.start);
            Self::new(field, excerpt(model, offset), excerpt(rtl, offset))
        } else {
            Self::new(field, format!("0x{}", hex(model, &range, "")), format!("0x{}", hex(rtl, &range, "")))
        }
    }

    /// The RTL's frame is cut where the model's fields lie.
    pub(crate) fn of_frames(model: &[u8], rtl: &[u8]) -> Vec<Self> {
        let (mut rows, mut offset) = (vec![Self::new("its length", model.len(), rtl.len())], 0);
        while offset < model.len() {
            let (name, range) = roce_wire::field_at(model, offset);
            if range.len() > BYTES_IN_A_ROW {
                let (model, rtl) =
                    (&model[range.clone()], rtl.get(range.start..range.end.min(rtl.len())).unwrap_or_default());
                let same = std::iter::zip(model, rtl).position(|(model, rtl)| model != rtl).unwrap_or(0);
                rows.extend(
                    Self::of_bytes(0, model, rtl, same)
                        .into_iter()
                        .map(|row| Self { name: format!("{name}, {}", row.name), ..row }),
                );
            } else {
                rows.push(Self::new(
                    name,
                    format!("0x{}", hex(model, &range, "")),
                    format!("0x{}", hex(rtl, &range, "")),
                ));
            }
            offset = range.end;
        }
        rows
    }
}

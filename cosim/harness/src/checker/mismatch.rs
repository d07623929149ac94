//! A value on which the model and the RTL disagree.

use super::{Fault, fault};
use crate::Block;
use crate::story::{Comparison, Row};
use std::fmt::Display;

#[cold]
pub(super) fn mismatch(
    block: Block,
    subject: impl Display,
    field: &str,
    model: impl Display,
    rtl: impl Display,
) -> Box<Fault> {
    let differing = Row::new(field, model, rtl);
    let mut fault = fault(block, format_args!("{subject} {differing}"));
    fault.comparison = Some(Comparison { differing, neighbours: Vec::new() });
    fault
}

impl Fault {
    /// Adds the whole record that the value is part of.
    #[cold]
    pub(super) fn among(mut self: Box<Self>, neighbours: Vec<Row>) -> Box<Self> {
        self.comparison = self.comparison.take().map(|comparison| Comparison { neighbours, ..comparison });
        self
    }
}

//! Turns a broken rule into a verdict.

use crate::observer::Verdict;
use crate::{Block, Failure};

pub(crate) fn failure(cycle: u64, block: Block, message: impl ToString) -> Box<Failure> {
    Box::new(Failure { cycle, block, message: message.to_string() })
}

#[inline]
pub(crate) fn ensure(holds: bool, cycle: u64, block: Block, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(failure(cycle, block, message())) }
}

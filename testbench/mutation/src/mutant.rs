//! One fault: where it is, what it changes, and its patch.

use crate::{Operator, Source};
use sha2::{Digest, Sha256};
use std::ops::{Range, RangeInclusive};

/// The code around a change that is chosen at run time, as a whole, between its two forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Host {
    pub start: usize,
    pub end: usize,
    pub role: Role,
}

/// From the outside in, when hosts have the same extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Statement,
    /// Only its truth matters, so the change may alter its width.
    Condition,
    /// Both forms have the same width and sign, which the choice between them therefore has too.
    Value,
}

#[derive(Clone)]
pub struct Mutant<'a> {
    /// A hash of the file's name, the statement's words and the change, so it outlasts edits elsewhere.
    pub id: String,
    pub source: &'a Source,
    pub line: usize,
    pub operator: Operator,
    pub(crate) replaced: Range<usize>,
    pub(crate) replacement: String,
    pub(crate) host: Host,
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..5])
}

impl Mutant<'_> {
    /// Such as `a && b -> a || b`.
    pub fn change(&self) -> String {
        format!("{} -> {}", one_line(&self.source.code[self.replaced.clone()]), one_line(&self.replacement))
    }

    /// Its place in the random order that `seed` gives, which does not depend on the other mutants.
    pub fn rank(&self, seed: u64) -> impl Ord + use<> {
        hash(&format!("{seed} {}", self.id))
    }

    /// The lines that `instrument` changes for it.
    pub fn instrumented_lines(&self) -> RangeInclusive<usize> {
        self.source.line(self.host.start)..=self.source.line(self.host.end)
    }

    /// Its file, with the fault.
    pub fn applied(&self) -> Vec<u8> {
        let bytes = &self.source.bytes;
        [&bytes[..self.replaced.start], self.replacement.as_bytes(), &bytes[self.replaced.end..]].concat()
    }

    /// A unified diff for `patch -p1`.
    pub fn patch(&self) -> Vec<u8> {
        let diff = diffy::create_patch_bytes(&self.source.bytes, &self.applied()).to_bytes();
        let hunks = diff.splitn(3, |&byte| byte == b'\n').last().unwrap_or_default();
        // The tabs let a name hold spaces.
        [format!("--- a/{0}\t\n+++ b/{0}\t\n", self.source.name).as_bytes(), hunks].concat()
    }
}

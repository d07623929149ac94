//! Puts many mutants into one copy of a design, each behind a switch that a plusarg turns on.

use crate::mutant::{Host, Role, one_line};
use crate::{Mutant, Source};
use std::cmp::Reverse;
use std::ops::Range;
use std::ptr;

const PACKAGE: &str = "cosim_mutants";

impl Mutant<'_> {
    /// The variable that is set while this mutant is on.
    pub fn switch(&self) -> String {
        format!("mutant_{}", self.id)
    }

    pub fn plusarg(&self) -> String {
        format!("+{}", self.switch())
    }
}

/// The package that declares the switches, to be compiled first. It refers to each of them once.
/// They are imported into the compilation unit, since plain Verilog cannot name a package.
pub fn switches(mutants: &[&Mutant]) -> String {
    let declare = |mutant: &&Mutant| format!("  bit {0} = $test$plusargs(\"{0}\") != 0;\n", mutant.switch());
    format!("package {PACKAGE};\n{}endpackage\nimport {PACKAGE}::*;\n", mutants.iter().map(declare).collect::<String>())
}

/// The text of `source` with those of `mutants` that belong to it. Every line keeps its number.
pub fn instrument(source: &Source, mutants: &[&Mutant]) -> Vec<u8> {
    let mut mutants: Vec<_> = mutants.iter().copied().filter(|mutant| ptr::eq(mutant.source, source)).collect();
    mutants.sort_by_key(|Mutant { host, .. }| (host.start, Reverse(host.end), host.role));
    let mut text = Vec::new();
    copy(source, 0..source.bytes.len(), &mutants, &mut text);
    text
}

/// `mutants` lie within `range`, each ahead of those within its host.
fn copy(source: &Source, mut range: Range<usize>, mut mutants: &[&Mutant], text: &mut Vec<u8>) {
    while let [mutant, later @ ..] = mutants {
        let Host { start, end, role } = mutant.host;
        let (inner, rest) = later.split_at(later.iter().take_while(|other| other.host.start < end).count());
        let (before, after) = (&source.code[start..mutant.replaced.start], &source.code[mutant.replaced.end..end]);
        let faulty = one_line(&format!("{before}{}{after}", mutant.replacement));
        let switch = mutant.switch();
        // The spaces end escaped identifiers.
        let (open, close) = match role {
            Role::Statement => (format!("begin if ({switch}) begin {faulty} end else begin "), " end end "),
            Role::Condition => (format!("({switch} ? |({faulty} ) : |("), " ))"),
            Role::Value => (format!("({switch} ? ({faulty} ) : ("), " ))"),
        };
        text.extend([&source.bytes[range.start..start], open.as_bytes()].concat());
        copy(source, start..end, inner, text);
        text.extend(close.as_bytes());
        (range.start, mutants) = (end, rest);
    }
    text.extend(&source.bytes[range]);
}

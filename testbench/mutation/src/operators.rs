//! The kinds of fault, and what takes an operator's place.

use serde::Serialize;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Logical,
    Bitwise,
    Arithmetic,
    Shift,
    Comparison,
    DroppedNegation,
    NegatedCondition,
    StuckCondition,
    SwappedArms,
    Constant,
    DroppedAssignment,
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What may replace a binary, reduction or assignment operator. Each gives a result of the same width and sign.
pub fn swaps(symbol: &str) -> impl Iterator<Item = (Operator, &'static str)> {
    use Operator::*;
    let (operator, symbols): (_, &[_]) = match symbol {
        "&&" => (Logical, &["||"]),
        "||" => (Logical, &["&&"]),
        "&" | "^" => (Bitwise, &["|"]),
        "|" => (Bitwise, &["&"]),
        "~&" => (Bitwise, &["~|"]),
        "~|" => (Bitwise, &["~&"]),
        "~^" | "^~" => (Bitwise, &["^"]),
        "&=" | "^=" => (Bitwise, &["|="]),
        "|=" => (Bitwise, &["&="]),
        "+" => (Arithmetic, &["-"]),
        "-" | "*" => (Arithmetic, &["+"]),
        "/" => (Arithmetic, &["*"]),
        "%" => (Arithmetic, &["/"]),
        "+=" => (Arithmetic, &["-="]),
        "-=" | "*=" => (Arithmetic, &["+="]),
        "++" => (Arithmetic, &["--"]),
        "--" => (Arithmetic, &["++"]),
        "<<" | "<<<" => (Shift, &[">>"]),
        ">>" | ">>>" => (Shift, &["<<"]),
        "<<=" | "<<<=" => (Shift, &[">>="]),
        ">>=" | ">>>=" => (Shift, &["<<="]),
        "==" => (Comparison, &["!="]),
        "!=" => (Comparison, &["=="]),
        "===" => (Comparison, &["!=="]),
        "!==" => (Comparison, &["==="]),
        "==?" => (Comparison, &["!=?"]),
        "!=?" => (Comparison, &["==?"]),
        "<" => (Comparison, &["<=", ">="]),
        "<=" => (Comparison, &["<", ">"]),
        ">" => (Comparison, &[">=", "<="]),
        ">=" => (Comparison, &[">", "<"]),
        _ => (Logical, &[]),
    };
    symbols.iter().map(move |&symbol| (operator, symbol))
}

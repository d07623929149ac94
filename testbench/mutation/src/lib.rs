//! Finds small faults to put into SystemVerilog, and makes them selectable at run time. It knows no design.
//!
//! ```
//! use roce_mutation::{Source, find};
//!
//! let text = "module gate (input a, b, output y); assign y = a & b; endmodule";
//! let sources = [Source::parse("gate.sv", text.into())];
//! let changes: Vec<_> = find(&sources).iter().map(|mutant| mutant.change()).collect();
//! assert_eq!(changes, ["a & b -> 1'sb0", "a & b -> a | b"]);
//! ```

mod constants;
mod instrument;
mod mutant;
mod names;
mod operators;
mod places;
mod source;
mod syntax;

pub use instrument::{instrument, switches};
pub use mutant::Mutant;
pub use operators::Operator;
pub use places::find;
pub use source::Source;

//! Strategies that generate, vary and shrink whole scenarios. `docs/fuzzing.md` is the manual.

mod campaign;
mod document;
mod patience;
mod settle;
mod shrink;
pub mod strategy;
pub mod trials;

pub use campaign::Campaign;
pub use document::to_toml;
pub use settle::settle;
pub use shrink::{Shrinking, operations, retries, simpler};

/// Any scenario that a correct NIC passes. A failing one shrinks.
pub fn scenarios() -> Shrinking<impl proptest::strategy::Strategy<Value = roce_harness::Scenario>> {
    Shrinking(strategy::scenario())
}

type Random = rand_xoshiro::Xoshiro256PlusPlus;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/fuzzing.md")]
struct FuzzingManual;

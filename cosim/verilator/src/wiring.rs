//! How a design whose ports are not those that a bench expects is connected to it.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Values are little-endian bytes, cut or filled with zeros to fit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wiring {
    /// The design's port for each name that the bench uses.
    pub aliases: BTreeMap<String, String>,
    /// For those that the design lacks. What is driven onto one goes nowhere.
    pub stand_ins: BTreeMap<String, StandIn>,
    /// These replace `clk_i` and `rst_ni`. Each reset comes with the level that asserts it.
    pub clocks: Vec<String>,
    pub resets: Vec<(String, bool)>,
    /// The values that inputs start with.
    pub ties: Vec<(String, Vec<u8>)>,
    /// For parameters that the top module lacks.
    pub parameters: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandIn {
    pub width: usize,
    pub value: u64,
}

/// A port of a top module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub name: String,
    pub width: usize,
    pub is_input: bool,
}

/// What the RTL gave to the DPI function `cosim_record(int probe, int width, longint value)`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub probe: u32,
    pub width: u32,
    pub value: u64,
}

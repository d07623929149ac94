//! Builds, caches, loads and drives Verilator simulations.

//! The NIC's SystemVerilog sources, embedded.

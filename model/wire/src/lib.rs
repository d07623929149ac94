//! RoCE headers, ICRC, frames and capture files.

mod psn;

pub use psn::Psn;

//! Builds, caches, loads and drives Verilator simulations.
//!
//! ```no_run
//! use roce_verilator::{Design, Library, Toolchain};
//!
//! let design = Design { root: "rtl".into(), top: "counter".into(), params: [("WIDTH".into(), 8)].into(), waves: None };
//! let library = Library::load(&Toolchain::find()?.build(&design)?)?;
//! let mut sim = library.instantiate(1);
//! let (enable, count) = (sim.port("enable_i")?, sim.port("count_o")?);
//! sim.set(enable, 1);
//! sim.cycle()?;
//! println!("{}", sim.get(count));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod cache;
mod coverage;
mod design;
mod error;
mod file_list;
mod interface;
mod library;
mod lone_top;
mod sim;
mod source;
mod tape;
mod toolchain;
mod wiring;

pub use build::arguments_for;
pub use coverage::{CodeCoverage, Point, PointKind};
pub use design::{Design, Tracing};
pub use error::{Error, RtlStopped};
pub use file_list::FileList;
pub use library::Library;
pub use sim::{CYCLE_NS, Port, Sim};
pub use source::Source;
pub use tape::{Shelf, Tape};
pub use toolchain::{Toolchain, home};
pub use wiring::{Declaration, Record, StandIn, Wiring};

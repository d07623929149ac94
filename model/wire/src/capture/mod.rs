//! Capture files: reads pcap and pcapng, and writes pcapng.

mod link_layer;
mod reader;
mod writer;

use std::path::{Path, PathBuf};

pub use reader::{CaptureReader, CapturedFrame};
pub use writer::CaptureWriter;

/// The path that reads it.
pub const STANDARD_INPUT: &str = "-";

/// A capture file that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct CaptureError {
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("the file is empty; expected a pcap or pcapng capture")]
    Empty,
    #[error("not a capture: it starts with \"{}\"; expected pcap or pcapng", .0.escape_ascii())]
    NotCapture(Vec<u8>),
    #[error("the capture holds no whole frame")]
    NoWholeFrame,
    #[error("the capture holds no whole frame: its snap length cut every one short")]
    AllSnapped,
    #[error("frame {frame} has link type {name} ({code}); only Ethernet, Linux cooked and raw IP can be read")]
    LinkType { frame: u64, name: String, code: u32 },
    #[error("the capture is damaged at frame {frame}: {detail}")]
    Damaged { frame: u64, detail: String },
}

impl Cause {
    pub fn at(self, path: &Path) -> CaptureError {
        CaptureError { path: path.to_owned(), cause: self }
    }
}

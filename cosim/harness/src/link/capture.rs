//! Writes both directions of the link to one file, in the order in which frames started.

use roce_wire::capture::{CaptureError, CaptureWriter};
use std::collections::VecDeque;
use std::path::Path;

pub(super) struct Capture {
    writer: CaptureWriter,
    cycle_ns: f64,
    /// A frame is known only once it ends, so later ones wait here for it. Each has its starting cycle.
    waiting: VecDeque<(u64, Vec<u8>)>,
}

impl Capture {
    pub fn create(path: &Path, cycle_ns: f64) -> Result<Self, CaptureError> {
        Ok(Self { writer: CaptureWriter::create(path)?, cycle_ns, waiting: VecDeque::new() })
    }

    pub fn record(&mut self, started: u64, frame: &[u8]) {
        let place = self.waiting.partition_point(|&(other, _)| other <= started);
        self.waiting.insert(place, (started, frame.to_vec()));
    }

    pub fn write_before(&mut self, cycle: u64) -> Result<(), CaptureError> {
        let count = self.waiting.partition_point(|&(started, _)| started < cycle);
        self.waiting
            .drain(..count)
            .try_for_each(|(started, frame)| self.writer.write((started as f64 * self.cycle_ns).round() as u64, &frame))
    }

    pub fn finish(mut self) -> Result<(), CaptureError> {
        self.write_before(u64::MAX)?;
        self.writer.finish()
    }
}

//! Samples of a run over time. The step doubles as it goes on, so there are never many.

use crate::results::{Sample, micros};
use roce_input::Time;

const MOST_SAMPLES: usize = 160;

pub(crate) struct Timeline {
    pub step: u64,
    pub samples: Vec<Sample>,
    /// The totals at the last sample.
    delivered: Vec<u64>,
    pause_frames: u64,
}

impl Timeline {
    pub fn new(workloads: usize) -> Self {
        Self { step: Time::micros(2).0, samples: Vec::new(), delivered: vec![0; workloads], pause_frames: 0 }
    }

    /// `delivered` and `pause_frames` are totals so far.
    pub fn add(
        &mut self,
        now: u64,
        delivered: Vec<u64>,
        pause_frames: u64,
        (peak_queue_bytes, links_held): (u64, usize),
    ) {
        self.samples.push(Sample {
            end_us: micros(now),
            delivered_bytes: delivered.iter().zip(&self.delivered).map(|(total, before)| total - before).collect(),
            peak_queue_bytes,
            pause_frames: pause_frames - self.pause_frames,
            links_held,
        });
        (self.delivered, self.pause_frames) = (delivered, pause_frames);
        if self.samples.len() == MOST_SAMPLES {
            self.samples = self.samples.as_chunks().0.iter().map(merge).collect();
            self.step *= 2;
        }
    }
}

fn merge([first, second]: &[Sample; 2]) -> Sample {
    Sample {
        delivered_bytes: first
            .delivered_bytes
            .iter()
            .zip(&second.delivered_bytes)
            .map(|(one, other)| one + other)
            .collect(),
        peak_queue_bytes: first.peak_queue_bytes.max(second.peak_queue_bytes),
        pause_frames: first.pause_frames + second.pause_frames,
        ..*second
    }
}

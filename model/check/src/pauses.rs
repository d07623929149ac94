//! How long each sender of pause frames held each priority.

use crate::Pause;
use roce_wire::parse_pause;
use std::collections::BTreeMap;

const QUANTUM_BITS: f64 = 512.0;

pub(crate) struct Pauses {
    quantum_ns: f64,
    /// By sender and priority, each with the start and the end of its latest pause.
    all: BTreeMap<(u64, usize), (Pause, u64, u64)>,
}

impl Pauses {
    pub fn new(link_gbps: f64) -> Self {
        Self { quantum_ns: QUANTUM_BITS / link_gbps, all: BTreeMap::new() }
    }

    pub fn add(&mut self, frame: &[u8], time: u64) {
        let Some(quanta) = parse_pause(frame) else { return };
        let mac = frame[6..12].iter().fold(0, |mac, &byte| mac << 8 | u64::from(byte));
        for (priority, quanta) in (0..).zip(quanta).filter_map(|(priority, quanta)| Some((priority, quanta?))) {
            let (pause, start, end) = self.all.entry((mac, priority)).or_default();
            // A new value replaces what is left of the old.
            pause.pause_ns += time.clamp(*start, *end) - *start;
            pause.frames += 1;
            (*start, *end) = (time, time.saturating_add((f64::from(quanta) * self.quantum_ns) as u64));
        }
    }

    pub fn finish(self) -> Vec<Pause> {
        let finish = |((mac, priority), (pause, start, end)): ((u64, usize), (Pause, u64, u64))| {
            let sender = Vec::from_iter(mac.to_be_bytes()[2..].iter().map(|byte| format!("{byte:02x}"))).join(":");
            Pause { sender, mac, priority, pause_ns: pause.pause_ns + (end - start), ..pause }
        };
        self.all.into_iter().map(finish).collect()
    }
}

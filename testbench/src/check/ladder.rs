//! Chooses the frames of a capture to draw, in one pass.

use super::Verdict;
use crate::pages::{Ladder, Rung, render};
use anyhow::Result;
use minijinja::context;
use minijinja::value::Serde;
use roce_wire::capture::CapturedFrame;
use roce_wire::{Address, Packet, describe};
use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

const USUAL: usize = 200;
const MOST: usize = 5000;
const BEFORE_A_VIOLATION: usize = 12;

pub struct Rungs<'a> {
    frames: Option<Range<u64>>,
    qps: &'a [u64],
    start: Option<Duration>,
    first: Vec<CapturedFrame>,
    /// The latest, until there is a violation, and then those that follow it too.
    around: VecDeque<CapturedFrame>,
}

/// A frame that the snap length cut gets zeros for the rest.
fn whole(frame: &CapturedFrame) -> Vec<u8> {
    let mut bytes = frame.bytes.clone();
    bytes.resize(frame.wire_length.clamp(bytes.len(), bytes.len().max(1 << 14)), 0);
    bytes
}

impl<'a> Rungs<'a> {
    pub fn new(frames: Option<Range<u64>>, qps: &'a [u64]) -> Self {
        Self { frames, qps, start: None, first: Vec::new(), around: VecDeque::new() }
    }

    pub fn add(&mut self, frame: &CapturedFrame, has_violation: bool) {
        self.start.get_or_insert(frame.timestamp);
        if self.frames.as_ref().is_some_and(|frames| !frames.contains(&frame.number)) || self.around.len() == USUAL {
            return;
        }
        let bytes = whole(frame);
        let Ok(packet) = Packet::locate(&bytes) else { return };
        if !self.qps.is_empty() && !self.qps.contains(&packet.base_headers().dest_qp.into()) {
            return;
        }
        let frame = CapturedFrame { bytes, ..*frame };
        if self.first.len() < if self.frames.is_some() { MOST } else { USUAL } {
            self.first.push(frame.clone());
        }
        if self.frames.is_none() {
            if !has_violation && self.around.len() == BEFORE_A_VIOLATION {
                self.around.pop_front();
            }
            self.around.push_back(frame);
        }
    }

    pub fn page(self, capture: &Path, verdict: &Verdict) -> Result<String> {
        let violations = &verdict.findings.violations;
        let frames = if violations.is_empty() || self.frames.is_some() { self.first } else { self.around.into() };
        let rung = |frame: CapturedFrame| {
            let (packet, (name, detail)) = (Packet::locate(&frame.bytes).ok()?, describe(&frame.bytes));
            let (route, headers) = (packet.route(), packet.base_headers());
            let fault = violations.binary_search_by_key(&frame.number, |it| it.frame).ok().map(|at| &violations[at]);
            Some(Rung {
                frame: frame.number,
                time: format!(
                    "{:.3} µs",
                    (frame.timestamp.as_nanos() as i128 - self.start?.as_nanos() as i128) as f64 / 1e3
                ),
                from: Address(route.source_ip).to_string(),
                to: Address(route.dest_ip).to_string(),
                name: name.to_owned(),
                qpn: Some(headers.dest_qp),
                psn: Some(headers.psn.get()),
                detail,
                fault: fault.map(|it| format!("{}: {}", it.rule, it.message)),
            })
        };
        let ladder = Ladder::new(&[], frames.into_iter().filter_map(rung));
        let context =
            context! { capture => capture.display().to_string(), text => verdict.to_string(), ladder => Serde(ladder) };
        render(include_str!("page.html"), context)
    }
}

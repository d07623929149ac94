//! Drains send queues and re-creates connections in mid-traffic, and takes the events that follow.

use super::Workload;
use crate::scenario::{Meddling, SIDE_NAMES};
use crate::scoreboard::Hosts;
use rand::RngExt;
use roce_layout::{Event, QpState};
use roce_nic::driver::QpAttributes;
use roce_wire::Psn;
use std::cmp::Reverse;
use std::error::Error;

/// The longest time from a batch to the step that follows it.
const LONGEST_DELAY: u64 = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Drain,
    Recreate,
    Meddle(Meddling),
    Resume,
}

impl Workload<'_> {
    pub(super) fn plan(&mut self, now: u64, stream: usize, step: Step) {
        self.steps.push(Reverse((now + self.rng.random_range(0..=LONGEST_DELAY) * self.stretch, stream, step)));
    }

    /// Decides what follows the batch that `stream` has just posted.
    pub(super) fn plan_step(&mut self, now: u64, stream: usize) {
        let group = self.group_of(stream).config;
        for (chance, step) in [(group.drain, Step::Drain), (group.recreate, Step::Recreate)] {
            if chance > 0.0 && self.rng.random_bool(chance) {
                self.plan(now, stream, step);
            }
        }
    }

    /// Call it with the completion queues polled, since RESET_DONE lets a new QP take the slot.
    pub(super) fn step_lifecycles(&mut self, now: u64, hosts: &mut Hosts) -> Result<(), Box<dyn Error>> {
        for side in 0..2 {
            while let Some((qpn, event)) =
                hosts[side].poll_event().map_err(|error| format!("{}'s {error}", SIDE_NAMES[side]))?
            {
                let stream = self.scoreboard.event(side, qpn, event)?;
                self.last_progress = now;
                match event {
                    Event::SendCqErr | Event::ReceiveCqErr => self.give_up(stream, hosts)?,
                    _ if self.scoreboard.stream(stream).is_unruly() => {}
                    Event::SqDrained => hosts[side].modify_qp(qpn, QpState::Rts)?,
                    Event::ResetDone if !self.awaits_event(stream) => self.recreate(now, stream, hosts)?,
                    _ => {}
                }
            }
        }
        while let Some(&Reverse((due, stream, step))) = self.steps.peek()
            && due <= now
        {
            self.steps.pop();
            let (streams, state, event) = match step {
                _ if self.awaits_event(stream) || self.scoreboard.stream(stream).is_closing => continue,
                Step::Meddle(step) => {
                    self.meddle(now, stream, step, hosts)?;
                    continue;
                }
                Step::Resume => {
                    hosts[stream % 2].modify_qp(self.scoreboard.stream(stream).qpn, QpState::Rts)?;
                    continue;
                }
                Step::Recreate => (&[stream, stream ^ 1][..], QpState::Reset, Event::ResetDone),
                Step::Drain => (&[stream][..], QpState::Sqd, Event::SqDrained),
            };
            for &stream in streams {
                hosts[stream % 2].modify_qp(self.scoreboard.stream(stream).qpn, state)?;
                self.scoreboard.await_event(stream, event);
            }
            self.last_progress = now;
        }
        Ok(())
    }

    /// Whether either QP of the connection does.
    fn awaits_event(&self, stream: usize) -> bool {
        [stream, stream ^ 1].into_iter().any(|stream| self.scoreboard.stream(stream).awaited_event.is_some())
    }

    /// The new PSNs are random, so that packets of the old connection do not fit the new one.
    fn recreate(&mut self, now: u64, stream: usize, hosts: &mut Hosts) -> Result<(), Box<dyn Error>> {
        let psns = [(); 2].map(|()| Psn::wrapping(self.rng.random()));
        for stream in [stream, stream ^ 1] {
            let side = stream % 2;
            self.scoreboard.restart(stream, hosts)?;
            let (send_psn, expected_psn) = (psns[side], psns[1 - side]);
            hosts[side].create_qp(&QpAttributes { send_psn, expected_psn, ..self.attributes[stream] })?;
            self.schedule(now, stream);
        }
        Ok(())
    }
}

//! Between the NIC and the guest: it records every frame, judges it as `check` does, and does what a case asks to it.

use crate::{Side, Tally};
use roce_check::{Findings, Judge, Options};
use roce_verilator::CYCLE_NS;
use roce_wire::capture::{CaptureError, CaptureWriter};
use roce_wire::{Packet, describe, mend_checksums};
use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Drop,
    Duplicate,
    /// It waits for the sender's next frame, or until the cable falls quiet.
    Reorder,
    /// A bit of its payload changes, and its ICRC is made right again. Only the comparison of memory can tell.
    Forge,
}

/// Happens once, to the `nth` RoCE frame, from 0, whose name starts with `name`.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub from: Side,
    pub name: &'static str,
    pub nth: usize,
    pub action: Action,
}

pub(crate) struct Cable {
    /// Each counts down.
    pub faults: Vec<Fault>,
    /// By sender.
    pub in_flight: [VecDeque<Vec<u8>>; 2],
    held: [Option<Vec<u8>>; 2],
    pub tally: Tally,
    pub rnr_naks: u64,
    judge: Judge,
    capture: Option<CaptureWriter>,
}

impl Cable {
    pub fn new(faults: Vec<Fault>, capture: Option<&Path>) -> Result<Self, CaptureError> {
        let (in_flight, held, tally) = Default::default();
        let (judge, capture) = (Judge::new(Options::default()), capture.map(CaptureWriter::create).transpose()?);
        Ok(Self { faults, in_flight, held, tally, rnr_naks: 0, judge, capture })
    }

    pub fn carry(&mut self, from: Side, cycle: u64, mut frame: Vec<u8>) -> Result<(), CaptureError> {
        self.judge.add(&frame, Duration::from_nanos(cycle * CYCLE_NS));
        let (is_roce, (name, _)) = (Packet::locate(&frame).is_ok(), describe(&frame));
        let is_due = |fault: &mut Fault| {
            let counts = is_roce && fault.from == from && name.starts_with(fault.name);
            counts && fault.nth.checked_sub(1).map(|left| fault.nth = left).is_none()
        };
        let action = Vec::from_iter(self.faults.extract_if(.., is_due)).first().map(|fault| fault.action);
        if let Some(capture) = &mut self.capture {
            capture.write_commented(
                cycle * CYCLE_NS,
                &frame,
                action.map(|it| format!("The cable: {it:?}")).as_deref(),
            )?;
        }
        *(if from == Side::Nic { &mut self.tally.from_nic } else { &mut self.tally.from_linux }) += u64::from(is_roce);
        self.tally.faults += u64::from(action.is_some());
        self.rnr_naks += u64::from(name == "RNR_NAK");

        let (lane, held) = (&mut self.in_flight[from as usize], &mut self.held[from as usize]);
        match action {
            Some(Action::Drop) => return Ok(()),
            Some(Action::Reorder) if held.is_none() => {
                *held = Some(frame);
                return Ok(());
            }
            Some(Action::Duplicate) => lane.push_back(frame.clone()),
            Some(Action::Forge) => {
                if let Ok(start) = Packet::locate(&frame).map(|packet| packet.headers_end()) {
                    frame[start] ^= 1;
                    _ = mend_checksums(&mut frame);
                }
            }
            _ => {}
        }
        lane.push_back(frame);
        lane.extend(held.take_if(|_| is_roce));
        Ok(())
    }

    pub fn release(&mut self) {
        std::iter::zip(&mut self.in_flight, &mut self.held).for_each(|(lane, held)| lane.extend(held.take()));
    }

    pub fn finish(self) -> Result<(Tally, Findings), CaptureError> {
        self.capture.map_or(Ok(()), CaptureWriter::finish)?;
        let findings = self.judge.finish();
        let resent = findings.connections.iter().map(|connection| connection.retransmissions).sum();
        Ok((Tally { resent, ..self.tally }, findings))
    }
}

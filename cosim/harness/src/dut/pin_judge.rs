//! Judges a NIC by the frames on its pins: with the rules of `check`, and by whether it obeys pause.

use super::Dut;
use super::frames::FrameLog;
use crate::checker::{Evidence, Log};
use crate::node::{NodeConfig, Referee};
use crate::observer::{Observer, SideObserver, Verdict};
use crate::story::Event;
use crate::{Block, Report};
use roce_check::{Judge, Options, Rule, Violation};
use roce_layout::Settings;
use roce_nic::side::MAX_FRAME_BYTES;
use roce_nic::{flow_control, parser};
use roce_verilator::CYCLE_NS;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// Beside those of `check`.
pub(super) const OWN_RULES: [&str; 3] = [PAUSE, NEEDLESS_RESEND, MESSAGE];
const PAUSE: &str = "pause";
pub(super) const NEEDLESS_RESEND: &str = "needless_resend";
pub(super) const MESSAGE: &str = "message";
/// Host round trips without a sign of life, after which a NIC is taken to be idle.
const IDLE_TRIPS: u64 = 16;

#[derive(Clone, Copy, Default)]
struct Paused {
    until: u64,
    /// In cycles in which the MAC was ready. The frame under way when the pause came puts it off.
    binds_from: u64,
    awaits_frame: bool,
}

pub struct PinJudge {
    pub(super) frames: FrameLog,
    judge: Judge,
    settings: Settings,
    bus_bytes: usize,
    pause_response: u64,
    /// How often each rule that has a waiver was broken.
    waived: BTreeMap<String, u64>,
    /// A gap in its PSNs is the NIC's own fault.
    pub(super) sees_all: bool,
    follows_waived: bool,
    /// Frames from the side stream, which may be anything.
    side_frames: VecDeque<Vec<u8>>,
    paused: [Paused; 8],
    /// The priorities that were paused when the frame under way started.
    forbidden: Option<[bool; 8]>,
    cycle: u64,
    ready_cycles: u64,
    active_at: u64,
    idle_cycles: u64,
    report: Report,
}

impl PinJudge {
    /// `settings` say which pauses the NIC must obey, and how long they last.
    pub(super) fn new(dut: &Dut, settings: Settings, bus_bytes: usize) -> Self {
        Self {
            frames: FrameLog::default(),
            judge: Judge::new(Options::default()),
            settings,
            bus_bytes,
            pause_response: dut.features.pause_response,
            waived: dut.waiver.iter().map(|waiver| (waiver.rule.clone(), 0)).collect(),
            sees_all: true,
            follows_waived: false,
            side_frames: VecDeque::new(),
            paused: Default::default(),
            forbidden: None,
            cycle: 0,
            ready_cycles: 0,
            active_at: 0,
            idle_cycles: 0,
            report: Report::default(),
        }
    }

    /// Counts a violation of the rule if it has a waiver.
    pub(super) fn waives(&mut self, rule: &str) -> bool {
        self.waived.get_mut(rule).map(|count| *count += 1).is_some()
    }

    /// The latest frame breaks a rule.
    pub(super) fn breaks(&mut self, rule: &str, block: Block, message: impl std::fmt::Display) -> Verdict {
        if self.waives(rule) {
            return Ok(());
        }
        let frame = self.frames.count;
        Err(self.frames.blame((self.cycle, block), Some(frame), format!("frame {frame}: {rule}: {message}"), None))
    }

    fn add(&mut self, event: Event, frame: &[u8], is_complete: bool) -> Option<Violation> {
        let number = self.frames.add(event, frame, self.cycle);
        self.active_at = self.cycle;
        self.judge.set_complete(is_complete);
        self.judge.add(frame, Duration::from_nanos(self.cycle * CYCLE_NS));
        self.judge.take_violations().into_iter().find(|violation| violation.frame == number as u64)
    }

    fn is_active(&mut self) -> Verdict {
        self.active_at = self.cycle;
        Ok(())
    }
}

impl Observer for PinJudge {
    fn begin_cycle(&mut self, cycle: u64, tx_ready: bool) -> Verdict {
        (self.cycle, self.ready_cycles) = (cycle, self.ready_cycles + u64::from(tx_ready));
        Ok(())
    }

    fn frame_arriving(&mut self, frame: &[u8], mac_error: bool) -> Verdict {
        self.add(Event::Received, frame, false);
        let beats = frame.len().div_ceil(self.bus_bytes) as u64;
        for (priority, cycles) in flow_control::pauses(frame, &self.settings).filter(|_| !mac_error) {
            let paused = &mut self.paused[priority];
            if paused.until <= self.cycle + beats {
                paused.binds_from = self.ready_cycles + beats + self.pause_response;
                paused.awaits_frame = self.forbidden.is_some();
            }
            paused.until = self.cycle + cycles;
            self.report.checked.flow_control += 1;
        }
        Ok(())
    }

    fn frame_started(&mut self) -> Verdict {
        self.forbidden = Some(self.paused.map(|it| self.cycle < it.until && self.ready_cycles > it.binds_from));
        self.is_active()
    }

    fn frame_sent(&mut self, frame: &[u8]) -> Verdict {
        for paused in self.paused.iter_mut().filter(|paused| paused.awaits_frame) {
            paused.binds_from = paused.binds_from.max(self.ready_cycles + self.pause_response);
            paused.awaits_frame = false;
        }
        if self.side_frames.pop_front_if(|side| frame.starts_with(side)).is_some() {
            self.forbidden = None;
            self.frames.add(Event::Sent, frame, self.cycle);
            self.judge.add(&[], Duration::ZERO);
            return Ok(());
        }
        // A frame that broke a rule is not remembered, so the next may seem to skip it.
        let is_complete = self.sees_all && !self.follows_waived;
        let (violation, parsed) =
            (self.add(Event::Sent, frame, is_complete), parser::parse(frame, false, &self.settings));
        let is_request = parsed.is_roce && !roce_wire::opcode::is_response(parsed.opcode);
        self.follows_waived = violation.is_some() || (self.follows_waived && !is_request);
        self.report.checked.wire += 1;
        self.report.checked.icrc += u64::from(parsed.is_roce);
        if let Some(Violation { rule, message, .. }) = violation {
            self.breaks(&rule.to_string(), if rule == Rule::Icrc { Block::Icrc } else { Block::Wire }, message)?;
        }
        let priority = self.settings.frame_priority(&parsed);
        if self.forbidden.take().is_some_and(|forbidden| forbidden[priority]) && parsed.is_roce {
            let (until, response) = (self.paused[priority].until, self.pause_response);
            let message = format!(
                "it starts while priority {priority} is paused until cycle {until}, and later than the {response} \
                 cycles of `features.pause_response`"
            );
            self.breaks(PAUSE, Block::FlowControl, message)?;
        }
        Ok(())
    }

    fn register_written(&mut self, _: u16, _: u32) -> Verdict {
        self.is_active()
    }

    fn read_issued(&mut self, _: u8, _: u64, _: usize) -> Verdict {
        self.is_active()
    }

    fn write_issued(&mut self, _: u8, _: u64, _: &[u8]) -> Verdict {
        self.is_active()
    }
}

impl SideObserver for PinJudge {
    fn side_frame_given(&mut self, frame: &[u8]) {
        self.side_frames.extend((frame.len() <= MAX_FRAME_BYTES).then(|| frame.to_vec()));
    }

    fn side_beat_offered(&mut self, _: bool) -> Verdict {
        self.is_active()
    }

    fn side_beat_shown(&mut self, _: bool) -> Verdict {
        self.is_active()
    }
}

impl Referee for PinJudge {
    fn of(config: &NodeConfig) -> Self {
        let dut = config.dut.as_deref().cloned().unwrap_or_default();
        // Only the NIC knows when its watchdog ends a pause.
        let is_predictable = config.settings.obey_watchdog == 0;
        let settings =
            Settings { pfc_enable: config.settings.pfc_enable * u8::from(is_predictable), ..config.settings };
        Self {
            sees_all: config.faultless,
            idle_cycles: IDLE_TRIPS * config.host_round_trip() * config.slowdown(),
            ..Self::new(&dut, settings, config.hardware.bus_bytes)
        }
    }

    fn is_idle(&self) -> bool {
        self.cycle >= self.paused.iter().map(|paused| paused.until).fold(self.active_at, u64::max) + self.idle_cycles
    }

    fn awaited(&self) -> String {
        if self.is_idle() { "nothing" } else { "a time without traffic on its pins" }.into()
    }

    fn finish(&mut self) -> Verdict {
        Ok(())
    }

    fn add_to(&self, report: &mut Report) {
        report.add(&Report { waived: self.waived.clone(), ..self.report.clone() });
    }

    fn log(&mut self) -> &mut Log {
        &mut self.frames.log
    }

    fn evidence(&mut self) -> Evidence {
        self.frames.evidence()
    }
}

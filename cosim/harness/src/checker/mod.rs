//! Follows the RTL's choices on its trace port, predicts their results with the model, and compares
//! those at each boundary. `docs/checking.md` has the rules and the deadlines.

mod arbitration;
mod cache;
mod completions;
mod halt;
mod history;
mod host_bus;
mod log;
mod mismatch;
mod pause;
mod placement;
mod queue;
mod receive;
mod regions;
mod registers;
mod sampling;
mod side;
mod stalls;
#[cfg(test)]
mod tests;
mod transmit;
mod waits;
mod watchdog;
mod work;

pub(crate) use host_bus::excerpt;
pub(crate) use log::{Evidence, Log};
use mismatch::mismatch;
pub use receive::FrameRecord;

use crate::fail::failure;
use crate::observer::{Observer, Trace, Verdict};
use crate::scenario::BusStream;
use crate::story::Comparison;
use crate::{Block, Checked};
use roce_layout::{CommitTrace, FetchTrace, KeyTrace, LookupTrace, Region, Settings, TraceEvent};
use roce_nic::{Counters, HostMemory};
use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct CheckerConfig {
    pub bus_bytes: usize,
    pub cache_entries: usize,
    pub cache_ways: usize,
    pub rx_buffer_bytes: usize,
    /// The most cycles that one host access takes on an idle bus.
    pub host_round_trip: u64,
    /// One over the least share of its cycles in which any bus or the link moves, rounded up.
    pub slowdown: u64,
    /// The link loses nothing, so any drop, duplicate, sequence NAK or timeout fails.
    pub faultless: bool,
}

/// A broken rule. The checker adds the cycle and the recent commits.
struct Fault {
    block: Block,
    message: String,
    comparison: Option<Comparison>,
}

type Check<T = ()> = Result<T, Box<Fault>>;

#[cold]
fn fault(block: Block, message: fmt::Arguments) -> Box<Fault> {
    Box::new(Fault { block, message: message.to_string(), comparison: None })
}

macro_rules! require {
    ($holds:expr, $block:expr, $($message:tt)+) => {
        if !$holds {
            return Err(super::fault($block, format_args!($($message)+)));
        }
    };
}
use require;

/// The `Some` or the fault.
macro_rules! demand {
    ($option:expr, $block:expr, $($message:tt)+) => {
        $option.ok_or_else(|| super::fault($block, format_args!($($message)+)))?
    };
}
use demand;

pub struct Checker {
    config: CheckerConfig,
    cycle: u64,
    /// Cycles in which the MAC could have taken a beat. Deadlines on the transmit pins count these.
    ready_cycles: u64,
    checked: Checked,
    settings: Settings,
    counters: Counters,
    registers: registers::Registers,
    receive: receive::Receive,
    pause: pause::Pause,
    cache: cache::Cache,
    work: work::Work,
    placement: placement::Placement,
    completions: completions::Completions,
    transmit: transmit::Transmit,
    arbitration: arbitration::Arbitration,
    side: side::Side,
    regions: regions::Regions,
    bus: host_bus::HostBus,
    halt: Option<halt::Halt>,
    watchdog: watchdog::Watchdog,
    history: history::History,
    sampler: sampling::Sampler,
    pub(crate) log: Log,
}

impl Checker {
    pub fn new(config: CheckerConfig) -> Self {
        Self {
            config,
            cycle: 0,
            ready_cycles: 0,
            checked: Checked::default(),
            settings: Settings::for_buffer(config.rx_buffer_bytes as u32),
            counters: Counters::default(),
            registers: Default::default(),
            receive: Default::default(),
            pause: Default::default(),
            cache: cache::Cache::new(config.cache_entries),
            work: Default::default(),
            placement: Default::default(),
            completions: Default::default(),
            transmit: Default::default(),
            arbitration: Default::default(),
            side: Default::default(),
            regions: Default::default(),
            bus: Default::default(),
            halt: None,
            watchdog: Default::default(),
            history: Default::default(),
            sampler: Default::default(),
            log: Default::default(),
        }
    }

    pub fn checked(&self) -> Checked {
        self.checked
    }

    /// Takes the driver's regions that are being deregistered, whose keys may pass or fail meanwhile.
    #[inline]
    pub fn set_withdrawn(&mut self, withdrawn: &[Region]) {
        if self.regions.withdrawn != withdrawn {
            self.regions.withdrawn = withdrawn.to_vec();
        }
    }

    /// Fails if anything is still expected.
    pub fn finish(&mut self) -> Verdict {
        let leftovers = self.check_leftovers();
        self.verdict(leftovers)
    }

    #[inline]
    fn verdict(&mut self, check: Check) -> Verdict {
        check.map_err(|fault| {
            self.log.comparison = fault.comparison;
            failure(self.cycle, fault.block, format_args!("{}{}", fault.message, self.history))
        })
    }

    /// Something moved, so the NIC is not hung.
    #[inline]
    fn progress(&mut self, check: Check) -> Verdict {
        self.watchdog.last_activity = self.cycle;
        self.verdict(check)
    }

    /// No event causes another in the same cycle. The commit is first, since it sees the queues as they were.
    fn follow(&mut self, trace: &Trace, memory: &HostMemory) -> Check {
        let has = |event: TraceEvent| trace.events >> event as u8 & 1 == 1;
        if has(TraceEvent::Commit) {
            self.op_committed(CommitTrace::unpack(trace.commit), trace.context, memory)?;
        }
        if has(TraceEvent::TxChosen) {
            self.segment_chosen(FetchTrace::unpack(trace.tx_fetch).chosen.into())?;
        }
        if has(TraceEvent::TxIcrc) {
            self.icrc_inserted(trace.tx_icrc)?;
        }
        if has(TraceEvent::TxPassed) || has(TraceEvent::TxHeld) {
            self.packet_gated(has(TraceEvent::TxPassed))?;
        }
        if has(TraceEvent::TxFetch) {
            self.packet_fetched(FetchTrace::unpack(trace.tx_fetch), memory)?;
        }
        if has(TraceEvent::CqPlaced) || has(TraceEvent::CqRetired) {
            self.completion_appended(has(TraceEvent::CqRetired).into())?;
        }
        if has(TraceEvent::CqCommand) {
            self.cq_command_obeyed()?;
        }
        if has(TraceEvent::RxKey) {
            self.job_judged(KeyTrace::unpack(trace.rx_key), memory)?;
        }
        if has(TraceEvent::Lookup) {
            self.op_looked_up(LookupTrace::unpack(trace.lookup))?;
        }
        if has(TraceEvent::TxKey) {
            self.work_checked(KeyTrace::unpack(trace.tx_key), memory)?;
        }
        if has(TraceEvent::Frame) || has(TraceEvent::Stored) || has(TraceEvent::Released) {
            self.buffer_changed(
                has(TraceEvent::Frame).then_some(trace.frame),
                has(TraceEvent::Stored),
                has(TraceEvent::Released),
                has(TraceEvent::SideFull),
            )?;
        }
        if has(TraceEvent::Attached) {
            self.attached()?;
        }
        if has(TraceEvent::Sought) {
            self.members_sought()?;
        }
        if has(TraceEvent::TxSide) {
            self.side.ends_at = Some(self.cycle);
        }
        Ok(())
    }
}

impl Observer for Checker {
    #[inline]
    fn begin_cycle(&mut self, cycle: u64, tx_ready: bool) -> Verdict {
        self.cycle = cycle;
        self.ready_cycles += u64::from(tx_ready);
        let deadlines = self.check_deadlines();
        self.verdict(deadlines)
    }

    fn register_written(&mut self, address: u16, data: u32) -> Verdict {
        self.logging(|checker| checker.log_register(address, data));
        self.write_register(address, data);
        self.progress(Ok(()))
    }

    fn register_requested(&mut self, address: u16) {
        self.count_storms();
        self.registers.interrupt_when_asked = self.completions.is_announced();
        self.registers.halted_when_asked = self.bus_fault() != 0;
        self.registers.value_when_asked = self.register(address).map_or(0, |(_, value)| value);
    }

    fn register_read(&mut self, address: u16, data: u32) -> Verdict {
        self.count_storms();
        let check = self.check_register(address, data);
        self.verdict(check)
    }

    fn interrupt_high(&mut self) -> Verdict {
        let check = self.interrupt_seen();
        self.verdict(check)
    }

    fn frame_arriving(&mut self, frame: &[u8], mac_error: bool) -> Verdict {
        self.logging(|checker| checker.log_received(frame));
        self.expect_frame(frame, mac_error);
        Ok(())
    }

    fn read_returned(&mut self, id: u8, _address: u64, data: &[u8]) -> Verdict {
        self.data_returned(id, data);
        self.progress(Ok(()))
    }

    fn write_visible(&mut self, id: u8, address: u64, data: &[u8]) -> Verdict {
        self.logging(|checker| checker.log_visible(id, data));
        let check = self.check_visible(id, address);
        self.progress(check)
    }

    fn access_failed(&mut self, stream: BusStream, address: u64) {
        self.access_has_failed(stream, address);
    }

    fn trace(&mut self, trace: &Trace, memory: &HostMemory) -> Verdict {
        self.logging(|checker| checker.log_trace(trace));
        let check = self.follow(trace, memory);
        self.logging(Self::log_model_context);
        self.progress(check)
    }

    fn read_issued(&mut self, id: u8, address: u64, length: usize) -> Verdict {
        self.logging(|checker| checker.log_read(id, address, length));
        let check = self.check_read(id, address, length as u64);
        self.progress(check)
    }

    fn write_issued(&mut self, id: u8, address: u64, data: &[u8]) -> Verdict {
        self.logging(|checker| checker.log_write(id, address, data));
        let check = self.check_write(id, address, data);
        self.progress(check)
    }

    fn frame_started(&mut self) -> Verdict {
        self.transmit.started_at = self.ready_cycles;
        self.log.frame_started = self.cycle;
        self.side.frame_started();
        self.progress(Ok(()))
    }

    fn frame_sent(&mut self, frame: &[u8]) -> Verdict {
        self.logging(|checker| checker.log_sent(frame));
        let check = self.check_sent(frame);
        self.progress(check)
    }
}

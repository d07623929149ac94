//! What the bus drivers tell the checker about one NIC's pins.

use crate::report::Failure;
use crate::scenario::BusStream;
use roce_nic::HostMemory;

pub type Verdict = Result<(), Box<Failure>>;

/// The trace port in one cycle. Each slice is a port's value, little-endian.
pub struct Trace<'a> {
    /// A bit for each `TraceEvent`.
    pub events: u32,
    pub frame: &'a [u8],
    pub lookup: &'a [u8],
    pub commit: &'a [u8],
    pub context: &'a [u8],
    pub rx_key: &'a [u8],
    pub tx_key: &'a [u8],
    pub tx_fetch: &'a [u8],
    pub tx_icrc: &'a [u8],
}

/// Within a cycle the calls come in this order: `begin_cycle`, what the bench drives (registers,
/// received frames, read data, writes becoming visible), `trace`, then what the NIC drives.
pub trait Observer {
    /// `tx_ready` is the MAC's `tready` in this cycle.
    fn begin_cycle(&mut self, _cycle: u64, _tx_ready: bool) -> Verdict {
        Ok(())
    }
    /// Both the address and the data of a register write have been accepted.
    fn register_written(&mut self, _address: u16, _data: u32) -> Verdict {
        Ok(())
    }
    /// A register read's address has been accepted.
    fn register_requested(&mut self, _address: u16) {}
    /// That read has returned.
    fn register_read(&mut self, _address: u16, _data: u32) -> Verdict {
        Ok(())
    }
    /// The interrupt pin is high. It comes before the cycle's register accesses.
    fn interrupt_high(&mut self) -> Verdict {
        Ok(())
    }
    /// The first beat of this frame is on the receive pins. The rest follow with no gap.
    fn frame_arriving(&mut self, _frame: &[u8], _mac_error: bool) -> Verdict {
        Ok(())
    }
    /// The first beat of a read burst is on the pins. `data` is the whole burst, from `address` on.
    fn read_returned(&mut self, _id: u8, _address: u64, _data: &[u8]) -> Verdict {
        Ok(())
    }
    /// The oldest write of this ID that covers these bytes is now in memory, or has failed.
    fn write_visible(&mut self, _id: u8, _address: u64, _data: &[u8]) -> Verdict {
        Ok(())
    }
    /// An error response to the burst at `address` is on the pins.
    fn access_failed(&mut self, _stream: BusStream, _address: u64) {}
    /// Called only when some event bit is set.
    fn trace(&mut self, _trace: &Trace, _memory: &HostMemory) -> Verdict {
        Ok(())
    }
    /// A read burst's address was accepted. `length` runs from `address` to the end of its last beat.
    fn read_issued(&mut self, _id: u8, _address: u64, _length: usize) -> Verdict {
        Ok(())
    }
    /// A write burst's address and last beat were accepted. `address` and `data` are its strobed bytes.
    fn write_issued(&mut self, _id: u8, _address: u64, _data: &[u8]) -> Verdict {
        Ok(())
    }
    /// The MAC took the first beat of a frame.
    fn frame_started(&mut self) -> Verdict {
        Ok(())
    }
    /// The MAC took its last beat.
    fn frame_sent(&mut self, _frame: &[u8]) -> Verdict {
        Ok(())
    }
}

/// What the side stream's drivers tell the checker. In a cycle these calls come after `Observer::trace`.
pub trait SideObserver {
    /// A beat is on the `side_tx` pins.
    fn side_beat_offered(&mut self, _taken: bool) -> Verdict {
        Ok(())
    }
    /// The NIC took the last beat of this frame.
    fn side_frame_given(&mut self, _frame: &[u8]) {}
    /// A beat is on the `side_rx` pins.
    fn side_beat_shown(&mut self, _taken: bool) -> Verdict {
        Ok(())
    }
    /// The consumer took the last beat of this frame.
    fn side_frame_delivered(&mut self, _frame: &[u8]) -> Verdict {
        Ok(())
    }
}

/// For a bus that only its own monitor judges.
pub(crate) struct Unobserved;

impl Observer for Unobserved {}
impl SideObserver for Unobserved {}

//! Stands where the checker will: it accepts everything and counts nothing.
#![allow(dead_code)]
use crate::Checked;
use crate::observer::{Observer, Trace, Verdict};
pub struct CheckerConfig {
    pub bus_bytes: usize,
    pub cache_entries: usize,
    pub cache_ways: usize,
    pub rx_buffer_bytes: usize,
    pub host_round_trip: u64,
    pub slowdown: u64,
    pub faultless: bool,
}
pub struct Checker;
impl Checker {
    pub fn new(_: CheckerConfig) -> Self {
        Self
    }
    pub fn is_idle(&self) -> bool {
        true
    }
    pub fn finish(&mut self) -> Verdict {
        Ok(())
    }
    pub fn checked(&self) -> Checked {
        Checked::default()
    }
    pub fn awaited(&self) -> String {
        String::new()
    }
}
impl Observer for Checker {
    fn begin_cycle(&mut self, _: u64, _: bool) -> Verdict {
        Ok(())
    }
    fn register_written(&mut self, _: u16, _: u32) -> Verdict {
        Ok(())
    }
    fn register_read(&mut self, _: u16, _: u32) -> Verdict {
        Ok(())
    }
    fn frame_arriving(&mut self, _: &[u8], _: bool) -> Verdict {
        Ok(())
    }
    fn read_returned(&mut self, _: u8, _: u64, _: &[u8]) -> Verdict {
        Ok(())
    }
    fn write_visible(&mut self, _: u8, _: u64, _: &[u8]) -> Verdict {
        Ok(())
    }
    fn trace(&mut self, _: &Trace, _: &roce_nic::HostMemory) -> Verdict {
        Ok(())
    }
    fn read_issued(&mut self, _: u8, _: u64, _: usize) -> Verdict {
        Ok(())
    }
    fn write_issued(&mut self, _: u8, _: u64, _: &[u8]) -> Verdict {
        Ok(())
    }
    fn frame_started(&mut self) -> Verdict {
        Ok(())
    }
    fn frame_sent(&mut self, _: &[u8]) -> Verdict {
        Ok(())
    }
}

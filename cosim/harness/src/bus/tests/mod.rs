//! The tests play the NIC.

mod dma;
mod mac;
mod registers;

use super::*;
use crate::Failure;
use crate::observer::{Observer, Trace};
use rand::SeedableRng;

const BUS_BYTES: usize = 8;
const PATIENCE: u64 = 50;

#[derive(Clone, Debug, PartialEq)]
enum Event {
    Written(u16, u32),
    Read(u16, u32),
    Arriving(Vec<u8>, bool),
    Returned(u8, Vec<u8>),
    Visible(u64, Vec<u8>),
    Issued(u64, Vec<u8>),
    Sent(Vec<u8>),
}

#[derive(Default)]
struct Log(Vec<Event>);

impl Log {
    fn note(&mut self, event: Event) -> Verdict {
        self.0.push(event);
        Ok(())
    }
}

impl Observer for Log {
    fn begin_cycle(&mut self, _: u64, _: bool) -> Verdict {
        Ok(())
    }
    fn register_written(&mut self, address: u16, data: u32) -> Verdict {
        self.note(Event::Written(address, data))
    }
    fn register_read(&mut self, address: u16, data: u32) -> Verdict {
        self.note(Event::Read(address, data))
    }
    fn frame_arriving(&mut self, frame: &[u8], mac_error: bool) -> Verdict {
        self.note(Event::Arriving(frame.into(), mac_error))
    }
    fn read_returned(&mut self, id: u8, _: u64, data: &[u8]) -> Verdict {
        self.note(Event::Returned(id, data.into()))
    }
    fn write_visible(&mut self, _: u8, address: u64, data: &[u8]) -> Verdict {
        self.note(Event::Visible(address, data.into()))
    }
    fn trace(&mut self, _: &Trace, _: &roce_nic::HostMemory) -> Verdict {
        Ok(())
    }
    fn read_issued(&mut self, _: u8, _: u64, _: usize) -> Verdict {
        Ok(())
    }
    fn write_issued(&mut self, _: u8, address: u64, data: &[u8]) -> Verdict {
        self.note(Event::Issued(address, data.into()))
    }
    fn frame_started(&mut self) -> Verdict {
        Ok(())
    }
    fn frame_sent(&mut self, frame: &[u8]) -> Verdict {
        self.note(Event::Sent(frame.into()))
    }
}

fn rng(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

/// A host that never stalls.
fn config(latency: impl Into<crate::scenario::Numbers>) -> BusConfig {
    BusConfig {
        bytes: BUS_BYTES,
        host: Host { latency: latency.into(), stall: 0.0, ..Host::default() },
        patience: PATIENCE,
    }
}

fn beat(fill: u8, lanes: u128, last: bool) -> Beat {
    Beat { data: [fill; MAX_BUS_BYTES], lanes, last }
}

#[track_caller]
fn assert_breaks<T>(result: Result<T, Box<Failure>>, block: Block, rule: &str) -> u64 {
    let failure = result.err().expect("the monitor let the fault pass");
    assert!(failure.block == block && failure.message.contains(rule), "{failure:?}");
    failure.cycle
}

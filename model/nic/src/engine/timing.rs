//! How long things take: the pipeline's stages, and the host's read channel.

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// A power of two.
    pub bus_bytes: u32,
    /// Cycles from a request to host memory until its answer.
    pub host_latency: u64,
    /// Without them it is an ideal link partner: quick, with a buffer that never fills and buses that never wait.
    pub limits: Option<Limits>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub rx_buffer_bytes: u64,
    /// The share of cycles in which host memory takes no write data.
    pub write_stall: f64,
    pub cache_entries: usize,
    pub cache_ways: usize,
}

impl Default for Limits {
    /// Those of the RTL's default parameters.
    fn default() -> Self {
        Self { rx_buffer_bytes: 128 << 10, write_stall: 0.0, cache_entries: 256, cache_ways: 4 }
    }
}

/// Cycles, beside those of host memory and of the data itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Stages {
    /// From a commit to that of the turn that it asks for.
    pub turn: u64,
    /// From a commit to that of the first descriptor that it fetches.
    pub fetch: u64,
    /// From a commit to the wire, and what a payload adds.
    pub send: u64,
    pub payload: u64,
    /// From the wire to a commit.
    pub receive: u64,
    /// From there through placement, and what a descriptor and a write add.
    pub place: u64,
    pub descriptor: u64,
    pub write: u64,
    /// From there to the notice's commit; the part of that spent waiting for another; the longest gap that merges.
    pub notice: u64,
    pub merge_wait: u64,
    pub merge_gap: u64,
    pub retire: u64,
    /// From placement or retirement until the completion shows in memory.
    pub complete: u64,
    /// Work waits while its priority has this many bytes queued for the wire.
    pub queue_bytes: usize,
    /// No more work is fetched while this many batches of it are on their way from host memory.
    pub batches: usize,
}

impl Stages {
    /// Each is the sum of the latencies that the RTL's modules state.
    fn of_rtl(timing: &Timing) -> Self {
        let (operation, port, key, page) = (4, 2, 5, 3);
        let (scheduler, ring, queues, builder, icrc, parser, merger) = (3, 2, 3, 2, 4, 6, 8);
        Self {
            turn: scheduler + operation - 1,
            fetch: ring + port + key + operation + 3,
            send: queues + 2 + builder + icrc + port,
            payload: page + port + 1,
            receive: parser + 2 + operation,
            place: 1 + key + 1 + 3,
            descriptor: ring + port,
            write: page + port,
            notice: merger + 1 + operation,
            merge_wait: merger,
            merge_gap: merger,
            retire: 4,
            // A write is on its way for half of a round trip.
            complete: 2 + port + timing.host_latency / 2,
            queue_bytes: (384 * timing.bus_bytes as usize).max(16 << 10),
            batches: 60,
        }
    }

    fn ideal() -> Self {
        const QUICK: u64 = 6;
        Self {
            fetch: QUICK,
            send: QUICK,
            payload: QUICK,
            receive: QUICK,
            descriptor: QUICK,
            write: QUICK,
            retire: QUICK,
            merge_gap: u64::MAX,
            queue_bytes: 16 << 10,
            batches: usize::MAX,
            ..Self::default()
        }
    }

    pub fn of(timing: &Timing) -> Self {
        if timing.limits.is_some() { Self::of_rtl(timing) } else { Self::ideal() }
    }
}

/// The read channel carries a beat in a cycle, for all of its clients in turn.
#[derive(Default)]
pub(super) struct HostReads {
    pub timing: Timing,
    free_at: u64,
    /// The same without the later packets of the latest segment, which the RTL asks for only as its buffer drains.
    free_for_records_at: u64,
}

impl HostReads {
    pub fn new(timing: Timing) -> Self {
        Self { timing, ..Self::default() }
    }

    pub fn bus_bytes(&self) -> usize {
        self.timing.bus_bytes as usize
    }

    /// The bus words that so many bytes fill.
    pub fn words(&self, bytes: usize) -> u64 {
        (bytes as u64 + u64::from(self.timing.bus_bytes) - 1) >> self.timing.bus_bytes.trailing_zeros()
    }

    /// The beats that hold these bytes. A record narrower than the bus still takes one.
    fn beats(&self, address: u64, bytes: usize) -> u64 {
        let shift = self.timing.bus_bytes.trailing_zeros();
        ((address + bytes as u64 - 1) >> shift) - (address >> shift) + 1
    }

    /// Gives the cycle of the last beat.
    fn book(&self, free_at: u64, now: u64, beats: u64) -> u64 {
        let earliest = now + self.timing.host_latency;
        (if self.timing.limits.is_some() { earliest.max(free_at) } else { earliest }) + beats - 1
    }

    /// When the last beat has come of payload that is asked for now.
    pub fn read_payload(&mut self, now: u64, address: u64, bytes: usize, is_of_first_packet: bool) -> u64 {
        self.free_at = self.book(self.free_at, now, self.beats(address, bytes)) + 1;
        if is_of_first_packet {
            self.free_for_records_at = self.free_at;
        }
        self.free_at - 1
    }

    /// The same for a record.
    pub fn read(&mut self, now: u64, address: u64, bytes: usize) -> u64 {
        self.read_payload(now, address, bytes, false);
        self.free_for_records_at = self.book(self.free_for_records_at, now, self.beats(address, bytes)) + 1;
        self.free_for_records_at - 1
    }
}

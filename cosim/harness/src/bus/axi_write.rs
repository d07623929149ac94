//! The write half of host memory: AXI4's AW, W and B channels.

use super::handshake::{Steady, Wait};
use super::outstanding::Outstanding;
use super::{Beat, Burst, BusConfig, Faults, Memory, OKAY, append_lanes, lane_mask, moves};
use crate::fail::ensure;
use crate::observer::{Observer, Verdict};
use crate::scenario::BusStream;
use crate::{Block, Failure, Random};
use roce_layout::WriteId;
use std::collections::VecDeque;

/// What the NIC drives.
#[derive(Clone, Copy, Default)]
pub(crate) struct WriteOutputs {
    pub aw: Option<Burst>,
    pub w: Option<Beat>,
    pub bready: bool,
}

/// What the bench drives.
#[derive(Clone, Copy, Default)]
pub(crate) struct WriteInputs {
    pub awready: bool,
    pub wready: bool,
    /// The ID of a response.
    pub b: Option<u8>,
    pub bresp: u8,
}

/// The strobed bytes of a burst.
#[derive(Default)]
struct Write {
    address: u64,
    data: Vec<u8>,
    response: u8,
}

impl Write {
    fn end(&self) -> u64 {
        self.address + self.data.len() as u64
    }
}

pub(crate) struct WriteSlave {
    pub faults: Faults,
    /// Set by each write that reaches memory.
    pub has_written: bool,
    config: BusConfig,
    rng: Random,
    inputs: WriteInputs,
    /// Addresses that await data, and data that awaits its address. One of the two is empty.
    addresses: VecDeque<Burst>,
    beats: VecDeque<Beat>,
    /// What has come of the oldest address's data.
    assembly: Write,
    beats_assembled: usize,
    writes: Outstanding<Write>,
    spare_buffers: Vec<Vec<u8>>,
    aw: Steady<Burst>,
    w: Steady<Beat>,
    awvalid: Wait,
    wvalid: Wait,
    bready: Wait,
}

impl WriteSlave {
    pub fn new(config: BusConfig, rng: Random) -> Self {
        Self {
            faults: Faults::default(),
            has_written: false,
            rng,
            inputs: WriteInputs::default(),
            addresses: VecDeque::new(),
            beats: VecDeque::new(),
            assembly: Write::default(),
            beats_assembled: 0,
            writes: Outstanding::new(),
            spare_buffers: Vec::new(),
            aw: Steady::new(Block::Dma, "m_axi_aw"),
            w: Steady::new(Block::Dma, "m_axi_w"),
            awvalid: Wait::new(Block::Dma, "m_axi_awvalid for write data already sent", config.patience),
            wvalid: Wait::new(Block::Dma, "m_axi_wvalid for a write address already sent", config.patience),
            bready: Wait::new(Block::Dma, "m_axi_bready", config.patience),
            config,
        }
    }

    #[inline(always)]
    pub fn drive(
        &mut self,
        cycle: u64,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
    ) -> Result<WriteInputs, Box<Failure>> {
        while let Some((id, Write { address, data, response })) = self.writes.next_access(cycle) {
            *response = self.faults.response(id, *address, memory, &mut self.rng);
            if *response == OKAY {
                memory.bytes_mut().write(*address, data);
            }
            self.has_written = true;
            observer.write_visible(id, *address, data)?;
            ensure(memory.may_write(*address, data.len()), cycle, Block::Scoreboard, || {
                format!("{} bytes were written at {address:#x}, outside all that the NIC may write", data.len())
            })?;
        }
        let host = &self.config.host;
        self.inputs.awready = moves(&mut self.rng, host.stall);
        self.inputs.wready = moves(&mut self.rng, host.write_stall.unwrap_or(host.stall));
        if self.inputs.b.is_none() {
            let due = self.writes.choose(cycle, host.reorder, &mut self.rng);
            self.inputs.b = due.filter(|_| moves(&mut self.rng, host.stall));
            if let Some(id) = self.inputs.b {
                let &mut Write { address, response, .. } = self.writes.oldest(id);
                self.inputs.bresp = response;
                if let Some(id) = WriteId::from_code(id).filter(|_| response != OKAY) {
                    observer.access_failed(BusStream::Write(id), address);
                }
            }
        }
        Ok(self.inputs)
    }

    #[inline(always)]
    pub fn sample(&mut self, cycle: u64, nic: &WriteOutputs, observer: &mut impl Observer) -> Verdict {
        self.awvalid.watch(cycle, !self.beats.is_empty() && nic.aw.is_none())?;
        self.wvalid.watch(cycle, !self.addresses.is_empty() && nic.w.is_none())?;
        self.bready.watch(cycle, self.inputs.b.is_some() && !nic.bready)?;
        if let Some(id) = self.inputs.b.take_if(|_| nic.bready) {
            let mut buffer = self.writes.answered(id).data;
            buffer.clear();
            self.spare_buffers.push(buffer);
        }
        if let Some(&burst) = self.aw.take(cycle, nic.aw.as_ref(), self.inputs.awready)? {
            burst.check(cycle, "m_axi_aw", self.config.bytes)?;
            self.addresses.push_back(burst);
        }
        let moving = self.w.take(cycle, nic.w.as_ref(), self.inputs.wready)?;
        while let Some(&burst) = self.addresses.front()
            && let Some(beat) = self.beats.pop_front()
        {
            self.assemble(cycle, burst, &beat, observer)?;
        }
        match (moving, self.addresses.front()) {
            (Some(beat), Some(&burst)) => self.assemble(cycle, burst, beat, observer)?,
            (Some(beat), None) => self.beats.push_back(*beat),
            (None, _) => {}
        }
        Ok(())
    }

    fn assemble(&mut self, cycle: u64, burst: Burst, beat: &Beat, observer: &mut impl Observer) -> Verdict {
        let (index, write) = (self.beats_assembled, &mut self.assembly);
        let rule = |holds, broken| {
            ensure(holds, cycle, Block::Dma, || {
                format!("m_axi_w: beat {} of {burst} {broken} (wstrb {:#x})", index + 1, beat.lanes)
            })
        };
        let lane = burst.lane(index, self.config.bytes);
        rule(beat.last == (index + 1 == burst.beats), if beat.last { "has wlast early" } else { "lacks wlast" })?;
        rule(beat.lanes & !lane_mask(lane, burst.beat_bytes) == 0, "strobes a lane outside its transfer")?;
        if beat.lanes != 0 {
            let (first, count) = (beat.lanes.trailing_zeros() as usize, beat.lanes.count_ones() as usize);
            let address = burst.address + (index * burst.beat_bytes + first - lane) as u64;
            if write.data.is_empty() {
                write.address = address;
            }
            rule(beat.lanes == lane_mask(first, count) && address == write.end(), "leaves a hole in the strobes")?;
            append_lanes(&mut write.data, &beat.data[first..][..count]);
        }
        self.beats_assembled += 1;
        rule(!beat.last || !write.data.is_empty(), "ends a burst that strobed no byte")?;
        if beat.last { self.issue(cycle, burst.id, observer) } else { Ok(()) }
    }

    fn issue(&mut self, cycle: u64, id: u8, observer: &mut impl Observer) -> Verdict {
        let next = Write { data: self.spare_buffers.pop().unwrap_or_default(), ..Write::default() };
        let write = std::mem::replace(&mut self.assembly, next);
        self.addresses.pop_front();
        self.beats_assembled = 0;
        observer.write_issued(id, write.address, &write.data)?;
        let overlaps = |earlier: &Write| earlier.address < write.end() && write.address < earlier.end();
        let not_before = self.writes.of_id(id).filter(|it| overlaps(&it.burst)).map(|it| it.access_at).max();
        self.writes.accept(cycle, id, write, not_before.unwrap_or(0), &self.config.host, &mut self.rng);
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        let unissued = !self.addresses.is_empty() || !self.beats.is_empty();
        self.writes.is_empty() && !unissued && self.aw.is_idle() && self.w.is_idle()
    }
}

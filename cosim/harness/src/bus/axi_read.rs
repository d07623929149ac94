//! The read half of host memory: AXI4's AR and R channels.

use super::handshake::{Steady, Wait};
use super::outstanding::Outstanding;
use super::{Beat, Burst, BusConfig, Faults, Memory, OKAY, moves};
use crate::fail::ensure;
use crate::observer::{Observer, Verdict};
use crate::scenario::BusStream;
use crate::{Block, Failure, Random};
use rand::RngExt;
use roce_layout::ReadId;

/// What the NIC drives.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReadOutputs {
    pub ar: Option<Burst>,
    pub rready: bool,
}

/// What the bench drives.
#[derive(Clone, Copy)]
pub(crate) struct ReadInputs {
    pub arready: bool,
    /// With its ID.
    pub r: Option<(u8, Beat)>,
    pub rresp: u8,
}

struct Read {
    burst: Burst,
    data: Vec<u8>,
    beats_sent: usize,
    /// Only one beat shows an error, which is the hardest to notice.
    response: (usize, u8),
}

pub(crate) struct ReadSlave {
    pub faults: Faults,
    config: BusConfig,
    rng: Random,
    inputs: ReadInputs,
    reads: Outstanding<Read>,
    spare_buffers: Vec<Vec<u8>>,
    ar: Steady<Burst>,
    rready: Wait,
}

impl ReadSlave {
    pub fn new(config: BusConfig, rng: Random) -> Self {
        Self {
            faults: Faults::default(),
            rng,
            inputs: ReadInputs { arready: false, r: None, rresp: OKAY },
            reads: Outstanding::new(),
            spare_buffers: Vec::new(),
            ar: Steady::new(Block::Dma, "m_axi_ar"),
            rready: Wait::new(Block::Dma, "m_axi_rready", config.patience),
            config,
        }
    }

    #[inline(always)]
    pub fn drive(
        &mut self,
        cycle: u64,
        memory: &impl Memory,
        observer: &mut impl Observer,
    ) -> Result<&ReadInputs, Box<Failure>> {
        while let Some((id, read)) = self.reads.next_access(cycle) {
            let Burst { address, beats, .. } = read.burst;
            ensure(memory.may_read(address), cycle, Block::Scoreboard, || {
                format!("{} reads a page that deregistration has given back", read.burst)
            })?;
            let response = self.faults.response(id, address, memory, &mut self.rng);
            if response != OKAY {
                read.response = (self.rng.random_range(0..beats), response);
            }
            read.data.resize(read.burst.bytes(), 0);
            memory.bytes().read(address, &mut read.data);
        }
        let BusConfig { bytes, host, .. } = &self.config;
        self.inputs.arready = moves(&mut self.rng, host.stall);
        if self.inputs.r.is_none()
            && let Some(id) = self.reads.choose(cycle, host.reorder, &mut self.rng)
            && moves(&mut self.rng, host.stall)
        {
            let Read { burst, data, beats_sent, response } = self.reads.oldest(id);
            if *beats_sent == 0 {
                observer.read_returned(id, burst.address, data)?;
            }
            let (lane, last) = (burst.lane(*beats_sent, *bytes), *beats_sent + 1 == burst.beats);
            let mut data = &data[*beats_sent * burst.beat_bytes..][..burst.beat_bytes];
            self.inputs.rresp = if *beats_sent == response.0 { response.1 } else { OKAY };
            if let Some(id) = ReadId::from_code(id).filter(|_| self.inputs.rresp != OKAY) {
                observer.access_failed(BusStream::Read(id), burst.address);
                data = &[];
            }
            self.inputs.r = Some((id, Beat::among_garbage(data, lane, last, *bytes, &mut self.rng)));
            *beats_sent += 1;
        }
        Ok(&self.inputs)
    }

    #[inline(always)]
    pub fn sample(&mut self, cycle: u64, nic: &ReadOutputs, observer: &mut impl Observer) -> Verdict {
        self.rready.watch(cycle, self.inputs.r.is_some() && !nic.rready)?;
        if nic.rready {
            if let Some((id, Beat { last: true, .. })) = self.inputs.r {
                self.spare_buffers.push(self.reads.answered(id).data);
            }
            self.inputs.r = None;
        }
        let Some(&burst) = self.ar.take(cycle, nic.ar.as_ref(), self.inputs.arready)? else { return Ok(()) };
        burst.check(cycle, "m_axi_ar", self.config.bytes)?;
        let read =
            Read { burst, data: self.spare_buffers.pop().unwrap_or_default(), beats_sent: 0, response: (0, OKAY) };
        self.reads.accept(cycle, burst.id, read, 0, &self.config.host, &mut self.rng);
        observer.read_issued(burst.id, burst.address, burst.bytes())
    }

    pub fn is_idle(&self) -> bool {
        self.reads.is_empty() && self.ar.is_idle()
    }
}

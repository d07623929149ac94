//! The processor's side of the AXI4-Lite register bus.

use super::handshake::{Steady, Wait};
use super::{BusConfig, OKAY, moves};
use crate::fail::ensure;
use crate::observer::{Observer, Verdict};
use crate::{Block, Failure, Random};

/// What the NIC drives.
#[derive(Clone, Copy, Default)]
pub(crate) struct RegisterOutputs {
    pub awready: bool,
    pub wready: bool,
    pub arready: bool,
    /// `bresp`.
    pub b: Option<u8>,
    /// `rresp` and `rdata`.
    pub r: Option<(u8, u32)>,
}

/// What the bench drives.
#[derive(Clone, Copy, Default)]
pub(crate) struct RegisterInputs {
    pub aw: Option<u16>,
    pub w: Option<u32>,
    pub ar: Option<u16>,
    pub bready: bool,
    pub rready: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Held,
    Offered,
    Taken,
}

impl Phase {
    /// Plays one cycle, and says whether valid is high in it.
    fn advance(&mut self, may_offer: bool, ready: bool) -> bool {
        let valid = *self == Self::Offered || (*self == Self::Held && may_offer);
        if valid {
            *self = if ready { Self::Taken } else { Self::Offered };
        }
        valid
    }
}

pub(crate) struct RegisterMaster {
    stall: f64,
    rng: Random,
    write: Option<((u16, Phase), (u32, Phase))>,
    responses_due: u32,
    read: Option<(u16, Phase)>,
    value_read: Option<u32>,
    b: Steady<u8>,
    r: Steady<(u8, u32)>,
    write_ready: Wait,
    bvalid: Wait,
    read_answer: Wait,
}

impl RegisterMaster {
    pub fn new(config: &BusConfig, rng: Random) -> Self {
        let wait = |awaited| Wait::new(Block::Registers, awaited, config.patience);
        Self {
            stall: config.host.stall,
            rng,
            write: None,
            responses_due: 0,
            read: None,
            value_read: None,
            b: Steady::new(Block::Registers, "s_axil_b"),
            r: Steady::new(Block::Registers, "s_axil_r"),
            write_ready: wait("s_axil_awready and s_axil_wready for a register write"),
            bvalid: wait("s_axil_bvalid for a register write"),
            read_answer: wait("s_axil_arready and s_axil_rvalid for a register read"),
        }
    }

    /// The read goes out once every earlier write has had its response.
    pub fn start_read(&mut self, address: u16) {
        self.read = Some((address, Phase::Held));
    }

    pub fn take_value_read(&mut self) -> Option<u32> {
        self.value_read.take()
    }

    /// Plays one cycle. `next_write` is asked whenever the bus is free for one.
    pub fn exchange(
        &mut self,
        cycle: u64,
        nic: &RegisterOutputs,
        next_write: impl FnOnce() -> Option<(u16, u32)>,
        observer: &mut impl Observer,
    ) -> Result<RegisterInputs, Box<Failure>> {
        let (bready, rready) = (moves(&mut self.rng, self.stall), moves(&mut self.rng, self.stall));
        let mut inputs = RegisterInputs { bready, rready, ..RegisterInputs::default() };
        self.take_responses(cycle, nic, &inputs, observer)?;

        self.write = self.write.or_else(|| next_write().map(|(to, data)| ((to, Phase::Held), (data, Phase::Held))));
        if let Some(((address, aw), (data, w))) = &mut self.write {
            inputs.aw = aw.advance(moves(&mut self.rng, self.stall), nic.awready).then_some(*address);
            inputs.w = w.advance(moves(&mut self.rng, self.stall), nic.wready).then_some(*data);
            if (*aw, *w) == (Phase::Taken, Phase::Taken) {
                observer.register_written(*address, *data)?;
                self.write = None;
                self.responses_due += 1;
            }
        }
        self.write_ready.watch(cycle, self.write.is_some())?;
        self.bvalid.watch(cycle, self.responses_due > 0 && nic.b.is_none())?;

        let writes_done = self.write.is_none() && self.responses_due == 0;
        if let Some((address, ar)) = &mut self.read {
            inputs.ar = ar.advance(writes_done && moves(&mut self.rng, self.stall), nic.arready).then_some(*address);
            if inputs.ar.is_some() && nic.arready {
                observer.register_requested(*address);
            }
        }
        self.read_answer.watch(cycle, self.read.is_some_and(|(_, ar)| ar != Phase::Held))?;
        Ok(inputs)
    }

    fn take_responses(
        &mut self,
        cycle: u64,
        nic: &RegisterOutputs,
        inputs: &RegisterInputs,
        observer: &mut impl Observer,
    ) -> Verdict {
        let rule = |holds, broken: &str| ensure(holds, cycle, Block::Registers, || broken.to_owned());
        let reading = self.read.is_some_and(|(_, ar)| ar == Phase::Taken);
        rule(nic.b.is_none() || self.responses_due > 0, "s_axil_b: a response came before its write")?;
        rule(nic.r.is_none() || reading, "s_axil_r: data came before its address")?;
        if let Some(response) = self.b.take(cycle, nic.b, inputs.bready)? {
            rule(response == OKAY, "s_axil_b: the response is not OKAY")?;
            self.responses_due -= 1;
        }
        if let Some((response, data)) = self.r.take(cycle, nic.r, inputs.rready)?
            && let Some((address, _)) = self.read.take()
        {
            rule(response == OKAY, "s_axil_r: the response is not OKAY")?;
            self.value_read = Some(data);
            observer.register_read(address, data)?;
        }
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.write.is_none() && self.responses_due == 0 && self.read.is_none()
    }
}

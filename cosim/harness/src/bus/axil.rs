//! The processor's side of the AXI4-Lite register bus.

use super::handshake::{Steady, Wait};
use super::{BusConfig, OKAY, moves};
use crate::fail::ensure;
use crate::observer::{Observer, Verdict};
use crate::{Block, Random};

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
    pub aw: Option<u32>,
    pub w: Option<u32>,
    pub ar: Option<u32>,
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
    /// Says whether valid is high in this cycle.
    fn offer(&mut self, may_offer: bool) -> bool {
        if *self == Self::Held && may_offer {
            *self = Self::Offered;
        }
        *self == Self::Offered
    }

    /// Says whether it moves in this cycle.
    fn take(&mut self, ready: bool) -> bool {
        let moves = *self == Self::Offered && ready;
        if moves {
            *self = Self::Taken;
        }
        moves
    }
}

pub(crate) struct RegisterMaster {
    stall: f64,
    rng: Random,
    inputs: RegisterInputs,
    write: Option<((u32, Phase), (u32, Phase))>,
    responses_due: u32,
    read: Option<(u32, Phase)>,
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
            inputs: RegisterInputs::default(),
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
    pub fn start_read(&mut self, address: u32) {
        self.read = Some((address, Phase::Held));
    }

    pub fn take_value_read(&mut self) -> Option<u32> {
        self.value_read.take()
    }

    /// `next_write` is asked whenever the bus is free for one.
    pub fn drive(&mut self, next_write: impl FnOnce() -> Option<(u32, u32)>) -> RegisterInputs {
        self.rest();
        let mut moves = || moves(&mut self.rng, self.stall);
        self.write = self.write.or_else(|| next_write().map(|(to, data)| ((to, Phase::Held), (data, Phase::Held))));
        if let Some(((address, aw), (data, w))) = &mut self.write {
            self.inputs.aw = aw.offer(moves()).then_some(*address);
            self.inputs.w = w.offer(moves()).then_some(*data);
        }
        if let Some((address, ar)) = &mut self.read {
            self.inputs.ar = ar.offer(self.write.is_none() && self.responses_due == 0 && moves()).then_some(*address);
        }
        self.inputs
    }

    pub fn sample(&mut self, cycle: u64, nic: &RegisterOutputs, observer: &mut impl Observer) -> Verdict {
        self.take_responses(cycle, nic, observer)?;
        if let Some(((address, aw), (data, w))) = &mut self.write {
            aw.take(nic.awready);
            w.take(nic.wready);
            if (*aw, *w) == (Phase::Taken, Phase::Taken) {
                observer.register_written(*address as u16, *data)?;
                self.write = None;
                self.responses_due += 1;
            }
        }
        self.write_ready.watch(cycle, self.write.is_some())?;
        self.bvalid.watch(cycle, self.responses_due > 0 && nic.b.is_none())?;
        if let Some((address, ar)) = &mut self.read
            && ar.take(nic.arready)
        {
            observer.register_requested(*address as u16);
        }
        self.read_answer.watch(cycle, self.read.is_some_and(|(_, ar)| ar != Phase::Held))
    }

    fn take_responses(&mut self, cycle: u64, nic: &RegisterOutputs, observer: &mut impl Observer) -> Verdict {
        let rule = |holds, broken: &str| ensure(holds, cycle, Block::Registers, || broken.to_owned());
        let reading = self.read.is_some_and(|(_, ar)| ar == Phase::Taken);
        rule(nic.b.is_none() || self.responses_due > 0, "s_axil_b: a response came before its write")?;
        rule(nic.r.is_none() || reading, "s_axil_r: data came before its address")?;
        if let Some(response) = self.b.take(cycle, nic.b.as_ref(), self.inputs.bready)?.copied() {
            rule(response == OKAY, "s_axil_b: the response is not OKAY")?;
            self.responses_due -= 1;
        }
        if let Some((response, data)) = self.r.take(cycle, nic.r.as_ref(), self.inputs.rready)?.copied()
            && let Some((address, _)) = self.read.take()
        {
            rule(response == OKAY, "s_axil_r: the response is not OKAY")?;
            self.value_read = Some(data);
            observer.register_read(address as u16, data)?;
        }
        Ok(())
    }

    /// Whether it has offered nothing and awaits nothing.
    pub fn is_at_rest(&self) -> bool {
        self.is_idle() && [self.inputs.aw, self.inputs.w, self.inputs.ar] == [None; 3]
    }

    /// Stands for `drive` and `sample` while it is at rest and the NIC shows no response.
    #[inline(always)]
    pub fn rest(&mut self) {
        let mut moves = || moves(&mut self.rng, self.stall);
        self.inputs = RegisterInputs { bready: moves(), rready: moves(), ..RegisterInputs::default() };
    }

    pub fn is_idle(&self) -> bool {
        self.write.is_none() && self.responses_due == 0 && self.read.is_none()
    }
}

//! Moves the bus drivers' values on and off the ports of `roce_nic`.

use super::axi_read::{ReadInputs, ReadOutputs};
use super::axi_write::{WriteInputs, WriteOutputs};
use super::axil::{RegisterInputs, RegisterOutputs};
use super::{Beat, Burst, MAX_BUS_BYTES};
use crate::Random;
use crate::observer::Trace;
use rand::Rng;
use roce_verilator::{Error, Port, Sim};

const INCR: u64 = 1;

/// Declares a group of ports, each named by a prefix, its field and a suffix.
macro_rules! ports {
    ($name:ident: $($suffix:literal $($port:ident)+,)+) => {
        struct $name {
            $($($port: Port,)+)+
        }

        impl $name {
            fn find(sim: &Sim, prefix: &str) -> Result<Self, Error> {
                Ok(Self { $($($port: sim.port(&format!("{prefix}{}{}", stringify!($port), $suffix))?,)+)+ })
            }
        }
    };
}

ports!(RxPorts: "_i" tvalid tdata tkeep tlast tuser,);
ports!(TxPorts: "_o" tvalid tdata tkeep tlast, "_i" tready,);
ports!(SideTxPorts: "_i" tvalid tdata tkeep tlast, "_o" tready,);
ports!(AddressPorts: "_o" valid id addr len size burst, "_i" ready,);
ports!(DataPorts: "_o" wvalid wdata wstrb wlast bready rready, "_i" wready bvalid bid bresp rvalid rid rdata rlast rresp,);
ports!(RegisterPorts:
    "_o" awready wready bvalid bresp arready rvalid rdata rresp,
    "_i" awvalid awaddr wvalid wdata bready arvalid araddr rready,
);
ports!(TracePorts: "_o" events frame lookup commit context rx_key tx_key tx_fetch tx_icrc,);

/// A channel carries garbage while its valid is low, so that logic which ignores valid shows.
pub(crate) struct Pins {
    pub sim: Sim,
    garbage: Random,
    interrupt: Port,
    rx: RxPorts,
    tx: TxPorts,
    side_rx: TxPorts,
    side_tx: SideTxPorts,
    ar: AddressPorts,
    aw: AddressPorts,
    data: DataPorts,
    registers: RegisterPorts,
    trace: TracePorts,
}

impl Pins {
    pub fn find(sim: Sim, garbage: Random) -> Result<Self, Error> {
        sim.port("clk_i").and(sim.port("rst_ni"))?;
        Ok(Self {
            garbage,
            interrupt: sim.port("interrupt_o")?,
            rx: RxPorts::find(&sim, "rx_")?,
            tx: TxPorts::find(&sim, "tx_")?,
            side_rx: TxPorts::find(&sim, "side_rx_")?,
            side_tx: SideTxPorts::find(&sim, "side_tx_")?,
            ar: AddressPorts::find(&sim, "m_axi_ar")?,
            aw: AddressPorts::find(&sim, "m_axi_aw")?,
            data: DataPorts::find(&sim, "m_axi_")?,
            registers: RegisterPorts::find(&sim, "s_axil_")?,
            trace: TracePorts::find(&sim, "trace_")?,
            sim,
        })
    }

    pub fn interrupt(&self) -> bool {
        self.high(self.interrupt)
    }

    pub fn trace(&self) -> Option<Trace<'_>> {
        let (sim, ports) = (&self.sim, &self.trace);
        let events = sim.get(ports.events) as u32;
        (events != 0).then(|| Trace {
            events,
            frame: sim.bytes(ports.frame),
            lookup: sim.bytes(ports.lookup),
            commit: sim.bytes(ports.commit),
            context: sim.bytes(ports.context),
            rx_key: sim.bytes(ports.rx_key),
            tx_key: sim.bytes(ports.tx_key),
            tx_fetch: sim.bytes(ports.tx_fetch),
            tx_icrc: sim.bytes(ports.tx_icrc),
        })
    }

    pub fn tx(&self) -> Option<Beat> {
        self.high(self.tx.tvalid).then(|| self.beat(self.tx.tdata, self.tx.tkeep, self.tx.tlast))
    }

    pub fn side_rx(&self) -> Option<Beat> {
        let ports = &self.side_rx;
        self.high(ports.tvalid).then(|| self.beat(ports.tdata, ports.tkeep, ports.tlast))
    }

    pub fn side_tx_ready(&self) -> bool {
        self.high(self.side_tx.tready)
    }

    pub fn set_side(&mut self, rx_ready: bool, tx: Option<&Beat>) {
        self.sim.set(self.side_rx.tready, rx_ready.into());
        self.sim.set(self.side_tx.tvalid, tx.is_some().into());
        self.set_beat(self.side_tx.tdata, self.side_tx.tlast, tx);
        self.set_bytes(self.side_tx.tkeep, tx.map(|beat| beat.lanes.to_le_bytes()).as_ref().map(|keep| &keep[..]));
    }

    pub fn reads(&self) -> ReadOutputs {
        ReadOutputs { ar: self.burst(&self.ar), rready: self.high(self.data.rready) }
    }

    pub fn writes(&self) -> WriteOutputs {
        let w = self.high(self.data.wvalid).then(|| self.beat(self.data.wdata, self.data.wstrb, self.data.wlast));
        WriteOutputs { aw: self.burst(&self.aw), w, bready: self.high(self.data.bready) }
    }

    pub fn registers(&self) -> RegisterOutputs {
        let (sim, ports) = (&self.sim, &self.registers);
        RegisterOutputs {
            awready: self.high(ports.awready),
            wready: self.high(ports.wready),
            arready: self.high(ports.arready),
            b: self.high(ports.bvalid).then(|| sim.get(ports.bresp) as u8),
            r: self.high(ports.rvalid).then(|| (sim.get(ports.rresp) as u8, sim.get(ports.rdata) as u32)),
        }
    }

    pub fn set_tx_ready(&mut self, ready: bool) {
        self.sim.set(self.tx.tready, ready.into());
    }

    pub fn set_rx(&mut self, offer: Option<&(Beat, bool)>) {
        self.offer(self.rx.tvalid, self.rx.tuser, offer.map(|&(_, error)| error));
        self.set_beat(self.rx.tdata, self.rx.tlast, offer.map(|(beat, _)| beat));
        self.set_bytes(self.rx.tkeep, offer.map(|(beat, _)| beat.lanes.to_le_bytes()).as_ref().map(|keep| &keep[..]));
    }

    pub fn set_reads(&mut self, inputs: &ReadInputs) {
        self.sim.set(self.ar.ready, inputs.arready.into());
        self.offer(self.data.rvalid, self.data.rid, inputs.r.as_ref().map(|&(id, _)| id));
        self.set_value(self.data.rresp, inputs.r.as_ref().map(|_| inputs.rresp));
        self.set_beat(self.data.rdata, self.data.rlast, inputs.r.as_ref().map(|(_, beat)| beat));
    }

    pub fn set_writes(&mut self, inputs: WriteInputs) {
        self.sim.set(self.aw.ready, inputs.awready.into());
        self.sim.set(self.data.wready, inputs.wready.into());
        self.offer(self.data.bvalid, self.data.bid, inputs.b);
        self.set_value(self.data.bresp, inputs.b.map(|_| inputs.bresp));
    }

    pub fn set_registers(&mut self, inputs: RegisterInputs) {
        self.offer(self.registers.awvalid, self.registers.awaddr, inputs.aw);
        self.offer(self.registers.wvalid, self.registers.wdata, inputs.w);
        self.offer(self.registers.arvalid, self.registers.araddr, inputs.ar);
        self.sim.set(self.registers.bready, inputs.bready.into());
        self.sim.set(self.registers.rready, inputs.rready.into());
    }

    fn high(&self, port: Port) -> bool {
        self.sim.get(port) != 0
    }

    fn burst(&self, ports: &AddressPorts) -> Option<Burst> {
        self.high(ports.valid).then(|| Burst {
            id: self.sim.get(ports.id) as u8,
            address: self.sim.get(ports.addr),
            beats: self.sim.get(ports.len) as usize + 1,
            beat_bytes: 1 << self.sim.get(ports.size),
            incrementing: self.sim.get(ports.burst) == INCR,
        })
    }

    fn beat(&self, data: Port, lanes: Port, last: Port) -> Beat {
        fn widen<const N: usize>(bytes: &[u8]) -> [u8; N] {
            let mut wide = [0; N];
            wide[..bytes.len()].copy_from_slice(bytes);
            wide
        }
        let lanes = u128::from_le_bytes(widen(self.sim.bytes(lanes)));
        Beat { data: widen::<MAX_BUS_BYTES>(self.sim.bytes(data)), lanes, last: self.high(last) }
    }

    fn offer(&mut self, valid: Port, port: Port, value: Option<impl Into<u64>>) {
        self.sim.set(valid, value.is_some().into());
        self.set_value(port, value);
    }

    fn set_beat(&mut self, data: Port, last: Port, beat: Option<&Beat>) {
        self.set_bytes(data, beat.map(|beat| &beat.data[..]));
        self.set_value(last, beat.map(|beat| beat.last));
    }

    fn set_value(&mut self, port: Port, value: Option<impl Into<u64>>) {
        self.sim.set(port, value.map_or_else(|| self.garbage.next_u64(), Into::into));
    }

    fn set_bytes(&mut self, port: Port, value: Option<&[u8]>) {
        let pins = self.sim.bytes_mut(port);
        match value {
            Some(bytes) => pins.copy_from_slice(&bytes[..pins.len()]),
            None => self.garbage.fill_bytes(pins),
        }
    }
}

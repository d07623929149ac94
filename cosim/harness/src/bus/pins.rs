//! Moves the bus drivers' values on and off the ports.

use super::axi_read::{ReadInputs, ReadOutputs};
use super::axi_write::{WriteInputs, WriteOutputs};
use super::axil::{RegisterInputs, RegisterOutputs};
use super::{Beat, Burst, MAX_BUS_BYTES, copy_lanes};
use crate::Random;
use crate::observer::Trace;
use rand::{Rng, RngExt};
use roce_verilator::{Error, Port, Sim};

const INCR: u64 = 1;

/// Declares a group of ports, each named by a prefix, its field and a suffix.
macro_rules! ports {
    ($name:ident: $($suffix:literal $($port:ident)+,)+) => {
        pub(crate) struct $name {
            $($(pub $port: Port,)+)+
        }

        impl $name {
            pub fn find(sim: &Sim, prefix: &str) -> Result<Self, Error> {
                Ok(Self { $($($port: sim.port(&format!("{prefix}{}{}", stringify!($port), $suffix))?,)+)+ })
            }
        }
    };
}

ports!(RxPorts: "_i" tvalid tdata tkeep tlast tuser,);
ports!(StreamOut: "_o" tvalid tdata tkeep tlast, "_i" tready,);
ports!(StreamIn: "_i" tvalid tdata tkeep tlast, "_o" tready,);
ports!(AddressPorts: "_o" valid id addr len size burst, "_i" ready,);
ports!(DataPorts: "_o" wvalid wdata wstrb wlast bready rready, "_i" wready bvalid bid bresp rvalid rid rdata rlast rresp,);
ports!(RegisterPorts:
    "_o" awready wready bvalid bresp arready rvalid rdata rresp,
    "_i" awvalid awaddr wvalid wdata bready arvalid araddr rready,
);
ports!(TracePorts: "_o" events frame lookup commit context rx_key tx_key tx_fetch tx_icrc,);

pub(crate) struct MemoryPorts {
    ar: AddressPorts,
    aw: AddressPorts,
    data: DataPorts,
}

impl MemoryPorts {
    pub fn find(sim: &Sim) -> Result<Self, Error> {
        let [ar, aw] = ["m_axi_ar", "m_axi_aw"].map(|prefix| AddressPorts::find(sim, prefix));
        Ok(Self { ar: ar?, aw: aw?, data: DataPorts::find(sim, "m_axi_")? })
    }

    /// Of the read data, and of the write data.
    pub fn bus_bytes(&self) -> [usize; 2] {
        [self.data.rdata, self.data.wdata].map(|port| port.width() / 8)
    }
}

/// Those of `roce_nic`.
pub(crate) struct NicPorts {
    pub interrupt: Port,
    pub rx: RxPorts,
    pub tx: StreamOut,
    pub side_rx: StreamOut,
    pub side_tx: StreamIn,
    pub memory: MemoryPorts,
    pub registers: RegisterPorts,
    pub trace: TracePorts,
}

impl NicPorts {
    pub fn find(sim: &Sim) -> Result<Self, Error> {
        sim.port("clk_i").and(sim.port("rst_ni"))?;
        Ok(Self {
            interrupt: sim.port("interrupt_o")?,
            rx: RxPorts::find(sim, "rx_")?,
            tx: StreamOut::find(sim, "tx_")?,
            side_rx: StreamOut::find(sim, "side_rx_")?,
            side_tx: StreamIn::find(sim, "side_tx_")?,
            memory: MemoryPorts::find(sim)?,
            registers: RegisterPorts::find(sim, "s_axil_")?,
            trace: TracePorts::find(sim, "trace_")?,
        })
    }
}

/// A channel carries garbage while its valid is low, so that logic which ignores valid shows.
pub(crate) struct Board {
    pub sim: Sim,
    pub garbage: Random,
}

impl Board {
    #[inline(always)]
    pub fn trace(&self, ports: &TracePorts) -> Option<Trace<'_>> {
        let sim = &self.sim;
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

    #[inline(always)]
    pub fn stream(&self, ports: &StreamOut) -> Option<Beat> {
        self.high(ports.tvalid).then(|| self.beat(ports.tdata, ports.tkeep, ports.tlast))
    }

    #[inline(always)]
    pub fn reads(&self, ports: &MemoryPorts) -> ReadOutputs {
        ReadOutputs { ar: self.burst(&ports.ar), rready: self.high(ports.data.rready) }
    }

    #[inline(always)]
    pub fn writes(&self, MemoryPorts { aw, data, .. }: &MemoryPorts) -> WriteOutputs {
        let w = self.high(data.wvalid).then(|| self.beat(data.wdata, data.wstrb, data.wlast));
        WriteOutputs { aw: self.burst(aw), w, bready: self.high(data.bready) }
    }

    pub fn registers(&self, ports: &RegisterPorts) -> RegisterOutputs {
        let sim = &self.sim;
        RegisterOutputs {
            awready: self.high(ports.awready),
            wready: self.high(ports.wready),
            arready: self.high(ports.arready),
            b: self.high(ports.bvalid).then(|| sim.get(ports.bresp) as u8),
            r: self.high(ports.rvalid).then(|| (sim.get(ports.rresp) as u8, sim.get(ports.rdata) as u32)),
        }
    }

    #[inline(always)]
    pub fn set_ready(&mut self, ports: &StreamOut, ready: bool) {
        self.sim.set_level(ports.tready, ready);
    }

    pub fn set_stream(&mut self, ports: &StreamIn, beat: Option<&Beat>) {
        self.sim.set_level(ports.tvalid, beat.is_some());
        self.set_beat(ports.tdata, ports.tlast, beat);
        self.set_lanes(ports.tkeep, beat);
    }

    #[inline(always)]
    pub fn set_rx(&mut self, ports: &RxPorts, offer: Option<&(Beat, bool)>) {
        self.offer(ports.tvalid, ports.tuser, offer.map(|&(_, error)| error));
        self.set_beat(ports.tdata, ports.tlast, offer.map(|(beat, _)| beat));
        self.set_lanes(ports.tkeep, offer.map(|(beat, _)| beat));
    }

    #[inline(always)]
    pub fn set_reads(&mut self, MemoryPorts { ar, data, .. }: &MemoryPorts, inputs: &ReadInputs) {
        self.sim.set_level(ar.ready, inputs.arready);
        self.offer(data.rvalid, data.rid, inputs.r.as_ref().map(|&(id, _)| id));
        self.set_value(data.rresp, inputs.r.as_ref().map(|_| inputs.rresp));
        self.set_beat(data.rdata, data.rlast, inputs.r.as_ref().map(|(_, beat)| beat));
    }

    #[inline(always)]
    pub fn set_writes(&mut self, MemoryPorts { aw, data, .. }: &MemoryPorts, inputs: WriteInputs) {
        self.sim.set_level(aw.ready, inputs.awready);
        self.sim.set_level(data.wready, inputs.wready);
        self.offer(data.bvalid, data.bid, inputs.b);
        self.set_value(data.bresp, inputs.b.map(|_| inputs.bresp));
    }

    pub fn set_registers(&mut self, ports: &RegisterPorts, inputs: RegisterInputs) {
        self.offer(ports.awvalid, ports.awaddr, inputs.aw);
        self.offer(ports.wvalid, ports.wdata, inputs.w);
        self.offer(ports.arvalid, ports.araddr, inputs.ar);
        self.sim.set_level(ports.bready, inputs.bready);
        self.sim.set_level(ports.rready, inputs.rready);
    }

    #[inline(always)]
    pub fn high(&self, port: Port) -> bool {
        self.sim.is_high(port)
    }

    #[inline(always)]
    fn burst(&self, ports: &AddressPorts) -> Option<Burst> {
        self.high(ports.valid).then(|| Burst {
            id: self.sim.get(ports.id) as u8,
            address: self.sim.get(ports.addr),
            beats: self.sim.get(ports.len) as usize + 1,
            beat_bytes: 1 << self.sim.get(ports.size),
            incrementing: self.sim.get(ports.burst) == INCR,
        })
    }

    #[inline(always)]
    fn beat(&self, data: Port, lanes: Port, last: Port) -> Beat {
        let lanes = match lanes.width() {
            ..=64 => self.sim.get(lanes).into(),
            _ => self.sim.bytes(lanes).iter().rev().fold(0, |lanes, &byte| lanes << 8 | u128::from(byte)),
        };
        let mut beat = Beat { data: [0; MAX_BUS_BYTES], lanes, last: self.high(last) };
        let bytes = self.sim.bytes(data);
        copy_lanes(&mut beat.data[..bytes.len()], bytes);
        beat
    }

    #[inline(always)]
    fn offer(&mut self, valid: Port, port: Port, value: Option<impl Into<u64>>) {
        self.sim.set_level(valid, value.is_some());
        self.set_value(port, value);
    }

    #[inline(always)]
    fn set_beat(&mut self, data: Port, last: Port, beat: Option<&Beat>) {
        let pins = self.sim.bytes_mut(data);
        match beat {
            Some(beat) => copy_lanes(pins, &beat.data[..pins.len()]),
            None => {
                // One draw serves the whole bus, which idles in most cycles.
                let (words, rest) = pins.as_chunks_mut();
                let mut word = self.garbage.next_u64();
                rest.fill(word as u8);
                for pins in words {
                    (*pins, word) = (word.to_le_bytes(), word.rotate_left(23) ^ word << 9);
                }
            }
        }
        self.sim.set_level(last, beat.map_or_else(|| self.garbage.random(), |beat| beat.last));
    }

    #[inline(always)]
    fn set_value(&mut self, port: Port, value: Option<impl Into<u64>>) {
        self.sim.set(port, value.map_or_else(|| self.garbage.next_u64(), Into::into));
    }

    #[inline(always)]
    fn set_lanes(&mut self, port: Port, beat: Option<&Beat>) {
        match port.width() {
            ..=64 => self.set_value(port, beat.map(|beat| beat.lanes as u64)),
            _ => self.sim.set_bytes(port, &beat.map_or_else(|| self.garbage.random(), |it| it.lanes).to_le_bytes()),
        }
    }
}

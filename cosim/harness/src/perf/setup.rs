//! What is measured, and what follows from that alone.

use crate::node::{Hardware, NodeConfig};
use crate::scenario::{self, Op, Scenario, Service};
use roce_layout::Settings;
use roce_transport::{WIRE_OVERHEAD, packet_count};
use roce_wire::{FRAME_OVERHEAD_BYTES, MIN_FRAME_BYTES, Route, ipv4, opcode};
use serde::{Deserialize, Serialize};

/// 20 m.
const CABLE_NS: f64 = 100.0;
/// What is kept in flight, unless the depth is given.
const WINDOW_BYTES: u64 = 1 << 20;
const WINDOW_MESSAGES: std::ops::RangeInclusive<u64> = 4..=1024;
/// A run with the usual count of messages is so long that its start and its end take under 2% of it.
const USUAL_CYCLES: f64 = 80_000.0;
/// The usual count under loss loses about this many packets.
const USUAL_LOSSES: f64 = 30.0;
const MOST_USUAL_CYCLES: f64 = 2_000_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    Rtl,
    Model,
    /// NIC `a` is a model with no limit but the wire, and `b` is the RTL.
    ModelToRtl,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub engine: Engine,
    pub op: Op,
    pub service: Service,
    pub size: u32,
    pub qps: u32,
    pub mtu: u32,
    /// Messages in all.
    pub iters: u64,
    /// Messages in flight on each QP.
    pub depth: Option<u32>,
    /// Of each buffer, from a multiple of 64.
    pub offset: u32,
    pub bidirectional: bool,
    pub loss: f64,
    pub link_bits: u16,
    pub clock_mhz: f64,
    pub host_cycles: u64,
    pub has_latency: bool,
}

impl Default for Setup {
    /// 100 Gb/s at 250 MHz, and 500 ns to the host.
    fn default() -> Self {
        Self {
            engine: Engine::Rtl,
            op: Op::Write,
            service: Service::Rc,
            size: 65536,
            qps: 1,
            mtu: 4096,
            iters: 1,
            depth: None,
            offset: 0,
            bidirectional: false,
            loss: 0.0,
            link_bits: 400,
            clock_mhz: 250.0,
            host_cycles: 125,
            has_latency: true,
        }
    }
}

impl Setup {
    pub fn with_usual_iters(self) -> Self {
        let lossy =
            if self.loss > 0.0 { USUAL_LOSSES / self.loss * self.wire_cycles() / self.packets() as f64 } else { 0.0 };
        let cycles = (USUAL_CYCLES * (self.host_cycles as f64 / 125.0).max(1.0)).max(lossy).min(MOST_USUAL_CYCLES);
        Self { iters: ((cycles / self.wire_cycles()).ceil() as u64).max(4) * self.senders(), ..self }
    }

    pub fn cycle_ns(&self) -> f64 {
        1000.0 / self.clock_mhz
    }

    pub fn link_gbps(&self) -> f64 {
        f64::from(self.link_bits) / self.cycle_ns()
    }

    pub fn senders(&self) -> u64 {
        1 + u64::from(self.bidirectional)
    }

    /// Those that carry one message's data.
    pub fn packets(&self) -> u64 {
        packet_count(self.size, self.mtu.ilog2() as u8).into()
    }

    /// What those take on the wire, with their headers, FCS, preambles and gaps.
    pub fn wire_cycles(&self) -> f64 {
        let extensions = match self.op {
            Op::Write => opcode::extension_bytes(opcode::WRITE_ONLY) as u64,
            Op::Read => opcode::extension_bytes(opcode::READ_RESPONSE_ONLY) as u64 * self.packets().min(2),
            _ => 0,
        };
        let bytes = u64::from(self.size).next_multiple_of(4) + self.packets() * u64::from(WIRE_OVERHEAD) + extensions;
        8.0 * bytes.max((MIN_FRAME_BYTES + FRAME_OVERHEAD_BYTES) as u64) as f64 / f64::from(self.link_bits)
    }

    /// The share of the wire that an ideal go-back-N keeps. Each loss wastes the packet itself, the one that shows the
    /// gap, and what is sent in a round trip of the cable.
    pub fn loss_bound(&self) -> f64 {
        let wasted = 2.0 + 2.0 * self.cable_cycles() as f64 * self.packets() as f64 / self.wire_cycles();
        (1.0 - self.loss) / (1.0 - self.loss + self.loss * wasted)
    }

    pub(super) fn cable_cycles(&self) -> u64 {
        (CABLE_NS / self.cycle_ns()).round() as u64
    }

    /// The messages in flight on each QP, and on all of one side's together.
    pub(super) fn depths(&self) -> (u32, u32) {
        let window =
            (WINDOW_BYTES / u64::from(self.size).max(1)).clamp(*WINDOW_MESSAGES.start(), *WINDOW_MESSAGES.end());
        let each = self.depth.unwrap_or((window as u32).div_ceil(self.qps));
        (each, each.saturating_mul(self.qps).min(each.max(window as u32)))
    }

    fn window_cycles(&self) -> u64 {
        (f64::from(self.depths().1) * self.wire_cycles()) as u64 * self.senders()
    }

    /// Under loss, the shortest that never fires for a reply that is merely queued.
    pub(super) fn timeout_code(&self) -> u8 {
        let queued = if self.qps > 1 || self.bidirectional { 2 * self.window_cycles() } else { 0 };
        let sending = (32768 * 8 / u64::from(self.link_bits)).max(640);
        let ticks = (10 * self.host_cycles + sending + queued).div_ceil(self.tick_cycles().into());
        if self.loss > 0.0 { ticks.div_ceil(4).next_power_of_two().ilog2().max(1) as u8 } else { 31 }
    }

    fn tick_cycles(&self) -> u16 {
        (1024.0 / self.cycle_ns()).ceil() as u16
    }

    pub(super) fn patience(&self, hardware: Hardware) -> u64 {
        let timeouts = if self.loss > 0.0 { (64 * u64::from(self.tick_cycles())) << self.timeout_code() } else { 0 };
        let resending = 1.0 / (1.0 - self.loss) + self.loss * 64.0 * (self.host_cycles as f64 / 125.0).max(1.0);
        let own = self.node(hardware, 0).patience() + (u64::from(self.qps) + 1024) * self.host_cycles / 8;
        ((4 * self.window_cycles() + timeouts) as f64 * resending) as u64 + own
    }

    pub(super) fn link(&self) -> scenario::Link {
        scenario::Link { delay: self.cable_cycles(), drop: self.loss, ..scenario::Link::default() }
    }

    /// From the other side to this one.
    pub fn route_to(side: usize) -> Route {
        let [(dest_mac, dest_ip), (source_mac, source_ip)] =
            [side, 1 - side].map(|side| (0x0200_0000_0001 + side as u64, ipv4(0xc000_0201 + side as u32)));
        Route { dest_mac, dest_ip, source_mac, source_ip, ..Route::default() }
    }

    pub fn node(&self, hardware: Hardware, side: usize) -> NodeConfig {
        let usual = NodeConfig::new(hardware, &Scenario::default());
        let settings = Settings {
            link_bits: self.link_bits,
            tick_cycles: self.tick_cycles(),
            qp_table_log: self.qps.next_power_of_two().ilog2().max(4) as u8,
            region_table_log: 4,
            // The cable is short, so half of the buffer is ample headroom.
            xoff_bytes: hardware.rx_buffer_bytes as u32 / 2,
            xon_bytes: hardware.rx_buffer_bytes as u32 / 8 * 3,
            ..usual.settings.addressed_by(&Self::route_to(side))
        };
        let host = scenario::Host { latency: self.host_cycles.into(), stall: 0.0, write_stall: None, reorder: false };
        NodeConfig { settings, host, faultless: self.loss == 0.0, ..usual }
    }

    pub fn check(&self, hardware: Hardware) -> Result<(), String> {
        let (bits, most) = (8 * hardware.bus_bytes, 8.0 * hardware.bus_bytes as f64 / self.cycle_ns());
        if !(8..=bits).contains(&self.link_bits.into()) {
            let (link, clock) = (self.link_gbps(), self.clock_mhz);
            return Err(format!(
                "the link's {link:.1} Gb/s must be from {:.1} to the {most:.1} that {bits} bits carry at {clock} MHz",
                8.0 / self.cycle_ns()
            ));
        }
        Ok(())
    }
}

//! What a node is built from.

use crate::SetupError;
use crate::bus::Wire;
use crate::dut::Dut;
use crate::scenario::{Action, Host, Scenario};
use roce_layout::Settings;
use roce_verilator::Library;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The RTL parameters that the bench must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    pub bus_bytes: usize,
    pub cache_entries: usize,
    pub cache_ways: usize,
    pub rx_buffer_bytes: usize,
    pub tx_buffer_bytes: usize,
}

impl Default for Hardware {
    fn default() -> Self {
        let roce_nic::Limits { cache_entries, cache_ways, rx_buffer_bytes, .. } = Default::default();
        Self {
            bus_bytes: 64,
            cache_entries,
            cache_ways,
            rx_buffer_bytes: rx_buffer_bytes as usize,
            tx_buffer_bytes: 32 << 10,
        }
    }
}

impl Hardware {
    pub fn of(library: &Library) -> Result<Self, SetupError> {
        let parameter = |name| library.parameter(name).map(|value| value as usize).ok_or(SetupError::NoParameter(name));
        let width = parameter("DATA_WIDTH")?;
        if !(64..=1024).contains(&width) || !width.is_power_of_two() {
            return Err(SetupError::DataWidth(width));
        }
        Ok(Self {
            bus_bytes: width / 8,
            cache_entries: parameter("QP_CACHE_ENTRIES")?,
            cache_ways: parameter("QP_CACHE_WAYS")?,
            rx_buffer_bytes: parameter("RX_BUFFER_BYTES")?,
            tx_buffer_bytes: parameter("TX_BUFFER_BYTES")?,
        })
    }

    /// Takes a parameter of `roce_nic`. Says whether that can have the value.
    pub fn set(&mut self, name: &str, value: u64) -> bool {
        let (field, allowed, unit) = match name {
            "DATA_WIDTH" => (&mut self.bus_bytes, 64..=1024, 8),
            "QP_CACHE_ENTRIES" => (&mut self.cache_entries, 4..=4096, 1),
            "QP_CACHE_WAYS" => (&mut self.cache_ways, 2..=8, 1),
            "RX_BUFFER_BYTES" => (&mut self.rx_buffer_bytes, 1 << 14..=1 << 20, 1),
            "TX_BUFFER_BYTES" => (&mut self.tx_buffer_bytes, 1 << 14..=1 << 17, 1),
            _ => return name == "QUEUE_DEPTH",
        };
        let fits = value.is_power_of_two() && allowed.contains(&value);
        *field = if fits { (value / unit) as usize } else { *field };
        fits
    }

    /// Cycles to each of a scenario's: a bus narrower than 512 bits needs more of them for the same bytes.
    pub fn stretch(&self) -> u64 {
        64usize.div_ceil(self.bus_bytes) as u64
    }
}

#[derive(Clone, Debug)]
pub struct NodeConfig {
    pub hardware: Hardware,
    /// The driver places the tables and sets `enable`. `link_bits` is also the MAC's rate.
    pub settings: Settings,
    pub host: Host,
    /// The link loses nothing, so any drop, NAK, timeout or resend fails, unless RNR caused it.
    pub faultless: bool,
    /// Frames that the link makes up take turns on the wire with the NIC's.
    pub shares_wire: bool,
    /// The chance that the side stream's consumer waits in a cycle.
    pub side_stall: f64,
    /// What describes the RTL, if it is not our own tree.
    pub dut: Option<Arc<Dut>>,
}

impl NodeConfig {
    /// As `scenario` sets a node up, at the address 0.0.0.0. `Scenario::default()` gives the usual values.
    pub fn new(hardware: Hardware, scenario: &Scenario) -> Self {
        let (nic, link) = (&scenario.nic, &scenario.link);
        let settings = Settings {
            tick_cycles: (nic.tick_cycles * hardware.stretch()) as u16,
            // At 250 MHz, 1 Gb/s is 4 bits a cycle.
            link_bits: (4 * link.gbps * hardware.bus_bytes as u64 / 64) as u16,
            // One address, so that a directed test can create a QP.
            ..nic.registers(hardware.rx_buffer_bytes).addressed_by(&roce_wire::Route::default())
        };
        let injects = !scenario.inject.is_empty();
        let halts = scenario.reset.iter().any(|reset| reset.bus_error.is_some());
        Self {
            hardware,
            settings,
            host: scenario.host.clone(),
            faultless: !scenario.may_lose_packets() && !injects && !halts,
            shares_wire: injects
                || scenario.tampering() > 0.0
                || !scenario.pause.is_empty()
                || link.may(link.duplicate, Action::Duplicate),
            side_stall: scenario.side_stall(0),
            dut: None,
        }
    }

    /// One over the least share of its cycles in which any bus or the link moves, rounded up.
    pub fn slowdown(&self) -> u64 {
        let stall = self.host.stall.max(self.host.write_stall.unwrap_or(0.0));
        let bus_bits = 8 * self.hardware.bus_bytes as u64 * (1 + u64::from(self.shares_wire));
        bus_bits.div_ceil(self.settings.link_bits.into()).max((1.0 - stall).recip().ceil() as u64)
    }

    /// The most cycles that one access takes on an idle bus. Each of its three channels may stall, and a run of
    /// stalls rarer than one in 10^9 is not allowed for.
    pub fn host_round_trip(&self) -> u64 {
        let longest_stall = |stall: f64| if stall == 0.0 { 0 } else { 1e-9f64.log(stall).ceil() as u64 };
        let write_stall = self.host.write_stall.unwrap_or(self.host.stall);
        self.host.latency.max() + 3 + 2 * longest_stall(self.host.stall) + longest_stall(write_stall)
    }

    /// The most cycles that the NIC may keep a bus waiting: time to drain both buffers twice, and 64 accesses.
    pub fn patience(&self) -> u64 {
        let Hardware { bus_bytes, rx_buffer_bytes, tx_buffer_bytes, .. } = self.hardware;
        2 * ((rx_buffer_bytes + tx_buffer_bytes) / bus_bytes) as u64 * self.slowdown() + 64 * self.host_round_trip()
    }

    pub(crate) fn wire(&self) -> Wire {
        Wire::new(self.settings.link_bits, self.hardware.bus_bytes)
    }
}

//! One run, checked and laid out: its topology, its buffers, its NICs' registers and its flows.

use crate::Random;
use crate::file::{Fabric, FlowControl};
use crate::host::{CYCLE, address};
use crate::network::{PAUSE_BYTES, bytes_in, time_for};
use crate::topology::Topology;
use crate::workload::{Flow, plan_flows};
use rand::SeedableRng;
use roce_input::{Checked, InputError, Invalid, Rate, Table, Time};
use roce_layout::Settings;
use roce_nic::{Limits, Timing};
use std::ops::Range;
use std::path::Path;

/// Ethernet, IPv4, UDP, BTH, RETH, immediate data and ICRC.
const MOST_HEADER_BYTES: u64 = 78;
const MOST_RTL_HOSTS: usize = 64;
/// The driver and the fabric decide these.
const FIXED_REGISTERS: &[&str] = &[
    "enable",
    "mac",
    "qp_table",
    "region_table",
    "page_table",
    "spill_area",
    "qp_table_log",
    "region_table_log",
    "link_bits",
    "cq_log",
    "cq_ring",
    "modify_value",
    "group_low",
    "group_high",
];

#[derive(Debug, thiserror::Error)]
pub(crate) enum PlanError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Flows(#[from] InputError),
}

pub struct Plan {
    pub fabric: Fabric,
    pub seed: u64,
    /// The hosts that the file wants to be the RTL.
    pub rtl_hosts: Vec<usize>,
    settings: Settings,
    pub(crate) topology: Topology,
    pub(crate) flows: Vec<Flow>,
    /// The flows of each workload.
    pub(crate) groups: Vec<Range<usize>>,
    /// The link of each `[[flap]]`.
    pub(crate) flapping: Vec<usize>,
}

impl Plan {
    pub(crate) fn new(fabric: Fabric, folder: &Path, seed: u64) -> Result<Self, PlanError> {
        fabric.check()?;
        let (root, seed) = (Table(String::new()), seed.wrapping_add(fabric.seed));
        let topology = Topology::new(&fabric.topology, &fabric.link)?;
        let is_rtl = |&host: &usize| fabric.host.rtl.iter().any(|chosen| chosen.contains(host as u64));
        let rtl_hosts = Vec::from_iter((0..topology.hosts).filter(is_rtl));
        root.require(rtl_hosts.len() <= MOST_RTL_HOSTS, "host.rtl", format!("names over {MOST_RTL_HOSTS} hosts"))?;
        let flapping = root.list("flap", &fabric.flap).map(|(table, flap)| topology.find_link(&table, &flap.between));
        let flapping = flapping.collect::<Result<_, _>>()?;
        let settings = fabric.nic_settings()?;
        let (flows, groups) = plan_flows(&fabric, folder, &mut Random::seed_from_u64(seed))?;
        let plan = Self { fabric, seed, rtl_hosts, settings, topology, flows, groups, flapping };
        plan.check_buffers(&root)?;
        Ok(plan)
    }

    pub fn flows(&self) -> usize {
        self.flows.len()
    }

    pub fn settings(&self, host: usize) -> Settings {
        self.settings.addressed_by(&address(host))
    }

    pub fn timing(&self) -> Timing {
        let host = &self.fabric.host;
        Timing {
            bus_bytes: host.data_width as u32 / 8,
            host_latency: host.latency.0 / CYCLE,
            limits: Some(Limits {
                rx_buffer_bytes: host.rx_buffer.0,
                write_stall: host.write_stall,
                ..Limits::default()
            }),
        }
    }

    /// What a switch sets aside for its lossless priorities.
    pub(crate) fn reserved_bytes(&self, switch: usize) -> u64 {
        let fabric = &self.fabric;
        let per_lane = |&port: &usize| match fabric.link.flow_control {
            FlowControl::Credit => fabric.credits(self.topology.rate(port)),
            _ => fabric.headroom(self.topology.rate(port)) + fabric.largest_frame(),
        };
        self.topology.ports[switch].iter().map(per_lane).sum::<u64>() * u64::from(fabric.lossless().count_ones())
    }

    fn check_buffers(&self, root: &Table) -> Checked {
        let buffer = self.fabric.switch.buffer.0;
        self.topology.switches().try_for_each(|switch| {
            let (name, reserved) = (self.topology.name(switch), self.reserved_bytes(switch));
            let cause = format!("is {buffer} bytes, but the lossless priorities of {name}'s ports reserve {reserved}");
            root.require(reserved + self.fabric.largest_frame() <= buffer, "switch.buffer", cause)
        })
    }
}

impl Fabric {
    /// A bit for each priority that has flow control.
    pub(crate) fn lossless(&self) -> u8 {
        if self.link.flow_control == FlowControl::None { 0 } else { priority_bits(&self.link.lossless) }
    }

    pub(crate) fn largest_frame(&self) -> u64 {
        self.host.mtu.0 + MOST_HEADER_BYTES
    }

    /// The most that arrives after a switch decides to pause: a frame that the pause frame waits for, the pause frame,
    /// the cable both ways, the reaction, and a frame that the sender has just begun.
    pub(crate) fn headroom_formula(&self, rate: Rate) -> u64 {
        2 * self.largest_frame() + PAUSE_BYTES + bytes_in(2 * self.link.delay.0 + self.link.reaction.0, rate)
    }

    /// What a NIC's pipeline adds: the pause frame follows a frame over its bus, and 64 beats may be past the gate.
    fn nic_slack(&self) -> u64 {
        self.largest_frame() + 64 * self.host.data_width / 8
    }

    pub(crate) fn headroom(&self, rate: Rate) -> u64 {
        self.switch.headroom.map_or(self.headroom_formula(rate) + self.nic_slack(), |size| size.0)
    }

    /// A NIC is stopped while it has fewer credits than this, since it cannot stop at once.
    pub(crate) fn credit_reserve(&self) -> u64 {
        self.largest_frame() + self.nic_slack()
    }

    pub(crate) fn credits(&self, rate: Rate) -> u64 {
        self.switch.credits.map_or(2 * self.headroom_formula(rate) + self.credit_reserve(), |size| size.0)
    }

    /// By default, long enough that neither a full buffer nor the cables cause a timeout, and that a jam clears
    /// before a QP has spent its retries.
    pub(crate) fn timeout(&self) -> u8 {
        let wait = 6 * time_for(self.switch.buffer.0, self.link.rate) + 32 * self.link.delay.0;
        self.host
            .timeout
            .unwrap_or_else(|| (10..20).find(|exponent| Time::nanos(4096 << exponent).0 >= wait).unwrap_or(20))
    }

    fn nic_settings(&self) -> Result<Settings, Invalid> {
        let table = Table("nic.".into());
        let link_bits = (self.link.rate.0 * CYCLE / 1_000_000_000_000) as u16;
        let mut settings = Settings { link_bits, pfc_enable: self.lossless(), ..Settings::default() };
        let free = || Settings::REGISTERS.iter().filter(|(name, ..)| !FIXED_REGISTERS.contains(name));
        for (name, value) in &self.nic {
            let Some(&(_, address, width)) = free().find(|(register, ..)| register == name) else {
                let names = Vec::from_iter(free().map(|(name, ..)| *name)).join(", ");
                return Err(table.invalid(name, format!("is not a register that a fabric may set: {names}")));
            };
            table.within(name, value.0, u64::from(name == "tick_cycles")..=u64::MAX >> (64 - width))?;
            (0..width.div_ceil(32))
                .for_each(|word| settings.write(address + 4 * word as u16, (value.0 >> (32 * word)) as u32));
        }
        Ok(settings)
    }
}

pub(crate) fn priority_bits(priorities: &[u64]) -> u8 {
    priorities.iter().fold(0, |bits, priority| bits | 1 << priority)
}

//! What a block or a foreign NIC can do, and the two ends of its connection.

use super::Kind;
use crate::Random;
use crate::scenario::{Carrier, Numbers, Op, Service};
use macaddr::MacAddr6;
use roce_input::{Checked, Table};
use roce_wire::{Encapsulation, Route, opcode};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::net::{IpAddr, Ipv4Addr};

pub(super) const OPS: [Op; 5] = [Op::Write, Op::WriteImmediate, Op::Send, Op::SendImmediate, Op::Read];
pub(super) const LONGEST_MESSAGE: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Features {
    /// A NIC's connection has the first of each.
    pub encapsulations: Vec<Carrier>,
    pub services: Vec<Service>,
    /// A NIC's frames have this tag, and half of a block's have some tag. With 0 none has.
    pub vlan: u16,
    pub mtu: u32,
    /// Of a message, or of the payload of a block's frame.
    pub sizes: Numbers,
    pub size_step: u64,

    /// A block's. Empty stands for all of its services', and CNP.
    pub opcodes: Vec<String>,
    pub starts_at: Start,
    /// An inserter's input ends with four bytes for it to replace.
    pub has_room: bool,

    /// As requester, and as responder.
    pub sends: Vec<Op>,
    pub serves: Vec<Op>,
    /// READs that it answers at once.
    pub max_reads: u8,
    pub resends: bool,
    pub drops_damaged: bool,
    pub pause: PauseKind,
    /// Cycles in which it may still start a frame.
    pub pause_response: u64,
    pub dscp: u8,
    /// The link's bits in each cycle. By default it is as fast as `tx`.
    pub link_bits: Option<u16>,
}

/// Where a block's frames start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    Ethernet,
    Ip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseKind {
    None,
    Pfc,
    Global,
}

impl Default for Features {
    fn default() -> Self {
        Self {
            encapsulations: vec![Carrier::Ipv4],
            vlan: 0,
            mtu: 4096,
            sizes: (0..=LONGEST_MESSAGE).into(),
            size_step: 1,
            opcodes: Vec::new(),
            starts_at: Start::Ethernet,
            has_room: false,
            services: vec![Service::Rc],
            sends: vec![Op::Write],
            serves: Vec::new(),
            max_reads: 1,
            resends: false,
            drops_damaged: false,
            pause: PauseKind::None,
            pause_response: 256,
            dscp: 26,
            link_bits: None,
        }
    }
}

impl Features {
    pub fn service(&self) -> Service {
        self.services[0]
    }

    /// The nearest size to one drawn from `wanted` that it takes.
    pub(super) fn size(&self, wanted: &Numbers, most: u64, rng: &mut Random) -> usize {
        let least = self.sizes.min().next_multiple_of(self.size_step);
        let size = wanted.draw(rng).min(self.sizes.max()).min(most);
        (size - size % self.size_step).max(least) as usize
    }

    pub(super) fn opcodes(&self) -> Vec<u8> {
        let is_wanted = |code| self.opcodes.iter().any(|name| opcode::name(code).eq_ignore_ascii_case(name));
        let is_served = |code| {
            let is_of = |&service: &Service| roce_layout::Service::from(service) as u8 == code >> 5;
            self.opcodes.is_empty() && (code == opcode::CNP || self.services.iter().any(is_of))
        };
        (0..=u8::MAX).filter(|&code| opcode::is_known(code) && (is_wanted(code) || is_served(code))).collect()
    }

    pub(super) fn check(&self, table: &Table, kind: Kind) -> Checked {
        table.require(!self.encapsulations.is_empty(), "encapsulations", "is empty")?;
        table.within("vlan", u64::from(self.vlan), 0..=4094)?;
        table.power_of_two("mtu", u64::from(self.mtu), 256..=4096)?;
        table.within("size_step", self.size_step, 1..=256)?;
        table.require(!self.sizes.is_empty(), "sizes", "is empty")?;
        table.within("sizes", self.sizes.min(), 0..=self.mtu.into())?;
        table.within("max_reads", u64::from(self.max_reads), 1..=roce_nic::driver::MAX_READS.into())?;
        table.within("dscp", u64::from(self.dscp), 0..=63)?;
        table.within("link_bits", u64::from(self.link_bits.unwrap_or(1)), 1..=1024)?;
        crate::scenario::check_opcodes(table, "opcodes", &self.opcodes, &[])?;
        table.require(!self.services.is_empty(), "services", "is empty")?;
        if kind != Kind::Nic {
            return Ok(());
        }
        table.require(self.service() != Service::Ud, "services", "must start with \"rc\" or \"uc\"")?;
        for (key, ops) in [("sends", &self.sends), ("serves", &self.serves)] {
            let fit = ops.iter().all(|op| OPS.contains(op) && op.suits(self.service()));
            table.require(fit, key, "may hold write, write_immediate, send, send_immediate, and on RC read")?;
        }
        let does_nothing = self.sends.is_empty() && self.serves.is_empty();
        table.require(!does_nothing, "sends", "and `serves` are both empty, so nothing would be tested")
    }
}

/// One end of the connection, with the region that the other end may use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct End {
    /// Its first byte on the wire is in bits 47:40.
    #[serde(serialize_with = "write_mac", deserialize_with = "read_mac")]
    pub mac: u64,
    pub ip: IpAddr,
    pub qpn: u32,
    /// Of its first request.
    #[serde(default)]
    pub psn: u32,
    #[serde(default)]
    pub rkey: u32,
    #[serde(default)]
    pub address: u64,
    #[serde(default = "usual_length")]
    pub length: u64,
}

fn usual_length() -> u64 {
    LONGEST_MESSAGE
}

fn read_mac<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let text = String::deserialize(deserializer)?;
    let mac: MacAddr6 = text.parse().map_err(|_| de::Error::custom(format!("\"{text}\" is not a MAC address")))?;
    Ok(mac.as_bytes().iter().fold(0, |mac, &byte| mac << 8 | u64::from(byte)))
}

fn write_mac<S: Serializer>(mac: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    let [_, _, bytes @ ..] = mac.to_be_bytes();
    serializer.collect_str(&MacAddr6::from(bytes))
}

impl End {
    pub(super) fn usual(number: u8) -> Self {
        Self {
            mac: 0x0200_0000_0000 + u64::from(number),
            ip: Ipv4Addr::new(192, 0, 2, number).into(),
            qpn: 0x11 * u32::from(number),
            psn: 0,
            rkey: 0x1111 * u32::from(number),
            address: 0x1000_0000 * u64::from(number),
            length: usual_length(),
        }
    }

    /// An IPv4 address is ::ffff:a.b.c.d.
    pub fn gid(&self) -> u128 {
        match self.ip {
            IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
            IpAddr::V6(address) => address.to_bits(),
        }
    }

    pub(super) fn route_to(&self, other: &Self, features: &Features) -> Route {
        Route {
            source_mac: self.mac,
            dest_mac: other.mac,
            encapsulation: Encapsulation::from(features.encapsulations[0]),
            vlan: features.vlan,
            source_ip: self.gid(),
            dest_ip: other.gid(),
            traffic_class: features.dscp << 2,
            ..Route::default()
        }
    }

    pub(super) fn check(&self, table: &Table) -> Checked {
        table.within("qpn", u64::from(self.qpn), 2..=0xff_fffe)?;
        table.within("psn", u64::from(self.psn), 0..=0xff_ffff)?;
        table.within("length", self.length, 1..=1 << 30)
    }
}

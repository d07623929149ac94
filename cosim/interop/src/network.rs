//! The addresses of the two ends of the cable.

use crate::Side;
use roce_wire::{Encapsulation, Route};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(crate) const VLAN: u16 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Network {
    pub is_ipv6: bool,
    pub is_tagged: bool,
}

pub(crate) fn mac(side: Side) -> [u8; 6] {
    [2, 0, 0, 0, 0, 1 + side as u8]
}

pub(crate) fn mac_number(side: Side) -> u64 {
    mac(side).iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl Network {
    pub fn all() -> impl Iterator<Item = Self> {
        [false, true].into_iter().flat_map(|is_tagged| [false, true].map(|is_ipv6| Self { is_ipv6, is_tagged }))
    }

    /// From the ranges that are kept for documentation.
    pub fn address(self, side: Side) -> IpAddr {
        let host = 1 + side as u8;
        match self {
            Self { is_ipv6: true, is_tagged } => {
                Ipv6Addr::new(0x2001, 0xdb8, is_tagged.into(), 0, 0, 0, 0, host.into()).into()
            }
            Self { is_tagged: true, .. } => Ipv4Addr::new(198, 51, 100, host).into(),
            _ => Ipv4Addr::new(192, 0, 2, host).into(),
        }
    }

    pub fn prefix(self) -> u8 {
        if self.is_ipv6 { 64 } else { 24 }
    }

    pub fn gid(self, side: Side) -> Ipv6Addr {
        match self.address(side) {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        }
    }

    pub fn route_to_nic(self) -> Route {
        Route {
            dest_mac: mac_number(Side::Nic),
            encapsulation: if self.is_ipv6 { Encapsulation::Ipv6 } else { Encapsulation::Ipv4 },
            vlan: if self.is_tagged { VLAN } else { 0 },
            dest_ip: self.gid(Side::Nic).to_bits(),
            ..Route::default()
        }
    }
}

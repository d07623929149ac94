//! The NIC's own addresses, and the 128-bit addresses that records hold in two halves.

use crate::{Encapsulation, Gid, ParsedFrame, QpConfig, Settings, reg};
use roce_wire::Route;

fn join(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

impl From<roce_wire::Encapsulation> for Encapsulation {
    fn from(encapsulation: roce_wire::Encapsulation) -> Self {
        match encapsulation {
            roce_wire::Encapsulation::Ipv4 => Self::Ipv4,
            roce_wire::Encapsulation::Ipv6 => Self::Ipv6,
            roce_wire::Encapsulation::RoceV1 => Self::RoceV1,
        }
    }
}

impl Gid {
    /// The entry that a frame with this route is addressed to.
    pub fn destination_of(route: &Route) -> Self {
        let (high, low) = ((route.dest_ip >> 64) as u64, route.dest_ip as u64);
        Self { low, high, vlan: route.vlan, encapsulation: route.encapsulation.into(), valid: true }
    }

    pub fn address(&self) -> u128 {
        match self.encapsulation {
            Encapsulation::Ipv4 => roce_wire::ipv4(self.low as u32),
            _ => join(self.high, self.low),
        }
    }

    /// The part of a route that frames from this address have in common.
    pub fn route_from(&self) -> Route {
        let encapsulation = match self.encapsulation {
            Encapsulation::Ipv4 => roce_wire::Encapsulation::Ipv4,
            Encapsulation::Ipv6 => roce_wire::Encapsulation::Ipv6,
            Encapsulation::RoceV1 => roce_wire::Encapsulation::RoceV1,
        };
        Route { encapsulation, vlan: self.vlan, source_ip: self.address(), ..Route::default() }
    }

    /// Whether it has the route's encapsulation and VLAN.
    pub fn shares_link(&self, route: &Route) -> bool {
        self.valid && (self.encapsulation, self.vlan) == (route.encapsulation.into(), route.vlan)
    }

    pub fn receives(&self, route: &Route) -> bool {
        self.shares_link(route) && self.address() == route.dest_ip
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GidTable(pub [Gid; 8]);

impl GidTable {
    pub(crate) fn write(&mut self, address: u16, data: u32) {
        let Some(offset) = address.checked_sub(reg::GID_TABLE).map(usize::from) else { return };
        if let Some(gid) = self.0.get_mut(offset / Gid::BYTES) {
            let mut record = gid.pack();
            record.as_chunks_mut().0[offset % Gid::BYTES / 4] = data.to_le_bytes();
            *gid = Gid::unpack(&record);
        }
    }

    /// The register writes that install the valid entries.
    pub fn writes(&self) -> impl Iterator<Item = (u16, u32)> {
        let entries = self.0.iter().zip((reg::GID_TABLE..).step_by(Gid::BYTES)).filter(|(gid, _)| gid.valid);
        entries.flat_map(|(gid, base)| {
            let record = gid.pack();
            (0..Gid::BYTES / 4)
                .map(move |word| (base + 4 * word as u16, u32::from_le_bytes(record.as_chunks().0[word])))
        })
    }
}

impl Settings {
    /// These settings for the NIC that `route` leads to, with its address first in the GID table.
    pub fn addressed_by(mut self, route: &Route) -> Self {
        (self.mac, self.gids.0[0]) = (route.dest_mac, Gid::destination_of(route));
        self
    }
}

impl ParsedFrame {
    pub fn source(&self) -> u128 {
        join(self.source_high, self.source_low)
    }
}

impl QpConfig {
    pub fn peer(&self) -> u128 {
        join(self.peer_high, self.peer_low)
    }
}

//! Groups the connections by their responder, and sets a NIC up as one.

use super::findings::{Findings, shown};
use super::survey::{Connection, KeyUse, MOST_REGION_BYTES, Survey};
use roce_layout::Gid;
use roce_nic::driver::{Access, Cq, Driver, DriverError, MemoryRegion, QpAttributes, RegionAttributes};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Each NIC costs a pass over the file.
const MOST_NICS: usize = 256;
const MOST_RECEIVE_BYTES: u64 = 1 << 30;
const SEND_SLOTS: u32 = 16;
pub(super) const RECEIVE_SLOTS: u32 = 64;

/// What one NIC stands in for. The default has no connections.
#[derive(Debug, Default)]
pub(super) struct Host {
    pub mac: u64,
    pub gid: Gid,
    /// Indices into the survey's.
    pub connections: Vec<usize>,
    qp_slots: FxHashSet<u16>,
}

/// What `Host::install` made.
pub(super) struct Installed {
    pub cq: Cq,
    pub regions: FxHashMap<u32, MemoryRegion>,
    /// Every receive lands here.
    pub receive_buffer: MemoryRegion,
}

impl Host {
    /// QPs of one host that need the same slot of the QP table go to separate NICs.
    pub fn gather(survey: &Survey, findings: &mut Findings) -> Vec<Self> {
        let mut hosts: Vec<Self> = Vec::new();
        let mut left_out = 0;
        for (index, connection) in survey.connections.iter().enumerate() {
            let (mac, gid, slot) =
                (connection.route.dest_mac, Gid::destination_of(&connection.route), connection.responder_qpn as u16);
            let found =
                hosts.iter().position(|host| (host.mac, host.gid) == (mac, gid) && !host.qp_slots.contains(&slot));
            let position = found.unwrap_or(hosts.len());
            if position == MOST_NICS {
                left_out += 1;
                continue;
            }
            if found.is_none() {
                hosts.push(Self { mac, gid, ..Self::default() });
            }
            hosts[position].connections.push(index);
            hosts[position].qp_slots.insert(slot);
        }
        if left_out > 0 {
            findings.note(format!("{left_out} connections were not executed: the limit is {MOST_NICS} responders"));
        }
        hosts
    }

    /// Grants whatever the requests ask for, so a refusal in the capture shows as a difference.
    pub fn install(
        &self,
        survey: &Survey,
        driver: &mut Driver,
        findings: &mut Findings,
    ) -> Result<Installed, DriverError> {
        let connections = || self.connections.iter().map(|&index| &survey.connections[index]);
        let slots = self.connections.len() as u32 * (SEND_SLOTS + RECEIVE_SLOTS);
        let cq = driver.create_cq(slots.next_power_of_two().max(16))?;
        for connection in connections() {
            driver.create_qp(&responder(connection, cq))?;
        }

        let mut refuse = |key: u32, cause: &str| {
            findings.note(format!("{} refuses requests with key {key:#010x}{cause}", shown(self.gid.address())));
        };
        let too_wide = format!(" that would stretch its regions past {} GiB", MOST_REGION_BYTES >> 30);
        let mut keys = BTreeMap::<u32, KeyUse>::new();
        for (&key, &usage) in connections().flat_map(|connection| &connection.keys) {
            keys.entry(key).and_modify(|known| known.merge(usage)).or_insert(usage);
        }

        // The most used first, and then the smallest, so that a stray request cannot crowd the others out.
        let mut keys = Vec::from_iter(keys);
        keys.sort_by_key(|(_, usage)| (Reverse(usage.requests), usage.span.bytes()));
        let (mut regions, mut room) = (FxHashMap::default(), MOST_REGION_BYTES);
        for (key, KeyUse { span, has_outliers, .. }) in keys {
            if has_outliers {
                refuse(key, &too_wide);
            }
            let Some(left) = room.checked_sub(span.bytes().next_multiple_of(roce_layout::PAGE_BYTES)) else {
                refuse(key, &too_wide);
                continue;
            };
            let attributes = RegionAttributes { va: span.first, length: span.bytes(), key: Some(key), ..open_region() };
            match driver.register_region(attributes) {
                Err(DriverError::KeySlotTaken(_)) => refuse(key, ", which differs from another only in its low byte"),
                region => {
                    regions.insert(key, region?);
                    room = left;
                }
            }
        }

        let length = connections().map(|connection| connection.send_bytes).max().unwrap_or(0).min(MOST_RECEIVE_BYTES);
        let access = Access { local_write: true, ..Access::default() };
        let receive_buffer = driver.register_region(RegionAttributes { length, access, ..open_region() })?;
        Ok(Installed { cq, regions, receive_buffer })
    }
}

fn open_region() -> RegionAttributes {
    RegionAttributes { access: Access::ALL, ..RegionAttributes::default() }
}

fn responder(connection: &Connection, cq: Cq) -> QpAttributes {
    const FULL_MEMBER: u16 = 0x8000;
    QpAttributes {
        qpn: connection.responder_qpn,
        // Our replies then name their connection. No captured peer reads them.
        peer_qpn: connection.responder_qpn,
        peer_mac: connection.route.source_mac,
        peer_ip: connection.route.source_ip,
        expected_psn: connection.starting_psn(),
        pkey: connection.pkey | FULL_MEMBER,
        mtu: connection.mtu.best(),
        send_slots: SEND_SLOTS,
        receive_slots: RECEIVE_SLOTS,
        send_cq: cq,
        receive_cq: cq,
        max_dest_rd_atomic: 128,
        ..QpAttributes::default()
    }
}

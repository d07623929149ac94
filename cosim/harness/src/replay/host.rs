//! Groups the connections by their responder, and sets a NIC up as one.

use super::findings::{Findings, shown};
use super::grants::{Grants, KeyUse, MOST_REGION_BYTES, Target};
use super::request::Verb;
use super::survey::{Connection, Survey};
use roce_layout::{Gid, Service};
use roce_nic::driver::{Access, Cq, Driver, DriverError, MemoryRegion, QpAttributes, RegionAttributes};
use roce_wire::opcode;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Each NIC costs a pass over the file.
const MOST_NICS: usize = 256;
const MOST_RECEIVE_BYTES: u64 = 1 << 30;
/// What a UD receive holds before the payload.
const GRH_BYTES: u64 = 40;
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
    /// The frame number and value of each target's first captured result.
    pub first_results: FxHashMap<Target, (u64, u64)>,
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

    /// `grants` has an entry for each of the survey's connections.
    pub fn install(
        &self,
        survey: &Survey,
        grants: &[Grants],
        driver: &mut Driver,
        findings: &mut Findings,
    ) -> Result<Installed, DriverError> {
        let granted = || self.connections.iter().map(|&index| &grants[index]);
        let slots = self.connections.len() as u32 * (SEND_SLOTS + RECEIVE_SLOTS);
        let cq = driver.create_cq(slots.next_power_of_two().max(16))?;
        for &index in &self.connections {
            driver.create_qp(&responder(&survey.connections[index], &grants[index], cq))?;
        }

        let mut refuse = |key: u32, cause: &str| {
            findings.note(format!("{} refuses requests with key {key:#010x}{cause}", shown(self.gid.address())));
        };
        let too_wide = format!(" that would stretch its regions past {} GiB", MOST_REGION_BYTES >> 30);
        let mut keys = BTreeMap::<u32, KeyUse>::new();
        for (&key, &usage) in granted().flat_map(|grants| &grants.keys) {
            keys.entry(key).or_default().merge(usage);
        }

        // The most used first, and then the smallest, so that a stray request cannot crowd the others out.
        let mut keys = Vec::from_iter(keys);
        keys.sort_by_key(|(_, usage)| (Reverse(usage.requests), usage.bytes()));
        let (mut regions, mut room) = (FxHashMap::default(), MOST_REGION_BYTES);
        for (key, usage) in keys {
            if usage.has_outliers {
                refuse(key, &too_wide);
            }
            let Some(left) = room.checked_sub(usage.bytes().next_multiple_of(roce_layout::PAGE_BYTES)) else {
                refuse(key, &too_wide);
                continue;
            };
            let (va, length) = (usage.span.map_or(0, |span| span.first), usage.bytes());
            let attributes = RegionAttributes { va, length, access: usage.access(), key: Some(key), pd: 0 };
            match driver.register_region(attributes) {
                Err(DriverError::KeySlotTaken(_)) => refuse(key, ", which differs from another only in its low byte"),
                region => {
                    regions.insert(key, region?);
                    room = left;
                }
            }
        }

        let length = granted().map(|grants| GRH_BYTES + grants.send_bytes).max().unwrap_or(0).min(MOST_RECEIVE_BYTES);
        let access = Access { local_write: true, ..Access::default() };
        let receive_buffer = driver.register_region(RegionAttributes { length, access, ..Default::default() })?;

        let mut first_results = FxHashMap::default();
        for (&target, &result) in granted().flat_map(|grants| &grants.first_results) {
            first_results.entry(target).and_modify(|first| *first = result.min(*first)).or_insert(result);
        }
        Ok(Installed { cq, regions, receive_buffer, first_results })
    }
}

fn responder(connection: &Connection, grants: &Grants, cq: Cq) -> QpAttributes {
    const FULL_MEMBER: u16 = 0x8000;
    QpAttributes {
        qpn: connection.responder_qpn,
        service: match connection.service {
            opcode::RC => Service::Rc,
            opcode::UC => Service::Uc,
            _ => Service::Ud,
        },
        qkey: connection.qkey,
        remote_write: grants.verbs.has(Verb::Write),
        remote_read: grants.verbs.has(Verb::Read),
        remote_atomic: grants.verbs.has(Verb::Atomic),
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

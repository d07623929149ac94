//! Sets up a scenario's completion queues, QPs and regions on both hosts.

use super::generator::{Generator, Stage};
use super::{Group, Workload};
use crate::Random;
use crate::link::Endpoint;
use crate::scenario::{Mistake, Op, QpGroup, Scenario, Traffic};
use crate::scoreboard::{Buffer, Hosts, Scoreboard, pattern};
use rand::RngExt;
use roce_layout::{Encapsulation, Gid, GidTable, PAGE_BYTES, Settings};
use roce_nic::driver::{Access, Cq, DriverError, QpAttributes, RegionAttributes};
use roce_wire::{Psn, Route};

/// How far a source region exceeds the longest message, so that messages differ and use many pages.
const SOURCE_SPREAD: u64 = 128 << 10;
const UNLIMITED_TIMEOUT: u64 = 14;
const VLAN: u16 = 0xa5c;
const ECT_0: u8 = 0b10;

/// Gives a side its addresses, and tables that fit the scenario.
pub(crate) fn size_host(settings: Settings, side: usize, scenario: &Scenario, rng: &mut Random) -> Settings {
    let log = |count: u64| count.next_power_of_two().ilog2() as u8;
    let qps = scenario.qps.iter().map(|group| group.count).sum();
    let regions = scenario.qps.iter().map(|group| 1 + 3 * group.count * group.traffic.len() as u64).sum();
    Settings {
        mac: 0x02 << 40 | rng.random_range(0..1 << 32) << 8 | (0xa + side as u64),
        gids: addresses(side, settings.gids, rng),
        qp_table_log: (log(qps) + rng.random_range(0..=8)).clamp(4, 16),
        region_table_log: (log(regions) + rng.random_range(0..=8)).min(24),
        ..settings
    }
}

/// Each encapsulation untagged, then each on a VLAN. Both sides have the same VLANs, but no address in common.
fn addresses(side: usize, mut table: GidTable, rng: &mut Random) -> GidTable {
    let kinds = [0, VLAN]
        .into_iter()
        .flat_map(|vlan| Encapsulation::ALL.iter().map(move |&encapsulation| (vlan, encapsulation)));
    for (gid, (vlan, encapsulation)) in table.0.iter_mut().zip(kinds) {
        let host = 10 << 24 | rng.random_range(0..1 << 16) << 8 | (1 + side as u64);
        *gid = Gid {
            low: rng.random::<u64>() << 32 | host,
            high: 0xfd << 56 | rng.random::<u64>() >> 8,
            vlan,
            encapsulation,
            valid: true,
        };
    }
    table
}

fn source_bytes(group: &QpGroup) -> u64 {
    group.traffic.iter().map(|traffic| traffic.size.max()).max().unwrap_or(0) + SOURCE_SPREAD
}

impl<'a> Workload<'a> {
    pub fn connect(
        scenario: &'a Scenario,
        stretch: u64,
        hosts: &mut Hosts,
        mut rng: Random,
    ) -> Result<Self, DriverError> {
        let longest = scenario.qps.iter().map(source_bytes).max().unwrap_or(0);
        let mut workload = Self::new(Scoreboard::new(pattern(longest as usize, &mut rng)), stretch, rng);
        scenario.qps.iter().try_for_each(|group| workload.add_group(group, hosts))?;
        Ok(workload)
    }

    fn add_group(&mut self, group: &'a QpGroup, hosts: &mut Hosts) -> Result<(), DriverError> {
        // Odd, so that flipping the low bit gives a domain that no group has.
        let pd = (self.groups.len() as u16).wrapping_mul(0x9e35) << 1 | 1;
        let queues_per_cq = (2 * group.count).div_ceil(group.completion_queues);
        let cq_slots = u32::try_from((queues_per_cq * group.ring_slots).next_power_of_two()).unwrap_or(u32::MAX);
        let mut cqs: [Vec<Cq>; 2] = Default::default();
        let mut sources = Vec::new();
        for side in 0..2 {
            cqs[side] =
                (0..group.completion_queues).map(|_| hosts[side].create_cq(cq_slots)).collect::<Result<_, _>>()?;
            self.cqs.extend(cqs[side].iter().map(|&cq| (side, cq)));
            let align = group.traffic.iter().map(|traffic| traffic.align).max().unwrap_or(1);
            let read_only = Access { remote_read: true, ..Access::default() };
            sources.push(self.register(side, source_bytes(group), align, pd, read_only, hosts)?);
            self.scoreboard.add_source(sources[side], hosts);
        }

        for connection in 0..group.count as usize {
            let qpns =
                self.create_qps(group, pd, |side, queue| cqs[side][(2 * connection + queue) % cqs[side].len()], hosts)?;
            self.scoreboard.connect(qpns);
            for side in 0..2 {
                let traffic = group.traffic.iter().filter(|traffic| traffic.from.includes(side));
                let stages =
                    traffic.map(|traffic| self.add_stage(traffic, side, pd, hosts)).collect::<Result<_, _>>()?;
                let (sources, index) = ([sources[side], sources[1 - side]], self.groups.len());
                self.generators.push(Generator::new(index, stages, sources));
            }
        }
        self.groups.push(Group { config: group, last_completion: 0 });
        Ok(())
    }

    /// `cq` gives a side's completion queue for sends (0) or receives (1).
    fn create_qps(
        &mut self,
        group: &QpGroup,
        pd: u16,
        cq: impl Fn(usize, usize) -> Cq,
        hosts: &mut Hosts,
    ) -> Result<[u32; 2], DriverError> {
        let rng = &mut self.rng;
        let qpns = [0, 1].map(|side| {
            let mut candidates = std::iter::repeat_with(|| rng.random_range(2..0xff_ffff));
            candidates.find(|&qpn| hosts[side].qp_slot_is_free(qpn)).expect("the candidates never end")
        });
        let psns = [(); 2].map(|()| Psn::wrapping(group.psn.draw(rng) as u32));
        let read_limits = [(); 2].map(|()| group.max_rd_atomic.draw(rng));
        let (mtu, priority) = (group.mtu.draw(rng) as u32, group.priority.draw(rng) as u8);
        let carrier = group.encapsulation[rng.random_range(0..group.encapsulation.len())];
        let gid_index = carrier as usize + Encapsulation::ALL.len() * usize::from(rng.random_bool(group.vlan));
        for (side, peer) in [(0, 1), (1, 0)] {
            let (ours, theirs) = (*hosts[side].settings(), *hosts[peer].settings());
            let attributes = QpAttributes {
                qpn: qpns[side],
                peer_qpn: qpns[peer],
                peer_mac: theirs.mac,
                peer_ip: theirs.gids.0[gid_index].address(),
                gid_index: gid_index as u8,
                send_psn: psns[side],
                expected_psn: psns[peer],
                udp_source: rng.random_range(0xc000..=0xffff),
                // Priority 3 gives the conventional DSCP, 26.
                traffic_class: (priority << 3 | 2) << 2 | ECT_0,
                pkey: 0xffff,
                pd,
                mtu,
                remote_write: group.remote_write,
                remote_read: group.remote_read,
                send_slots: group.ring_slots as u32,
                receive_slots: group.ring_slots as u32,
                send_cq: cq(side, 0),
                receive_cq: cq(side, 1),
                timeout: group.timeout.as_ref().map_or(UNLIMITED_TIMEOUT, |timeout| timeout.draw(rng)) as u8,
                retry_count: group.retry_count as u8,
                rnr_retry: group.rnr_retry as u8,
                min_rnr_timer: group.min_rnr_timer.draw(rng) as u8,
                max_rd_atomic: read_limits[side] as u8,
                max_dest_rd_atomic: group.max_dest_rd_atomic.unwrap_or(read_limits[peer]) as u8,
                ack_interval: group.ack_interval.draw(rng) as u8,
            };
            hosts[side].create_qp(&attributes)?;
            let route = Route {
                source_mac: theirs.mac,
                dest_mac: ours.mac,
                dest_ip: ours.gids.0[gid_index].address(),
                traffic_class: attributes.traffic_class,
                udp_source: attributes.udp_source,
                ..theirs.gids.0[gid_index].route_from()
            };
            self.endpoints[side].push(Endpoint { route, qpn: qpns[side] });
        }
        Ok(qpns)
    }

    fn add_stage(
        &mut self,
        traffic: &'a Traffic,
        side: usize,
        pd: u16,
        hosts: &mut Hosts,
    ) -> Result<Stage<'a>, DriverError> {
        let mut target = |side, pd, access| {
            let length = traffic.slots() * traffic.slot_bytes() - Traffic::GUARD;
            let region = self.register(side, length, traffic.align, pd, access, hosts)?;
            self.scoreboard.add_target(region, hosts);
            Ok(region)
        };
        let decoy = match traffic.error {
            Some(Mistake::NoRights) => Some((pd, Access { local_write: true, ..Access::default() })),
            Some(Mistake::WrongPd) => Some((pd ^ 1, Access::ALL)),
            _ => None,
        };
        let reads = traffic.ops.iter().any(|op| matches!(op, Op::Read | Op::WriteThenRead));
        let writes = traffic.ops.iter().any(|&op| op != Op::Read);
        Ok(Stage {
            traffic,
            local: reads.then(|| target(side, pd, Access { local_write: true, ..Access::default() })).transpose()?,
            remote: writes.then(|| target(1 - side, pd, Access::ALL)).transpose()?,
            decoy: decoy.map(|(pd, access)| target(1 - side, pd, access)).transpose()?,
        })
    }

    fn register(
        &mut self,
        side: usize,
        length: u64,
        align: u64,
        pd: u16,
        access: Access,
        hosts: &mut Hosts,
    ) -> Result<Buffer, DriverError> {
        let anywhere = self.rng.random_range(1 << 32..u64::MAX - (1 << 34));
        // Some regions straddle a multiple of 4 GiB, so that address arithmetic has to carry.
        let straddling = (anywhere & !0xffff_ffff) - self.rng.random_range(0..length.min(1 << 31) + PAGE_BYTES);
        let va = if self.rng.random_ratio(1, 4) { straddling } else { anywhere } / align * align;
        Ok(Buffer::whole(side, hosts[side].register_region(RegionAttributes { va, length, pd, access, key: None })?))
    }
}

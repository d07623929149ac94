//! Sets up a scenario's completion queues and QPs on both hosts.

use super::generator::{Generator, Path};
use super::inboxes::Queue;
use super::interrupts::Watched;
use super::regions::source_bytes;
use super::{Group, Workload};
use crate::Random;
use crate::link::Endpoint;
use crate::scenario::{QpGroup, Scenario, Service, Traffic};
use crate::scoreboard::{Delivery, Hosts, Pattern, Scoreboard};
use rand::RngExt;
use rand::seq::{IteratorRandom, SliceRandom};
use roce_layout::{Encapsulation, Gid, GidTable, QpState, Settings};
use roce_nic::driver::{Cq, Driver, DriverError, QpAttributes, Srq};
use roce_wire::{Psn, Route};

const UNLIMITED_TIMEOUT: u64 = 14;
const FULL_MEMBER: u16 = 0x8000;
const ECT_0: u8 = 0b10;
/// The Q_Key of management datagrams.
const QP1_QKEY: u32 = 0x8001_0000;

/// Gives a side its addresses, and tables that fit the scenario.
pub(crate) fn size_host(settings: Settings, side: usize, scenario: &Scenario, rng: &mut Random) -> Settings {
    let log = |count: u64| count.next_power_of_two().ilog2() as u8;
    let qps = scenario.qps.iter().map(|group| group.count).sum();
    let regions = scenario.qps.iter().map(QpGroup::regions).sum();
    Settings {
        // Any address but a group's.
        mac: rng.random_range(0..1 << 40) << 8 & !(1 << 40) | (0xa + side as u64),
        gids: addresses(side, settings.gids, rng),
        qp_table_log: (log(qps) + rng.random_range(0..=8)).clamp(4, 16),
        region_table_log: (log(regions) + rng.random_range(0..=8)).min(24),
        ..settings
    }
}

/// What both sides' tables have in common, in any order: each encapsulation untagged and on a VLAN, some on two.
pub(crate) fn draw_networks(mut table: GidTable, rng: &mut Random) -> GidTable {
    let mut vlans = (1..0xfff).sample(rng, table.0.len());
    vlans[..Encapsulation::ALL.len()].fill(0);
    for ((gid, vlan), &encapsulation) in table.0.iter_mut().zip(vlans).zip(Encapsulation::ALL.iter().cycle()) {
        *gid = Gid { vlan, encapsulation, valid: true, ..Gid::default() };
    }
    table.0.shuffle(rng);
    table
}

/// The two sides have no address in common.
fn addresses(side: usize, mut table: GidTable, rng: &mut Random) -> GidTable {
    for gid in &mut table.0 {
        let host = rng.random_range(1 << 23..224 << 23) << 1 | side as u64;
        (gid.low, gid.high) = (rng.random::<u64>() << 32 | host, rng.random_range(1 << 56..0xff << 56));
    }
    table
}

pub(super) fn draw_gid(group: &QpGroup, table: &GidTable, rng: &mut Random) -> u8 {
    let (carrier, is_tagged) =
        (group.encapsulation[rng.random_range(0..group.encapsulation.len())], rng.random_bool(group.vlan));
    let fits = |gid: &Gid| gid.encapsulation as u8 == carrier as u8 && (gid.vlan != 0) == is_tagged;
    (0..).zip(&table.0).filter(|(_, gid)| fits(gid)).choose(rng).expect("the table has every kind").0
}

/// It may first join and leave at the next place, which the NIC must then pass over.
fn join(host: &mut Driver, qpn: u32, group: u128, leaves_gap: bool) -> Result<(), DriverError> {
    if leaves_gap {
        let same_bucket = [group ^ 16, group];
        same_bucket.into_iter().try_for_each(|group| host.attach(qpn, group))?;
        same_bucket.into_iter().try_for_each(|group| host.detach(qpn, group))?;
    }
    host.attach(qpn, group)
}

impl<'a> Workload<'a> {
    pub fn connect(
        scenario: &'a Scenario,
        stretch: u64,
        hosts: &mut Hosts,
        mut rng: Random,
    ) -> Result<Self, DriverError> {
        let longest = scenario.qps.iter().map(source_bytes).max().unwrap_or(0);
        let mut workload = Self::new(scenario, Scoreboard::new(Pattern::new(longest as usize, &mut rng)), stretch, rng);
        scenario.qps.iter().try_for_each(|group| workload.add_group(group, hosts))?;
        Ok(workload)
    }

    fn add_group(&mut self, group: &'a QpGroup, hosts: &mut Hosts) -> Result<(), DriverError> {
        // Odd, so that flipping the low bit gives a domain that no group has.
        let pd = (self.groups.len() as u16).wrapping_mul(0x9e35) << 1 | 1;
        let queues_per_cq = (2 * group.count).div_ceil(group.completion_queues);
        let cq_slots = (queues_per_cq * group.ring_slots + group.srq_slots.unwrap_or(0)).next_power_of_two();
        let (first_cq, mark, unruly) = (self.cqs.len(), self.scoreboard.mark(), group.unruly.as_ref());
        let cq_slots = u32::try_from(unruly.and_then(|unruly| unruly.cq_slots).unwrap_or(cq_slots)).unwrap_or(u32::MAX);
        let mut cqs: [Vec<Cq>; 2] = Default::default();
        let (mut sources, mut words, mut srqs, mut inboxes) = (Vec::new(), Vec::new(), [None; 2], [None; 2]);
        for side in 0..2 {
            cqs[side] =
                (0..group.completion_queues).map(|_| hosts[side].create_cq(cq_slots)).collect::<Result<_, _>>()?;
            for &cq in &cqs[side] {
                let queue = Watched { side, cq, interrupts: group.interrupts, is_woken: false, neglected_until: 0 };
                queue.arm(hosts);
                self.cqs.push(queue);
            }
            sources.push(self.add_source(group, side, pd, hosts)?);
            let tables = group.traffic.iter().map(|traffic| self.add_words(traffic, side, pd, hosts));
            words.push(tables.collect::<Result<Vec<_>, _>>()?);
            if let Some(slots) = group.srq_slots {
                let srq = *srqs[side].insert(hosts[side].create_wide_srq(slots as u32, group.max_sge())?);
                inboxes[side] = Some(self.add_inbox(group, side, Queue::Shared(srq), pd, hosts)?);
            }
        }

        let delivery = match group.service {
            _ if unruly.is_some() => Delivery::Unruly,
            Service::Rc => Delivery::Reliable,
            _ if self.scenario.may_drop(group) => Delivery::Lossy,
            _ => Delivery::Lossless,
        };
        let (first_stream, multicast) = (self.generators.len(), group.multicast.then(|| self.draw_groups(group)));
        let mut shared_qkey = None;
        let partition = if self.rng.random_ratio(1, 4) { self.rng.random_range(1..FULL_MEMBER) } else { !FULL_MEMBER };
        for connection in 0..group.count as usize {
            let cq = |side: usize, queue| cqs[side][(2 * connection + queue) % cqs[side].len()];
            let qpns = if group.qp1 && connection == 0 { [1, 1] } else { self.draw_qpns(hosts) };
            let QpAttributes { qkey, mtu, .. } =
                self.create_qps(group, qpns, (pd, partition, shared_qkey), cq, srqs, hosts)?;
            shared_qkey = multicast.map(|_| qkey);
            for (side, qpn) in qpns.into_iter().enumerate() {
                if group.has_inboxes() && group.srq_slots.is_none() {
                    inboxes[side] = Some(self.add_inbox(group, side, Queue::Own { qpn }, pd, hosts)?);
                }
                let leaves_gap = connection as u64 + 1 == group.count && group.count < 16;
                multicast.iter().flatten().try_for_each(|&address| join(hosts[side], qpn, address, leaves_gap))?;
                let sources = [sources[side], sources[1 - side]];
                let posts = |traffic: &Traffic| traffic.from.includes(side) && (connection == 0 || !group.multicast);
                let tables = group.traffic.iter().zip(&words[side]).filter(|(traffic, _)| posts(traffic));
                let mut stages = Vec::with_capacity(tables.clone().count());
                for (traffic, words) in tables {
                    stages.push(self.add_stage(group, traffic, words.clone(), sources[1], pd, hosts)?);
                }
                let path = Path { side, peer_qpn: qpns[1 - side], qkey, mtu, sources, multicast };
                self.generators.push(Generator::new(self.groups.len(), group, path, stages.into()));
            }
            self.scoreboard.connect(qpns, delivery, inboxes);
        }
        if unruly.is_some() {
            self.scoreboard.forget_since(mark);
        }
        self.groups.push(Group { config: group, first_stream, cqs: first_cq..self.cqs.len(), last_completion: 0 });
        Ok(())
    }

    /// An IPv4 and an IPv6 group, in buckets of their own. They share one if it holds both.
    fn draw_groups(&mut self, group: &QpGroup) -> [u128; 2] {
        let bucket = 2 * self.groups.iter().filter(|earlier| earlier.config.multicast).count() as u32;
        let ipv6 = 0xff << 120 | self.rng.random::<u128>() << 4 | u128::from(bucket + u32::from(group.count > 16));
        [roce_wire::ipv4(0xe000_0000 | self.rng.random::<u32>() >> 8 << 4 | bucket), ipv6]
    }

    fn draw_qpns(&mut self, hosts: &Hosts) -> [u32; 2] {
        let needs_qp1 = self.scenario.qps.iter().any(|group| group.qp1);
        hosts.each_ref().map(|host| {
            let is_kept = |qpn: u32| needs_qp1 && qpn % (1 << host.settings().qp_table_log) == 1;
            let mut candidates = std::iter::repeat_with(|| self.rng.random_range(2..0xff_ffff));
            candidates.find(|&qpn| host.qp_slot_is_free(qpn) && !is_kept(qpn)).expect("the candidates never end")
        })
    }

    /// `cq` gives a side's completion queue for sends (0) or receives (1). The result is what both QPs have in common.
    fn create_qps(
        &mut self,
        group: &QpGroup,
        qpns: [u32; 2],
        (pd, partition, qkey): (u16, u16, Option<u32>),
        cq: impl Fn(usize, usize) -> Cq,
        srqs: [Option<Srq>; 2],
        hosts: &mut Hosts,
    ) -> Result<QpAttributes, DriverError> {
        let rng = &mut self.rng;
        let psns = [(); 2].map(|()| Psn::wrapping(group.psn.draw(rng) as u32));
        let read_limits = [(); 2].map(|()| group.max_rd_atomic.draw(rng));
        let (mtu, dscp) = (group.mtu.draw(rng) as u32, group.draw_dscp(rng) as u8);
        let gid_index = usize::from(draw_gid(group, &hosts[0].settings().gids, rng));
        let common = QpAttributes {
            service: group.service.into(),
            qkey: qkey.unwrap_or_else(|| match qpns[0] {
                1 => QP1_QKEY,
                // A packet without a DETH is as good as one with this key.
                _ if rng.random_ratio(1, 4) => 0,
                _ => rng.random(),
            }),
            traffic_class: dscp << 2 | ECT_0,
            pcp: group.pcp.as_ref().map(|pcp| pcp.draw(rng) as u8),
            pkey: partition | FULL_MEMBER,
            pd,
            mtu,
            remote_write: group.remote_write,
            remote_read: group.remote_read,
            remote_atomic: group.remote_atomic,
            send_slots: group.ring_slots as u32,
            receive_slots: group.ring_slots as u32,
            max_send_sge: group.max_sge(),
            max_receive_sge: group.max_sge(),
            max_inline: group.max_inline(),
            retry_count: group.retry_count as u8,
            rnr_retry: group.rnr_retry as u8,
            ..QpAttributes::default()
        };
        for (side, peer) in [(0, 1), (1, 0)] {
            let (ours, theirs) = (*hosts[side].settings(), *hosts[peer].settings());
            let mut attributes = QpAttributes {
                qpn: qpns[side],
                state: group.unruly.as_ref().filter(|_| side == 0).map_or(QpState::Rts, |unruly| unruly.state.into()),
                send_psn: psns[side],
                // Two limited members cannot talk.
                pkey: if partition % 3 == side as u16 && partition != !FULL_MEMBER { partition } else { common.pkey },
                udp_source: rng.random_range(0xc000..=0xffff),
                srq: srqs[side],
                send_cq: cq(side, 0),
                receive_cq: cq(side, 1),
                timeout: group.timeout.as_ref().map_or(UNLIMITED_TIMEOUT, |timeout| timeout.draw(rng)) as u8,
                min_rnr_timer: group.min_rnr_timer.draw(rng) as u8,
                max_rd_atomic: read_limits[side] as u8,
                max_dest_rd_atomic: group.max_dest_rd_atomic.unwrap_or(read_limits[peer]) as u8,
                ack_interval: group.ack_interval.draw(rng) as u8,
                ..common
            };
            if group.service != Service::Ud {
                (attributes.peer_qpn, attributes.expected_psn) = (qpns[peer], psns[peer]);
                (attributes.peer_mac, attributes.peer_ip) = (theirs.mac, theirs.gids.0[gid_index].address());
                attributes.gid_index = gid_index as u8;
            }
            hosts[side].create_qp(&attributes)?;
            self.attributes.push(attributes);
            let route = Route {
                source_mac: theirs.mac,
                dest_mac: ours.mac,
                dest_ip: ours.gids.0[gid_index].address(),
                traffic_class: attributes.traffic_class,
                pcp: attributes.pcp.unwrap_or(ours.class_priority(attributes.traffic_class) as u8),
                udp_source: attributes.udp_source,
                ..theirs.gids.0[gid_index].route_from()
            };
            let (qpn, service) = (qpns[side], group.service);
            self.endpoints[side].push(Endpoint {
                route,
                qpn,
                service,
                qkey: common.qkey,
                pkey: common.pkey,
                group: self.groups.len(),
            });
        }
        Ok(common)
    }
}

//! Which nodes the links join.
//!
//! Hosts are the first nodes. Link `n` has ports `2n` and `2n + 1`, and host `n` owns port `2n`.

use crate::file::{Link, Shape, ShapeKind};
use crate::results::Geometry;
use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use roce_input::{Checked, Invalid, Rate, Table};
use std::collections::VecDeque;
use std::ops::Range;

const MOST_LINKS: usize = 1 << 15;
pub(crate) const UNREACHABLE: u16 = u16::MAX;

pub(crate) struct Topology {
    pub hosts: usize,
    /// The node of each port.
    owners: Vec<usize>,
    /// The ports of each node.
    pub ports: Vec<Vec<usize>>,
    /// Each kind of node's name and numbers.
    tiers: Vec<(&'static str, Range<usize>)>,
    host_rate: Rate,
    uplink_rate: Rate,
}

impl Topology {
    pub fn new(shape: &Shape, link: &Link) -> Result<Self, Invalid> {
        let (table, hosts) = (Table("topology.".into()), shape.hosts as usize);
        let (host_rate, uplink_rate) = (link.rate, link.uplink_rate.unwrap_or(link.rate));
        let mut topology =
            Self { hosts, owners: Vec::new(), ports: Vec::new(), tiers: Vec::new(), host_rate, uplink_rate };
        let has_leaves = matches!(shape.kind, ShapeKind::LeafSpine | ShapeKind::Ring);
        for (key, value, applies, most) in [
            ("leaves", shape.leaves, has_leaves, shape.hosts),
            ("hosts_per_leaf", shape.hosts_per_leaf, has_leaves, 8192),
            ("spines", shape.spines, shape.kind == ShapeKind::LeafSpine, 256),
            ("radix", shape.radix, true, 8192),
        ] {
            table.require(applies || value.is_none(), key, "means nothing to this kind of topology")?;
            table.within(key, value.unwrap_or(1), 1..=most)?;
        }
        topology.add_tier("host", hosts);
        match shape.kind {
            ShapeKind::Single => drop(topology.add_edge("switch", 1, hosts)),
            ShapeKind::LeafSpine | ShapeKind::Ring => topology.add_leaves(shape, &table)?,
            ShapeKind::FatTree => topology.add_fat_tree(shape, &table)?,
        }
        if let Some(radix) = shape.radix {
            for switch in topology.switches() {
                let (name, needed) = (topology.name(switch), topology.ports[switch].len() as u64);
                table.require(needed <= radix, "radix", format!("is {radix}, but {name} needs {needed} ports"))?;
            }
        }
        Ok(topology)
    }

    fn add_tier(&mut self, name: &'static str, count: usize) -> Range<usize> {
        let nodes = self.ports.len()..self.ports.len() + count;
        self.ports.resize(nodes.end, Vec::new());
        self.tiers.push((name, nodes.clone()));
        nodes
    }

    fn join(&mut self, one: usize, other: usize) {
        for node in [one, other] {
            self.ports[node].push(self.owners.len());
            self.owners.push(node);
        }
    }

    /// The tier that the hosts hang from. They fill it in order.
    fn add_edge(&mut self, name: &'static str, count: usize, hosts_each: usize) -> Range<usize> {
        let edge = self.add_tier(name, count);
        (0..self.hosts).for_each(|host| self.join(host, edge.start + host / hosts_each));
        edge
    }

    fn check_size(&self, table: &Table, uplinks: usize) -> Checked {
        let links = self.hosts + uplinks;
        table.require(
            links <= MOST_LINKS,
            "hosts",
            format!("takes {links} links in this topology: at most {MOST_LINKS}"),
        )
    }

    fn add_leaves(&mut self, shape: &Shape, table: &Table) -> Checked {
        let (hosts, is_ring) = (shape.hosts, shape.kind == ShapeKind::Ring);
        let usual =
            if is_ring { hosts.div_ceil(8) } else { hosts.isqrt().next_power_of_two().max(8).min(hosts.div_ceil(2)) };
        let each = shape.hosts_per_leaf.or(shape.leaves.map(|leaves| hosts.div_ceil(leaves))).unwrap_or(usual);
        let count = shape.leaves.unwrap_or(hosts.div_ceil(each));
        table.require(
            count * each >= hosts,
            "hosts",
            format!("is {hosts}, but {count} leaves of {each} hold {}", count * each),
        )?;
        table.require(count <= 1024, "hosts", format!("takes {count} leaves: at most 1024"))?;
        let leaves = self.add_edge("leaf", count as usize, each as usize);
        if is_ring {
            table.require(count >= 3, "leaves", format!("is {count}, but a ring needs at least 3"))?;
            leaves.clone().zip(leaves.cycle().skip(1)).for_each(|(leaf, next)| self.join(leaf, next));
            return Ok(());
        }
        let non_blocking = (each.min(hosts) * self.host_rate.0).div_ceil(self.uplink_rate.0).min(256);
        let spines = self.add_tier("spine", shape.spines.unwrap_or(non_blocking) as usize);
        self.check_size(table, leaves.len() * spines.len())?;
        leaves.for_each(|leaf| spines.clone().for_each(|spine| self.join(leaf, spine)));
        Ok(())
    }

    /// Only the pods that hold hosts are built.
    fn add_fat_tree(&mut self, shape: &Shape, table: &Table) -> Checked {
        let hosts = self.hosts;
        let holds = |half: usize| 2 * half.pow(3);
        let smallest = (1..).find(|&half| holds(half) >= hosts).expect("some tree holds them");
        let radix = shape.radix.map_or(2 * smallest, |radix| radix as usize);
        table.require(radix.is_multiple_of(2), "radix", format!("is {radix}, but a fat tree needs an even one"))?;
        let half = radix / 2;
        table.require(
            half >= smallest,
            "hosts",
            format!("is {hosts}, but a fat tree of radix {radix} holds {}", holds(half)),
        )?;
        let per_tier = hosts.div_ceil(half * half) * half;
        self.check_size(table, 2 * per_tier * half)?;
        let edge = self.add_edge("edge", per_tier, half).start;
        let [aggregation, core] =
            [("agg", per_tier), ("core", half * half)].map(|(name, count)| self.add_tier(name, count).start);
        for switch in 0..per_tier {
            for uplink in 0..half {
                self.join(edge + switch, aggregation + switch / half * half + uplink);
                self.join(aggregation + switch, core + switch % half * half + uplink);
            }
        }
        Ok(())
    }

    pub fn port_count(&self) -> usize {
        self.owners.len()
    }

    pub fn switches(&self) -> Range<usize> {
        self.hosts..self.ports.len()
    }

    pub fn owner(&self, port: usize) -> usize {
        self.owners[port]
    }

    pub fn neighbour(&self, port: usize) -> usize {
        self.owners[port ^ 1]
    }

    pub fn rate(&self, port: usize) -> Rate {
        if port < 2 * self.hosts { self.host_rate } else { self.uplink_rate }
    }

    pub fn name(&self, node: usize) -> String {
        let (tier, nodes) = self.tiers.iter().find(|(_, nodes)| nodes.contains(&node)).expect("each node has a tier");
        format!("{tier}{}", node - nodes.start)
    }

    pub fn find_link(&self, table: &Table, names: &[String; 2]) -> Result<usize, Invalid> {
        let find = |name: &String| {
            let found =
                self.tiers.iter().find_map(|(tier, nodes)| nodes.clone().nth(name.strip_prefix(tier)?.parse().ok()?));
            found.ok_or_else(|| {
                let tiers = self.tiers.iter().map(|(tier, nodes)| format!("{tier}0 to {tier}{}", nodes.len() - 1));
                table.invalid("between", format!("names `{name}`, but there are {}", Vec::from_iter(tiers).join(", ")))
            })
        };
        let (one, other) = (find(&names[0])?, find(&names[1])?);
        let port = self.ports[one].iter().find(|&&port| self.neighbour(port) == other);
        port.map(|port| port / 2).ok_or_else(|| table.invalid("between", "names two nodes that no link joins"))
    }

    /// The links from each switch to `target`, over those that are usable.
    pub fn distances(&self, target: usize, is_usable: impl Fn(usize) -> bool) -> Vec<u16> {
        let mut distances = vec![UNREACHABLE; self.ports.len()];
        distances[target] = 0;
        let mut frontier = VecDeque::from([target]);
        while let Some(node) = frontier.pop_front() {
            for next in self.ports[node].iter().filter(|&port| is_usable(port / 2)).map(|&port| self.neighbour(port)) {
                if next >= self.hosts && distances[next] == UNREACHABLE {
                    distances[next] = distances[node] + 1;
                    frontier.push_back(next);
                }
            }
        }
        distances
    }

    pub fn geometry(&self) -> Geometry {
        let edge = self.neighbour(0)..=self.neighbour(2 * (self.hosts - 1));
        let farthest = |switch| self.distances(switch, |_| true)[edge.clone()].iter().copied().max();
        Geometry {
            hosts: self.hosts,
            switches: self.switches().len(),
            links: self.port_count() / 2,
            degree: self.switches().map(|switch| self.ports[switch].len()).max().unwrap_or(0),
            diameter: 2 + edge.clone().filter_map(farthest).max().unwrap_or(0),
            bisection_gbps: self.bisection() as f64 / 1e9,
        }
    }

    /// The most that the lower half of the hosts can send to the upper half.
    fn bisection(&self) -> u64 {
        let half = |host: usize| usize::from(host >= self.hosts / 2);
        let merged = |node: usize| (if node < self.hosts { half(node) } else { node }) as u32;
        let links = (0..self.port_count())
            .map(|port| (merged(self.owner(port)), merged(self.neighbour(port)), self.rate(port).0));
        dinics(&DiGraph::<(), u64>::from_edges(links), NodeIndex::new(0), NodeIndex::new(1)).0
    }
}

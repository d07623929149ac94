//! Equal-cost shortest paths, worked out for a destination when it is first needed.

use crate::topology::{Topology, UNREACHABLE};

/// The ports by which each switch leads towards one edge switch.
struct NextHops {
    starts: Vec<u32>,
    ports: Vec<u32>,
}

pub(crate) struct Routes<'a> {
    topology: &'a Topology,
    /// By link, the flaps for which routing avoids it.
    avoided: Vec<i32>,
    /// By switch.
    towards: Vec<Option<NextHops>>,
}

/// SplitMix64's finalizer.
pub(crate) fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

impl<'a> Routes<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        Self {
            topology,
            avoided: vec![0; topology.port_count() / 2],
            towards: topology.switches().map(|_| None).collect(),
        }
    }

    /// `change` is 1 as a link goes down, and -1 as it comes back.
    pub fn avoid(&mut self, link: usize, change: i32) {
        self.avoided[link] += change;
        self.towards.fill_with(|| None);
    }

    /// The port by which `switch` sends a flow to `host`, if there is a way.
    pub fn next_port(&mut self, switch: usize, host: usize, flow_hash: u64) -> Option<usize> {
        // Each switch hashes differently, or a later tier would see only flows that make the same choice again.
        self.choose(switch, host, mix(flow_hash ^ switch as u64))
    }

    fn choose(&mut self, switch: usize, host: usize, choice: u64) -> Option<usize> {
        let Self { topology, avoided, towards } = self;
        let edge = topology.neighbour(2 * host);
        if switch == edge {
            return Some(2 * host + 1);
        }
        let hops = towards[edge - topology.hosts].get_or_insert_with(|| NextHops::new(topology, edge, avoided));
        let index = switch - topology.hosts;
        let choices = &hops.ports[hops.starts[index] as usize..hops.starts[index + 1] as usize];
        Some(choices[choice.checked_rem(choices.len() as u64)? as usize] as usize)
    }

    /// The ports that carry a multicast, with their switches, in order. They are the members' paths to the source, reversed.
    /// Every switch makes the same choice, so that those paths merge as soon as they can.
    pub fn tree(&mut self, source: usize, members: &[usize], hash: u64) -> Vec<(usize, usize)> {
        let mut tree = Vec::new();
        for &member in members {
            let mut upward = Some(2 * member);
            while let Some(port) = upward.filter(|&port| port != 2 * source + 1) {
                let switch = self.topology.neighbour(port);
                tree.push((switch, port ^ 1));
                upward = self.choose(switch, source, hash);
            }
        }
        tree.sort_unstable();
        tree.dedup();
        tree
    }
}

impl NextHops {
    fn new(topology: &Topology, edge: usize, avoided: &[i32]) -> Self {
        let is_usable = |link: usize| avoided[link] == 0;
        let distances = topology.distances(edge, is_usable);
        let mut hops = Self { starts: vec![0], ports: Vec::new() };
        for switch in topology.switches() {
            let is_nearer =
                |&&port: &&usize| is_usable(port / 2) && distances[topology.neighbour(port)] < distances[switch];
            if distances[switch] != UNREACHABLE {
                hops.ports.extend(topology.ports[switch].iter().filter(is_nearer).map(|&port| port as u32));
            }
            hops.starts.push(hops.ports.len() as u32);
        }
        hops
    }
}

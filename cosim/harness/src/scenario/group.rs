//! Groups of connections.

use super::{Numbers, Op, Traffic, Unruly};
use crate::Random;
use roce_layout::WorkOpcode;
use serde::{Deserialize, Serialize};

/// Connections that are set up alike and share a protection domain. Each draws its own numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QpGroup {
    pub count: u64,
    pub service: Service,
    /// The first connection has QPN 1 on both sides.
    pub qp1: bool,
    /// Only the first connection sends, and to all QPs of the other side.
    pub multicast: bool,
    pub encapsulation: Vec<Carrier>,
    /// The chance that a connection is on a VLAN.
    pub vlan: f64,
    pub mtu: Numbers,
    pub psn: Numbers,
    /// Gives the DSCP that has this priority unless `nic.priority` moves it.
    pub priority: Numbers,
    /// Replaces `priority`.
    pub dscp: Option<Numbers>,
    /// The priority in the VLAN tag, whatever the DSCP.
    pub pcp: Option<Numbers>,
    /// Required if packets may be lost. Otherwise, by default, too long to matter.
    pub timeout: Option<Numbers>,
    pub retry_count: u64,
    pub rnr_retry: u64,
    pub min_rnr_timer: Numbers,
    pub max_rd_atomic: Numbers,
    /// By default the peer's `max_rd_atomic`.
    pub max_dest_rd_atomic: Option<u64>,
    pub ack_interval: Numbers,
    pub remote_write: bool,
    pub remote_read: bool,
    pub remote_atomic: bool,
    pub ring_slots: u64,
    /// The size of the receive queue that the group shares on each side, if it does.
    pub srq_slots: Option<u64>,
    /// How long after its completion a shared, UC or UD receive is replaced.
    pub refill_delay: Numbers,
    pub completion_queues: u64,
    /// What its completion queues are armed for. By default they are polled instead.
    pub interrupts: Option<Interrupts>,
    /// The chance that a QP goes through SQD soon after a batch.
    pub drain: f64,
    /// The chance that a connection is destroyed and created again soon after a batch.
    pub recreate: f64,
    /// When the group's last completion must come.
    pub finishes: Option<Numbers>,
    pub unruly: Option<Unruly>,
    /// Each side of each connection works through these in order.
    pub traffic: Vec<Traffic>,
}

impl Default for QpGroup {
    fn default() -> Self {
        Self {
            count: 1,
            service: Service::Rc,
            qp1: false,
            multicast: false,
            encapsulation: vec![Carrier::Ipv4],
            vlan: 0.0,
            mtu: 1024.into(),
            psn: (0..=0xff_ffff).into(),
            priority: 3.into(),
            dscp: None,
            pcp: None,
            timeout: None,
            retry_count: 7,
            rnr_retry: 7,
            min_rnr_timer: 1.into(),
            max_rd_atomic: 16.into(),
            max_dest_rd_atomic: None,
            ack_interval: 0.into(),
            remote_write: true,
            remote_read: true,
            remote_atomic: true,
            ring_slots: 32,
            srq_slots: None,
            refill_delay: 0.into(),
            completion_queues: 1,
            interrupts: None,
            drain: 0.0,
            recreate: 0.0,
            finishes: None,
            unruly: None,
            traffic: Vec::new(),
        }
    }
}

impl QpGroup {
    /// The bytes of a UD receive that come before the payload.
    pub(crate) const DATAGRAM_HEADER: u64 = 40;

    /// Priority 3 gives the conventional DSCP, 26.
    fn usual_dscp(priority: u64) -> u64 {
        priority << 3 | 2
    }

    pub(crate) fn draw_dscp(&self, rng: &mut Random) -> u64 {
        match &self.dscp {
            Some(dscp) => dscp.draw(rng),
            None => Self::usual_dscp(self.priority.draw(rng)),
        }
    }

    pub(crate) fn has_dscp(&self, dscp: u64) -> bool {
        let is_usual = dscp == Self::usual_dscp(dscp >> 3) && self.priority.contains(dscp >> 3);
        self.dscp.as_ref().map_or(is_usual, |given| given.contains(dscp))
    }

    /// Whether any message may take any receive, so that all are posted ahead, and at full length.
    pub fn has_inboxes(&self) -> bool {
        self.service != Service::Rc || self.srq_slots.is_some() || self.unruly.is_some()
    }

    /// Whether a table's messages have places of their own in the peer's memory.
    pub(crate) fn has_remote_target(&self, traffic: &Traffic) -> bool {
        let sends = traffic.prelude() > 0
            || traffic.uses(&[WorkOpcode::Send, WorkOpcode::SendImmediate, WorkOpcode::SendInvalidate]);
        traffic.uses(&[WorkOpcode::Write, WorkOpcode::WriteImmediate]) || sends && !self.has_inboxes()
    }

    /// The longest message that `side` posts.
    pub(crate) fn longest(&self, side: usize) -> u64 {
        let tables = self.traffic.iter().filter(|traffic| traffic.from.includes(side));
        tables.map(|traffic| traffic.size.max()).max().unwrap_or(0)
    }

    pub(crate) fn max_sge(&self) -> u8 {
        self.traffic.iter().map(|traffic| traffic.sges.max() as u8).max().unwrap_or(0)
    }

    pub(crate) fn max_inline(&self) -> u8 {
        self.traffic.iter().map(Traffic::max_inline).max().unwrap_or(0)
    }

    pub(crate) fn receive_slots(&self) -> u64 {
        self.srq_slots.unwrap_or(self.ring_slots)
    }

    /// The length of each receive in an inbox of `side`.
    pub(crate) fn receive_bytes(&self, side: usize) -> u64 {
        self.longest(1 - side) + if self.service == Service::Ud { Self::DATAGRAM_HEADER } else { 0 }
    }

    /// From one receive of an inbox to the next. It is odd, so that they start at every alignment.
    pub(crate) fn receive_stride(bytes: u64) -> u64 {
        (bytes + Traffic::GUARD) | 1
    }

    /// Whether a message may find no receive. Half of a ring is left for doorbells that are still on their way.
    pub(super) fn may_run_dry(&self) -> bool {
        let sharers = self.srq_slots.map_or(1, |_| self.count);
        let depth = self.traffic.iter().map(|traffic| traffic.depth).max().unwrap_or(0);
        // A UC message in progress holds up a shared ring for as long as it takes.
        let may_block = self.service == Service::Uc && sharers > 1;
        self.refill_delay.max() > 0 || 2 * depth * sharers > self.receive_slots() || may_block
    }

    /// How many regions it needs on a side, at most.
    pub(crate) fn regions(&self) -> u64 {
        let keys =
            |traffic: &Traffic| if traffic.ops.contains(&Op::SendInvalidate) { 1 + traffic.victims() } else { 0 };
        let each = self
            .traffic
            .iter()
            .map(|traffic| 2 + u64::from(traffic.error.is_some()) + keys(traffic) + traffic.fast_regions());
        2 + self.traffic.len() as u64 + self.count * (u64::from(self.has_inboxes()) + each.sum::<u64>())
    }

    /// The memory that its messages land in, over both sides.
    pub(super) fn buffer_bytes(&self) -> u64 {
        let targets = self.traffic.iter().map(|traffic| {
            let regions = u64::from(traffic.fetches()) + u64::from(self.has_remote_target(traffic));
            let bytes = traffic.slots(self.service).saturating_mul(traffic.slot_bytes());
            bytes.saturating_mul(regions * traffic.from.iter().count() as u64 * self.count)
        });
        let inboxes = u64::from(self.has_inboxes()) * self.srq_slots.map_or(self.count, |_| 1);
        let receives =
            [0, 1].map(|side| inboxes * self.receive_slots() * Self::receive_stride(self.receive_bytes(side)));
        targets.chain(receives).fold(0, u64::saturating_add)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interrupts {
    Any,
    Solicited,
}

/// What carries the BTH, in the order of `Encapsulation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Carrier {
    Ipv4,
    Ipv6,
    RoceV1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Rc,
    Uc,
    Ud,
}

impl Service {
    pub(crate) fn has(self, opcode: WorkOpcode) -> bool {
        match opcode {
            WorkOpcode::Send | WorkOpcode::SendImmediate => true,
            WorkOpcode::Write | WorkOpcode::WriteImmediate | WorkOpcode::LocalInvalidate | WorkOpcode::FastRegister => {
                self != Self::Ud
            }
            _ => self == Self::Rc,
        }
    }
}

impl From<Service> for roce_layout::Service {
    fn from(service: Service) -> Self {
        match service {
            Service::Rc => Self::Rc,
            Service::Uc => Self::Uc,
            Service::Ud => Self::Ud,
        }
    }
}

impl From<Carrier> for roce_wire::Encapsulation {
    fn from(carrier: Carrier) -> Self {
        match carrier {
            Carrier::Ipv4 => Self::Ipv4,
            Carrier::Ipv6 => Self::Ipv6,
            Carrier::RoceV1 => Self::RoceV1,
        }
    }
}

//! What the settings say about each of the eight priorities.

use crate::{ParsedFrame, QpConfig, Settings};

impl Settings {
    /// The state after reset of a NIC with this receive buffer.
    pub fn for_buffer(rx_buffer_bytes: u32) -> Self {
        Self { xoff_bytes: rx_buffer_bytes / 4, xon_bytes: rx_buffer_bytes / 16 * 3, ..Self::default() }
    }

    pub fn class_priority(&self, traffic_class: u8) -> usize {
        self.dscp_priority[usize::from(traffic_class >> 2)].into()
    }

    pub fn cnp_priority(&self) -> usize {
        self.class_priority(self.cnp_class)
    }

    pub fn qp_priority(&self, config: &QpConfig) -> usize {
        if config.sets_pcp { config.pcp.into() } else { self.class_priority(config.traffic_class) }
    }

    /// The priority whose share of the receive buffer holds a frame.
    pub fn frame_priority(&self, frame: &ParsedFrame) -> usize {
        if self.global_pause {
            0
        } else if self.trust_pcp && frame.has_vlan {
            frame.pcp.into()
        } else {
            self.class_priority(frame.traffic_class)
        }
    }

    /// Whether a priority sends and obeys pause.
    pub fn is_lossless(&self, priority: usize) -> bool {
        self.pfc_enable & if self.global_pause { 0xff } else { 1 << priority } != 0
    }

    /// XOFF and XON, in bytes.
    pub fn thresholds(&self, priority: usize) -> (u64, u64) {
        match self.priority_xoff[priority] {
            0 => (self.xoff_bytes.into(), self.xon_bytes.into()),
            xoff => (xoff.into(), self.priority_xon[priority].into()),
        }
    }

    /// The bytes of the receive buffer that a priority has to itself, if any.
    pub fn own_share(&self, priority: usize) -> Option<u64> {
        (self.headroom[priority] > 0).then(|| self.thresholds(priority).0 + u64::from(self.headroom[priority]))
    }

    /// Whether `priority` always goes before `other`.
    pub fn outranks(&self, priority: usize, other: usize) -> bool {
        self.weight[priority] == 0 && (self.weight[other] > 0 || priority > other)
    }
}

//! A scenario's register settings: their keys, their limits, and the registers that they give.

use super::{Numbers, QpGroup, values};
use roce_input::{Checked, Table};
use roce_layout::Settings;
use roce_transport::rate_of;
use serde::{Deserialize, Serialize};

/// Register settings, the same on both NICs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NicSettings {
    pub tick_cycles: u64,
    /// The priorities that send and obey pause.
    pub lossless: Vec<u64>,
    /// By default the reset value, or a quarter of the receive buffer if that is less.
    #[serde(deserialize_with = "values::size")]
    pub xoff_bytes: Option<u64>,
    /// By default two thirds of `xoff_bytes`.
    #[serde(deserialize_with = "values::size")]
    pub xon_bytes: Option<u64>,
    pub pause_quanta: u64,
    pub global_pause: bool,
    pub trust_pcp: bool,
    pub express_acks: bool,
    pub send_watchdog: u64,
    pub obey_watchdog: u64,
    pub priority: Vec<Priority>,
    pub cnp_interval: u64,
    pub rate_recovery: u64,
    #[serde(deserialize_with = "values::size")]
    pub recovery_bytes: Option<u64>,
    pub fast_steps: u64,
    /// These three are shares of the link's rate.
    pub additive_increase: f64,
    pub hyper_increase: f64,
    pub min_rate: f64,
    pub cut_interval: u64,
    pub clamp_target: bool,
    pub initial_alpha: u64,
    pub alpha_gain: u64,
    pub alpha_period: u64,
}

/// What sets one priority apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Priority {
    pub number: u64,
    /// The DSCPs that move to it.
    pub dscp: Option<Numbers>,
    #[serde(default)]
    pub strict: bool,
    pub weight: Option<u64>,
    #[serde(default, deserialize_with = "values::size")]
    pub xoff_bytes: Option<u64>,
    #[serde(default, deserialize_with = "values::size")]
    pub xon_bytes: Option<u64>,
    #[serde(default, deserialize_with = "values::size")]
    pub headroom_bytes: Option<u64>,
    pub pause_refresh: Option<u64>,
}

impl Default for NicSettings {
    fn default() -> Self {
        let reset = Settings::default();
        let share = |rate: u32| f64::from(rate) / f64::from(1 << 20);
        Self {
            tick_cycles: reset.tick_cycles.into(),
            lossless: vec![3],
            xoff_bytes: None,
            xon_bytes: None,
            pause_quanta: reset.pause_quanta.into(),
            global_pause: reset.global_pause,
            trust_pcp: reset.trust_pcp,
            express_acks: reset.express_acks,
            send_watchdog: reset.send_watchdog.into(),
            obey_watchdog: reset.obey_watchdog.into(),
            priority: Vec::new(),
            cnp_interval: reset.cnp_interval.into(),
            rate_recovery: reset.rate_recovery.into(),
            recovery_bytes: None,
            fast_steps: reset.fast_steps.into(),
            additive_increase: share(reset.additive_increase),
            hyper_increase: share(reset.hyper_increase),
            // Above the reset value, so that a run in which every packet is marked stays short.
            min_rate: 1.0 / 64.0,
            cut_interval: reset.cut_interval.into(),
            clamp_target: reset.clamp_target,
            initial_alpha: reset.initial_alpha.into(),
            alpha_gain: reset.alpha_gain.into(),
            alpha_period: reset.alpha_period.into(),
        }
    }
}

fn check_thresholds(table: &Table, xoff: Option<u64>, xon: Option<u64>) -> Checked {
    xoff.map_or(Ok(()), |xoff| table.within("xoff_bytes", xoff, 1..=1 << 20))?;
    table.require(xon.is_none() || xon < xoff, "xon_bytes", "needs a greater `xoff_bytes`")
}

fn thresholds(xoff: u64, xon: Option<u64>) -> (u32, u32) {
    (xoff as u32, xon.unwrap_or(xoff * 2 / 3) as u32)
}

impl NicSettings {
    pub(super) fn check(&self, table: &Table) -> Checked {
        table.within("tick_cycles", self.tick_cycles, 8..=8191)?;
        table.priorities("lossless", &self.lossless)?;
        table.require(
            !self.global_pause || !self.lossless.is_empty(),
            "global_pause",
            "needs a `lossless` that is not empty",
        )?;
        check_thresholds(table, self.xoff_bytes, self.xon_bytes)?;
        table.within("send_watchdog", self.send_watchdog, 0..=0xf_ffff)?;
        table.within("obey_watchdog", self.obey_watchdog, 0..=0xf_ffff)?;
        table.within("pause_quanta", self.pause_quanta, 256..=0xffff)?;
        table.within("cnp_interval", self.cnp_interval, 0..=0x7fff)?;
        table.within("rate_recovery", self.rate_recovery, 1..=0x7fff)?;
        self.recovery_bytes.map_or(Ok(()), |bytes| table.within("recovery_bytes", bytes, 1..=0xff_ffff))?;
        table.within("fast_steps", self.fast_steps, 0..=255)?;
        let rates = [
            ("additive_increase", self.additive_increase),
            ("hyper_increase", self.hyper_increase),
            ("min_rate", self.min_rate),
        ];
        for (key, share) in rates {
            let cause = format!("is {share}, but must be a share of the link's rate: above 0, and at most 1");
            table.require(share > 0.0 && share <= 1.0, key, cause)?;
        }
        table.within("cut_interval", self.cut_interval, 0..=0x7fff)?;
        table.within("initial_alpha", self.initial_alpha, 0..=1023)?;
        table.within("alpha_gain", self.alpha_gain, 0..=1023)?;
        table.within("alpha_period", self.alpha_period, 1..=0x7fff)?;
        for (index, (table, priority)) in table.list("priority", &self.priority).enumerate() {
            priority.check(&table, &self.priority[..index], self)?;
        }
        Ok(())
    }

    /// All but those that depend on the width and the link.
    pub(crate) fn registers(&self, rx_buffer_bytes: usize) -> Settings {
        let reset = Settings::default();
        let xoff = self.xoff_bytes.unwrap_or(u64::from(reset.xoff_bytes).min(rx_buffer_bytes as u64 / 4));
        let (xoff_bytes, xon_bytes) = thresholds(xoff, self.xon_bytes);
        let mut settings = Settings {
            pfc_enable: self.lossless.iter().fold(0, |bits, priority| bits | 1 << priority),
            xoff_bytes,
            xon_bytes,
            pause_quanta: self.pause_quanta as u16,
            cnp_interval: self.cnp_interval as u16,
            rate_recovery: self.rate_recovery as u16,
            recovery_bytes: self.recovery_bytes.map_or(reset.recovery_bytes, |bytes| bytes as u32),
            fast_steps: self.fast_steps as u8,
            additive_increase: rate_of(self.additive_increase),
            hyper_increase: rate_of(self.hyper_increase),
            min_rate: rate_of(self.min_rate),
            cut_interval: self.cut_interval as u16,
            clamp_target: self.clamp_target,
            initial_alpha: self.initial_alpha as u16,
            alpha_gain: self.alpha_gain as u16,
            alpha_period: self.alpha_period as u16,
            global_pause: self.global_pause,
            trust_pcp: self.trust_pcp,
            express_acks: self.express_acks,
            send_watchdog: self.send_watchdog as u32,
            obey_watchdog: self.obey_watchdog as u32,
            ..reset
        };
        self.priority.iter().for_each(|priority| priority.apply(&mut settings));
        settings
    }

    fn priority_of(&self, dscp: u64) -> u64 {
        self.priority.iter().find(|priority| priority.takes(dscp)).map_or(dscp >> 3, |priority| priority.number)
    }

    /// Whether a full receive buffer may drop a packet of this group.
    pub(super) fn may_overflow(&self, group: &QpGroup) -> bool {
        let is_lossy = |priority| !self.global_pause && !self.lossless.contains(&priority);
        let has_lossy = match &group.pcp {
            Some(pcp) => (0..8).any(|priority| pcp.contains(priority) && is_lossy(priority)),
            None => (0..64).any(|dscp| group.has_dscp(dscp) && is_lossy(self.priority_of(dscp))),
        };
        has_lossy || self.send_watchdog > 0 || self.obey_watchdog > 0
    }
}

impl Priority {
    fn takes(&self, dscp: u64) -> bool {
        self.dscp.as_ref().is_some_and(|moved| moved.contains(dscp))
    }

    fn check(&self, table: &Table, earlier: &[Self], nic: &NicSettings) -> Checked {
        table.within("number", self.number, 0..=7)?;
        table.require(earlier.iter().all(|other| other.number != self.number), "number", "has a table already")?;
        self.dscp.as_ref().map_or(Ok(()), |dscp| table.within("dscp", dscp, 0..=63))?;
        let is_taken = |dscp| self.takes(dscp) && earlier.iter().any(|other| other.takes(dscp));
        table.require(!(0..64).any(is_taken), "dscp", "holds a DSCP that another priority has")?;
        table.within("weight", self.weight.unwrap_or(1), 1..=255)?;
        table.require(!self.strict || self.weight.is_none(), "weight", "is not for a `strict` priority")?;
        check_thresholds(table, self.xoff_bytes, self.xon_bytes)?;
        table.within("headroom_bytes", self.headroom_bytes.unwrap_or(1), 1..=1 << 20)?;
        self.pause_refresh
            .map_or(Ok(()), |refresh| table.within("pause_refresh", refresh, 128..=(nic.pause_quanta - 1).min(0x7fff)))
    }

    fn apply(&self, settings: &mut Settings) {
        let at = self.number as usize;
        (0..64).filter(|&dscp| self.takes(dscp)).for_each(|dscp| settings.dscp_priority[dscp as usize] = at as u8);
        settings.weight[at] =
            if self.strict { 0 } else { self.weight.map_or(settings.weight[at], |weight| weight as u8) };
        (settings.priority_xoff[at], settings.priority_xon[at]) =
            thresholds(self.xoff_bytes.unwrap_or(0), self.xon_bytes);
        settings.headroom[at] = self.headroom_bytes.unwrap_or(0) as u32;
        settings.pause_refresh[at] = self.pause_refresh.unwrap_or(0) as u16;
    }
}

//! Queue pairs.

use super::error::{log2, within};
use super::queue::{RING_SLOTS, Receives, Ring};
use super::work::stride;
use super::{Cq, Driver, DriverError, Srq};
use crate::commands::{context_address, qp_slot};
use roce_layout::{QpConfig, QpState, RING_ALIGN, SavedAtomic, SavedRead, Service, reg};
use roce_wire::Psn;
use rustc_hash::FxHashMap;

/// The most READs and atomics that a QP may have outstanding, or answer at once.
pub const MAX_READS: u8 = 254;

/// Fields mean what those of `QpConfig` do.
#[derive(Clone, Copy, Debug)]
pub struct QpAttributes {
    pub qpn: u32,
    /// INIT, RTR, RTS or SQD.
    pub state: QpState,
    pub service: Service,
    pub qkey: u32,
    pub peer_qpn: u32,
    pub peer_mac: u64,
    /// A GID, as in `Route`.
    pub peer_ip: u128,
    pub gid_index: u8,
    pub send_psn: Psn,
    pub expected_psn: Psn,
    pub udp_source: u16,
    pub traffic_class: u8,
    /// Its priority, if not that of its DSCP.
    pub pcp: Option<u8>,
    pub pkey: u16,
    pub pd: u16,
    /// In bytes.
    pub mtu: u32,
    pub remote_write: bool,
    pub remote_read: bool,
    pub remote_atomic: bool,
    pub send_slots: u32,
    /// Ignored if there is an `srq`.
    pub receive_slots: u32,
    /// The longest list of a send, up to `MAX_SGE`. One buffer needs no list.
    pub max_send_sge: u8,
    /// The same for a receive. Ignored if there is an `srq`.
    pub max_receive_sge: u8,
    /// Up to `MAX_INLINE`.
    pub max_inline: u8,
    pub srq: Option<Srq>,
    pub send_cq: Cq,
    pub receive_cq: Cq,
    pub timeout: u8,
    pub retry_count: u8,
    pub rnr_retry: u8,
    pub min_rnr_timer: u8,
    pub max_rd_atomic: u8,
    pub max_dest_rd_atomic: u8,
    pub ack_interval: u8,
}

impl Default for QpAttributes {
    /// RC, DSCP 26 with ECT(0), rings of 16 slots, and the first completion queue.
    fn default() -> Self {
        Self {
            qpn: 0,
            state: QpState::Rts,
            service: Service::Rc,
            qkey: 0,
            peer_qpn: 0,
            peer_mac: 0,
            peer_ip: roce_wire::ipv4(0),
            gid_index: 0,
            send_psn: Psn::default(),
            expected_psn: Psn::default(),
            udp_source: 0xc000,
            traffic_class: 26 << 2 | 0b10,
            pcp: None,
            pkey: 0xffff,
            pd: 0,
            mtu: 1024,
            remote_write: true,
            remote_read: true,
            remote_atomic: true,
            send_slots: 16,
            receive_slots: 16,
            max_send_sge: 0,
            max_receive_sge: 0,
            max_inline: 0,
            srq: None,
            send_cq: Cq::default(),
            receive_cq: Cq::default(),
            timeout: 14,
            retry_count: 7,
            rnr_retry: 7,
            min_rnr_timer: 1,
            max_rd_atomic: 16,
            max_dest_rd_atomic: 16,
            ack_interval: 0,
        }
    }
}

pub(super) struct QueuePair {
    pub qpn: u32,
    pub sends: Ring,
    pub receives: Receives,
    pub send_cq: Cq,
    pub receive_cq: Cq,
    /// It is kept only so that its last completions can be polled.
    pub is_destroyed: bool,
    /// It has been asked to leave INIT and RTR.
    pub takes_sends: bool,
    pub config: QpConfig,
    /// What the steps to INIT, RTR and RTS take.
    values: [u32; 3],
}

/// The QP with this number, unless it has been destroyed.
pub(super) fn live_qp(qps: &mut FxHashMap<u16, QueuePair>, slot: u16, qpn: u32) -> Result<&mut QueuePair, DriverError> {
    qps.get_mut(&slot).filter(|qp| qp.qpn == qpn && !qp.is_destroyed).ok_or(DriverError::NoSuchQp(qpn))
}

impl Driver {
    /// Creates a QP and brings it to `state`. The NIC knows it once `commands_pending` has read 0.
    pub fn create_qp(&mut self, attributes: &QpAttributes) -> Result<(), DriverError> {
        let (qpn, slot) = (attributes.qpn, qp_slot(attributes.qpn, &self.settings));
        let mut config = config(attributes)?;
        let has_address = self.settings.gids.0.get(usize::from(config.gid_index)).is_some_and(|gid| gid.valid);
        if !has_address && config.service != Service::Ud {
            return Err(DriverError::NoSuchGid(config.gid_index));
        }
        if let Some(holder) = self.qps.get(&slot).filter(|qp| !qp.is_destroyed) {
            return Err(DriverError::QpSlotTaken { qpn, holder: holder.qpn });
        }
        let QpAttributes { send_cq, receive_cq, send_slots, receive_slots, .. } = *attributes;
        if let Some(cq) = [send_cq, receive_cq].into_iter().find(|cq| usize::from(cq.0) >= self.cqs.len()) {
            return Err(DriverError::NoSuchCq(cq.0));
        }
        let (receives, address, slots) = match attributes.srq {
            None => {
                log2("receive_slots", receive_slots, RING_SLOTS)?;
                let ring = self.create_ring(receive_slots, config.rq_stride);
                let address = ring.address;
                (Receives::Own(ring), address, receive_slots)
            }
            Some(srq) => {
                let ring = self.srqs.get(usize::from(srq.0)).ok_or(DriverError::NoSuchSrq(srq.0))?;
                config.rq_stride = ring.stride;
                (Receives::Shared(srq), ring.address, ring.slots)
            }
        };
        let sends = self.create_ring(send_slots, config.sq_stride);
        let reply_bytes = ((SavedRead::BYTES + SavedAtomic::BYTES) as u64) << config.reply_log;
        config.sq_ring = sends.address / RING_ALIGN;
        (config.rq_ring, config.rq_log) = (address / RING_ALIGN, slots.ilog2() as u8);
        config.reply_ring = self.space.allocate_writable(reply_bytes, RING_ALIGN) / RING_ALIGN;

        let QpAttributes { qkey, expected_psn, send_psn, .. } = *attributes;
        let values = [qkey, expected_psn.get(), send_psn.get()];
        self.qps.insert(
            slot,
            QueuePair {
                qpn,
                sends,
                receives,
                send_cq,
                receive_cq,
                is_destroyed: false,
                takes_sends: false,
                config,
                values,
            },
        );
        self.reconfigure_qp(qpn, |_| ())?;
        let steps = [QpState::Init, QpState::Rtr, QpState::Rts, QpState::Sqd].into_iter();
        steps.take_while(|&step| step as u8 <= attributes.state as u8).try_for_each(|step| self.modify_qp(qpn, step))
    }

    /// Changes a QP's configuration. Once it has left INIT, only its rights, timers and retry counts may change.
    pub fn reconfigure_qp(&mut self, qpn: u32, change: impl FnOnce(&mut QpConfig)) -> Result<(), DriverError> {
        let slot = qp_slot(qpn, &self.settings);
        let qp = live_qp(&mut self.qps, slot, qpn)?;
        change(&mut qp.config);
        let config = qp.config.pack();
        self.memory.write(context_address(slot, &self.settings), &config);
        self.write_register(reg::QP_RELOAD, slot.into());
        Ok(())
    }

    /// Asks for one step to `state`, with the keys and PSNs of the QP's attributes. The NIC ignores an illegal one.
    /// RESET flushes the QP's work and then destroys it: its number is free once `poll_event` has given RESET_DONE
    /// and its completions have been polled.
    pub fn modify_qp(&mut self, qpn: u32, state: QpState) -> Result<(), DriverError> {
        let slot = qp_slot(qpn, &self.settings);
        let qp = live_qp(&mut self.qps, slot, qpn)?;
        qp.takes_sends |= matches!(state, QpState::Rts | QpState::Error | QpState::Reset);
        let values = qp.values;
        if state == QpState::Reset {
            self.detach_from_all(qpn);
        }
        if let Some(&value) = usize::from(state as u8).checked_sub(1).and_then(|step| values.get(step)) {
            self.write_register(reg::MODIFY_VALUE, value);
        }
        self.write_register(reg::QP_MODIFY, u32::from(slot) << 16 | state as u32);
        Ok(())
    }

    /// Whether a QP with this number could be created.
    pub fn qp_slot_is_free(&self, qpn: u32) -> bool {
        self.qps.get(&qp_slot(qpn, &self.settings)).is_none_or(|qp| qp.is_destroyed)
    }
}

/// Everything but the rings' addresses and the receive ring's size.
fn config(qp: &QpAttributes) -> Result<QpConfig, DriverError> {
    within("qpn", qp.qpn, 0..=0xff_ffff)?;
    within("state", qp.state as u8, QpState::Init as u64..=QpState::Sqd as u64)?;
    within("peer_qpn", qp.peer_qpn, 0..=0xff_ffff)?;
    within("peer_mac", qp.peer_mac, 0..=0xffff_ffff_ffff)?;
    within("pcp", qp.pcp.unwrap_or(0), 0..=7)?;
    within("timeout", qp.timeout, 0..=31)?;
    within("retry_count", qp.retry_count, 0..=7)?;
    within("rnr_retry", qp.rnr_retry, 0..=7)?;
    within("min_rnr_timer", qp.min_rnr_timer, 0..=31)?;
    within("max_rd_atomic", qp.max_rd_atomic, 1..=MAX_READS.into())?;
    within("max_dest_rd_atomic", qp.max_dest_rd_atomic, 1..=MAX_READS.into())?;
    Ok(QpConfig {
        qpn: qp.qpn,
        service: qp.service,
        peer_qpn: qp.peer_qpn,
        peer_mac: qp.peer_mac,
        peer_low: qp.peer_ip as u64,
        peer_high: (qp.peer_ip >> 64) as u64,
        gid_index: qp.gid_index,
        udp_source: qp.udp_source,
        traffic_class: qp.traffic_class,
        sets_pcp: qp.pcp.is_some(),
        pcp: qp.pcp.unwrap_or(0),
        pkey: qp.pkey,
        pd: qp.pd,
        mtu_log: log2("mtu", qp.mtu, 256..=4096)?,
        remote_write: qp.remote_write,
        remote_read: qp.remote_read,
        remote_atomic: qp.remote_atomic,
        sq_log: log2("send_slots", qp.send_slots, RING_SLOTS)?,
        uses_srq: qp.srq.is_some(),
        srq: qp.srq.map_or(0, |srq| srq.0),
        reply_log: (2 * u32::from(qp.max_dest_rd_atomic)).next_power_of_two().max(16).ilog2() as u8,
        send_cq: qp.send_cq.0,
        receive_cq: qp.receive_cq.0,
        timeout: qp.timeout,
        retry_count: qp.retry_count,
        rnr_retry: qp.rnr_retry,
        min_rnr_timer: qp.min_rnr_timer,
        max_rd_atomic: qp.max_rd_atomic,
        max_dest_rd_atomic: qp.max_dest_rd_atomic,
        ack_interval: qp.ack_interval,
        sq_stride: stride(qp.max_send_sge, qp.max_inline)?,
        rq_stride: stride(qp.max_receive_sge, 0)?,
        ..QpConfig::default()
    })
}

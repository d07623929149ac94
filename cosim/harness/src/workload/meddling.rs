//! What the host of an unruly group does to its QPs and work requests.

use super::Workload;
use super::lifecycle::Step;
use crate::Random;
use crate::scenario::{Meddling, QpGroup};
use crate::scoreboard::Hosts;
use rand::RngExt;
use rand::seq::IndexedRandom;
use roce_layout::{QpConfig, QpState, WorkRequest};
use roce_nic::driver::DriverError;

/// The longest time for which completion queues are not polled.
const LONGEST_NEGLECT: u64 = 3000;

/// Makes one field wrong, with the group's chance.
pub(super) fn garble(request: &mut WorkRequest, group: &QpGroup, rng: &mut Random) {
    if !group.unruly.as_ref().is_some_and(|unruly| rng.random_bool(unruly.garble)) {
        return;
    }
    match rng.random_range(0..8) {
        0 => request.sge_count = rng.random_range(0..16),
        1 => request.is_inline ^= true,
        2 => request.opcode = rng.random_range(0..12),
        3 => request.length ^= 1 << rng.random_range(0..13),
        4 => request.length ^= 1 << 31,
        5 => request.lkey ^= 1 << rng.random_range(0..32),
        6 => request.local_va ^= 1 << rng.random_range(0..64),
        _ => request.rkey ^= 1 << rng.random_range(0..32),
    }
}

impl Workload<'_> {
    /// Decides what follows the batch that `stream` has just posted. It may happen to either QP.
    pub(super) fn plan_meddling(&mut self, now: u64, stream: usize) {
        let Some(unruly) = &self.group_of(stream).config.unruly else { return };
        if let Some(&step) = unruly.steps.choose(&mut self.rng).filter(|_| self.rng.random_bool(unruly.meddle)) {
            let victim = stream ^ self.rng.random_range(0..2);
            self.plan(now, victim, Step::Meddle(step));
        }
    }

    pub(super) fn meddle(
        &mut self,
        now: u64,
        stream: usize,
        step: Meddling,
        hosts: &mut Hosts,
    ) -> Result<(), DriverError> {
        let (host, qpn) = (&mut hosts[stream % 2], self.scoreboard.stream(stream).qpn);
        match step {
            Meddling::Sqd => host.modify_qp(qpn, QpState::Sqd)?,
            Meddling::Error => host.modify_qp(qpn, QpState::Error)?,
            Meddling::Abort => {
                host.modify_qp(qpn, QpState::Error)?;
                self.plan(now, stream ^ 1, Step::Meddle(Meddling::Error));
            }
            Meddling::Reset => {
                host.modify_qp(qpn, QpState::Reset)?;
                self.scoreboard.close(stream, false);
            }
            Meddling::IllegalStep => {
                host.modify_qp(qpn, [QpState::Init, QpState::Rtr, QpState::Sqe][self.rng.random_range(0..3)])?
            }
            Meddling::Rights => {
                let rights = self.rng.random();
                host.reconfigure_qp(qpn, |qp: &mut QpConfig| {
                    [qp.remote_write, qp.remote_read, qp.remote_atomic] = rights
                })?
            }
            Meddling::Partition => {
                let pkey = [0xffff, 0x7fff, 0x8000, 0][self.rng.random_range(0..4)];
                host.reconfigure_qp(qpn, |qp: &mut QpConfig| qp.pkey = pkey)?
            }
            Meddling::Neglect => {
                let until = now + self.rng.random_range(0..=LONGEST_NEGLECT) * self.stretch;
                let queues = self.group_of(stream).cqs.clone();
                self.cqs[queues]
                    .iter_mut()
                    .filter(|cq| cq.side == stream % 2)
                    .for_each(|cq| cq.neglected_until = until);
            }
        }
        // This ends SQD and SQE, and is ignored in ERROR.
        if step != Meddling::Neglect {
            self.plan(now, stream, Step::Resume);
        }
        Ok(())
    }

    /// Completions are being lost, so the whole group is stopped and awaited no more.
    pub(super) fn give_up(&mut self, stream: usize, hosts: &mut Hosts) -> Result<(), DriverError> {
        let group = self.group_of(stream);
        for stream in group.first_stream..group.first_stream + 2 * group.config.count as usize {
            if !self.scoreboard.stream(stream).is_closing {
                hosts[stream % 2].modify_qp(self.scoreboard.stream(stream).qpn, QpState::Error)?;
            }
            self.scoreboard.close(stream, true);
        }
        Ok(())
    }
}

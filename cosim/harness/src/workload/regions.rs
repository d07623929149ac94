//! Registers the regions that messages come from and go to.

use super::Workload;
use super::generator::Stage;
use crate::scenario::{Mistake, Op, QpGroup, Traffic};
use crate::scoreboard::{BACKGROUND, Buffer, Hosts, Pattern};
use rand::RngExt;
use roce_layout::{PAGE_BYTES, WorkOpcode};
use roce_nic::driver::{Access, DriverError, RegionAttributes};
use std::rc::Rc;

/// How far a source region exceeds the longest message, so that messages differ and use many pages.
const SOURCE_SPREAD: u64 = 128 << 10;
/// Each word has one beside it that must not change.
const WORD_STRIDE: u64 = 16;

pub(super) fn source_bytes(group: &QpGroup) -> u64 {
    group.longest(0).max(group.longest(1)) + SOURCE_SPREAD
}

impl<'a> Workload<'a> {
    pub(super) fn add_source(
        &mut self,
        group: &QpGroup,
        side: usize,
        pd: u16,
        hosts: &mut Hosts,
    ) -> Result<Buffer, DriverError> {
        let align = group.traffic.iter().map(|traffic| traffic.align).max().unwrap_or(1);
        let attributes =
            self.place_region(source_bytes(group), align, pd, Access { remote_read: true, ..Access::default() });
        let source = Buffer::whole(side, hosts[side].register_repeating(attributes, Pattern::PAGES)?);
        self.scoreboard.add_source(source, hosts);
        Ok(source)
    }

    /// The words of the peer's that `side` works on.
    pub(super) fn add_words(
        &mut self,
        traffic: &Traffic,
        side: usize,
        pd: u16,
        hosts: &mut Hosts,
    ) -> Result<Rc<[(usize, Buffer)]>, DriverError> {
        if !traffic.from.includes(side) || !traffic.has_atomics() {
            return Ok(Rc::default());
        }
        let access = Access { remote_atomic: true, ..Access::default() };
        let region = self.add_target(1 - side, traffic.words * WORD_STRIDE, 8, pd, access, hosts)?;
        let words = (0..traffic.words).map(|word| region.part(word * WORD_STRIDE, 8));
        Ok(words.map(|word| (self.scoreboard.add_word(word, self.rng.random(), hosts), word)).collect())
    }

    /// `peer_source` is a region that the peer does not let a SEND invalidate.
    pub(super) fn add_stage(
        &mut self,
        group: &QpGroup,
        traffic: &'a Traffic,
        words: Rc<[(usize, Buffer)]>,
        peer_source: Buffer,
        pd: u16,
        hosts: &mut Hosts,
    ) -> Result<Stage<'a>, DriverError> {
        let (side, peer) = (1 - peer_source.side, peer_source.side);
        let spoilt = traffic.spoilt_region().map(|(is_own, is_source)| (if is_own { side } else { peer }, is_source));
        let spoilt_source =
            spoilt.filter(|&(_, is_source)| is_source).map(|(side, _)| self.add_source(group, side, pd, hosts));
        let pages = traffic.size.max().max(8).div_ceil(PAGE_BYTES) as u32 + 1;
        let fast =
            (0..traffic.fast_regions()).map(|_| hosts[side].create_fast_region(pd, pages)).collect::<Result<_, _>>()?;
        let mut add = |side, length, pd, access| self.add_target(side, length, traffic.align, pd, access, hosts);
        let decoy = match traffic.error {
            // It lacks only the rights that the table's operations need.
            Some(Mistake::NoRights) => {
                let remote_write = !traffic.uses(&[WorkOpcode::Write, WorkOpcode::WriteImmediate]);
                let (remote_read, remote_atomic) = (!traffic.uses(&[WorkOpcode::Read]), !traffic.has_atomics());
                Some((pd, Access { remote_write, remote_read, remote_atomic, ..Access::ALL }))
            }
            Some(Mistake::WrongPd) => Some((pd ^ 1, Access::ALL)),
            Some(Mistake::InvalidatedKey) => Some((pd, Access::ALL)),
            _ => None,
        };
        let length = traffic.slots(group.service) * traffic.slot_bytes() - Traffic::GUARD;
        let own = Access { local_write: true, ..Access::default() };
        let mut stage = Stage {
            traffic,
            local: traffic.fetches().then(|| add(side, length, pd, own)).transpose()?,
            remote: group.has_remote_target(traffic).then(|| add(peer, length, pd, Access::ALL)).transpose()?,
            decoy: decoy.map(|(pd, access)| add(peer, length, pd, access)).transpose()?,
            spoilt: spoilt_source.or_else(|| spoilt.map(|(side, _)| add(side, length, pd, Access::ALL))).transpose()?,
            fast,
            words,
            victims: Vec::new(),
            immune: Vec::new(),
        };
        if traffic.ops.contains(&Op::SendInvalidate) {
            let mut add_key = |pd| add(peer, 0, pd, Access::ALL).map(|buffer| buffer.region.key);
            stage.immune = vec![peer_source.region.key, add_key(pd ^ 1)?];
            stage.victims = (0..traffic.victims()).map(|_| add_key(pd)).collect::<Result<_, _>>()?;
        }
        Ok(stage)
    }

    /// Deregisters each region whose message has begun to arrive.
    pub(super) fn withdraw_regions(&mut self, hosts: &mut Hosts) -> Result<(), DriverError> {
        let has_begun = |(_, first): &(Buffer, Buffer), hosts: &Hosts| first.read(hosts[first.side]) != [BACKGROUND];
        while let Some(at) = self.withdrawals.iter().position(|withdrawal| has_begun(withdrawal, hosts)) {
            let (Buffer { side, region, .. }, _) = self.withdrawals.swap_remove(at);
            self.scoreboard.condemn(side, region.key);
            hosts[side].deregister(region.key)?;
        }
        Ok(())
    }

    fn add_target(
        &mut self,
        side: usize,
        length: u64,
        align: u64,
        pd: u16,
        access: Access,
        hosts: &mut Hosts,
    ) -> Result<Buffer, DriverError> {
        let region = Buffer::whole(side, hosts[side].register_region(self.place_region(length, align, pd, access))?);
        self.scoreboard.add_target(region, hosts);
        Ok(region)
    }

    pub(super) fn place_region(&mut self, length: u64, align: u64, pd: u16, access: Access) -> RegionAttributes {
        let anywhere = self.rng.random_range(1 << 32..u64::MAX - (1 << 34));
        // Some regions straddle a multiple of 4 GiB, so that address arithmetic has to carry.
        let straddling = (anywhere & !0xffff_ffff) - self.rng.random_range(0..length.min(1 << 31) + PAGE_BYTES);
        let va = if self.rng.random_ratio(1, 4) { straddling } else { anywhere } / align * align;
        RegionAttributes { va, length, pd, access, key: None }
    }
}

//! Which QPs are attached to which multicast groups.

use roce_layout::{ParsedFrame, Settings};
use std::collections::BTreeMap;

const BUCKETS: u128 = 16;
/// In each bucket.
pub(crate) const PLACES: u8 = 32;
const ATTACHES: u32 = 1 << 31;

/// A write to `multicast_attach`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub group: u128,
    pub place: u8,
    /// `None` empties the place.
    pub qpn: Option<u32>,
}

impl Attachment {
    pub fn of(data: u32, settings: &Settings) -> Self {
        let group = u128::from(settings.group_high) << 64 | u128::from(settings.group_low);
        Self { group, place: (data >> 24) as u8 % PLACES, qpn: (data & ATTACHES != 0).then_some(data & 0xff_ffff) }
    }

    pub(crate) fn data(&self) -> u32 {
        u32::from(self.place) << 24 | self.qpn.map_or(0, |qpn| ATTACHES | qpn)
    }
}

/// By bucket and place, a group and a QP.
#[derive(Default)]
pub struct Groups(BTreeMap<(u8, u8), (u128, u32)>);

impl Groups {
    pub fn apply(&mut self, Attachment { group, place, qpn }: Attachment) {
        let at = ((group % BUCKETS) as u8, place);
        match qpn {
            Some(qpn) => self.0.insert(at, (group, qpn)),
            None => self.0.remove(&at),
        };
    }

    /// The places in use in the group's bucket, each with its group and QP.
    pub(crate) fn bucket(&self, group: u128) -> impl Iterator<Item = (u8, (u128, u32))> {
        let bucket = (group % BUCKETS) as u8;
        self.0.range((bucket, 0)..(bucket, PLACES)).map(|(&(_, place), &member)| (place, member))
    }

    pub(crate) fn attachments_of(&self, qpn: u32) -> impl Iterator<Item = Attachment> {
        let all = self.0.iter().map(|(&(_, place), &(group, qpn))| Attachment { group, place, qpn: Some(qpn) });
        all.filter(move |attachment| attachment.qpn == Some(qpn))
    }

    /// The frame as each QP gets it. One that is for no member stays as it is.
    pub fn copies(&self, frame: ParsedFrame) -> impl Iterator<Item = ParsedFrame> {
        let group = u128::from(frame.compare) << 64 | u128::from(frame.operand);
        let bucket = frame.multicast.then(|| self.bucket(group)).into_iter().flatten();
        let mut members = bucket.filter(move |&(_, (other, _))| other == group).map(|(_, (_, qpn))| qpn);
        let first = members.next().unwrap_or(frame.dest_qp);
        std::iter::once(first).chain(members).map(move |dest_qp| ParsedFrame { dest_qp, ..frame })
    }
}

//! Attaching UD QPs to multicast groups.

use super::qp::live_qp;
use super::{AddressHandle, Driver, DriverError};
use crate::commands::qp_slot;
use crate::multicast::{Attachment, PLACES};
use roce_layout::{Service, reg};

impl Driver {
    /// The QP gets a copy of each datagram to `group`, once `commands_pending` has read 0. Attaching it twice is the
    /// same as once. Groups that agree in their low four bits share 32 places.
    pub fn attach(&mut self, qpn: u32, group: u128) -> Result<(), DriverError> {
        AddressHandle::of_group(group, 0)?;
        if live_qp(&mut self.qps, qp_slot(qpn, &self.settings), qpn)?.config.service != Service::Ud {
            return Err(DriverError::NotDatagram(qpn));
        }
        let free = || (0..PLACES).find(|&place| self.groups.bucket(group).all(|(taken, _)| taken != place));
        let place = self.place_of(qpn, group).or_else(free).ok_or(DriverError::Exhausted("member of this group"))?;
        self.write_attachment(Attachment { group, place, qpn: Some(qpn) });
        Ok(())
    }

    pub fn detach(&mut self, qpn: u32, group: u128) -> Result<(), DriverError> {
        let place = self.place_of(qpn, group).ok_or(DriverError::NotAttached { qpn, group })?;
        self.write_attachment(Attachment { group, place, qpn: None });
        Ok(())
    }

    /// Otherwise the next QP with this number would find itself a member.
    pub(super) fn detach_from_all(&mut self, qpn: u32) {
        for attachment in Vec::from_iter(self.groups.attachments_of(qpn)) {
            self.write_attachment(Attachment { qpn: None, ..attachment });
        }
    }

    fn place_of(&self, qpn: u32, group: u128) -> Option<u8> {
        self.groups.bucket(group).find(|&(_, member)| member == (group, qpn)).map(|(place, _)| place)
    }

    fn write_attachment(&mut self, attachment: Attachment) {
        self.groups.apply(attachment);
        (0..4)
            .for_each(|word| self.write_register(reg::GROUP_LOW + 4 * word, (attachment.group >> (32 * word)) as u32));
        self.write_register(reg::MULTICAST_ATTACH, attachment.data());
    }
}

//! Makes a traffic table's deliberate error.

use super::{Draft, Generator};
use crate::Random;
use crate::scenario::{Mistake, Service, Traffic};
use crate::scoreboard::{Doom, Hosts};
use rand::RngExt;
use roce_layout::WorkOpcode;
use roce_nic::driver::DriverError;

impl Generator<'_> {
    pub(super) fn spoil(
        &mut self,
        Draft { message, request, receive, .. }: &mut Draft,
        hosts: &mut Hosts,
        rng: &mut Random,
    ) -> Result<(), DriverError> {
        let (stage, service) = (&self.stages[0], self.group.service);
        let traffic = stage.traffic;
        let align = if message.atomic.is_some() { 8 } else { 1 };
        let one_byte_over = |key| {
            let others = [stage.local, stage.remote, stage.words.first().map(|word| word.1)].into_iter().flatten();
            let (own, length) = (self.path.sources.into_iter(), u64::from(message.length));
            let found = others.chain(own).find(|buffer| (buffer.side, buffer.region.key) == key);
            let region = found.expect("the key is one of the stage's").region;
            (region.va + region.length + 1 - length).next_multiple_of(align)
        };
        match traffic.error {
            Some(Mistake::BadLkey) => request.lkey ^= 1 << rng.random_range(0..8),
            Some(Mistake::BadRkey) => request.rkey ^= 1 << rng.random_range(0..8),
            Some(Mistake::BadReceiveKey) => receive.lkey ^= 1 << rng.random_range(0..8),
            Some(Mistake::LocalBounds) => request.local_va = one_byte_over((self.path.side, request.lkey)),
            Some(Mistake::RemoteBounds) => request.remote_va = one_byte_over((1 - self.path.side, request.rkey)),
            Some(Mistake::LocalMisaligned) => request.local_va ^= rng.random_range(1..8),
            Some(Mistake::RemoteMisaligned) => request.remote_va += rng.random_range(1..8),
            Some(Mistake::NoRights | Mistake::WrongPd | Mistake::InvalidatedKey) => {
                let decoy = stage.decoy.expect("the stage has a decoy for its mistake");
                (request.rkey, request.remote_va) = (decoy.region.key, decoy.va.next_multiple_of(align));
            }
            Some(Mistake::ReceiveTooShort) => match &mut message.target {
                Some(target) => (receive.length, target.length) = (message.length - 1, message.length - 1),
                // An inbox's receives are all alike, so the message grows instead.
                None => {
                    message.length = self.group.longest(self.path.side) as u32 + 1;
                    (request.length, request.local_va, message.data) = (message.length, self.path.sources[0].va, 0);
                }
            },
            Some(Mistake::BadLength) if message.atomic.is_some() => {
                request.length = [0, 4, 7, 9, 16][rng.random_range(0..5)]
            }
            Some(Mistake::BadLength) => {
                request.length = 1 + if service == Service::Ud { self.path.mtu } else { Traffic::MAX_BYTES as u32 };
                request.local_va = if service == Service::Ud { self.path.sources[0].va } else { request.local_va };
            }
            Some(Mistake::BadOpcode) => {
                let foreign =
                    WorkOpcode::ALL.iter().filter(|&&opcode| !service.has(opcode)).map(|&opcode| opcode as u8);
                let opcodes: Vec<_> = foreign.chain([rng.random_range(0x40..=0xff)]).collect();
                request.opcode = opcodes[rng.random_range(0..opcodes.len())];
            }
            Some(Mistake::NoReceive) => self.withholds_receives = true,
            Some(mistake @ (Mistake::LocalBusError | Mistake::RemoteBusError)) => {
                let spoilt = stage.spoilt.expect("the stage has a region for its mistake");
                if message.atomic.is_some() && mistake == Mistake::RemoteBusError {
                    (request.rkey, request.remote_va) = (spoilt.region.key, spoilt.va.next_multiple_of(align));
                }
                let va = if mistake == Mistake::LocalBusError { request.local_va } else { request.remote_va };
                hosts[spoilt.side].break_page(&spoilt.region, va + rng.random_range(0..u64::from(message.length)))?;
            }
            // These come with the work requests, or later.
            Some(Mistake::InvalidatedLkey | Mistake::BadRegistration | Mistake::BadList) => {}
            Some(Mistake::LocalDeregistered | Mistake::RemoteDeregistered | Mistake::DeadLink) | None => {}
        }
        let is_bus_error = matches!(traffic.error, Some(Mistake::LocalBusError | Mistake::RemoteBusError));
        message.doom = Some(Doom {
            status: traffic.status,
            receive_status: traffic.receive_status,
            // A WRITE finds out only with its last packet that there is no receive.
            partly_placed: matches!(traffic.error, Some(Mistake::ReceiveTooShort | Mistake::NoReceive))
                || (traffic.error == Some(Mistake::BadReceiveKey) && traffic.sges.max() > 1)
                || stage.spoilt.is_some(),
            is_fatal: traffic.is_fatal(service),
            is_late: is_bus_error || (stage.spoilt.is_some() && message.fetches()),
            event: traffic.refusal_event(),
        });
        Ok(())
    }
}

//! NVMe over Fabrics. A flow is one queue, from an initiator to a target, which learns all from the capsules.

use super::Application;
use super::capsule::{COMMAND_BYTES, Command, RESPONSE_BYTES, RESPONSE_ID_OFFSET};
use super::context::{Context, Endpoint, register, work};
use crate::Fault;
use rand::RngExt;
use roce_layout::{CompletionKind, PAGE_BYTES, Status, WorkOpcode, WorkRequest};
use roce_nic::driver::{Access, DriverError, FastRegion, MemoryRegion, QpAttributes, Work, WorkCompletion};

/// Marks the `id` of a READ that fetches a command's data.
const FETCH: u64 = 1 << 32;
/// The timer that starts every queue. Others are a queue's number above a slot's.
const START: u64 = u64::MAX;

/// One end of a queue. Each slot of its region has room for a response and then a capsule.
#[derive(Clone, Copy)]
struct End {
    qp: Endpoint,
    slots: MemoryRegion,
    capsule_bytes: u64,
}

impl End {
    fn response_at(&self, slot: u64) -> u64 {
        slot * (RESPONSE_BYTES + self.capsule_bytes)
    }

    fn capsule_at(&self, slot: u64) -> u64 {
        self.response_at(slot) + RESPONSE_BYTES
    }

    fn receive(&self, context: &mut Context, slot: u64, at: u64, length: u64) -> Result<(), DriverError> {
        context.driver(self.qp.host).post_receive(self.qp.qpn, &[work(slot, WorkOpcode::Send, &self.slots, at, length)])
    }

    fn send_capsule(&self, context: &mut Context, slot: u64, length: u64) -> Result<(), DriverError> {
        let send = work(slot, WorkOpcode::Send, &self.slots, self.capsule_at(slot), length);
        context.driver(self.qp.host).post_send(self.qp.qpn, &[send])
    }

    fn read<const N: usize>(&self, context: &mut Context, at: u64) -> Result<[u8; N], DriverError> {
        let mut bytes = [0; N];
        context.driver(self.qp.host).read(&self.slots, at, &mut bytes).map(|()| bytes)
    }
}

/// A command's place at the initiator. It is free once both its SEND and its response have completed.
struct Tag {
    buffer: FastRegion,
    key: Option<u32>,
    issued: u64,
    awaited: u8,
}

struct Queue {
    flow: usize,
    initiator: End,
    /// The NIC starts a registration only once all earlier work of its QP is acknowledged, so they have their own.
    registrar: u32,
    target: End,
    tags: Vec<Tag>,
    to_issue: u64,
}

pub(super) struct Nvme {
    workload: usize,
    size: u64,
    read_share: f64,
    writes_in_capsule: bool,
    device_latency: u64,
    queues: Vec<Queue>,
}

impl Nvme {
    pub fn new(context: &mut Context, workload: usize) -> Result<Self, DriverError> {
        let (plan, settings) = (context.plan, &context.plan.fabric.workload[workload]);
        let (size, depth) = (settings.size().max(), settings.depth());
        let writes_in_capsule = size <= settings.in_capsule.map_or(PAGE_BYTES, |most| most.0);
        let capsule_bytes = COMMAND_BYTES + if writes_in_capsule { size } else { 0 };
        // The target frees a slot only when its response is acknowledged, by when the next command may have come.
        let target_slots = 2 * depth;
        let ring = (2 * target_slots as u32).next_power_of_two().max(16);
        let attributes = QpAttributes {
            send_slots: ring,
            receive_slots: ring,
            max_rd_atomic: 128,
            max_dest_rd_atomic: 128,
            ..Default::default()
        };
        let mut queues = Vec::new();
        for flow in plan.groups[workload].clone() {
            let [initiator, target] = context.connect(&plan.flows[flow], queues.len(), attributes)?;
            let mut end = |qp: Endpoint, slots: u64| {
                let bytes = slots * (RESPONSE_BYTES + capsule_bytes);
                register(context.driver(qp.host), bytes, bytes).map(|slots| End { qp, slots, capsule_bytes })
            };
            let (initiator, target) = (end(initiator, depth)?, end(target, target_slots)?);
            (0..depth)
                .try_for_each(|slot| initiator.receive(context, slot, initiator.response_at(slot), RESPONSE_BYTES))?;
            (0..target_slots)
                .try_for_each(|slot| target.receive(context, slot, target.capsule_at(slot), capsule_bytes))?;
            let tags = (0..depth)
                .map(|_| context.driver(initiator.qp.host).create_fast_region(0, size.div_ceil(PAGE_BYTES) as u32));
            let tags = tags
                .map(|buffer| Ok(Tag { buffer: buffer?, key: None, issued: 0, awaited: 0 }))
                .collect::<Result<_, _>>()?;
            let registrar = context.create_qp(initiator.qp.host, &plan.flows[flow], 2 * queues.len(), attributes)?.qpn;
            queues.push(Queue { flow, initiator, registrar, target, tags, to_issue: settings.count() });
        }
        context.set_timer(settings.start.0, workload, START);
        let (read_share, device_latency) =
            (settings.read_share.unwrap_or(0.7), settings.device_latency.unwrap_or_default().0);
        Ok(Self { workload, size, read_share, writes_in_capsule, device_latency, queues })
    }

    fn issue(&mut self, context: &mut Context, queue: usize, id: u64) -> Result<(), DriverError> {
        let Queue { initiator, registrar, tags, to_issue, .. } = &mut self.queues[queue];
        let Some(left) = to_issue.checked_sub(1) else { return Ok(()) };
        let (tag, is_read) = (&mut tags[id as usize], context.rng.random_bool(self.read_share));
        let resources = &context.resources[initiator.qp.host];
        let (data, now) = (if is_read { resources.sink } else { resources.source }, context.now());
        let (driver, at) = (context.driver(initiator.qp.host), initiator.capsule_at(id));
        let request = (is_read || !self.writes_in_capsule)
            .then(|| driver.prepare_registration(&mut tag.buffer, &data, 0, self.size as u32, Access::ALL));
        let request = request.transpose()?;
        let key = request.map(|request| request.rkey);
        (*to_issue, tag.key, tag.issued, tag.awaited) = (left, key, now, 2);
        driver.write(
            &initiator.slots,
            at,
            &Command { id: id as u16, is_read, length: self.size as u32, key }.pack(),
        )?;
        match request {
            Some(request) => {
                driver.post_send(*registrar, &[Work { id, request: WorkRequest { signalled: true, ..request } }])
            }
            None => initiator.send_capsule(context, id, initiator.capsule_bytes),
        }
    }

    fn at_initiator(&mut self, context: &mut Context, number: usize, completion: &WorkCompletion) -> Result<(), Fault> {
        let Queue { flow, initiator, registrar, tags, .. } = &mut self.queues[number];
        let (mut id, now) = (completion.id, context.now());
        if completion.qpn == *registrar {
            return Ok(initiator.send_capsule(context, id, COMMAND_BYTES)?);
        }
        if completion.kind != CompletionKind::SendQueue {
            let at = initiator.response_at(completion.id);
            id = u16::from_le_bytes(initiator.read(context, at + RESPONSE_ID_OFFSET)?).into();
            initiator.receive(context, completion.id, at, RESPONSE_BYTES)?;
            let tag = tags.get(id as usize).filter(|tag| tag.awaited > 0 && tag.key == completion.invalidated);
            let wrong =
                || format!("{} got a response that fits no command and its key", context.ledger.describe(*flow));
            let latency = now - tag.ok_or_else(|| Fault::Traffic(wrong()))?.issued;
            context.ledger.note_latency(*flow, latency, now);
            if context.ledger.deliver(*flow, self.size, now) {
                context.ledger.finish(*flow, now);
            }
        }
        tags[id as usize].awaited -= 1;
        Ok(if tags[id as usize].awaited == 0 { self.issue(context, number, id) } else { Ok(()) }?)
    }

    fn at_target(
        &mut self,
        context: &mut Context,
        number: usize,
        completion: &WorkCompletion,
    ) -> Result<(), DriverError> {
        let (target, slot) = (self.queues[number].target, completion.id % FETCH);
        if completion.kind != CompletionKind::SendQueue {
            if let Command { is_read: false, key: Some(key), length, .. } =
                Command::unpack(target.read(context, target.capsule_at(slot))?)
            {
                let mut fetch =
                    work(slot | FETCH, WorkOpcode::Read, &context.resources[target.qp.host].sink, 0, length.into());
                fetch.request.rkey = key;
                return context.driver(target.qp.host).post_send(target.qp.qpn, &[fetch]);
            }
        } else if completion.id < FETCH {
            return target.receive(context, slot, target.capsule_at(slot), target.capsule_bytes);
        }
        context.set_timer(context.now() + self.device_latency, self.workload, number as u64 * FETCH + slot);
        Ok(())
    }

    /// The device has done the command in `slot`.
    fn respond(&self, context: &mut Context, target: End, slot: u64) -> Result<(), DriverError> {
        let command = Command::unpack(target.read(context, target.capsule_at(slot))?);
        let mut data =
            work(slot, WorkOpcode::Write, &context.resources[target.qp.host].source, 0, command.length.into());
        (data.request.rkey, data.request.signalled) = (command.key.unwrap_or(0), false);
        let opcode = if command.key.is_some() { WorkOpcode::SendInvalidate } else { WorkOpcode::Send };
        let mut response = work(slot, opcode, &target.slots, target.response_at(slot), RESPONSE_BYTES);
        response.request.immediate = data.request.rkey;
        let driver = context.driver(target.qp.host);
        driver.write(&target.slots, target.response_at(slot) + RESPONSE_ID_OFFSET, &command.id.to_le_bytes())?;
        let batch: &[Work] = if command.is_read { &[data, response] } else { &[response] };
        driver.post_send(target.qp.qpn, batch)
    }
}

impl Application for Nvme {
    fn timer(&mut self, context: &mut Context, token: u64) -> Result<(), Fault> {
        if token != START {
            return Ok(self.respond(context, self.queues[(token / FETCH) as usize].target, token % FETCH)?);
        }
        for queue in 0..self.queues.len() {
            context.ledger.start(self.queues[queue].flow, context.events.now);
            (0..self.queues[queue].tags.len() as u64).try_for_each(|id| self.issue(context, queue, id))?;
        }
        Ok(())
    }

    fn completion(&mut self, context: &mut Context, owner: usize, completion: &WorkCompletion) -> Result<(), Fault> {
        if completion.status != Status::Success {
            context.ledger.fail(self.queues[owner / 2].flow, completion.status, context.events.now);
            Ok(())
        } else if owner.is_multiple_of(2) {
            self.at_initiator(context, owner / 2, completion)
        } else {
            Ok(self.at_target(context, owner / 2, completion)?)
        }
    }
}

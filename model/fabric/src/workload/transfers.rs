//! Flows as RDMA WRITEs. The last of a flow carries its number as immediate data, which tells the destination.

use super::Application;
use super::context::{Context, Endpoint, work};
use crate::Fault;
use roce_layout::{Status, WorkOpcode};
use roce_nic::driver::{DriverError, QpAttributes, Work, WorkCompletion};
use roce_wire::Psn;
use std::collections::VecDeque;

/// Marks the `id` of a flow's last WRITE.
const LAST: u64 = 1 << 32;

struct Connection {
    ends: [Endpoint; 2],
    /// Flows that are not yet posted whole, and the bytes of the first that are.
    waiting: VecDeque<usize>,
    posted_bytes: u64,
    message_bytes: u64,
    /// How many more WRITEs may be outstanding.
    room: u64,
    /// Flows that have not yet arrived whole, and the packet that they need next.
    arriving: VecDeque<usize>,
    next_psn: Psn,
    error: Option<Status>,
}

pub(super) struct Transfers(Vec<Connection>);

impl Transfers {
    pub fn new(context: &mut Context, workload: usize) -> Result<Self, DriverError> {
        let (plan, mut connections) = (context.plan, Vec::new());
        let settings = &plan.fabric.workload[workload];
        let ring = (settings.depth() as u32).next_power_of_two().max(16);
        for number in plan.groups[workload].clone() {
            let flow = &plan.flows[number];
            if flow.connection == connections.len() {
                let slots = QpAttributes { send_slots: ring, receive_slots: 2 * ring, ..QpAttributes::default() };
                connections.push(Connection {
                    ends: context.connect(flow, flow.connection, slots)?,
                    waiting: VecDeque::new(),
                    posted_bytes: 0,
                    message_bytes: settings.message(),
                    room: settings.depth(),
                    arriving: VecDeque::new(),
                    next_psn: slots.send_psn,
                    error: None,
                });
            }
            flow.start.inspect(|&start| context.set_timer(start, workload, number as u64));
        }
        Ok(Self(connections))
    }

    fn start(&mut self, context: &mut Context, flow: usize) -> Result<(), Fault> {
        context.ledger.start(flow, context.events.now);
        let connection = &mut self.0[context.plan.flows[flow].connection];
        connection.waiting.push_back(flow);
        connection.arriving.push_back(flow);
        Ok(connection.post(context)?)
    }
}

impl Connection {
    fn post(&mut self, context: &mut Context) -> Result<(), DriverError> {
        if let Some(status) = self.error {
            self.waiting.drain(..).for_each(|flow| context.ledger.fail(flow, status, context.events.now));
        }
        let [source, destination] = self.ends;
        while let Some(&flow) = self.waiting.front().filter(|_| self.room > 0) {
            let left = context.plan.flows[flow].bytes - self.posted_bytes;
            let (id, opcode) = if left > self.message_bytes {
                self.posted_bytes += self.message_bytes;
                (flow as u64, WorkOpcode::Write)
            } else {
                self.posted_bytes = 0;
                self.waiting.pop_front();
                context
                    .driver(destination.host)
                    .post_receive(destination.qpn, &[Work { id: flow as u64, ..Work::default() }])?;
                (flow as u64 | LAST, WorkOpcode::WriteImmediate)
            };
            let mut write = work(id, opcode, &context.resources[source.host].source, 0, left.min(self.message_bytes));
            (write.request.rkey, write.request.immediate) = (context.resources[destination.host].sink.key, flow as u32);
            context.driver(source.host).post_send(source.qpn, &[write])?;
            self.room -= 1;
        }
        Ok(())
    }
}

impl Application for Transfers {
    fn timer(&mut self, context: &mut Context, flow: u64) -> Result<(), Fault> {
        self.start(context, flow as usize)
    }

    fn completion(&mut self, context: &mut Context, owner: usize, completion: &WorkCompletion) -> Result<(), Fault> {
        let (connection, is_source) = (&mut self.0[owner / 2], owner.is_multiple_of(2));
        let (flow, now) = ((completion.id % LAST) as usize, context.now());
        if completion.status != Status::Success {
            context.ledger.fail(flow, connection.error.get_or_insert(completion.status), now);
            return Ok(connection.post(context)?);
        }
        if is_source {
            connection.room += 1;
            connection.post(context)?;
            if completion.id < LAST {
                return Ok(());
            }
            context.ledger.finish(flow, now);
        } else if completion.immediate != Some(flow as u32) {
            let (flow, seen) = (context.ledger.describe(flow), completion.immediate);
            return Err(Fault::Traffic(format!("{flow} ended with the immediate data of another, {seen:?}")));
        }
        let next = context.plan.flows[flow].then.filter(|&next| !context.ledger.has_started(next));
        next.map_or(Ok(()), |next| self.start(context, next))
    }

    fn packet(&mut self, context: &mut Context, owner: usize, psn: Psn, bytes: u64) {
        let connection = &mut self.0[owner / 2];
        if let Some(&flow) = connection.arriving.front().filter(|_| psn == connection.next_psn) {
            connection.next_psn = psn.advance(1);
            if context.ledger.deliver(flow, bytes, context.events.now) {
                connection.arriving.pop_front();
            }
        }
    }
}

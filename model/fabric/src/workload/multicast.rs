//! One host sends datagrams to a group, and the switches copy them. Each member's share is a flow.

use super::Application;
use super::context::{Context, Endpoint, work};
use crate::Fault;
use crate::network::Tree;
use roce_input::Time;
use roce_layout::{Service, Status, WorkOpcode};
use roce_nic::driver::{AddressHandle, DriverError, QpAttributes, WorkCompletion};
use roce_wire::MULTICAST_QPN;
use std::ops::Range;

const SEND_SLOTS: u32 = 64;
const RECEIVE_SLOTS: u32 = 256;
const NETWORK_HEADER_BYTES: u64 = roce_transport::NETWORK_HEADER_BYTES as u64;
const QKEY: u32 = 0x1234;
const SENDER: usize = usize::MAX;
/// Long enough for a NIC to place all that its receive buffer holds.
const QUIET: Time = Time::micros(1000);
const START: u64 = 0;
const LOOK: u64 = 1;

pub(super) struct Multicast {
    workload: usize,
    flows: Range<usize>,
    sender: Endpoint,
    group: AddressHandle,
    tree: Tree,
    unsent_bytes: u64,
    outstanding: u32,
    /// Whether nothing has been under way since the last look.
    is_quiet: bool,
}

fn post_receive(context: &mut Context, member: Endpoint) -> Result<(), DriverError> {
    let length = NETWORK_HEADER_BYTES + context.plan.fabric.host.mtu.0;
    let receive = work(0, WorkOpcode::Send, &context.resources[member.host].sink, 0, length);
    context.driver(member.host).post_receive(member.qpn, &[receive])
}

impl Multicast {
    pub fn new(context: &mut Context, workload: usize) -> Result<Self, DriverError> {
        let (plan, flows) = (context.plan, context.plan.groups[workload].clone());
        let first = &plan.flows[flows.start];
        let members = Vec::from_iter(plan.flows[flows.clone()].iter().map(|flow| flow.destination));
        let (ip, tree) = context.network.add_group(first.source, &members);
        let attributes = QpAttributes {
            service: Service::Ud,
            qkey: QKEY,
            send_slots: SEND_SLOTS,
            receive_slots: RECEIVE_SLOTS,
            ..Default::default()
        };
        for (flow, host) in flows.clone().zip(members) {
            let member = context.create_qp(host, first, flow, attributes)?;
            context.driver(host).attach(member.qpn, ip)?;
            (0..RECEIVE_SLOTS).try_for_each(|_| post_receive(context, member))?;
        }
        let sender = context.create_qp(first.source, first, SENDER, attributes)?;
        context.set_timer(plan.fabric.workload[workload].start.0, workload, START);
        let group = AddressHandle::of_group(ip, 0)?;
        Ok(Self { workload, flows, sender, group, tree, unsent_bytes: first.bytes, outstanding: 0, is_quiet: false })
    }

    fn send(&mut self, context: &mut Context) -> Result<(), DriverError> {
        while self.unsent_bytes > 0 && self.outstanding < SEND_SLOTS {
            let length = self.unsent_bytes.min(context.plan.fabric.host.mtu.0);
            let mut datagram = work(0, WorkOpcode::Send, &context.resources[self.sender.host].source, 0, length);
            self.group.fill(&mut datagram.request, MULTICAST_QPN, QKEY);
            context.driver(self.sender.host).post_send(self.sender.qpn, &[datagram])?;
            (self.unsent_bytes, self.outstanding) = (self.unsent_bytes - length, self.outstanding + 1);
        }
        Ok(())
    }
}

impl Application for Multicast {
    /// Nothing resends a lost datagram, so flows that lack one are given up once the last copy has landed.
    fn timer(&mut self, context: &mut Context, token: u64) -> Result<(), Fault> {
        if token == START {
            self.flows.clone().for_each(|flow| context.ledger.start(flow, context.events.now));
            self.send(context)?;
        } else if self.is_quiet {
            self.flows.clone().for_each(|flow| _ = context.ledger.end(flow, context.events.now));
            return Ok(());
        }
        // The network holds the tree too.
        self.is_quiet = self.outstanding == 0 && Tree::strong_count(&self.tree) == 2;
        context.set_timer(context.now() + QUIET.0, self.workload, LOOK);
        Ok(())
    }

    fn completion(&mut self, context: &mut Context, owner: usize, completion: &WorkCompletion) -> Result<(), Fault> {
        let now = context.now();
        self.is_quiet = false;
        if completion.status != Status::Success {
            self.flows.clone().for_each(|flow| context.ledger.fail(flow, completion.status, now));
        } else if owner == SENDER {
            self.outstanding -= 1;
            self.send(context)?;
        } else {
            if context.ledger.deliver(owner, u64::from(completion.length).saturating_sub(NETWORK_HEADER_BYTES), now) {
                context.ledger.finish(owner, now);
            }
            post_receive(context, Endpoint { host: context.plan.flows[owner].destination, qpn: completion.qpn })?;
        }
        Ok(())
    }
}

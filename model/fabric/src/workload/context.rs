//! What the applications share: the hosts, their buffers and QPs, the clock and the ledger.

use super::Flow;
use crate::events::{Event, Events};
use crate::file::MESSAGE_BYTES;
use crate::host::address;
use crate::ledger::Ledger;
use crate::network::Network;
use crate::{Host, Plan, Random};
use rand::{Rng, RngExt};
use roce_layout::{PAGE_BYTES, WorkOpcode, WorkRequest};
use roce_nic::driver::{
    Access, Cq, Driver, DriverError, MemoryRegion, QpAttributes, RegionAttributes, Work, WorkCompletion,
};

/// QPs 0 and 1 are special.
const FIRST_QPN: u32 = 2;
/// Each completion is polled in the cycle that it appears.
const CQ_SLOTS: u32 = 4096;
const ECN_CAPABLE: u8 = 0b10;

/// A host's buffers are one page mapped over and over, so that a large cluster takes little memory.
pub(super) struct Resources {
    cq: Cq,
    /// Holds random bytes.
    pub source: MemoryRegion,
    pub sink: MemoryRegion,
    /// The workload and the owner of each QP.
    qps: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Endpoint {
    pub host: usize,
    pub qpn: u32,
}

pub(crate) struct Context<'a> {
    pub plan: &'a Plan,
    pub hosts: Vec<&'a mut dyn Host>,
    pub events: Events,
    pub network: Network<'a>,
    pub ledger: Ledger<'a>,
    /// Hosts whose drivers may have new register writes.
    pub touched: Vec<usize>,
    pub(super) rng: Random,
    pub(super) resources: Vec<Resources>,
}

/// A region of `length` bytes, whose pages repeat after the first `distinct` bytes.
pub(super) fn register(driver: &mut Driver, length: u64, distinct: u64) -> Result<MemoryRegion, DriverError> {
    let attributes = RegionAttributes { length, access: Access::ALL, ..RegionAttributes::default() };
    driver.register_repeating(attributes, distinct.div_ceil(PAGE_BYTES))
}

/// A signalled work request for `length` bytes at `offset` in a local region.
pub(super) fn work(id: u64, opcode: WorkOpcode, local: &MemoryRegion, offset: u64, length: u64) -> Work {
    let (opcode, length) = (opcode as u8, length as u32);
    Work {
        id,
        request: WorkRequest {
            opcode,
            signalled: true,
            length,
            local_va: offset,
            lkey: local.key,
            ..WorkRequest::default()
        },
    }
}

impl<'a> Context<'a> {
    pub fn new(
        plan: &'a Plan,
        mut hosts: Vec<&'a mut dyn Host>,
        events: Events,
        network: Network<'a>,
        ledger: Ledger<'a>,
        mut rng: Random,
    ) -> Result<Self, DriverError> {
        let (mut resources, mut page) = (Vec::new(), [0; PAGE_BYTES as usize]);
        rng.fill_bytes(&mut page);
        for driver in hosts.iter_mut().map(|host| host.driver()) {
            let (source, sink) =
                (register(driver, MESSAGE_BYTES, PAGE_BYTES)?, register(driver, MESSAGE_BYTES, PAGE_BYTES)?);
            driver.write(&source, 0, &page)?;
            resources.push(Resources { cq: driver.create_cq(CQ_SLOTS)?, source, sink, qps: Vec::new() });
        }
        Ok(Self { plan, hosts, events, network, ledger, touched: Vec::new(), rng, resources })
    }

    pub(super) fn now(&self) -> u64 {
        self.events.now
    }

    pub(super) fn driver(&mut self, host: usize) -> &mut Driver {
        self.touched.push(host);
        self.hosts[host].driver()
    }

    pub(super) fn set_timer(&mut self, time: u64, workload: usize, token: u64) {
        self.events.at(time, Event::Timer { workload: workload as u16, token });
    }

    pub(super) fn poll(&mut self, host: usize) -> Result<Option<WorkCompletion>, DriverError> {
        self.hosts[host].driver().poll(self.resources[host].cq)
    }

    pub(super) fn owner(&self, host: usize, qpn: u32) -> Option<(usize, usize)> {
        self.resources[host].qps.get(qpn.checked_sub(FIRST_QPN)? as usize).copied()
    }

    fn next_qpn(&self, host: usize) -> u32 {
        FIRST_QPN + self.resources[host].qps.len() as u32
    }

    /// Creates a QP on `host` for a flow, with the fabric's settings in place of those in `attributes`.
    pub(super) fn create_qp(
        &mut self,
        host: usize,
        flow: &Flow,
        owner: usize,
        attributes: QpAttributes,
    ) -> Result<Endpoint, DriverError> {
        let (settings, qpn, cq) = (&self.plan.fabric.host, self.next_qpn(host), self.resources[host].cq);
        let attributes = QpAttributes {
            qpn,
            udp_source: self.rng.random_range(0xc000..=0xffff),
            traffic_class: (8 * flow.priority + 2) << 2 | ECN_CAPABLE,
            mtu: settings.mtu.0 as u32,
            timeout: self.plan.fabric.timeout(),
            retry_count: settings.retry_count,
            send_cq: cq,
            receive_cq: cq,
            ..attributes
        };
        self.driver(host).create_qp(&attributes)?;
        self.resources[host].qps.push((flow.workload, owner));
        Ok(Endpoint { host, qpn })
    }

    /// Connects a flow's source to its destination. Their QPs' owners are `2 * number` and `2 * number + 1`.
    pub(super) fn connect(
        &mut self,
        flow: &Flow,
        number: usize,
        attributes: QpAttributes,
    ) -> Result<[Endpoint; 2], DriverError> {
        let towards = |host| {
            let route = address(host);
            QpAttributes {
                peer_qpn: self.next_qpn(host),
                peer_mac: route.dest_mac,
                peer_ip: route.dest_ip,
                ..attributes
            }
        };
        let (forward, back) = (towards(flow.destination), towards(flow.source));
        Ok([
            self.create_qp(flow.source, flow, 2 * number, forward)?,
            self.create_qp(flow.destination, flow, 2 * number + 1, back)?,
        ])
    }
}

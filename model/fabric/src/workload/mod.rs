//! The applications that run on the hosts. They use the NICs only through the verbs driver.

mod capsule;
mod context;
mod csv_flows;
mod flows;
mod multicast;
mod nvme;
mod transfers;

pub(crate) use context::Context;
pub(crate) use flows::{Flow, plan_flows};

use crate::Fault;
use crate::file::Kind;
use crate::network::Frame;
use roce_nic::driver::{DriverError, WorkCompletion};
use roce_wire::Psn;

/// `owner` is what the application gave when it created the QP.
trait Application {
    fn timer(&mut self, context: &mut Context, token: u64) -> Result<(), Fault>;
    fn completion(&mut self, context: &mut Context, owner: usize, completion: &WorkCompletion) -> Result<(), Fault>;
    /// A packet with payload has reached the QP's NIC.
    fn packet(&mut self, _context: &mut Context, _owner: usize, _psn: Psn, _bytes: u64) {}
}

/// One for each workload.
pub(crate) struct Applications(Vec<Box<dyn Application>>);

impl Applications {
    pub fn new(context: &mut Context) -> Result<Self, DriverError> {
        let applications = context.plan.fabric.workload.iter().enumerate().map(|(number, workload)| {
            Ok(match workload.kind {
                Kind::Nvme => Box::new(nvme::Nvme::new(context, number)?) as Box<dyn Application>,
                Kind::Multicast => Box::new(multicast::Multicast::new(context, number)?),
                _ => Box::new(transfers::Transfers::new(context, number)?),
            })
        });
        applications.collect::<Result<_, _>>().map(Self)
    }

    pub fn timer(&mut self, context: &mut Context, workload: usize, token: u64) -> Result<(), Fault> {
        self.0[workload].timer(context, token)
    }

    pub fn poll(&mut self, context: &mut Context, host: usize) -> Result<(), Fault> {
        while let Some(completion) = context.poll(host)? {
            let (workload, owner) = context.owner(host, completion.qpn).expect("the driver knows only our QPs");
            self.0[workload].completion(context, owner, &completion)?;
        }
        Ok(())
    }

    pub fn observe(&mut self, context: &mut Context, host: usize, frame: &Frame) {
        if let Some(payload) = &frame.payload
            && let Some((workload, owner)) = context.owner(host, payload.dest_qp)
        {
            self.0[workload].packet(context, owner, payload.psn, payload.bytes.len() as u64);
        }
    }
}

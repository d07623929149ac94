//! The program on both hosts: it keeps messages in flight, and checks what comes of them.

use super::Setup;
use crate::Random;
use crate::node::Node;
use crate::scenario::{Op, Service};
use rand::{Rng, RngExt};
use roce_layout::{CompletionKind, Status, WorkRequest};
use roce_nic::driver::{
    Access, Cq, Driver, DriverError, MAX_READS, MemoryRegion, QpAttributes, RegionAttributes, Work,
};

pub(super) const FIRST_QPN: u32 = 1 << 16;
/// Work requests to a doorbell, of which the last is signalled.
pub(super) const BATCH: u32 = 16;
const LINE_BYTES: u64 = 64;
/// Buffers are used in turn.
const BUFFER_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    Saturate,
    /// One message from `a`, on its first QP and in its first buffer.
    One,
}

#[derive(Default)]
struct Sender {
    to_post: u64,
    /// Posted in all, which numbers them.
    posted: u64,
    in_flight: u32,
    /// For each QP: its messages in flight, and the size of each batch among them is in its last one's ID.
    loads: Vec<u32>,
    /// The QPs that have room for a batch.
    open: Vec<u32>,
    /// SENDs that the other side has yet to complete a receive for.
    unreceived: u64,
}

pub(super) struct Traffic<'a> {
    setup: &'a Setup,
    rng: Random,
    /// Each side's data, and where the other's arrives.
    regions: [[MemoryRegion; 2]; 2],
    senders: [Sender; 2],
    buffers: u64,
    stride: u64,
    /// On each QP, and in all.
    depths: (u32, u32),
    batch: u32,
    pace: Pace,
    work: Vec<Work>,
    pub completed_at: u64,
}

/// One with room for `depth` messages, whose peer on that side has the same number.
pub(super) fn qp_to(side: usize, qpn: u32, depth: u32, setup: &Setup) -> QpAttributes {
    let (peer, slots) = (Setup::route_to(side), depth.next_power_of_two().max(16));
    let reads = depth.min(MAX_READS.into()) as u8;
    QpAttributes {
        qpn,
        service: setup.service.into(),
        peer_qpn: qpn,
        peer_mac: peer.dest_mac,
        peer_ip: peer.dest_ip,
        mtu: setup.mtu,
        send_slots: slots,
        receive_slots: if setup.op == Op::Send { (2 * slots).min(1 << 15) } else { 16 },
        timeout: setup.timeout_code(),
        max_rd_atomic: reads,
        max_dest_rd_atomic: reads,
        ..QpAttributes::default()
    }
}

/// A region of random data, which it gives too, and an empty one.
pub(super) fn register_buffers(
    driver: &mut Driver,
    length: u64,
    rng: &mut Random,
) -> Result<([MemoryRegion; 2], Vec<u8>), DriverError> {
    let attributes = RegionAttributes { va: 0, length, pd: 0, access: Access::ALL, key: None };
    let regions = [driver.register_region(attributes)?, driver.register_region(attributes)?];
    let mut data = vec![0; length as usize];
    rng.fill_bytes(&mut data);
    driver.write(&regions[0], 0, &data).map(|()| (regions, data))
}

impl<'a> Traffic<'a> {
    pub fn connect(setup: &'a Setup, mut drivers: [&mut Driver; 2], mut rng: Random) -> Result<Self, DriverError> {
        let (depths, stride) =
            (setup.depths(), u64::from(setup.size + setup.offset).max(1).next_multiple_of(LINE_BYTES));
        let buffers = (BUFFER_BYTES / stride).clamp(1, depths.1.into());
        let mut open = |side: usize| -> Result<_, DriverError> {
            let driver = &mut *drivers[side];
            driver.create_cq((8 * depths.1).next_power_of_two().max(64))?;
            for qpn in FIRST_QPN..FIRST_QPN + setup.qps {
                driver.create_qp(&qp_to(1 - side, qpn, depths.0, setup))?;
            }
            register_buffers(driver, buffers * stride, &mut rng).map(|(regions, _)| regions)
        };
        let regions = [open(0)?, open(1)?];
        let sender =
            || Sender { loads: vec![0; setup.qps as usize], open: (0..setup.qps).collect(), ..Sender::default() };
        let (senders, batch) = ([sender(), sender()], (depths.0 / 4).clamp(1, BATCH));
        let (pace, work, completed_at) = (Pace::Saturate, Vec::new(), 0);
        Ok(Self { setup, rng, regions, senders, buffers, stride, depths, batch, pace, work, completed_at })
    }

    pub fn start(&mut self, pace: Pace, cycle: u64) {
        let back = if self.setup.bidirectional { self.setup.iters / 2 } else { 0 };
        let counts = if pace == Pace::One { [1, 0] } else { [self.setup.iters - back, back] };
        self.senders.iter_mut().zip(counts).for_each(|(sender, count)| (sender.to_post, sender.posted) = (count, 0));
        (self.pace, self.completed_at) = (pace, cycle);
    }

    pub fn is_done(&self) -> bool {
        self.senders.iter().all(|it| it.to_post == 0 && it.in_flight == 0 && it.unreceived == 0)
    }

    /// The regions that a side's messages go from and to.
    fn ends(&self, side: usize) -> [(usize, &MemoryRegion); 2] {
        let from = side ^ usize::from(self.setup.op == Op::Read);
        [(from, &self.regions[from][0]), (1 - from, &self.regions[1 - from][1])]
    }

    fn post(&mut self, side: usize, nodes: &mut [Box<dyn Node>; 2]) -> Result<(), DriverError> {
        let Setup { op, size: length, offset, .. } = *self.setup;
        let [(_, &from), (_, &to)] = self.ends(side);
        let sender = &mut self.senders[side];
        let count = u64::from(self.batch).min(sender.to_post);
        let place = if self.pace == Pace::One { 0 } else { self.rng.random_range(0..sender.open.len()) };
        let qp = sender.open[place];
        let (lkey, rkey) = if op == Op::Read { (to.key, from.key) } else { (from.key, to.key) };
        self.work.clear();
        self.work.extend((0..count).map(|at| {
            let va = (sender.posted + at) % self.buffers * self.stride + u64::from(offset);
            let (opcode, signalled) = (op.opcodes().0 as u8, at + 1 == count);
            let usual = WorkRequest::default();
            Work {
                id: count,
                request: WorkRequest { opcode, signalled, length, local_va: va, lkey, remote_va: va, rkey, ..usual },
            }
        }));
        nodes[side].driver().post_send(FIRST_QPN + qp, &self.work)?;
        if op == Op::Send {
            self.work.iter_mut().for_each(|work| work.request.lkey = to.key);
            nodes[1 - side].driver().post_receive(FIRST_QPN + qp, &self.work)?;
            sender.unreceived += count;
        }
        (sender.to_post, sender.posted) = (sender.to_post - count, sender.posted + count);
        sender.in_flight += count as u32;
        sender.loads[qp as usize] += count as u32;
        if sender.loads[qp as usize] + self.batch > self.depths.0 {
            sender.open.swap_remove(place);
        }
        Ok(())
    }

    fn poll(&mut self, side: usize, driver: &mut Driver, cycle: u64) -> Result<(), String> {
        while let Some(done) = driver.poll(Cq::default()).map_err(|error| error.to_string())? {
            let is_send = done.kind == CompletionKind::SendQueue;
            if done.status != Status::Success || (!is_send && done.length != self.setup.size) {
                return Err(format!(
                    "QP {:#08x}: a message ended with {} and {} bytes",
                    done.qpn, done.status, done.length
                ));
            }
            self.completed_at = cycle;
            if !is_send {
                self.senders[1 - side].unreceived -= 1;
                continue;
            }
            let (sender, qp, count) = (&mut self.senders[side], done.qpn - FIRST_QPN, done.id as u32);
            let load = &mut sender.loads[qp as usize];
            if *load + self.batch > self.depths.0 && *load - count + self.batch <= self.depths.0 {
                sender.open.push(qp);
            }
            (*load, sender.in_flight) = (*load - count, sender.in_flight - count);
        }
        Ok(())
    }

    /// Posts one batch for each side at most, and says whether it did.
    pub fn step(&mut self, nodes: &mut [Box<dyn Node>; 2], cycle: u64) -> Result<bool, String> {
        let mut has_posted = false;
        for side in 0..2 {
            if nodes[side].may_have_completed() {
                self.poll(side, nodes[side].driver(), cycle)?;
            }
            let sender = &self.senders[side];
            let has_room = sender.in_flight + self.batch <= self.depths.1 && !sender.open.is_empty();
            // A receive's slot is free only once its own completion has been polled.
            let has_receives = self.setup.service != Service::Rc
                || sender.unreceived <= u64::from(sender.in_flight + self.depths.0 - self.batch);
            if sender.to_post > 0 && has_room && has_receives {
                self.post(side, nodes).map_err(|error| error.to_string())?;
                has_posted = true;
            }
        }
        Ok(has_posted)
    }

    /// A buffer at both ends of a side's messages.
    fn read(&self, nodes: &mut [Box<dyn Node>; 2], side: usize, va: u64, length: u32) -> [Vec<u8>; 2] {
        self.ends(side).map(|(host, region)| {
            let mut bytes = vec![0; length as usize];
            nodes[host].driver().read(region, va, &mut bytes).expect("every buffer lies in its region");
            bytes
        })
    }

    pub fn compare(&self, nodes: &mut [Box<dyn Node>; 2]) -> Result<(), String> {
        for (side, sender) in self.senders.iter().enumerate() {
            for va in (0..self.buffers.min(sender.posted)).map(|at| at * self.stride + u64::from(self.setup.offset)) {
                let [sent, arrived] = self.read(nodes, side, va, self.setup.size);
                if let Some(at) =
                    (sent != arrived).then(|| std::iter::zip(sent, arrived).position(|(a, b)| a != b)).flatten()
                {
                    return Err(format!("byte {at} of the buffer at {va:#x} did not arrive as it was sent"));
                }
            }
        }
        Ok(())
    }

    fn last_byte(&self) -> u64 {
        u64::from(self.setup.offset + self.setup.size - 1)
    }

    /// So that the arrival of the next WRITE shows. Says whether it will.
    pub fn spoil_last_byte(&self, nodes: &mut [Box<dyn Node>; 2]) -> bool {
        let shows = self.setup.op == Op::Write && (1..=self.setup.mtu).contains(&self.setup.size);
        shows && {
            let [sent, _] = self.read(nodes, 0, self.last_byte(), 1);
            nodes[1].driver().write(&self.regions[1][1], self.last_byte(), &[!sent[0]]).is_ok()
        }
    }

    pub fn last_byte_is_right(&self, nodes: &mut [Box<dyn Node>; 2]) -> bool {
        let [sent, arrived] = self.read(nodes, 0, self.last_byte(), 1);
        sent == arrived
    }
}

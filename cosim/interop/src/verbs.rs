//! The same verbs on either side of the cable.

use crate::Step;
use crate::bench::Bench;
use crate::network::mac_number;
use rand::RngExt;
use roce_harness::node::{Clocked, Node};
use roce_layout::{CompletionKind, Service, Status, WorkOpcode, WorkRequest};
use roce_nic::driver::{Access, AddressHandle, Cq, MemoryRegion, QpAttributes, RegionAttributes, Work};
use roce_wire::Psn;
use std::fmt;

pub(crate) const REGION_BYTES: u64 = 96 << 10;
/// As `ibv_ud_pingpong` has it.
pub(crate) const QKEY: u32 = 0x1111_1111;
const SLOTS: u32 = 64;
/// In the NIC's time, 16 quiet rounds. In the guest's, 67 ms; rxe never runs out of retries.
const TIMEOUTS: [u8; 2] = [10, 14];
/// 1.28 ms.
const RNR_TIMER: u8 = 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Nic,
    Linux,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Nic, Self::Linux];

    pub(crate) fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["the NIC", "Linux"][*self as usize])
    }
}

/// A completion, with only the fields that verbs defines for its status and queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Done {
    pub id: u64,
    /// Verbs' number, which the NIC uses too.
    pub status: u8,
    pub received: Option<Received>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Received {
    pub is_write: bool,
    pub length: u32,
    pub immediate: Option<u32>,
    pub invalidated: Option<u32>,
    pub source_qp: Option<u32>,
}

/// A QP and its region.
#[derive(Clone, Copy, Default)]
pub(crate) struct End {
    pub qpn: u32,
    pub psn: u32,
    pub va: u64,
    pub key: u32,
}

pub(crate) struct Verbs {
    pub ends: [End; 2],
    pub region: MemoryRegion,
    pub attributes: QpAttributes,
    cq: Cq,
}

impl Verbs {
    /// Readies the NIC's end, all but its QP.
    pub fn new(bench: &mut Bench) -> Step<Self> {
        let (case, rng) = (bench.case, &mut bench.rng);
        let mut ends = [(); 2].map(|()| End {
            qpn: rng.random_range(2..0xffff) | rng.random_range(0..0xff) << 16,
            psn: case.first_psn.unwrap_or_else(|| rng.random_range(0..1 << 24)),
            va: rng.random_range(1 << 37..1 << 42) * 8,
            key: 0,
        });
        // Slot 1 of the QP table is the connection manager's.
        ends[0].qpn |= 2;
        let driver = bench.node.driver();
        let region = driver.register_region(RegionAttributes {
            va: ends[0].va,
            length: REGION_BYTES,
            access: Access::ALL,
            ..Default::default()
        })?;
        let cq = driver.create_cq(2 * SLOTS)?;
        ends[0].key = region.key;
        let attributes = QpAttributes {
            qpn: ends[0].qpn,
            service: case.service,
            qkey: QKEY,
            peer_mac: mac_number(Side::Linux),
            peer_ip: case.network.gid(Side::Linux).to_bits(),
            send_psn: Psn::wrapping(ends[0].psn),
            mtu: case.mtu,
            send_slots: SLOTS,
            receive_slots: SLOTS,
            send_cq: cq,
            receive_cq: cq,
            timeout: if case.loses { TIMEOUTS[0] } else { 0 },
            rnr_retry: case.rnr_retry,
            min_rnr_timer: RNR_TIMER,
            ..QpAttributes::default()
        };
        Ok(Self { ends, region, attributes, cq })
    }

    /// Once Linux's end is known.
    pub fn create_qp(&mut self, bench: &mut Bench) -> Step {
        let End { qpn: peer_qpn, psn, .. } = self.ends[Side::Linux as usize];
        bench.node.driver().create_qp(&QpAttributes {
            peer_qpn,
            expected_psn: Psn::wrapping(psn),
            ..self.attributes
        })?;
        Ok(bench.node.run_commands(100_000)?)
    }

    /// Both ends, with `verbs_shell` as Linux's.
    pub fn connect(bench: &mut Bench) -> Step<Self> {
        let (mut verbs, case) = (Self::new(bench)?, bench.case);
        let [nic, linux] = &mut verbs.ends;
        let kind = 2 + [Service::Rc, Service::Uc, Service::Ud].iter().take_while(|&&it| it != case.service).count();
        if let [qpn, key] = bench.numbers(&format!("open {kind} {} {REGION_BYTES}", linux.va))?[..] {
            (linux.qpn, linux.key) = (qpn as u32, key as u32);
        }
        let (gid, timeout) = (case.network.gid(Side::Nic), if case.loses { TIMEOUTS[1] } else { 0 });
        let (index, class) = (bench.gid_index, verbs.attributes.traffic_class);
        bench.ask(&format!(
            "connect {} {} {} {gid} {index} {class} {} {QKEY} {timeout} {} {RNR_TIMER}",
            linux.psn, nic.psn, nic.qpn, case.mtu, case.rnr_retry
        ))?;
        verbs.create_qp(bench).map(|()| verbs)
    }

    pub fn store(&self, bench: &mut Bench, side: Side, bytes: &[u8]) -> Step {
        match side {
            Side::Nic => Ok(bench.node.driver().write(&self.region, self.region.va, bytes)?),
            Side::Linux => bench.ask(&format!("store {}", hex::encode(bytes))).map(drop),
        }
    }

    pub fn load(&self, bench: &mut Bench, side: Side) -> Step<Vec<u8>> {
        if side == Side::Linux {
            return bench.bytes("load");
        }
        let mut bytes = vec![0; REGION_BYTES as usize];
        bench.node.driver().read(&self.region, self.region.va, &mut bytes)?;
        Ok(bytes)
    }

    /// A key that a SEND may invalidate.
    pub fn perishable_key(&self, bench: &mut Bench, side: Side) -> Step<u32> {
        let region =
            RegionAttributes { va: self.region.va, length: REGION_BYTES, access: Access::ALL, ..Default::default() };
        Ok(match side {
            Side::Nic => bench.node.driver().register_region(region)?.key,
            Side::Linux => bench.numbers("window")?.first().map_or(0, |&key| key as u32),
        })
    }

    /// A work request on `length` bytes of a side's region, from `offset` on.
    pub fn work(&self, side: Side, id: u64, opcode: WorkOpcode, offset: u64, length: u32) -> Work {
        let End { va, key: lkey, .. } = self.ends[side as usize];
        Work {
            id,
            request: WorkRequest {
                opcode: opcode as u8,
                signalled: true,
                local_va: va + offset,
                lkey,
                length,
                ..Default::default()
            },
        }
    }

    pub fn post_receive(&self, bench: &mut Bench, side: Side, id: u64, offset: u64, length: u32) -> Step {
        let work = self.work(side, id, WorkOpcode::Send, offset, length);
        match side {
            Side::Nic => bench.node.driver().post_receive(self.ends[0].qpn, &[work])?,
            Side::Linux => drop(bench.ask(&format!("recv {id} {} {length}", work.request.local_va))?),
        }
        bench.pump()
    }

    pub fn post(&self, bench: &mut Bench, side: Side, batch: &[Work]) -> Step {
        let mut batch = batch.to_vec();
        if side == Side::Nic {
            let handle = AddressHandle { mac: self.attributes.peer_mac, ip: self.attributes.peer_ip, gid_index: 0 };
            batch
                .iter_mut()
                .filter(|_| bench.case.service == Service::Ud)
                .for_each(|work| handle.fill(&mut work.request, self.ends[1].qpn, QKEY));
            return Ok(bench.node.driver().post_send(self.ends[0].qpn, &batch)?);
        }
        let words = batch.iter().map(|Work { id, request: it }| {
            use WorkOpcode::*;
            let opcodes = [
                (Write, 0),
                (WriteImmediate, 1),
                (Send, 2),
                (SendImmediate, 3),
                (Read, 4),
                (CompareSwap, 5),
                (FetchAdd, 6),
                (SendInvalidate, 9),
            ];
            let opcode = opcodes.iter().find(|(ours, _)| *ours as u8 == it.opcode).expect("a case posts no other").1;
            let [first, swap] = if it.opcode == CompareSwap as u8 { [it.compare, it.operand] } else { [it.operand, 0] };
            format!(
                " {id} {opcode} {} {} {} {} {} {first} {swap}",
                it.local_va, it.length, it.remote_va, it.rkey, it.immediate
            )
        });
        bench.ask(&format!("post{}", String::from_iter(words))).map(drop)
    }

    pub fn poll(&self, bench: &mut Bench, side: Side) -> Step<Vec<Done>> {
        const RECEIVE: u64 = 128;
        const WITH_IMMEDIATE: u64 = 2;
        // rxe reports the kernel's bit, and libibverbs defines another.
        const WITH_INVALIDATE: u64 = 4 | 8;
        let is_datagram = bench.case.service == Service::Ud;
        let mut all = Vec::new();
        while let Some(it) = (side == Side::Nic)
            .then(|| bench.node.driver().poll(self.cq))
            .transpose()
            .map_err(|error| bench.failure(error.to_string()))?
            .flatten()
        {
            let (is_write, source_qp) = (it.kind == CompletionKind::ReceiveWrite, is_datagram.then_some(it.source_qp));
            let received = Received {
                is_write,
                length: it.length,
                immediate: it.immediate,
                invalidated: it.invalidated,
                source_qp,
            };
            let received = (it.kind != CompletionKind::SendQueue && it.status == Status::Success).then_some(received);
            all.push(Done { id: it.id, status: it.status as u8, received });
        }
        let numbers = if side == Side::Linux { bench.numbers("poll")? } else { Vec::new() };
        for &[id, status, opcode, length, flags, word, source_qp] in numbers.as_chunks().0 {
            let [immediate, invalidated] =
                [WITH_IMMEDIATE, WITH_INVALIDATE].map(|flag| (flags & flag != 0).then_some(word as u32));
            let received = Received {
                is_write: opcode > RECEIVE,
                length: length as u32,
                immediate,
                invalidated,
                source_qp: is_datagram.then_some(source_qp as u32),
            };
            all.push(Done {
                id,
                status: status as u8,
                received: (opcode >= RECEIVE && status == 0).then_some(received),
            });
        }
        Ok(all)
    }

    /// Exactly these completions must come, each queue's in this order.
    pub fn expect(&self, bench: &mut Bench, side: Side, expected: &[Done]) -> Step {
        let mut seen = Vec::new();
        bench.wait_until(&format!("completions on {side}: {expected:?}"), |bench| {
            seen.extend(self.poll(bench, side)?);
            Ok(seen.len() >= expected.len() || seen.iter().any(|done| !expected.contains(done)))
        })?;
        let by_queue = |list: &[Done]| list.iter().copied().partition::<Vec<_>, _>(|done| done.received.is_some());
        bench.require(by_queue(&seen) == by_queue(expected), || {
            format!("the completions on {side} differ\n  expected {expected:?}\n  seen     {seen:?}")
        })
    }
}

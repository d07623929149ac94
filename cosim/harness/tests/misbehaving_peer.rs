//! A peer whose frames carry a good ICRC but often the wrong opcode, PSN, length or key, on every service and amid state
//! changes, changed rights, unsound lists, failing memory and a completion queue that overflows. The RTL must follow the model through every refusal, and every work request must complete once, in order.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use roce_harness::node::{Clocked, Hardware, Node, NodeConfig, RtlNode};
use roce_harness::{Failure, Scenario};
use roce_layout::{CompletionKind, Event, QpConfig, QpState, Service, Sge, Status, WorkOpcode, WorkRequest};
use roce_nic::driver::{Access, MemoryRegion, QpAttributes, RegionAttributes, WideWork, Work};
use roce_verilator::{Design, Library, Toolchain};
use roce_wire::{Headers, Psn, Route, build_frame, opcode::*};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

const QPS: u32 = 48;
const POSTED: u64 = 6;
const MTU: u32 = 256;
const REGION: RegionAttributes = RegionAttributes { va: 0x7f00, length: 1024, pd: 0, access: Access::ALL, key: None };
const START: Psn = Psn::wrapping(0xff_fffc);

fn length(rng: &mut Random) -> u32 {
    *[0, 1, MTU - 1, MTU, MTU + 1, 2 * MTU, 700].choose(rng).unwrap()
}

/// A message's packets, given its First, Middle, Last and Only opcodes.
fn cut(opcodes: [u8; 4], headers: Headers, length: u32) -> impl Iterator<Item = (Headers, u32)> {
    let packets = length.div_ceil(MTU).max(1);
    (0..packets).map(move |at| {
        let opcode = opcodes[[[1, 2], [0, 3]][usize::from(at == 0)][usize::from(at + 1 == packets)]];
        (Headers { opcode, psn: headers.psn.advance(at), ..headers }, MTU.min(length - at * MTU))
    })
}

/// Often with a list or inline, and now and then with what follows it described wrongly.
fn widen(work: Work, rng: &mut Random) -> WideWork {
    let WorkRequest { local_va, lkey, length, opcode, .. } = work.request;
    let cut = rng.random_range(0..=length);
    let list = [(length - cut, cut), (0, 0), (0, length - cut)].map(|(at, length)| Sge {
        va: local_va + u64::from(at),
        lkey,
        length,
    });
    let mut wide = match rng.random_range(0..4) {
        0 if opcode <= WorkOpcode::Read as u8 => work.with_list(&list).unwrap(),
        1 if opcode < WorkOpcode::Read as u8 && length <= 64 => work.with_inline(&vec![9; length as usize]).unwrap(),
        _ => work.into(),
    };
    let request = &mut wide.work.request;
    match rng.random_range(0..100) {
        0 => request.sge_count = rng.random_range(0..16),
        1 => request.is_inline = true,
        _ => {}
    }
    wide
}

/// Posts work on one QP, and returns the right responses to it and some requests, as two streams.
fn plan(
    node: &mut RtlNode,
    qp: &QpAttributes,
    region: &MemoryRegion,
    rng: &mut Random,
) -> [VecDeque<(Headers, u32)>; 2] {
    let qpn = qp.qpn;
    let spare_key = node.driver().register_region(REGION).unwrap().key;
    let mut fast = node.driver().create_fast_region(0, 2).unwrap();
    let common = Headers { dest_qp: qpn, pkey: 0xffff, ack_request: true, syndrome: 0x1f, ..Headers::default() };
    let [mut responses, mut requests] = [VecDeque::new(), VecDeque::new()];
    let (mut sent, mut asked) = (START, START);
    for id in 0..POSTED {
        let choices = match qp.service {
            Service::Rc => WorkOpcode::ALL,
            _ if rng.random_bool(0.05) => WorkOpcode::ALL,
            _ => &[WorkOpcode::Send, WorkOpcode::SendImmediate],
        };
        let opcode = *choices.choose(rng).unwrap();
        let is_atomic = matches!(opcode, WorkOpcode::FetchAdd | WorkOpcode::CompareSwap);
        let bytes = if is_atomic { 8 } else { length(rng) };
        let buffer = WorkRequest { local_va: region.va, lkey: region.key, signalled: true, ..WorkRequest::default() };
        let request = WorkRequest { opcode: opcode as u8, length: bytes, fence: rng.random_bool(0.1), ..buffer };
        let request = match opcode {
            WorkOpcode::LocalInvalidate => WorkRequest { signalled: true, ..fast.invalidation() },
            WorkOpcode::FastRegister => {
                let request = node.driver().prepare_registration(&mut fast, region, region.va, bytes, Access::ALL);
                WorkRequest { signalled: true, ..request.unwrap() }
            }
            _ => request,
        };
        node.driver().post_send(qpn, &[widen(Work { id, request }, rng)]).unwrap();
        let lkey = region.key ^ u32::from(rng.random_bool(0.02));
        let receive = [widen(Work { id, request: WorkRequest { length: 600, lkey, ..buffer } }, rng)];
        match qp.srq {
            Some(srq) if id % 2 == 0 => node.driver().post_shared_receive(srq, &receive).unwrap(),
            Some(_) => {}
            None => node.driver().post_receive(qpn, &receive).unwrap(),
        }
        let is_local = matches!(opcode, WorkOpcode::LocalInvalidate | WorkOpcode::FastRegister);
        let next = sent.advance(if is_local { 0 } else { bytes.div_ceil(MTU).max(1) });
        if opcode == WorkOpcode::Read {
            let opcodes = [READ_RESPONSE_FIRST, READ_RESPONSE_MIDDLE, READ_RESPONSE_LAST, READ_RESPONSE_ONLY];
            responses.extend(cut(opcodes, Headers { psn: sent, ..common }, bytes));
        } else if !is_local {
            let opcode = if is_atomic { ATOMIC_ACKNOWLEDGE } else { ACKNOWLEDGE };
            responses.push_back((Headers { opcode, operand: rng.random(), psn: next.previous(), ..common }, 0));
        }
        sent = next;

        let kind = rng.random_range(0..[6, 2, 0, 1][qp.service as usize]);
        let bytes = if kind == 5 { 0 } else { length(rng).min(if qp.service == Service::Ud { MTU } else { u32::MAX }) };
        let headers = Headers { psn: asked, va: region.va, rkey: region.key, dma_length: bytes, ..common };
        let headers = Headers {
            operand: rng.random_range(0..3),
            compare: rng.random_range(0..3),
            immediate: spare_key,
            ..headers
        };
        let opcodes = match kind {
            0 => [SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY_IMMEDIATE],
            1 => [WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_ONLY_IMMEDIATE],
            2 => [SEND_FIRST, SEND_MIDDLE, SEND_LAST_INVALIDATE, SEND_ONLY_INVALIDATE],
            3 | 4 => [READ_REQUEST; 4],
            _ => [*[FETCH_ADD, COMPARE_SWAP].choose(rng).unwrap(); 4],
        };
        let payload = if opcodes[0] == READ_REQUEST { 0 } else { bytes };
        requests.extend(cut(opcodes.map(|opcode| opcode | (qp.service as u8) << 5), headers, payload));
        asked = asked.advance(bytes.div_ceil(MTU).max(1));
    }
    [responses, requests]
}

fn spoil((mut headers, mut bytes): (Headers, u32), rng: &mut Random) -> (Headers, u32) {
    let edge = *[1, u32::MAX, Psn::WINDOW, Psn::WINDOW - 1, 1 << 31].choose(rng).unwrap();
    match rng.random_range(0..8) {
        0 | 1 => headers.opcode = headers.opcode & SERVICE | rng.random_range(0..=SEND_ONLY_INVALIDATE),
        2 => headers.psn = headers.psn.advance(edge),
        3 => bytes = length(rng),
        4 => headers.dma_length = headers.dma_length.wrapping_add(edge),
        5 => headers.va = headers.va.wrapping_sub(u64::from(edge) << rng.random_range(0..100)),
        6 => headers.rkey ^= 1 << rng.random_range(0..32),
        _ => {
            (headers.opcode, headers.syndrome, bytes) =
                (ACKNOWLEDGE, *[0, 0x21, 0x22, 0x40, 0x60, 0x61, 0x62, 0x63, 0x64].choose(rng).unwrap(), 0)
        }
    }
    (headers, bytes)
}

/// Returns the statuses seen, and whether the small queue overflowed.
fn play(library: &Library, seed: u64) -> Result<(BTreeSet<u8>, bool), Box<Failure>> {
    let mut rng = Random::seed_from_u64(seed);
    let mut config =
        NodeConfig { faultless: false, ..NodeConfig::new(Hardware::of(library).unwrap(), &Scenario::default()) };
    config.settings.tick_cycles = 32;
    let mut node = RtlNode::new(library, &config, seed).unwrap();
    node.driver().create_cq(32 * QPS.next_power_of_two()).unwrap();
    // Nobody polls it.
    let small_cq = node.driver().create_cq(16).unwrap();
    let srq = node.driver().create_wide_srq(64, 4).unwrap();
    let regions = [(); 3].map(|()| node.driver().register_region(REGION).unwrap());
    // A region's first page has its first 256 bytes.
    node.driver().break_page(&regions[1], REGION.va).unwrap();
    node.driver().break_page(&regions[2], REGION.va + 256).unwrap();
    let mut streams = Vec::new();
    for qpn in 0..QPS {
        let qp = QpAttributes {
            qpn,
            service: [Service::Rc, Service::Rc, Service::Rc, Service::Uc, Service::Ud][qpn as usize % 5],
            srq: (qpn % 3 == 0).then_some(srq),
            receive_cq: if qpn % 6 == 1 { small_cq } else { Default::default() },
            mtu: MTU,
            max_send_sge: rng.random_range(3..=6),
            max_receive_sge: rng.random_range(3..=6),
            send_psn: START,
            expected_psn: START,
            timeout: 6,
            retry_count: 2,
            rnr_retry: qpn as u8 % 8,
            max_dest_rd_atomic: rng.random_range(1..8),
            ..Default::default()
        };
        node.driver().create_qp(&qp).unwrap();
        streams.extend(plan(
            &mut node,
            &qp,
            &regions[[1, 2, 2].get(rng.random_range(0..16)).copied().unwrap_or(0)],
            &mut rng,
        ));
    }
    node.run_commands(config.patience())?;

    let route = Route::default();
    let (mut completed, mut statuses) = (BTreeMap::new(), BTreeSet::new());
    let mut modified = BTreeSet::new();
    let start = node.cycle() + 4000;
    let has_finished = |completed: &BTreeMap<_, _>| (0..QPS).all(|qpn| completed.get(&(qpn, true)) == Some(&POSTED));
    while node.cycle() < start + 20_000 || !has_finished(&completed) {
        assert!(node.cycle() < 200_000, "seed {seed}: {completed:?}");
        node.step()?;
        node.take_sent();
        let chosen = rng.random_range(0..streams.len());
        // A burst from one stream puts packets of one QP back to back.
        for _ in 0..if node.cycle() > start && rng.random_bool(0.05) { rng.random_range(1..4) } else { 0 } {
            let Some(right) = streams[chosen].pop_front() else { break };
            let (headers, bytes) = if rng.random_bool(0.08) { spoil(right, &mut rng) } else { right };
            node.inject(build_frame(&route, &headers, &vec![seed as u8; bytes as usize]), false);
            if (headers, bytes) != right || rng.random_bool(0.1) {
                streams[chosen].push_front(right);
            } else if rng.random_bool(0.01) {
                streams[chosen].clear();
            }
        }
        if rng.random_bool(0.0005) {
            let (qpn, state) = (rng.random_range(0..QPS), *QpState::ALL.choose(&mut rng).unwrap());
            // Once for each QP, and never left in SQD, where it would not finish.
            if modified.insert(qpn) {
                node.driver().modify_qp(qpn, state).unwrap();
                node.driver().modify_qp(qpn, QpState::Rts).unwrap();
            }
        }
        if rng.random_bool(0.0005) {
            let (qpn, rights) = (rng.random_range(0..QPS), rng.random());
            let change = |qp: &mut QpConfig| [qp.remote_write, qp.remote_read, qp.remote_atomic] = rights;
            node.driver().reconfigure_qp(qpn, change).unwrap();
        }
        while let Some(done) = node.driver().poll(Default::default()).unwrap() {
            let count = completed.entry((done.qpn, done.kind == CompletionKind::SendQueue)).or_insert(0);
            let is_shared = done.kind != CompletionKind::SendQueue && done.qpn % 3 == 0;
            assert!(is_shared || done.id == *count, "seed {seed}: {done:?}");
            *count += 1;
            statuses.insert(done.status as u8);
        }
    }
    let mut events = std::iter::from_fn(|| node.driver().poll_event().unwrap());
    let overflowed = events.any(|(_, event)| event == Event::ReceiveCqErr);
    node.read_counters()?;
    node.run_until_idle(config.patience())?;
    node.finish()?;
    Ok((statuses, overflowed))
}

#[test]
fn the_rtl_follows_the_model_whatever_the_peer_sends() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rtl");
    let design = Design { root, top: "roce_nic".into(), params: BTreeMap::new(), waves: None };
    let library = Library::load(&Toolchain::find().unwrap().build(&design).unwrap()).unwrap();
    let (mut seen, mut overflows) = (BTreeSet::new(), 0);
    for seed in 0..100 {
        let (statuses, overflowed) = play(&library, seed)
            .unwrap_or_else(|failure| panic!("seed {seed}, {}: {}", failure.block, failure.message));
        seen.extend(statuses);
        overflows += u32::from(overflowed);
    }
    assert!(overflows > 0);
    assert_eq!(seen, Status::ALL.iter().map(|&status| status as u8).collect());
}

//! Multicast membership, and the SQE state.

use super::*;
use roce_wire::{MULTICAST_QPN, ipv4, multicast_mac};

const GROUP: u128 = ipv4(0xe181_0203);
/// It has the same bucket and the same MAC address.
const NEIGHBOUR: u128 = ipv4(0xe201_0203);
const NOBODY: [u32; 0] = [];

fn with_datagram_qps(qpns: &[u32]) -> Nic {
    let mut nic = Nic::new(QpState::Rts);
    for &qpn in qpns {
        nic.create(QpAttributes { qpn, service: Service::Ud, qkey: qpn / 10, ..QpAttributes::default() });
        let receives = nic.work(0..8, 100);
        nic.node.driver().post_receive(qpn, &receives).unwrap();
    }
    nic
}

fn to_group(group: u128) -> Route {
    Route { dest_mac: multicast_mac(group).unwrap(), dest_ip: group, ..Route::default() }
}

/// The QPs that get a datagram.
fn receivers(nic: &mut Nic, route: Route, dest_qp: u32, qkey: u32) -> Vec<u32> {
    nic.node.run_commands(SETTLE_CYCLES).unwrap();
    nic.arrive(&route, Headers { qkey, ..nic.packet(dest_qp, UD | SEND_ONLY, 0) });
    nic.run(SETTLE_CYCLES);
    let done = std::iter::from_fn(|| nic.node.driver().poll(nic.cq).unwrap());
    done.filter(|done| done.status == Success).map(|done| done.qpn).collect()
}

#[test]
fn each_member_checks_its_own_key_and_no_stranger_gets_a_copy() {
    let mut nic = with_datagram_qps(&[10, 11, 12, 20]);
    for (qpn, group) in [(10, GROUP), (11, NEIGHBOUR), (20, GROUP), (12, GROUP), (12, GROUP)] {
        nic.node.driver().attach(qpn, group).unwrap();
    }
    assert_eq!(receivers(&mut nic, to_group(GROUP), MULTICAST_QPN, 1), [10, 12]);
    assert_eq!(nic.counter("qkey_viol_cntr"), 1);
    assert_eq!(receivers(&mut nic, to_group(NEIGHBOUR), MULTICAST_QPN, 1), [11]);
    assert_eq!(receivers(&mut nic, to_group(GROUP + 16), MULTICAST_QPN, 1), NOBODY);
    assert_eq!(nic.counter("unknown_qp"), 1);

    let right = to_group(GROUP);
    assert_eq!(receivers(&mut nic, right, 10, 1), NOBODY);
    assert_eq!(receivers(&mut nic, Route { dest_mac: right.dest_mac ^ 1 << 23, ..right }, MULTICAST_QPN, 1), NOBODY);
    assert_eq!(receivers(&mut nic, Route { vlan: 5, ..right }, MULTICAST_QPN, 1), NOBODY);
    nic.arrive(&right, nic.packet(MULTICAST_QPN, WRITE_ONLY, 0));
    nic.run(SETTLE_CYCLES);
    assert_eq!((nic.counter("foreign_address"), nic.counter("multicast_rcv_packets")), (4, 3));
    nic.finish();
}

#[test]
fn a_qp_leaves_its_group_by_detaching_or_by_being_destroyed() {
    let mut nic = with_datagram_qps(&[10, 11, 12]);
    (10..13).for_each(|qpn| nic.node.driver().attach(qpn, GROUP).unwrap());
    nic.node.driver().detach(10, GROUP).unwrap();
    nic.modify(12, QpState::Reset);
    assert_eq!((nic.completions().len(), nic.events()), (8, vec![(12, Event::ResetDone)]));
    nic.create(QpAttributes { qpn: 12, service: Service::Ud, qkey: 1, ..QpAttributes::default() });
    assert_eq!(receivers(&mut nic, to_group(GROUP), MULTICAST_QPN, 1), [11]);
    assert_eq!(nic.counter("out_of_buffer"), 0);

    let driver = nic.node.driver();
    assert_eq!(driver.detach(10, GROUP), Err(DriverError::NotAttached { qpn: 10, group: GROUP }));
    assert_eq!(driver.attach(QP, GROUP), Err(DriverError::NotDatagram(QP)));
    assert_eq!(driver.attach(10, ipv4(1)), Err(DriverError::NotAGroup(ipv4(1))));
    assert_eq!((1..40).filter(|step| driver.attach(10, GROUP + 16 * step).is_ok()).count(), 31);
    nic.finish();
}

#[test]
fn membership_may_change_while_datagrams_arrive() {
    let mut nic = with_datagram_qps(&[10, 11, 12]);
    nic.node.driver().attach(11, GROUP).unwrap();
    nic.node.run_commands(SETTLE_CYCLES).unwrap();
    for round in 0..200 {
        let change = if round % 4 < 2 { Driver::attach } else { Driver::detach };
        change(nic.node.driver(), 10 + round % 2 * 2, GROUP).unwrap();
        nic.arrive(&to_group(GROUP), Headers { qkey: 1, ..nic.packet(MULTICAST_QPN, UD | SEND_ONLY, 0) });
        nic.run(u64::from(round % 23));
    }
    nic.run(SETTLE_CYCLES);
    assert_eq!((nic.completions().len(), nic.counter("unknown_qp")), (24, 0));
    nic.finish();
}

#[test]
fn after_a_send_error_a_datagram_qp_receives_and_can_send_again() {
    for has_bad_key in [true, false] {
        let mut nic = with_datagram_qps(&[10]);
        let (local_va, lkey) = (nic.region.va + 4096, nic.region.key);
        let good = WorkRequest { opcode: WorkOpcode::Send as u8, length: BYTES, local_va, lkey, ..Default::default() };
        nic.node.driver().break_page(&nic.region, local_va + 4096).unwrap();
        let bad = if has_bad_key {
            WorkRequest { lkey: !lkey, ..good }
        } else {
            WorkRequest { local_va: local_va + 4090, ..good }
        };
        nic.post(10, &[good, bad, good]);
        nic.post(10, &[good]);
        assert_eq!(nic.completions(), [(0, Success), (1, Status::LocProtErr), (2, WrFlushErr), (0, WrFlushErr)]);
        // A packet behind one that cannot be read is on its way already.
        assert_eq!(nic.sent().len(), if has_bad_key { 1 } else { 2 });
        assert_eq!(receivers(&mut nic, Route::default(), 10, 1), [10]);

        nic.modify(10, QpState::Rts);
        nic.post(10, &[good, good]);
        assert_eq!((nic.sent().len(), nic.completions()), (2, vec![(0, Success), (1, Success)]));
        nic.finish();
    }
}

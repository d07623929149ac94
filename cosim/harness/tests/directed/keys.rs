//! Registration, invalidation, deregistration and partitions.

use super::*;
use roce_layout::reg;
use roce_nic::driver::FastRegion;

const VA: u64 = 0xffff_0000_0000_0ff8;

/// The registration of 16 bytes that straddle two pages of the NIC's region, at `VA`.
fn registration(nic: &mut Nic, fast: &mut FastRegion, access: Access) -> WorkRequest {
    let request = nic.node.driver().prepare_registration(fast, &nic.region, nic.region.va + 0xff8, BYTES, access);
    WorkRequest { remote_va: VA, ..request.unwrap() }
}

fn with_fast_region(access: Access) -> (Nic, FastRegion) {
    let mut nic = Nic::new(QpState::Rts);
    let mut fast = nic.node.driver().create_fast_region(0, 2).unwrap();
    let request = registration(&mut nic, &mut fast, access);
    nic.post(QP, &[request]);
    assert_eq!((nic.completions(), nic.sent()), (vec![(0, Success)], vec![]));
    (nic, fast)
}

/// The syndrome that answers a WRITE.
fn write(nic: &mut Nic, psn: u32, rkey: u32, va: u64) -> Option<u8> {
    nic.inject(Headers { rkey, va, ..nic.packet(QP, WRITE_ONLY, psn) });
    nic.sent().pop().unwrap().1
}

fn assert_refused(mut nic: Nic, psn: u32, rkey: u32, va: u64) {
    assert_eq!(write(&mut nic, psn, rkey, va), Some(0x62));
    assert_eq!((nic.events(), nic.counter("resp_remote_access_errors")), (vec![(QP, Event::QpAccessErr)], 1));
    nic.finish();
}

#[test]
fn the_peer_uses_a_fast_key_until_it_is_invalidated() {
    let (mut nic, fast) = with_fast_region(Access::ALL);
    assert_eq!(write(&mut nic, 0, fast.key, VA), Some(ACK));
    let mut bytes = [0; 18];
    nic.node.driver().read(&nic.region, nic.region.va + 0xff7, &mut bytes).unwrap();
    assert_eq!(bytes, *[&[0][..], &[7; 16], &[0]].concat());

    nic.post(QP, &[fast.invalidation()]);
    assert_eq!(nic.completions(), [(0, Success)]);
    assert_refused(nic, 1, fast.key, VA);
}

#[test]
fn a_fast_key_has_the_rights_and_the_bounds_that_it_was_given() {
    let (nic, fast) = with_fast_region(Access { remote_write: false, ..Access::ALL });
    assert_refused(nic, 0, fast.key, VA);
    let (nic, fast) = with_fast_region(Access::ALL);
    assert_refused(nic, 0, fast.key, VA + 1);
}

#[test]
fn a_region_that_the_peer_invalidated_takes_a_new_key_and_forgets_the_old() {
    let (mut nic, mut fast) = with_fast_region(Access::ALL);
    let old = fast.key;
    nic.post_receives(QP, 5..6);
    nic.inject(Headers { immediate: old, ..nic.packet(QP, SEND_ONLY_INVALIDATE, 0) });
    assert_eq!(nic.node.driver().poll(nic.cq).unwrap().unwrap().invalidated, Some(old));

    // Invalidating it again is harmless.
    let requests = [fast.invalidation(), registration(&mut nic, &mut fast, Access::ALL)];
    nic.post(QP, &requests);
    assert_eq!(nic.completions(), [(0, Success), (1, Success)]);
    assert_eq!(write(&mut nic, 1, fast.key, VA), Some(ACK));
    assert_refused(nic, 2, old, VA);
}

#[test]
fn only_a_fast_region_of_the_qps_domain_changes_and_only_as_far_as_it_may() {
    for case in 0..6 {
        let (mut nic, valid) = with_fast_region(Access::ALL);
        let [mut free, mut foreign] = [0, 1].map(|pd| nic.node.driver().create_fast_region(pd, 2).unwrap());
        let request = match case {
            0 => registration(&mut nic, &mut valid.clone(), Access::ALL),
            1 => registration(&mut nic, &mut foreign, Access::ALL),
            2 => WorkRequest { length: 4096 + 9, ..registration(&mut nic, &mut free, Access::ALL) },
            3 => WorkRequest { rkey: valid.key ^ 1, ..valid.invalidation() },
            4 => WorkRequest { rkey: nic.region.key, ..valid.invalidation() },
            _ => foreign.invalidation(),
        };
        nic.post(QP, &[request, valid.invalidation()]);
        assert_eq!(nic.completions(), [(0, Status::LocQpOpErr), (1, WrFlushErr)], "case {case}");
        let keys = [valid.key, nic.region.key, free.key, foreign.key];
        assert_eq!(keys.map(|key| nic.node.driver().key_is_valid(key)), [true, true, false, false]);
        nic.finish();
    }
}

#[test]
fn an_invalidation_waits_for_the_work_that_may_need_its_key() {
    let (mut nic, fast) = with_fast_region(Access::default());
    nic.post(
        QP,
        &[WorkRequest { length: BYTES, lkey: fast.key, local_va: VA, ..WorkRequest::default() }, fast.invalidation()],
    );
    nic.inject(Headers { syndrome: 0x60, ..nic.packet(QP, ACKNOWLEDGE, 0) });
    assert_eq!((nic.sent(), nic.completions()), (vec![(0, None); 2], vec![]));
    nic.receive(QP, ACKNOWLEDGE, 0);
    assert_eq!(nic.completions(), [(0, Success), (1, Success)]);
    nic.finish();
}

#[test]
fn deregistration_waits_for_packets_that_a_pause_holds_back() {
    let mut nic = Nic::new(QpState::Rts);
    let pause = |quanta| roce_wire::build_pfc(0, std::array::from_fn(|priority| (priority == 3).then_some(quanta)));
    let long = nic.work(0..1, 1 << 20);
    nic.node.driver().post_send(QP, &long).unwrap();
    while nic.node.sending_since().is_none() {
        nic.run(1);
    }
    nic.node.inject(pause(0xffff), false);
    nic.node.driver().deregister(nic.region.key).unwrap();
    nic.run(SETTLE_CYCLES);
    assert_eq!(nic.node.read_register(reg::TABLES_CHANGING).unwrap(), 1);

    nic.node.inject(pause(0), false);
    nic.run(SETTLE_CYCLES);
    assert_eq!(nic.node.read_register(reg::TABLES_CHANGING).unwrap(), 0);
    assert!((16..=48).contains(&nic.sent().len()), "only the segments that were queued leave");
    assert_eq!(nic.completions(), [(0, Status::LocProtErr)]);
    nic.node.driver().release(nic.region.key).unwrap();
    assert_eq!(nic.node.driver().deregister(nic.region.key), Err(DriverError::NoSuchRegion(nic.region.key)));
    nic.finish();
}

#[test]
fn deregistration_waits_for_work_whose_key_was_checked_before() {
    let mut nic = Nic::new(QpState::Rts);
    // Most of these wait for the transmit queue with their keys checked.
    let work = nic.work(0..16, 16 << 10);
    nic.node.driver().post_send(QP, &work).unwrap();
    while nic.node.sending_since().is_none() {
        nic.run(1);
    }
    nic.node.driver().deregister(nic.region.key).unwrap();
    nic.run(50);
    while nic.node.read_register(reg::TABLES_CHANGING).unwrap() == 1 {}
    // From here on, the harness refuses a read of its pages.
    nic.node.driver().release(nic.region.key).unwrap();
    nic.run(2 * SETTLE_CYCLES);
    assert_eq!(nic.sent().len(), 16 * (16 << 10) / QpAttributes::default().mtu as usize);
    nic.receive(QP, ACKNOWLEDGE, 16 * (16 << 10) / QpAttributes::default().mtu - 1);
    assert_eq!(nic.completions(), Vec::from_iter((0..16).map(|id| (id, Success))));
    nic.finish();
}

#[test]
fn each_of_65536_regions_takes_its_own_write() {
    let mut nic = Nic::new(QpState::Rts);
    let attributes =
        |at: u64| RegionAttributes { va: at << 32, length: BYTES.into(), access: Access::ALL, ..Default::default() };
    let mut regions = Vec::from_iter((1..1 << 16).map(|at| nic.node.driver().register_region(attributes(at)).unwrap()));
    regions.push(nic.region);
    nic.run(SETTLE_CYCLES);
    for (psn, region) in (0..).zip(&regions) {
        nic.arrive(&Route::default(), Headers { rkey: region.key, va: region.va, ..nic.packet(QP, WRITE_ONLY, psn) });
        nic.run(4);
    }
    nic.run(SETTLE_CYCLES);
    assert_eq!(nic.sent().last(), Some(&(0xffff, Some(ACK))));
    for region in regions {
        let mut bytes = [0; BYTES as usize];
        nic.node.driver().read(&region, region.va, &mut bytes).unwrap();
        assert_eq!(bytes, [7; BYTES as usize]);
    }
    nic.finish();
}

#[test]
fn two_limited_members_of_a_partition_cannot_talk() {
    let cases = [(0x8012, 0x8012, true), (0x8012, 0x12, true), (0x12, 0x8012, true), (0x12, 0x12, false)];
    for (ours, theirs, talk) in cases.into_iter().chain([(0x8012, 0x8013, false), (0x8000, 0x8000, false)]) {
        let mut nic = Nic::new(QpState::Rts);
        nic.create(QpAttributes { qpn: OTHER, pkey: ours, ..QpAttributes::default() });
        nic.inject(Headers { pkey: theirs, ..nic.packet(OTHER, WRITE_ONLY, 0) });
        assert_eq!(
            (nic.sent().len(), nic.counter("bad_pkey_cntr")),
            (talk.into(), (!talk).into()),
            "{ours:#x} {theirs:#x}"
        );
        nic.finish();
    }
}

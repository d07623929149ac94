//! QP states, asynchronous events, completion queue overflow and interrupts.

use super::*;

#[test]
fn init_drops_packets_and_rtr_reports_the_first_that_it_serves() {
    let mut nic = Nic::new(QpState::Init);
    nic.post_receives(QP, 0..2);
    nic.receive(QP, SEND_ONLY, 0);
    assert_eq!((nic.sent(), nic.completions(), nic.events()), (vec![], vec![], vec![]));
    assert_eq!(nic.counter("qp_not_ready"), 1);

    nic.modify(QP, QpState::Rtr);
    nic.inject(Headers { pkey: 0x8001, ..nic.packet(QP, SEND_ONLY, 0) });
    assert_eq!(nic.events(), []);
    nic.receive(QP, SEND_ONLY, 0);
    assert_eq!(nic.events(), [(QP, Event::CommEst)]);
    nic.receive(QP, SEND_ONLY, 1);
    assert_eq!(nic.sent(), [(0, Some(ACK)), (1, Some(ACK))]);
    assert_eq!(nic.completions(), [(0, Success), (1, Success)]);
    nic.finish();
}

#[test]
fn sqd_finishes_started_work_and_holds_the_rest() {
    let mut nic = Nic::new(QpState::Rts);
    let long = nic.work(0..2, 64 << 10);
    nic.node.driver().post_send(QP, &long).unwrap();
    assert!((0..SETTLE_CYCLES).any(|_| {
        nic.run(1);
        nic.node.sending_since().is_some()
    }));
    nic.modify(QP, QpState::Sqd);
    nic.post_writes(2..3, BYTES);
    assert_eq!(nic.sent(), Vec::from_iter((0..64).map(|psn| (psn, None))));
    assert_eq!(nic.events(), []);

    nic.receive(QP, ACKNOWLEDGE, 63);
    assert_eq!((nic.completions(), nic.events()), (vec![(0, Success)], vec![(QP, Event::SqDrained)]));
    nic.receive(QP, WRITE_ONLY, 0);
    assert_eq!(nic.sent(), [(0, Some(ACK))]);

    nic.modify(QP, QpState::Rts);
    assert_eq!(nic.sent(), Vec::from_iter((64..129).map(|psn| (psn, None))));
    nic.receive(QP, ACKNOWLEDGE, 128);
    assert_eq!(nic.completions(), [(1, Success), (2, Success)]);
    nic.finish();
}

#[test]
fn illegal_steps_are_ignored() {
    use QpState::*;
    let mut nic = Nic::new(Init);
    [Rts, Sqd].into_iter().for_each(|state| nic.modify(QP, state));
    nic.receive(QP, WRITE_ONLY, 0);
    assert_eq!(nic.sent(), []);

    [Rtr, Sqd, Init, Rts].into_iter().for_each(|state| nic.modify(QP, state));
    for psn in 0..2 {
        nic.receive(QP, WRITE_ONLY, psn);
        nic.post_writes(0..1, BYTES);
        nic.receive(QP, ACKNOWLEDGE, psn);
        assert_eq!((nic.sent(), nic.completions()), (vec![(psn, Some(ACK)), (psn, None)], vec![(0, Success)]));
        // Any of these would set a PSN back.
        [Init, Rtr, Rts].into_iter().for_each(|state| nic.modify(QP, state));
    }

    [Error, Init, Rtr, Rts, Sqd].into_iter().for_each(|state| nic.modify(QP, state));
    nic.post_writes(0..1, BYTES);
    assert_eq!(nic.completions(), [(0, WrFlushErr)]);
    nic.finish();
}

#[test]
fn a_forced_error_flushes_each_queue_in_order() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_writes(0..4, BYTES);
    nic.post_receives(QP, 10..13);
    nic.receive(QP, ACKNOWLEDGE, 0);
    assert_eq!((nic.sent().len(), nic.completions()), (4, vec![(0, Success)]));

    nic.modify(QP, QpState::Error);
    nic.post_writes(4..5, BYTES);
    nic.post_receives(QP, 13..14);
    nic.receive(QP, SEND_ONLY, 0);
    let mut flushed = nic.completions();
    flushed.sort_by_key(|&(id, _)| id >= 10);
    assert_eq!(flushed, [1, 2, 3, 4, 10, 11, 12, 13].map(|id| (id, WrFlushErr)));
    nic.finish();
}

#[test]
fn a_refusal_raises_an_event_only_if_no_receive_shows_it() {
    // The packets, whether their key is wrong, the NAK, the receive's status and the event.
    let cases: [(&[u8], _, _, _, _); 4] = [
        (&[WRITE_LAST], false, 0x61, WrFlushErr, Some(Event::QpReqErr)),
        (&[WRITE_ONLY], true, 0x62, WrFlushErr, Some(Event::QpAccessErr)),
        (&[WRITE_ONLY_IMMEDIATE], true, 0x62, Status::LocAccessErr, None),
        (&[SEND_FIRST, WRITE_ONLY], false, 0x61, Status::RemInvReqErr, None),
    ];
    for (opcodes, has_wrong_key, nak, status, event) in cases {
        let mut nic = Nic::new(QpState::Rts);
        let receive = nic.work(0..1, 4096);
        nic.node.driver().post_receive(QP, &receive).unwrap();
        nic.run(SETTLE_CYCLES);
        for (psn, &opcode) in (0..).zip(opcodes) {
            let mut headers = nic.packet(QP, opcode, psn);
            headers.rkey ^= u32::from(has_wrong_key);
            let length = if opcode == SEND_FIRST { 1024 } else { BYTES as usize };
            nic.node.inject(build_frame(&Route::default(), &headers, &vec![7; length]), false);
        }
        nic.run(SETTLE_CYCLES);
        assert_eq!(nic.sent().last(), Some(&(opcodes.len() as u32 - 1, Some(nak))), "{opcodes:?}");
        assert_eq!(nic.completions(), [(0, status)], "{opcodes:?}");
        assert_eq!(nic.events(), Vec::from_iter(event.map(|event| (QP, event))), "{opcodes:?}");
        nic.finish();
    }
}

#[test]
fn a_failed_qp_leaves_its_shared_queue_to_the_others() {
    let mut nic = Nic::new(QpState::Rts);
    let (srq, receives) = (nic.node.driver().create_srq(16).unwrap(), nic.work(0..2, BYTES));
    nic.node.driver().post_shared_receive(srq, &receives).unwrap();
    [8, 9].into_iter().for_each(|qpn| nic.create(QpAttributes { qpn, srq: Some(srq), ..QpAttributes::default() }));
    nic.receive(8, SEND_ONLY, 0);
    nic.modify(8, QpState::Error);
    assert_eq!((nic.completions(), nic.events()), (vec![(0, Success)], vec![(8, Event::LastWqeReached)]));
    nic.modify(8, QpState::Error);
    nic.receive(9, SEND_ONLY, 0);
    assert_eq!((nic.sent().len(), nic.completions()), (2, vec![(1, Success)]));
    nic.finish();
}

#[test]
fn a_qp_destroyed_while_busy_starts_again_at_its_new_psns() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_receives(QP, 10..11);
    nic.inject(Headers { dma_length: 1 << 20, ..nic.packet(QP, READ_REQUEST, 0) });
    nic.post_writes(0..2, 1 << 20);
    nic.modify(QP, QpState::Reset);
    assert!((1..1024).contains(&nic.sent().len()));
    let mut flushed = nic.completions();
    flushed.sort_by_key(|&(id, _)| id >= 10);
    assert_eq!(flushed, [0, 1, 10].map(|id| (id, WrFlushErr)));
    assert_eq!(nic.events(), [(QP, Event::ResetDone)]);

    let (send_psn, expected_psn) = (Psn::wrapping(0xabcdef), Psn::wrapping(0x123456));
    nic.create(QpAttributes { qpn: QP, send_psn, expected_psn, ..QpAttributes::default() });
    nic.post_writes(2..3, BYTES);
    nic.receive(QP, WRITE_ONLY, 0x123456);
    nic.receive(QP, ACKNOWLEDGE, 0xabcdef);
    assert_eq!(nic.sent(), [(0xabcdef, None), (0x123456, Some(ACK))]);
    assert_eq!(nic.completions(), [(2, Success)]);
    nic.finish();
}

#[test]
fn rights_change_on_a_busy_qp_that_keeps_its_place() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_writes(0..2, BYTES);
    nic.receive(QP, WRITE_ONLY, 0);
    nic.node.driver().reconfigure_qp(QP, |config| config.remote_write = false).unwrap();
    nic.post_writes(2..3, BYTES);
    nic.receive(QP, ACKNOWLEDGE, 1);
    nic.receive(QP, WRITE_ONLY, 1);
    assert_eq!(nic.sent(), [(0, None), (1, None), (0, Some(ACK)), (2, None), (1, Some(0x61))]);
    assert_eq!(nic.completions(), [(0, Success), (1, Success), (2, WrFlushErr)]);
    assert_eq!(nic.events(), [(QP, Event::QpReqErr)]);
    nic.finish();
}

#[test]
fn an_overflow_fails_its_qp_and_no_other() {
    for event in [Event::SendCqErr, Event::ReceiveCqErr] {
        let mut nic = Nic::new(QpState::Rts);
        let (small, work) = (nic.node.driver().create_cq(16).unwrap(), nic.work(0..18, BYTES));
        let rings = QpAttributes { send_slots: 32, receive_slots: 32, ..QpAttributes::default() };
        nic.create(QpAttributes { qpn: OTHER, send_cq: small, receive_cq: small, ..rings });
        let post = if event == Event::SendCqErr { Driver::post_send } else { Driver::post_receive };
        post(nic.node.driver(), OTHER, &work).unwrap();
        nic.run(SETTLE_CYCLES);
        for psn in 0..17 {
            assert_eq!(nic.events(), []);
            nic.receive(OTHER, if event == Event::SendCqErr { ACKNOWLEDGE } else { SEND_ONLY }, psn);
        }
        assert_eq!(nic.events(), [(OTHER, Event::QpFatal), (OTHER, event)]);
        assert_eq!(nic.completions_of(small), Vec::from_iter((0..16).map(|id| (id, Success))));

        nic.sent();
        nic.receive(OTHER, SEND_ONLY, 17);
        nic.post_receives(QP, 0..1);
        nic.receive(QP, SEND_ONLY, 0);
        assert_eq!((nic.sent(), nic.completions()), (vec![(0, Some(ACK))], vec![(0, Success)]));
        assert_eq!(nic.completions_of(small), []);
        nic.finish();
    }
}

#[test]
fn arming_a_queue_that_holds_a_completion_interrupts_at_once() {
    for (solicited_only, solicited) in [(false, false), (true, false), (true, true)] {
        let mut nic = Nic::new(QpState::Rts);
        nic.post_receives(QP, 0..1);
        nic.inject(Headers { solicited, ..nic.packet(QP, SEND_ONLY, 0) });
        nic.arm(solicited_only);
        assert_eq!(nic.take_interrupt(), (solicited || !solicited_only).then_some(nic.cq));
        assert_eq!((nic.sent().len(), nic.completions()), (1, vec![(0, Success)]));
        nic.arm(false);
        assert_eq!(nic.take_interrupt(), None);
        nic.finish();
    }
}

#[test]
fn arming_gives_one_interrupt_at_the_next_completion_of_its_kind() {
    let mut nic = Nic::new(QpState::Rts);
    nic.post_receives(QP, 0..7);
    // How to arm, whether the SEND is solicited, and whether it interrupts.
    let steps = [
        (None, true, false),
        (Some(false), false, true),
        (None, true, false),
        (Some(true), false, false),
        (None, true, true),
        (None, true, false),
    ];
    for (psn, (solicited_only, solicited, interrupts)) in (0..).zip(steps) {
        solicited_only.into_iter().for_each(|solicited_only| nic.arm(solicited_only));
        assert_eq!(nic.take_interrupt(), None);
        nic.inject(Headers { solicited, ..nic.packet(QP, SEND_ONLY, psn) });
        assert_eq!(nic.take_interrupt(), interrupts.then_some(nic.cq), "SEND {psn}");
        assert_eq!(nic.node.driver().poll(nic.cq).unwrap().unwrap().solicited, solicited);
    }
    nic.arm(true);
    nic.modify(QP, QpState::Error);
    assert_eq!(nic.take_interrupt(), Some(nic.cq));
    assert_eq!((nic.sent().len(), nic.completions()), (6, vec![(6, WrFlushErr)]));
    nic.finish();
}

#[test]
fn a_bad_length_a_misaligned_atomic_and_a_read_too_many_raise_an_access_error() {
    // The opcode, the offset of its address, its length, and how often it is sent.
    for (opcode, offset, dma_length, count) in [(WRITE_ONLY, 0, 17, 1), (FETCH_ADD, 4, 0, 1), (READ_REQUEST, 0, 1, 2)] {
        let mut nic = Nic::new(QpState::Rts);
        nic.create(QpAttributes { qpn: OTHER, max_dest_rd_atomic: 1, ..QpAttributes::default() });
        for psn in 0..count {
            let headers = Headers { va: nic.region.va + offset, dma_length, ..nic.packet(OTHER, opcode, psn) };
            nic.arrive(&Route::default(), headers);
        }
        nic.run(SETTLE_CYCLES);
        assert_eq!(nic.sent().last(), Some(&(count - 1, Some(0x61))));
        assert_eq!(nic.events(), [(OTHER, Event::QpAccessErr)]);
        nic.finish();
    }
}

#[test]
fn no_send_is_taken_before_rts() {
    let mut nic = Nic::new(QpState::Rtr);
    assert_eq!(nic.node.driver().post_send(QP, &[Work::default()]), Err(DriverError::NotSending(QP)));
    nic.finish();
}

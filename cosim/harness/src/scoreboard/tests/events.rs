use super::*;

#[test]
fn an_event_without_cause_is_blamed() {
    for &event in Event::ALL {
        assert_blames(Fixture::new().write().scoreboard.event(0, QPNS[0], event), "without cause");
    }
    assert_blames(Fixture::new().scoreboard.event(0, QPNS[1], Event::CommEst), "which it lacks");
}

#[test]
fn a_refusal_must_raise_its_own_event_once() {
    let mut fixture = refused_write();
    fixture.fail(0, 0, Status::RemAccessErr).unwrap();
    assert_blames(fixture.scoreboard.finish_events(), "never raised");
    assert_blames(fixture.scoreboard.event(1, QPNS[1], Event::QpReqErr), "without cause");
    fixture.scoreboard.event(1, QPNS[1], Event::QpAccessErr).unwrap();
    fixture.scoreboard.finish_events().unwrap();
    assert_blames(fixture.scoreboard.event(1, QPNS[1], Event::QpAccessErr), "without cause");
}

#[test]
fn a_reset_is_awaited_and_must_flush_first() {
    let mut fixture = Fixture::new().write();
    fixture.scoreboard.await_event(0, Event::ResetDone);
    assert!(fixture.scoreboard.awaited().starts_with("RESET_DONE of a's QP"));
    assert_blames(fixture.scoreboard.restart(0, &mut fixture.drivers.each_mut()), "was not flushed");
    fixture.fail(0, 0, Status::WrFlushErr).unwrap();
    assert!(fixture.scoreboard.is_busy());
    fixture.scoreboard.event(0, QPNS[0], Event::ResetDone).unwrap();
    fixture.scoreboard.restart(0, &mut fixture.drivers.each_mut()).unwrap();
    assert!(!fixture.scoreboard.is_busy());
}

#[test]
fn a_receive_must_show_that_it_was_solicited() {
    let mut fixture = Fixture::new().post(WorkOpcode::Send, |message| message.solicited = true).place(0);
    assert_blames(fixture.succeed(1, 0), "its solicited flag is false");
}

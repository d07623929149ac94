use super::*;
use crate::observer::SideObserver;

const JUMBO: [u8; 9216] = [7; 9216];

impl Checker {
    fn play_side_sent(&mut self, frame: &[u8]) -> Verdict {
        self.trace(&events(&[TraceEvent::TxSide]), &HostMemory::default())?;
        self.frame_sent(frame)
    }
}

#[test]
fn a_received_frame_that_is_late_changed_surplus_or_left_over_fails() {
    let holding = || {
        let mut checker = enabled();
        checker.play_frame(&[0; 60], &[]).unwrap();
        checker.idle_for(16).unwrap();
        checker
    };
    assert_fails(holding().idle_for(1), Block::Wire, "awaited received frame 1 on the side port");
    assert_fails(holding().side_frame_delivered(&[1; 60]), Block::Wire, "differs in byte 0");
    assert_fails(holding().side_frame_delivered(&[0; 61]), Block::Wire, "differs in its length");
    assert_fails(holding().finish(), Block::Wire, "received frame 1 on the side port");
    assert_fails(enabled().side_beat_shown(false), Block::Wire, "no received frame accounts for");
}

#[test]
fn a_received_frame_is_dropped_only_when_it_does_not_fit() {
    let dropping = |bytes: usize| {
        let mut checker = enabled();
        checker.play_frame(&JUMBO, &[]).unwrap();
        checker.side_frame_parsed(2, vec![0; bytes], true).is_ok()
    };
    assert_eq!([16384 - 9216, 16384 - 9216 + 1].map(dropping), [false, true]);
}

#[test]
fn a_frame_to_send_that_is_refused_late_or_surplus_fails() {
    let mut checker = enabled();
    (0..16).for_each(|_| checker.side_beat_offered(false).unwrap());
    assert_fails(checker.side_beat_offered(false), Block::Wire, "awaited tready");

    checker.side_frame_given(&JUMBO);
    checker.idle_for(4200u64.div_ceil(64) + 96 + 9216 / 64).unwrap();
    assert_fails(checker.idle_for(1), Block::Wire, "awaited the end of side frame 1");
    assert_fails(enabled().play_side_sent(&JUMBO), Block::Wire, "holds none");
}

#[test]
fn a_side_frame_may_look_like_a_pause_or_like_roce() {
    let mut checker = enabled();
    for frame in [build_pfc(0, [Some(1); 8]), write_frame(64)] {
        checker.side_frame_given(&frame);
        checker.play_side_sent(&frame).unwrap();
    }
    checker.finish().unwrap();
    assert_eq!((checker.checked().wire, checker.checked().flow_control), (2, 0));
}

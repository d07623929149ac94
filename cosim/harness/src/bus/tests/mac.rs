use super::*;

/// Offers each beat until it is taken, at 50 bits a cycle. Gives the cycle in which each frame started.
fn transmit(beats: &[Option<Beat>]) -> Result<Vec<u64>, Box<Failure>> {
    let (mut tx, mut cycle, mut log) = (MacTx::new(Wire::new(50, BUS_BYTES)), 0, Log::default());
    for &offer in beats {
        let mut taken = false;
        while !taken {
            taken = tx.is_ready(cycle);
            tx.sample(cycle, offer, &mut log)?;
            cycle += 1;
        }
    }
    assert!(log.0.iter().cloned().eq(tx.sent.iter().map(|frame| Event::Sent(frame.bytes.clone()))));
    Ok(tx.sent.iter().map(|frame| frame.started).collect())
}

fn frame(full_beats: usize, last_keep: u128) -> Vec<Option<Beat>> {
    std::iter::repeat_n(beat(0, 0xff, false), full_beats).chain([beat(0, last_keep, true)]).map(Some).collect()
}

#[test]
fn frames_leave_at_the_link_rate_with_their_overhead() {
    assert_eq!(transmit(&frame(7, 0x0f).repeat(101)).unwrap()[100], 100 * (60 + 24) * 8 / 50);
}

#[test]
fn broken_stream_rules_fail() {
    assert_breaks(transmit(&[Some(beat(0, 0xff, false)), None]), Block::Wire, "tvalid fell in the middle");
    assert_breaks(transmit(&[Some(beat(0, 0x7f, false))]), Block::Wire, "tkeep is 0x7f");
    assert_breaks(transmit(&frame(8, 0x05)), Block::Wire, "tkeep is 0x5");
    assert_breaks(transmit(&frame(8, 0)), Block::Wire, "tkeep is 0x0");
    assert_breaks(transmit(&frame(7, 0x07)), Block::Wire, "shorter than 60 bytes");
    assert_breaks(transmit(&frame(2000, 0xff)), Block::Wire, "awaited tlast");
}

#[test]
fn a_stalled_beat_must_stay() {
    let mut tx = MacTx::new(Wire::new(50, BUS_BYTES));
    tx.wire.carry_frame(0, 100);
    tx.sample(0, Some(beat(1, 0xff, false)), &mut Log::default()).unwrap();
    assert_breaks(tx.sample(1, Some(beat(2, 0xff, false)), &mut Log::default()), Block::Wire, "changed");
}

#[test]
fn frames_arrive_without_gaps_and_no_faster_than_the_link() {
    let (mut rx, mut log) = (MacRx::new(Wire::new(50, BUS_BYTES), rng(0)), Log::default());
    rx.push(vec![7; 10], true);
    rx.push(vec![7; 1], false);
    let beats =
        (0..20).filter_map(|cycle| rx.drive(cycle, &mut log).unwrap().map(|(beat, error)| (cycle, beat, error)));
    let expected = [(0, beat(7, 0xff, false), false), (1, beat(7, 3, true), true), (13, beat(7, 1, true), false)];
    assert_eq!(beats.collect::<Vec<_>>(), expected);
    assert_eq!(log.0, [Event::Arriving(vec![7; 10], true), Event::Arriving(vec![7], false)]);
}

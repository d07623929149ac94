use super::*;
use crate::bus::axil::RegisterOutputs;

const READY: RegisterOutputs = RegisterOutputs { awready: true, wready: true, arready: true, b: None, r: None };

/// Writes `writes` words and then reads one, against a NIC whose outputs depend only on the cycle.
fn play(writes: u32, cycles: u64, nic: impl Fn(u64) -> RegisterOutputs) -> Result<Vec<Event>, Box<Failure>> {
    let (mut master, mut log, mut data) = (RegisterMaster::new(&config(1), rng(0)), Log::default(), 0..writes);
    master.start_read(8);
    for cycle in 0..cycles {
        master.drive(|| data.next().map(|data| (4, data)));
        master.sample(cycle, &nic(cycle), &mut log)?;
    }
    Ok(log.0)
}

#[test]
fn writes_go_at_one_a_cycle_and_the_read_waits_for_their_responses() {
    let nic = |cycle| RegisterOutputs {
        b: (1..=2).contains(&cycle).then_some(0),
        r: (cycle == 4).then_some((0, 9)),
        ..READY
    };
    assert_eq!(play(2, 5, nic).unwrap(), [Event::Written(4, 0), Event::Written(4, 1), Event::Read(8, 9)]);
}

#[test]
fn early_or_bad_responses_fail() {
    let answer = |at, b, r| move |cycle| if cycle == at { RegisterOutputs { b, r, ..READY } } else { READY };
    assert_breaks(play(1, 5, answer(0, Some(0), None)), Block::Registers, "came before its write");
    assert_breaks(play(1, 5, answer(1, None, Some((0, 0)))), Block::Registers, "came before its address");
    assert_breaks(play(1, 5, answer(1, Some(2), None)), Block::Registers, "s_axil_b: the response is not OKAY");
    assert_breaks(play(0, 5, answer(1, None, Some((2, 0)))), Block::Registers, "s_axil_r: the response is not OKAY");
}

#[test]
fn a_register_bus_that_never_answers_fails() {
    assert_breaks(play(1, 99, |_| RegisterOutputs { wready: false, ..READY }), Block::Registers, "s_axil_wready");
    assert_breaks(play(1, 99, |_| READY), Block::Registers, "awaited s_axil_bvalid");
    assert_breaks(play(0, 99, |_| READY), Block::Registers, "s_axil_rvalid for a register read");
}

use super::*;

const START: u64 = 1000;
const ADD_1: Atomic = Atomic { word: 0, operand: 1, compare: None };
const ADD_20: Atomic = Atomic { operand: 20, ..ADD_1 };

/// Posts the atomics together or one by one. Each comes with its QP and what it finds; `end` is left in memory.
fn judge(together: bool, atomics: &[(Atomic, u32, u64)], end: u64) -> Result<(), String> {
    let Fixture { mut drivers, region, .. } = Fixture::new();
    let mut word = Word::new(region.part(0, 8), START);
    for batch in atomics.chunks(if together { atomics.len() } else { 1 }) {
        let times: Vec<_> = batch.iter().map(|_| word.post()).collect();
        batch
            .iter()
            .zip(times)
            .try_for_each(|(&(atomic, qpn, found), time)| word.complete(atomic, qpn, time, found))?;
    }
    word.buffer.write(&mut drivers[1], &end.to_le_bytes());
    word.finish(&mut drivers[1])
}

#[test]
fn atomics_may_complete_out_of_order_only_if_they_overlap_on_different_qps() {
    judge(true, &[(ADD_1, 1, 1020), (ADD_20, 2, 1000)], 1021).unwrap();
    assert_blames(judge(true, &[(ADD_1, 1, 1020), (ADD_20, 1, 1000)], 1021), "so it overtook");
    assert_blames(judge(false, &[(ADD_1, 1, 1020), (ADD_20, 2, 1000)], 1021), "before it left 0x00000000000003e8");
}

#[test]
fn an_atomic_that_is_lost_or_executed_twice_fails() {
    assert_blames(judge(true, &[(ADD_1, 1, 1000), (ADD_20, 2, 1000)], 1020), "but the atomics before it left");
    assert_blames(judge(false, &[(ADD_1, 1, 1000), (ADD_20, 1, 1002)], 1022), "but the atomics before it left");
    assert_blames(judge(false, &[(ADD_1, 1, 1000)], 1002), "but its atomics left 0x00000000000003e9");
}

#[test]
fn a_swap_happens_if_and_only_if_the_word_matches() {
    let [hit, miss] = [1000, 1001].map(|compare| Atomic { word: 0, operand: 7, compare: Some(compare) });
    judge(true, &[(hit, 1, 1000), (miss, 2, 1000), (hit, 3, 7)], 7).unwrap();
    assert_blames(judge(true, &[(miss, 1, 1000)], 7), "ends as");
    assert_blames(judge(true, &[(hit, 1, 1000), (hit, 2, 1000)], 7), "but the atomics before it left");
    assert_blames(judge(false, &[(hit, 1, 1000), (miss, 2, 1000)], 7), "but the atomics before it left");
}

#[test]
fn an_atomic_that_completes_ahead_of_its_result_fails() {
    let mut fixture = Fixture::new();
    fixture.scoreboard.add_word(fixture.region.part(800, 8), START, &mut fixture.drivers.each_mut());
    let attributes = RegionAttributes { va: 0x100, length: 8, access: Access::ALL, ..Default::default() };
    let result = Buffer::whole(0, fixture.drivers[0].register_region(attributes).unwrap());
    fixture.scoreboard.add_target(result, &mut fixture.drivers.each_mut());
    let mut fixture = fixture.post(WorkOpcode::FetchAdd, |it| (it.atomic, it.target) = (Some(ADD_1), Some(result)));
    assert_blames(fixture.succeed(0, 0), "found 0xa5a5a5a5a5a5a5a5");
}

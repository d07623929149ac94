use super::*;
use crate::bus::axi_read::ReadOutputs;
use crate::bus::axi_write::WriteOutputs;
use roce_layout::Settings;
use roce_nic::driver::Driver;
use std::collections::HashSet;

fn burst(id: u8, address: u64, beats: usize) -> Burst {
    Burst { id, address, beats, beat_bytes: BUS_BYTES, incrementing: true }
}

/// Offers one burst a cycle, and gives the cycle, ID and contents of each beat. Byte 0 of memory holds the cycle.
fn read(config: BusConfig, seed: u64, bursts: &[Burst], rready: bool) -> Result<Vec<(u64, u8, Beat)>, Box<Failure>> {
    let (mut slave, mut driver, mut beats) = (ReadSlave::new(config, rng(seed)), host().0, Vec::new());
    driver.memory_mut().write(4, &[4, 5, 6, 7, 8, 9, 10, 11]);
    for cycle in 0..200 {
        driver.memory_mut().write(0, &[cycle as u8]);
        beats.extend(slave.drive(cycle, &driver, &mut Log::default())?.r.map(|(id, beat)| (cycle, id, beat)));
        slave.sample(cycle, &ReadOutputs { ar: bursts.get(cycle as usize).copied(), rready }, &mut Log::default())?;
    }
    assert!(slave.is_idle());
    Ok(beats)
}

fn host() -> (Driver, u64) {
    let driver = Driver::open(Settings::default(), 0).unwrap();
    let writable = driver.settings().spill_area;
    (driver, writable)
}

/// Plays one `(aw, w)` a cycle. Gives what the observer saw, and the IDs of the responses.
fn write(
    config: BusConfig,
    seed: u64,
    offers: &[(Option<Burst>, Option<Beat>)],
    bready: bool,
) -> Result<(Vec<Event>, Vec<u8>), Box<Failure>> {
    let (mut slave, mut driver) = (WriteSlave::new(config, rng(seed)), host().0);
    let (mut log, mut responses) = (Log::default(), Vec::new());
    for cycle in 0..200 {
        responses.extend(slave.drive(cycle, &mut driver, &mut log)?.b.filter(|_| bready));
        assert!(log.0.iter().filter(|event| matches!(event, Event::Visible(..))).count() >= responses.len());
        let (aw, w) = offers.get(cycle as usize).copied().unwrap_or_default();
        slave.sample(cycle, &WriteOutputs { aw, w, bready }, &mut log)?;
    }
    Ok((log.0, responses))
}

#[test]
fn reads_stream_at_a_beat_a_cycle_after_a_fixed_latency() {
    let bursts: Vec<_> = (0..100).map(|n| burst(n % 3, 0, 1)).collect();
    let beats = read(config(30), 0, &bursts, true).unwrap();
    assert!(beats.iter().map(|&(cycle, id, _)| (cycle, id)).eq((0..100).map(|n| (30 + n, n as u8 % 3))));
}

#[test]
fn reads_of_two_ids_interleave_in_every_order() {
    let order = |seed| read(config(1..=4), seed, &[burst(0, 0, 2), burst(1, 0, 2)], true).unwrap();
    let orders: HashSet<Vec<u8>> = (0..200).map(|seed| order(seed).iter().map(|beat| beat.1).collect()).collect();
    assert_eq!(orders.len(), 6);
}

#[test]
fn a_read_samples_at_any_time_between_its_address_and_its_data() {
    let sampled = |seed| read(config(4), seed, &[burst(0, 0, 1)], true).unwrap()[0].2.data[0];
    assert_eq!((0..100).map(sampled).collect::<HashSet<_>>(), [1, 2, 3, 4].into());
}

#[test]
fn a_narrow_read_uses_its_own_lanes_and_garbage_fills_the_rest() {
    let beats = read(config(1), 0, &[Burst { beat_bytes: 4, ..burst(0, 4, 2) }], true).unwrap();
    let [first, second] = [beats[0].2.data, beats[1].2.data];
    assert_eq!([&first[4..8], &second[..4]], [[4, 5, 6, 7], [8, 9, 10, 11]]);
    assert_ne!(second[4..8], [0; 4]);
}

#[test]
fn illegal_bursts_fail() {
    for (bad, rule) in [
        (burst(0, 0xff8, 2), "crosses a 4 KiB boundary"),
        (burst(0, 4, 1), "is not aligned"),
        (Burst { beat_bytes: 16, ..burst(0, 0, 1) }, "is wider than the bus"),
        (Burst { incrementing: false, ..burst(0, 0, 1) }, "is not INCR"),
    ] {
        assert_breaks(read(config(1), 0, &[bad], true), Block::Dma, rule);
        assert_breaks(write(config(1), 0, &[(Some(bad), None)], true), Block::Dma, rule);
    }
}

#[test]
fn a_stalled_transfer_must_stay_but_its_unused_lanes_may_change() {
    let stalled = || BusConfig { host: Host { stall: 1.0, ..Host::default() }, ..config(1) };
    assert_breaks(read(stalled(), 0, &[burst(0, 0, 1)], true), Block::Dma, "m_axi_ar: a transfer was withdrawn");
    let addresses = [0, 8].map(|address| (Some(burst(0, address, 1)), None));
    assert_breaks(write(stalled(), 0, &addresses, true), Block::Dma, "m_axi_aw: a transfer changed");
    let mut other_lane = beat(1, 1, true);
    other_lane.data[1] = 9;
    let data = [beat(1, 1, true), other_lane, beat(2, 1, true)].map(|beat| (None, Some(beat)));
    assert_eq!(assert_breaks(write(stalled(), 0, &data, true), Block::Dma, "m_axi_w: a transfer changed"), 2);
}

#[test]
fn write_data_may_come_before_its_address() {
    let base = host().1;
    let offers =
        [(None, Some(beat(1, 0xc0, false))), (None, Some(beat(2, 0x01, true))), (Some(burst(3, base, 2)), None)];
    let events = vec![Event::Issued(base + 6, vec![1, 1, 2]), Event::Visible(base + 6, vec![1, 1, 2])];
    assert_eq!(write(config(5), 0, &offers, true).unwrap(), (events, vec![3]));
}

#[test]
fn writes_keep_their_order_only_where_one_id_overlaps() {
    let overtakes = |id, offset| {
        let offers = [(0, 0, 1), (id, offset, 2)]
            .map(|(id, offset, fill)| (Some(burst(id, host().1 + offset, 1)), Some(beat(fill, 0xff, true))));
        let runs: Vec<_> = (0..50).map(|seed| write(config(1..=20), seed, &offers, true).unwrap()).collect();
        let in_memory =
            runs.iter().any(|(events, _)| matches!(events.last(), Some(Event::Visible(_, data)) if data[0] == 1));
        (in_memory, runs.iter().any(|(_, responses)| responses[0] == 1))
    };
    assert_eq!([overtakes(0, 0), overtakes(0, 8), overtakes(1, 0)], [(false, false), (true, false), (true, true)]);
}

#[test]
fn bad_write_data_fails() {
    let (wide, narrow) = (burst(0, host().1, 2), Burst { beat_bytes: 4, ..burst(0, host().1, 2) });
    for (burst, beats, rule) in [
        (wide, [(0xff, true), (0xff, true)], "has wlast early"),
        (wide, [(0xff, false), (0xff, false)], "lacks wlast"),
        (wide, [(0xfd, false), (0xff, true)], "leaves a hole"),
        (wide, [(0x7f, false), (0xff, true)], "leaves a hole"),
        (wide, [(0, false), (0, true)], "strobed no byte"),
        (narrow, [(0x0f, false), (0x0f, true)], "a lane outside its transfer"),
    ] {
        let [first, second] = beats.map(|(lanes, last)| Some(beat(0, lanes, last)));
        assert_breaks(write(config(1), 0, &[(Some(burst), first), (None, second)], true), Block::Dma, rule);
    }
}

#[test]
fn a_write_to_memory_that_is_not_the_nics_fails() {
    let offers = [(Some(burst(0, host().1 - 8, 1)), Some(beat(0, 0x80, true)))];
    assert_breaks(write(config(1), 0, &offers, true), Block::Scoreboard, "outside all that the NIC may write");
}

#[test]
fn a_channel_that_never_answers_fails_just_past_the_limit() {
    let (aw, w) = (Some(burst(0, host().1, 1)), Some(beat(0, 0xff, true)));
    let cycles = [
        assert_breaks(read(config(1), 0, &[burst(0, 0, 1)], false), Block::Dma, "awaited m_axi_rready since cycle 1"),
        assert_breaks(write(config(1), 0, &[(aw, None)], true), Block::Dma, "awaited m_axi_wvalid"),
        assert_breaks(write(config(1), 0, &[(None, w)], true), Block::Dma, "awaited m_axi_awvalid"),
        assert_breaks(write(config(1), 0, &[(aw, w)], false), Block::Dma, "awaited m_axi_bready"),
    ];
    assert_eq!(cycles, [1 + PATIENCE; 4]);
}

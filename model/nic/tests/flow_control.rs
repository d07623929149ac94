//! Stories of pause and arbitration.

use roce_layout::Settings;
use roce_nic::flow_control::{Arbiter, BufferShares, ObeyedPauses, PauseSender, pauses};
use roce_wire::{build_pause, build_pfc, parse_pause};

/// A quantum is a cycle, and a tick is ten.
fn settings() -> Settings {
    Settings { link_bits: 512, tick_cycles: 10, pfc_enable: 0b101000, pause_quanta: 1000, ..Settings::default() }
}

/// The bytes that each priority sends, if those with a frame size always have a frame.
fn shares(arbiter: &mut Arbiter, frames: [u32; 8], settings: &Settings) -> [f64; 8] {
    let waiting = (0..8).map(|priority| u8::from(frames[priority] > 0) << priority).sum();
    let mut sent = [0.0; 8];
    for _ in 0..20_000 {
        let priority = arbiter.choose(waiting, settings).unwrap();
        arbiter.charge(priority, frames[priority], settings);
        sent[priority] += f64::from(frames[priority]);
    }
    sent.map(|bytes| (100.0 * bytes / sent.iter().sum::<f64>()).round())
}

#[test]
fn weights_share_bytes_whatever_the_frame_sizes_and_idleness_earns_nothing() {
    let (mut arbiter, settings) = (Arbiter::default(), Settings { weight: [1, 3, 6, 9, 0, 0, 0, 0], ..settings() });
    assert_eq!(arbiter.choose(0, &settings), None);
    assert_eq!(shares(&mut arbiter, [4178, 0, 0, 146, 0, 0, 0, 0], &settings)[..4], [10.0, 0.0, 0.0, 90.0]);
    assert_eq!(shares(&mut arbiter, [146, 4178, 1106, 0, 0, 0, 0, 0], &settings)[..4], [10.0, 30.0, 60.0, 0.0]);
}

#[test]
fn the_highest_strict_priority_takes_the_whole_link() {
    let settings = Settings { weight: [0, 0, 255, 0, 1, 1, 1, 1], ..settings() };
    assert_eq!(shares(&mut Arbiter::default(), [99, 99, 99, 0, 99, 0, 0, 0], &settings)[1], 100.0);
}

#[test]
fn each_priority_pauses_at_its_own_xoff_is_renewed_in_time_and_resumes_at_its_xon() {
    let mut settings = settings();
    (settings.priority_xoff[5], settings.priority_xon[5], settings.pause_refresh[5]) = (2000, 1000, 100);
    let (mut buffer, mut sender) = (BufferShares::default(), PauseSender::default());
    let mut hold = |priority, bytes| {
        buffer.hold(priority, bytes, 50, &settings);
        let wanted = buffer.pausing(50);
        sender.due(wanted).filter(|&due| due <= 50)?;
        let quanta = parse_pause(&sender.send(wanted, 50, &settings)).unwrap();
        Some((quanta[3], quanta[5], sender.due(wanted)))
    };
    assert_eq!([hold(0, 50_000), hold(3, 32_767), hold(5, 1999)], [None; 3]);
    assert_eq!(hold(3, 32_768), Some((Some(1000), None, Some(550))));
    assert_eq!(hold(5, 2000), Some((Some(1000), Some(1000), Some(150))));
    assert_eq!([hold(3, 24_577), hold(5, 1001)], [None; 2]);
    assert_eq!(hold(5, 1000), Some((Some(1000), Some(0), Some(550))));
    assert_eq!(hold(3, 24_576), Some((Some(0), None, None)));
}

#[test]
fn headroom_is_kept_from_the_other_priorities_and_is_a_limit_too() {
    let (mut buffer, mut settings) = (BufferShares::default(), Settings { xoff_bytes: 1000, ..settings() });
    settings.headroom[3] = 500;
    buffer.hold(0, 2000, 0, &settings);
    buffer.hold(3, 100, 0, &settings);
    let admitted =
        [(1, 500), (1, 501), (3, 1400), (3, 1401)].map(|(at, space)| buffer.admits(at, space, 4000, &settings));
    assert_eq!(admitted, [true, false, true, false]);
}

#[test]
fn a_buffer_that_stays_full_stops_pausing_until_it_has_drained() {
    let (mut buffer, settings) = (BufferShares::default(), Settings { send_watchdog: 3, ..settings() });
    buffer.hold(3, 40_000, 15, &settings);
    assert_eq!((buffer.pausing(49), buffer.storms(49), buffer.gives_up_at(49)), (8, 0, Some(50)));
    buffer.hold(3, 30_000, 60, &settings);
    assert_eq!((buffer.pausing(60), buffer.storms(60), buffer.gives_up_at(60)), (0, 1, None));
    buffer.hold(3, 0, 70, &settings);
    buffer.hold(3, 40_000, 80, &settings);
    assert_eq!((buffer.pausing(119), buffer.storms(119), buffer.storms(120)), (8, 1, 2));
}

#[test]
fn a_storm_is_ignored_until_it_breaks() {
    let (mut obeyed, settings) = (ObeyedPauses::default(), Settings { obey_watchdog: 3, ..settings() });
    let ends = [15, 35, 55, 76].map(|now| {
        [3, 5].into_iter().for_each(|priority| obeyed.obey(priority, 20, now, &settings));
        (obeyed.until(3), obeyed.storms(now))
    });
    assert_eq!(ends, [(35, 0), (50, 0), (50, 1), (96, 1)]);
}

#[test]
fn global_pause_stops_every_priority_and_the_side_stream() {
    for (global_pause, priorities, side_until) in [(false, 2, 0), (true, 8, 17)] {
        let (mut obeyed, settings) = (ObeyedPauses::default(), Settings { global_pause, ..settings() });
        let named = pauses(&build_pause(0, 7), &settings).map(|(at, cycles)| obeyed.obey(at, cycles, 10, &settings));
        assert_eq!((named.count(), obeyed.side_until(&settings)), (priorities, side_until));
        let pfc = build_pfc(0, std::array::from_fn(|priority| (priority == 0).then_some(1000)));
        let expected = if global_pause { build_pause(0, 1000) } else { pfc };
        assert_eq!(PauseSender::default().send(1, 0, &settings), expected);
    }
}

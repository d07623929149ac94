//! Right traffic breaks no rule, however badly it was captured.

use crate::{Frames, captures, judge, read};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use roce_check::{Judge, Options};
use roce_harness::{RunOptions, Scenario, run_models};
use roce_wire::Packet;
use std::path::Path;
use std::time::Duration;

/// Judges it whole, and then with frames missed, repeated, swapped, snapped, of one direction, and from a late start.
fn assert_innocent(name: &str, frames: &Frames, rounds: u64) {
    assert!(judge(frames).violations.is_empty(), "{name}: {:#?}", judge(frames).violations[0]);
    for seed in 0..rounds {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let [missed, repeated, swapped] = [(); 3].map(|()| [0.0, 0.02, 0.3][rng.random_range(0..3)]);
        let (snap, start) =
            ([usize::MAX, usize::MAX, 30, 54, 64, 96][rng.random_range(0..6)], rng.random_range(0..=frames.len() / 2));
        let sender = |frame: &[u8]| Packet::locate(frame).ok().map(|packet| packet.route().source_mac);
        let muted = frames.get(start).and_then(|frame| sender(frame)).filter(|_| rng.random_bool(0.2));
        let mut seen = Vec::new();
        for frame in frames[start..].iter().filter(|frame| muted.is_none() || sender(frame) != muted) {
            seen.extend(std::iter::repeat_n(
                frame,
                usize::from(!rng.random_bool(missed)) + usize::from(rng.random_bool(repeated)),
            ));
            if let [.., one, other] = &mut seen[..]
                && rng.random_bool(swapped)
            {
                std::mem::swap(one, other);
            }
        }
        let mut judge = Judge::new(Options::default());
        for frame in seen {
            judge.add_snapped(
                &frame[..frame.len().min(snap)],
                frame.len(),
                Duration::from_micros(rng.random_range(0..1000)),
            );
        }
        let findings = judge.finish();
        assert!(findings.violations.is_empty(), "{name}, round {seed}: {:#?}", findings.violations[0]);
    }
}

#[test]
fn real_captures() {
    let files = captures().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|end| end == "pcap")));
    assert!(files.len() > 30);
    for path in files {
        let (frames, name) = (read(&path), path.display().to_string());
        assert_innocent(&name, &frames, 200);
        let findings = judge(&frames);
        assert!(findings.passed_frames * 4 >= findings.roce_frames * 3, "{name}: {:?}", findings.unjudged);
    }
}

/// Scenarios whose link makes frames up, or whose peer misbehaves, do break rules.
#[test]
fn our_own_scenarios() {
    let (scenarios, pcap) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios"), tempfile::NamedTempFile::new().unwrap());
    let mut judged = 0;
    for path in ["smoke", "full"]
        .into_iter()
        .flat_map(|suite| scenarios.join(suite).read_dir().unwrap())
        .map(|entry| entry.unwrap().path())
    {
        let name = path.display().to_string();
        let scenario = Scenario::parse(&name, &std::fs::read_to_string(&path).unwrap()).unwrap();
        if scenario.inject.is_empty() && scenario.qps.iter().all(|group| group.unruly.is_none()) {
            let options = RunOptions { seed: 1, pcap: Some(pcap.path().to_owned()), ..RunOptions::default() };
            run_models(Default::default(), &scenario, &options).unwrap();
            assert_innocent(&name, &read(pcap.path()), 12);
            judged += 1;
        }
    }
    assert!(judged > 100);
}

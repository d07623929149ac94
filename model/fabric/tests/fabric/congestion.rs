//! PFC, credits and DCQCN under load.

use super::*;
use roce_fabric::Fault;

#[test]
fn an_incast_is_lossless_with_pfc_recovers_without_it_and_is_fair_with_dcqcn() {
    let [pfc, lossy, dcqcn] = passing("case = [{ cc = 'none' }, { cc = 'none', link.flow_control = 'none' }, {}]");
    for run in [&pfc, &lossy, &dcqcn] {
        assert_eq!((run.results.traffic.flows, run.results.traffic.completed), (37, 37));
    }
    let [pfc_counts, lossy_counts, dcqcn_counts] = [&pfc, &lossy, &dcqcn].map(|run| &run.results.counts);
    assert_eq!((pfc_counts.drops, pfc_counts.cnps, dcqcn_counts.drops), (0, 0, 0));
    assert!(lossy_counts.drops > 0 && lossy_counts.pause_frames == 0, "{lossy_counts:?}");
    assert_near(goodput(&pfc), LINE_GOODPUT, 0.01);
    assert!(goodput(&dcqcn) >= 36.0 && dcqcn.results.traffic.fairness >= Some(0.95), "{:?}", dcqcn.results);
    assert!(10 * dcqcn_counts.pause_frames < pfc_counts.pause_frames, "{dcqcn_counts:?} {pfc_counts:?}");
}

#[test]
fn a_victim_suffers_under_pfc_and_credits_and_recovers_under_dcqcn() {
    // Which flows are marked when is chance, and moves the victim's rate by a third either way.
    for seed in 0..3 {
        let [_, pfc, dcqcn, credits] = passing(&format!("seed = {seed}\n{}", example("four-fabrics.toml")));
        let [pfc_rate, dcqcn_rate, credits_rate] =
            [&pfc, &dcqcn, &credits].map(|run| run.results.workloads[1].traffic.goodput_gbps.unwrap());
        assert!(pfc_rate < 15.0 && credits_rate < 15.0, "{pfc_rate} {credits_rate}");
        assert!(dcqcn_rate > 1.5 * pfc_rate, "{dcqcn_rate} {pfc_rate}");
        assert_eq!((credits.results.counts.drops, credits.results.counts.pause_frames), (0, 0));
    }
}

#[test]
fn loss_begins_just_below_the_headroom_formula() {
    let plans = plans(&example("headroom.toml"));
    let runs = plans.iter().map(|plan| (plan.fabric.switch.headroom.unwrap().0 as f64, play(plan).results.counts));
    let shares =
        Vec::from_iter(runs.map(|(bytes, counts)| (bytes / counts.headroom_formula_bytes as f64, counts.drops)));
    assert!(shares.iter().any(|&(share, _)| share < 0.9) && shares.iter().any(|&(share, _)| share >= 1.0));
    for (share, drops) in shares {
        assert!((share >= 0.9 || drops > 0) && (share < 1.0 || drops == 0), "{drops} drops at {share} of the formula");
    }
}

#[test]
fn a_ring_deadlocks_and_names_its_cycle() {
    let ring = example("deadlock.toml");
    for flow_control in ["pfc", "credit"] {
        let run = play(&plans(&format!("{ring}link.flow_control = '{flow_control}'"))[0]);
        let cycle = (0..7).map(|leaf| format!("leaf{leaf} -> leaf{}, priority 3", (leaf + 1) % 7));
        assert_eq!(run.fault, Some(Fault::Deadlock(cycle.collect())));
    }
    let [lossy] = passing(&format!("{ring}link.flow_control = 'none'"));
    assert_eq!(lossy.results.traffic.completed, 7);
}

#[test]
fn a_slow_host_pauses_its_switch_and_that_is_no_deadlock() {
    let [lossless, lossy] = passing(
        "cc = 'none'
        topology.hosts = 4
        host.write_stall = 0.98
        workload = { from = 3, size = '1 MiB' }
        sweep.link.flow_control = ['pfc', 'none']",
    );
    assert_near(goodput(&lossless), 0.02 * 128.0, 0.1);
    assert!(lossless.results.counts.pause_frames > 0 && lossless.results.counts.drops == 0);
    assert!(lossless.samples.iter().any(|sample| sample.links_held >= 3), "the pause spreads");
    assert!(lossy.results.counts.nic_drops > 0 && lossy.results.counts.pause_frames == 0);
}

#[test]
fn a_paused_priority_holds_up_no_other_and_a_strict_one_goes_first() {
    let [turns, strict] = passing(
        "cc = 'none'
        topology = { kind = 'single', hosts = 10 }
        link.lossless = [3, 4]
        switch.buffer = '2 MiB'
        workload = [{ from = '1..8', size = '1 MiB' }, { name = 'urgent', from = 9, priority = 4, size = '2 MiB' }]
        sweep.switch.strict = [[], [4]]",
    );
    let urgent = |run: &Run| run.results.workloads[1].traffic.goodput_gbps.unwrap();
    assert!(turns.results.counts.pause_frames > 0);
    assert_near(urgent(&turns), LINE_GOODPUT / 2.0, 0.03);
    assert_near(urgent(&strict), LINE_GOODPUT, 0.03);
}

#[test]
fn marking_follows_the_thresholds() {
    let [none, some, all] = passing(
        "topology = { kind = 'single', hosts = 3 }
        workload.size = '256 KiB'
        case = [
            { ecn = { kmin = '1 MiB', kmax = '1 MiB' } },
            { ecn = { kmin = 0, kmax = '512 KiB', pmax = 0.5 } },
            { ecn = { kmin = 0, kmax = 0 } },
        ]",
    );
    let marks = [&none, &some, &all].map(|run| run.results.counts.ecn_marks);
    assert!(marks[0] == 0 && marks[1] > 0 && marks[1] < marks[2], "{marks:?}");
    assert!(none.results.counts.cnps == 0 && all.results.counts.cnps > 0);
}

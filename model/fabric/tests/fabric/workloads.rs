//! Each workload does what its name says, and is measured truly.

use super::*;

#[test]
fn an_all_reduce_takes_its_steps_one_after_another() {
    let [run] =
        passing("topology = { kind = 'single', hosts = 4 }\nworkload = { kind = 'all-reduce', size = '4 MiB' }");
    assert_eq!(run.results.traffic.completed, 2 * 3 * 4);
    let chunk_us = 8e-3 * f64::from(1 << 20) / LINE_GOODPUT;
    assert_near(run.results.traffic.elapsed_us.unwrap(), 6.0 * chunk_us, 0.05);
    assert_near(run.flows[4].start_us.unwrap(), chunk_us, 0.05);
}

#[test]
fn random_flows_have_their_load_and_their_sizes() {
    let [run] = passing(
        "topology = { kind = 'single', hosts = 8 }
        workload = { kind = 'random', count = 4000, load = 0.25, cdf = [[1000, 0.5], [1000, 0.75], ['100 KiB', 1]] }",
    );
    assert_near(goodput(&run), 0.25 * 8.0 * 40.0, 0.1);
    assert_near(run.flows.iter().filter(|flow| flow.bytes == 1000).count() as f64, 3000.0, 0.05);
    assert!(run.flows.iter().all(|flow| (1000..=100 << 10).contains(&flow.bytes)));
}

#[test]
fn a_duration_ends_the_run_and_the_samples_add_up() {
    let [run] =
        passing("duration = '1 ms'\ncc = 'none'\ntopology = { kind = 'single', hosts = 5 }\nworkload.size = '1 GiB'");
    let traffic = &run.results.traffic;
    assert_eq!((traffic.completed, traffic.elapsed_us, traffic.fct_p50_us), (0, Some(1000.0), None));
    assert!(traffic.fairness > Some(0.99));
    let delivered: u64 = run.samples.iter().map(|sample| sample.delivered_bytes[0]).sum();
    assert_near(8e-6 * delivered as f64, goodput(&run), 1e-9);
    assert_eq!(run.samples.iter().map(|sample| sample.pause_frames).sum::<u64>(), run.results.counts.pause_frames);
}

#[test]
fn fairness_is_jains_index_while_all_flows_are_active() {
    // One flow has a link to itself, and two share one: 2² / (3 × 1.5).
    let [run] = passing(
        "cc = 'none'
        topology = { kind = 'single', hosts = 5 }
        workload = [{ name = 'alone', from = 1 }, { from = [2, 3], to = 4, start = '100 us' }]",
    );
    assert_near(run.results.traffic.fairness.unwrap(), 4.0 / 4.5, 0.01);
}

#[test]
fn nvme_obeys_littles_law_and_a_fetched_write_costs_a_round_trip() {
    let [reads, deep, in_capsule, fetched] = passing(
        "topology.hosts = 2
        workload = { kind = 'nvme', count = 400, depth = 1, read_share = 1.0, device_latency = '50 us' }
        case = [{}, { workload.depth = 8 }, { workload.read_share = 0.0 }, { workload = { read_share = 0.0, in_capsule = 0 } }]",
    );
    let latency = |run: &Run| run.results.traffic.latency_p50_us.unwrap();
    assert!((58.0..75.0).contains(&latency(&reads)), "{}", latency(&reads));
    assert_near(latency(&deep), latency(&reads), 0.05);
    for (run, depth) in [(&reads, 1.0), (&deep, 8.0)] {
        assert_near(run.results.traffic.iops.unwrap() * latency(run) / 1e6, depth, 0.03);
    }
    assert!(latency(&fetched) > latency(&in_capsule) + 8.0);
}

#[test]
fn nvme_survives_loss() {
    let [run] = passing(
        "topology.hosts = 4
        link.loss = 0.005
        host.timeout = 5
        workload = { kind = 'nvme', count = 500, size = '16 KiB', read_share = 0.5 }",
    );
    assert!(run.results.counts.drops > 50 && run.results.traffic.completed == 3, "{:?}", run.results);
}

#[test]
fn a_multicast_crosses_each_link_once() {
    let [whole, lossy] = passing(
        "topology = { kind = 'fat-tree', hosts = 16 }
        workload = { kind = 'multicast', size = '4 MiB' }
        sweep.link.loss = [0.0, 0.01]",
    );
    // 16 host links, 8 from the edge and 4 to the core.
    assert_eq!((whole.results.traffic.completed, whole.results.counts.packet_hops), (15, 28 * 1024));
    assert_near(goodput(&whole), 15.0 * LINE_GOODPUT, 0.03);
    assert!(lossy.results.traffic.completed == 0 && goodput(&lossy) > 0.9 * goodput(&whole));
}

#[test]
fn a_congested_multicast_is_lossless() {
    let [run] = passing(
        "cc = 'none'
        topology.hosts = 8
        switch.buffer = '1 MiB'
        workload = [{ kind = 'multicast', from = 7 }, { size = '1 MiB' }]",
    );
    assert_eq!((run.results.traffic.completed, run.results.counts.drops), (14, 0));
    assert!(run.results.counts.pause_frames > 0);
}

//! Topologies, links and routing.

use super::*;
use roce_fabric::Fault;

#[test]
fn each_topology_has_its_degree_diameter_and_bisection() {
    for (topology, expected) in [
        ("kind = 'single', hosts = 7", (1, 7, 2, 3 * 40)),
        ("hosts = 32, leaves = 4, spines = 8", (12, 16, 4, 16 * 40)),
        ("hosts = 32, leaves = 4, spines = 2", (6, 10, 4, 4 * 40)),
        ("kind = 'fat-tree', hosts = 16", (20, 4, 6, 8 * 40)),
        ("kind = 'fat-tree', hosts = 54, radix = 6", (45, 6, 6, 27 * 40)),
        ("kind = 'ring', hosts = 12, leaves = 6", (6, 4, 5, 2 * 40)),
    ] {
        let [run] = passing(&format!("topology = {{ {topology} }}\nworkload = {{ kind = 'all-to-all', size = 100 }}"));
        let (geometry, traffic) = (run.results.topology, run.results.traffic);
        assert_eq!((geometry.switches, geometry.degree, geometry.diameter, geometry.bisection_gbps as u64), expected);
        assert_eq!(traffic.completed as usize, geometry.hosts * (geometry.hosts - 1));
    }
}

#[test]
fn a_link_has_its_rate_and_its_delay() {
    let [near, far, slow] = passing(
        "topology.hosts = 2
        workload.size = '4 MiB'
        case = [{}, { link.delay = '11 us' }, { link.uplink_rate = '10 Gb/s', topology.spines = 1, cc = 'none' }]",
    );
    let time = |run: &Run| run.results.traffic.fct_max_us.unwrap();
    assert_near(goodput(&near), LINE_GOODPUT, 0.03);
    assert_near(time(&far) - time(&near), 2.0 * 4.0 * 10.0, 0.001);
    assert_near(goodput(&slow), LINE_GOODPUT / 4.0, 0.02);
}

#[test]
fn ecmp_spreads_flows_and_never_reorders_one() {
    let [one, four] = passing(
        "cc = 'none'
        topology = { hosts = 16, leaves = 2 }
        workload = { kind = 'all-to-all', from = '0..7', to = '8..', size = '64 KiB', qps = 4 }
        sweep.topology.spines = [1, 4]",
    );
    assert_near(goodput(&one), LINE_GOODPUT, 0.02);
    assert!(goodput(&four) > 3.0 * LINE_GOODPUT, "{}", goodput(&four));
}

#[test]
fn a_lossy_link_loses_its_share_and_leaks_no_credit() {
    let runs: [_; 2] = passing(
        "topology.hosts = 4
        link.loss = 0.01
        host.timeout = 6
        workload = { kind = 'permutation', size = '4 MiB' }
        sweep.link.flow_control = ['pfc', 'credit']",
    );
    for Run { results, .. } in runs {
        assert_near(results.counts.link_drops as f64, 0.01 * results.counts.packet_hops as f64, 0.2);
        assert_eq!((results.traffic.completed, results.counts.switch_drops), (4, 0));
    }
}

#[test]
fn flows_outlast_a_flap_and_a_dead_link_only_if_routing_avoids_it() {
    let fabric = "topology = { hosts = 4, spines = 2 }
        host.timeout = 7
        workload = { from = '2..3', qps = 8, size = '128 KiB' }
        [[flap]]
        between = ['Spine1', 'leaf0']
        at = '20 us'\n";
    for recovery in ["down = '50 us'\nevery = '100 us'\ncount = 3", "reroute = '30 us'"] {
        let [run] = passing(&format!("{fabric}{recovery}"));
        assert!(run.results.counts.link_drops > 0 && run.results.traffic.completed == 16, "{:?}", run.results);
    }
    let run = play(&plans(fabric)[0]);
    assert!(
        matches!(&run.fault, Some(Fault::Traffic(message)) if message.contains("RETRY_EXC_ERR")),
        "{:?}",
        run.fault
    );
    assert!((1..16).contains(&run.results.traffic.completed));
}

#[test]
fn a_seed_decides_the_run() {
    let [first, again, other] = passing("workload = { kind = 'random', count = 200 }\nsweep.seed = [5, 5, 6]");
    assert_eq!(first, again);
    assert_ne!(first.flows, other.flows);
}

#[test]
fn a_thousand_hosts_run_a_permutation() {
    let [run] =
        passing("topology = { kind = 'fat-tree', hosts = 1024 }\nworkload = { kind = 'permutation', size = '64 KiB' }");
    let mut destinations = Vec::from_iter(run.flows.iter().map(|flow| flow.destination));
    destinations.sort_unstable();
    assert_eq!(destinations, Vec::from_iter(0..1024));
    assert_eq!((run.results.traffic.completed, run.results.counts.drops), (1024, 0));
}

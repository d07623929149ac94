//! Reading fabric files and files of flows.

use super::*;
use roce_fabric::file::Override;

#[test]
fn bad_files_are_refused_at_their_line() {
    for (text, expected) in [
        ("[link]\nspeed = 1", "test.toml:2: unknown field `speed`"),
        ("\nlink.rate = '40 GB/s'", "test.toml:2: \"40 GB/s\" is not a rate"),
        ("link.delay = 5", ":1: \"5\" is not a time with its unit"),
        ("switch.buffer = '12 MB'", ":1: \"12 MB\" is not a whole number"),
        ("link.rate = '200 Gb/s'", "`link.rate` is 200 Gb/s, but must be 1 Gb/s to 128 Gb/s"),
        ("link.loss = nan", "`link.loss` is NaN"),
        ("topology.hosts = 1", "`topology.hosts` is 1, but must be 2 to 8192"),
        ("topology = { leaves = 2, hosts_per_leaf = 4 }", "`topology.hosts` is 38, but 2 leaves of 4 hold 8"),
        ("topology = { kind = 'fat-tree', radix = 4 }", "a fat tree of radix 4 holds 16"),
        ("topology = { kind = 'fat-tree', radix = 7 }", "needs an even one"),
        ("topology = { kind = 'fat-tree', radix = 8000 }", "links in this topology: at most"),
        ("topology = { kind = 'single', radix = 32 }", "switch0 needs 38 ports"),
        ("topology = { kind = 'single', spines = 2 }", "`topology.spines` means nothing"),
        ("topology = { kind = 'ring', leaves = 2 }", "a ring needs at least 3"),
        ("switch.buffer = '64 KiB'", "leaf0's ports reserve"),
        ("ecn = { kmin = 9, kmax = 8 }", "`ecn.kmax` is 8"),
        ("nic.qp_table = 0", "`nic.qp_table` is not a register that a fabric may set"),
        ("nic.pause_quanta = 65536", "`nic.pause_quanta` is 65536, but must be 0 to 65535"),
        ("flap = { between = ['leaf0', 'leaf1'] }", "two nodes that no link joins"),
        ("flap = { between = ['leaf0', 'spine9'] }", "names `spine9`, but there are host0 to host37"),
        ("workload.to = 38", "`workload[0].to` is 38, but must be 0 to 37"),
        ("workload = { from = 0 }", "makes no flow"),
        ("workload = { kind = 'random', from = 1, to = 1 }", "makes no flow"),
        ("workload = { kind = 'all-reduce', hosts = 1 }", "makes no flow"),
        ("workload.count = 4", "`workload[0].count` means nothing to incast"),
        ("workload = [{}, {}]", "must differ from that of an earlier `incast`"),
        ("workload = { kind = 'random', cdf = [[1, 0.5]] }", "end at a share of 1"),
        ("topology.hosts = 8192\nworkload.kind = 'all-to-all'", "more than 1048576 flows"),
        ("best = { minimize = 'cost' }", "names `cost`, not one of flows,"),
        ("[sweep]\nswitch.alpha = [1,\n99]", "test.toml:3: `switch.alpha` must be 0.001 to 64"),
        ("[sweep]\nswitch.alfa = [1]", "test.toml:2: unknown field `alfa`"),
        ("sweep.seed = 3", "`seed` needs a list"),
        ("workload = {}\nsweep.workload.other.size = [1]", "no table named or numbered `other`"),
    ] {
        let error = plans_in(examples(), text).err().unwrap_or_default();
        assert!(error.contains(expected), "{text}\n{error}");
    }
}

#[test]
fn a_sweep_crosses_its_keys_with_the_cases_and_yields_to_the_command_line() {
    let text = "\u{feff}case = [{ name = 'A', cc = 'NONE' }, {}]\r\n[sweep]\r\nnic.pause_quanta = [7, 8]\r\nlink.delay = ['1 us', '2 US']";
    let study = Study::parse("", text, examples(), &[]).unwrap();
    let expected = [("case", "A"), ("nic.pause_quanta", "8"), ("link.delay", "1 us")];
    assert_eq!((study.runs(), study.settings(2)), (8, expected.map(|(key, value)| (key.into(), value.into())).into()));
    assert_eq!(study.plan(2, 1).unwrap().settings(0).pause_quanta, 8);

    let overrides = [Override { option: "--set".into(), key: "nic.pause_quanta".into(), value: "9".into() }];
    let study = Study::parse("", text, examples(), &overrides).unwrap();
    assert_eq!((study.runs(), study.plan(3, 1).unwrap().settings(0).pause_quanta), (4, 9));
}

fn with_flows(csv: &str, delimiter: char) -> Result<Vec<Plan>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("My Flows.csv"), csv).unwrap();
    plans_in(folder.path(), &format!("workload = {{ kind = 'CSV', file = 'My Flows.csv', delimiter = '{delimiter}' }}"))
}

#[test]
fn flows_are_read_as_a_spreadsheet_saves_them() {
    let csv =
        "\u{feff}Bytes, Destination,Source,Start us,\r\n\r\n\"4 KiB\",1,2,,\r\n,,,,\r\n# late\r\n100.0,1,2,2.5\r\n";
    for delimiter in [',', ';', '\t'] {
        let flows = play(&with_flows(&csv.replace(',', &delimiter.to_string()), delimiter).unwrap()[0]).flows;
        let flows = Vec::from_iter(flows.iter().map(|flow| (flow.source, flow.destination, flow.bytes, flow.start_us)));
        assert_eq!(flows, [(2, 1, 4096, Some(0.0)), (2, 1, 100, Some(2.5))]);
    }
}

#[test]
fn bad_flows_are_refused_at_their_line() {
    for (csv, expected) in [
        ("source;destination;bytes\n1;2;3", "Flows.csv:1: unknown column `source;destination;bytes`"),
        ("source,bytes\n1,2", ":1: no column `destination`"),
        (
            "source,destination,bytes\r\n\r\n1,2,3\r\n\r\n# note\r\n1,38,3",
            ":6: `destination` is 38, but must be 0 to 37",
        ),
        ("source,destination,bytes\n1,1,3", ":2: host 1 sends to itself"),
        ("source,destination,bytes\n1,2,1,000", ":2: \"000\" stands in no column"),
        ("source,destination,bytes,start_us\n1,2,3,-1", ":2: `start_us`: \"-1\""),
        ("source,destination,bytes\n", "holds no flow"),
    ] {
        let error = with_flows(csv, ',').err().unwrap_or_default();
        assert!(error.contains(expected), "{csv}\n{error}");
    }
}

#[test]
fn every_example_can_be_planned() {
    let files = std::fs::read_dir(examples()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let runs = Vec::from_iter(files.filter(|name| name.ends_with(".toml")).map(|name| plans(&example(&name)).len()));
    assert!(runs.len() >= 5 && !runs.contains(&0));
}

//! The scenario format, and every shipped scenario with the model on both sides.

use roce_harness::node::Hardware;
use roce_harness::scenario::{Op, QpGroup, Sides, Traffic};
use roce_harness::{Block, Report, RunOptions, Scenario, run_models};
use roce_wire::capture::CaptureReader;
use std::fs;
use std::path::Path;

const WRITE: &str = "[[qps]]\n[[qps.traffic]]\n";

fn suite(name: &str) -> Vec<(String, Scenario)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testbench/scenarios").join(name);
    let load = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path().display().to_string();
        let scenario = Scenario::parse(&path, &fs::read_to_string(&path).unwrap()).unwrap();
        assert!(!scenario.description.is_empty(), "{path} has no description");
        (path, scenario)
    };
    let scenarios: Vec<_> = fs::read_dir(folder).unwrap().map(load).collect();
    assert!(!scenarios.is_empty());
    scenarios
}

fn play(scenario: &Scenario, bus_bytes: usize, seed: u64) -> Report {
    run_models(Hardware { bus_bytes, ..Hardware::default() }, scenario, &RunOptions { seed, ..RunOptions::default() })
        .unwrap()
}

fn assert_passes(name: &str, bus_bytes: usize, seeds: std::ops::Range<u64>) {
    for (path, scenario) in suite(name) {
        for seed in seeds.clone() {
            assert_eq!(play(&scenario, bus_bytes, seed).failure, None, "{path}, seed {seed}");
        }
    }
}

fn refusal(text: &str) -> String {
    Scenario::parse("my.toml", text).unwrap_err().to_string()
}

#[test]
fn smoke_passes_on_the_model_at_every_width() {
    [8, 16, 32, 64, 128].into_iter().for_each(|bus_bytes| assert_passes("smoke", bus_bytes, 0..2));
}

#[test]
fn full_passes_on_the_model() {
    assert_passes("full", 64, 0..3);
}

#[test]
fn soak_scenarios_are_valid() {
    assert!(suite("soak").iter().any(|(_, scenario)| scenario.qps[0].count >= 1000));
}

#[test]
fn the_manuals_examples_pass() {
    let examples: Vec<_> = include_str!("../../../docs/scenarios.md").split("```toml\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let scenario = Scenario::parse("scenarios.md", example.split("```").next().unwrap()).unwrap();
        assert_eq!(play(&scenario, 64, 1).failure, None);
    }
}

#[test]
fn a_file_and_plain_structs_give_the_same_scenario() {
    let text = "\u{feff}[[qps]]\r\nmtu = [256, '4 KiB']\r\n[[qps.traffic]]\r\nfrom = 'both'\r\nops = ['read']\r\nsize = '0x10..2 mib'\r\n";
    let traffic = Traffic { from: Sides::Both, ops: vec![Op::Read], size: (16..=2 << 20).into(), ..Traffic::default() };
    let group = QpGroup { mtu: [256, 4096].into(), traffic: vec![traffic], ..QpGroup::default() };
    assert_eq!(Scenario::parse("", text), Ok(Scenario { qps: vec![group], ..Scenario::default() }));
}

#[test]
fn mistakes_are_refused_with_their_line_and_cause() {
    for (line, expected) in [
        ("sise = 1", "my.toml:3: unknown field `sise`, expected one of `from`, `ops`, `count`, `size`"),
        ("ops = ['wirte']", "my.toml:3: unknown variant `wirte`, expected one of `write`"),
        ("size = '2 MB'", "my.toml:3: \"2 MB\" is not a whole number"),
        ("size = '9..1'", "my.toml:3: the range \"9..1\" runs backwards"),
        ("size = -1", "my.toml:3: -1 is negative"),
        ("size = []", "my.toml:3: `qps[0].traffic[0].size` is empty"),
        ("size = '1..'", "my.toml:3: `qps[0].traffic[0].size` is 1 or more, but must be 0 to 2147483648"),
        ("size = '1 GiB'\ncount = 9", "my.toml:1: `qps` needs 8589967488 bytes of buffers"),
        ("depth = 64", "my.toml:3: `qps[0].traffic[0].depth` exceeds the group's `ring_slots`, 32"),
        ("error = 'bad_rkey'", "my.toml:3: `qps[0].traffic[0].error` needs the `status`"),
        ("status = 'oops'", "my.toml:3: unknown status `oops`, expected one of SUCCESS, LOC_LEN_ERR"),
        ("[[qps]]\nmtu = 1500", "my.toml:4: `qps[1].mtu` is 1500, but must be a power of two"),
        (
            "[[qps]]\nservice = 'uc'\n[[qps.traffic]]\nops = ['read']",
            "my.toml:6: `qps[1].traffic[0].ops` holds Read, which",
        ),
        (
            "[[qps]]\nservice = 'ud'\n[[qps.traffic]]\nops = ['send']\nsize = 1025",
            "my.toml:7: `qps[1].traffic[0].size` exceeds",
        ),
        (
            "[[qps]]\nsrq_slots = 16\n[[qps.traffic]]\nreceive_delay = 1",
            "my.toml:6: `qps[1].traffic[0].receive_delay` is not for",
        ),
        ("[[qps]]\nrefill_delay = 1", "my.toml:4: `qps[1].refill_delay` is only for"),
        ("[[qps]]\ndrain = 2", "my.toml:4: `qps[1].drain` is 2, but must be a chance"),
        ("[[qps]]\nrecreate = 0.1\nservice = 'uc'", "my.toml:4: `qps[1].recreate` is only for RC"),
        ("[[qps]]\nrecreate = 0.1\n[[qps.traffic]]\nops = ['fetch_add']", "my.toml:4: `qps[1].recreate` is not for"),
        ("[[qps]]\nqp1 = true", "my.toml:4: `qps[1].qp1` needs `service"),
        ("[[inject]]\nkinds = ['bad_qkey']", "my.toml:4: `inject[0].kinds` holds BadQkey, which suits no"),
        ("[nic]\nmin_rate = 0.0", "my.toml:4: `nic.min_rate` is 0, but must be a share"),
        ("[nic]\nalpha_gain = 1024", "my.toml:4: `nic.alpha_gain` is 1024, but must be 0 to 1023"),
        ("[nic]\nglobal_pause = true\nlossless = []", "my.toml:4: `nic.global_pause` needs a `lossless`"),
        ("[nic]\nsend_watchdog = 5", "my.toml:1: `qps[0].timeout` is needed"),
        ("[[nic.priority]]\nnumber = 0\ndscp = 26", "my.toml:1: `qps[0].timeout` is needed"),
        ("[[nic.priority]]\nnumber = 1\nweight = 0", "my.toml:5: `nic.priority[0].weight` is 0"),
        ("[[nic.priority]]\nnumber = 1\nxon_bytes = 5", "my.toml:5: `nic.priority[0].xon_bytes` needs a greater"),
        ("[nic]\npriority = [{ number = 1 }, { number = 1 }]", "my.toml:4: `nic.priority[1].number` has a table"),
        ("[[qps]]\npcp = 3", "my.toml:4: `qps[1].pcp` needs `vlan = 1.0` and `nic.trust_pcp`"),
        ("[link]\ndrop = 5", "my.toml:4: `link.drop` is 5, but must be a chance from 0 to 1"),
        ("[link]\ndrop = nan", "my.toml:4: `link.drop` is NaN"),
        ("[link]\ndrop = 0.1", "my.toml:1: `qps[0].timeout` is needed"),
        (
            "[[expect.frames]]\nopcode = ['ack']",
            "my.toml:4: `expect.frames[0].opcode` holds `ack`, which is none of send_first",
        ),
        ("[qps.unruly]\ntamper = 0.1", "my.toml:1: `qps[0].rnr_retry` must be below 7"),
        ("[qps.unruly]\nstate = 'rtr'", "my.toml:4: `qps[0].unruly.state` lets only `b` post work"),
        ("[expect]\na.timeouts = 1", "my.toml:4: `expect.a.timeouts` is no counter; they are accepted, pause"),
    ] {
        let message = refusal(&format!("{WRITE}{line}"));
        assert!(message.starts_with(expected), "{message}");
    }
    let shuffled = refusal("[link]\nreorder = 0.1\n[[qps]]\nservice = 'uc'");
    assert!(shuffled.starts_with("my.toml:4: `qps[0].service` promises neither order"), "{shuffled}");
    assert_eq!(refusal(""), "my.toml: `qps` is missing: a scenario needs a [[qps]] table");
}

#[test]
fn shares_beyond_the_receive_buffer_are_refused() {
    let text = format!("{WRITE}[[nic.priority]]\nnumber = 3\nheadroom_bytes = '100 KiB'");
    let refused = run_models(Hardware::default(), &Scenario::parse("", &text).unwrap(), &RunOptions::default());
    assert!(refused.is_err_and(|error| error.to_string().starts_with("`nic.priority` needs 135168 bytes")));
}

#[test]
fn a_scenario_that_misses_its_mark_fails() {
    for (text, expected) in [
        (format!("{WRITE}[expect]\ntotal.pause = '1..'"), "`pause` is 0, but `expect.total` asks for 1 or more"),
        (
            format!("{WRITE}[[expect.frames]]\nopcode = ['WRITE_ONLY']\npayload = 63"),
            "0 frames, but its `count` asks for 1 or more",
        ),
        (
            format!("{WRITE}[[expect.frames]]\nfrom = 'b'\nmsn = 1\ncount = 0"),
            "matches 1 frames, but its `count` asks for 0",
        ),
        (
            format!("{WRITE}count = 2\ngap = 500\n[[expect.frames]]\ngap = '..400'"),
            "apart, but its `gap` asks for 0 to 400",
        ),
        ("[[qps]]\nfinishes = '..5'\n[[qps.traffic]]".into(), "but `finishes` expects 0 to 5"),
        (
            "[[qps]]\ntimeout = 4\n[[qps.traffic]]\nstatus = 'rem_op_err'".into(),
            "its status is SUCCESS, not REM_OP_ERR",
        ),
    ] {
        let failure = play(&Scenario::parse("", &text).unwrap(), 64, 0).failure.unwrap();
        assert_eq!(failure.block, Block::Scoreboard);
        assert!(failure.message.ends_with(expected), "{}", failure.message);
    }
}

#[test]
fn a_seed_repeats_its_capture_exactly_and_in_time_order() {
    let text = "[link]\ndrop = 0.1\n[[qps]]\ntimeout = 2\n[[qps.traffic]]\nfrom = 'both'\ncount = 20\nsize = '0..3000'";
    let (scenario, folder) = (Scenario::parse("", text).unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("link.pcapng");
    let [first, again, other] = [1, 1, 2].map(|seed| {
        run_models(
            Hardware::default(),
            &scenario,
            &RunOptions { seed, pcap: Some(path.clone()), ..RunOptions::default() },
        )
        .unwrap();
        fs::read(&path).unwrap()
    });
    assert!(first == again && first != other);

    let mut reader = CaptureReader::open(&path).unwrap();
    let frames: Vec<_> =
        std::iter::from_fn(|| reader.next_frame().unwrap().map(|it| (it.timestamp, it.bytes[11]))).collect();
    assert!(frames.is_sorted_by_key(|&(time, _)| time));
    assert!([0xa, 0xb].iter().all(|side| frames.iter().any(|(_, source)| source == side)));
}

#[test]
fn values_may_be_in_any_letter_case() {
    let parse = |values: &str| Scenario::parse("", &format!("description = 'As Typed'\n{WRITE}{values}")).unwrap();
    let shouted = parse("from = 'BOTH'\nops = ['Send', 'READ']\nsize = '1 KIB'");
    assert_eq!(shouted, parse("from = 'both'\nops = ['send', 'read']\nsize = '1 KiB'"));
    assert_eq!(shouted.description, "As Typed");
}

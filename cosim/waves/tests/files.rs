//! Another project's reader, wellen, reads the files back.

use roce_waves::{Declarations, Label, Value, WaveFile, Waves};
use std::path::Path;

const HEADER: &str = "$scope module TOP $end $scope module top $end $var wire 8 ! pin $end
    $scope struct inner $end $var wire 64 \" wide [63:0] $end $var wire 1 # bit $end $var real 64 $ ratio $end $upscope $end
    $scope module other $end $var wire 8 ! alias $end $upscope $end $upscope $end $upscope $end $enddefinitions $end\n";
const LABELS: [Label; 2] =
    [Label { group: "rx", name: "opcode", bits: None }, Label { group: "rx", name: "psn", bits: Some(24) }];

fn start(path: &Path, scopes: &[&str], most_bytes: Option<usize>) -> Result<WaveFile, roce_waves::Error> {
    let waves = Waves {
        path: path.to_owned(),
        cycles: Vec::new(),
        scopes: scopes.iter().map(|&it| it.into()).collect(),
        most_bytes,
    };
    WaveFile::create(&waves, &Declarations { header: HEADER, top: "top", pins: vec!["pin"], period: 4 }, &LABELS)
}

/// `wide` changes as the clock rises, and `bit` only in cycle 20.
fn play(file: &WaveFile, cycles: std::ops::Range<u64>) {
    for cycle in cycles {
        let bit = if cycle == 20 { "1#\nr0.5 $\n" } else { "" };
        let dump =
            format!("#{}\nb{:08b} !\n{bit}#{}\nb{:064b} \"\n", 4 * cycle, cycle as u8, 4 * cycle + 2, cycle << 40);
        file.append(cycle, dump.as_bytes()).unwrap();
    }
}

fn value(path: &Path, name: &str, time: u64) -> Option<String> {
    let mut waves = wellen::simple::read(path).unwrap();
    let hierarchy = waves.hierarchy();
    let signal = hierarchy[hierarchy.all_vars().find(|&var| hierarchy[var].full_name(hierarchy) == name)?].signal_ref();
    waves.load_signals(&[signal]);
    let (step, signal) = (waves.time_table().partition_point(|&at| at <= time) - 1, waves.get_signal(signal)?);
    let offset = signal.get_offset(step as u32)?;
    Some(signal.get_value_at(&offset, offset.elements - 1).to_string())
}

#[test]
fn both_formats_hold_the_signals_and_labels_given_late() {
    let folder = tempfile::TempDir::with_prefix("wave forms ").unwrap();
    let ascii = String::from_iter(format!("{:32}", "WRITE_ONLY").bytes().map(|letter| format!("{letter:08b}")));
    for (name, text) in [("all.VCD", "WRITE_ONLY"), ("all.fst", &ascii)] {
        let path = folder.path().join(name);
        let file = start(&path, &[], None).unwrap();
        play(&file, 10..3000);
        file.show(2000..2003, [(0, Value::Text("WRITE ONLY".into())), (1, Value::Number(5))]);
        file.finish().unwrap();
        let at = |name, time| value(&path, name, time).unwrap();
        assert_eq!(
            [at("top.inner.wide", 401), at("top.inner.wide", 402)],
            [99u64, 100].map(|it| format!("{:064b}", it << 40))
        );
        assert_eq!(
            [at("top.other.alias", 40), at("top.inner.bit", 80), at("top.inner.ratio", 80)],
            ["00001010", "1", "0.5"]
        );
        assert_eq!([at("protocol.rx.opcode", 8011), at("protocol.rx.psn", 8000)], [text, &format!("{:024b}", 5)]);
        assert_eq!([at("protocol.rx.psn", 7999), at("protocol.rx.psn", 8012)], [0; 2].map(|_| "z".repeat(24)));
    }
}

#[test]
fn a_scope_leaves_the_rest_out_and_a_wrong_one_is_named() {
    let file = tempfile::NamedTempFile::with_suffix(".vcd").unwrap();
    play(&start(file.path(), &["inner"], None).unwrap(), 0..30);
    let has = |name| value(file.path(), name, 100).is_some();
    assert_eq!(["top.inner.bit", "protocol.rx.psn", "top.pin", "top.other.alias"].map(has), [true, true, false, false]);
    let error = start(file.path(), &["top.iner"], None).err().unwrap();
    assert_eq!(error.to_string(), "the design has no scope top.iner; the nearest is top.inner");
}

#[test]
fn a_limit_keeps_the_first_cycles_pins_and_all_of_the_last() {
    let file = tempfile::NamedTempFile::with_suffix(".vcd").unwrap();
    play(&start(file.path(), &[], Some(100_000)).unwrap(), 0..50_000);
    assert!(file.path().metadata().unwrap().len() <= 100_000);
    let at = |name, cycle: u64| value(file.path(), name, 4 * cycle + 2);
    assert_eq!([30, 25_000, 49_999].map(|cycle| at("protocol.waves.detail", cycle).unwrap()), ["ports", "none", "all"]);
    assert_eq!((at("top.pin", 30).unwrap(), at("top.inner.bit", 30)), (format!("{:08b}", 30), None));
    assert_eq!(
        [at("top.inner.bit", 49_999).unwrap(), at("top.inner.wide", 49_999).unwrap()],
        ["1", &format!("{:064b}", 49_999u64 << 40)]
    );
}

//! Bad usage, bad input and missing tools exit 2 and name their cause.

mod common;

use common::{Desk, finish};

const ONE_WRITE: &str = include_str!("../scenarios/smoke/write_single.toml");

#[test]
fn a_scenario_that_cannot_be_read() {
    let desk = Desk::new();
    desk.write("typo.toml", "[[qps]]\nmut = 1024\n");
    desk.refuses("run typo.toml", "typo.toml:2: unknown field `mut`");
    desk.write("binary.toml", [0xff, 0xfe, 0]);
    desk.refuses("run binary.toml", "binary.toml: a scenario is TOML text in UTF-8");
    desk.write("huge.toml", "#".repeat(2 << 20));
    desk.refuses("run huge.toml", "huge.toml: a scenario is at most");
    desk.refuses("run absent.toml", "absent.toml: No such file");
}

#[test]
fn a_selection_that_matches_nothing() {
    let desk = Desk::new();
    desk.refuses("run wirte_single", "the nearest name is `write_single`");
    desk.refuses("regress --filter 'nothing*'", "no scenario in the full suite matches `nothing*`");
    desk.refuses("regress --seeds 0", "--seeds");
    desk.refuses("regress --seed 18446744073709551615 --seeds 2", "past the last seed");
}

#[test]
fn an_unknown_or_impossible_parameter() {
    let desk = Desk::new();
    desk.refuses("regress --param WIDTH=64", "no parameter WIDTH; its parameters are: DATA_WIDTH, ");
    desk.refuses("regress --param DATA_WIDTH", "expected NAME=VALUE");
    desk.refuses("regress --param DATA_WIDTH=-64", "DATA_WIDTH needs a whole number");
    desk.refuses("regress --param DATA_WIDTH=0x100000040", "DATA_WIDTH cannot hold 4294967360");
    for width in [0, 100, 65536] {
        desk.refuses(&format!("regress --param DATA_WIDTH={width}"), "DATA_WIDTH must be a power of two");
    }
    desk.refuses("regress --param QP_CACHE_WAYS=0", "QP_CACHE_WAYS must be");
}

#[test]
fn rtl_that_does_not_compile() {
    let desk = Desk::new();
    desk.refuses("regress --rtl rtl", "expected a folder that holds files.f");
    desk.nic_with("assign = ;");
    let line = 1 + desk.read("rtl/roce_nic.sv").lines().position(|line| line == "assign = ;").unwrap();
    desk.refuses("regress --rtl rtl", &format!("does not compile:\n%Error: roce_nic.sv:{line}:"));
}

#[test]
fn a_missing_verilator() {
    let desk = Desk::new();
    let mut bare = desk.command("regress");
    bare.env_clear().env("PATH", desk.path("bin")).env("ROCE_COSIM_HOME", desk.path("home"));
    assert!(finish(&mut bare, 2).1.contains("cannot find Verilator in "));
    let (_, stderr) = finish(desk.command("regress").env("ROCE_COSIM_VERILATOR", desk.path("absent")), 2);
    assert!(stderr.contains("cannot find Verilator at ") && stderr.contains("absent"), "{stderr}");
}

#[test]
fn an_output_that_would_destroy_a_file() {
    let desk = Desk::new();
    desk.write("mine.toml", ONE_WRITE);
    desk.refuses("run mine.toml --pcap ./mine.toml", "would overwrite the input");
    desk.refuses("run write_single --pcap mine.toml", "exists and is not a capture");
    desk.refuses("run write_single --waves mine.toml", "must end in .vcd or .fst");
    desk.refuses("run write_single --out mine.toml", "not a folder");
    desk.refuses("run write_single --pcap both.vcd --waves both.vcd", "a waveform's name");
    desk.refuses("run write_single --pcap absent/frames.pcapng", "its folder does not exist");
    assert_eq!(desk.read("mine.toml"), ONE_WRITE);
}

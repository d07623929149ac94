//! Drives `counter/` through the binding. Set `ROCE_COSIM_VERILATOR` to test another Verilator.

use roce_verilator::{Design, Error, Library, Sim, Toolchain, Tracing};
use std::assert_matches;
use std::path::{Path, PathBuf};
use std::{env, fs};
use tempfile::TempDir;

fn counter(params: &[(&str, u64)]) -> Design {
    Design {
        root: Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/counter"),
        top: "counter".to_owned(),
        params: params.iter().map(|&(name, value)| (name.to_owned(), value)).collect(),
        waves: None,
    }
}

/// A copy of the counter, under an awkward name, in which `file` has `old` replaced by `new`.
fn edited(file: &str, old: &str, new: &str) -> (TempDir, Design) {
    let folder = TempDir::with_prefix("it's a copy ").unwrap();
    for entry in fs::read_dir(counter(&[]).root).unwrap().map(Result::unwrap) {
        let text = fs::read_to_string(entry.path()).unwrap();
        let text = if entry.file_name() == file { text.replace(old, new) } else { text };
        fs::write(folder.path().join(entry.file_name()), text).unwrap();
    }
    let design = Design { root: folder.path().to_owned(), ..counter(&[]) };
    (folder, design)
}

fn build(design: &Design) -> Result<PathBuf, Error> {
    Toolchain::find()?.build(design)
}

fn load(design: &Design) -> Library {
    Library::load(&build(design).unwrap_or_else(|error| panic!("{error}"))).unwrap()
}

fn refusal(design: &Design) -> String {
    build(design).unwrap_err().to_string()
}

fn set(sim: &mut Sim, name: &str, value: u64) {
    sim.set(sim.port(name).unwrap(), value);
}

fn get(sim: &Sim, name: &str) -> u64 {
    sim.get(sim.port(name).unwrap())
}

/// A counter that has had one cycle of reset and then counted for `cycles`.
fn counted(library: &Library, cycles: u64) -> Sim {
    let mut sim = library.instantiate(1);
    sim.cycle().unwrap();
    set(&mut sim, "rst_ni", 1);
    set(&mut sim, "enable_i", 1);
    (0..cycles).for_each(|_| sim.cycle().unwrap());
    sim
}

#[test]
fn ports_of_every_size_carry_values() {
    let mut sim = counted(&load(&counter(&[])), 300);
    let (wide_in, wide_out) = (sim.port("wide_i").unwrap(), sim.port("wide_o").unwrap());
    assert_eq!(wide_in.width(), 200);
    let pattern: Vec<u8> = (0..25).collect();
    sim.bytes_mut(wide_in).copy_from_slice(&pattern);
    set(&mut sim, "address_i", 0xffff_1234_5678_9abc);
    sim.cycle().unwrap();

    assert_eq!(get(&sim, "count_o"), 301);
    assert_eq!(sim.bytes(sim.port("count_o").unwrap()), 301u16.to_le_bytes());
    assert_eq!(get(&sim, "address_o"), 0x1234_5678_9abc);
    assert!(sim.bytes(wide_out).iter().map(|byte| !byte).eq(pattern));
    assert_eq!(
        sim.port("cout_o").unwrap_err().to_string(),
        "the top module has no port cout_o; the nearest is count_o"
    );
}

#[test]
fn parameters_report_their_elaborated_values() {
    let library = load(&counter(&[("WIDTH", 20)]));
    assert_eq!(["WIDTH", "LANES", "LAST"].map(|name| library.parameter(name)), [Some(20), Some(5), None]);
    assert_eq!(library.instantiate(1).port("count_o").unwrap().width(), 20);
    assert_eq!(get(&counted(&library, 70_000), "count_o"), 70_000);
}

#[test]
fn the_seed_alone_decides_the_initial_state() {
    let library = load(&counter(&[]));
    let sims = [0, 1, 1 << 32, 0, 1].map(|seed| library.instantiate(seed));
    let [zero, one, large, zero_again, one_again] = sims.each_ref().map(|sim| get(sim, "never_reset_o"));
    assert_eq!((zero, one), (zero_again, one_again));
    assert!(zero != one && zero != large && one != large);
}

#[test]
fn a_stop_ends_only_its_own_simulation_and_says_why() {
    let library = load(&counter(&[]));
    let mut bystander = counted(&library, 3);
    for (misbehaviour, why) in
        [(1, "asserted at count 7"), (2, "gave up"), (3, "counter.sv:33: $finish"), (5, "converge")]
    {
        let mut sim = counted(&library, 7);
        set(&mut sim, "misbehave_i", misbehaviour);
        let stopped = sim.cycle().unwrap_err();
        assert!(stopped.message.contains(why), "{stopped}");
        set(&mut sim, "misbehave_i", 0);
        assert_eq!(sim.cycle(), Err(stopped));
    }
    set(&mut bystander, "misbehave_i", 4);
    bystander.cycle().unwrap();
    assert_eq!(get(&bystander, "count_o"), 4);
}

#[test]
fn assertions_wait_for_the_end_of_reset() {
    let mut sim = load(&counter(&[])).instantiate(1);
    set(&mut sim, "misbehave_i", 1);
    sim.cycle().unwrap();
    set(&mut sim, "rst_ni", 1);
    assert!(sim.cycle().is_err());
}

#[test]
fn a_dump_holds_the_cycles_since_it_was_started() {
    let mut sim = counted(&load(&Design { waves: Some(Tracing::default()), ..counter(&[]) }), 99);
    assert!(sim.declarations().unwrap().contains(" count_o "));
    sim.start_dump();
    (0..10).for_each(|_| sim.cycle().unwrap());
    let vcd = String::from_utf8(sim.take_dump().unwrap()).unwrap();
    let times: Vec<u64> = vcd.lines().filter_map(|line| line.strip_prefix('#')?.parse().ok()).collect();
    assert_eq!(times, (400..440).step_by(2).collect::<Vec<_>>());
    assert!(vcd.contains(&format!("b{:012b} ", 109)));
}

#[test]
fn waves_need_a_build_that_has_them() {
    assert_matches!(load(&counter(&[])).instantiate(1).declarations(), Err(Error::WavesNotBuilt));
}

#[test]
fn the_same_sources_elsewhere_are_not_built_again() {
    let original = build(&counter(&[])).unwrap();
    let (_folder, copy) = edited("files.f", "counter.sv\n", "\u{feff}// Saved on Windows.\r\n\r\ncounter.sv\r\n");
    let toolchain = Toolchain::find().unwrap();
    let found = toolchain.build_from(&toolchain.read(&copy.root).unwrap(), &copy, false, || panic!("built again"));
    assert_eq!(found.unwrap(), original);
}

#[test]
fn an_edit_to_an_included_file_takes_effect() {
    let (_folder, design) = edited("step.svh", "1", "3");
    assert_eq!(get(&counted(&load(&design), 5), "count_o"), 15);
}

#[test]
fn the_cache_may_have_spaces_in_its_path() {
    let usual = roce_verilator::home().unwrap();
    let verilator = env::var_os("ROCE_COSIM_VERILATOR").map_or(usual.join("tools/bin/verilator"), PathBuf::from);
    let verilator = which::which(verilator).or_else(|_| which::which("verilator")).unwrap();
    let home = TempDir::with_prefix("my cache ").unwrap();
    fs::create_dir_all(usual.join("ccache")).unwrap();
    std::os::unix::fs::symlink(usual.join("ccache"), home.path().join("ccache")).unwrap();

    let library = Toolchain::with(&verilator, home.path()).unwrap().build(&counter(&[])).unwrap();
    assert!(library.starts_with(home.path()));
    assert_eq!(get(&counted(&Library::load(&library).unwrap(), 5), "count_o"), 5);
}

#[test]
fn bad_parameters_are_named() {
    for (name, value, expected) in [
        ("WIDHT", 8, "counter has no parameter WIDHT; its parameters are: LANES, WIDTH"),
        ("LAST", 8, "counter has no parameter LAST"),
        ("WIDTH", 0, "WIDTH must be at least 4"),
        ("WIDTH", 65, "WIDTH must be at most 64"),
        ("WIDTH", (1 << 32) + 8, "WIDTH cannot hold 4294967304"),
    ] {
        let message = refusal(&counter(&[(name, value)]));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn broken_rtl_is_reported_at_its_file_and_line() {
    for (file, old, new, expected) in [
        ("counter.sv", "assign ring_o", "assign assign", "counter.sv:22:"),
        ("counter.sv", "step.svh", "gone.svh", "gone.svh"),
        ("files.f", "counter.sv", "counter.sv\ngone.sv", "files.f: line 2: `gone.sv` is not a file"),
        ("files.f", "counter.sv", "", "lists no source file"),
    ] {
        let (_folder, design) = edited(file, old, new);
        let message = refusal(&design);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn an_old_verilator_and_a_missing_compiler_are_named() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("include")).unwrap();
    fs::write(folder.path().join("include/verilated.mk"), "CXX = absent-c++\n").unwrap();
    let verilator = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fake_verilator");
    for (version, expected) in [("4.228", "needs Verilator 5.006 or newer"), ("5.006", "C++ compiler `absent-c++`")] {
        let named = folder.path().join(version);
        std::os::unix::fs::symlink(&verilator, &named).unwrap();
        let message = Toolchain::with(&named, folder.path()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn plusargs_reach_only_the_simulations_that_were_given_them() {
    let plain = load(&counter(&[]));
    let fragile = plain.with_plusargs(&["+other".to_owned(), "+fragile".to_owned()]).unwrap();
    let survives = |library: &Library| {
        let mut sim = counted(library, 1);
        set(&mut sim, "misbehave_i", 6);
        sim.cycle().is_ok()
    };
    assert!(!survives(&fragile) && survives(&plain));
}

#[test]
fn sources_hold_included_files() {
    let sources = Toolchain::find().unwrap().read(&counter(&[]).root).unwrap().files();
    let names: Vec<_> = sources.iter().map(|path| path.file_name().unwrap()).collect();
    assert!(names.len() == 2 && names.iter().all(|&name| name == "counter.sv" || name == "step.svh"), "{sources:?}");
}

#[test]
fn code_that_is_not_elaborated_has_no_references() {
    let (_folder, mut design) = edited(
        "counter.sv",
        "  assign ring_o",
        "  logic spare;\n  if (WIDTH == 8) assign spare = clk_i;\n  assign ring_o",
    );
    let toolchain = Toolchain::find().unwrap();
    let source = toolchain.read(&design.root).unwrap();
    let spare = |design: &Design| toolchain.references(&source, design).unwrap().get("spare").copied();
    assert_eq!(spare(&design), None);
    design.params.insert("WIDTH".to_owned(), 8);
    assert_eq!(spare(&design), Some(1));
}

//! Simulates every mutant of `tricky.sv` both ways, switched on and patched in.

use roce_mutation::{Source, find, instrument, switches};
use roce_verilator::{Design, Library, Toolchain};
use std::fs;

#[test]
fn a_switch_does_what_its_patch_does_and_nothing_while_off() {
    let sources = [Source::parse("tricky.sv", include_bytes!("tricky.sv").into())];
    let found = find(&sources);
    // What a variable holds once it is never assigned depends on its random start.
    let undriven = ["{total, flags, filled} = '0; -> ;", "state = ", "chosen = "];
    let mutants: Vec<_> =
        found.iter().filter(|m| !undriven.iter().any(|start| m.change().starts_with(start))).collect();
    assert!(mutants.len() > 100 && sources[0].unreadable_lines().is_empty());

    // Copy 0 is the original, and copy N has mutant N - 1.
    let copies = [sources[0].bytes.clone()].into_iter().chain(mutants.iter().map(|mutant| mutant.applied()));
    let mut text = switches(&mutants) + &String::from_utf8(instrument(&sources[0], &mutants)).unwrap();
    let mut top = format!(
        "module top (input clk_i, input [7:0] copy, input [3:0] a, b, s, input [2:0] t, output same);
         logic [127:0] switched, patched[{}]; assign same = switched == patched[copy];
         tricky u (.y(switched), .*);",
        mutants.len() + 1
    );
    for (index, copy) in copies.enumerate() {
        text += &String::from_utf8(copy).unwrap().replace("module tricky", &format!("module copy{index}"));
        top += &format!("copy{index} u{index} (.y(patched[{index}]), .*);\n");
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("all.sv"), text + &top + "endmodule\n").unwrap();
    fs::write(folder.path().join("files.f"), "all.sv").unwrap();
    let design = Design { root: folder.path().into(), top: "top".into(), params: [].into(), waves: None };
    let built = Toolchain::find().unwrap().build(&design).unwrap_or_else(|error| panic!("{error}"));
    let library = Library::load(&built).unwrap();

    let agrees = |plusargs: &[String], copy: usize| {
        let mut sim = library.with_plusargs(plusargs).unwrap().instantiate(1);
        let [a, b, s, t, chosen, same] = ["a", "b", "s", "t", "copy", "same"].map(|name| sim.port(name).unwrap());
        sim.set(chosen, copy as u64);
        // Every pair of `a` and `b`, and every pair of `s` and `t`.
        (0..1024).all(|step: u64| {
            for (port, value) in [(a, step), (b, step >> 4), (s, step / 5), (t, step / 80)] {
                sim.set(port, value);
            }
            sim.cycle().unwrap();
            sim.get(same) == 1
        })
    };
    assert!(agrees(&[], 0));
    let mut visible = 0;
    for (index, mutant) in mutants.iter().enumerate() {
        assert!(agrees(&[mutant.plusarg()], index + 1), "line {}: {}", mutant.line, mutant.change());
        visible += usize::from(!agrees(&[mutant.plusarg()], 0));
    }
    assert!(visible * 10 > mutants.len() * 9, "only {visible} of {} mutants change anything", mutants.len());
}

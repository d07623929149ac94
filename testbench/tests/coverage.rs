//! `regress --coverage`.

mod common;

use common::Desk;
use std::fs;

const IDLE: &str = "logic never_q;\nalways_ff @(posedge clk_i) begin\n  if (!rst_ni) never_q <= 0;\n  else if (never_q) never_q <= 1 < 0; // <b>\nend";

#[test]
fn holes_are_counted_listed_and_excluded_with_their_reasons() {
    let desk = Desk::new();
    desk.nic_with(IDLE);
    let measure = |selection: &str| {
        let result = desk.json(&format!("regress {selection} --coverage --rtl rtl"), 0)["coverage"].take();
        let read = |name| fs::read_to_string(format!("{}/{name}", result["folder"].as_str().unwrap())).unwrap();
        (
            ["line", "toggle", "functional"].map(|kind| result[kind].as_f64().unwrap()),
            read("index.html"),
            read("lcov.info"),
        )
    };
    let ((one, ..), (all, page, lcov)) = (measure("--filter write_single"), measure("--suite smoke"));
    assert!(std::iter::zip(one, all).all(|(one, all)| 0.0 < one && one < all && all < 100.0), "{one:?} {all:?}");

    let line = 1 + desk.read("rtl/roce_nic.sv").lines().position(|line| line.contains("if (never_q)")).unwrap();
    let (holes, excluded) = page.split_once("Excluded lines").unwrap();
    assert!(
        holes.contains(&format!("roce_nic.sv:{line}<")) && holes.contains("&lt;b&gt;") && !excluded.contains("never_q")
    );
    let record = lcov.split("SF:").find(|record| record.lines().next().unwrap().ends_with("/rtl/roce_nic.sv")).unwrap();
    assert!(record.contains(&format!("\nDA:{line},0\n")), "{record}");

    desk.write(
        "rtl/coverage_exclusions.toml",
        "[[exclude]]\nlines = ['(never_q)']\nsignals = ['never_*']\nreason = 'Stuck'",
    );
    let (_, page, _) = measure("--filter write_single");
    let (holes, excluded) = page.split_once("Excluded lines").unwrap();
    assert!(!holes.contains("never_q") && excluded.matches("Stuck").count() == 2);

    desk.write("rtl/coverage_exclusions.toml", "[[exclude]]\nlines = ['x']\nreason = ' '");
    desk.refuses("regress --coverage --rtl rtl", "coverage_exclusions.toml: `exclude[0]`: has an empty `reason`");
}

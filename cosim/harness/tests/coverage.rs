//! The full suite against the coverage plan.

use roce_harness::coverage::Coverage;
use roce_harness::{RunOptions, Scenario, run};
use roce_verilator::{Design, Library, Toolchain};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

#[test]
fn the_full_suite_passes_and_hits_every_bin_but_the_excluded() {
    let (root, toolchain) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Toolchain::find().unwrap());
    let (mut coverage, mut libraries) = (Coverage::default(), BTreeMap::new());
    let files = ["smoke", "full"].map(|suite| root.join("testbench/scenarios").join(suite).read_dir().unwrap());
    let paths = Vec::from_iter(files.into_iter().flatten().map(|entry| entry.unwrap().path()));
    // The rarest bins need luck, which a few more seeds supply.
    for seed in 1..=3 {
        for path in &paths {
            let scenario = Scenario::parse(&path.to_string_lossy(), &fs::read_to_string(path).unwrap()).unwrap();
            let library = libraries.entry(scenario.params.clone()).or_insert_with_key(|params| {
                let design =
                    Design { root: root.join("rtl"), top: "roce_nic".into(), params: params.clone(), waves: None };
                Library::load(&toolchain.build(&design).unwrap()).unwrap()
            });
            let report = run(library, &scenario, &RunOptions { seed, ..RunOptions::default() }, &mut |_| ()).unwrap();
            assert_eq!(report.failure, None, "{}, seed {seed}", path.display());
            coverage += &report.coverage;
        }
        if coverage.score().0 == coverage.score().1 {
            break;
        }
    }
    let wrong = Vec::from_iter(coverage.bins().filter(|bin| bin.excluded.is_some() == (bin.hits > 0)));
    assert_eq!(wrong, []);
}

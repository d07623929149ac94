//! The `fuzz` command, and the known faults of real stacks that it must find.

mod common;

use common::Desk;
use roce_verilator::{Design, Toolchain};
use std::fs;
use std::path::Path;

#[test]
fn a_short_fuzz_of_our_nic_is_clean() {
    let result = Desk::new().json("fuzz --cases 2400 --seed 1", 0);
    assert_eq!((result["cases"].as_u64(), result["passed"].as_u64()), (Some(2400), Some(2400)));
    assert!(result["checked"].as_object().unwrap().values().all(|count| count.as_u64() > Some(0)));
}

#[test]
fn the_cases_depend_on_the_seed_and_not_on_the_jobs() {
    let desk = Desk::new();
    let cycles = |options: &str| desk.json(&format!("fuzz --cases 200 {options}"), 0)["cycles"].take();
    assert_eq!(cycles("--seed 5 --jobs 1"), cycles("--seed 5 --jobs 3"));
    assert_ne!(cycles("--seed 5"), cycles("--seed 6"));
}

#[test]
fn a_corpus_is_kept_between_runs_and_is_a_regression() {
    let desk = Desk::new();
    let files = || fs::read_dir(desk.path("my corpus")).unwrap().count() as u64;
    let first = desk.json("fuzz --cases 40 --corpus 'my corpus'", 0)["corpus"].as_u64().unwrap();
    assert!(first > 10 && files() == first);
    assert_eq!(desk.json("regress --scenarios 'my corpus'", 0)["passed"], first);

    // The stored cases come first, and teach most of what the same fresh ones could.
    let again = desk.json(&format!("fuzz --cases {} --corpus 'my corpus'", first + 40), 0)["corpus"].as_u64().unwrap();
    assert!(again > first / 2 && (first + 1..first + 40).contains(&files()));

    desk.write("my corpus/notes.toml", "[[qps]]\nmtu = 3");
    desk.refuses("fuzz --corpus 'my corpus'", "notes.toml:2: `qps[0].mtu` is 3");
}

#[test]
fn bad_usage_is_refused() {
    let desk = Desk::new();
    desk.write("file", "");
    desk.refuses("fuzz --time 120", "unit");
    desk.refuses("fuzz --time 0s", "above zero");
    desk.refuses("fuzz --cases 0", "--cases");
    desk.refuses("fuzz --corpus file", "--corpus file");
    desk.refuses("fuzz --param NO_SUCH=1", "NO_SUCH");
    desk.refuses("regress --scenarios .", "no .toml file in .");
}

fn desk_with(name: &str) -> Desk {
    let (desk, patch) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("faults/{name}.patch")));
    desk.nic_with("");
    let patch = fs::read_to_string(patch).unwrap();
    let patch = diffy::Patch::from_str(&patch).unwrap();
    let file = patch.original().unwrap().strip_prefix("a/").unwrap();
    desk.write(file, diffy::apply(&desk.read(file), &patch).unwrap());
    desk
}

/// A patch that still applies may name a signal that is gone.
fn elaborates(name: &str) {
    let (desk, toolchain) = (desk_with(name), Toolchain::find().unwrap());
    let design = Design { root: desk.path("rtl"), top: "roce_nic".into(), params: [].into(), waves: None };
    if let Err(error) = toolchain.references(&toolchain.read(&design.root).unwrap(), &design) {
        panic!("{name}: {error}");
    }
}

/// Its own scenario must fail. So must a fuzz, with a small file that fails on this RTL alone.
fn is_caught(name: &str) {
    let desk = desk_with(name);
    desk.json(&format!("run known_{name} --rtl rtl --wave-cycles 0"), 1);

    let found = desk.json("fuzz --cases 10000 --rtl rtl --wave-cycles 0", 1);
    let shrunk = shlex::try_quote(found["failures"][0]["scenario"].as_str().unwrap()).unwrap();
    assert!(found["operations"].as_u64().unwrap() <= 5, "{found}");
    desk.json(&format!("run {shrunk} --rtl rtl --wave-cycles 0"), 1);
    desk.json(&format!("run {shrunk}"), 0);
}

macro_rules! known_faults {
    ($($always:ident)*; $($on_request:ident)*) => {
        #[test]
        fn every_patch_applies_and_elaborates() {
            [$(stringify!($on_request)),*].into_iter().for_each(elaborates);
        }
        $(
            #[test]
            fn $always() {
                is_caught(stringify!($always));
            }
        )*
        $(
            #[test]
            #[ignore = "each patch needs a build of its own"]
            fn $on_request() {
                is_caught(stringify!($on_request));
            }
        )*
    };
}

known_faults! {
    ack_skips_pending_read pause_refresh_too_late;
    icrc_skips_pad dup_read_resets_opcode read_retry_wrong_length rnr_wait_cut_short msn_per_packet
    write_imm_zero_byte_len zero_length_uses_rkey dup_atomic_not_replayed rnr_retry_7_finite multi_packet_write_stalls
    stale_psn_after_qp_recreate single_beat_frame_stall implicit_ack_no_completion ack_interval_collapses
}

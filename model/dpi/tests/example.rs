//! The example testbench, in Verilator.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Cargo does not tell a test where its package's C library is, so this builds one as a user would.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dpi");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--package", "roce-dpi", "--target-dir"]).arg(&target);
    assert!(cargo.status().unwrap().success());
    target.join("debug/libroce_dpi.so")
});

fn run(plusargs: &[&str]) -> (bool, String) {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new(own.join("../../examples/dpi/run"));
    let output = command.arg(&*LIBRARY).arg(own.join("roce_model_pkg.sv")).args(plusargs).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_write_survives_a_lost_frame() {
    let (passed, text) = run(&[]);
    assert!(passed && text.contains("PASS: 5000 bytes arrived"), "{text}");
}

#[test]
fn the_judge_names_a_corrupt_frame() {
    let (passed, text) = run(&["+corrupt"]);
    assert!(!passed && text.contains("frame 3: icrc"), "{text}");
}

#[test]
fn a_null_handle_or_a_wild_length_is_refused() {
    let problem = |host, length| {
        // SAFETY: every function gives a C string, which lasts until the next call.
        unsafe { std::ffi::CStr::from_ptr(roce_dpi::roce_receive(host, &[0; 9216], length)) }.to_owned()
    };
    let [mut one, mut other] = [1, 2].map(|ip| roce_dpi::roce_new(2, ip));
    assert_eq!(problem(one.as_deref_mut(), 60), c"");
    assert_eq!(problem(other.as_deref_mut(), -1), c"the length is -1, but must be 0 to 9216");
    assert_eq!(problem(None, 60), c"the handle is null");
}

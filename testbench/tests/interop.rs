//! A short part of the matrix against Linux, and the command's care of its guest.

mod common;

use common::{Desk, finish};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
fn each_role_passes_against_linux_and_leaves_a_capture() {
    let desk = Desk::new();
    // RC in every encapsulation, RNR, reordering and two of the stock programs.
    let result = desk.json("interop --filter 'r*'", 0);
    let cases = result["cases"].as_array().unwrap();
    assert!(cases.len() >= 25 && result["passed"] == cases.len() && result["checked"]["wire"].as_u64() > Some(500));
    for case in cases {
        let frames = desk.read_capture(case["capture"].as_str().unwrap());
        assert!(frames.len() as u64 > case["frames"]["from_nic"].as_u64().unwrap(), "{case}");
    }
}

/// A folder for `PATH` in which QEMU is this script.
fn with_qemu(desk: &Desk, script: &str) -> Command {
    desk.write("script", format!("#!/bin/sh\n{script}\n"));
    // Another process installs it: a file that this one has open for writing may be inherited, and then cannot run.
    finish(Command::new("install").arg("-D").args([desk.path("script"), desk.path("bin/qemu-system-x86_64")]), 0);
    let mut command = desk.command("interop --filter rc_send_from_nic");
    command.env("PATH", format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap()));
    command
}

#[test]
fn a_missing_qemu_and_a_guest_that_does_not_boot_are_named() {
    let desk = Desk::new();
    let (_, stderr) = finish(desk.command("interop").env("PATH", desk.path("")), 2);
    assert!(stderr.contains("cannot find qemu-system-x86_64"), "{stderr}");
    let (_, stderr) = finish(&mut with_qemu(&desk, "echo Kernel panic >&2"), 2);
    assert!(stderr.contains("the guest did not boot") && stderr.contains("Kernel panic"), "{stderr}");
    desk.refuses("interop --filter nothing", "the cases are rc_send_from_nic, ");
}

#[test]
fn no_guest_outlives_an_interrupt() {
    let desk = Desk::new();
    finish(Command::new("mkfifo").arg(desk.path("started")), 0);
    let script =
        format!("echo $$ >{}; exec sleep 1000", shlex::try_quote(desk.path("started").to_str().unwrap()).unwrap());
    let mut command = with_qemu(&desk, &script).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let guest = BufReader::new(fs::File::open(desk.path("started")).unwrap()).lines().next().unwrap().unwrap();
    finish(Command::new("sh").args(["-c", &format!("kill -INT {}", command.id())]), 0);
    assert_eq!(command.wait().unwrap().code(), Some(130));
    assert!(!fs::exists(format!("/proc/{guest}")).unwrap());
}

//! Runs the command as a user does, in a folder of its own whose name needs quoting.

#![allow(dead_code, reason = "each test file uses a part")]

use roce_wire::capture::{CaptureReader, CaptureWriter};
use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("a user's $desk ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn read_capture(&self, name: &str) -> Vec<Vec<u8>> {
        let mut reader = CaptureReader::open(&self.path(name)).unwrap();
        std::iter::from_fn(|| reader.next_frame().unwrap().map(|frame| frame.bytes.clone())).collect()
    }

    pub fn write_capture(&self, name: &str, frames: &[Vec<u8>]) {
        let mut writer = CaptureWriter::create(&self.path(name)).unwrap();
        frames.iter().for_each(|frame| writer.write(0, frame).unwrap());
        writer.finish().unwrap();
    }

    /// Copies the NIC to `rtl`, with `text` added at the end of its top module.
    pub fn nic_with(&self, text: &str) {
        roce_rtl::export(&self.path("rtl")).unwrap();
        self.write("rtl/roce_nic.sv", self.read("rtl/roce_nic.sv").replace("endmodule", &format!("{text}\nendmodule")));
    }

    /// Copies the examples of other people's RTL.
    pub fn with_examples() -> Self {
        let (desk, examples) = (Self::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../examples"));
        let folders = ["acme_icrc", "acme_nic"].map(|name| format!("{examples}/{name}"));
        finish(Command::new("cp").arg("-r").args(folders).arg(desk.0.path()), 0);
        desk
    }

    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old}");
        self.write(name, text.replace(old, new));
    }

    pub fn put_bug_in(&self, example: &str) {
        let (source, patch) = (format!("{example}/{example}.v"), self.read(&format!("{example}/bug.patch")));
        self.write(&source, diffy::apply(&self.read(&source), &diffy::Patch::from_str(&patch).unwrap()).unwrap());
    }

    /// `arguments` is split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roce-cosim"));
        command.current_dir(&self.0).args(shlex::split(arguments).unwrap());
        command
    }

    pub fn json(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_str(&finish(self.command(arguments).arg("--json"), status).0).unwrap()
    }

    /// Checks that the command exits 2 with no result, and that its message holds `cause`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let (stdout, stderr) = finish(&mut self.command(arguments), 2);
        assert!(stdout.is_empty() && stderr.contains(cause), "{arguments}: {stdout}{stderr}");
    }
}

/// Standard output and standard error of a command that must exit with `status`.
#[track_caller]
pub fn finish(command: &mut Command, status: i32) -> (String, String) {
    let Output { status: actual, stdout, stderr } = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
    assert_eq!(actual.code(), Some(status), "{command:?}\n{stdout}{stderr}");
    (stdout, stderr)
}

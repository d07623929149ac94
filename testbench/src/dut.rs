//! A `--dut` file, and the `Host` that this program may have been built with.

use anyhow::Result;
use roce_harness::dut::{Dut, Host};
use roce_input::{InputError, Invalid, MOST_TOML_BYTES};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static NEW_HOST: OnceLock<fn() -> Box<dyn Host>> = OnceLock::new();

pub fn set_host(new_host: fn() -> Box<dyn Host>) {
    NEW_HOST.get_or_init(|| new_host);
}

pub fn has_host() -> bool {
    NEW_HOST.get().is_some()
}

pub fn new_host() -> Option<Box<dyn Host>> {
    NEW_HOST.get().map(|new_host| new_host())
}

#[derive(Clone)]
pub struct Described {
    pub path: PathBuf,
    pub dut: Dut,
    text: String,
}

impl Described {
    pub fn read(path: &Path) -> Result<Self> {
        let text = roce_input::read_text(path, "a description of RTL", "TOML", MOST_TOML_BYTES)?;
        Ok(Self { path: path.to_owned(), dut: Dut::parse(&path.to_string_lossy(), &text)?, text })
    }

    pub fn locate(&self, invalid: &Invalid) -> InputError {
        Dut::locate(&self.path.to_string_lossy(), &self.text, invalid)
    }
}

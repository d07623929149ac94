//! Checks `--pcap` and `--waves` before any slow work, so that neither destroys a file by accident.

use crate::cli::Recordings;
use anyhow::{Context, Result, ensure};
use roce_harness::{Watch, Waves};
use roce_waves::Format;
use same_file::is_same_file;
use std::fs::File;
use std::io::Read;
use std::path::{self, Path};

const PCAPNG_MAGIC: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];

impl Recordings {
    pub fn watch(&self) -> Watch {
        let (cycles, scopes) = (vec![self.wave_range.clone().unwrap_or(0..u64::MAX)], self.wave_scope.clone());
        Watch { waves: self.waves.clone().map(|path| Waves { path, cycles, scopes, most_bytes: None }), explains: None }
    }

    /// Refuses a file that cannot be written, that is the `input`, or that holds something else.
    pub fn check(&self, input: &Path) -> Result<()> {
        self.waves.as_deref().map(Format::of).transpose()?;
        for (option, output) in [("--pcap", &self.pcap), ("--waves", &self.waves)] {
            if let Some(output) = output {
                check_output(output, input).with_context(|| format!("{option} {}", output.display()))?;
            }
        }
        let Some(pcap) = &self.pcap else { return Ok(()) };
        ensure!(Format::of(pcap).is_err(), "--pcap {}: that is a waveform's name", pcap.display());
        ensure!(may_become_a_capture(pcap), "--pcap {}: the file exists and is not a capture", pcap.display());
        Ok(())
    }
}

pub fn check_output(output: &Path, input: &Path) -> Result<()> {
    ensure!(!output.is_dir(), "that is a folder");
    ensure!(path::absolute(output)?.parent().is_some_and(Path::is_dir), "its folder does not exist");
    // Opening a pipe to compare it would block.
    let is_input = output.is_file() && input.is_file() && is_same_file(output, input)?;
    ensure!(!is_input, "that would overwrite the input");
    Ok(())
}

fn may_become_a_capture(path: &Path) -> bool {
    let holds_data = path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
    let named_so =
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("pcap") || end.eq_ignore_ascii_case("pcapng"));
    let mut magic = [0; 4];
    !holds_data
        || named_so
        || File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok_and(|()| magic == PCAPNG_MAGIC)
}

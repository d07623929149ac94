//! A design's text after preprocessing, which holds every included file.

use crate::build::run_verilator;
use crate::{Design, Error, FileList, Toolchain};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Source {
    text: Vec<u8>,
    sha256: String,
}

impl Source {
    fn new(text: Vec<u8>) -> Self {
        Self { sha256: hex::encode(Sha256::digest(&text)), text }
    }

    pub fn followed_by(&self, more: &str) -> Self {
        Self::new([&self.text, more.as_bytes()].concat())
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// Every file that went into it, by its path from the design's root.
    pub fn files(&self) -> BTreeSet<PathBuf> {
        let text = String::from_utf8_lossy(&self.text);
        let marked = text.lines().filter_map(|line| line.strip_prefix("`line ")?.split_once('"')?.1.rsplit_once('"'));
        marked.map(|(name, _)| PathBuf::from(name)).collect()
    }
}

impl Toolchain {
    /// Preprocesses what `root/files.f` lists.
    pub fn read(&self, root: &Path) -> Result<Source, Error> {
        let mut list = FileList::new(root);
        list.read(Path::new("files.f"))?;
        self.preprocess(&list)
    }

    pub fn preprocess(&self, list: &FileList) -> Result<Source, Error> {
        let mut preprocess = self.verilator();
        preprocess.current_dir(&list.root).args(["-E", "-Wno-fatal", "--relative-includes"]).args(list.arguments());
        let text = run_verilator(&mut preprocess, &Design { root: list.root.clone(), ..Design::default() })?;
        Ok(Source::new(if list.has_plain_verilog { with_verilog_keywords(&text, list) } else { text }))
    }
}

fn with_verilog_keywords(text: &[u8], list: &FileList) -> Vec<u8> {
    const SWITCHES: [&[u8]; 2] = [b"`end_keywords\n", b"`begin_keywords \"1364-2005\"\n"];
    let entered = |line: &[u8]| {
        let name = str::from_utf8(line).ok()?.trim_end().strip_circumfix("`line 1 \"", "\" 1")?;
        let is_listed = list.sources.iter().any(|source| Path::new(".").join(source) == Path::new(".").join(name));
        is_listed.then(|| name.to_lowercase().ends_with(".v"))
    };
    let (mut marked, mut is_verilog) = (Vec::new(), false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        if entered(line) == Some(!is_verilog) {
            is_verilog ^= true;
            marked.extend(SWITCHES[usize::from(is_verilog)]);
        }
        marked.extend(line);
    }
    marked.extend(if is_verilog { SWITCHES[0] } else { b"" });
    marked
}

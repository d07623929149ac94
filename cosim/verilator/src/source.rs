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
        Ok(Source { sha256: format!("{:x}", Sha256::digest(&text)), text })
    }
}

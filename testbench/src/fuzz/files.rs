//! The corpus, and the file of a failing case.

use super::case::Case;
use crate::catalog;
use crate::rtl::Params;
use anyhow::{Context, Result};
use roce_fuzz::{settle, to_toml};
use roce_harness::Scenario;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use tempfile::NamedTempFile;

/// Any scenario can start a corpus, since each is settled as a generated one is. `given` wins over its parameters.
pub fn read_corpus(folder: &Path, given: &Params) -> Result<Vec<Scenario>> {
    fs::create_dir_all(folder).with_context(|| format!("--corpus {}", folder.display()))?;
    let mut corpus = Vec::new();
    for path in catalog::files_in(folder)? {
        let mut case = Scenario::parse(&path.to_string_lossy(), &catalog::read(&path)?)?;
        case.params.extend(given.clone());
        corpus.extend(settle(case));
    }
    Ok(corpus)
}

/// It is named for its contents, so that several runs can share a corpus.
pub fn add_to_corpus(folder: &Path, case: &Scenario) -> Result<()> {
    let text = to_toml(case);
    let path = folder.join(format!("{}.toml", hex::encode(&Sha256::digest(&text)[..8])));
    if path.exists() { Ok(()) } else { replace(&path, &text) }
}

/// Creates `out/name.toml`, or else `out/name_2.toml` and so on.
pub fn create(out: &Path, name: &str, case: &Case) -> Result<PathBuf> {
    let out = path::absolute(out)?;
    fs::create_dir_all(&out).with_context(|| format!("--out {}", out.display()))?;
    let (mut path, mut attempt) = (out.join(format!("{name}.toml")), 1);
    while let Err(error) = File::create_new(&path) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error).with_context(|| format!("cannot create {}", path.display()));
        }
        attempt += 1;
        path = out.join(format!("{name}_{attempt}.toml"));
    }
    write(&path, case).map(|()| path)
}

pub fn write(path: &Path, case: &Case) -> Result<()> {
    replace(path, &format!("description = \"Found by fuzzing\"\n{}", case.to_toml()))
}

/// No reader ever sees half of the file.
fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        let mut file: NamedTempFile = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

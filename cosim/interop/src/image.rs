//! The guest's kernel and root, which are built on first use.

use crate::Error;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const SOURCES: [(&str, &str); 3] = [
    ("build.sh", include_str!("../../../scripts/guest/build.sh")),
    ("init", include_str!("../../../scripts/guest/init")),
    ("verbs_shell.c", include_str!("../../../scripts/guest/verbs_shell.c")),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub(crate) folder: PathBuf,
}

impl Image {
    /// The one under `home`. `announce` is called before a build starts.
    pub fn fetch(home: &Path, announce: impl FnOnce()) -> Result<Self, Error> {
        crate::guest::find_qemu()?;
        let guests = home.join("guests");
        let folder = guests.join(hex::encode(&Sha256::digest(format!("{SOURCES:?}"))[..8]));
        fs::create_dir_all(&guests)?;
        let lock = File::create(guests.join("lock"))?;
        lock.lock()?;
        if !folder.is_dir() {
            announce();
            // What a killed build left is replaced.
            let work = guests.join("work");
            _ = fs::remove_dir_all(&work);
            fs::create_dir(&work)?;
            SOURCES.iter().try_for_each(|(name, text)| fs::write(work.join(name), text))?;
            let built = Command::new("bash").arg("build.sh").current_dir(&work).stdin(Stdio::null()).output()?;
            if !built.status.success() {
                return Err(Error::Build(String::from_utf8_lossy(&built.stderr).trim_end().to_owned()));
            }
            fs::rename(work, &folder)?;
        }
        Ok(Self { folder })
    }
}

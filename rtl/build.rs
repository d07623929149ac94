//! Lists the HDL files, and the lists of exceptions beside them, for `src/lib.rs` to embed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, error::Error, fs};
use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");
    let root = env::var("CARGO_MANIFEST_DIR")?;
    let mut entries = String::new();
    let mut hasher = DefaultHasher::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        let is_wanted = path.extension().is_some_and(|end| ["f", "sv", "svh", "toml"].iter().any(|it| end == *it));
        if path.is_file() && is_wanted && !path.ends_with("Cargo.toml") {
            let name = path.strip_prefix(&root)?;
            (name, fs::read(&path)?).hash(&mut hasher);
            entries += &format!("({name:?}, include_str!({path:?})),\n");
        }
    }
    println!("cargo::rustc-env=RTL_FINGERPRINT={:016x}", hasher.finish());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), format!("&[{entries}]"))?)
}

//! Lists the HDL files for `src/lib.rs` to embed.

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
        let is_hdl = path.extension().is_some_and(|extension| ["f", "sv", "svh"].iter().any(|e| extension == *e));
        if path.is_file() && (is_hdl || path.ends_with("equivalent_mutants.toml")) {
            let name = path.strip_prefix(&root)?;
            (name, fs::read(&path)?).hash(&mut hasher);
            entries += &format!("({name:?}, include_str!({path:?})),\n");
        }
    }
    println!("cargo::rustc-env=RTL_FINGERPRINT={:016x}", hasher.finish());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), format!("&[{entries}]"))?)
}

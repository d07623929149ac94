//! The NIC's SystemVerilog sources, embedded so that the command works outside the checkout.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The NIC's top module.
pub const TOP: &str = "roce_nic";

/// `files.f` and every source, by its path within `rtl/`.
pub const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Writes the embedded files under `folder`.
pub fn export(folder: &Path) -> io::Result<()> {
    for (name, text) in FILES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}

/// The folder that holds the NIC's `files.f`.
///
/// A program under a checkout's `target/` gets that checkout's `rtl/`, so an edit there needs no Rust rebuild.
/// Any other gets the embedded copy, unpacked under `cache`.
pub fn locate(cache: &Path) -> io::Result<PathBuf> {
    checkout_of(&env::current_exe()?).map_or_else(|| unpack(cache), Ok)
}

fn checkout_of(program: &Path) -> Option<PathBuf> {
    let targets = program.ancestors().filter(|folder| folder.ends_with("target"));
    targets.map(|target| target.with_file_name("rtl")).find(|rtl| rtl.join(TOP).with_extension("sv").is_file())
}

fn unpack(cache: &Path) -> io::Result<PathBuf> {
    let copies = cache.join("rtl");
    let folder = copies.join(env!("RTL_FINGERPRINT"));
    if !folder.is_dir() {
        // The rename keeps a concurrent run from seeing half a copy.
        fs::create_dir_all(&copies)?;
        let staging = tempfile::tempdir_in(&copies)?;
        export(staging.path())?;
        fs::rename(staging.path(), &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unpacked_copy_holds_every_listed_source() {
        let cache = tempfile::tempdir().unwrap();
        let folder = unpack(cache.path()).unwrap();
        assert_eq!(unpack(cache.path()).unwrap(), folder);
        let list = fs::read_to_string(folder.join("files.f")).unwrap();
        let sources: Vec<_> = list.lines().filter(|line| line.ends_with(".sv")).collect();
        assert!(sources.contains(&"roce_nic.sv"));
        for source in sources {
            assert!(folder.join(source).is_file(), "{source} is not embedded");
        }
    }

    #[test]
    fn only_a_program_under_target_uses_the_checkout() {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        assert_eq!(checkout_of(&checkout.join("target/release/roce-cosim")), Some(checkout.join("rtl")));
        assert_eq!(checkout_of(&checkout.join("bin/roce-cosim")), None);
    }
}

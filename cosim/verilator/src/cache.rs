//! Built libraries, named by a hash of all that went into them and shared by concurrent runs.

use crate::error::{At, Error};
use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The least recently used libraries go once all together are larger than this.
const CAPACITY_BYTES: u64 = 512 << 20;

/// The library for `key`. If there is none, `build` makes it in an empty folder and returns its path.
pub(crate) fn fetch<E: From<Error>>(
    home: &Path,
    key: &str,
    build: impl FnOnce(&Path) -> Result<PathBuf, E>,
) -> Result<PathBuf, E> {
    let libraries = home.join("libraries");
    let library = libraries.join(format!("{key}.so"));
    if mark_used(&library) {
        return Ok(library);
    }

    // Keys share sixteen locks and work folders, so what killed builds leave behind cannot pile up.
    let work = home.join("work").join(&key[..1]);
    for folder in [&libraries, &work] {
        fs::create_dir_all(folder).at(folder)?;
    }
    let lock_path = work.with_extension("lock");
    let lock = File::create(&lock_path).at(&lock_path)?;
    lock.lock().at(&lock_path)?;
    if mark_used(&library) {
        return Ok(library);
    }
    for leftover in fs::read_dir(&work).at(&work)?.flatten() {
        // A killed run's compiler may still be writing there. The next build tries again.
        let _ = fs::remove_dir_all(leftover.path());
    }

    let folder = tempfile::tempdir_in(&work).at(&work)?;
    let built = build(folder.path())?;
    evict(&libraries, CAPACITY_BYTES)?;
    File::open(&built).and_then(|file| file.sync_all()).at(&built)?;
    fs::rename(built, &library).at(&library)?;
    Ok(library)
}

/// Whether the library exists.
fn mark_used(library: &Path) -> bool {
    // A cache that is read-only to this user still serves.
    File::open(library).map(|file| file.set_modified(SystemTime::now())).is_ok()
}

fn evict(libraries: &Path, capacity: u64) -> Result<(), Error> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    };
    let mut newest_first: Vec<_> = fs::read_dir(libraries).at(libraries)?.flatten().filter_map(describe).collect();
    newest_first.sort();
    let mut total = 0;
    for (_, bytes, path) in newest_first {
        total += bytes;
        if total > capacity {
            // Another run may have evicted it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::time::Duration;

    #[test]
    fn eviction_takes_the_least_recently_used() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for (second, name) in [(1, "oldest"), (2, "older"), (3, "newest")] {
            fs::write(path(name), [0; 10]).unwrap();
            File::open(path(name)).unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        }
        assert!(mark_used(&path("oldest")));
        evict(folder.path(), 25).unwrap();
        assert_eq!(["oldest", "older", "newest"].map(|name| path(name).exists()), [true, false, true]);
    }

    #[test]
    fn concurrent_requests_build_once() {
        let home = tempfile::tempdir().unwrap();
        let builds = AtomicU32::new(0);
        let build = |folder: &Path| {
            builds.fetch_add(1, Ordering::Relaxed);
            std::thread::sleep(Duration::from_millis(50));
            fs::write(folder.join("out"), "code").unwrap();
            Ok::<_, Error>(folder.join("out"))
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(fs::read(fetch(home.path(), "ab", build).unwrap()).unwrap(), b"code"));
            }
        });
        assert_eq!(builds.into_inner(), 1);
    }
}

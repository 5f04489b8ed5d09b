//! Folders of files that are named by their digest.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use toolkiln_base::{Diagnostic, Digest};
use toolkiln_disk::{Kind, write_own};

/// How long the cache keeps a document that no command fetches any more.
const CACHE_LIFE: Duration = Duration::from_secs(90 * 24 * 60 * 60);

pub(crate) fn path(folder: &Path, digest: &Digest) -> PathBuf {
    folder.join(digest.short(64))
}

/// Puts `bytes` in the cache `folder`, and says where.
pub(crate) fn keep(folder: &Path, bytes: &[u8]) -> Result<PathBuf, Diagnostic> {
    let path = path(folder, &Digest::of(bytes));
    if fs::read(&path).is_ok_and(|kept| kept == bytes) {
        let _ =
            File::options().append(true).open(&path).map(|it| it.set_modified(SystemTime::now()));
        return Ok(path);
    }
    // A description may have needed a credential.
    write_own(&path, bytes, Kind::Private)?;
    remove(folder, |_, file| {
        let age = fs::metadata(file).and_then(|file| file.modified()).map(|time| time.elapsed());
        matches!(age, Ok(Ok(age)) if age > CACHE_LIFE)
    });
    Ok(path)
}

/// Removes the stale files, as far as it can. A file that is not named by a digest is someone else's.
pub(crate) fn remove(folder: &Path, is_stale: impl Fn(&Digest, &Path) -> bool) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let digest = Digest::try_from(format!("sha256:{}", entry.file_name().to_string_lossy()));
        if digest.is_ok_and(|digest| is_stale(&digest, &entry.path())) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_forgets_only_what_was_not_fetched_for_long() {
        let cache = tempfile::tempdir().unwrap();
        let [old, again] = ["old", "again"].map(|it| keep(cache.path(), it.as_bytes()).unwrap());
        for path in [&old, &again] {
            let file = File::options().append(true).open(path).unwrap();
            file.set_modified(SystemTime::now() - 2 * CACHE_LIFE).unwrap();
        }
        keep(cache.path(), b"again").unwrap();
        let new = keep(cache.path(), b"new").unwrap();
        assert_eq!([old, again, new].map(|path| path.exists()), [false, true, true]);
    }
}

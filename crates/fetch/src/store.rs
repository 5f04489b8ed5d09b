//! Folders of files that are named by their digest.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use toolkiln_base::{Diagnostic, Digest};
use toolkiln_disk::{Kind, write_all_own};

/// How long the cache keeps a document that no command fetches any more.
const CACHE_LIFE: Duration = Duration::from_secs(90 * 24 * 60 * 60);

pub(crate) fn path(folder: &Path, digest: &Digest) -> PathBuf {
    folder.join(name(digest))
}

fn name(digest: &Digest) -> String {
    digest.short(64)
}

/// Writes those of `documents` that `folder` lacks, and gives the paths of those that it had.
pub(crate) fn add(
    folder: &Path,
    documents: &[impl AsRef<[u8]>],
    kind: Kind,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let named = documents.iter().map(|it| (name(&Digest::of(it)), it.as_ref()));
    let (present, lacking): (Vec<_>, Vec<_>) = named.partition(|(name, bytes)| {
        let path = folder.join(name);
        !path.is_symlink() && fs::read(path).is_ok_and(|kept| kept == *bytes)
    });
    write_all_own(folder, &lacking, kind)?;
    Ok(present.iter().map(|(name, _)| folder.join(name)).collect())
}

/// Puts `documents` in the cache `folder`.
pub(crate) fn keep(folder: &Path, documents: &[impl AsRef<[u8]>]) -> Result<(), Diagnostic> {
    // A description may have needed a credential.
    let present = add(folder, documents, Kind::Private)?;
    for path in &present {
        let _ =
            File::options().append(true).open(path).map(|it| it.set_modified(SystemTime::now()));
    }
    if present.len() < documents.len() {
        remove(folder, |_, file| {
            let age = fs::metadata(file).and_then(|it| it.modified()).map(|time| time.elapsed());
            matches!(age, Ok(Ok(age)) if age > CACHE_LIFE)
        });
    }
    Ok(())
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
    fn every_document_is_stored_however_many_there_are() {
        let folder = tempfile::tempdir().unwrap();
        let documents: Vec<_> = (0..150).map(|at| (at % 140).to_string()).collect();
        assert_eq!(add(folder.path(), &documents, Kind::Shared).unwrap().len(), 0);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 140);
        fs::write(path(folder.path(), &Digest::of("139")), "damaged").unwrap();
        for present in [149, 150] {
            assert_eq!(add(folder.path(), &documents, Kind::Shared).unwrap().len(), present);
        }
    }

    #[test]
    fn the_cache_forgets_only_what_was_not_fetched_for_long() {
        let cache = tempfile::tempdir().unwrap();
        let [old, again, new] =
            ["old", "again", "new"].map(|it| path(cache.path(), &Digest::of(it)));
        keep(cache.path(), &["old", "again"]).unwrap();
        for path in [&old, &again] {
            let file = File::options().append(true).open(path).unwrap();
            file.set_modified(SystemTime::now() - 2 * CACHE_LIFE).unwrap();
        }
        keep(cache.path(), &["again", "new"]).unwrap();
        assert_eq!([old, again, new].map(|path| path.exists()), [false, true, true]);
    }
}

//! Writes a file whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use toolkiln_base::Diagnostic;

const MAX_LINKS: usize = 40;

/// A file that only toolkiln writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One of many that can be made again, so the disk is not waited for.
    Generated,
    Shared,
    /// For this user alone, as is a folder that is made for it.
    Private,
}

/// New content on disk beside its file.
pub struct Staged<'p> {
    file: NamedTempFile,
    path: &'p Path,
}

impl Staged<'_> {
    pub fn commit(self) -> Result<(), Diagnostic> {
        let path = self.path;
        self.file.persist(path).map(drop).map_err(|failure| unwritable(path, &failure.error))
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    let cause = error.to_string();
    let cause = cause.split(" at path").next().unwrap_or_default();
    Diagnostic::error("output::unwritable", format!("cannot write `{}`: {cause}", path.display()))
}

fn beside<'p>(
    path: &'p Path,
    content: &[u8],
    kind: Kind,
    kept: Option<Permissions>,
) -> Result<Staged<'p>, Diagnostic> {
    let write = || -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        // A private file's new content is never readable by others, even for a moment.
        #[cfg(unix)]
        builder.permissions(kept.clone().unwrap_or(std::os::unix::fs::PermissionsExt::from_mode(
            if kind == Kind::Private { 0o600 } else { 0o666 },
        )));
        let mut file = builder.prefix(".toolkiln-").tempfile_in(folder_of(path))?;
        file.write_all(content)?;
        kept.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
        if kind != Kind::Generated {
            file.as_file().sync_all()?;
        }
        Ok(file)
    };
    write().map(|file| Staged { file, path }).map_err(|error| unwritable(path, &error))
}

fn make_folder(path: &Path, _kind: Kind) -> Result<(), Diagnostic> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    if _kind == Kind::Private {
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    }
    builder.recursive(true).create(folder_of(path)).map_err(|error| unwritable(path, &error))
}

/// Gets ready to replace a person's file, whose permissions stay.
pub fn stage<'p>(path: &'p Path, content: &str) -> Result<Staged<'p>, Diagnostic> {
    let existing = fs::metadata(path).ok().map(|file| file.permissions());
    if existing.as_ref().is_some_and(Permissions::readonly) {
        return Err(unwritable(path, &io::Error::other("it is read-only")));
    }
    beside(path, content.as_bytes(), Kind::Shared, existing)
}

/// The file that `path` leads to, unless its links form a loop.
pub fn behind_links(path: &Path) -> Option<PathBuf> {
    // Link by link, since the last may point at a file that is not there yet.
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let real = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last();
    real.filter(|real| !real.is_symlink())
}

/// Creates or replaces a person's file. Its permissions stay, and so does a link to it.
pub fn write_whole(path: &Path, content: String) -> Result<(), Diagnostic> {
    let real = behind_links(path)
        .ok_or_else(|| unwritable(path, &io::Error::other("its links form a loop")))?;
    make_folder(&real, Kind::Shared)?;
    stage(&real, &content)?.commit()
}

/// Creates or replaces a file of our own. A link in its place is replaced, and not followed.
pub fn write_own(path: &Path, content: &[u8], kind: Kind) -> Result<(), Diagnostic> {
    make_folder(path, kind)?;
    beside(path, content, kind, None)?.commit()
}

/// Writes a file that is named by its content. One that is already there is never replaced.
pub fn write_once(path: &Path, content: String) -> Result<(), Diagnostic> {
    match fs::read(path) {
        Ok(present) if present == content.as_bytes() => Ok(()),
        Ok(_) => Err(unwritable(
            path,
            &io::Error::other("a file of that name is there, with other content"),
        )),
        Err(_) => {
            make_folder(path, Kind::Shared)?;
            let written = stage(path, &content)?.file.persist_noclobber(path);
            written.map(drop).map_err(|failure| unwritable(path, &failure.error))
        }
    }
}

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

//! Writes a file whole or not at all.

use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use toolkiln_base::Diagnostic;

const MAX_LINKS: usize = 40;

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    let cause = error.to_string();
    let cause = cause.split(" at path").next().unwrap_or_default();
    Diagnostic::error("output::unwritable", format!("cannot write `{}`: {cause}", path.display()))
}

/// Writes `content` to disk beside `path`, ready to be renamed into place.
pub(crate) fn stage(
    path: &Path,
    content: serde_json::Result<String>,
) -> Result<NamedTempFile, Diagnostic> {
    let write = || -> io::Result<NamedTempFile> {
        let existing = fs::metadata(path).ok().map(|file| file.permissions());
        if existing.as_ref().is_some_and(fs::Permissions::readonly) {
            return Err(io::Error::other("it is read-only"));
        }
        let mut builder = tempfile::Builder::new();
        // A private file's new content is never readable by others, even for a moment.
        #[cfg(unix)]
        builder.permissions(
            existing.clone().unwrap_or(std::os::unix::fs::PermissionsExt::from_mode(0o666)),
        );
        let mut file = builder.prefix(".toolkiln-").tempfile_in(folder_of(path))?;
        file.write_all(content?.as_bytes())?;
        existing.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
        file.as_file().sync_all().map(|()| file)
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Creates or replaces a file. Its permissions stay, and so does a link to it.
pub fn write_whole(path: &Path, content: String) -> Result<(), Diagnostic> {
    // Link by link, since the last may point at a file that is not there yet.
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let real = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last();
    let real = real
        .filter(|real| !real.is_symlink())
        .ok_or_else(|| unwritable(path, &io::Error::other("its links form a loop")))?;
    fs::create_dir_all(folder_of(&real)).map_err(|error| unwritable(path, &error))?;
    let staged = stage(&real, Ok(content))?;
    staged.persist(&real).map(drop).map_err(|failure| unwritable(path, &failure.error))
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
            fs::create_dir_all(folder_of(path)).map_err(|error| unwritable(path, &error))?;
            stage(path, Ok(content))?
                .persist_noclobber(path)
                .map(drop)
                .map_err(|failure| unwritable(path, &failure.error))
        }
    }
}

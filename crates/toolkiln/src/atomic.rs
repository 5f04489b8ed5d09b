//! Writes a file whole or not at all.

use std::fs;
use std::io::{self, Write as _};
use std::path::Path;

use tempfile::NamedTempFile;
use toolkiln_base::Diagnostic;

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
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.prefix(".toolkiln-").tempfile_in(folder_of(path))?;
        file.write_all(content?.as_bytes())?;
        existing.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
        file.as_file().sync_all().map(|()| file)
    };
    write().map_err(|error| unwritable(path, &error))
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

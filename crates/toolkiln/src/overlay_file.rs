use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use toolkiln_base::Diagnostic;
use toolkiln_compile::Compilation;
use toolkiln_document::{Document, Source};
use toolkiln_overlay::{Overlay, one_entry_a_line};

/// An overlay that is about to be changed. While this lives, other reviewers' commands wait.
pub struct OverlayFile {
    /// With links resolved, so that replacing the file keeps a link to it.
    path: PathBuf,
    _turn: Option<File>,
}

pub(crate) fn read(path: &Path) -> Result<Overlay, Diagnostic> {
    if !path.exists() {
        let error = Diagnostic::error(
            "overlay::missing",
            format!("the overlay `{}` does not exist", path.display()),
        );
        return Err(error.help("`toolkiln approve` creates it; without --overlay, only reads run"));
    }
    Document::parse(Source::read(path)?)?.deserialize("overlay::invalid")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl OverlayFile {
    /// The overlay at `path`, or a new one if there is none yet.
    pub fn open(path: &Path) -> Result<(Self, Overlay), Diagnostic> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // The file itself is replaced on saving, so its folder holds the lock, where the system allows that.
        let turn = File::open(folder_of(&real)).ok().filter(|folder| folder.lock().is_ok());
        let is_new = fs::metadata(&real).map_or_else(
            |error| error.kind() == io::ErrorKind::NotFound,
            |file| file.is_file() && file.len() == 0,
        );
        let overlay = if is_new { Overlay::default() } else { read(path)? };
        Ok((Self { path: real, _turn: turn }, overlay))
    }

    /// Replaces the file whole, or leaves it as it was.
    pub fn save(&self, compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
        replace(&self.path, one_entry_a_line(compilation.overlay))
    }
}

/// Writes `content` beside `path` and renames it into place.
pub(crate) fn replace(path: &Path, content: serde_json::Result<String>) -> Result<(), Diagnostic> {
    let write = || -> io::Result<()> {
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
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| {
        let cause = error.to_string();
        Diagnostic::error(
            "output::unwritable",
            format!(
                "cannot write `{}`: {}",
                path.display(),
                cause.split(" at path").next().unwrap_or_default()
            ),
        )
    })
}

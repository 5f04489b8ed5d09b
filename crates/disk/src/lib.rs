//! Writes a file whole or not at all.

mod turn;

use std::fs::{self, File, Permissions};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};
use toolkiln_base::Diagnostic;
pub use turn::Turn;

const MAX_LINKS: usize = 40;
/// Some systems let a process have only 256 files open.
const MAX_OPEN: usize = 64;
/// How the name of new content starts, until it takes its place.
pub const STAGED: &str = ".toolkiln-";

/// A file that only toolkiln writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One of many that can be made again, so the disk is not waited for.
    Generated,
    Shared,
    /// For this user alone, as is a folder that is made for it.
    Private,
}

/// New content that is on disk, and not yet in its place.
pub struct Staged {
    file: TempPath,
    path: PathBuf,
    kind: Kind,
}

impl Staged {
    pub fn commit(self) -> Result<(), Diagnostic> {
        let (folder, kind) = (folder_of(&self.path).to_owned(), self.kind);
        make_folder(&self.path, kind)?;
        self.put_in_place().map(|()| wait_for_folder(&folder, kind))
    }

    fn put_in_place(self) -> Result<(), Diagnostic> {
        self.file.persist(&self.path).map_err(|failure| unwritable(&self.path, &failure.error))
    }
}

fn wait_for_folder(folder: &Path, kind: Kind) {
    if kind != Kind::Generated {
        // Not every system can wait for a folder, and the file is in place either way.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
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

/// A folder, and how the names of the staged files in it start.
type Place<'a> = (&'a Path, &'a str);

fn beside(path: &Path) -> Place<'_> {
    (folder_of(path), STAGED)
}

fn stage_in(
    place: Place<'_>,
    path: &Path,
    content: &[u8],
    kind: Kind,
    kept: Option<Permissions>,
) -> Result<Staged, Diagnostic> {
    Written::new(place, path, content, kind, kept)?.wait()
}

/// New content that may not have reached the disk yet.
struct Written<'p> {
    file: NamedTempFile,
    path: &'p Path,
    kind: Kind,
}

impl<'p> Written<'p> {
    fn new(
        (folder, prefix): Place<'_>,
        path: &'p Path,
        content: &[u8],
        kind: Kind,
        kept: Option<Permissions>,
    ) -> Result<Self, Diagnostic> {
        let write = || -> io::Result<Self> {
            let mut builder = tempfile::Builder::new();
            // A private file's new content is never readable by others, even for a moment.
            #[cfg(unix)]
            builder.permissions(kept.clone().unwrap_or(
                std::os::unix::fs::PermissionsExt::from_mode(if kind == Kind::Private {
                    0o600
                } else {
                    0o666
                }),
            ));
            let mut file = builder.prefix(prefix).tempfile_in(folder)?;
            file.write_all(content)?;
            kept.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
            Ok(Self { file, path, kind })
        };
        write().map_err(|error| unwritable(path, &error))
    }

    fn wait(self) -> Result<Staged, Diagnostic> {
        let Self { file, path, kind } = self;
        if kind != Kind::Generated {
            file.as_file().sync_all().map_err(|error| unwritable(path, &error))?;
        }
        Ok(Staged { file: file.into_temp_path(), path: path.to_owned(), kind })
    }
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
pub fn stage(path: &Path, content: &str) -> Result<Staged, Diagnostic> {
    stage_persons(beside(path), path, content)
}

fn stage_persons(place: Place<'_>, path: &Path, content: &str) -> Result<Staged, Diagnostic> {
    let existing = fs::metadata(path).ok().map(|file| file.permissions());
    if existing.as_ref().is_some_and(Permissions::readonly) {
        return Err(unwritable(path, &io::Error::other("it is read-only")));
    }
    stage_in(place, path, content.as_bytes(), Kind::Shared, existing)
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
    stage_in(beside(path), path, content, kind, None)?.commit()
}

/// Like [`write_own`] for each of `files`, by their names in `folder`. They are written before they
/// are waited for, so that the disk can take many at once.
pub fn write_all_own(
    folder: &Path,
    files: &[(String, &[u8])],
    kind: Kind,
) -> Result<(), Diagnostic> {
    let files: Vec<_> = files.iter().map(|(name, content)| (folder.join(name), content)).collect();
    let Some((first, _)) = files.first() else { return Ok(()) };
    make_folder(first, kind)?;
    for batch in files.chunks(MAX_OPEN) {
        let written =
            batch.iter().map(|(path, it)| Written::new(beside(path), path, it, kind, None));
        let written: Vec<_> = written.collect::<Result<_, _>>()?;
        let staged: Vec<_> = written.into_iter().map(Written::wait).collect::<Result<_, _>>()?;
        staged.into_iter().try_for_each(Staged::put_in_place)?;
    }
    wait_for_folder(folder, kind);
    Ok(())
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

//! Which documents a description may refer to.

use std::path::{Component, Path, PathBuf};

use toolkiln_base::Diagnostic;
use toolkiln_document::Source;
use url::Url;

use crate::remote::Remote;
use crate::{Entry, address};

/// Which document this is, however a reference spells it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    /// A real path.
    File(PathBuf),
    /// A URL with no secret in it.
    Remote(Url),
}

impl Location {
    fn url(&self) -> Option<&Url> {
        match self {
            Self::File(_) => None,
            Self::Remote(url) => Some(url),
        }
    }

    fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Remote(_) => None,
        }
    }
}

pub(crate) struct Access<'r> {
    /// Real paths.
    allowed: Vec<PathBuf>,
    entry: Location,
    /// What a reference to the entry's own URL is called.
    entry_name: Option<Url>,
    /// The entry file's folder as the user typed it.
    typed_folder: PathBuf,
    remote: &'r Remote<'r>,
}

/// Why a reference leads nowhere.
#[derive(Clone)]
pub(crate) struct Unresolved {
    pub(crate) code: &'static str,
    pub(crate) cause: String,
    pub(crate) help: Option<&'static str>,
}

impl Unresolved {
    pub(crate) fn dangling(cause: impl Into<String>) -> Self {
        Self { code: "reference::dangling", cause: cause.into(), help: None }
    }

    fn outside() -> Self {
        Self {
            code: "reference::not_allowed",
            cause: "is outside every --allow-dir".to_owned(),
            help: Some("pass --allow-dir with a folder that holds the file"),
        }
    }
}

impl<'r> Access<'r> {
    pub(crate) fn new(
        entry: &Entry,
        allow_dirs: &[PathBuf],
        remote: &'r Remote<'r>,
    ) -> Result<Self, Diagnostic> {
        let real = |folder: &PathBuf| {
            let found = folder.canonicalize().ok().filter(|real| real.is_dir());
            found.ok_or_else(|| {
                let message = format!("--allow-dir `{}` is not a folder", folder.display());
                Diagnostic::error("usage::allow_dir", message)
            })
        };
        let (entry, entry_name, typed_folder) = match entry {
            Entry::File(source) => {
                let typed = Path::new(&source.path);
                let real = typed.canonicalize().unwrap_or_else(|_| typed.to_owned());
                (Location::File(real), None, typed.parent().unwrap_or(Path::new("")).to_owned())
            }
            Entry::Url(url) => {
                (Location::Remote(address::public(url)), Some(address::name(url)), PathBuf::new())
            }
        };
        let allowed = allow_dirs.iter().map(real).collect::<Result<_, _>>()?;
        Ok(Self { allowed, entry, entry_name, typed_folder, remote })
    }

    pub(crate) fn entry(&self) -> &Location {
        &self.entry
    }

    /// Where `target` is as the document `from` names it, if that may be read.
    pub(crate) fn locate(&self, from: &Location, target: &str) -> Result<Location, Unresolved> {
        match (self.remote.url(from.url(), target), from) {
            (Some(url), _) => {
                let url = url?;
                // After a redirect the entry has two names.
                let names = [self.entry_name.as_ref(), self.base(&self.entry)];
                if names.contains(&Some(&address::name(&url))) {
                    return Ok(self.entry.clone());
                }
                self.remote.locate(&url).map(Location::Remote)
            }
            (None, Location::File(from)) => self.locate_file(from, target).map(Location::File),
            (None, Location::Remote(_)) => Err(Unresolved::outside()),
        }
    }

    /// Notes that `target`, which could not be located, is needed. It matters if a pin would supply it.
    pub(crate) fn want(&self, from: &Location, target: &str) {
        if let Some(Ok(url)) = self.remote.url(from.url(), target) {
            self.remote.want(url, from.url());
        }
    }

    /// Where `document` was served from, if it is remote.
    pub(crate) fn base<'a>(&'a self, document: &'a Location) -> Option<&'a Url> {
        document.url().map(|name| self.remote.base(name))
    }

    /// The absolute form of a relative server URL in a remote `document`.
    pub(crate) fn absolute_server(&self, document: &Location, written: &str) -> Option<String> {
        let mut base = self.base(document)?.clone();
        // Joining would hide a variable that has no value.
        if written.contains(['{', '}']) || Url::parse(written).is_ok() {
            return None;
        }
        // The query asked for the description, and not for the service.
        base.set_query(None);
        base.join(written).ok().map(String::from)
    }

    fn locate_file(&self, from: &Path, target: &str) -> Result<PathBuf, Unresolved> {
        let target =
            percent_encoding::percent_decode_str(target).decode_utf8_lossy().replace('\\', "/");
        // To look at a share, Windows signs in to its host.
        if target.starts_with("//") || target.starts_with("/??/") {
            return Err(Unresolved::outside());
        }
        let joined = from.with_file_name(target);
        let is_allowed = |real: &Path| self.allowed.iter().any(|folder| real.starts_with(folder));
        match joined.canonicalize() {
            Ok(real) if self.entry.path() == Some(&real) => Ok(real),
            Ok(real) if !is_allowed(&real) => Err(Unresolved::outside()),
            // Reading a pipe or a device could wait for ever.
            Ok(real) if !real.is_file() => Err(Unresolved::dangling("is not a regular file")),
            Ok(real) => Ok(real),
            // Whether a file exists outside the allowed folders is not ours to tell.
            Err(error) => match joined.ancestors().find_map(|folder| folder.canonicalize().ok()) {
                Some(real) if is_allowed(&real) => {
                    Err(Unresolved::dangling(format!("cannot be read: {error}")))
                }
                _ => Err(Unresolved::outside()),
            },
        }
    }

    /// The names of the files beside `file` that end in `extension`, if its folder is allowed.
    pub(crate) fn neighbours(&self, file: &Location, extension: &str) -> Vec<String> {
        let folder = file
            .path()
            .and_then(Path::parent)
            .filter(|folder| self.allowed.iter().any(|allowed| folder.starts_with(allowed)));
        let entries =
            folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let wanted = entries.filter(|entry| {
            entry.path().extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
        });
        let mut names: Vec<_> =
            wanted.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort_unstable();
        names
    }

    /// Reads a file that [`locate`](Self::locate) gave.
    pub(crate) fn read(&self, location: &Location) -> Result<Source, Diagnostic> {
        match location {
            Location::File(real) => Source::read_as(
                real,
                self.typed_folder.join(self.relative(location)).display().to_string(),
            ),
            Location::Remote(name) => self.remote.read(name),
        }
    }

    /// Why a file that was read is of no use.
    pub(crate) fn unusable(&self, location: &Location, error: Diagnostic) -> Unresolved {
        let (name, line) = (self.relative(location), error.excerpt.map_or(1, |at| at.line));
        Unresolved {
            code: "reference::unusable_file",
            cause: format!("cannot be used: {name}:{line}: {}", error.message),
            help: None,
        }
    }

    /// A document as artifacts name it, the same on every machine: a URL, or a path from the entry file's folder.
    pub(crate) fn relative(&self, location: &Location) -> String {
        let real = match location {
            Location::File(real) => real,
            Location::Remote(name) => return name.to_string(),
        };
        let folder: Vec<Component<'_>> =
            self.entry.path().and_then(Path::parent).iter().flat_map(|p| p.components()).collect();
        let shared = folder.iter().zip(real.components()).take_while(|(a, b)| *a == b).count();
        let up = std::iter::repeat_n("..".into(), folder.len() - shared);
        let down = real.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
        up.chain(down).collect::<Vec<_>>().join("/")
    }
}

//! Which files a description may refer to.

use std::path::{Component, Path, PathBuf};

use toolkiln_base::Diagnostic;
use toolkiln_document::Source;

pub(crate) struct Access {
    /// Real paths.
    allowed: Vec<PathBuf>,
    /// The entry file's real path, and its folder as the user typed it.
    entry: PathBuf,
    typed_folder: PathBuf,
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

    fn remote() -> Self {
        Self {
            code: "reference::remote",
            cause:
                "is remote, and compiling never uses the network (vendor-refs is not available yet)"
                    .to_owned(),
            help: Some("save a copy beside the description, refer to that, and pass --allow-dir"),
        }
    }

    fn outside() -> Self {
        Self {
            code: "reference::not_allowed",
            cause: "is outside every --allow-dir".to_owned(),
            help: Some("pass --allow-dir with a folder that holds the file"),
        }
    }
}

impl Access {
    pub(crate) fn new(entry: &Path, allow_dirs: &[PathBuf]) -> Result<Self, Diagnostic> {
        let real = |folder: &PathBuf| {
            let found = folder.canonicalize().ok().filter(|real| real.is_dir());
            found.ok_or_else(|| {
                let message = format!("--allow-dir `{}` is not a folder", folder.display());
                Diagnostic::error("usage::allow_dir", message)
            })
        };
        Ok(Self {
            allowed: allow_dirs.iter().map(real).collect::<Result<_, _>>()?,
            entry: entry.canonicalize().unwrap_or_else(|_| entry.to_owned()),
            typed_folder: entry.parent().unwrap_or(Path::new("")).to_owned(),
        })
    }

    pub(crate) fn entry(&self) -> &Path {
        &self.entry
    }

    /// The real path of `target` as the file `from` names it, if that may be read.
    pub(crate) fn locate(&self, from: &Path, target: &str) -> Result<PathBuf, Unresolved> {
        if target.starts_with("//") || url::Url::parse(target).is_ok() {
            return Err(Unresolved::remote());
        }
        let joined = from.with_file_name(
            percent_encoding::percent_decode_str(target).decode_utf8_lossy().replace('\\', "/"),
        );
        let is_allowed = |real: &Path| self.allowed.iter().any(|folder| real.starts_with(folder));
        match joined.canonicalize() {
            Ok(real) if real == self.entry => Ok(real),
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
    pub(crate) fn neighbours(&self, file: &Path, extension: &str) -> Vec<String> {
        let folder = file
            .parent()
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
    pub(crate) fn read(&self, real: &Path) -> Result<Source, Diagnostic> {
        Source::read_as(real, self.typed_folder.join(self.relative(real)).display().to_string())
    }

    /// Why a file that was read is of no use.
    pub(crate) fn unusable(&self, real: &Path, error: Diagnostic) -> Unresolved {
        let (name, line) = (self.relative(real), error.excerpt.map_or(1, |at| at.line));
        Unresolved {
            code: "reference::unusable_file",
            cause: format!("cannot be used: {name}:{line}: {}", error.message),
            help: None,
        }
    }

    /// A real path as artifacts name it: from the entry file's folder, and the same on every machine.
    pub(crate) fn relative(&self, real: &Path) -> String {
        let folder: Vec<Component<'_>> =
            self.entry.parent().iter().flat_map(|p| p.components()).collect();
        let shared = folder.iter().zip(real.components()).take_while(|(a, b)| *a == b).count();
        let up = std::iter::repeat_n("..".into(), folder.len() - shared);
        let down = real.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
        up.chain(down).collect::<Vec<_>>().join("/")
    }
}

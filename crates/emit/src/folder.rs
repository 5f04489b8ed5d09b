//! A project on disk. Its manifest says which files are ours, and what they held.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, Path};
use std::{fs, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Diagnostic, Digest, Version};
use toolkiln_disk::{STAGED, Turn};
use toolkiln_server::{Bundle, Compiled, Watched};
use toolkiln_surface::Prefix;

use crate::{CUSTOM, CUSTOM_SEED, Inputs, LOCK, Restrictions, json};

const MANIFEST: &str = "toolkiln.project.json";
const MAX_NAMED: usize = 5;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub version: Version<1>,
    /// The name of the Cargo package and its binary, which stays when the API's title changes.
    pub package: String,
    /// The prefixes of its APIs. Without any, it has one API with none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<Prefix>,
    /// The variables that credentials are read from, each with what it must hold.
    pub variables: BTreeMap<String, String>,
    /// The digest of the owner's Rust file as it was first written.
    pub custom: Digest,
    /// The digest of the `Cargo.lock` that goes with the generated files.
    #[serde(default)]
    pub lock: Option<Digest>,
    #[serde(default)]
    pub emitted_with: Restrictions,
    /// The digest of each generated file, with its line ends as `\n`.
    pub generated: BTreeMap<String, Digest>,
}

/// What an emit did.
pub struct Written {
    pub package: String,
    pub changed: usize,
    pub removed: usize,
    /// The runtime's dependencies changed, and the owner's own `Cargo.lock` was left as it was.
    pub is_lock_behind: bool,
}

pub fn is_project(folder: &Path) -> bool {
    folder.join(MANIFEST).is_file()
}

/// A project that can be served as it is.
pub struct Emitted {
    pub manifest: Manifest,
    /// Whether the owner has added code, which only a build can run.
    pub has_custom_code: bool,
    /// For each API.
    compiled: Vec<[String; 3]>,
}

/// Git may have changed a file's line ends, and an editor its first bytes, with no edit made.
fn read(folder: &Path, path: &str) -> Result<Option<String>, Diagnostic> {
    match fs::read(folder.join(path)) {
        Ok(bytes) => Ok(Some(
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').replace("\r\n", "\n"),
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failed("read", &folder.join(path), &error)),
    }
}

fn failed(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error("project::io", format!("cannot {verb} `{}`: {error}", path.display()))
}

/// A link in a project that was cloned could lead to any of the person's files.
fn refuse_link(folder: &Path, path: &str) -> Result<(), Diagnostic> {
    let inside = Path::new(path).ancestors().filter(|it| !it.as_os_str().is_empty());
    inside.map(|it| folder.join(it)).find(|it| it.is_symlink()).map_or(Ok(()), |link| {
        Err(Diagnostic::error("emit::link", format!("`{}` is a link", link.display()))
            .help("nothing was changed; remove the link, and emit again"))
    })
}

impl Manifest {
    /// One for each API.
    pub(crate) fn prefixes(&self) -> Vec<Option<&Prefix>> {
        if self.mounts.is_empty() { vec![None] } else { self.mounts.iter().map(Some).collect() }
    }

    fn compiled_paths(&self) -> Vec<[String; 3]> {
        self.prefixes().into_iter().map(|it| Compiled::paths(it.map(Prefix::as_str))).collect()
    }

    fn of(folder: &Path) -> Result<Option<Self>, Diagnostic> {
        let Some(text) = read(folder, MANIFEST)? else { return Ok(None) };
        let unusable = |cause: String| {
            Diagnostic::error(
                "project::manifest",
                format!("`{}` cannot be used: {cause}", folder.join(MANIFEST).display()),
            )
            .help("restore it from version control, or emit into a new folder")
        };
        let manifest: Self =
            serde_json::from_str(&text).map_err(|error| unusable(error.to_string()))?;
        let is_inside = |path: &&String| {
            Path::new(path).components().all(|it| matches!(it, Component::Normal(_)))
        };
        if let Some(path) = manifest.generated.keys().find(|path| !is_inside(path)) {
            return Err(unusable(format!("`{path}` is outside the project")));
        }
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if !manifest.package.chars().all(is_name) {
            return Err(unusable("`package` is not a package's name".to_owned()));
        }
        Ok(Some(manifest))
    }
}

impl Inputs {
    /// Writes the project, or else nothing: no file that somebody else made or edited is replaced.
    pub fn write_to(self, folder: &Path) -> Result<Written, Diagnostic> {
        let turn = Turn::take_making(folder);
        let earlier = Manifest::of(folder)?;
        match &earlier {
            Some(earlier) => self.refuse_dropped(earlier)?,
            None => refuse_foreign(folder)?,
        }
        let emitted_with = self.restrictions();
        let mounts = self.apis.iter().filter_map(|api| api.prefix.clone()).collect();
        let files = self.files(earlier.as_ref().map(|it| it.package.clone()))?;
        let known = earlier.as_ref().map(|it| it.generated.clone()).unwrap_or_default();
        let (mut changed, mut stale, mut edited) = (Vec::new(), Vec::new(), Vec::new());
        for path in files
            .generated
            .keys()
            .chain(known.keys().filter(|it| !files.generated.contains_key(*it)))
        {
            let (present, wanted) = (read(folder, path)?, files.generated.get(path));
            match (present, wanted) {
                (present, _) if present.as_ref() == wanted => {}
                (Some(present), _) if known.get(path) != Some(&Digest::of(&present)) => {
                    edited.push(path.as_str())
                }
                (_, Some(wanted)) => changed.push((path, wanted)),
                (_, None) => stale.push(path),
            }
        }
        if !edited.is_empty() {
            let more = edited
                .len()
                .checked_sub(MAX_NAMED + 1)
                .map(|more| format!(" and {} more", more + 1));
            edited.truncate(MAX_NAMED);
            let message = format!(
                "toolkiln did not write what is in `{}`{}",
                edited.join("`, `"),
                more.unwrap_or_default()
            );
            return Err(Diagnostic::error("emit::edited", message)
                .help(format!("nothing was changed; move the edits to `{CUSTOM}` or a file of your own, and delete each edited file")));
        }
        // A lock that is still ours follows the runtime, or `--locked` would fail after an upgrade.
        let lock = files.seeded.get(LOCK).map(Digest::of);
        let earlier_lock = earlier.as_ref().and_then(|it| it.lock);
        let present_lock = read(folder, LOCK)?.map(Digest::of);
        let is_outdated = present_lock.is_some() && present_lock != lock && earlier_lock != lock;
        let renews_lock = is_outdated && present_lock == earlier_lock;
        let seeded = files.seeded.iter().filter(|(path, _)| {
            fs::symlink_metadata(folder.join(path)).is_err() || (*path == LOCK && renews_lock)
        });
        changed.extend(seeded);
        let mut touched = changed.iter().map(|(path, _)| path).chain(&stale);
        touched.try_for_each(|path| refuse_link(folder, path))?;

        let manifest = Manifest {
            version: Version,
            package: files.package.clone(),
            mounts,
            variables: files.variables.clone(),
            custom: earlier
                .as_ref()
                .filter(|_| folder.join(CUSTOM).exists())
                .map_or(Digest::of(CUSTOM_SEED), |it| it.custom),
            lock,
            emitted_with,
            generated: files
                .generated
                .iter()
                .map(|(path, text)| (path.clone(), Digest::of(text)))
                .collect(),
        };
        replace(&turn, folder, &json(&manifest), &changed, &stale)?;
        Ok(Written {
            package: manifest.package,
            changed: changed.len(),
            removed: stale.len(),
            is_lock_behind: is_outdated && !renews_lock,
        })
    }
}

/// A full disk changes nothing. And at every moment each file is either missing or what the manifest
/// says, so an emit that is killed leaves a folder that any later one can finish.
fn replace(
    turn: &Turn,
    folder: &Path,
    manifest: &str,
    changed: &[(&String, &String)],
    stale: &[&String],
) -> Result<(), Diagnostic> {
    let is_new = read(folder, MANIFEST)?.as_deref() != Some(manifest);
    let files = changed.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    let staged = is_new.then_some((MANIFEST, manifest)).into_iter().chain(files);
    let staged: Vec<_> =
        staged.map(|(path, text)| turn.stage_generated(path, text)).collect::<Result<_, _>>()?;
    for path in changed.iter().map(|(path, _)| path).chain(stale).map(|path| folder.join(path)) {
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(failed("remove", &path, &error));
            }
            _ => {}
        }
    }
    staged.into_iter().try_for_each(|file| file.commit())
}

fn is_staged(name: &OsString) -> bool {
    name.to_string_lossy().starts_with(STAGED)
}

/// A folder that is new, empty, or a fresh repository is free to use.
fn refuse_foreign(folder: &Path) -> Result<(), Diagnostic> {
    let mut entries = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.file_name()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(failed("use", folder, &error)),
    };
    match entries.find(|name| name != ".git" && name != ".DS_Store" && !is_staged(name)) {
        None => Ok(()),
        Some(name) => {
            let message = format!(
                "`{}` holds `{}`, and toolkiln did not emit it",
                folder.display(),
                name.display()
            );
            Err(Diagnostic::error("emit::not_ours", message).help("name a new or empty folder"))
        }
    }
}

impl Emitted {
    /// The file that vouches for the others.
    pub const MANIFEST: &str = MANIFEST;

    /// A compiled file that was edited is refused, since no review covers it.
    pub fn open(folder: &Path) -> Result<Self, Diagnostic> {
        Self::open_watching(folder, &mut Watched::default())
    }

    /// The same, and `watched` gets each file that is read.
    pub fn open_watching(folder: &Path, watched: &mut Watched) -> Result<Self, Diagnostic> {
        Turn::between(folder, || Self::read(folder, watched))
    }

    fn read(folder: &Path, watched: &mut Watched) -> Result<Self, Diagnostic> {
        [MANIFEST, CUSTOM].iter().for_each(|path| watched.add(&folder.join(path)));
        let missing = |path: &str| {
            let message = format!(
                "`{}` is missing, as after an emit that was interrupted",
                folder.join(path).display()
            );
            Diagnostic::error("project::incomplete", message)
                .help("emit again, with the same command")
        };
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        if entries.any(|entry| is_staged(&entry.file_name()))
            && let Some(path) = [MANIFEST, CUSTOM].iter().find(|path| !folder.join(path).exists())
        {
            return Err(missing(path));
        }
        let manifest = Manifest::of(folder)?.ok_or_else(|| {
            Diagnostic::error("usage::spec", format!("`{}` is a folder, and no emitted project", folder.display()))
                .help("name the description in it, or a folder that `toolkiln serve SPEC --out DIR` wrote")
        })?;
        let mut text = |path: &str| {
            watched.add(&folder.join(path));
            let text = Some(read(folder, path)?.ok_or_else(|| missing(path))?)
                .filter(|text| manifest.generated.get(path) == Some(&Digest::of(text)));
            text.ok_or_else(|| {
                Diagnostic::error(
                    "project::edited",
                    format!("`{}` is not what was emitted", folder.join(path).display()),
                )
                .help("change the overlay or the config instead, delete this file, and emit again")
            })
        };
        let mut compiled = Vec::new();
        for [surface, settings, mock] in manifest.compiled_paths() {
            compiled.push([text(&surface)?, text(&settings)?, text(&mock)?]);
        }
        let has_custom_code =
            read(folder, CUSTOM)?.is_none_or(|text| Digest::of(text) != manifest.custom);
        Ok(Self { manifest, has_custom_code, compiled })
    }

    /// The files that decide what a built server does.
    pub fn built_in(&self) -> impl Iterator<Item = String> {
        self.manifest.compiled_paths().into_iter().flatten().chain([CUSTOM.to_owned()])
    }

    pub fn bundle(&self) -> Bundle<'_> {
        let apis = self.manifest.prefixes().into_iter().zip(&self.compiled);
        Bundle::of(apis.map(|(prefix, [surface, settings, mock])| Compiled {
            prefix: prefix.map(Prefix::as_str),
            surface,
            settings,
            mock,
        }))
    }
}

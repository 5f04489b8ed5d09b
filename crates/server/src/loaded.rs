//! What a server is started from, and read again when one of its files changes.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolkiln_base::Diagnostic;
use toolkiln_runtime::Settings;
use toolkiln_surface::{Prefix, Surface};

use crate::{LayoutChoice, Team};

/// One API.
pub struct Mount {
    /// Put before its tools' names.
    pub prefix: Option<Prefix>,
    pub surface: Surface,
    pub settings: Settings,
}

pub struct Loaded {
    /// The first one's store and audit file serve all of them.
    pub mounts: Vec<Mount>,
    pub layout: LayoutChoice,
    pub team: Team,
    pub watched: Watched,
}

impl From<Mount> for Loaded {
    fn from(mount: Mount) -> Self {
        let (layout, team, watched) = Default::default();
        Self { mounts: vec![mount], layout, team, watched }
    }
}

pub type Reload = Box<dyn Fn() -> Result<Loaded, Diagnostic> + Send + Sync>;

/// Files, each as it was just before it was read.
#[derive(Clone, Default)]
pub struct Watched(Vec<(PathBuf, Option<Stamp>)>);

#[derive(Clone, PartialEq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// Tells a file from one that took its place with the same length and time.
    identity: (u64, i64, i64),
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = Default::default();
    Some(Stamp { length: file.len(), modified: file.modified().ok(), identity })
}

impl Watched {
    /// Call it before the file is read, so that a change made meanwhile is not missed.
    pub fn add(&mut self, path: &Path) {
        // A pipe cannot be read twice.
        if path.metadata().ok().is_none_or(|file| file.is_file()) {
            self.0.push((path.to_owned(), stamp(path)));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.0.iter().any(|(path, seen)| stamp(path) != *seen)
    }

    pub(crate) fn as_of_now(&self) -> Self {
        Self(self.0.iter().map(|(path, _)| (path.clone(), stamp(path))).collect())
    }
}

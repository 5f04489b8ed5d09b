//! One writer at a time in a folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use toolkiln_base::Diagnostic;

use crate::{Kind, Staged, make_folder, stage_in, stage_persons};

/// Only the holder of a turn stages under this name, so the next may remove what it finds.
const PREFIX: &str = ".toolkiln-turn-";

/// While this lives, others who want a turn at its folder wait, where the system can lock a folder.
pub struct Turn {
    folder: PathBuf,
    _lock: Option<File>,
}

impl Turn {
    /// Waits for the turn, and removes what a writer that was killed had staged.
    pub fn take(folder: &Path) -> Self {
        let lock = File::open(folder).ok().filter(|folder| folder.lock().is_ok());
        let entries = lock.iter().flat_map(|_| fs::read_dir(folder)).flatten().flatten();
        for left in entries.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)) {
            let _ = fs::remove_file(left.path());
        }
        Self { folder: folder.to_owned(), _lock: lock }
    }

    /// Runs `read` while nobody has a turn at `folder`, so that it sees no half of a writer's work.
    pub fn between<T>(folder: &Path, read: impl FnOnce() -> T) -> T {
        let _lock = File::open(folder).ok().filter(|folder| folder.lock_shared().is_ok());
        read()
    }

    /// Gets ready to replace a person's file in the folder, whose permissions stay.
    pub fn stage(&self, path: &Path, content: &str) -> Result<Staged, Diagnostic> {
        stage_persons((&self.folder, PREFIX), path, content)
    }

    /// Gets ready to create or replace a generated file at any depth in the folder.
    pub fn stage_generated(&self, name: &str, content: &str) -> Result<Staged, Diagnostic> {
        make_folder(&self.folder.join(PREFIX), Kind::Generated)?;
        let path = self.folder.join(name);
        stage_in((&self.folder, PREFIX), &path, content.as_bytes(), Kind::Generated, None)
    }
}

//! One writer at a time in a folder.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toolkiln_base::Diagnostic;

use crate::{Kind, Staged, make_folder, stage_in, stage_persons};

/// Only the holder of a turn stages under this name, so the next may remove what it finds.
const PREFIX: &str = ".toolkiln-turn-";
/// How often a writer begins again because the one before it took its new folder away.
const MAX_TRIES: usize = 100;

/// While this lives, others who want a turn at its folder wait, where the system can lock a folder.
pub struct Turn {
    folder: PathBuf,
    lock: Option<File>,
    /// The folders that were made for it, innermost first.
    made: Vec<PathBuf>,
}

impl Turn {
    /// Waits for the turn, and removes what a writer that was killed had staged.
    pub fn take(folder: &Path) -> Self {
        let lock = File::open(folder).ok().filter(|folder| folder.lock().is_ok());
        let entries = lock.iter().flat_map(|_| fs::read_dir(folder)).flatten().flatten();
        for left in entries.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)) {
            let _ = fs::remove_file(left.path());
        }
        Self { folder: folder.to_owned(), lock, made: Vec::new() }
    }

    /// The same for a folder that may be new. It is made, since only then can it be locked, and is
    /// gone after the turn if nothing was put in it.
    pub fn take_making(folder: &Path) -> Self {
        let mut tries = 0;
        loop {
            tries += 1;
            let missing = folder.ancestors().take_while(|it| fs::symlink_metadata(it).is_err());
            let made = missing.map(Path::to_owned).collect();
            // If it cannot be made, the first write says why.
            let is_there = match fs::create_dir_all(folder) {
                // Another turn has just removed a folder above it.
                Err(error) if error.kind() == ErrorKind::NotFound && tries < MAX_TRIES => continue,
                made => made.is_ok(),
            };
            let mut turn = Self::take(folder);
            if !is_there || tries >= MAX_TRIES || turn.has_its_folder() {
                turn.made = made;
                return turn;
            }
        }
    }

    /// The turn that this one waited for may have removed it.
    fn has_its_folder(&self) -> bool {
        let Ok(_named) = fs::metadata(&self.folder) else { return false };
        #[cfg(unix)]
        if let Some(Ok(locked)) = self.lock.as_ref().map(File::metadata) {
            use std::os::unix::fs::MetadataExt;
            return (locked.dev(), locked.ino()) == (_named.dev(), _named.ino());
        }
        true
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

impl Drop for Turn {
    fn drop(&mut self) {
        // Only an empty folder goes, and before the next writer is let in.
        self.made.iter().for_each(|folder| _ = fs::remove_dir(folder));
        self.lock = None;
    }
}

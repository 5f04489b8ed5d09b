use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use toolkiln_base::Diagnostic;
use toolkiln_compile::Compilation;
use toolkiln_disk::{folder_of, stage, unwritable};
use toolkiln_document::{Document, Source};
use toolkiln_overlay::{Overlay, one_entry_a_line};
use toolkiln_review::Snapshot;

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

    pub fn contracts(&self) -> Result<Snapshot, Diagnostic> {
        reviewed_contracts(&self.path)
    }

    /// Replaces the overlay whole, and the reviewed contracts beside it, or leaves both as they were.
    pub fn save(&self, compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
        let contracts_path = contracts_path(&self.path);
        let contracts = Snapshot::to_keep(compilation, &self.contracts()?);
        let staged = |path, text: serde_json::Result<String>| {
            stage(path, &text.map_err(|error| unwritable(path, &error.into()))?)
        };
        let overlay = staged(&self.path, one_entry_a_line(compilation.overlay))?;
        staged(&contracts_path, one_entry_a_line(&contracts))?.commit()?;
        // The overlay goes last: it alone decides anything.
        overlay.commit()
    }
}

/// `overlay.json` has its contracts in `overlay.contracts.json`.
fn contracts_path(overlay: &Path) -> PathBuf {
    beside(overlay, "contracts.json")
}

pub(crate) fn beside(overlay: &Path, extension: &str) -> PathBuf {
    overlay.canonicalize().unwrap_or_else(|_| overlay.to_owned()).with_extension(extension)
}

/// The tools as they were when the overlay at `overlay` was decided. There are none if the file is gone.
pub fn reviewed_contracts(overlay: &Path) -> Result<Snapshot, Diagnostic> {
    let path = contracts_path(overlay);
    if !path.exists() {
        return Ok(Snapshot::default());
    }
    let read = Source::read(&path)
        .and_then(Document::parse)
        .and_then(|document| document.deserialize("contracts::invalid"));
    read.map_err(|error| error.help("toolkiln writes this file for `diff`; restore it, or delete it and lose only that history"))
}

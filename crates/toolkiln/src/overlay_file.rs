use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use toolkiln_base::Diagnostic;
use toolkiln_compile::Compilation;
use toolkiln_disk::{Turn, folder_of, unwritable};
use toolkiln_document::{Document, Source};
use toolkiln_overlay::{Overlay, one_entry_a_line};
use toolkiln_review::Snapshot;

/// An overlay that is about to be changed. While this lives, other reviewers' commands wait.
pub struct OverlayFile {
    /// With links resolved, so that replacing the file keeps a link to it.
    path: PathBuf,
    turn: Turn,
    /// What it held when it was opened. An editor takes no turn, and not every system gives one.
    opened: Option<Vec<u8>>,
    contracts: OnceLock<Result<Snapshot, Diagnostic>>,
}

pub(crate) fn read(path: &Path) -> Result<Overlay, Diagnostic> {
    if !path.exists() {
        let error = Diagnostic::error(
            "overlay::missing",
            format!("the overlay `{}` does not exist", path.display()),
        );
        return Err(error.help("`toolkiln approve` creates it; without --overlay, only reads run"));
    }
    let read =
        Document::parse(Source::read(path)?).and_then(|it| it.deserialize("overlay::invalid"));
    // A line of it may hold a pinned secret.
    read.map_err(Diagnostic::without_secrets)
}

impl OverlayFile {
    /// The overlay at `path`, or a new one if there is none yet.
    pub fn open(path: &Path) -> Result<(Self, Overlay), Diagnostic> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // The file itself is replaced on saving, so its folder holds the lock.
        let (turn, opened) = (Turn::take(folder_of(&real)), fs::read(&real).ok());
        let is_new = fs::metadata(&real).map_or_else(
            |error| error.kind() == io::ErrorKind::NotFound,
            |file| file.is_file() && file.len() == 0,
        );
        let overlay = if is_new { Overlay::default() } else { read(path)? };
        Ok((Self { path: real, turn, opened, contracts: OnceLock::new() }, overlay))
    }

    pub fn contracts(&self) -> Result<&Snapshot, Diagnostic> {
        self.contracts.get_or_init(|| reviewed_contracts(&self.path)).as_ref().map_err(Clone::clone)
    }

    /// Replaces the overlay whole, and the reviewed contracts beside it, or leaves both as they were.
    pub fn save(&self, compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
        let contracts_path = contracts_path(&self.path);
        let contracts = Snapshot::to_keep(compilation, self.contracts()?);
        let staged = |path, text: serde_json::Result<String>| {
            self.turn.stage(path, &text.map_err(|error| unwritable(path, &error.into()))?)
        };
        let overlay = staged(&self.path, one_entry_a_line(compilation.overlay))?;
        let contracts = staged(&contracts_path, one_entry_a_line(&contracts))?;
        if fs::read(&self.path).ok() != self.opened {
            let message = format!("`{}` was changed while this command ran", self.path.display());
            return Err(Diagnostic::error("overlay::changed", message)
                .help("nothing was saved; run the command again"));
        }
        contracts.commit()?;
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
    let read = Source::read(&path).and_then(Document::parse).and_then(|document| {
        // The file is large, and as toolkiln wrote it needs no copy as a tree of values.
        let as_written = serde_json::from_str(&document.source().text);
        as_written.or_else(|_| document.deserialize("contracts::invalid"))
    });
    read.map_err(|error| error.without_secrets().help("toolkiln writes this file for `diff`; restore it, or delete it and lose only that history"))
}

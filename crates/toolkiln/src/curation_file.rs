use std::path::{Path, PathBuf};

use toolkiln_base::Diagnostic;
use toolkiln_curate::Curation;
use toolkiln_disk::{unwritable, write_whole};
use toolkiln_document::{Document, Source};
use toolkiln_overlay::one_entry_a_line;

use crate::config::Config;
use crate::{OverlayFile, overlay_file};

/// Where a model's answers wait for a reviewer: `overlay.json` has them in `overlay.curation.json`.
pub struct CurationFile {
    overlay: PathBuf,
    pub path: PathBuf,
}

impl CurationFile {
    pub fn beside(overlay: &Path) -> Self {
        Self { overlay: overlay.to_owned(), path: overlay_file::beside(overlay, "curation.json") }
    }

    /// The one beside the overlay that `config` must name.
    pub fn of(config: &Config) -> Result<Self, Diagnostic> {
        config.overlay.as_deref().map(Self::beside).ok_or_else(|| {
            Diagnostic::error("usage::overlay", "a model's proposals are kept beside an overlay")
                .help("add --overlay FILE; `curate` creates it if need be")
        })
    }

    /// There are no answers if there is no file.
    pub fn read(&self) -> Result<Curation, Diagnostic> {
        if !self.path.exists() {
            return Ok(Curation::default());
        }
        let read = Source::read(&self.path)
            .and_then(Document::parse)
            .and_then(|document| document.deserialize("curation::invalid"));
        read.map_err(|error| {
            error.help("`toolkiln curate` writes this file; restore it, or delete it and lose only what is not accepted yet")
        })
    }

    /// Changes the file as it is now, whole or not at all, so that two runs lose none of each
    /// other's answers. An overlay that does not exist is made, empty, for the commands that follow.
    pub fn update(&self, change: impl FnOnce(&mut Curation)) -> Result<Curation, Diagnostic> {
        let (_turn, overlay) = OverlayFile::open(&self.overlay)?;
        let write = |path: &Path, text: serde_json::Result<String>| {
            write_whole(path, text.map_err(|error| unwritable(path, &error.into()))?)
        };
        if self.overlay.metadata().ok().is_none_or(|file| file.len() == 0) {
            write(&self.overlay, one_entry_a_line(&overlay))?;
        }
        let mut curation = self.read()?;
        change(&mut curation);
        write(&self.path, curation.to_json())?;
        Ok(curation)
    }
}

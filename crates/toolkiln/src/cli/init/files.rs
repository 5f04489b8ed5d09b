//! Where the files go, and writing all of them or none.

use std::fs;
use std::path::{Path, PathBuf};

use toolkiln::base::{Diagnostic, text};
use toolkiln::compile::Compilation;
use toolkiln::{OverlayFile, write_whole};

use super::{Init, description, prompt};
use crate::cli::{client, terminal};

const CONFIG: &str = "toolkiln.yaml";
pub(super) const OVERLAY: &str = "overlay.json";
const CONTRACTS: &str = "overlay.contracts.json";

pub(super) struct Files {
    pub(super) config: PathBuf,
    overlay: PathBuf,
    contracts: PathBuf,
}

impl Files {
    /// Settled first, so that nobody answers every question and is then turned away.
    pub(super) fn choose(init: &mut Init) -> Result<Self, Diagnostic> {
        loop {
            let folder = init.dir.clone().unwrap_or_default();
            client::utf8(folder.as_os_str())?;
            let [config, overlay, contracts] =
                [CONFIG, OVERLAY, CONTRACTS].map(|it| folder.join(it));
            let files = Self { config, overlay, contracts };
            match files.refuse_present() {
                Ok(()) => init.force = false,
                Err(_) if init.force => drop(OverlayFile::open(&files.overlay)?),
                Err(taken) if init.yes => return Err(taken),
                Err(taken) => {
                    ask_instead(init, &taken.message)?;
                    continue;
                }
            }
            return Ok(files);
        }
    }

    pub(super) fn names(&self) -> String {
        let names = format!("{}, {OVERLAY} and {CONTRACTS}", self.config.display());
        text::one_line(&names).into_owned()
    }

    fn all(&self) -> [&Path; 3] {
        [&self.config, &self.overlay, &self.contracts]
    }

    fn refuse_present(&self) -> Result<(), Diagnostic> {
        let Some(path) = self.all().into_iter().find(|path| is_there(path)) else { return Ok(()) };
        Err(Diagnostic::error("init::exists", format!("`{}` is there already", path.display())).help(
            "add --dir DIR for another folder, or --force to start afresh; `toolkiln approve` adds to it",
        ))
    }

    pub(super) fn write(
        &self,
        decided: &Compilation<'_>,
        config: String,
        may_replace: bool,
    ) -> Result<(), Diagnostic> {
        // Someone may have written here while the questions were open.
        if !may_replace {
            self.refuse_present()?;
        }
        let is_new = |path: &&Path| !is_there(path);
        let new_folders: Vec<_> = self.config.ancestors().skip(1).filter(is_new).collect();
        let (was_there, old_config) = (is_there(&self.config), fs::read_to_string(&self.config));
        // The overlay goes last: it alone decides anything, and it is saved whole or not at all.
        let written = write_whole(&self.config, config)
            .and_then(|()| OverlayFile::open(&self.overlay))
            .and_then(|(file, _)| file.save(decided));
        if written.is_err() {
            match old_config {
                Ok(old) => drop(write_whole(&self.config, old)),
                Err(_) if !was_there => drop(fs::remove_file(&self.config)),
                Err(_) => {}
            }
            new_folders.into_iter().for_each(|folder| drop(fs::remove_dir(folder)));
        }
        written
    }
}

/// A link that points nowhere counts.
fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn ask_instead(init: &mut Init, taken: &str) -> Result<(), Diagnostic> {
    let choices = [
        (false, "elsewhere".to_owned(), "Leave it, and use another folder".to_owned()),
        (
            true,
            "replace".to_owned(),
            "Start afresh, and lose its approvals and rejections".to_owned(),
        ),
    ];
    init.force = prompt::choose(&format!("{}. What now?", text::one_line(taken)), &choices)?;
    if !init.force {
        terminal::say("");
        init.dir = Some(prompt::line("Folder", None, |answer| {
            let folder = PathBuf::from(description::as_a_shell_would(answer));
            if folder.is_file() { Err("that is a file".to_owned()) } else { Ok(folder) }
        })?);
    }
    Ok(())
}

//! Brings a lock and its files in line with what a description refers to.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use toolkiln_base::{Diagnostic, Digest};
use toolkiln_document::Source;
use toolkiln_ingest::{Entry, Options, Pin, Pins, Wanted};
use toolkiln_ir::Api;

use crate::fetcher::{Failure, Fetcher};
use crate::read::{pin_description, until_complete};
use crate::store;
use crate::{Lock, Locked, PublicUrl, Settings, Spec, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Fetches only what the lock names and the folder lacks, and takes only the pinned bytes.
    Restore,
    /// Also pins what the lock does not name. No pin moves.
    Record,
    /// Pins everything anew, and drops what is no longer referred to.
    Update,
}

/// What became of each remote document.
#[derive(Default)]
pub struct Vendored {
    pub added: Vec<PublicUrl>,
    pub changed: Vec<PublicUrl>,
    pub restored: Vec<PublicUrl>,
    pub unchanged: Vec<PublicUrl>,
    /// These could not be updated, so they are among the failures, and their pins stay.
    pub kept: Vec<PublicUrl>,
    pub dropped: Vec<PublicUrl>,
    pub failures: Vec<Diagnostic>,
    /// The description as it reads with these pins; none if a failure leaves it unreadable.
    pub api: Option<Api>,
}

struct Vendor<'s> {
    fetcher: Fetcher<'s>,
    mode: Mode,
    folder: PathBuf,
    before: &'s Lock,
    /// The pins that the description uses.
    used: BTreeMap<PublicUrl, Locked>,
    /// Nothing is written until the end, so that a limit leaves the lock as it was.
    unwritten: Vec<PublicUrl>,
    failures: BTreeMap<PublicUrl, Diagnostic>,
    outcome: Vendored,
}

/// Fetches the remote references of `spec`, transitively, into the lock at `path`.
pub fn vendor(
    spec: &Spec<'_>,
    path: &Path,
    mode: Mode,
    options: &Options,
    settings: &Settings,
) -> Result<Vendored, Diagnostic> {
    let stored = path.exists().then(|| Lock::read(path)).transpose()?;
    let before = stored.clone().unwrap_or_default();
    let (mut fetcher, mut pins) = (Fetcher::new(settings), Pins::default());
    let entry = match spec {
        Spec::File(path) => Entry::File(Source::read(path)?),
        Spec::Url(url) => {
            pin_description(url, &mut fetcher, &mut pins, settings)?;
            Entry::Url(url.clone())
        }
    };
    let mut vendor = Vendor {
        fetcher,
        mode,
        folder: lock::folder_of(path),
        before: &before,
        used: BTreeMap::new(),
        unwritten: Vec::new(),
        failures: BTreeMap::new(),
        outcome: Vendored::default(),
    };
    let api = match until_complete(&entry, options, &mut pins, |it, pins| vendor.supply(it, pins)) {
        Ok(api) => Some(api),
        // The missing document may be the cause, as when --port names a port in it.
        Err(error) if !vendor.failures.is_empty() && error.code != "fetch::limit" => None,
        Err(error) => return Err(error),
    };
    let Vendor { folder, used, unwritten, failures, mut outcome, .. } = vendor;

    let fetched = unwritten.iter().filter_map(|name| Some(pins.get(name.url())?.bytes(name.url())));
    lock::add_files(&folder, &fetched.collect::<Result<Vec<_>, _>>()?)?;
    let mut after = before.clone();
    // After a failure, a pin that looks unused may be behind the document that is missing.
    if mode == Mode::Update && failures.is_empty() {
        let old = std::mem::take(&mut after.references);
        outcome.dropped = old.into_keys().filter(|name| !used.contains_key(name)).collect();
    }
    after.references.extend(used);
    if mode != Mode::Restore && stored.as_ref() != Some(&after) {
        after.write(path)?;
    }
    if mode == Mode::Update {
        let pinned: HashSet<_> = after.references.values().map(|it| it.digest).collect();
        store::remove(&folder, |digest, _| !pinned.contains(digest));
    }
    Ok(Vendored { failures: failures.into_values().collect(), api, ..outcome })
}

impl Vendor<'_> {
    fn supply(&mut self, wanted: &Wanted, pins: &mut Pins) -> Result<(), Diagnostic> {
        let name = PublicUrl::of(&wanted.url);
        let locked = self.before.references.get(&name);
        let intact = locked
            .map(|locked| (locked, locked.pin(&name, &self.folder)))
            .filter(|(_, pin)| pin.bytes(name.url()).is_ok());
        if intact.is_none() || self.mode == Mode::Update {
            match self.fetch(wanted, &name, intact.is_some()) {
                Ok(pin) => {
                    self.failures.remove(&name);
                    pins.insert(&wanted.url, pin);
                    return Ok(());
                }
                Err(Failure::Limit(error)) => return Err(error),
                Err(Failure::Document(error)) => _ = self.failures.insert(name.clone(), error),
            }
        }
        // A pin that could not be updated stays as it was.
        if let Some((locked, pin)) = intact {
            pins.insert(&wanted.url, pin);
            self.used.insert(name.clone(), locked.clone());
            let Vendored { kept, unchanged, .. } = &mut self.outcome;
            if self.mode == Mode::Update { kept } else { unchanged }.push(name);
        }
        Ok(())
    }

    fn fetch(&mut self, wanted: &Wanted, name: &PublicUrl, has_file: bool) -> Result<Pin, Failure> {
        let (url, before) = (name.url(), self.before.references.get(name));
        let refused = |code, message, help| {
            Err(Failure::Document(Diagnostic::error(code, message).help(help)))
        };
        if before.is_none() && self.mode == Mode::Restore {
            let message = format!("the lock does not name `{url}`, so it was not fetched");
            return refused("lock::unlisted", message, "to fetch and pin it, add --record");
        }
        let mut fetched = self.fetcher.reference(wanted)?;
        let mut now = Locked {
            digest: Digest::of(&fetched.bytes),
            redirected_to: (fetched.base != *url).then(|| PublicUrl::of(&fetched.base)),
        };
        let list = match before {
            None => &mut self.outcome.added,
            Some(before) if self.mode == Mode::Update && *before != now => {
                &mut self.outcome.changed
            }
            Some(before) if before.digest != now.digest => {
                let message =
                    format!("`{url}` is now {}, and the lock pins {}", now.digest, before.digest);
                let help = "restore the pinned file from version control, or take the new one with --update";
                return refused("lock::mismatch", message, help);
            }
            Some(before) => {
                // The lock, and not today's redirect, says what its references are relative to.
                fetched.base = before.pin(name, &self.folder).base;
                now = before.clone();
                if has_file { &mut self.outcome.unchanged } else { &mut self.outcome.restored }
            }
        };
        list.push(name.clone());
        self.unwritten.push(name.clone());
        self.used.insert(name.clone(), now);
        Ok(fetched.into())
    }
}

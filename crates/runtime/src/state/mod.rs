//! What outlives a process: confirmations, the queue and budgets. They are in a SQLite file, or in
//! a Valkey or Redis server that replicas share. The rules see either as a [`Ledger`].

mod address;
mod admit;
mod embedded;
mod ledger;
mod queue;
mod sessions;
mod shared;
#[cfg(test)]
mod tests;

use std::fs::{DirBuilder, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::{fmt, io};

pub use address::{Store, StoreUrl};
pub(crate) use admit::{Admission, Claim, Proof};
pub use queue::{Decided, QueuedCall, Ruling, Verdict};
pub(crate) use shared::{Lease, RENEW_EVERY, Shared};

use self::embedded::Embedded;
use self::ledger::Ledger;
use crate::budget::Millis;

type Result<T, E = StateError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Record(#[from] serde_json::Error),
    #[error("it has version {found}, and this release of toolkiln reads version {read}")]
    Version { found: u32, read: u32 },
    /// The shared store cannot be reached, or a connection to it broke.
    #[error("{0}")]
    Unreachable(String),
    #[error("it did not answer in time")]
    Silent,
    /// The shared store answers, but not as it must.
    #[error("{0}")]
    Unfit(String),
}

/// Nothing is opened or created until it is needed. It displays as where it is, without a password.
pub struct State {
    backend: Backend,
    /// How far tests have moved the store's clock.
    ahead: Millis,
}

enum Backend {
    Embedded(Embedded),
    Shared(Shared),
}

impl State {
    /// The embedded store in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self { backend: Backend::Embedded(Embedded::new(folder)), ahead: 0 }
    }

    /// `store` if there is one, and otherwise the embedded store in `folder`.
    pub fn at(store: Option<&Store>, folder: PathBuf) -> Result<Self, String> {
        let Some(store) = store else { return Ok(Self::new(folder)) };
        Ok(Self { backend: Backend::Shared(Shared::new(store.url()?)), ahead: 0 })
    }

    /// Whether a non-read could be recorded now.
    pub fn check(&self) -> Result<()> {
        self.shared().map_or_else(|| self.transact(|_| Ok(())), Shared::check)
    }

    pub(crate) fn shared(&self) -> Option<&Shared> {
        match &self.backend {
            Backend::Embedded(_) => None,
            Backend::Shared(shared) => Some(shared),
        }
    }

    fn transact<T>(&self, rule: impl Fn(&mut dyn Ledger) -> Result<T>) -> Result<T> {
        self.transact_then(rule, Ok)
    }

    /// Applies `rule` atomically, which may take several tries, and then runs `follow` once. If that
    /// fails, what the rule spent is given back.
    fn transact_then<T, U>(
        &self,
        rule: impl Fn(&mut dyn Ledger) -> Result<T>,
        follow: impl FnOnce(T) -> Result<U>,
    ) -> Result<U> {
        match &self.backend {
            Backend::Embedded(file) => file.transact(self.ahead, |ledger| follow(rule(ledger)?)),
            Backend::Shared(shared) => shared.transact(self.ahead, rule, follow),
        }
    }

    /// Like [`Self::transact`], but it does not create a file only to find it empty.
    fn look<T: Default>(&self, rule: impl Fn(&mut dyn Ledger) -> Result<T>) -> Result<T> {
        match &self.backend {
            Backend::Embedded(embedded) if !embedded.file().try_exists()? => Ok(T::default()),
            _ => self.transact(rule),
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.backend {
            Backend::Embedded(embedded) => embedded.folder.display().fmt(f),
            Backend::Shared(shared) => shared.url().fmt(f),
        }
    }
}

/// Opens `path` for appending. If it or its folder is new, only its owner can read it.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folder.recursive(true).create(path.parent().unwrap_or(Path::new("")))?;
    file.read(true).append(true).create(true).open(path)
}

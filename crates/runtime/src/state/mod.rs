//! What outlives a process: confirmations and the budgets of non-reads, in one SQLite file.
//!
//! Each change is one transaction, so several processes may share it and any may be killed.

mod admit;
mod queue;
mod sessions;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub(crate) use admit::{Admission, Claim, Proof};
pub use queue::{Decided, QueuedCall, Ruling, Verdict};
use rusqlite::{Connection, Transaction, TransactionBehavior};

const VERSION: u32 = 1;
const TABLES: &str = "
    CREATE TABLE confirmations (
        id TEXT PRIMARY KEY,
        -- Of the tool, the server, the caller and the arguments.
        fingerprint TEXT NOT NULL,
        -- 'asked' through a client; or queued: 'waiting', then 'confirmed' or 'denied'.
        state TEXT NOT NULL,
        expires INTEGER NOT NULL,
        -- What an operator is shown, as JSON. Only a queued call has it.
        call TEXT,
        decided_by TEXT,
        reason TEXT
    );
    CREATE TABLE sessions (id TEXT PRIMARY KEY, value TEXT NOT NULL, expires INTEGER NOT NULL);
    -- The latest rulings on queued calls, as JSON.
    CREATE TABLE history (number INTEGER PRIMARY KEY, decided TEXT NOT NULL);
    CREATE INDEX confirmations_by_fingerprint ON confirmations (fingerprint);
    CREATE INDEX confirmations_by_expiry ON confirmations (expires);
    CREATE TABLE spends (
        budget TEXT NOT NULL,
        number INTEGER NOT NULL,
        at INTEGER NOT NULL,
        PRIMARY KEY (budget, number)
    ) WITHOUT ROWID;
    CREATE INDEX spends_by_time ON spends (at);
";

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Record(#[from] serde_json::Error),
    #[error("it has version {0}, and this release of toolkiln reads version {VERSION}")]
    Version(u32),
}

/// The state in one folder. Nothing is opened or created until it is needed.
pub struct State {
    folder: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl State {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, connection: Mutex::new(None) }
    }

    /// Whether a non-read could be recorded now.
    pub fn check(&self) -> Result<(), StateError> {
        self.transact(|_| Ok(()))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn file(&self) -> PathBuf {
        self.folder.join("state.sqlite")
    }

    fn transact<T>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> Result<T, StateError>,
    ) -> Result<T, StateError> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = match slot.take() {
            Some(connection) => slot.insert(connection),
            None => slot.insert(self.open()?),
        };
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = work(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    fn open(&self) -> Result<Connection, StateError> {
        // Processes take turns to set the file up, since SQLite does not wait to change its journal mode.
        let turn = open_private(&self.folder.join("state.lock"))?;
        turn.lock()?;
        if !self.file().exists() {
            open_private(&self.file())?;
        }
        let connection = Connection::open(self.file())?;
        connection.busy_timeout(Duration::from_secs(10))?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;",
        )?;
        match connection.query_row("PRAGMA user_version", [], |row| row.get(0))? {
            0 => connection.execute_batch(&format!(
                "BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?,
            VERSION => {}
            other => return Err(StateError::Version(other)),
        }
        Ok(connection)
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

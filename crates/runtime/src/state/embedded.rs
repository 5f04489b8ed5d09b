//! The ledger in one SQLite file. Several processes may share it, and any may be killed.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior, params};

use super::ledger::{Confirmation, Ledger, MAX_HISTORY, Place, Stage};
use super::{Decided, Result, Ruling, StateError, Verdict, open_private};
use crate::budget::{DAY, Millis, now};

const VERSION: u32 = 1;
const TABLES: &str = "
    CREATE TABLE confirmations (
        id TEXT PRIMARY KEY,
        -- Of the tool, the server, the caller and the arguments.
        fingerprint TEXT NOT NULL,
        -- 'asked' through a client; or queued: 'waiting', then 'confirmed' or 'denied'.
        state TEXT NOT NULL,
        expires INTEGER NOT NULL,
        -- Only a queued call has the next three. `call` is what an operator is shown, as JSON.
        caller TEXT,
        bytes INTEGER,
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
/// The queue is short, but open questions share its table. A store reads the same without this.
const QUEUE_INDEX: &str = "
    CREATE INDEX IF NOT EXISTS confirmations_waiting ON confirmations (state) WHERE state = 'waiting'
";

pub(super) struct Embedded {
    pub(super) folder: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Embedded {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, connection: Mutex::new(None) }
    }

    pub(super) fn file(&self) -> PathBuf {
        self.folder.join("state.sqlite")
    }

    pub(super) fn transact<T>(
        &self,
        ahead: Millis,
        work: impl FnOnce(&mut dyn Ledger) -> Result<T>,
    ) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = match slot.take() {
            Some(connection) => slot.insert(connection),
            None => slot.insert(self.open()?),
        };
        let db = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let now = now() + ahead;
        db.prepare_cached("DELETE FROM confirmations WHERE expires <= ?1")?.execute([now])?;
        db.prepare_cached("DELETE FROM spends WHERE at <= ?1")?.execute([now - DAY])?;
        let result = work(&mut Tables { db: &db, now })?;
        db.commit()?;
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
            other => return Err(StateError::Version { found: other, read: VERSION }),
        }
        connection.execute_batch(QUEUE_INDEX)?;
        Ok(connection)
    }
}

struct Tables<'a> {
    db: &'a Connection,
    now: Millis,
}

impl Tables<'_> {
    fn select(&self, condition: &str, values: impl Params) -> Result<Vec<Confirmation>> {
        let columns = "id, fingerprint, state, expires, call, decided_by, reason";
        let query = format!("SELECT {columns} FROM confirmations WHERE {condition} ORDER BY rowid");
        self.db.prepare_cached(&query)?.query_and_then(values, confirmation)?.collect()
    }

    fn execute(&self, statement: &str, values: impl Params) -> Result<()> {
        self.db.prepare_cached(statement)?.execute(values)?;
        Ok(())
    }

    fn latest_number(&self, account: &str) -> Result<i64> {
        let query = "SELECT coalesce(max(number), 0) FROM spends WHERE budget = ?1";
        Ok(self.db.prepare_cached(query)?.query_row([account], |row| row.get(0))?)
    }
}

fn confirmation(row: &Row<'_>) -> Result<Confirmation> {
    let call = || -> Result<_> { Ok(serde_json::from_str(&row.get::<_, String>(4)?)?) };
    let stage = match row.get::<_, String>(2)?.as_str() {
        "asked" => Stage::Asked,
        "waiting" => Stage::Waiting(call()?),
        state => {
            let verdict = if state == "confirmed" { Verdict::Confirm } else { Verdict::Deny };
            Stage::Ruled(call()?, Ruling { verdict, by: row.get(5)?, reason: row.get(6)? })
        }
    };
    Ok(Confirmation { id: row.get(0)?, fingerprint: row.get(1)?, expires: row.get(3)?, stage })
}

impl Ledger for Tables<'_> {
    fn now(&self) -> Millis {
        self.now
    }

    fn confirmation(&mut self, id: &str) -> Result<Option<Confirmation>> {
        Ok(self.select("id = ?1", [id])?.pop())
    }

    fn queued(&mut self, fingerprint: &str) -> Result<Option<Confirmation>> {
        Ok(self.select("fingerprint = ?1 AND call IS NOT NULL", [fingerprint])?.pop())
    }

    fn waiting(&mut self) -> Result<Vec<Confirmation>> {
        self.select("state = 'waiting'", [])
    }

    fn places(&mut self) -> Result<Vec<Place>> {
        let mut select = self
            .db
            .prepare_cached("SELECT caller, bytes FROM confirmations WHERE state = 'waiting'")?;
        let place = |row: &Row<'_>| {
            Ok(Place { caller: row.get(0)?, bytes: row.get::<_, u32>(1)? as usize })
        };
        select.query_and_then([], place)?.collect()
    }

    fn nth_latest_spend(&mut self, account: &str, n: u32) -> Result<Option<Millis>> {
        let number = self.latest_number(account)? + 1 - i64::from(n);
        let mut find =
            self.db.prepare_cached("SELECT at FROM spends WHERE budget = ?1 AND number = ?2")?;
        Ok(find.query_row(params![account, number], |row| row.get(0)).optional()?)
    }

    fn history(&mut self) -> Result<Vec<Decided>> {
        let mut select = self.db.prepare("SELECT decided FROM history ORDER BY number DESC")?;
        let rows = select.query_map([], |row| row.get::<_, String>(0))?;
        rows.map(|decided| Ok(serde_json::from_str(&decided?)?)).collect()
    }

    fn put(
        &mut self,
        Confirmation { id, fingerprint, expires, stage }: &Confirmation,
    ) -> Result<()> {
        let (state, ruling) = match stage {
            Stage::Asked => ("asked", None),
            Stage::Waiting(_) => ("waiting", None),
            Stage::Ruled(_, it) if it.verdict == Verdict::Confirm => ("confirmed", Some(it)),
            Stage::Ruled(_, it) => ("denied", Some(it)),
        };
        let call = stage.call().map(serde_json::to_string).transpose()?;
        let (caller, bytes) =
            stage.call().map(Place::of).map(|it| (it.caller, it.bytes as i64)).unzip();
        let (by, reason) = (ruling.map(|it| &it.by), ruling.map(|it| &it.reason));
        self.execute(
            "INSERT OR REPLACE INTO confirmations VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            params![id, fingerprint, state, expires, caller, bytes, call, by, reason],
        )
    }

    fn remove(&mut self, confirmation: &Confirmation) -> Result<()> {
        self.execute("DELETE FROM confirmations WHERE id = ?1", [&confirmation.id])
    }

    fn spend(&mut self, account: &str) -> Result<()> {
        let number = self.latest_number(account)? + 1;
        self.execute("INSERT INTO spends VALUES (?1, ?2, ?3)", params![account, number, self.now])
    }

    fn session(&mut self, id: &str) -> Result<Option<String>> {
        let find = "SELECT value FROM sessions WHERE id = ?1 AND expires > ?2";
        Ok(self.db.query_row(find, params![id, self.now], |row| row.get(0)).optional()?)
    }

    fn keep_session(&mut self, id: &str, value: &str, life: Millis) -> Result<()> {
        let keep = "INSERT OR REPLACE INTO sessions VALUES (?1, ?2, ?3)";
        self.execute(keep, params![id, value, self.now + life])?;
        self.execute("DELETE FROM sessions WHERE expires <= ?1", [self.now])
    }

    fn remember(&mut self, decided: &Decided) -> Result<()> {
        self.execute(
            "INSERT INTO history (decided) VALUES (?1)",
            [serde_json::to_string(decided)?],
        )?;
        let forgotten = self.db.last_insert_rowid() - i64::from(MAX_HISTORY);
        self.execute("DELETE FROM history WHERE number <= ?1", [forgotten])
    }
}

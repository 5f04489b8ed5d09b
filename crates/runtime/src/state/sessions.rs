//! Who has signed in to the approval page, kept where every replica finds it.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};

use super::{State, StateError};
use crate::budget::{Millis, now};

impl State {
    /// Keeps `value` for `life`, in place of any other. A life of zero ends the session.
    pub fn keep_session(&self, id: &str, value: &str, life: Duration) -> Result<(), StateError> {
        let expires =
            now().saturating_add(Millis::try_from(life.as_millis()).unwrap_or(Millis::MAX));
        self.transact(|db| {
            db.execute(
                "INSERT OR REPLACE INTO sessions VALUES (?1, ?2, ?3)",
                params![id, value, expires],
            )?;
            Ok(db.execute("DELETE FROM sessions WHERE expires <= ?1", [now()]).map(drop)?)
        })
    }

    pub fn session(&self, id: &str) -> Result<Option<String>, StateError> {
        let find = "SELECT value FROM sessions WHERE id = ?1 AND expires > ?2";
        self.transact(|db| {
            Ok(db.query_row(find, params![id, now()], |row| row.get(0)).optional()?)
        })
    }
}

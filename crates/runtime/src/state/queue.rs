//! The operator's side of the queue.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Risk, ToolName};

use super::admit::QUEUED_LIFE;
use super::{State, StateError};
use crate::budget::now;

/// A call that waits for a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuedCall {
    pub id: String,
    pub service: String,
    pub tool: ToolName,
    pub risk: Risk,
    pub caller: String,
    pub asked_at: String,
    /// The exact request, with credentials masked.
    pub request: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Confirm,
    Deny,
}

impl State {
    /// The calls that wait, oldest first.
    pub fn waiting(&self) -> Result<Vec<QueuedCall>, StateError> {
        self.queued("state = 'waiting'")
    }

    /// A queued call that has not run, even if it was decided: a person may change their mind.
    pub fn find(&self, id: &str) -> Result<Option<QueuedCall>, StateError> {
        Ok(self.queued("call IS NOT NULL")?.into_iter().find(|call| call.id == id))
    }

    /// Whether the call was still there to be decided.
    pub fn decide(&self, id: &str, verdict: Verdict, by: &str) -> Result<bool, StateError> {
        let state = if verdict == Verdict::Confirm { "confirmed" } else { "denied" };
        let update = "UPDATE confirmations SET state = ?1, decided_by = ?2, expires = ?3 + ?4 WHERE id = ?5 AND call IS NOT NULL AND expires > ?3";
        self.transact(|db| Ok(db.execute(update, params![state, by, now(), QUEUED_LIFE, id])? == 1))
    }

    fn queued(&self, condition: &'static str) -> Result<Vec<QueuedCall>, StateError> {
        if !self.file().try_exists()? {
            return Ok(Vec::new());
        }
        self.transact(|db| {
            let mut select = db.prepare(&format!(
                "SELECT call FROM confirmations WHERE {condition} AND expires > ?1 ORDER BY rowid"
            ))?;
            let rows = select.query_map([now()], |row| row.get::<_, String>(0))?;
            rows.map(|call| Ok(serde_json::from_str(&call?)?)).collect()
        })
    }
}

//! The operator's side of the queue.

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use toolkiln_base::{Risk, ToolName};

use super::admit::QUEUED_LIFE;
use super::{State, StateError};
use crate::budget::now;

const MAX_HISTORY: i64 = 200;

/// A call that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuedCall {
    pub id: String,
    pub service: String,
    pub tool: ToolName,
    pub risk: Risk,
    pub caller: String,
    pub asked_at: String,
    /// The exact request, with credentials masked.
    pub request: String,
    /// Its own caller cannot confirm it.
    pub four_eyes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Confirm,
    Deny,
}

/// What a person said about a queued call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Who, and through what.
    pub by: String,
    /// The agent is shown the reason for a denial.
    pub reason: Option<String>,
}

/// One entry of the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decided {
    pub call: QueuedCall,
    #[serde(flatten)]
    pub ruling: Ruling,
    pub decided_at: String,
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

    /// Whether the call was still there to be decided. Under four eyes only a waiting call can be
    /// confirmed, so that one approver never undoes a denial that they have not seen.
    pub fn decide(&self, id: &str, ruling: Ruling) -> Result<bool, StateError> {
        let state = if ruling.verdict == Verdict::Confirm { "confirmed" } else { "denied" };
        let update = "UPDATE confirmations SET state = ?1, decided_by = ?2, reason = ?3, expires = ?4 + ?5 WHERE id = ?6 AND call IS NOT NULL AND expires > ?4 AND (?1 = 'denied' OR state = 'waiting' OR NOT call ->> 'four_eyes') RETURNING call";
        self.transact(|db| {
            let values = params![state, ruling.by, ruling.reason, now(), QUEUED_LIFE, id];
            let call = db.query_row(update, values, |row| row.get::<_, String>(0)).optional()?;
            let Some(call) = call else { return Ok(false) };
            let decided_at = format!("{:.3}", jiff::Timestamp::now());
            let decided = Decided { call: serde_json::from_str(&call)?, ruling, decided_at };
            db.execute(
                "INSERT INTO history (decided) VALUES (?1)",
                [serde_json::to_string(&decided)?],
            )?;
            db.execute(
                "DELETE FROM history WHERE number <= ?1",
                [db.last_insert_rowid() - MAX_HISTORY],
            )?;
            Ok(true)
        })
    }

    /// The latest rulings, newest first.
    pub fn history(&self) -> Result<Vec<Decided>, StateError> {
        if !self.file().try_exists()? {
            return Ok(Vec::new());
        }
        self.transact(|db| {
            let mut select = db.prepare("SELECT decided FROM history ORDER BY number DESC")?;
            let rows = select.query_map([], |row| row.get::<_, String>(0))?;
            rows.map(|decided| Ok(serde_json::from_str(&decided?)?)).collect()
        })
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

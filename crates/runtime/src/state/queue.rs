//! The operator's side of the queue.

use serde::{Deserialize, Serialize};
use toolkiln_base::{Risk, ToolName, text};

use super::admit::QUEUED_LIFE;
use super::ledger::{Confirmation, Stage};
use super::{Result, State};

/// Of a request in the history.
const REMEMBERED_BYTES: usize = 16_000;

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
    /// Under four eyes, the server whose approvers decide it. Others may share the store.
    pub approvers: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Confirm,
    Deny,
}

impl Verdict {
    /// As a log or a table says that it was given.
    pub fn given(self) -> &'static str {
        match self {
            Self::Confirm => "confirmed",
            Self::Deny => "denied",
        }
    }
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
    pub fn waiting(&self) -> Result<Vec<QueuedCall>> {
        let waiting = self.look(|ledger| ledger.waiting())?;
        Ok(waiting.iter().filter_map(|it| it.stage.call().cloned()).collect())
    }

    /// A queued call that has not run, even if it was decided: a person may change their mind.
    pub fn find(&self, id: &str) -> Result<Option<QueuedCall>> {
        Ok(self.look(|ledger| ledger.confirmation(id))?.and_then(|it| it.stage.call().cloned()))
    }

    /// Whether the call was still there to be decided. Under four eyes only a waiting call can be
    /// confirmed, so that one approver never undoes a denial that they have not seen.
    pub fn decide(&self, id: &str, ruling: Ruling) -> Result<bool> {
        self.transact(|ledger| {
            let Some(found) = ledger.confirmation(id)? else { return Ok(false) };
            let Some(call) = found.stage.call().cloned() else { return Ok(false) };
            let is_ruled = matches!(found.stage, Stage::Ruled(..));
            if call.approvers.is_some() && is_ruled && ruling.verdict == Verdict::Confirm {
                return Ok(false);
            }
            let (stage, now) = (Stage::Ruled(call.clone(), ruling.clone()), ledger.now());
            ledger.put(&Confirmation { stage, expires: now + QUEUED_LIFE, ..found })?;
            let decided_at =
                format!("{:.3}", jiff::Timestamp::from_millisecond(now).unwrap_or_default());
            let request = text::shorten(&call.request, REMEMBERED_BYTES).into_owned();
            let call = QueuedCall { request, ..call };
            ledger.remember(&Decided { call, ruling: ruling.clone(), decided_at })?;
            Ok(true)
        })
    }

    /// The latest rulings, newest first.
    pub fn history(&self) -> Result<Vec<Decided>> {
        self.look(|ledger| ledger.history())
    }
}

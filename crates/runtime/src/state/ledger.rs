//! What the rules need of a store.

use serde::{Deserialize, Serialize};

use super::{Decided, QueuedCall, Result, Ruling};
use crate::budget::Millis;

pub(super) const MAX_HISTORY: u32 = 200;

/// A question about one exact call, until its answer is spent or it expires.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Confirmation {
    pub(super) id: String,
    /// Of the tool, the server, the caller and the arguments.
    pub(super) fingerprint: String,
    pub(super) expires: Millis,
    pub(super) stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Through a client, which brings the answer with the call.
    Asked,
    Waiting(QueuedCall),
    Ruled(QueuedCall, Ruling),
}

impl Stage {
    /// Only a queued call has one.
    pub(super) fn call(&self) -> Option<&QueuedCall> {
        match self {
            Self::Asked => None,
            Self::Waiting(call) | Self::Ruled(call, _) => Some(call),
        }
    }
}

/// What a waiting call takes of the queue.
#[derive(Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) caller: String,
    pub(super) bytes: usize,
}

impl Place {
    pub(super) fn of(call: &QueuedCall) -> Self {
        Self { caller: call.caller.clone(), bytes: call.request.len() }
    }
}

/// One transaction. It never gives a confirmation that has expired. A rule reads first and writes
/// last, since it may not see its own writes.
pub(super) trait Ledger {
    /// By the store's clock, so that replicas agree.
    fn now(&self) -> Millis;
    fn confirmation(&mut self, id: &str) -> Result<Option<Confirmation>>;
    /// The queued call with this fingerprint, decided or not.
    fn queued(&mut self, fingerprint: &str) -> Result<Option<Confirmation>>;
    /// Oldest first.
    fn waiting(&mut self) -> Result<Vec<Confirmation>>;
    /// Those of the calls that wait.
    fn places(&mut self) -> Result<Vec<Place>>;
    /// `n` counts from 1.
    fn nth_latest_spend(&mut self, account: &str, n: u32) -> Result<Option<Millis>>;
    /// Newest first.
    fn history(&mut self) -> Result<Vec<Decided>>;
    fn session(&mut self, id: &str) -> Result<Option<String>>;

    /// Adds it, or replaces the one with its id.
    fn put(&mut self, confirmation: &Confirmation) -> Result<()>;
    fn remove(&mut self, confirmation: &Confirmation) -> Result<()>;
    /// A spend counts for a day.
    fn spend(&mut self, account: &str) -> Result<()>;
    /// The latest [`MAX_HISTORY`] are kept.
    fn remember(&mut self, decided: &Decided) -> Result<()>;
    fn keep_session(&mut self, id: &str, value: &str, life: Millis) -> Result<()>;
}

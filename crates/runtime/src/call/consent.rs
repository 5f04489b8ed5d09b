//! What passes between a call and the person who confirms it.

use crate::{CallError, Output};

/// What the caller can offer toward a confirmation. A model must have no way to choose it.
#[derive(Clone, Debug)]
pub enum Consent {
    /// Nobody can be asked, so the call is queued for an operator.
    Unavailable,
    /// A person can be asked, and has not been.
    CanAsk,
    /// What a person answered to a [`Question`].
    Answer { ticket: String, yes: bool, channel: Channel },
}

#[derive(Clone, Copy, Debug)]
pub enum Channel {
    Client,
    Terminal,
}

/// What a person must be asked before the call is made again with their answer.
#[derive(Debug)]
pub struct Question {
    /// Good for one answer about exactly this call.
    pub ticket: String,
    pub message: String,
}

#[derive(Debug)]
pub enum Step {
    Done(Result<Output, CallError>),
    Ask(Question),
}

impl<E: Into<CallError>> From<E> for Step {
    fn from(error: E) -> Self {
        Self::Done(Err(error.into()))
    }
}

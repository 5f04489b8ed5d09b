use std::fmt;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// The kind of failure, which tells a model what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    UnknownTool,
    /// The operation exists, and the gate keeps it from running.
    NotOffered,
    InvalidArguments,
    /// A hook said no.
    Refused,
    MissingCredential,
    /// The deployment lacks something, such as a server or a state folder that can be written.
    NotConfigured,
    /// The store that replicas share is down, so a non-read cannot be let through.
    StoreUnavailable,
    ConfirmationPending,
    ConfirmationDeclined,
    RateLimited,
    UpstreamError,
    Timeout,
    Cancelled,
    /// A change may or may not have happened.
    OutcomeUnknown,
    /// A composite's lookup found no record, or several.
    NotOneMatch,
    /// A kept reply is gone.
    ResultExpired,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnknownTool => "unknown_tool",
            Self::NotOffered => "not_offered",
            Self::InvalidArguments => "invalid_arguments",
            Self::Refused => "refused",
            Self::MissingCredential => "missing_credential",
            Self::NotConfigured => "not_configured",
            Self::StoreUnavailable => "store_unavailable",
            Self::ConfirmationPending => "confirmation_pending",
            Self::ConfirmationDeclined => "confirmation_declined",
            Self::RateLimited => "rate_limited",
            Self::UpstreamError => "upstream_error",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::NotOneMatch => "not_one_match",
            Self::ResultExpired => "result_expired",
        }
    }
}

impl Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A failed call. It displays as one JSON object.
#[derive(Debug, Serialize)]
pub struct CallError {
    #[serde(rename = "error")]
    pub code: Code,
    pub message: String,
    pub next: String,
    #[serde(flatten)]
    details: Box<Details>,
}

#[derive(Debug, Default, Serialize)]
struct Details {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    soap_headers: Option<Box<RawValue>>,
    /// Kept as text, so that its numbers keep their digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Box<RawValue>>,
}

impl CallError {
    pub fn new(code: Code, message: impl Into<String>, next: impl Into<String>) -> Self {
        Self { code, message: message.into(), next: next.into(), details: Box::default() }
    }

    pub fn invalid_arguments(problems: Vec<String>) -> Self {
        Self::new(
            Code::InvalidArguments,
            problems.join("; "),
            "Nothing was sent. Correct the arguments and call again.",
        )
    }

    pub(crate) fn not_configured(message: impl Into<String>, remedy: &str) -> Self {
        Self::new(
            Code::NotConfigured,
            message,
            format!("Nothing was sent. Ask the person who runs this server to {remedy}."),
        )
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.fields.insert(key.to_owned(), value.into());
        self
    }

    pub(crate) fn with_body(mut self, body: Option<Box<RawValue>>) -> Self {
        self.details.body = body;
        self
    }

    pub(crate) fn with_soap_headers(mut self, headers: Option<Box<RawValue>>) -> Self {
        self.details.soap_headers = headers;
        self
    }

    pub(crate) fn take_body(&mut self) -> Option<Box<RawValue>> {
        self.details.body.take()
    }

    /// The API's status code, if it answered.
    pub fn status(&self) -> Option<u16> {
        self.details.fields.get("status")?.as_u64()?.try_into().ok()
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl std::error::Error for CallError {}

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{Diagnostic, OperationKey, Severity};

use crate::{OriginId, Provenance};

/// A finding's place in [`Api::findings`](crate::Api::findings).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub struct FindingId(pub usize);

/// Something in a description that was repaired, relaxed, not used, or could not be understood.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub code: &'static str,
    pub severity: Severity,
    pub subject: Subject,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The first place where it was found.
    pub origin: OriginId,
    /// In how many places it was found.
    pub count: usize,
}

/// What a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Document,
    /// A path whose operations could not be read at all.
    Path(String),
    Operation(OperationKey),
    Schema,
    Scheme(String),
}

impl Finding {
    pub fn diagnostic(&self, provenance: &Provenance) -> Diagnostic {
        let others = match self.count {
            0 | 1 => String::new(),
            count => format!(" ({count} places)"),
        };
        Diagnostic {
            severity: self.severity,
            code: self.code,
            message: format!("{}{others}", self.message),
            excerpt: provenance.excerpt(self.origin).map(Box::new),
            help: self.help.clone(),
        }
    }
}

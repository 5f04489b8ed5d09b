//! People's decisions about an API's tools, and whether each still holds.

mod accepted;
mod edit;
mod layout;
mod standing;

use std::collections::{BTreeMap, BTreeSet};

pub use accepted::{Acceptance, Change, Composite, Description};
pub use edit::{Edit, Limit};
pub use layout::one_entry_a_line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use standing::{Decisions, SourceChange, Standing};
use toolkiln_base::{Digest, OperationKey, Risk, ToolName, Version, is_default};

/// What reviewers decided about one API. Each decision is filed under its operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Overlay {
    pub version: Version<1>,
    /// For editors; toolkiln does not read it.
    #[serde(rename = "$schema", default, skip_serializing_if = "Option::is_none")]
    pub json_schema: Option<String>,
    /// The digest of the entry file when the last decision was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Digest>,
    /// The same for each file that it refers to.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub referenced: BTreeMap<String, Digest>,
    /// The name in the credentials' variables, so that a new title cannot pick another API's secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    /// The servers that a read may take a credential to without an approval of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origins: Option<BTreeSet<String>>,
    #[serde(default)]
    pub approvals: BTreeMap<OperationKey, Approval>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub classifications: BTreeMap<OperationKey, Classification>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rejections: BTreeMap<OperationKey, Rejection>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub edits: BTreeMap<OperationKey, Edit>,
    /// The proposals that were taken, by id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub accepted: BTreeMap<String, Acceptance>,
}

/// Leave to run one tool, for as long as it is the tool that the reviewer saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// The tool keeps this name, whatever operations are added later.
    pub name: ToolName,
    /// The class that it was approved as. The digest covers it.
    pub risk: Risk,
    /// Runs without a confirmation. It has no effect on anything but a plain write.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unattended: bool,
    /// May change state without a credential.
    #[serde(default, skip_serializing_if = "is_default")]
    pub anonymous: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub by: String,
    pub at: String,
    pub digest: Digest,
}

/// Says what an unknown tool does, for as long as it is the tool that the reviewer saw, or keeps a class
/// that a reviewer raised, however the tool changes. It lets nothing run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Classification {
    pub risk: Risk,
    pub by: String,
    pub at: String,
    pub digest: Digest,
}

/// Keeps an operation out, however it changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rejection {
    pub reason: String,
    /// The operation's id, by which the rejection follows it to another path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default)]
    pub by: String,
    #[serde(default)]
    pub at: String,
}

/// Who decided, when, and why.
#[derive(Clone, Debug)]
pub struct Signature {
    pub by: String,
    pub at: String,
    pub reason: Option<String>,
}

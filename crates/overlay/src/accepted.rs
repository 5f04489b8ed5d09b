use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Digest, OperationKey, ToolName};

/// A proposal that a reviewer took. It is stored whole, so a later planner cannot change it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub change: Change,
    /// The model that wrote it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default)]
    pub by: String,
    #[serde(default)]
    pub at: String,
}

/// A change to how tools are offered. None lets a request be sent that could not be sent without
/// it, so no approval depends on one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    Name {
        operation: OperationKey,
        name: ToolName,
    },
    Description(Description),
    Omit {
        operation: OperationKey,
        because: String,
    },
    /// An optional argument is not sent, and a required one gets its only value.
    Hide {
        operation: OperationKey,
        arguments: BTreeSet<String>,
    },
    /// A read that selects nothing shows only these fields of each record.
    Projection {
        operation: OperationKey,
        /// The member of the body that holds the list. None when the body is the list.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        member: Option<String>,
        fields: Vec<String>,
    },
    /// The read is also an MCP resource template.
    Resource {
        operation: OperationKey,
    },
    /// The reads become one tool, whose argument `view` picks among them.
    Merge {
        name: ToolName,
        views: BTreeMap<String, OperationKey>,
    },
    Composite(Composite),
}

/// Stands in for the document's text about an operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub operation: OperationKey,
    pub text: String,
    /// The words of `text` that name tools. Each is shown as that tool's name at the time.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mentions: BTreeMap<String, OperationKey>,
    /// The operation that it was written for. Once that changes, the document's text is back.
    pub of: Digest,
}

/// Looks a record up, then acts on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Composite {
    pub name: ToolName,
    /// The argument that says which record. The others are the action's.
    pub key: String,
    pub lookup: OperationKey,
    /// For each argument of the lookup, the one whose value it takes: `key`, or one of the action's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lookup_arguments: BTreeMap<String, String>,
    /// A JSON pointer to the list of records in the lookup's reply.
    pub records: String,
    /// The field of a record that must equal `key`.
    pub field: String,
    pub action: OperationKey,
    /// For each argument of the action that the caller does not give, the record's field that fills it.
    pub bind: BTreeMap<String, String>,
}

impl Change {
    /// The operations that it is about. A composite's action comes first.
    pub fn operations(&self) -> Vec<&OperationKey> {
        match self {
            Self::Name { operation, .. }
            | Self::Description(Description { operation, .. })
            | Self::Omit { operation, .. }
            | Self::Hide { operation, .. }
            | Self::Projection { operation, .. }
            | Self::Resource { operation } => vec![operation],
            Self::Merge { views, .. } => views.values().collect(),
            Self::Composite(Composite { lookup, action, .. }) => vec![action, lookup],
        }
    }

    /// The tool name that it brings in.
    pub fn name(&self) -> Option<&ToolName> {
        match self {
            Self::Name { name, .. }
            | Self::Merge { name, .. }
            | Self::Composite(Composite { name, .. }) => Some(name),
            _ => None,
        }
    }
}

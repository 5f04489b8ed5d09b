use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::wire::Carrier;
use toolkiln_base::{ArgumentName, Budget, is_default};
use toolkiln_schema::SchemaId;

/// How one tool is run. The runtime enforces every field.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    /// A person confirms each call.
    pub confirm: bool,
    pub access: Access,
    pub retry: Retry,
    pub budget: Budget,
    #[serde(default, skip_serializing_if = "is_default")]
    pub redaction: Redaction,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Access {
    /// Least privileged first. The first whose variables are all set is sent.
    pub alternatives: Vec<Vec<Credential>>,
    /// Whether the call is sent when none of them is.
    pub anonymous: bool,
    /// Whether the way to the server is fit for a secret: TLS, loopback, or the user's own choice.
    pub trusted_channel: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Credential {
    /// The environment variable that holds it.
    pub variable: String,
    /// For basic authentication in two variables, the one with the user name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_variable: Option<String>,
    pub carrier: Carrier,
}

impl Credential {
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.user_variable.iter().chain([&self.variable]).map(String::as_str)
    }
}

/// Whether a call is sent again after a passing failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Retry {
    Never,
    /// It is a read by both its risk and its method.
    Safe,
    /// The API drops repeats that carry the same value of this argument, which is made up if absent.
    WithKey(ArgumentName),
}

/// What is hidden in replies, beside fields that are named as secrets and the credentials themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Redaction {
    /// The tool's replies, in the surface's `secret_shapes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<SchemaId>,
    /// Field names that a reviewer chose to show.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub reveal: BTreeSet<String>,
}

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
    /// Least privileged first. The first that can be had in full is sent.
    pub alternatives: Vec<Vec<Credential>>,
    /// Whether the call is sent when none of them is.
    pub anonymous: bool,
    /// Whether the way to the server is fit for a secret: TLS, loopback, or the user's own choice.
    pub trusted_channel: bool,
}

impl Access {
    /// Where each alternative comes from, in words.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        self.alternatives.iter().map(|all| Credential::sources(all))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Credential {
    #[serde(flatten)]
    pub source: Source,
    pub carrier: Carrier,
}

/// Where a credential comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "CredentialSource")]
pub enum Source {
    Environment {
        /// The environment variable that holds it.
        variable: String,
        /// For basic authentication in two variables, the one with the user name.
        #[serde(skip_serializing_if = "Option::is_none")]
        user_variable: Option<String>,
    },
    Oauth {
        oauth: OauthNeed,
    },
    Caller {
        /// The header in which each caller sends their own to this server.
        caller_header: String,
    },
}

/// A token from one of the deployment's OAuth clients.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct OauthNeed {
    /// The scheme that the client is configured for. None is the one for every operation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheme: Option<String>,
    /// What the description says that this tool needs.
    pub scopes: Vec<String>,
    /// Each caller gets a token of their own.
    pub per_caller: bool,
}

impl Source {
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let names = match self {
            Self::Environment { variable, user_variable } => {
                [user_variable.as_ref(), Some(variable)]
            }
            _ => [None, None],
        };
        names.into_iter().flatten().map(String::as_str)
    }

    pub fn oauth(&self) -> Option<&OauthNeed> {
        if let Self::Oauth { oauth } = self { Some(oauth) } else { None }
    }

    pub fn is_per_caller(&self) -> bool {
        matches!(self, Self::Caller { .. }) || self.oauth().is_some_and(|need| need.per_caller)
    }
}

impl Credential {
    /// Where the credentials of one alternative come from, in words.
    pub fn sources(all: &[Self]) -> String {
        let words = |credential: &Self| match &credential.source {
            Source::Environment { .. } => {
                credential.source.variables().collect::<Vec<_>>().join(" and ")
            }
            Source::Oauth { oauth } if oauth.per_caller => {
                "the caller's exchanged token".to_owned()
            }
            Source::Oauth { .. } => "an OAuth token".to_owned(),
            Source::Caller { caller_header } => format!("the caller's `{caller_header}` header"),
        };
        all.iter().map(words).collect::<Vec<_>>().join(" and ")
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

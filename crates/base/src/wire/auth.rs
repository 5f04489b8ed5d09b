use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Location, Parameter};

/// How a request carries a credential.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Carrier {
    /// `Authorization: <prefix> <value>`, as for a bearer token.
    Authorization {
        prefix: String,
    },
    /// `Authorization: Basic`, from `user:password`.
    Basic,
    Header {
        name: String,
    },
    Query {
        name: String,
    },
    Cookie {
        name: String,
    },
    /// WS-Security's, from `user:password`, with the password as text or as a digest.
    UsernameToken {
        digest: bool,
    },
}

impl Carrier {
    pub fn bearer() -> Self {
        Self::Authorization { prefix: "Bearer".to_owned() }
    }

    /// An API key called `name`. There is none for a path, or for a name that cannot be sent.
    pub fn key(location: Location, name: &str) -> Option<Self> {
        let sendable = super::is_token(name) && !super::is_framing_header(name);
        let name = name.to_owned();
        match location {
            Location::Header if sendable => Some(Self::Header { name }),
            Location::Cookie if sendable => Some(Self::Cookie { name }),
            Location::Query if !name.is_empty() => Some(Self::Query { name }),
            _ => None,
        }
    }

    /// The part of the request that it takes, and the name there.
    pub fn slot(&self) -> (Location, &str) {
        match self {
            Self::Authorization { .. } | Self::Basic => (Location::Header, "authorization"),
            // No HTTP header can have this name.
            Self::UsernameToken { .. } => (Location::Header, "wsse:Security"),
            Self::Header { name } => (Location::Header, name),
            Self::Query { name } => (Location::Query, name),
            Self::Cookie { name } => (Location::Cookie, name),
        }
    }

    /// Whether `parameter` is this credential, declared a second time.
    pub fn fills(&self, parameter: &Parameter) -> bool {
        let (location, name) = self.slot();
        parameter.is(location, name)
    }

    /// What a person should put in the variable.
    pub fn expects(&self) -> String {
        match self {
            Self::Authorization { prefix } => format!("a token, sent after `{prefix}`"),
            Self::Basic | Self::UsernameToken { .. } => "user:password".to_owned(),
            Self::Header { name } => format!("the whole value of the header `{name}`"),
            Self::Query { name } => format!("the query parameter `{name}`"),
            Self::Cookie { name } => format!("the cookie `{name}`"),
        }
    }
}

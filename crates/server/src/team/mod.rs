//! The settings of a server that several callers share.

mod keys;
mod oauth;
mod roles;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

pub use keys::{ApiKey, CallerName, NewKey};
pub use oauth::{OAuth, SignIn};
pub use roles::Role;
pub(crate) use roles::{APPROVER, MONITOR, Roles, sole_caller};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::wire::{self, Server};
use toolkiln_base::{Diagnostic, is_default, text};
use toolkiln_document::{Document, Source};
use url::Url;

/// Who may call a server that runs with `--listen`, and from where. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Team {
    /// Where callers reach the server, such as `https://mcp.example.com`.
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<Origin>,
    /// Other host names that it is reached by.
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: Vec<String>,
    /// Web pages that may call `/mcp` from a browser.
    #[serde(skip_serializing_if = "is_default")]
    pub origins: Vec<Origin>,
    #[serde(skip_serializing_if = "is_default")]
    pub api_keys: Vec<ApiKey>,
    #[serde(skip_serializing_if = "is_default")]
    pub oauth: Option<OAuth>,
    /// Roles beside `agent`, `reader`, `approver` and `monitor`.
    #[serde(skip_serializing_if = "is_default")]
    pub roles: BTreeMap<String, Role>,
    /// The variable with a URL that is told of each call that begins to wait.
    #[serde(skip_serializing_if = "is_default")]
    pub webhook_env: Option<String>,
    /// The default is 4,194,304.
    #[serde(skip_serializing_if = "is_default")]
    pub max_body_bytes: Option<NonZeroUsize>,
    /// The default is 1,000.
    #[serde(skip_serializing_if = "is_default")]
    pub max_connections: Option<NonZeroUsize>,
}

impl Team {
    /// A file that holds what a config has under `team`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let document = Source::read(path).and_then(Document::parse);
        document.and_then(|it| it.deserialize("team::invalid")).map_err(Diagnostic::without_secrets)
    }

    /// Whether a caller needs a key or a token.
    pub fn authenticates(&self) -> bool {
        !self.api_keys.is_empty() || self.oauth.is_some()
    }

    pub(crate) fn body_limit(&self) -> usize {
        self.max_body_bytes.map_or(4 << 20, usize::from)
    }

    pub(crate) fn connection_limit(&self) -> usize {
        self.max_connections.map_or(1000, usize::from)
    }

    /// Checks what no one setting can say by itself.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let invalid = |message: String| Diagnostic::error("team::invalid", message);
        if let Some(name) = self.roles.keys().find(|name| roles::BUILT_IN.contains(&name.as_str()))
        {
            return Err(
                invalid(format!("the role `{name}` is built in")).help("give yours another name")
            );
        }
        if self.hosts.iter().any(|host| url::Host::parse(host).is_err() || host.contains('*')) {
            return Err(invalid("an entry of `team.hosts` is not a host name".into())
                .help("write it with no scheme, port or `*`, such as mcp.example.com"));
        }
        let known = || roles::BUILT_IN.into_iter().chain(self.roles.keys().map(String::as_str));
        let of_keys = self.api_keys.iter().flat_map(|key| &key.roles);
        let mut given = of_keys.chain(self.oauth.iter().flat_map(OAuth::roles_given));
        if let Some(name) = given.find(|name| known().all(|role| role != name.as_str())) {
            let help = match text::nearest(name, known()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "define it under `team.roles`".to_owned(),
            };
            return Err(invalid(format!("there is no role `{name}`")).help(help));
        }
        for (at, key) in self.api_keys.iter().enumerate() {
            if let Some(other) = self.api_keys[..at].iter().find(|other| other.hash == key.hash) {
                let message = format!("`{}` and `{}` have the same key", other.name, key.name);
                return Err(invalid(message).help("make one for each with the `key` command"));
            }
        }
        match &self.oauth {
            Some(_) if self.url.is_none() => Err(invalid("`team.oauth` needs `team.url`".into())
                .help("clients ask for a token by the URL that they reach this server at")),
            Some(oauth) if oauth.roles_given().next().is_none() => {
                Err(invalid("`team.oauth` gives nobody a role".into())
                    .help("add `scopes: {mcp: [agent]}`, or `claims: {groups: {staff: [agent]}}`"))
            }
            _ => Ok(()),
        }
    }
}

/// A scheme, a host and a port, with no path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Origin(#[schemars(with = "String")] Url);

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str() == format!("{}/", url.origin().ascii_serialization())
        };
        let url = Url::parse(text.trim().trim_end_matches("/mcp")).ok().filter(is_bare);
        url.map(Self).ok_or("write a URL with no path, such as https://mcp.example.com")
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        origin.as_str().to_owned()
    }
}

impl Origin {
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub(crate) fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        wire::is_loopback(&self.0)
    }
}

/// A URL that a secret may be sent to and that an answer may be trusted from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct SecureUrl(String);

impl TryFrom<String> for SecureUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_secure = |url: Url| {
            Server::parse(&url.origin().ascii_serialization())
                .is_ok_and(|it| it.is_private_channel())
        };
        match Url::parse(&text).is_ok_and(is_secure) {
            true => Ok(Self(text)),
            false => Err("write an https URL; plain http is for loopback only"),
        }
    }
}

impl SecureUrl {
    /// As it was written, since an issuer is compared letter by letter.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

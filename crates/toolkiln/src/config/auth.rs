use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use toolkiln_base::Diagnostic;
use toolkiln_base::wire::{Carrier, Location};
use toolkiln_policy::{ConfiguredAuth, ConfiguredCredential, Kind};
use toolkiln_runtime::{Grant, OauthClient};
use toolkiln_surface::{OauthNeed, Source};

use super::{HeaderName, Oauth, Variable};

/// One credential for the whole API, or one for each of its security schemes.
#[derive(Clone, Debug, JsonSchema)]
#[serde(untagged)]
pub enum Auth {
    Everywhere(Credential),
    ByScheme(BTreeMap<String, Credential>),
}

/// Where a credential is read from. The config never holds one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Credential {
    Bearer {
        token_env: Variable,
    },
    Oauth2(Oauth),
    /// Each caller's own, from a header of their request to this server. Without `name`, it goes
    /// where the description says, or else as a bearer token.
    CallerHeader {
        header: CallerHeader,
        name: Option<String>,
        #[serde(rename = "in", default)]
        location: KeyLocation,
    },
    /// Without `name`, the key goes where the description says.
    ApiKey {
        #[serde(alias = "token_env")]
        key_env: Variable,
        name: Option<String>,
        #[serde(rename = "in", default)]
        location: KeyLocation,
    },
    /// Without `username_env`, `password_env` holds `user:password`.
    Basic {
        username_env: Option<Variable>,
        #[serde(alias = "token_env")]
        password_env: Variable,
    },
    /// WS-Security's UsernameToken, with variables as for `basic`.
    UsernameToken {
        username_env: Option<Variable>,
        password_env: Variable,
        /// Sends a digest of the password, and not the password.
        #[serde(default)]
        digest: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyLocation {
    #[default]
    Header,
    Query,
    Cookie,
}

/// A header that is not already spoken for.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "HeaderName")]
pub struct CallerHeader(HeaderName);

impl TryFrom<HeaderName> for CallerHeader {
    type Error = &'static str;

    fn try_from(header: HeaderName) -> Result<Self, Self::Error> {
        let taken =
            ["accept", "authorization", "cookie", "last-event-id", "origin", "proxy-authorization"];
        if taken.contains(&header.as_str()) || header.as_str().starts_with("mcp-") {
            return Err(
                "this header is meant for this server and is never sent on; name another, such as X-Upstream-Token",
            );
        }
        Ok(Self(header))
    }
}

// Trying each form in turn, as serde would, loses the message that names the wrong key.
impl<'de> Deserialize<'de> for Auth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = Map::deserialize(deserializer)
            .map_err(|_| D::Error::custom("write `auth: {type: bearer, token_env: VARIABLE}`"))?;
        let auth = if members.values().all(Value::is_object) {
            serde_json::from_value(members.into()).map(Self::ByScheme)
        } else {
            serde_json::from_value(members.into()).map(Self::Everywhere)
        };
        auth.map_err(D::Error::custom)
    }
}

impl Auth {
    /// Whether a person must run `login`.
    pub fn logs_in(&self) -> bool {
        self.oauth_clients().iter().any(|client| matches!(client.grant, Grant::Login))
    }

    pub(super) fn oauth_clients(&self) -> Vec<OauthClient> {
        let client = |(scheme, credential): (Option<&String>, &Credential)| match credential {
            Credential::Oauth2(Oauth::Client(client)) => {
                Some(OauthClient { scheme: scheme.cloned(), ..*client.clone() })
            }
            _ => None,
        };
        match self {
            Self::Everywhere(credential) => client((None, credential)).into_iter().collect(),
            Self::ByScheme(all) => {
                all.iter().filter_map(|(name, it)| client((Some(name), it))).collect()
            }
        }
    }

    pub(super) fn configured(&self) -> Result<ConfiguredAuth, Diagnostic> {
        Ok(match self {
            Self::Everywhere(credential) => ConfiguredAuth {
                everywhere: Some(credential.configured(None)?),
                ..ConfiguredAuth::default()
            },
            Self::ByScheme(schemes) => {
                let by_scheme = schemes.iter().map(|(name, credential)| {
                    Ok((name.clone(), credential.configured(Some(name))?))
                });
                ConfiguredAuth {
                    everywhere: None,
                    by_scheme: by_scheme.collect::<Result<_, Diagnostic>>()?,
                }
            }
        })
    }
}

impl Credential {
    fn configured(&self, scheme: Option<&String>) -> Result<ConfiguredCredential, Diagnostic> {
        let environment = |secret: &Variable, user: &Option<Variable>| Source::Environment {
            variable: secret.as_str().to_owned(),
            user_variable: user.as_ref().map(|name| name.as_str().to_owned()),
        };
        let bearer = Kind::Carried(Carrier::bearer());
        let (kind, source) = match self {
            Self::Bearer { token_env } | Self::Oauth2(Oauth::Supplied(token_env)) => {
                (bearer, environment(token_env, &None))
            }
            Self::Oauth2(Oauth::Client(client)) => {
                let has_provider = client.issuer.is_some() || client.endpoints.token.is_some();
                let per_caller = matches!(client.grant, Grant::TokenExchange);
                let oauth = OauthNeed { scheme: scheme.cloned(), scopes: Vec::new(), per_caller };
                (if has_provider { bearer } else { Kind::WithoutProvider }, Source::Oauth { oauth })
            }
            Self::Basic { username_env, password_env } => {
                (Kind::Carried(Carrier::Basic), environment(password_env, username_env))
            }
            Self::UsernameToken { username_env, password_env, digest } => (
                Kind::Carried(Carrier::UsernameToken { digest: *digest }),
                environment(password_env, username_env),
            ),
            Self::ApiKey { key_env, name, location } => {
                (location.of(name)?.unwrap_or(Kind::DeclaredKey), environment(key_env, &None))
            }
            Self::CallerHeader { header, name, location } => (
                location.of(name)?.unwrap_or(Kind::Declared),
                Source::Caller { caller_header: header.0.as_str().to_owned() },
            ),
        };
        Ok(ConfiguredCredential { kind, source })
    }
}

impl KeyLocation {
    /// A key in this place, if the config gives its name.
    fn of(self, name: &Option<String>) -> Result<Option<Kind>, Diagnostic> {
        let Some(name) = name else { return Ok(None) };
        let location = match self {
            Self::Header => Location::Header,
            Self::Query => Location::Query,
            Self::Cookie => Location::Cookie,
        };
        let carrier = Carrier::key(location, name).ok_or_else(|| {
            Diagnostic::error(
                "config::auth",
                format!("an API key cannot be sent as the {} `{name}`", location.as_str()),
            )
        })?;
        Ok(Some(Kind::Carried(carrier)))
    }
}

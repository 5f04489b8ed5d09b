use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use toolkiln_base::Diagnostic;
use toolkiln_base::wire::{Carrier, Location};
use toolkiln_policy::{ConfiguredAuth, ConfiguredCredential, Kind};

use super::Variable;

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
    /// An access token that was obtained elsewhere.
    Oauth2 {
        token_env: Variable,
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
    pub(super) fn configured(&self) -> Result<ConfiguredAuth, Diagnostic> {
        Ok(match self {
            Self::Everywhere(credential) => ConfiguredAuth {
                everywhere: Some(credential.configured()?),
                ..ConfiguredAuth::default()
            },
            Self::ByScheme(schemes) => {
                let by_scheme = schemes
                    .iter()
                    .map(|(name, credential)| Ok((name.clone(), credential.configured()?)));
                ConfiguredAuth {
                    everywhere: None,
                    by_scheme: by_scheme.collect::<Result<_, Diagnostic>>()?,
                }
            }
        })
    }
}

impl Credential {
    fn configured(&self) -> Result<ConfiguredCredential, Diagnostic> {
        let (kind, variable, user) = match self {
            Self::Bearer { token_env } | Self::Oauth2 { token_env } => {
                (Kind::Carried(Carrier::bearer()), token_env, None)
            }
            Self::Basic { username_env, password_env } => {
                (Kind::Carried(Carrier::Basic), password_env, username_env.as_ref())
            }
            Self::UsernameToken { username_env, password_env, digest } => (
                Kind::Carried(Carrier::UsernameToken { digest: *digest }),
                password_env,
                username_env.as_ref(),
            ),
            Self::ApiKey { key_env, name: None, .. } => (Kind::DeclaredKey, key_env, None),
            Self::ApiKey { key_env, name: Some(name), location } => {
                let location = match location {
                    KeyLocation::Header => Location::Header,
                    KeyLocation::Query => Location::Query,
                    KeyLocation::Cookie => Location::Cookie,
                };
                let unsendable = || {
                    Diagnostic::error(
                        "config::auth",
                        format!("an API key cannot be sent as the {} `{name}`", location.as_str()),
                    )
                };
                (Kind::Carried(Carrier::key(location, name).ok_or_else(unsendable)?), key_env, None)
            }
        };
        Ok(ConfiguredCredential {
            kind,
            variable: variable.as_str().to_owned(),
            user_variable: user.map(|name| name.as_str().to_owned()),
        })
    }
}

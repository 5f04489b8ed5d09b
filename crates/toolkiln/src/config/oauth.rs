//! `auth: {type: oauth2, …}`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toolkiln_base::secret;
use toolkiln_runtime::{self as runtime, ClientAuth, Endpoint, HeaderValue, OauthClient, Redirect};

use super::Variable;

/// What toolkiln itself puts into a request for a code or a token.
const OWN_PARAMETERS: &[&str] = &[
    "client_id",
    "code",
    "code_challenge",
    "code_challenge_method",
    "code_verifier",
    "device_code",
    "grant_type",
    "redirect_uri",
    "response_type",
    "scope",
    "state",
];

/// An access token that was obtained elsewhere, or a client that gets its own.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Keys")]
#[schemars(with = "Keys")]
pub enum Oauth {
    Supplied(Variable),
    Client(Box<OauthClient>),
}

/// Either `token_env` alone, or a `grant` with a client and a provider.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(inline)]
struct Keys {
    /// Holds an access token that was obtained elsewhere.
    token_env: Option<Variable>,
    grant: Option<Grant>,
    /// The provider, whose metadata names the URLs that are not given here.
    issuer: Option<Endpoint>,
    token_url: Option<Endpoint>,
    authorization_url: Option<Endpoint>,
    device_authorization_url: Option<Endpoint>,
    revocation_url: Option<Endpoint>,
    client_id: Option<String>,
    client_id_env: Option<Variable>,
    client_secret_env: Option<Variable>,
    client_auth: ClientAuth,
    /// For the grant `refresh_token`.
    refresh_token_env: Option<Variable>,
    /// Asked for in place of the scopes that the runnable tools declare.
    scopes: Option<Vec<String>>,
    /// Asked for as well.
    extra_scopes: Vec<String>,
    /// Added to each request for a code or a token, such as `audience` or `resource`.
    parameters: BTreeMap<String, String>,
    /// For `login`. The default is `http://127.0.0.1/callback` on any free port.
    redirect_uri: Option<Redirect>,
    /// Keeps this login apart from others with the same client.
    profile: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Grant {
    /// The server's own identity.
    ClientCredentials,
    /// A person signs in once with `toolkiln login`, in a browser or by the device flow.
    Login,
    /// A refresh token that was obtained elsewhere.
    RefreshToken,
    /// Each caller's token is exchanged for one that the API takes.
    TokenExchange,
}

impl TryFrom<Keys> for Oauth {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, Self::Error> {
        let name = |variable: Variable| variable.as_str().to_owned();
        let has_client = keys.client_id.is_some() || keys.client_id_env.is_some();
        let grant = match (keys.token_env, keys.grant) {
            (Some(variable), None) if !has_client => return Ok(Self::Supplied(variable)),
            (Some(_), _) => return Err("`token_env` cannot go with a `grant` or a client".into()),
            (None, None) => return Err("give `token_env`, or a `grant`: client_credentials, login, refresh_token or token_exchange".into()),
            (None, Some(grant)) => grant,
        };
        let grant = match (grant, keys.refresh_token_env) {
            (Grant::RefreshToken, Some(it)) => runtime::Grant::RefreshToken { variable: name(it) },
            (Grant::RefreshToken, None) | (_, Some(_)) => {
                return Err("`grant: refresh_token` and `refresh_token_env` go together".into());
            }
            (Grant::ClientCredentials, None) => runtime::Grant::ClientCredentials,
            (Grant::Login, None) => runtime::Grant::Login,
            (Grant::TokenExchange, None) => runtime::Grant::TokenExchange,
        };
        let id = match (keys.client_id, keys.client_id_env) {
            (Some(id), None) => HeaderValue::Literal(id),
            (None, Some(variable)) => HeaderValue::Variable(name(variable)),
            _ => return Err("give one of `client_id` and `client_id_env`".into()),
        };
        for key in keys.parameters.keys() {
            if OWN_PARAMETERS.contains(&key.as_str()) {
                return Err(format!("toolkiln sets the parameter `{key}` itself"));
            }
            if secret::is_secret_name(key) || key.ends_with("assertion") {
                return Err(format!(
                    "the parameter `{key}` is a secret, which a config never holds"
                ));
            }
        }
        Ok(Self::Client(Box::new(OauthClient {
            scheme: None,
            grant,
            issuer: keys.issuer,
            endpoints: runtime::Endpoints {
                token: keys.token_url,
                authorization: keys.authorization_url,
                device_authorization: keys.device_authorization_url,
                revocation: keys.revocation_url,
            },
            id,
            secret_variable: keys.client_secret_env.map(name),
            auth: keys.client_auth,
            scopes: keys.scopes,
            extra_scopes: keys.extra_scopes,
            parameters: keys.parameters,
            redirect: keys.redirect_uri,
            profile: keys.profile,
        })))
    }
}

/// The variables that `client` reads, each with what it must hold.
pub(super) fn variables(client: OauthClient) -> impl Iterator<Item = (String, String)> {
    let id = if let HeaderValue::Variable(name) = client.id { Some(name) } else { None };
    let refresh = match client.grant {
        runtime::Grant::RefreshToken { variable } => Some(variable),
        _ => None,
    };
    let all = [
        (id, "the OAuth client's id"),
        (client.secret_variable, "the OAuth client's secret"),
        (refresh, "an OAuth refresh token"),
    ];
    all.into_iter().filter_map(|(name, holds)| Some((name?, holds.to_owned())))
}

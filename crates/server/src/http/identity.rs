//! Who is calling: by API key, or by an access token for this server.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkiln_base::{Digest, text};

use super::issuer::Rejection;
use super::refusal::Refusal;
use super::{Site, site_url};
use crate::Team;
use crate::live::Current;
use crate::team::{OAuth, Roles};

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource/mcp";
/// Sets the subjects of tokens apart from the names of keys.
const TOKEN_MARK: &str = "oauth:";
const MAX_NAME_BYTES: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) name: String,
    pub(super) roles: Roles,
    pub(super) basis: Basis,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Basis {
    Key(Digest),
    /// The claims of a token that was verified.
    Token(Arc<Value>),
}

impl Identity {
    /// Comparing hashes leaks nothing of a key, however long it takes.
    fn of_key(team: &Team, hash: Digest) -> Option<Self> {
        let key = team.api_keys.iter().find(|key| key.hash == hash)?;
        let roles = key.roles.iter().cloned().collect();
        Some(Self { name: key.name.to_string(), roles, basis: Basis::Key(hash) })
    }

    fn of_claims(oauth: &OAuth, claims: &Arc<Value>) -> Option<Self> {
        let is_plain = |name: &&str| {
            (1..=MAX_NAME_BYTES).contains(&name.len()) && text::one_line(name) == *name
        };
        Some(Self {
            name: format!("{TOKEN_MARK}{}", oauth.name_of(claims).filter(is_plain)?),
            roles: oauth.roles_of(claims),
            basis: Basis::Token(claims.clone()),
        })
    }

    /// The same caller under settings that may have changed, unless those no longer know them.
    pub(super) fn renewed(&self, team: &Team) -> Option<Self> {
        let renewed = match &self.basis {
            Basis::Key(hash) => Self::of_key(team, *hash),
            Basis::Token(claims) => {
                Self::of_claims(team.oauth.as_ref().filter(|it| it.expects(claims))?, claims)
            }
        };
        renewed.filter(|it| it.name == self.name)
    }

    pub(super) fn require(self, role: &str) -> Result<Self, Refusal> {
        if self.roles.contains(role) {
            return Ok(self);
        }
        Err(Refusal::forbidden("missing_role", format!("{} lacks the role `{role}`", self.name)))
    }

    /// Whether one person stands behind this identity and `caller`. In doubt, one does.
    pub(super) fn answers_for(&self, caller: &str, team: &Team) -> bool {
        let people = |name: &str| -> Vec<_> {
            let keys = team.api_keys.iter().filter(|key| key.name.as_str() == name);
            let all = keys.filter_map(|key| key.owner.as_deref()).chain([name]);
            all.map(|it| it.strip_prefix(TOKEN_MARK).unwrap_or(it).to_lowercase()).collect()
        };
        let own = people(&self.name);
        people(caller).iter().any(|person| own.contains(person))
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}

impl Site {
    pub(super) async fn identify(
        &self,
        team: &Team,
        headers: &HeaderMap,
    ) -> Result<Identity, Refusal> {
        let Some(secret) = bearer(headers) else {
            let message = "send an API key or an access token as `Authorization: Bearer …`";
            let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "no_credential", message);
            return Err(refusal.challenging(&self.challenge(team, None)));
        };
        self.identify_by(team, secret).await
    }

    pub(super) async fn identify_by(&self, team: &Team, secret: &str) -> Result<Identity, Refusal> {
        if let Some(identity) = Identity::of_key(team, Digest::of(secret)) {
            return Ok(identity);
        }
        let cause = match team.oauth.as_ref().filter(|_| secret.contains('.')) {
            None => "this is no API key of this server",
            Some(oauth) => match self.issuer.of(oauth).verify(secret, oauth).await {
                Ok(claims) => match Identity::of_claims(oauth, &Arc::new(claims)) {
                    Some(identity) => return Ok(identity),
                    None => {
                        "the token does not name its caller, in `sub` or `team.oauth.name_claim`"
                    }
                },
                Err(Rejection::Invalid(cause)) => cause,
                Err(Rejection::NoKeys) => {
                    let message = "the identity provider's keys cannot be fetched";
                    return Err(Refusal::unavailable("issuer_unreachable", message));
                }
            },
        };
        let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "invalid_token", cause);
        Err(refusal.challenging(&self.challenge(team, Some("invalid_token"))))
    }

    /// What `WWW-Authenticate` says, which is how an MCP client finds where to get a token.
    pub(super) fn challenge(&self, team: &Team, error: Option<&str>) -> String {
        let mut parts = vec![("realm", "toolkiln".to_owned())];
        parts.extend(error.map(|error| ("error", error.to_owned())));
        if let Some(oauth) = &team.oauth {
            parts.push(("resource_metadata", site_url(team, self.bound) + METADATA_PATH));
            parts.push(("scope", oauth.agents_scopes().join(" ")));
        }
        parts.retain(|(_, value)| !value.is_empty());
        let parts: Vec<_> = parts.iter().map(|(name, value)| format!("{name}={value:?}")).collect();
        format!("Bearer {}", parts.join(", "))
    }
}

/// RFC 9728.
pub(super) async fn resource_metadata(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
) -> Result<Json<Value>, StatusCode> {
    let oauth = current.team.oauth.as_ref().ok_or(StatusCode::NOT_FOUND)?;
    let mut metadata = json!({
        "resource": site_url(&current.team, site.bound) + "/mcp",
        "authorization_servers": [oauth.issuer],
        "bearer_methods_supported": ["header"],
    });
    if !oauth.agents_scopes().is_empty() {
        metadata["scopes_supported"] = oauth.agents_scopes().into();
    }
    Ok(Json(metadata))
}

//! Which access tokens are taken, and the roles that they give.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{APPROVER, MONITOR, Roles, SecureUrl};

/// The roles that each value gives.
type Grants = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    /// Exactly as tokens have it in `iss`.
    pub issuer: SecureUrl,
    /// What tokens for this server have in `aud`. MCP clients ask for `team.url` with `/mcp`.
    pub audience: String,
    /// By default, the one in the issuer's metadata.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jwks_url: Option<SecureUrl>,
    /// The claim that names the caller. The default is `sub`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name_claim: Option<String>,
    /// The roles that each scope gives.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scopes: Grants,
    /// For a claim, the roles that each of its values gives. `a.b` is a claim inside another.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub claims: BTreeMap<String, Grants>,
    /// The client as which approvers sign in to the page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign_in: Option<SignIn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub client_id: String,
    /// Without it the client is a public one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_secret_env: Option<String>,
    /// Asked for beside those that give the role `approver`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
}

impl OAuth {
    pub(super) fn roles_given(&self) -> impl Iterator<Item = &String> {
        [&self.scopes].into_iter().chain(self.claims.values()).flat_map(Grants::values).flatten()
    }

    /// Clients ask for every scope that is announced, so an agent is told of none that oversees it.
    pub(crate) fn agents_scopes(&self) -> Vec<&str> {
        self.scopes_where(|roles| !roles.iter().any(|role| role == APPROVER || role == MONITOR))
    }

    pub(crate) fn approvers_scopes(&self) -> Vec<&str> {
        self.scopes_where(|roles| roles.iter().any(|role| role == APPROVER))
    }

    fn scopes_where(&self, keep: impl Fn(&[String]) -> bool) -> Vec<&str> {
        self.scopes.iter().filter(|(_, roles)| keep(roles)).map(|(it, _)| it.as_str()).collect()
    }

    /// Whether these claims name this issuer and this audience.
    pub(crate) fn expects(&self, claims: &Value) -> bool {
        claims["iss"] == self.issuer.as_str() && texts(&claims["aud"]).any(|it| it == self.audience)
    }

    pub(crate) fn name_of<'a>(&self, claims: &'a Value) -> Option<&'a str> {
        claim(claims, self.name_claim.as_deref().unwrap_or("sub")).as_str()
    }

    pub(crate) fn roles_of(&self, claims: &Value) -> Roles {
        // Some providers write `scp`, and some a list.
        let scopes = ["scope", "scp"].into_iter().flat_map(|name| texts(&claims[name]));
        let by_scope = scopes.flat_map(|all| all.split(' ')).filter_map(|it| self.scopes.get(it));
        let by_claim = self.claims.iter().flat_map(|(name, grants)| {
            texts(claim(claims, name)).filter_map(|value| grants.get(value))
        });
        by_scope.chain(by_claim).flatten().cloned().collect()
    }
}

/// A claim's own name may have dots, as a URL does.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, step| &value[step]))
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

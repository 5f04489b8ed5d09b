//! What an issuer says of itself, by OpenID Connect Discovery or RFC 8414.

use serde_json::Value;

use super::Endpoint;

pub struct Metadata(Value);

impl Metadata {
    /// Tries each place that the standards give it, with `get` for a URL's status and JSON. If
    /// none has it, gives the last status. The caller must compare [`issuer`](Self::issuer).
    pub async fn discover<F, E>(
        issuer: &Endpoint,
        get: impl Fn(String) -> F,
    ) -> Result<Result<Self, u16>, E>
    where
        F: Future<Output = Result<(u16, Value), E>>,
    {
        let (origin, path) =
            (issuer.0.origin().ascii_serialization(), issuer.0.path().trim_end_matches('/'));
        let mut urls = vec![
            format!("{origin}{path}/.well-known/openid-configuration"),
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
        ];
        if !path.is_empty() {
            urls.push(format!("{origin}/.well-known/openid-configuration{path}"));
        }
        let mut last = 0;
        for url in urls {
            match get(url).await? {
                (200, found) if found["issuer"].is_string() => return Ok(Ok(Self(found))),
                (status, _) => last = status,
            }
        }
        Ok(Err(last))
    }

    pub fn issuer(&self) -> &str {
        self.text("issuer").unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str()
    }

    pub(super) fn offers_scope(&self, scope: &str) -> bool {
        self.0["scopes_supported"].as_array().is_some_and(|all| all.iter().any(|it| it == scope))
    }

    /// Whether a browser that came back with this `iss` was sent by this issuer. RFC 9207 compares
    /// letter by letter, and takes none only from an issuer that promises none.
    pub fn sent_back(&self, iss: Option<&str>) -> bool {
        match iss {
            Some(named) => named == self.issuer(),
            None => self.0["authorization_response_iss_parameter_supported"] != true,
        }
    }
}

//! An OAuth client, as the person who runs the server configured it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::secret;
use toolkiln_base::wire::Server;
use url::{Host, Url};

use crate::HeaderValue;

/// Nothing here comes from a description, and a secret is only named, by its variable.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OauthClient {
    /// The security scheme that it serves. None is every operation.
    pub scheme: Option<String>,
    pub grant: Grant,
    /// Whose metadata names the endpoints that are not given.
    pub issuer: Option<Endpoint>,
    pub endpoints: Endpoints,
    pub id: HeaderValue,
    pub secret_variable: Option<String>,
    pub auth: ClientAuth,
    /// Asked for in place of the scopes that the tools declare.
    pub scopes: Option<Vec<String>>,
    pub extra_scopes: Vec<String>,
    /// Added to each request for a code or a token.
    pub parameters: BTreeMap<String, String>,
    pub redirect: Option<Redirect>,
    /// Keeps a login apart from others with the same client.
    pub profile: Option<String>,
}

impl OauthClient {
    /// What is asked for on behalf of tools that declare `declared`.
    pub(super) fn scopes_for(&self, declared: &[String]) -> Vec<String> {
        let scopes = self.scopes.as_deref().unwrap_or(declared).iter().chain(&self.extra_scopes);
        let words: BTreeSet<_> = scopes.flat_map(|scope| scope.split_whitespace()).collect();
        words.into_iter().map(str::to_owned).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "OauthGrant")]
pub enum Grant {
    ClientCredentials,
    /// A person signs in once, with the `login` command.
    Login,
    /// Starts from the refresh token in this variable.
    RefreshToken {
        variable: String,
    },
    /// Trades each caller's token for one that the API takes.
    TokenExchange,
}

/// Where a request to the provider carries the client's secret.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    /// In the `Authorization` header.
    #[default]
    Basic,
    /// In the form.
    Body,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Endpoints {
    pub token: Option<Endpoint>,
    pub authorization: Option<Endpoint>,
    pub device_authorization: Option<Endpoint>,
    pub revocation: Option<Endpoint>,
}

/// A provider's URL: HTTPS, or HTTP on loopback.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint(#[schemars(with = "String")] pub(super) Url);

impl Endpoint {
    /// Whether `issuer` is this URL. Providers differ on the closing slash.
    pub(super) fn is(&self, issuer: &str) -> bool {
        let stem = |url: &Url| url.as_str().trim_end_matches('/').to_owned();
        Url::parse(issuer).is_ok_and(|other| stem(&other) == stem(&self.0))
    }
}

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).map_err(|_| "this is not an absolute URL")?;
        let origin = Server::parse(&url.origin().ascii_serialization());
        if !url.scheme().starts_with("http") || !origin.is_ok_and(|it| it.is_private_channel()) {
            return Err("an OAuth URL must be https, or http on loopback");
        }
        let has_secret = url.query_pairs().any(|(name, _)| secret::is_secret_in_query(&name));
        if has_secret || !url.username().is_empty() || url.password().is_some() {
            return Err("an OAuth URL must not hold a user name or a secret");
        }
        url.fragment().map_or(Ok(()), |_| Err("an OAuth URL has no fragment"))?;
        Ok(Self(url))
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.0.into()
    }
}

/// Where the browser comes back to after a login: HTTP on loopback. Without a port, any free one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Redirect {
    /// As it was written, since a provider compares it letter by letter.
    text: String,
    address: SocketAddr,
}

impl Redirect {
    /// Where to listen. Port 0 stands for any.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub(super) fn on_port(&self, port: u16) -> String {
        match Url::parse(&self.text) {
            Ok(mut url) if self.address.port() == 0 => {
                let _ = url.set_port(Some(port));
                url.into()
            }
            _ => self.text.clone(),
        }
    }
}

impl Default for Redirect {
    fn default() -> Self {
        let address = (Ipv4Addr::LOCALHOST, 0).into();
        Self { text: "http://127.0.0.1/callback".to_owned(), address }
    }
}

impl TryFrom<String> for Redirect {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let address = Url::parse(&text).ok().and_then(|url| {
            let host: IpAddr = match url.host()? {
                Host::Domain(name) => (name == "localhost").then_some(Ipv4Addr::LOCALHOST)?.into(),
                Host::Ipv4(address) => address.into(),
                Host::Ipv6(address) => address.into(),
            };
            let is_local = url.scheme() == "http" && host.is_loopback();
            is_local.then(|| SocketAddr::new(host, url.port().unwrap_or(0)))
        });
        if text.contains('#') {
            return Err("a redirect has no fragment");
        }
        let wrong = "the redirect must be on loopback, such as http://127.0.0.1:8765/callback";
        Ok(Self { address: address.ok_or(wrong)?, text })
    }
}

impl From<Redirect> for String {
    fn from(redirect: Redirect) -> Self {
        redirect.text
    }
}

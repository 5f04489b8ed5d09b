//! One client's dealings with its provider: where the endpoints are, and the grants that need no person.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::{AuthType, ClientId, ClientSecret, RefreshToken, Scope, TokenUrl};
use tokio::sync::OnceCell;
use toolkiln_base::{Digest, Hasher};
use toolkiln_surface::Surface;

use super::stored::TokenFile;
use super::token::Token;
use super::wire::{self, Wire};
use super::{ClientAuth, Endpoint, Grant, Metadata, OauthClient, OauthError};
use crate::credentials::sendable;
use crate::http::Request;
use crate::transport::Transport;
use crate::{HeaderValue, Settings};

const EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
/// How long a token that costs only a request is kept, if its provider names no end.
const USUAL_LIFE: Option<Duration> = Some(Duration::from_secs(300));

pub(crate) struct Provider {
    pub(super) client: OauthClient,
    /// What the runnable tools need between them.
    pub(super) scopes: Vec<String>,
    transport: Arc<Transport>,
    folder: PathBuf,
    metadata: OnceCell<Metadata>,
}

/// One of a provider's endpoints.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Token,
    Authorization,
    DeviceAuthorization,
    Revocation,
}

fn variable(name: &str) -> Result<String, OauthError> {
    sendable(name).map_err(|error| OauthError::Unset(error.message))
}

impl Provider {
    pub(crate) fn all(
        surface: &Surface,
        settings: &Settings,
        transport: &Arc<Transport>,
    ) -> Arc<[Arc<Self>]> {
        let provider = |client: &OauthClient| {
            let credentials = surface.tools.iter().flat_map(|it| &it.policy.access.alternatives);
            let needs = credentials.flatten().filter_map(|it| it.source.oauth());
            let own = needs.filter(|need| need.scheme == client.scheme);
            let declared: Vec<_> = own.flat_map(|need| &need.scopes).cloned().collect();
            Arc::new(Self {
                client: client.clone(),
                scopes: client.scopes_for(&declared),
                transport: transport.clone(),
                folder: settings.logins_from.as_ref().unwrap_or(&settings.state_dir).join("tokens"),
                metadata: OnceCell::new(),
            })
        };
        settings.oauth.iter().map(provider).collect()
    }

    fn id(&self) -> Result<String, OauthError> {
        match &self.client.id {
            HeaderValue::Literal(id) => Ok(id.clone()),
            HeaderValue::Variable(name) => variable(name),
        }
    }

    fn secret(&self) -> Result<Option<String>, OauthError> {
        self.client.secret_variable.as_deref().map(variable).transpose()
    }

    /// The refresh token that the operator supplied, if this client starts from one.
    fn seed(&self) -> Result<Option<String>, OauthError> {
        let Grant::RefreshToken { variable: name } = &self.client.grant else { return Ok(None) };
        variable(name).map(Some)
    }

    /// Whose tokens these are. A stored token is thus never shown to another provider.
    pub(super) fn identity(&self) -> Result<Digest, OauthError> {
        let OauthClient { issuer, endpoints, parameters, profile, .. } = &self.client;
        let parts = (issuer, &endpoints.token, parameters, profile, self.id()?, self.seed()?);
        Ok(Hasher::default().as_json(&parts).finish())
    }

    pub(super) fn file(&self) -> Result<TokenFile, OauthError> {
        let path = self.folder.join(self.identity()?.short(32)).with_extension("json");
        Ok(TokenFile { path, seed: self.seed()? })
    }

    /// What the issuer says of itself. There is none unless an issuer is configured.
    pub(super) async fn metadata(&self) -> Result<Option<&Metadata>, OauthError> {
        let Some(issuer) = &self.client.issuer else { return Ok(None) };
        self.metadata.get_or_try_init(|| self.discover(issuer)).await.map(Some)
    }

    async fn discover(&self, issuer: &Endpoint) -> Result<Metadata, OauthError> {
        let get = |address| async move {
            let request = Request { method: "GET".to_owned(), address, ..Request::default() };
            let response = wire::send(&self.transport, &request).await?;
            let json = serde_json::from_slice(&response.body).unwrap_or_default();
            Ok::<_, OauthError>((response.status, json))
        };
        let metadata = Metadata::discover(issuer, get).await?.map_err(|status| {
            OauthError::Unavailable(format!("{} has no metadata (status {status})", issuer.0))
        })?;
        if !issuer.is(metadata.issuer()) {
            let wrong = format!("the metadata at {} is of another issuer", issuer.0);
            return Err(OauthError::Setup(wrong));
        }
        Ok(metadata)
    }

    /// Whether a browser that came back with this `iss` was sent by this client's issuer.
    pub(super) fn sent_back(&self, iss: Option<&str>) -> bool {
        match self.metadata.get() {
            Some(metadata) => metadata.sent_back(iss),
            // The config names every URL, so all that is known of the issuer is there.
            None => self.client.issuer.as_ref().zip(iss).is_none_or(|(ours, named)| ours.is(named)),
        }
    }

    /// The configured URL, or else the configured issuer's.
    pub(super) async fn find(&self, purpose: Purpose) -> Result<Option<Endpoint>, OauthError> {
        let (configured, name) = self.configured(purpose);
        if configured.is_some() {
            return Ok(configured.cloned());
        }
        let metadata = self.metadata().await?;
        let named = metadata.and_then(|it| it.text(&format!("{name}_endpoint")));
        let unusable = |why| OauthError::Setup(format!("the issuer's `{name}_endpoint`: {why}"));
        named.map(|url| url.to_owned().try_into().map_err(unusable)).transpose()
    }

    pub(super) async fn endpoint(&self, purpose: Purpose) -> Result<Endpoint, OauthError> {
        self.find(purpose).await?.ok_or_else(|| {
            let (_, name) = self.configured(purpose);
            OauthError::Setup(format!("`auth` has no `{name}_url`, and no `issuer` that names one"))
        })
    }

    fn configured(&self, purpose: Purpose) -> (Option<&Endpoint>, &'static str) {
        let all = &self.client.endpoints;
        match purpose {
            Purpose::Token => (all.token.as_ref(), "token"),
            Purpose::Authorization => (all.authorization.as_ref(), "authorization"),
            Purpose::DeviceAuthorization => {
                (all.device_authorization.as_ref(), "device_authorization")
            }
            Purpose::Revocation => (all.revocation.as_ref(), "revocation"),
        }
    }

    pub(super) fn basic_client(&self) -> Result<BasicClient, OauthError> {
        let client = BasicClient::new(ClientId::new(self.id()?));
        let client = client.set_auth_type(match self.client.auth {
            ClientAuth::Basic => AuthType::BasicAuth,
            ClientAuth::Body => AuthType::RequestBody,
        });
        let secret = self.secret()?.map(ClientSecret::new);
        Ok(secret.into_iter().fold(client, BasicClient::set_client_secret))
    }

    pub(super) async fn wire(&self, purpose: Purpose) -> Result<Wire<'_>, OauthError> {
        let client_secret = self.secret()?;
        let endpoint = self.endpoint(purpose).await?;
        Ok(Wire { transport: &self.transport, endpoint, client_secret, grant_type: None })
    }

    pub(super) async fn token_client(&self) -> Result<(TokenClient, Wire<'_>), OauthError> {
        let wire = self.wire(Purpose::Token).await?;
        Ok((self.basic_client()?.set_token_uri(TokenUrl::from_url(wire.endpoint.0.clone())), wire))
    }

    /// `request` with the configured parameters.
    pub(super) fn completed<R>(&self, request: R, add: fn(R, String, String) -> R) -> R {
        let parameters = self.client.parameters.clone().into_iter();
        parameters.fold(request, |request, (name, value)| add(request, name, value))
    }

    pub(super) async fn client_token(&self) -> Result<Token, OauthError> {
        let (client, wire) = self.token_client().await?;
        let request = client.exchange_client_credentials().add_scopes(scopes(&self.scopes));
        let request = self.completed(request, |it, name, value| it.add_extra_param(name, value));
        Token::of(&request.request_async(&wire).await?, USUAL_LIFE)
    }

    /// RFC 8693.
    pub(super) async fn exchange(
        &self,
        subject: &str,
        wanted: &[String],
    ) -> Result<Token, OauthError> {
        let (client, wire) = self.token_client().await?;
        let wire = Wire { grant_type: Some(EXCHANGE), ..wire };
        let mut request = client.exchange_client_credentials().add_scopes(scopes(wanted));
        request = request.add_extra_param("subject_token", subject);
        if !self.client.parameters.contains_key("subject_token_type") {
            request = request.add_extra_param("subject_token_type", ACCESS_TOKEN);
        }
        let request = self.completed(request, |it, name, value| it.add_extra_param(name, value));
        let token = Token::of(&request.request_async(&wire).await?, USUAL_LIFE)?;
        if token.value == subject {
            let same = "it gave back the caller's own token, which is never sent to the API";
            return Err(OauthError::Unavailable(same.to_owned()));
        }
        Ok(token)
    }

    /// It names no scope, and so gets those of the login, which other servers may share.
    pub(super) async fn refresh(&self, token: &str) -> Result<BasicTokenResponse, OauthError> {
        let (client, wire) = self.token_client().await?;
        let token = RefreshToken::new(token.to_owned());
        let request = client.exchange_refresh_token(&token);
        let request = self.completed(request, |it, name, value| it.add_extra_param(name, value));
        Ok(request.request_async(&wire).await?)
    }
}

pub(super) type TokenClient = BasicClient<Unset, Unset, Unset, Unset, oauth2::EndpointSet>;
type Unset = oauth2::EndpointNotSet;

pub(super) fn scopes(names: &[String]) -> Vec<Scope> {
    names.iter().cloned().map(Scope::new).collect()
}

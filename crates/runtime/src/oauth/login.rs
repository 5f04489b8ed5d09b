//! The grants that need a person: authorization code with PKCE, and the device flow.

use std::path::PathBuf;
use std::sync::Arc;

use oauth2::basic::BasicTokenResponse;
use oauth2::{
    AccessToken, AuthUrl, AuthorizationCode, CsrfToken, DeviceAuthorizationUrl, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RefreshToken, RevocationUrl,
    StandardDeviceAuthorizationResponse, StandardRevocableToken,
};
use toolkiln_base::Digest;
use url::form_urlencoded;

use super::provider::{Purpose, scopes};
use super::{Grant, OauthError, Provider, Redirect, StoredTokens};
use crate::Runtime;

/// OpenID Connect's scope for a refresh token. It allows nothing at the API.
const OFFLINE: &str = "offline_access";

/// A client whose tokens are kept on disk.
pub struct Login(Arc<Provider>);

/// A login that waits for the browser to come back.
pub struct BrowserLogin {
    /// Where the person signs in.
    pub url: String,
    state: CsrfToken,
    verifier: PkceCodeVerifier,
    redirect: RedirectUrl,
}

/// A login that waits for a person to enter a code. Its texts are the provider's.
pub struct DeviceLogin(StandardDeviceAuthorizationResponse);

pub enum Logout {
    NotLoggedIn,
    Revoked,
    /// The tokens are gone from here, and for this reason still good at the provider.
    Forgotten(String),
}

impl Runtime {
    pub fn logins(&self) -> Vec<Login> {
        let is_kept = |it: &&Arc<Provider>| {
            matches!(it.client.grant, Grant::Login | Grant::RefreshToken { .. })
        };
        self.providers.iter().filter(is_kept).cloned().map(Login).collect()
    }
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(query.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

impl BrowserLogin {
    /// Whether `query` answers this login. Any page can send a browser to a loopback port.
    pub fn is_answered_by(&self, query: &str) -> bool {
        parameter(query, "state")
            .is_some_and(|it| Digest::of(it) == Digest::of(self.state.secret()))
    }
}

impl DeviceLogin {
    pub fn url(&self) -> &str {
        self.0.verification_uri()
    }

    pub fn code(&self) -> &str {
        self.0.user_code().secret()
    }
}

impl Login {
    pub fn scheme(&self) -> Option<&str> {
        self.0.client.scheme.as_deref()
    }

    /// False for a client that starts from a supplied refresh token.
    pub fn needs_person(&self) -> bool {
        matches!(self.0.client.grant, Grant::Login)
    }

    pub fn redirect(&self) -> Redirect {
        self.0.client.redirect.clone().unwrap_or_default()
    }

    pub fn path(&self) -> Result<PathBuf, OauthError> {
        Ok(self.0.file()?.path)
    }

    /// What the runnable tools need, and a refresh token if the issuer has a scope for that.
    pub async fn scopes(&self) -> Result<Vec<String>, OauthError> {
        let mut scopes = self.0.scopes.clone();
        if self.0.client.scopes.is_some() {
            return Ok(scopes);
        }
        if self.0.metadata().await?.is_some_and(|it| it.offers_scope(OFFLINE))
            && !scopes.iter().any(|scope| scope == OFFLINE)
        {
            scopes.push(OFFLINE.to_owned());
        }
        Ok(scopes)
    }

    /// `port` is where [`redirect`](Self::redirect) is listened on.
    pub async fn begin_in_browser(&self, port: u16) -> Result<BrowserLogin, OauthError> {
        let provider = &self.0;
        // What the end of the login needs is checked before a person spends time on it.
        provider.token_client().await?;
        let page = AuthUrl::from_url(provider.endpoint(Purpose::Authorization).await?.0);
        let redirect = RedirectUrl::new(self.redirect().on_port(port))
            .map_err(|error| OauthError::Setup(format!("`redirect_uri`: {error}")))?;
        let client = provider.basic_client()?.set_auth_uri(page).set_redirect_uri(redirect.clone());
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let wanted = self.scopes().await?;
        let mut request = client.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
        // OpenID Connect ignores that scope without this.
        if wanted.iter().any(|it| it == OFFLINE)
            && !provider.client.parameters.contains_key("prompt")
        {
            request = request.add_extra_param("prompt", "consent");
        }
        let request =
            provider.completed(request, |it, name, value| it.add_extra_param(name, value));
        let (url, state) = request.add_scopes(scopes(&wanted)).url();
        Ok(BrowserLogin { url: url.into(), state, verifier, redirect })
    }

    /// `query` is what the browser came back with. Gives whether the login can renew itself.
    pub async fn finish_in_browser(
        &self,
        begun: BrowserLogin,
        query: &str,
    ) -> Result<bool, OauthError> {
        let provider = &self.0;
        if !begun.is_answered_by(query) || !provider.sent_back(parameter(query, "iss").as_deref()) {
            let foreign = "the browser came back from another issuer, or another login";
            return Err(OauthError::Setup(foreign.to_owned()));
        }
        let error = parameter(query, "error");
        let Some(code) = parameter(query, "code").filter(|_| error.is_none()) else {
            let error = error.unwrap_or_else(|| "no code".to_owned());
            let description = parameter(query, "error_description");
            return Err(OauthError::refused(&error, description.as_deref()));
        };
        let (client, wire) = provider.token_client().await?;
        let client = client.set_redirect_uri(begun.redirect);
        let request =
            client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(begun.verifier);
        let request =
            provider.completed(request, |it, name, value| it.add_extra_param(name, value));
        self.keep(&request.request_async(&wire).await?).await
    }

    pub async fn begin_on_device(&self) -> Result<DeviceLogin, OauthError> {
        let provider = &self.0;
        provider.token_client().await?;
        let wire = provider.wire(Purpose::DeviceAuthorization).await?;
        let url = DeviceAuthorizationUrl::from_url(wire.endpoint.0.clone());
        let client = provider.basic_client()?.set_device_authorization_url(url);
        let request = client.exchange_device_code().add_scopes(scopes(&self.scopes().await?));
        let request =
            provider.completed(request, |it, name, value| it.add_extra_param(name, value));
        Ok(DeviceLogin(request.request_async(&wire).await?))
    }

    /// Polls until the person has answered. Gives whether the login can renew itself.
    pub async fn finish_on_device(&self, begun: DeviceLogin) -> Result<bool, OauthError> {
        let (client, wire) = self.0.token_client().await?;
        let request = client.exchange_device_access_token(&begun.0);
        let request = self.0.completed(request, |it, name, value| it.add_extra_param(name, value));
        self.keep(&request.request_async(&wire, tokio::time::sleep, None).await?).await
    }

    async fn keep(&self, reply: &BasicTokenResponse) -> Result<bool, OauthError> {
        let (file, tokens) = (self.0.file()?, StoredTokens::of_login(reply, &self.0.scopes)?);
        let _lock = file.lock().await?;
        file.write(&tokens).map(|()| tokens.refresh.is_some())
    }

    /// Removes the tokens, and then asks the provider to revoke them.
    pub async fn logout(&self) -> Result<Logout, OauthError> {
        let file = self.0.file()?;
        let lock = file.lock().await?;
        let stored = file.read().ok().flatten();
        if !file.remove()? {
            return Ok(Logout::NotLoggedIn);
        }
        drop(lock);
        let token = stored.and_then(|StoredTokens { access, refresh, .. }| {
            let refresh = refresh.map(|token| RefreshToken::new(token).into());
            refresh.or(access.map(|token| AccessToken::new(token.value).into()))
        });
        let Some(token) = token else {
            return Ok(Logout::Forgotten("the file held no token that can be read".to_owned()));
        };
        let revoked = self.revoke(token).await;
        Ok(revoked.map_or_else(|error| Logout::Forgotten(error.to_string()), |()| Logout::Revoked))
    }

    async fn revoke(&self, token: StandardRevocableToken) -> Result<(), OauthError> {
        let wire = self.0.wire(Purpose::Revocation).await?;
        // The crate takes only https, even on loopback. The wire sends to the endpoint as it is.
        let mut url = wire.endpoint.0.clone();
        let _ = url.set_scheme("https");
        let client = self.0.basic_client()?.set_revocation_url(RevocationUrl::from_url(url));
        let request = client.revoke_token(token).map_err(|it| OauthError::Setup(it.to_string()))?;
        Ok(request.request_async(&wire).await?)
    }
}

//! Gets access tokens for the API from an OAuth provider, and keeps them until they lapse.

mod client;
mod login;
mod metadata;
mod provider;
mod stored;
mod token;
mod wire;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use client::{ClientAuth, Endpoint, Endpoints, Grant, OauthClient, Redirect};
pub use login::{BrowserLogin, DeviceLogin, Login, Logout};
pub use metadata::Metadata;
pub(crate) use provider::Provider;
pub use stored::StoredTokens;
use tokio::sync::Mutex;
use toolkiln_base::Hasher;
use toolkiln_surface::OauthNeed;

use self::stored::TokenFile;
use self::token::Token;
pub use self::wire::OauthError;
use crate::{CallError, Code, Runtime};

/// Calls that arrive this soon after a failure share it, so that they cannot flood the provider.
const FAILURE_HOLD: Duration = Duration::from_secs(1);

/// How the last request for one token ended, and when. Whoever holds the lock makes the next.
#[derive(Default)]
pub(crate) struct Slot(Mutex<Option<(Instant, Result<Token, OauthError>)>>);

impl Slot {
    pub(crate) fn is_idle(&self) -> bool {
        let is_live = |token: &Result<Token, _>| token.as_ref().is_ok_and(Token::is_fresh);
        self.0.try_lock().is_ok_and(|last| !last.as_ref().is_some_and(|(_, token)| is_live(token)))
    }
}

/// One token that a call wants, and where it comes from.
#[derive(Clone)]
struct Want {
    provider: Arc<Provider>,
    slot: Arc<Slot>,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Client,
    Exchange { subject: String, scopes: Vec<String> },
    File(TokenFile),
}

impl Runtime {
    fn want(&self, need: &OauthNeed) -> Result<Want, OauthError> {
        let mut providers = self.providers.iter();
        let provider = providers.find(|it| it.client.scheme == need.scheme).ok_or_else(|| {
            OauthError::Setup("the settings lack the OAuth client that this tool uses".to_owned())
        })?;
        let mut key = Hasher::default();
        key.as_json(&provider.client).digest(&provider.identity()?);
        let origin = match &provider.client.grant {
            Grant::ClientCredentials => {
                key.as_json(&provider.scopes);
                Origin::Client
            }
            Grant::TokenExchange => {
                let subject = self.caller.token.clone().ok_or(OauthError::NoCallerToken)?;
                // A caller may hold the scopes of some tools only, so each tool asks for its own.
                let scopes = provider.client.scopes_for(&need.scopes);
                key.text(&subject).as_json(&scopes);
                Origin::Exchange { subject, scopes }
            }
            Grant::Login | Grant::RefreshToken { .. } => Origin::File(provider.file()?),
        };
        let slot = self.commons.token_slot(&key.finish().to_string());
        Ok(Want { provider: provider.clone(), slot, origin })
    }

    pub(crate) async fn access_token(&self, need: &OauthNeed) -> Result<String, CallError> {
        self.valid_token(need).await.map_err(|error| match (error, self.prefix()) {
            (OauthError::NeedsLogin(why), Some(prefix)) => {
                let name = prefix.as_str();
                let why = format!("{why} (the mount `{name}`; `login` takes `--mount {name}`)");
                OauthError::NeedsLogin(why).into()
            }
            (error, _) => error.into(),
        })
    }

    async fn valid_token(&self, need: &OauthNeed) -> Result<String, OauthError> {
        let want = self.want(need)?;
        if let Origin::File(file) = &want.origin
            && let Some(stored) = file.read()?
        {
            // Read for each call, so that a login or a logout elsewhere counts at once.
            stored.covers(&want.provider.client.scopes_for(&need.scopes))?;
            if let Some(token) = stored.fresh() {
                return Ok(token.value);
            }
        }
        let commons = self.commons.clone();
        // On a task of its own, which a shutdown waits for: a rotated refresh token that is
        // dropped half way is lost for good.
        let task = tokio::spawn(async move {
            let rotates = matches!(want.origin, Origin::File(_));
            let _sending = rotates.then(|| commons.sending.try_read());
            want.obtain().await
        });
        match tokio::time::timeout(self.settings.timeout, task).await {
            Ok(Ok(token)) => Ok(token?.value),
            _ => Err(OauthError::Unavailable("it did not answer in time".to_owned())),
        }
    }

    /// Drops `refused`, unless another call has replaced it already.
    pub(crate) async fn forget_token(&self, need: &OauthNeed, refused: &str) {
        let Ok(Want { slot, origin, .. }) = self.want(need) else { return };
        slot.0.lock().await.take_if(|(_, last)| last.as_ref().is_ok_and(|it| it.value == refused));
        if let Origin::File(file) = origin {
            // If this fails, so does the next refresh, which says why.
            let _ = file.forget(refused).await;
        }
    }
}

impl Want {
    async fn obtain(&self) -> Result<Token, OauthError> {
        let arrived = Instant::now();
        let mut last = self.slot.0.lock().await;
        let is_cached = !matches!(self.origin, Origin::File(_));
        match &*last {
            Some((ended, Ok(token))) if *ended > arrived || (is_cached && token.is_fresh()) => {
                return Ok(token.clone());
            }
            Some((ended, Err(error))) if error.is_remote() && *ended + FAILURE_HOLD > arrived => {
                return Err(error.clone());
            }
            _ => {}
        }
        let token = match &self.origin {
            Origin::Client => self.provider.client_token().await,
            Origin::Exchange { subject, scopes } => self.provider.exchange(subject, scopes).await,
            Origin::File(file) => file.renew(&self.provider).await,
        };
        *last = Some((Instant::now(), token.clone()));
        token
    }
}

impl From<OauthError> for CallError {
    fn from(error: OauthError) -> Self {
        let (code, next) = match &error {
            OauthError::NeedsLogin(_) => (
                Code::MissingCredential,
                "Ask the user to run `toolkiln login` with this server's config, or a built server's `login` command, in their own terminal. Then call again.",
            ),
            OauthError::NoCallerToken => (
                Code::MissingCredential,
                "Tell the user: this server calls the API in their name, so the client must sign in to it with OAuth.",
            ),
            OauthError::Unset(_) => (
                Code::MissingCredential,
                "Ask the person who runs this server to set it in the server's environment.",
            ),
            OauthError::Refused { .. } => (
                Code::MissingCredential,
                "Ask the person who runs this server to check `auth` in its config, and what the provider allows.",
            ),
            OauthError::Unavailable(_) => (Code::UpstreamError, "Call again later."),
            OauthError::Setup(_) => {
                (Code::NotConfigured, "Ask the person who runs this server to correct that.")
            }
        };
        Self::new(code, error.to_string(), format!("Nothing was sent. {next}"))
    }
}

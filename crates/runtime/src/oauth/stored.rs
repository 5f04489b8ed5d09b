//! The file that keeps a refresh token, which processes share.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use oauth2::TokenResponse as _;
use oauth2::basic::BasicTokenResponse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::Version;
use toolkiln_disk::{Kind, write_own};
use toolkiln_document::Source;

use super::token::Token;
use super::{OauthError, Provider};
use crate::state::open_private;

/// Longer than another process can take over a refresh.
const LOCK_WAIT: Duration = Duration::from_secs(100);

/// What a login or a refresh left, in `tokens/` in the state folder.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoredTokens {
    version: Version<1>,
    /// What the login asked for. They are not known for a refresh token that was supplied.
    scopes: Option<Vec<String>>,
    /// None once the API has refused it.
    pub(super) access: Option<Token>,
    pub(super) refresh: Option<String>,
}

impl StoredTokens {
    pub(super) fn of_login(
        reply: &BasicTokenResponse,
        scopes: &[String],
    ) -> Result<Self, OauthError> {
        Ok(Self {
            version: Version,
            scopes: Some(scopes.to_vec()),
            access: Some(Token::of(reply, None)?),
            refresh: reply.refresh_token().map(|token| token.secret().clone()),
        })
    }

    pub(super) fn fresh(&self) -> Option<Token> {
        self.access.clone().filter(Token::is_fresh)
    }

    pub(super) fn covers(&self, wanted: &[String]) -> Result<(), OauthError> {
        let lacking =
            self.scopes.as_ref().and_then(|had| wanted.iter().find(|it| !had.contains(it)));
        lacking.map_or(Ok(()), |scope| {
            let scope = toolkiln_base::text::shorten(scope, 200);
            Err(OauthError::NeedsLogin(format!("the login did not ask for the scope `{scope}`")))
        })
    }
}

#[derive(Clone)]
pub(super) struct TokenFile {
    pub(super) path: PathBuf,
    /// The refresh token to use while there is no file.
    pub(super) seed: Option<String>,
}

impl TokenFile {
    fn fault(&self, cause: impl std::fmt::Display) -> OauthError {
        OauthError::Setup(format!("the token file `{}`: {cause}", self.path.display()))
    }

    pub(super) fn read(&self) -> Result<Option<StoredTokens>, OauthError> {
        if !self.path.try_exists().map_err(|error| self.fault(error))? {
            return Ok(None);
        }
        let source = Source::read(&self.path).map_err(|error| OauthError::Setup(error.message))?;
        // The parser's words may quote a token.
        let damaged = |_| self.fault("it is damaged, or of a later version; `logout` removes it");
        serde_json::from_str(&source.text).map(Some).map_err(damaged)
    }

    /// Held from reading a refresh token until its successor is on disk. A provider that sees one
    /// used twice takes it for stolen, and ends the login.
    pub(super) async fn lock(&self) -> Result<File, OauthError> {
        let file = open_private(&self.path.with_extension("lock")).map_err(|it| self.fault(it))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(std::fs::TryLockError::WouldBlock) if started.elapsed() < LOCK_WAIT => {
                    tokio::time::sleep(Duration::from_millis(10)).await
                }
                Err(error) => return Err(self.fault(error)),
            }
        }
    }

    pub(super) fn write(&self, tokens: &StoredTokens) -> Result<(), OauthError> {
        let json = serde_json::to_vec_pretty(tokens).map_err(|error| self.fault(error))?;
        write_own(&self.path, &json, Kind::Private).map_err(|it| OauthError::Setup(it.message))
    }

    /// Whether there was one.
    pub(super) fn remove(&self) -> Result<bool, OauthError> {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| self.fault(error)),
        }
    }

    pub(super) async fn renew(&self, provider: &Provider) -> Result<Token, OauthError> {
        let needs_login = |why: &str| OauthError::NeedsLogin(why.to_owned());
        let _lock = self.lock().await?;
        let seeded = || {
            let refresh = Some(self.seed.clone()?);
            Some(StoredTokens { version: Version, scopes: None, access: None, refresh })
        };
        let stored = self.read()?.or_else(seeded);
        let mut stored = stored.ok_or_else(|| needs_login("nobody is logged in to the API"))?;
        if let Some(token) = stored.fresh() {
            return Ok(token);
        }
        let refresh = stored.refresh.clone().ok_or_else(|| needs_login("the login has expired"))?;
        let reply = match provider.refresh(&refresh).await {
            Err(OauthError::Refused { code, .. })
                if code == "invalid_grant" && self.seed.is_none() =>
            {
                self.write(&StoredTokens { access: None, refresh: None, ..stored })?;
                return Err(needs_login("the login has expired, or was revoked"));
            }
            reply => reply?,
        };
        // The new refresh token is kept even if the access token is of no use.
        let token = Token::of(&reply, None);
        stored.access = token.clone().ok();
        stored.refresh = Some(reply.refresh_token().map_or(refresh, |it| it.secret().clone()));
        self.write(&stored)?;
        token
    }

    /// A token that nothing could replace stays, since one operation's 401 need not mean its end.
    pub(super) async fn forget(&self, refused: &str) -> Result<(), OauthError> {
        let _lock = self.lock().await?;
        let Some(mut stored) = self.read()?.filter(|it| it.refresh.is_some()) else {
            return Ok(());
        };
        stored.access.take_if(|it| it.value == refused).map_or(Ok(()), |_| self.write(&stored))
    }
}

//! An access token, and how long it is used for.

use std::time::Duration;

use oauth2::TokenResponse as _;
use oauth2::basic::{BasicTokenResponse, BasicTokenType};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::OauthError;
use crate::budget::now;

/// It is renewed this long before its end, or after three quarters of a short life.
const MARGIN: Duration = Duration::from_secs(60);

/// It has no `Debug`, since it is a secret.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Token {
    pub(super) value: String,
    /// In milliseconds since 1970. Without it, the token is used until the API refuses it.
    renew_at: Option<i64>,
}

impl Token {
    /// `usual_life` stands in where the provider names none.
    pub(super) fn of(
        reply: &BasicTokenResponse,
        usual_life: Option<Duration>,
    ) -> Result<Self, OauthError> {
        let value = reply.access_token().secret().clone();
        if *reply.token_type() != BasicTokenType::Bearer
            || value.is_empty()
            || value.contains(char::is_control)
        {
            return Err(OauthError::Unavailable("its answer holds no bearer token".to_owned()));
        }
        let renew_at = reply.expires_in().or(usual_life).map(|life| {
            let useful = life - MARGIN.min(life / 4);
            now().saturating_add(useful.as_millis().try_into().unwrap_or(i64::MAX))
        });
        Ok(Self { value, renew_at })
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.renew_at.is_none_or(|moment| now() < moment)
    }
}

//! The credentials that take a request of their own, which only a call that may be sent gets.

use super::Additions;
use crate::http::Request;
use crate::{CallError, Runtime};

impl Runtime {
    /// Fetches the OAuth tokens that `additions` has only places for, and loads the certificates.
    pub(crate) async fn authorize(
        &self,
        request: &Request,
        additions: &mut Additions,
    ) -> Result<(), CallError> {
        if self.is_fake() {
            return Ok(());
        }
        self.transport.ready(&request.address).map_err(|why| {
            CallError::not_configured(
                why,
                "check `tls` in the config, and the system's certificates",
            )
        })?;
        for Place { need, at, token } in &mut additions.places {
            *token = self.access_token(need).await?;
            additions.values[*at].value = format!("Bearer {token}");
        }
        let tokens: Vec<_> = additions.places.iter().map(|place| place.token.clone()).collect();
        tokens.iter().for_each(|token| additions.hide(token));
        additions.sort_secrets();
        Ok(())
    }

    /// Drops the tokens that the API refused. Gives whether there were any.
    pub(crate) async fn forget_tokens(&self, additions: &Additions) -> bool {
        for place in &additions.places {
            self.forget_token(&place.need, &place.token).await;
        }
        !additions.places.is_empty()
    }
}

/// Where an OAuth token goes.
pub(super) struct Place {
    pub(super) need: toolkiln_surface::OauthNeed,
    /// Its addition.
    pub(super) at: usize,
    /// Empty until it is fetched.
    pub(super) token: String,
}

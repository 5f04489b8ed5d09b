//! An approver who has signed in. The store keeps it, so every replica knows it.

use std::time::{Duration, SystemTime};

use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use toolkiln_base::Digest;
use toolkiln_runtime::secret_id;

use super::{PAGE_PATH, with_state};
use crate::Team;
use crate::http::identity::{Basis, Identity};
use crate::http::refusal::Refusal;
use crate::live::Current;
use crate::team::APPROVER;

const LIFE: Duration = Duration::from_secs(8 * 3600);
const SESSION: Cookie = Cookie("toolkiln_session");

/// One that only the approval pages are sent, and that no script can read.
#[derive(Clone, Copy)]
pub(super) struct Cookie(pub(super) &'static str);

pub(super) type SetCookie = [(HeaderName, String); 1];

impl Cookie {
    pub(super) fn get(self, headers: &HeaderMap) -> Option<&str> {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        lines
            .flat_map(|line| line.split(';'))
            .find_map(|pair| pair.trim().strip_prefix(self.0)?.strip_prefix('='))
    }

    /// `Lax`, so that a link in a chat, or the way back from the provider, arrives with it.
    pub(super) fn set(self, value: &str, life: Duration, team: &Team) -> SetCookie {
        let is_tls = team.url.as_ref().is_some_and(|url| url.as_str().starts_with("https:"));
        let (name, secure, seconds) =
            (self.0, if is_tls { "; Secure" } else { "" }, life.as_secs());
        let cookie = format!(
            "{name}={value}; Path={PAGE_PATH}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
        );
        [(header::SET_COOKIE, cookie)]
    }
}

pub(super) struct Session {
    pub(super) approver: Identity,
    id: String,
}

pub(super) fn secret() -> Result<String, Refusal> {
    secret_id(32).map_err(|error| Refusal::unavailable("no_randomness", error.to_string()))
}

/// Whoever reads the store learns no cookie from it.
fn place(id: &str) -> String {
    Digest::of(id).to_string()
}

impl Session {
    pub(super) async fn start(current: &Current, identity: Identity) -> Result<SetCookie, Refusal> {
        let (approver, id) = (identity.require(APPROVER)?, secret()?);
        let life = match &approver.basis {
            Basis::Key(_) => LIFE,
            Basis::Token(claims) => {
                let expires = claims["exp"].as_f64().unwrap_or_default() as u64;
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                Duration::from_secs(expires).saturating_sub(now).min(LIFE)
            }
        };
        let (place, kept) = (place(&id), serde_json::json!(approver).to_string());
        with_state(current, move |state| state.keep_session(&place, &kept, life)).await?;
        Ok(SESSION.set(&id, life, &current.team))
    }

    /// A session ends when the settings no longer give its holder the role.
    pub(super) async fn find(
        current: &Current,
        headers: &HeaderMap,
    ) -> Result<Option<Self>, Refusal> {
        let Some(id) = SESSION.get(headers) else { return Ok(None) };
        let place = place(id);
        let kept = with_state(current, move |state| state.session(&place)).await?;
        let kept = kept.and_then(|kept| serde_json::from_str::<Identity>(&kept).ok());
        let approver = kept.and_then(|kept| kept.renewed(&current.team)?.require(APPROVER).ok());
        Ok(approver.map(|approver| Self { approver, id: id.to_owned() }))
    }

    /// The session behind a form that one of its own pages sent.
    pub(super) async fn of_form(
        current: &Current,
        headers: &HeaderMap,
        token: &str,
    ) -> Result<Self, Refusal> {
        match Self::find(current, headers).await? {
            Some(session) if Digest::of(session.form_token()) == Digest::of(token) => Ok(session),
            Some(_) => Err(Refusal::forbidden(
                "bad_form_token",
                "this form is not from your session; nothing was changed",
            )),
            None => Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "signed_out",
                "your session has ended; nothing was changed",
            )),
        }
    }

    pub(super) fn form_token(&self) -> String {
        Digest::of(format!("form {}", self.id)).short(64)
    }

    pub(super) async fn end(self, current: &Current) -> Result<SetCookie, Refusal> {
        with_state(current, move |state| state.keep_session(&place(&self.id), "", Duration::ZERO))
            .await?;
        Ok(SESSION.set("", Duration::ZERO, &current.team))
    }
}

//! Carries the `oauth2` crate's requests over our transport, and evens out what providers answer.

use std::pin::Pin;
use std::time::Duration;

use oauth2::{
    AsyncHttpClient, ErrorResponseType, HttpRequest, HttpResponse, RequestTokenError,
    StandardErrorResponse,
};
use serde_json::{Map, Value};
use toolkiln_base::text;
use url::form_urlencoded;

use super::Endpoint;
use crate::http::Request;
use crate::transport::{Failure, Transport};
use crate::{Response, redact};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: u64 = 1 << 20;
const SECRET_FIELDS: &[&str] =
    &["code", "code_verifier", "device_code", "refresh_token", "subject_token", "token"];

/// Why there is no token. It never holds a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum OauthError {
    #[error("{0}")]
    NeedsLogin(String),
    #[error("the caller showed no OAuth token to exchange for one of the API's")]
    NoCallerToken,
    /// A variable cannot be used.
    #[error("{0}")]
    Unset(String),
    #[error("the OAuth provider refused with `{code}`{detail}")]
    Refused { code: String, detail: String },
    #[error("the OAuth provider failed: {0}")]
    Unavailable(String),
    #[error("{0}")]
    Setup(String),
}

impl OauthError {
    pub(super) fn refused(code: &str, description: Option<&str>) -> Self {
        let plain = |words, bytes| text::shorten(&text::one_line(words), bytes).into_owned();
        let detail = description.map(|words| format!(": {}", plain(words, 300)));
        Self::Refused { code: plain(code, 60), detail: detail.unwrap_or_default() }
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self, Self::Refused { .. } | Self::Unavailable(_))
    }
}

impl<T> From<RequestTokenError<Self, StandardErrorResponse<T>>> for OauthError
where
    T: ErrorResponseType + std::fmt::Display + 'static,
{
    fn from(error: RequestTokenError<Self, StandardErrorResponse<T>>) -> Self {
        match error {
            RequestTokenError::Request(error) => error,
            RequestTokenError::ServerResponse(it) => {
                Self::refused(&it.error().to_string(), it.error_description().map(String::as_str))
            }
            // The parser's words may quote a token.
            _ => Self::Unavailable("its answer is not what OAuth prescribes".to_owned()),
        }
    }
}

/// No redirect is followed, so a secret reaches the configured URL and no other.
pub(super) async fn send(transport: &Transport, request: &Request) -> Result<Response, OauthError> {
    transport.ready(&request.address).map_err(OauthError::Setup)?;
    let sent = tokio::time::timeout(TIMEOUT, transport.send(request, MAX_BYTES)).await;
    sent.unwrap_or(Err(Failure::TimedOut)).map_err(|failure| {
        OauthError::Unavailable(match failure {
            Failure::TimedOut => "it did not answer in time".to_owned(),
            Failure::NotSent(cause) | Failure::Broken(cause) | Failure::BodyLost { cause, .. } => {
                cause
            }
        })
    })
}

/// The way to one endpoint.
pub(super) struct Wire<'a> {
    pub(super) transport: &'a Transport,
    pub(super) endpoint: Endpoint,
    pub(super) client_secret: Option<String>,
    /// Replaces the request's own, for a grant that the crate lacks.
    pub(super) grant_type: Option<&'static str>,
}

impl<'c> AsyncHttpClient<'c> for Wire<'_> {
    type Error = OauthError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, OauthError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.post(request))
    }
}

impl Wire<'_> {
    async fn post(&self, made: HttpRequest) -> Result<HttpResponse, OauthError> {
        let (request, secrets) = self.request(&made);
        let Response { status, body, .. } = send(self.transport, &request).await?;
        let members = serde_json::from_slice::<Map<_, _>>(&body).ok();
        let is_error = |it: &Map<_, _>| it.get("error").is_some_and(Value::is_string);
        // Only the device flow has a word of its own for being asked too often.
        let is_busy =
            |it: &Map<String, Value>| status >= 500 || status == 429 && it["error"] != "slow_down";
        let (status, members) = match members {
            // Some providers refuse with 200.
            Some(members) if is_error(&members) && !is_busy(&members) => {
                (http::StatusCode::BAD_REQUEST, without_secrets(members, &secrets))
            }
            _ if (200..300).contains(&status) => {
                (http::StatusCode::OK, evened(members.unwrap_or_default()))
            }
            _ => return Err(OauthError::Unavailable(format!("it answered with status {status}"))),
        };
        let mut response = HttpResponse::new(Value::from(members).to_string().into_bytes());
        *response.status_mut() = status;
        Ok(response)
    }

    /// The request to send, and the secrets in it.
    fn request(&self, made: &HttpRequest) -> (Request, Vec<String>) {
        let mut secrets: Vec<_> = self.client_secret.iter().cloned().collect();
        let mut form = form_urlencoded::Serializer::new(String::new());
        for (name, value) in form_urlencoded::parse(made.body()) {
            let replaced = self.grant_type.filter(|_| name == "grant_type");
            form.append_pair(&name, replaced.unwrap_or(&value));
            secrets.extend(SECRET_FIELDS.contains(&&*name).then(|| value.into_owned()));
        }
        let headers = made.headers().iter();
        let headers = headers.filter_map(|(k, v)| Some((k.to_string(), v.to_str().ok()?.into())));
        let request = Request {
            method: "POST".to_owned(),
            address: self.endpoint.0.to_string(),
            headers: headers.collect(),
            body: Some(form.finish().into()),
            ..Request::default()
        };
        let pair = request.header("authorization").and_then(|it| it.strip_prefix("Basic "));
        secrets.extend(pair.map(str::to_owned));
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        (request, secrets)
    }
}

/// A provider's refusal may repeat what it was sent, and a model will read it.
fn without_secrets(members: Map<String, Value>, secrets: &[String]) -> Map<String, Value> {
    let clean = |key: &str| {
        let words = redact::without(secrets, members.get(key)?.as_str()?);
        Some((key.to_owned(), words.into_owned().into()))
    };
    ["error", "error_description"].into_iter().filter_map(clean).collect()
}

/// Takes seconds that are written as text, and a missing type, as they are meant.
fn evened(mut members: Map<String, Value>) -> Map<String, Value> {
    for (key, least) in [("expires_in", 0.0), ("interval", 1.0)] {
        let given = members.shift_remove(key);
        let seconds = given.and_then(|it| it.as_f64().or_else(|| it.as_str()?.parse().ok()));
        members.extend(seconds.map(|it| (key.to_owned(), (it.clamp(least, 1e9) as u64).into())));
    }
    // It comes as a list too, and is not used.
    members.shift_remove("scope");
    members.retain(|_, value| !value.is_null() && *value != "");
    members.entry("token_type").or_insert_with(|| "bearer".into());
    members
}

//! Signing in to the page: with an API key, or at the identity provider.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use toolkiln_base::{Digest, text};
use url::Url;

use super::page::{Failed, FormToken};
use super::session::{Cookie, Session, secret};
use super::{MAX_FORM_BYTES, PAGE_PATH, parse_form};
use crate::http::issuer::endpoint_in;
use crate::http::refusal::Refusal;
use crate::http::{Site, guard, site_url};
use crate::live::Current;
use crate::team::{OAuth, SignIn};
use crate::{Team, outbound};

pub(super) const CALLBACK_PATH: &str = "/approvals/callback";
/// Holds the PKCE verifier while the person is at the provider.
const VERIFIER: Cookie = Cookie("toolkiln_sign_in");
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
struct KeyForm {
    key: String,
}

pub(super) async fn with_key(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    body: Body,
) -> Result<impl IntoResponse, Failed> {
    site.require_sign_in()?;
    let KeyForm { key } = parse_form(&guard::read_body(body, MAX_FORM_BYTES).await?)?;
    let identity = site.identify_by(&current.team, key.trim()).await?;
    Ok((Session::start(&current, identity).await?, Redirect::to(PAGE_PATH)))
}

pub(super) async fn out(
    Extension(current): Extension<Arc<Current>>,
    headers: HeaderMap,
    body: Body,
) -> Result<impl IntoResponse, Failed> {
    let FormToken { token } = parse_form(&guard::read_body(body, MAX_FORM_BYTES).await?)?;
    let session = Session::of_form(&current, &headers, &token).await?;
    Ok((session.end(&current).await?, Redirect::to(PAGE_PATH)))
}

fn provider(team: &Team) -> Result<(&OAuth, &SignIn), Refusal> {
    let found = team.oauth.as_ref().and_then(|oauth| Some((oauth, oauth.sign_in.as_ref()?)));
    found.ok_or_else(|| failed("the config has no `team.oauth.sign_in`"))
}

fn failed(cause: impl std::fmt::Display) -> Refusal {
    Refusal::forbidden("sign_in_failed", format!("signing in failed: {cause}"))
}

fn unreachable(cause: String) -> Refusal {
    let message = format!("the identity provider cannot be used: {cause}");
    Refusal::unavailable("issuer_unreachable", message)
}

impl Site {
    /// What both halves of the flow say alike.
    fn flow_parameters(&self, team: &Team, oauth: &OAuth) -> Vec<(&'static str, String)> {
        let mut all = vec![("redirect_uri", site_url(team, self.bound) + CALLBACK_PATH)];
        all.extend(
            Url::parse(&oauth.audience).is_ok().then(|| ("resource", oauth.audience.clone())),
        );
        all
    }
}

/// Only the browser that holds the verifier can finish the flow that has this state.
fn state_of(verifier: &str) -> String {
    Digest::of(format!("state {verifier}")).short(64)
}

pub(super) async fn to_provider(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
) -> Result<impl IntoResponse, Failed> {
    site.require_sign_in()?;
    let ((oauth, client), verifier) = (provider(&current.team)?, secret()?);
    let own_scopes = client.scopes.iter().map(String::as_str);
    let scope = own_scopes.chain(oauth.approvers_scopes()).collect::<Vec<_>>().join(" ");
    let mut asked = site.flow_parameters(&current.team, oauth);
    asked.extend([
        ("client_id", client.client_id.clone()),
        ("response_type", "code".to_owned()),
        ("state", state_of(&verifier)),
        ("code_challenge", URL_SAFE_NO_PAD.encode(Digest::of(&verifier).bytes())),
        ("code_challenge_method", "S256".to_owned()),
        ("scope", if scope.is_empty() { "openid".to_owned() } else { scope }),
    ]);
    let endpoint =
        site.issuer.of(oauth).endpoint("authorization_endpoint").await.map_err(unreachable)?;
    let url = Url::parse_with_params(endpoint.as_str(), asked).map_err(failed)?;
    Ok((VERIFIER.set(&verifier, PATIENCE, &current.team), Redirect::to(url.as_str())))
}

#[derive(Deserialize)]
struct Callback {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
    iss: Option<String>,
}

pub(super) async fn from_provider(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Failed> {
    site.require_sign_in()?;
    let (oauth, client) = provider(&current.team)?;
    let Callback { state, code, error, iss } = parse_form(query.unwrap_or_default().as_bytes())?;
    let verifier = VERIFIER.get(&headers).filter(|verifier| state == Some(state_of(verifier)));
    let verifier = verifier.ok_or_else(|| {
        failed("it was not started in this browser at `team.url`, or took too long")
    })?;
    let metadata = site.issuer.of(oauth).metadata().await.map_err(unreachable)?;
    if !metadata.sent_back(iss.as_deref()) {
        return Err(failed("the browser came back from another issuer").into());
    }
    let refused = |error: &str| failed(format!("the provider said `{}`", text::shorten(error, 80)));
    let code = code.filter(|_| error.is_none());
    let code = code.ok_or_else(|| refused(&error.unwrap_or_default()))?;
    let mut form = site.flow_parameters(&current.team, oauth);
    form.extend([
        ("grant_type", "authorization_code".to_owned()),
        ("code", code),
        ("code_verifier", verifier.to_owned()),
    ]);
    let password = client.client_secret_env.as_ref().map(std::env::var).transpose();
    let password =
        password.map_err(|_| failed("the variable with the client's secret is not set"))?;
    // A client names itself in one place (RFC 6749, 2.3), and some providers refuse two.
    form.extend(password.is_none().then(|| ("client_id", client.client_id.clone())));
    let endpoint = endpoint_in(&metadata, "token_endpoint").map_err(unreachable)?;
    // RFC 6749 has both halves form-encoded before they are joined.
    let encoded =
        |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let exchange = outbound::send(|http| {
        let request = http.post(endpoint.as_str()).form(&form);
        match &password {
            Some(password) => {
                request.basic_auth(encoded(&client.client_id), Some(encoded(password.trim())))
            }
            None => request,
        }
    });
    let (_, answer) = exchange.await.map_err(failed)?;
    let token = answer["access_token"].as_str();
    let token = token.ok_or_else(|| refused(answer["error"].as_str().unwrap_or_default()))?;
    let identity = site.identify_by(&current.team, token).await?;
    Ok((Session::start(&current, identity).await?, Redirect::to(PAGE_PATH)))
}

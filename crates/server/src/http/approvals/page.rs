//! What the approval pages answer.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::session::Session;
use super::{HISTORY_PATH, Listing, MAX_FORM_BYTES, Wanted, parse_form, rule, view};
use crate::http::refusal::Refusal;
use crate::http::{Site, guard};
use crate::live::Current;

/// A refusal, as a person is shown it.
pub(super) struct Failed(Refusal);

impl From<Refusal> for Failed {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        let page = view::failure(&self.0.message);
        self.0.shown_as(page)
    }
}

#[derive(Deserialize)]
pub(super) struct FormToken {
    pub(super) token: String,
}

async fn show(
    site: &Site,
    current: &Current,
    headers: &HeaderMap,
    wanted: Wanted,
    page: fn(&Session, &Listing, &Current) -> Html<String>,
) -> Result<Html<String>, Failed> {
    site.require_sign_in()?;
    Ok(match Session::find(current, headers).await? {
        Some(session) => page(&session, &site.listing(current, wanted).await?, current),
        None => view::sign_in(&current.team),
    })
}

pub(super) async fn waiting(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    headers: HeaderMap,
) -> Result<Html<String>, Failed> {
    show(&site, &current, &headers, Wanted::PENDING, view::waiting).await
}

pub(super) async fn history(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    headers: HeaderMap,
) -> Result<Html<String>, Failed> {
    show(&site, &current, &headers, Wanted::default(), |session, listing, _| {
        view::history(session, listing)
    })
    .await
}

pub(super) async fn decide(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Redirect, Failed> {
    let form = guard::read_body(body, MAX_FORM_BYTES).await?;
    let FormToken { token } = parse_form(&form)?;
    let session = Session::of_form(&current, &headers, &token).await?;
    rule(&site, &current, &session.approver, parse_form(&form)?, "on the page").await?;
    // Back among the waiting calls, the second half of a double click would approve the next one.
    Ok(Redirect::to(HISTORY_PATH))
}

//! The queue as JSON. It takes no cookie, so no page can make a browser use it.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};

use super::{Listing, MAX_FORM_BYTES, rule};
use crate::http::identity::Identity;
use crate::http::refusal::Refusal;
use crate::http::{Site, guard};
use crate::live::Current;
use crate::team::APPROVER;

pub(crate) const API_PATH: &str = "/api/approvals";

async fn approver(
    site: &Site,
    current: &Current,
    headers: &HeaderMap,
) -> Result<Identity, Refusal> {
    site.require_sign_in()?;
    site.identify(&current.team, headers).await?.require(APPROVER)
}

pub(super) async fn list(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Json<Listing>, Refusal> {
    approver(&site, &current, &headers).await?;
    let wanted = serde_urlencoded::from_str(&query.unwrap_or_default()).map_err(|_| {
        Refusal::new(StatusCode::BAD_REQUEST, "bad_query", "`history` is `true` or `false`")
    })?;
    site.listing(&current, wanted).await.map(Json)
}

pub(super) async fn decide(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Refusal> {
    let approver = approver(&site, &current, &headers).await?;
    let answer =
        serde_json::from_slice(&guard::read_body(body, MAX_FORM_BYTES).await?).map_err(|_| {
            let message = "send `id`, `verdict` (`confirm` or `deny`) and `reason` as JSON";
            Refusal::new(StatusCode::BAD_REQUEST, "bad_answer", message)
        })?;
    rule(&site, &current, &approver, answer, "through the API")
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

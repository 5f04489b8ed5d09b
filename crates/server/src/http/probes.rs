//! What a balancer and a monitor ask.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde_json::json;

use super::Site;
use super::refusal::Refusal;
use crate::live::Current;
use crate::team::MONITOR;

/// A store that is down or a file that is broken is so for every replica, and reads still run. So
/// they are shown here, and do not take this one out of service.
pub(super) async fn ready(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let current = site.live.last();
    let (files, runtime) = (current.fault.is_none(), current.menu.runtime().clone());
    let store = tokio::task::spawn_blocking(move || runtime.state().check().is_ok()).await;
    let store = matches!(store, Ok(true));
    let status = if files && store { "ready" } else { "reads_only" };
    Json(json!({"status": status, "files": files, "store": store}))
}

/// Logs at the start what would otherwise show only when a caller needs it.
pub(super) async fn try_dependencies(site: Arc<Site>) {
    let current = site.live.last();
    let runtime = current.menu.runtime().clone();
    tokio::task::spawn_blocking(move || {
        if let Err(cause) = runtime.state().check() {
            tracing::warn!(%cause, "the store cannot be used, so only reads run");
        }
    });
    if let Some(oauth) = current.team.oauth.as_ref().filter(|it| it.jwks_url.is_none())
        && let Err(cause) = site.issuer.of(oauth).endpoint("jwks_uri").await
    {
        tracing::warn!(cause, "the identity provider cannot be used, so no token is taken");
    }
}

pub(super) async fn metrics(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    if !site.is_open {
        site.identify(&current.team, &headers).await?.require(MONITOR)?;
    }
    let metrics = &site.telemetry.metrics;
    metrics.is_broken.set(current.fault.is_some().into());
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, kind)], metrics.text()))
}

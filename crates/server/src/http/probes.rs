//! What a balancer and a monitor ask.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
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
    let (status, word) = match (site.stopping.is_cancelled(), files && matches!(store, Ok(true))) {
        (true, _) => (StatusCode::SERVICE_UNAVAILABLE, "stopping"),
        (false, true) => (StatusCode::OK, "ready"),
        (false, false) => (StatusCode::OK, "reads_only"),
    };
    (status, Json(json!({"status": word, "files": files, "store": matches!(store, Ok(true))})))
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

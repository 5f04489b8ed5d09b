//! Why a request was turned away.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::Site;

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    code: &'static str,
    /// It never quotes a credential.
    pub(super) message: String,
    challenge: Option<HeaderValue>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), challenge: None }
    }

    pub(super) fn forbidden(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, message)
    }

    pub(super) fn unavailable(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, message)
    }

    pub(super) fn challenging(self, challenge: &str) -> Self {
        Self { challenge: challenge.parse().ok(), ..self }
    }

    /// Marks `response` as this refusal, for the log and the metrics.
    pub(super) fn shown_as(self, response: impl IntoResponse) -> Response {
        let mut response = (self.status, response).into_response();
        response.extensions_mut().insert(self);
        response
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = Json(json!({"error": self.code, "error_description": self.message}));
        let challenge = self.challenge.clone().map(|it| [(header::WWW_AUTHENTICATE, it)]);
        self.shown_as((challenge, body))
    }
}

pub(super) async fn observe(State(site): State<Arc<Site>>, response: Response) -> Response {
    if let Some(Refusal { status, code, message, .. }) = response.extensions().get() {
        site.telemetry.metrics.count_refusal(code);
        tracing::info!(status = status.as_u16(), reason = code, detail = message, "refused");
    }
    response
}

//! Where an approver decides the calls that wait: a page, and the same as JSON for the command line.

mod api;
mod page;
mod session;
mod sign_in;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};
use toolkiln_base::text;
use toolkiln_runtime::{Decided, QueuedCall, Ruling, State, StateError, Verdict};

pub(crate) use self::api::API_PATH;
use super::identity::Identity;
use super::refusal::Refusal;
use super::{Site, realm};
use crate::live::Current;

const PAGE_PATH: &str = "/approvals";
const HISTORY_PATH: &str = "/approvals/history";
const MAX_FORM_BYTES: usize = 16 << 10;
const MAX_REASON_BYTES: usize = 1000;
const REVOKED: &str = "This tool is no longer offered, so the call can only be denied.";
const POLICY: &str = "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route(PAGE_PATH, get(page::waiting).post(sign_in::with_key))
        .route(HISTORY_PATH, get(page::history))
        .route("/approvals/decide", post(page::decide))
        .route("/approvals/style.css", get(([(header::CONTENT_TYPE, "text/css")], view::STYLE)))
        .route("/approvals/sign-in", get(sign_in::to_provider))
        .route(sign_in::CALLBACK_PATH, get(sign_in::from_provider))
        .route("/approvals/sign-out", post(sign_in::out))
        .route(API_PATH, get(api::list).post(api::decide))
        .layer(map_response(confine))
}

async fn confine(mut response: Response) -> Response {
    let rules: [(HeaderName, _); 5] = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        // With `no-referrer`, browsers would send forms with the origin `null`.
        (header::REFERRER_POLICY, "same-origin"),
    ];
    response
        .headers_mut()
        .extend(rules.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Listing {
    /// Oldest first.
    pub(crate) pending: Vec<QueuedCall>,
    /// Newest first.
    pub(crate) history: Vec<Decided>,
}

impl Listing {
    pub(crate) fn of(state: &State, Wanted { history }: Wanted) -> Result<Self, StateError> {
        let history = if history { state.history()? } else { Vec::new() };
        Ok(Self { pending: state.waiting()?, history })
    }
}

/// What a listing has beside the waiting calls. It is also the API's query.
#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub(crate) struct Wanted {
    pub(crate) history: bool,
}

impl Default for Wanted {
    fn default() -> Self {
        Self { history: true }
    }
}

impl Wanted {
    pub(crate) const PENDING: Self = Self { history: false };
}

/// Whether the call's tool was taken away while it waited. One that is not known here may be
/// another server's, on the same store.
fn is_revoked(current: &Current, call: &QueuedCall) -> bool {
    let surface = current.menu.runtime_of(call.tool.as_str()).surface();
    // While a file is broken, every change is withheld.
    current.fault.is_none()
        && surface.service.title == call.service
        && surface.withheld.iter().any(|tool| tool.name == call.tool)
}

/// What an approver says of one call.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(crate) id: String,
    pub(crate) verdict: Verdict,
    #[serde(default)]
    pub(crate) reason: String,
}

async fn with_state<T: Send + 'static>(
    current: &Current,
    work: impl FnOnce(&State) -> Result<T, StateError> + Send + 'static,
) -> Result<T, Refusal> {
    let runtime = current.menu.runtime().clone();
    let done =
        tokio::task::spawn_blocking(move || work(runtime.state()).map_err(|it| it.to_string()));
    done.await.unwrap_or_else(|error| Err(error.to_string())).map_err(|cause| {
        tracing::warn!(cause, "the store cannot be used");
        Refusal::unavailable("store_unusable", "the store cannot be used; try again soon")
    })
}

fn parse_form<T: serde::de::DeserializeOwned>(form: &[u8]) -> Result<T, Refusal> {
    serde_urlencoded::from_bytes(form)
        .map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "bad_form", "the form is incomplete"))
}

impl Site {
    fn decides(&self, current: &Current, call: &QueuedCall) -> bool {
        call.approvers == Some(realm(&current.team, self.bound, self.has_replicas))
    }

    async fn listing(&self, current: &Current, wanted: Wanted) -> Result<Listing, Refusal> {
        let mut listing = with_state(current, move |state| Listing::of(state, wanted)).await?;
        listing.pending.retain(|call| self.decides(current, call));
        listing.history.retain(|decided| self.decides(current, &decided.call));
        Ok(listing)
    }

    fn require_sign_in(&self) -> Result<(), Refusal> {
        let message = "this server does not know who is calling, so it has no approvers: use `confirm` in a terminal, or start it with `team.api_keys` or `team.oauth`";
        if self.is_open {
            Err(Refusal::new(StatusCode::NOT_FOUND, "no_approvers", message))
        } else {
            Ok(())
        }
    }
}

/// `approver` has that role. A denial needs a reason, and a confirmation a second person.
async fn rule(
    site: &Site,
    current: &Current,
    approver: &Identity,
    answer: Answer,
    through: &str,
) -> Result<(), Refusal> {
    let Answer { id, verdict, reason } = answer;
    let reason = text::squeeze(&text::visible(&reason)).into_owned();
    if reason.len() > MAX_REASON_BYTES || verdict == Verdict::Deny && reason.is_empty() {
        let message =
            format!("a denial needs a reason, and a reason has at most {MAX_REASON_BYTES} bytes");
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "bad_reason", message));
    }
    if verdict == Verdict::Confirm && current.fault.is_some() {
        // The change that could not be read may have taken this approver's role away.
        let message = "nothing is approved while the server's overlay or config cannot be read";
        return Err(Refusal::unavailable("files_broken", message));
    }
    let gone = || {
        let message = "this call no longer waits: it was decided, has run, or has expired";
        Refusal::new(StatusCode::CONFLICT, "not_waiting", message)
    };
    let wanted = id.clone();
    let call = with_state(current, move |state| state.find(&wanted)).await?;
    let call = call.filter(|call| site.decides(current, call)).ok_or_else(gone)?;
    if verdict == Verdict::Confirm && approver.answers_for(&call.caller, &current.team) {
        return Err(Refusal::forbidden(
            "own_call",
            "this call is your own, so another approver must approve it",
        ));
    }
    if verdict == Verdict::Confirm && is_revoked(current, &call) {
        return Err(Refusal::new(StatusCode::CONFLICT, "revoked", REVOKED));
    }
    let by = format!("{} {through}", approver.name);
    let ruling = Ruling { verdict, by, reason: Some(reason).filter(|reason| !reason.is_empty()) };
    if !with_state(current, move |state| state.decide(&id, ruling)).await? {
        return Err(gone());
    }
    let verdict = verdict.given();
    tracing::info!(id = call.id, tool = call.tool.as_str(), by = approver.name, verdict, "decided");
    Ok(())
}

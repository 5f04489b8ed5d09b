//! The `/mcp` endpoint, in both protocol eras.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use http_body_util::Full;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{
    SessionId, SessionManager, StreamableHttpServerConfig, StreamableHttpService,
};
use toolkiln_mcp::{Guest, Handler};
use toolkiln_runtime::{Caller, Keyed};

use super::identity::{Basis, bearer};
use super::refusal::Refusal;
use super::{Site, guard};
use crate::Team;
use crate::live::Current;
use crate::team::sole_caller;

const SESSION_HEADER: &str = "mcp-session-id";
const SESSION_IDLE: Duration = Duration::from_secs(3600);
/// A finished reply is held in memory for this long. A client that lost it is back in 3 seconds.
const RESUMABLE_FOR: Duration = Duration::from_secs(5);
/// For one caller. Past it the oldest session ends, and its client opens another.
const MAX_SESSIONS: usize = 256;

/// Each caller's legacy sessions, kept apart so that an id means nothing to another caller.
#[derive(Default)]
pub(super) struct Sessions(Keyed<Owned>);

struct Owned {
    manager: Arc<LocalSessionManager>,
    /// Oldest first.
    ids: tokio::sync::Mutex<VecDeque<SessionId>>,
}

impl Sessions {
    fn of(&self, caller: &str) -> Arc<Owned> {
        self.0.get(caller, Owned::new, Owned::is_unused)
    }
}

impl Owned {
    fn new() -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(SESSION_IDLE);
        manager.session_config.completed_cache_ttl = RESUMABLE_FOR;
        Self { manager: Arc::new(manager), ids: Default::default() }
    }

    fn is_unused(&self) -> bool {
        self.manager.sessions.try_read().is_ok_and(|sessions| sessions.is_empty())
    }

    async fn add(&self, id: SessionId) {
        let mut ids = self.ids.lock().await;
        let open = self.manager.sessions.read().await;
        ids.retain(|id| open.contains_key(id));
        drop(open);
        ids.push_back(id);
        let excess = ids.len().saturating_sub(MAX_SESSIONS);
        for oldest in ids.drain(..excess) {
            let _ = self.manager.close_session(&oldest).await;
        }
    }
}

pub(super) async fn handle(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let (guest, limit) = (site.guest(&current, &head.headers).await?, current.team.body_limit());
    let body = guard::read_body(body, limit).await?;
    if site.stopping.is_cancelled() {
        return Err(Refusal::unavailable("stopping", "this server is stopping, and did nothing"));
    }
    // The guard has checked Host and Origin, for every route alike.
    let config =
        StreamableHttpServerConfig::default().disable_allowed_hosts().disable_allowed_origins();
    let mut config = config.with_json_response(true).with_max_request_body_bytes(limit);
    if head.method == Method::GET {
        // Such a stream has no end of its own.
        config = config.with_cancellation_token(site.stopping.clone());
    }
    let (owned, had_session) =
        (site.sessions.of(&guest.caller.name), head.headers.contains_key(SESSION_HEADER));
    head.extensions.clear();
    head.extensions.insert(guest.clone());
    let service = StreamableHttpService::new(
        move || Ok(Handler::of(guest.clone())),
        owned.manager.clone(),
        config,
    );
    let is_goodbye = head.method == Method::DELETE;
    let mut response = service.handle(Request::from_parts(head, Full::new(body))).await;
    if is_goodbye && response.status() == StatusCode::ACCEPTED {
        // The Python client takes only this and 200 for a success.
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    let opened = response.headers().get(SESSION_HEADER).filter(|_| !had_session);
    if let Some(id) = opened.and_then(|id| id.to_str().ok()) {
        owned.add(id.into()).await;
    }
    Ok(response.map(Body::new))
}

impl Site {
    async fn guest(&self, current: &Current, sent: &HeaderMap) -> Result<Guest, Refusal> {
        let mut headers = sent.clone();
        // What opens this server is no credential for an API, in whichever header it is repeated.
        let opens = |value: &HeaderValue| {
            bearer(sent)
                .filter(|it| !it.is_empty())
                .zip(value.to_str().ok())
                .is_some_and(|(secret, value)| value.contains(secret))
        };
        let withheld =
            sent.iter().filter(|(_, value)| !self.is_open && opens(value)).map(|(name, _)| name);
        withheld
            .chain([&header::AUTHORIZATION, &header::COOKIE])
            .for_each(|name| _ = headers.remove(name));
        if self.is_open {
            let caller = Caller { headers, ..current.menu.runtime().caller().clone() };
            return Ok(self.live.guest(caller, sole_caller));
        }
        let identity = self.identify(&current.team, sent).await?;
        if current.team.calling_roles(&identity.roles).is_empty() {
            return Err(self.no_tools(&current.team, &identity.name));
        }
        let token = bearer(sent).filter(|_| matches!(identity.basis, Basis::Token(_)));
        let caller =
            Caller { name: identity.name.clone(), token: token.map(str::to_owned), headers };
        let roles =
            move |team: &Team| identity.renewed(team).map(|it| it.roles).unwrap_or_default();
        Ok(self.live.guest(caller, roles))
    }

    fn no_tools(&self, team: &Team, name: &str) -> Refusal {
        let code = "insufficient_scope";
        Refusal::forbidden(code, format!("{name} has no role that gives tools"))
            .challenging(&self.challenge(team, Some(code)))
    }
}

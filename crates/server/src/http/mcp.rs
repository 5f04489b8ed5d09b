//! The `/mcp` endpoint, in both protocol eras.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use http_body_util::Full;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use toolkiln_mcp::{Guest, Handler, read_message};
use toolkiln_runtime::Caller;

use super::identity::{Basis, bearer};
use super::refusal::Refusal;
use super::{Site, guard};
use crate::Team;
use crate::live::Current;
use crate::team::sole_caller;

pub(super) async fn handle(
    State(site): State<Arc<Site>>,
    Extension(current): Extension<Arc<Current>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let has_looked = head.extensions.get::<guard::ArrivedWhole>().is_some();
    let guest = site.guest(&current, &head.headers, has_looked).await?;
    let limit = current.team.body_limit();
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
    let (sessions, method) = (site.sessions.of(&guest.caller.name), head.method.clone());
    head.extensions.clear();
    head.extensions.insert(guest.clone());
    let service =
        StreamableHttpService::new(move || Ok(Handler::of(guest.clone())), sessions, config);
    let mut response = service.handle(Request::from_parts(head, Full::new(body.clone()))).await;
    match (method, response.status()) {
        // The Python client takes only this and 200 for a success.
        (Method::DELETE, StatusCode::ACCEPTED) => *response.status_mut() = StatusCode::NO_CONTENT,
        // Garbage is named as on standard input.
        (Method::POST, status @ StatusCode::BAD_REQUEST) => {
            if let Err(garbled) = read_message(&body) {
                return Ok((status, Json(garbled.reply())).into_response());
            }
        }
        _ => {}
    }
    Ok(response.map(Body::new))
}

impl Site {
    async fn guest(
        &self,
        current: &Current,
        sent: &HeaderMap,
        has_looked: bool,
    ) -> Result<Guest, Refusal> {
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
            return Ok(self.live.guest(caller, sole_caller, has_looked));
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
        Ok(self.live.guest(caller, roles, has_looked))
    }

    fn no_tools(&self, team: &Team, name: &str) -> Refusal {
        let code = "insufficient_scope";
        Refusal::forbidden(code, format!("{name} has no role that gives tools"))
            .challenging(&self.challenge(team, Some(code)))
    }
}

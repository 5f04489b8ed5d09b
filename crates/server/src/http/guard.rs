//! Keeps other sites' pages out, and bounds what a request may send.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use toolkiln_base::text;

use super::Site;
use super::refusal::Refusal;
use crate::Team;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// A body of up to this size is read before its sender is known.
const SMALL_BODY_BYTES: usize = 16 << 10;

/// Marks a request that had all arrived when the server's files were looked at for it.
#[derive(Clone, Copy)]
pub(super) struct ArrivedWhole;

pub(super) async fn own_origin_only(
    State(site): State<Arc<Site>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let current = site.live.current().await;
    if foreign_origin(&site, &current.team, request.headers())?.is_some() {
        return Err(Refusal::forbidden("bad_origin", "another site's page cannot do this"));
    }
    request.extensions_mut().insert(current);
    Ok(next.run(request).await)
}

/// Also lets in the pages that `team.origins` lists.
pub(super) async fn shared_with_pages(
    State(site): State<Arc<Site>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if request.body().size_hint().exact().is_some_and(|it| it <= SMALL_BODY_BYTES as u64) {
        let body = read_body(std::mem::take(request.body_mut()), SMALL_BODY_BYTES).await?;
        *request.body_mut() = body.into();
        request.extensions_mut().insert(ArrivedWhole);
    }
    let current = site.live.current().await;
    let page = foreign_origin(&site, &current.team, request.headers())?;
    if page.as_ref().is_some_and(|page| current.team.origins.iter().all(|it| page != it.as_str())) {
        return Err(Refusal::forbidden(
            "bad_origin",
            "this page's origin is not in `team.origins`",
        ));
    }
    request.extensions_mut().insert(current);
    let Some(page) = page else { return Ok(next.run(request).await) };
    let mut response = if request.method() == Method::OPTIONS {
        let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        let headers = asked.map(|asked| [(header::ACCESS_CONTROL_ALLOW_HEADERS, asked)]);
        let methods = [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE")];
        (StatusCode::NO_CONTENT, headers, methods).into_response()
    } else {
        next.run(request).await
    };
    response.headers_mut().extend([
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, page),
        (
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("mcp-session-id, www-authenticate"),
        ),
        (header::VARY, HeaderValue::from_static("origin")),
    ]);
    Ok(response)
}

/// The origin of the page that sent the request, unless there is none or it is this server's own.
fn foreign_origin(
    site: &Site,
    team: &Team,
    headers: &HeaderMap,
) -> Result<Option<HeaderValue>, Refusal> {
    let once = |name| headers.get_all(name).iter().nth(1).is_none();
    if ![header::HOST, header::ORIGIN, header::AUTHORIZATION].into_iter().all(once) {
        let message = "Host, Origin and Authorization may each be sent once";
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "repeated_header", message));
    }
    let authority =
        headers.get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok());
    let shown = authority.as_ref().map_or("", |it| text::prefix(it.host(), 100));
    let authority =
        authority.as_ref().filter(|it| is_ours(site, team, it.host())).ok_or_else(|| {
            Refusal::forbidden(
                "bad_host",
                format!("the host `{shown}` is in neither `team.url` nor `team.hosts`"),
            )
        })?;
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, rest)| *authority == *rest)
            || team.url.as_ref().is_some_and(|url| url.as_str() == origin)
    };
    Ok(headers.get(header::ORIGIN).filter(|origin| !origin.to_str().is_ok_and(is_own)).cloned())
}

/// Rebinding needs a name. An open server takes only loopback addresses, since any other means a proxy.
fn is_ours(site: &Site, team: &Team, host: &str) -> bool {
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return !site.is_open || address.is_loopback();
    }
    let named = team.url.iter().map(|url| url.host()).chain(team.hosts.iter().map(String::as_str));
    named.filter(|_| !site.is_open).chain(["localhost"]).any(|name| name.eq_ignore_ascii_case(host))
}

pub(super) async fn read_body(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    let too_large = || {
        let message = format!("the body is larger than the limit of {limit} bytes");
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let cut = |status| Refusal::new(status, "body_cut", "the body did not arrive whole");
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(cut(StatusCode::BAD_REQUEST)),
        Err(_) => Err(cut(StatusCode::REQUEST_TIMEOUT)),
    }
}

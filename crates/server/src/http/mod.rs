//! Serves many callers over Streamable HTTP.

mod accept;
mod approvals;
mod guard;
mod identity;
mod issuer;
mod mcp;
mod probes;
mod refusal;
mod sessions;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::str::FromStr;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{any, get};
use axum::{Router, middleware};
use tokio_util::sync::CancellationToken;
use toolkiln_base::Diagnostic;
use toolkiln_runtime::Settings;

pub(crate) use self::approvals::{API_PATH, Answer, Listing, Wanted};
use crate::live::Live;
use crate::observe::{self, Telemetry};
use crate::{Exit, Outcome, Server, Team, chosen_store, process, serve};

const ELSEWHERE: (StatusCode, &str) = (StatusCode::NOT_FOUND, "MCP is served at /mcp\n");

/// Where to listen. A port alone is on loopback.
#[derive(Clone, Copy, Debug)]
pub struct Address(SocketAddr);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = match text.trim_start_matches(':').parse::<u16>() {
            Ok(port) => Some(([127, 0, 0, 1], port).into()),
            Err(_) => {
                text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6))
            }
        };
        found.map(Self).ok_or("write a port, or an address with one, such as 127.0.0.1:8080")
    }
}

/// What every request's handler shares.
struct Site {
    live: Arc<Live>,
    telemetry: Arc<Telemetry>,
    bound: SocketAddr,
    /// Nobody is asked who they are. It is settled at the start, so that no edit can open a server.
    is_open: bool,
    has_replicas: bool,
    issuer: issuer::Known,
    sessions: sessions::Sessions,
    /// Ends when the server begins to stop.
    stopping: CancellationToken,
}

/// Where people reach the server, with no `/` at the end.
fn site_url(team: &Team, bound: SocketAddr) -> String {
    team.url.as_ref().map_or_else(|| format!("http://{bound}"), |url| url.as_str().to_owned())
}

/// What a server has in common with its replicas, and with no other server that uses its store.
fn realm(team: &Team, bound: SocketAddr, has_replicas: bool) -> String {
    if has_replicas && team.url.is_none() { "replicas".to_owned() } else { site_url(team, bound) }
}

pub(crate) fn serve(server: Server, Address(address): Address) -> Outcome {
    let Server { loaded, reload, tools, .. } = server;
    let is_open = !loaded.team.authenticates();
    refuse_exposure(&loaded.team, address)?;
    let listener = TcpListener::bind(address);
    let unusable =
        |error| Diagnostic::error("serve::listen", format!("cannot listen on {address}: {error}"));
    let listener = listener.map_err(unusable)?;
    let bound = listener.local_addr().map_err(unusable)?;
    let telemetry = Arc::new(Telemetry::new(&loaded.team, &site_url(&loaded.team, bound))?);
    let store = loaded.mounts.first().and_then(|first| first.settings.store.clone());
    let (observer, has_replicas) = (telemetry.clone(), chosen_store(store)?.is_some());
    let adjust = move |settings: &mut Settings, team: &Team| {
        settings.observer = Some(observer.clone());
        if !is_open {
            settings.approvers = Some(realm(team, bound, has_replicas));
            settings.confirm_advice = format!(
                "An approver other than the caller must decide at {}/approvals#call-{{id}}; tell the user, and wait.",
                site_url(team, bound)
            );
        }
    };
    let live = Live::new(loaded, reload, tools, Box::new(adjust))?;
    observe::start_logs();
    serve::announce(&live.last().menu);
    let (issuer, sessions, stopping) = Default::default();
    let site = Arc::new(Site {
        live,
        telemetry,
        bound,
        is_open,
        has_replicas,
        issuer,
        sessions,
        stopping,
    });
    let served = process::block_on_every_core(accept::run(listener, routes(&site), site.clone()))?;
    site.telemetry.flush();
    served.map(|()| Exit::Done).map_err(unusable)
}

/// A proxy in front of a loopback port exposes it too, and naming its host is the sign of one.
fn refuse_exposure(team: &Team, address: SocketAddr) -> Result<(), Diagnostic> {
    let is_named =
        team.url.as_ref().is_some_and(|url| !url.is_loopback()) || !team.hosts.is_empty();
    if team.authenticates() || address.ip().to_canonical().is_loopback() && !is_named {
        return Ok(());
    }
    let message = "a server that is reached from beyond loopback must know who is calling";
    Err(Diagnostic::error("serve::exposed", message).help(
        "add `team.api_keys` (`toolkiln key NAME --role agent` makes one) or `team.oauth` to the config",
    ))
}

fn routes(site: &Arc<Site>) -> Router {
    let metadata = get(identity::resource_metadata);
    let for_clients = Router::new()
        .route("/mcp", any(mcp::handle))
        .route(identity::METADATA_PATH, metadata.clone())
        .route("/.well-known/oauth-protected-resource", metadata)
        .layer(middleware::from_fn_with_state(site.clone(), guard::shared_with_pages));
    let for_operators = approvals::routes()
        .route("/metrics", get(probes::metrics))
        .layer(middleware::from_fn_with_state(site.clone(), guard::own_origin_only));
    // A balancer probes under any host name, and these answers give nothing away.
    let probes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(probes::ready));
    for_clients
        .merge(for_operators)
        .merge(probes)
        .route("/", get(Redirect::to("/approvals")).fallback(ELSEWHERE))
        .fallback(ELSEWHERE)
        .layer(middleware::map_response_with_state(site.clone(), refusal::observe))
        .with_state(site.clone())
}

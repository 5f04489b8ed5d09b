//! `login` and `logout`, for an API whose OAuth provider wants a person.

use std::process::Stdio;
use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use clap::Args;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use toolkiln_base::{Diagnostic, text};
use toolkiln_mcp::Mounted;
use toolkiln_runtime::{Login, Logout, OauthError};

use crate::{Exit, Outcome, block_on, interrupted, terminal};

const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Args)]
pub struct In {
    /// Show a code to enter on any device, for a machine with no browser
    #[arg(long)]
    device: bool,
    /// Print the URL, and open no browser
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    which: Out,
}

#[derive(Args)]
pub struct Out {
    /// Only this security scheme, where the config has several logins
    #[arg(long, value_name = "NAME")]
    scheme: Option<String>,
    /// Only the API with this prefix, where several are mounted
    #[arg(long, value_name = "PREFIX")]
    mount: Option<String>,
}

impl In {
    pub fn run(&self, apis: &[Mounted]) -> Outcome {
        self.which.each(apis, Login::needs_person, async |api, login| {
            let scopes = login.scopes().await?.join(" ");
            let scopes = if scopes.is_empty() { "none by name" } else { &scopes };
            let title = &api.runtime.surface().service.title;
            terminal::say(&text::one_line(&format!("Logging in to {title}. Scopes: {scopes}")));
            let renews = match self.device {
                true => on_device(login).await?,
                false => in_browser(login, !self.no_browser).await?,
            };
            terminal::say(&format!("Logged in. The tokens are in {}.", login.path()?.display()));
            if !renews {
                terminal::say(
                    "warning: the provider gave no refresh token, so the login ends with this token; it may want a scope such as `extra_scopes: [offline_access]`",
                );
            }
            Ok(())
        })
    }
}

impl Out {
    pub fn run(&self, apis: &[Mounted]) -> Outcome {
        self.each(
            apis,
            |_| true,
            async |api, login| {
                let said = match login.logout().await? {
                    Logout::NotLoggedIn => "Nobody was logged in.".to_owned(),
                    Logout::Revoked => "Logged out, and the provider revoked the login.".to_owned(),
                    Logout::Forgotten(why) => {
                        format!("Logged out here.\nwarning: the login was not revoked: {why}")
                    }
                };
                let mount = api.prefix.as_ref().map(|prefix| format!("{}: ", prefix.as_str()));
                terminal::say(&(mount.unwrap_or_default() + &said));
                Ok(())
            },
        )
    }

    fn check_mount(&self, apis: &[Mounted]) -> Result<(), Diagnostic> {
        let known: Vec<_> = apis.iter().flat_map(|api| &api.prefix).map(|it| it.as_str()).collect();
        let Some(name) = self.mount.as_deref().filter(|name| !known.contains(name)) else {
            return Ok(());
        };
        let help = match known.is_empty() {
            true => "this server has one API, so leave --mount out".to_owned(),
            false => format!("the mounts are `{}`", known.join("`, `")),
        };
        Err(Diagnostic::error("usage::login", format!("there is no mount `{name}`")).help(help))
    }

    fn each(
        &self,
        apis: &[Mounted],
        applies: fn(&Login) -> bool,
        act: impl AsyncFn(&Mounted, &Login) -> Result<(), OauthError>,
    ) -> Outcome {
        let is_meant = |wanted: &Option<String>, name: Option<&str>| {
            wanted.is_none() || wanted.as_deref() == name
        };
        self.check_mount(apis)?;
        let mut logins = Vec::new();
        for api in apis {
            let prefix = api.prefix.as_ref().map(|prefix| prefix.as_str());
            let own = api.runtime.logins().into_iter().filter(|it| {
                applies(it) && is_meant(&self.mount, prefix) && is_meant(&self.scheme, it.scheme())
            });
            logins.extend(own.map(|login| (api, login)));
        }
        if logins.is_empty() {
            let mut message = "no login is configured".to_owned();
            message.extend(self.scheme.as_ref().map(|name| format!(" for the scheme `{name}`")));
            message.extend(self.mount.as_ref().map(|name| format!(" in the mount `{name}`")));
            return Err(Diagnostic::error("usage::login", message).help(
                "give --config a file with `auth: {type: oauth2, grant: login, issuer: URL, client_id: ID}`",
            ));
        }
        let all = async {
            for (api, login) in &logins {
                act(api, login).await?;
            }
            Ok::<_, OauthError>(())
        };
        let ended = block_on(async {
            tokio::select! {
                ended = all => ended.map_err(|error| error.to_string()),
                () = interrupted() => Err("it was interrupted".to_owned()),
            }
        });
        Ok(ended?.map_or_else(
            |why| {
                terminal::report(&Diagnostic::error("login::failed", why));
                Exit::Failed
            },
            |()| Exit::Done,
        ))
    }
}

async fn on_device(login: &Login) -> Result<bool, OauthError> {
    let begun = login.begin_on_device().await?;
    let (url, code) = (text::one_line(begun.url()), text::one_line(begun.code()));
    terminal::say(&format!("\nOpen {url} and enter the code {code}\n"));
    login.finish_on_device(begun).await
}

/// A query that came to the redirect, and the way to answer the browser.
type Visit = (String, oneshot::Sender<Page>);
type Page = (StatusCode, &'static str);

const STRAY: Page = (StatusCode::BAD_REQUEST, "This is not the login that is waited for.\n");
const DONE: Page = (StatusCode::OK, "You are logged in, and can close this page.\n");
const FAILED: Page = (StatusCode::BAD_REQUEST, "The login failed. The terminal says why.\n");

async fn in_browser(login: &Login, opens: bool) -> Result<bool, OauthError> {
    let address = login.redirect().address();
    let unbound = |error| OauthError::Setup(format!("cannot listen on {address}: {error}"));
    let listener = TcpListener::bind(address).await.map_err(unbound)?;
    let begun = login.begin_in_browser(listener.local_addr().map_err(unbound)?.port()).await?;
    let (sender, mut visits) = mpsc::channel::<Visit>(8);
    let routes = axum::Router::new().fallback(visit).with_state(sender);
    let open = GracefulShutdown::new();
    let accepting = async {
        while let Ok((stream, _)) = listener.accept().await {
            let service = TowerToHyperService::new(routes.clone());
            let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
            tokio::spawn(open.watch(connection));
        }
    };

    terminal::say(&format!("\nSign in at {}\n", begun.url));
    if opens {
        show(&begun.url);
    }
    let answer = async {
        while let Some((query, page)) = visits.recv().await {
            if begun.is_answered_by(&query) {
                return Some((query, page));
            }
            let _ = page.send(STRAY);
        }
        None
    };
    let answer = tokio::select! {
        answer = answer => answer,
        _ = tokio::time::timeout(PATIENCE, accepting) => None,
    };
    let Some((query, page)) = answer else {
        let late = "no browser came back; from another machine, use --device";
        return Err(OauthError::Setup(late.to_owned()));
    };
    let renews = login.finish_in_browser(begun, &query).await;
    let _ = page.send(if renews.is_ok() { DONE } else { FAILED });
    drop(visits);
    // Long enough for the page to leave, though a browser may hold a spare connection open.
    let _ = tokio::time::timeout(Duration::from_secs(1), open.shutdown()).await;
    renews
}

async fn visit(State(visits): State<mpsc::Sender<Visit>>, RawQuery(query): RawQuery) -> Page {
    let (sender, page) = oneshot::channel();
    let _ = visits.send((query.unwrap_or_default(), sender)).await;
    page.await.unwrap_or(STRAY)
}

/// No shell sees the URL. If no browser starts, the person has it on the screen.
fn show(url: &str) {
    let usual: &[&str] = match std::env::consts::OS {
        "macos" => &["open"],
        "windows" => &["rundll32", "url.dll,FileProtocolHandler"],
        _ => &["xdg-open"],
    };
    if let ([program, words @ ..], true) = (usual, terminal::has_person()) {
        let mut command = std::process::Command::new(program);
        command.args(words).arg(url);
        let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}

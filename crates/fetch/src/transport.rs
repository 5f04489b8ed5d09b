//! One GET, along a route that was checked.

use std::net::SocketAddr;
use std::time::Duration;

use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, HOST, LOCATION};
use http::{HeaderMap, HeaderValue, StatusCode};
use reqwest::{Client, Proxy};
use toolkiln_base::packing::{self, Packing};
use toolkiln_base::{cause, reply};
use url::{Position, Url};

use crate::guard::Route;

/// How long a server may say nothing, so that one dead host does not use up the time of the others.
pub(crate) const MAX_SILENCE: Duration = Duration::from_secs(30);

pub(crate) enum Answer {
    /// Decompressed.
    Body(Vec<u8>),
    Redirect(String),
    Status(StatusCode),
    TooLarge,
    OutOfTime,
}

pub(crate) struct Get<'a> {
    pub(crate) url: &'a Url,
    pub(crate) route: &'a Route,
    pub(crate) headers: HeaderMap,
    pub(crate) max_bytes: u64,
    pub(crate) time: Duration,
}

impl Get<'_> {
    /// Blocks. The work has its own thread, since the caller's may belong to another executor.
    pub(crate) fn send(self) -> Result<Answer, String> {
        let work = move || {
            let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let executor = executor.map_err(|error| error.to_string())?;
            let answer =
                executor.block_on(async { tokio::time::timeout(self.time, self.exchange()).await });
            executor.shutdown_background();
            answer.unwrap_or(Ok(Answer::OutOfTime))
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, work);
            let ended = thread.map_err(|error| error.to_string())?.join();
            ended.unwrap_or_else(|_| Err("the request failed".to_owned()))
        })
    }

    async fn exchange(&self) -> Result<Answer, String> {
        let failed = |error: reqwest::Error| cause::of_request(&error);
        let mut url = self.url.clone();
        let address = self.route.addresses.first().filter(|_| self.route.by_address);
        let is_readdressed = address.is_some_and(|address| url.set_ip_host(*address).is_ok());
        let mut request = self.client().map_err(failed)?.get(url).headers(self.headers.clone());
        if is_readdressed {
            request = request.header(HOST, &self.url[Position::BeforeHost..Position::AfterPort]);
        }
        let response = request.send().await.map_err(failed)?;
        let status = response.status();
        if let Some(location) = response.headers().get(LOCATION).filter(|_| status.is_redirection())
        {
            return Ok(Answer::Redirect(String::from_utf8_lossy(location.as_bytes()).into_owned()));
        }
        if !matches!(status, StatusCode::OK | StatusCode::NON_AUTHORITATIVE_INFORMATION) {
            return Ok(Answer::Status(status));
        }
        let packing = Packing::of(response.headers().get_all(CONTENT_ENCODING));
        let body = reply::read_capped(reqwest::Body::from(response), self.max_bytes).await;
        let body = match (body.map_err(failed)?, packing) {
            (Some(packed), Some(packing)) => {
                packing.undo(&packed, self.max_bytes).map_err(|error| error.to_string())?
            }
            (body, _) => body,
        };
        Ok(body.map_or(Answer::TooLarge, Answer::Body))
    }

    fn client(&self) -> reqwest::Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("toolkiln/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_gzip()
            .no_deflate()
            .default_headers(HeaderMap::from_iter([(
                ACCEPT_ENCODING,
                HeaderValue::from_static(packing::ACCEPTED),
            )]))
            .connect_timeout(MAX_SILENCE)
            .read_timeout(MAX_SILENCE)
            .no_proxy();
        if let Some(name) = self.url.domain().filter(|_| !self.route.addresses.is_empty()) {
            let checked = self.route.addresses.iter().map(|address| SocketAddr::new(*address, 0));
            builder = builder.resolve_to_addrs(name, &checked.collect::<Vec<_>>());
        }
        match &self.route.proxy {
            Some(chosen) => {
                let mut proxy = Proxy::all(chosen.uri().to_string())?;
                if let Some(header) = chosen.basic_auth() {
                    proxy = proxy.custom_http_auth(header.clone());
                } else if let Some((user, password)) = chosen.raw_auth() {
                    proxy = proxy.basic_auth(user, password);
                }
                builder.proxy(proxy)
            }
            // Plain HTTP must work on a system that has no certificates.
            None if self.url.scheme() == "http" => builder.tls_certs_only([]),
            None => builder,
        }
        .build()
    }
}

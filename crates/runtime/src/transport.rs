//! One request and its response, over the network.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, HeaderName, HeaderValue, Method};

use toolkiln_base::packing::{self, Packing};
use toolkiln_base::{cause, reply};
use url::Url;

use crate::Tls;
use crate::http::Request;

/// An API's answer, decompressed.
#[derive(Debug, Default)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        reply::retry_after(self.header("retry-after")?)
    }
}

pub(crate) enum Failure {
    /// The API cannot have seen the request.
    NotSent(String),
    /// The connection failed once the request may have been sent.
    Broken(String),
    TimedOut,
    /// The status arrived and the body did not.
    BodyLost {
        status: u16,
        loss: Loss,
        cause: String,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    TooLarge,
    /// It ended early or was garbled, which may not happen again.
    Damaged,
    StillPacked,
}

pub(crate) struct Transport {
    connect_timeout: Duration,
    certificates: Tls,
    /// Loading the system's certificates takes milliseconds, so it waits for the first TLS call.
    plain: OnceLock<reqwest::Client>,
    tls: OnceLock<reqwest::Client>,
}

impl Transport {
    pub(crate) fn new(timeout: Duration, certificates: Tls) -> Self {
        // Giving up on the connection first proves that a write was never sent.
        Self {
            connect_timeout: timeout.mul_f32(0.8).min(Duration::from_secs(10)),
            certificates,
            plain: OnceLock::new(),
            tls: OnceLock::new(),
        }
    }

    /// Loads what a request to `address` needs, so that a fault in it shows before anything is spent.
    pub(crate) fn ready(&self, address: &str) -> Result<(), String> {
        self.client(address).map(drop)
    }

    /// A failure is not kept: a file that is put right counts without a restart.
    fn client(&self, address: &str) -> Result<&reqwest::Client, String> {
        let is_tls = address.starts_with("https:");
        let slot = if is_tls { &self.tls } else { &self.plain };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let builder = reqwest::Client::builder()
            .user_agent(concat!("toolkiln/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_gzip()
            .no_deflate()
            .default_headers(HeaderMap::from_iter([(
                ACCEPT_ENCODING,
                HeaderValue::from_static(packing::ACCEPTED),
            )]))
            .retry(reqwest::retry::never())
            .connect_timeout(self.connect_timeout)
            // Shorter than servers keep one open, so that a write seldom meets a closing connection.
            .pool_idle_timeout(Duration::from_secs(4));
        let builder =
            if is_tls { self.certificates.apply(builder)? } else { builder.tls_certs_only([]) };
        let client = builder
            .build()
            .map_err(|error| format!("TLS cannot be set up: {}", cause::of_request(&error)))?;
        Ok(slot.get_or_init(|| client))
    }

    pub(crate) async fn send(
        &self,
        request: &Request,
        max_bytes: u64,
    ) -> Result<Response, Failure> {
        let prepared = prepare(request).map_err(|error| Failure::NotSent(error.to_string()))?;
        let client = self.client(prepared.url().as_str()).map_err(Failure::NotSent)?;
        let mut response = client.execute(prepared).await.map_err(|error| {
            let is_unsent = error.is_connect() || error.is_builder();
            if is_unsent {
                Failure::NotSent(cause::of_request(&error))
            } else {
                Failure::Broken(cause::of_request(&error))
            }
        })?;
        let status = response.status().as_u16();
        let mut headers = std::mem::take(response.headers_mut());
        let lost = |loss, cause| Failure::BodyLost { status, loss, cause };
        let too_large = || {
            let cause =
                format!("it is larger than the limit of {max_bytes} bytes (max_response_bytes)");
            lost(Loss::TooLarge, cause)
        };
        let body = reply::read_capped(reqwest::Body::from(response), max_bytes)
            .await
            .map_err(|error| lost(Loss::Damaged, cause::of_request(&error)))?
            .ok_or_else(too_large)?;
        let Some(packing) = Packing::of(headers.get_all(CONTENT_ENCODING)) else {
            return Ok(Response { status, headers, body });
        };
        // What is still packed cannot be redacted.
        let loss = if packing == Packing::Other { Loss::StillPacked } else { Loss::Damaged };
        let body = packing.undo(&body, max_bytes).map_err(|error| lost(loss, error.to_string()))?;
        headers.remove(CONTENT_ENCODING);
        headers.remove(CONTENT_LENGTH);
        Ok(Response { status, headers, body: body.ok_or_else(too_large)? })
    }
}

fn prepare(request: &Request) -> Result<reqwest::Request, Box<dyn Error>> {
    let method = Method::from_bytes(request.method.as_bytes())?;
    let expects_body = [Method::POST, Method::PUT, Method::PATCH].contains(&method);
    let mut prepared = reqwest::Request::new(method, Url::parse(&request.url())?);
    for (name, value) in &request.headers {
        prepared
            .headers_mut()
            .try_append(HeaderName::try_from(name)?, HeaderValue::from_bytes(value.as_bytes())?)?;
    }
    match request.body.clone().filter(|body| !body.is_empty()) {
        Some(body) => *prepared.body_mut() = Some(body.into()),
        // Some servers answer 411 without it.
        None if expects_body => _ = prepared.headers_mut().try_insert(CONTENT_LENGTH, 0.into())?,
        None => {}
    }
    Ok(prepared)
}

//! Posts one body to the endpoint, and reads no more of the reply than an answer could need.

use std::error::Error;
use std::time::Duration;

use hyper::body::Bytes;
use serde_json::Value;
use toolkiln_base::{cause, reply};

use crate::endpoint::Endpoint;
use crate::{ModelError, Tokens};

/// Once decompressed. An answer of 128,000 tokens takes about a tenth of it.
const MAX_REPLY_BYTES: u64 = 8 << 20;

/// An attempt that gave no reply.
pub(crate) struct Failure {
    pub(crate) error: ModelError,
    /// None where the endpoint may have worked on the request without saying how much.
    pub(crate) used: Option<Tokens>,
    pub(crate) may_pass: bool,
    pub(crate) pause: Option<Duration>,
}

pub(crate) struct Transport {
    http: reqwest::Client,
    pub(crate) endpoint: Endpoint,
}

impl Transport {
    pub(crate) fn new(endpoint: Endpoint) -> reqwest::Result<Self> {
        // A redirect would carry Anthropic's key header along.
        let http = reqwest::Client::builder()
            .user_agent(concat!("toolkiln/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(20));
        let http = if endpoint.is_loopback() { http.no_proxy() } else { http };
        Ok(Self { http: http.build()?, endpoint })
    }

    /// The body of a successful reply, which is JSON and no report of an error.
    pub(crate) async fn post(&self, body: Bytes) -> Result<Vec<u8>, Failure> {
        let mut request = self.http.post(self.endpoint.url.clone()).body(body);
        for (name, value) in self.endpoint.headers() {
            request = request.header(name, value);
        }
        let sent = request.header("content-type", "application/json").send().await;
        let response = sent.map_err(|error| self.lost(error))?;
        let status = response.status();
        let pause = response.headers().get("retry-after");
        let pause = pause.and_then(|value| reply::retry_after(value.to_str().ok()?));
        let body = reply::read_capped(reqwest::Body::from(response), MAX_REPLY_BYTES).await;
        let body = body.map_err(|error| self.lost(error))?;
        let (is_too_long, body) = (body.is_none(), body.unwrap_or_default());
        let json = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        let said = || match json["error"]["message"].as_str() {
            Some(message) => message.to_owned(),
            None if json.is_null() => String::from_utf8_lossy(&body).into_owned(),
            // Written anew, since an endpoint's own escapes would hide the key from scrubbing.
            None => json.to_string(),
        };
        if !status.is_success() {
            return Err(self.refused(status.as_u16(), pause, &said()));
        }
        let has_answer = json["choices"].is_array() || json["content"].is_array();
        let why = match &json {
            _ if is_too_long => {
                format!("it is longer than {} MB", MAX_REPLY_BYTES >> 20)
            }
            Value::Object(_) if json["error"].is_null() || has_answer => return Ok(body),
            Value::Object(_) => format!("it reports an error: {}", said()),
            _ => format!("it is no JSON object: {}", said()),
        };
        Err(self.malformed(&why, &json))
    }

    fn refused(&self, status: u16, pause: Option<Duration>, said: &str) -> Failure {
        let (origin, said) = (self.endpoint.origin(), self.endpoint.quote(said));
        Failure {
            error: ModelError::Refused { origin, status, said },
            used: (!reply::is_lost_behind_gateway(status)).then(Tokens::default),
            may_pass: matches!(status, 408 | 429 | 500 | 502..=599),
            pause,
        }
    }

    fn lost(&self, error: reqwest::Error) -> Failure {
        let used = error.is_connect().then(Tokens::default);
        self.unreachable(&error.without_url(), used)
    }

    pub(crate) fn unreachable(&self, error: &dyn Error, used: Option<Tokens>) -> Failure {
        let cause =
            self.endpoint.quote(&cause::innermost(error).unwrap_or_else(|| error.to_string()));
        let error = ModelError::Unreachable { origin: self.endpoint.origin(), cause };
        Failure { error, used, may_pass: true, pause: None }
    }

    pub(crate) fn malformed(&self, why: &str, body: &Value) -> Failure {
        Failure {
            error: ModelError::Malformed(self.endpoint.quote(why)),
            used: Tokens::reported(self.endpoint.provider, body),
            may_pass: false,
            pause: None,
        }
    }
}

//! Posts one body to the endpoint, and reads no more of the reply than an answer could need.

use std::error::Error;
use std::time::{Duration, SystemTime};

use hyper::body::Bytes;
use reqwest::header::HeaderMap;
use serde_json::Value;
use toolkiln_base::cause;

use crate::endpoint::Endpoint;
use crate::{ModelError, Tokens};

/// Once decompressed. An answer of 128,000 tokens takes about a tenth of it.
const MAX_REPLY_BYTES: usize = 8 << 20;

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
        let mut response = sent.map_err(|error| self.lost(error))?;
        let mut body = Vec::new();
        while body.len() <= MAX_REPLY_BYTES {
            let Some(chunk) = response.chunk().await.map_err(|it| self.lost(it))? else { break };
            body.extend_from_slice(&chunk);
        }
        let json = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        let said = || match json["error"]["message"].as_str() {
            Some(message) => message.to_owned(),
            None if json.is_null() => String::from_utf8_lossy(&body).into_owned(),
            // Written anew, since an endpoint's own escapes would hide the key from scrubbing.
            None => json.to_string(),
        };
        if !response.status().is_success() {
            return Err(self.refused(response.status().as_u16(), response.headers(), &said()));
        }
        let has_answer = json["choices"].is_array() || json["content"].is_array();
        let why = match &json {
            _ if body.len() > MAX_REPLY_BYTES => {
                format!("it is longer than {} MB", MAX_REPLY_BYTES >> 20)
            }
            Value::Object(_) if json["error"].is_null() || has_answer => return Ok(body),
            Value::Object(_) => format!("it reports an error: {}", said()),
            _ => format!("it is no JSON object: {}", said()),
        };
        Err(self.malformed(&why, &json))
    }

    fn refused(&self, status: u16, headers: &HeaderMap, said: &str) -> Failure {
        let (origin, said) = (self.endpoint.origin(), self.endpoint.quote(said));
        Failure {
            error: ModelError::Refused { origin, status, said },
            // A gateway that gave up says nothing of the model behind it.
            used: (!matches!(status, 502 | 504 | 520 | 524)).then(Tokens::default),
            may_pass: matches!(status, 408 | 429 | 500 | 502..=599),
            pause: retry_after(headers),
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

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = value.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds.or_else(|| httpdate::parse_http_date(value).ok().map(until))
}

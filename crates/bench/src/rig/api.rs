//! All that toolkiln talks to, on one loopback port: the API, its files, an OAuth provider and a model.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::Result;
use crate::inputs::records;

/// In a list's `name`, it comes before the number of records to answer with.
const MANY: &str = "first-";

pub(crate) struct Api {
    pub(crate) origin: String,
    shared: Arc<Shared>,
}

struct Shared {
    files: PathBuf,
    seed: u64,
    requests: AtomicUsize,
    /// By the arguments of [`records::reply`].
    replies: Mutex<HashMap<(bool, Option<usize>), Bytes>>,
}

impl Api {
    pub(crate) const TOKEN_VARIABLE: &str = "ESTATE_TOKEN";
    pub(crate) const TOKEN: &str = "made-up-bearer-token";

    pub(super) async fn start(files: PathBuf, seed: u64) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let shared =
            Arc::new(Shared { files, seed, requests: 0.into(), replies: Mutex::default() });
        let api = Self { origin, shared: shared.clone() };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (shared, _) = (shared.clone(), stream.set_nodelay(true));
                let service = service_fn(move |request| shared.clone().answer(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(api)
    }

    pub(crate) fn base_url(&self) -> String {
        format!("{}/v1", self.origin)
    }

    /// How many calls have reached the API with its credential.
    pub(crate) fn requests(&self) -> usize {
        self.shared.requests.load(Ordering::Relaxed)
    }

    /// The arguments of a list that gets `count` records.
    pub(crate) fn asking_for(count: usize) -> Value {
        json!({"name": format!("{MANY}{count}")})
    }

    /// The size of a reply. Asking also makes it, so that no timed call waits for that.
    pub(crate) fn reply_size(&self, is_soap: bool, count: Option<usize>) -> String {
        match self.shared.reply(is_soap, count).len() as f64 {
            bytes @ ..1e6 => format!("{:.1} KB", bytes / 1e3),
            bytes => format!("{:.1} MB", bytes / 1e6),
        }
    }
}

impl Shared {
    fn reply(&self, is_soap: bool, count: Option<usize>) -> Bytes {
        let mut replies = self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        let make = || records::reply(is_soap, count, self.seed).into();
        replies.entry((is_soap, count)).or_insert_with(make).clone()
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let (mut status, mut media_type) = (200, "application/json");
        let content = match head.uri.path().trim_start_matches('/').split_once('/') {
            Some(("files", file)) if !file.contains("..") && !file.starts_with('/') => {
                std::fs::read(self.files.join(file))?.into()
            }
            Some(("oauth", step)) => provider(step).to_string().into(),
            Some(("model", _)) => model(&serde_json::from_slice(&body)?).to_string().into(),
            _ if !is_authorized(&head) => {
                status = 401;
                Bytes::new()
            }
            _ => {
                self.requests.fetch_add(1, Ordering::Relaxed);
                let is_soap = head.headers.contains_key("soapaction");
                if is_soap {
                    media_type = "text/xml; charset=utf-8";
                }
                let query = head.uri.query().unwrap_or_default();
                self.reply(
                    is_soap,
                    asked_count(if is_soap { str::from_utf8(&body)? } else { query }),
                )
            }
        };
        let response = Response::builder().status(status).header("content-type", media_type);
        Ok(response.body(content.into())?)
    }
}

fn is_authorized(head: &Parts) -> bool {
    head.headers
        .get("authorization")
        .is_some_and(|it| it.as_bytes().ends_with(Api::TOKEN.as_bytes()))
}

fn asked_count(request: &str) -> Option<usize> {
    request.split_once(MANY)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// A device login that its user has already agreed to.
fn provider(step: &str) -> Value {
    match step {
        "device" => json!({
            "device_code": "made-up-code",
            "user_code": "ABCD",
            "verification_uri": "https://estate.invalid/device",
            "expires_in": 600,
            "interval": 0,
        }),
        _ => json!({"access_token": Api::TOKEN, "token_type": "Bearer", "expires_in": 3600}),
    }
}

/// Answers at once, in OpenAI's protocol: a task for a list, or a rating for each tool.
fn model(request: &Value) -> Value {
    let wanted = request["response_format"]["json_schema"]["schema"]["properties"].as_object();
    let answer = if wanted.is_some_and(|it| it.contains_key("goal")) {
        json!({"goal": "What is the first one called?", "arguments": "{}", "answer": records::name(1)})
    } else {
        let advice =
            json!({"name": "", "description": "", "merge_into": "", "omit": "", "usefulness": 3});
        wanted.into_iter().flatten().map(|(tool, _)| (tool.clone(), advice.clone())).collect()
    };
    let message = json!({"role": "assistant", "content": answer.to_string()});
    json!({
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    })
}

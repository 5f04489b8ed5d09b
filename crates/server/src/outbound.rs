//! The server's own requests: to an identity provider, a webhook, or another toolkiln.

use std::sync::LazyLock;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value;
use toolkiln_base::reply;

/// A queue of a thousand large calls still fits.
const MAX_BYTES: u64 = 64 << 20;

static CLIENT: LazyLock<Result<Client, String>> = LazyLock::new(|| {
    let builder = Client::builder().user_agent(concat!("toolkiln/", env!("CARGO_PKG_VERSION")));
    let builder = builder.redirect(reqwest::redirect::Policy::none());
    builder.timeout(Duration::from_secs(10)).build().map_err(cause)
});

/// The status, and the body if it is JSON. No error names the URL, which may be a secret.
pub(crate) async fn send(
    build: impl FnOnce(&Client) -> RequestBuilder,
) -> Result<(StatusCode, Value), String> {
    let response = build(CLIENT.as_ref()?).send().await.map_err(cause)?;
    let status = response.status();
    let body = reply::read_capped(reqwest::Body::from(response), MAX_BYTES).await.map_err(cause)?;
    Ok((
        status,
        serde_json::from_slice(&body.ok_or("the answer is too large")?).unwrap_or_default(),
    ))
}

fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    toolkiln_base::cause::innermost(&error).unwrap_or_else(|| error.to_string())
}

//! As little of an MCP client as a call needs.

use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::header::HeaderValue;
use serde_json::{Value, json};

use crate::Result;

const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-11-25";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Era {
    Modern,
    Legacy,
}

pub(crate) struct Client {
    http: reqwest::Client,
    url: String,
    key: String,
    /// Only a legacy client has one.
    session: Option<HeaderValue>,
    last_id: u64,
}

impl Client {
    pub(crate) async fn open(url: &str, key: &str, era: Era) -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(30));
        // Plain HTTP needs no certificates, which are slow to load.
        let http = http.tls_certs_only([]).build()?;
        let mut client = Self { http, url: url.into(), key: key.into(), session: None, last_id: 0 };
        if era == Era::Legacy {
            let info = json!({"name": "load", "version": "1"});
            let hello = json!({"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": info});
            let opening = client.post(json!({"id": 0, "method": "initialize", "params": hello}));
            let opened = opening.send().await?.error_for_status()?;
            client.session =
                Some(opened.headers().get("mcp-session-id").ok_or("no session")?.clone());
            opened.bytes().await?;
            let ready = client.post(json!({"method": "notifications/initialized"}));
            ready.send().await?.error_for_status()?;
        }
        Ok(client)
    }

    fn post(&self, mut message: Value) -> RequestBuilder {
        message["jsonrpc"] = "2.0".into();
        let request = (self.http.post(&self.url).bearer_auth(&self.key))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .body(message.to_string());
        match &self.session {
            Some(id) => request.header("mcp-session-id", id).header("mcp-protocol-version", LEGACY),
            None => request,
        }
    }

    /// Succeeds if the API's reply came through.
    pub(crate) async fn call(&mut self, tool: &str) -> Result<()> {
        self.last_id += 1;
        let params = json!({"name": tool, "arguments": {"folder": "inbox"}});
        let mut message = json!({"id": self.last_id, "method": "tools/call", "params": params});
        let request = if self.session.is_some() {
            self.post(message)
        } else {
            message["params"]["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            let request = self.post(message).header("mcp-protocol-version", MODERN);
            request.header("mcp-method", "tools/call").header("mcp-name", tool)
        };
        let text = request.send().await?.error_for_status()?.text().await?;
        let last_event = text.lines().rev().find_map(|line| line.strip_prefix("data:"));
        let reply: Value = serde_json::from_str(last_event.unwrap_or(&text))?;
        match reply["result"]["content"][0]["text"].as_str() {
            Some(result) if result.starts_with(r#"{"status":200"#) => Ok(()),
            Some(result) => Err(result.into()),
            None => Err(reply["error"].to_string().into()),
        }
    }
}

//! As little of an MCP client as the rows need. Its user confirms every call.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::time::{Duration, Instant};

use reqwest::header::HeaderValue;
use serde_json::{Value, json};

use super::verify;
use crate::Result;
use crate::inputs::records::PASSWORD;

const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-11-25";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Era {
    Modern,
    Legacy,
}

enum Wire {
    /// It blocks, so it serves one client at a time.
    Pipes(ChildStdin, BufReader<ChildStdout>),
    Http(Http),
}

struct Http {
    client: reqwest::Client,
    url: String,
    key: Option<String>,
    /// Only a legacy client has one.
    session: Option<HeaderValue>,
    last_body: String,
}

impl Http {
    async fn post(&mut self, message: &Value, era: Era) -> Result {
        let mut request = (self.client.post(&self.url).body(message.to_string()))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        if let Some(id) = &self.session {
            request = request.header("mcp-session-id", id).header("mcp-protocol-version", LEGACY);
        } else if era == Era::Modern {
            request = request.header("mcp-protocol-version", MODERN);
            let echoed =
                [("mcp-method", &message["method"]), ("mcp-name", &message["params"]["name"])];
            for (header, value) in echoed {
                if let Some(value) = value.as_str() {
                    request = request.header(header, value);
                }
            }
        }
        let response = request.send().await?.error_for_status()?;
        if let Some(id) = response.headers().get("mcp-session-id") {
            self.session = Some(id.clone());
        }
        self.last_body = response.text().await?;
        Ok(())
    }

    fn take_message(&mut self) -> String {
        let body = std::mem::take(&mut self.last_body);
        let last_event = body.lines().rev().find_map(|line| line.strip_prefix("data:"));
        last_event.map(str::to_owned).unwrap_or(body)
    }
}

pub(crate) struct Client {
    wire: Wire,
    era: Era,
    last_id: u64,
    /// How often the user was asked.
    pub(crate) questions: usize,
    /// When the last message had arrived, before it was parsed.
    pub(crate) answered_at: Instant,
}

impl Client {
    pub(super) async fn on_pipes(input: ChildStdin, output: ChildStdout, era: Era) -> Result<Self> {
        Self::open(Wire::Pipes(input, BufReader::with_capacity(1 << 16, output)), era).await
    }

    pub(crate) async fn on_http(url: &str, key: Option<String>, era: Era) -> Result<Self> {
        let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(30));
        // Plain HTTP needs no certificates, which are slow to load.
        let client = client.tls_certs_only([]).build()?;
        let http = Http { client, url: url.into(), key, session: None, last_body: String::new() };
        Self::open(Wire::Http(http), era).await
    }

    async fn open(wire: Wire, era: Era) -> Result<Self> {
        let mut client = Self { wire, era, last_id: 0, questions: 0, answered_at: Instant::now() };
        if era == Era::Legacy {
            let hello = json!({
                "protocolVersion": LEGACY,
                "capabilities": {"elicitation": {}},
                "clientInfo": {"name": "bench", "version": "1"},
            });
            client.request("initialize", hello).await?;
            client.send(json!({"method": "notifications/initialized"})).await?;
        }
        Ok(client)
    }

    async fn send(&mut self, mut message: Value) -> Result {
        message["jsonrpc"] = "2.0".into();
        match &mut self.wire {
            Wire::Pipes(input, _) => Ok(input.write_all(format!("{message}\n").as_bytes())?),
            Wire::Http(http) => http.post(&message, self.era).await,
        }
    }

    fn receive(&mut self) -> Result<Value> {
        let mut text = String::new();
        match &mut self.wire {
            Wire::Pipes(_, output) => drop(output.read_line(&mut text)?),
            Wire::Http(http) => text = http.take_message(),
        }
        self.answered_at = Instant::now();
        verify(!text.is_empty(), "an answer", "none")?;
        verify(!text.contains(PASSWORD), "no password", &text)?;
        Ok(serde_json::from_str(&text)?)
    }

    fn agree(&mut self) -> Value {
        self.questions += 1;
        json!({"action": "accept", "content": {"confirm": true}})
    }

    pub(crate) async fn request(&mut self, method: &str, mut params: Value) -> Result<Value> {
        if self.era == Era::Modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
            });
        }
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params})).await?;
        loop {
            let mut message = self.receive()?;
            if message["method"] == "elicitation/create" {
                let answer = self.agree();
                self.send(json!({"id": message["id"], "result": answer})).await?;
            } else if message["id"] == self.last_id {
                verify(message["result"].is_object(), "a result", &message)?;
                return Ok(message["result"].take());
            }
        }
    }

    /// The JSON that a call gave, if it succeeded.
    pub(crate) async fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        let mut params = json!({"name": tool, "arguments": arguments});
        let mut result = self.request("tools/call", params.clone()).await?;
        if result["resultType"] == "input_required" {
            params["inputResponses"] = json!({"confirm": self.agree()});
            params["requestState"] = result["requestState"].take();
            result = self.request("tools/call", params).await?;
        }
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        verify(result["isError"] != true, "a success", text)?;
        Ok(serde_json::from_str(text)?)
    }
}

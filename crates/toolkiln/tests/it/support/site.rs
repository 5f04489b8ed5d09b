//! A server on HTTP, and its callers.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};
use toolkiln::base::Digest;

use super::{Project, Upstream, notes};

pub(crate) fn key(name: &str) -> String {
    format!("tk_made_up_for_{name}")
}

/// A team in which each of these callers has one role, and the key that [`key`] gives.
pub(crate) fn team(callers: &[(&str, &str)]) -> Value {
    let entry = |(name, role): &(&str, &str)| json!({"name": name, "hash": Digest::of(key(name)), "roles": [role]});
    json!({"api_keys": callers.iter().map(entry).collect::<Value>()})
}

/// The notes API under `config`, with `create_note` unattended and `delete_note` confirmed.
pub(crate) fn shared_notes(config: Value) -> Project {
    let project = Project::new(&notes());
    project.write("config.yaml", config.to_string());
    project.ok("approve --name create_note --unattended");
    project.ok("approve --name delete_note");
    project
}

pub(crate) struct Site {
    pub(crate) process: Child,
    /// With no path.
    pub(crate) url: String,
    lines: Receiver<String>,
    seen: Vec<String>,
    http: reqwest::blocking::Client,
}

impl Site {
    pub(crate) fn of(project: &Project, api: &Upstream, flags: &str) -> Self {
        Self::start(project.command(&format!("serve --listen 0 --base-url {} {flags}", api.url)))
    }

    pub(crate) fn start(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = channel();
        let log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        std::thread::spawn(move || log.for_each(|line| _ = sender.send(line)));
        let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]);
        let http = http.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let mut site = Self { process, url: String::new(), lines, seen: Vec::new(), http };
        site.url = site.logged("listening")["url"].as_str().unwrap().replace("/mcp", "");
        site
    }

    /// The next line of the log that has these words.
    #[track_caller]
    pub(crate) fn logged(&mut self, words: &str) -> Value {
        while let Ok(line) = self.lines.recv_timeout(Duration::from_secs(60)) {
            self.seen.push(line.clone());
            if line.contains(words) {
                return serde_json::from_str(&line).unwrap();
            }
        }
        panic!("no {words:?} in {:#?}", self.seen)
    }

    #[cfg(unix)]
    pub(crate) fn terminate(&self) {
        Command::new("sh").args(["-c", &format!("kill {}", self.process.id())]).status().unwrap();
    }

    /// All of the log, once the server has ended by itself and without a fault.
    pub(crate) fn ended(&mut self) -> String {
        assert!(self.process.wait().unwrap().success());
        self.seen.extend(&self.lines);
        self.seen.join("\n")
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub(crate) fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub(crate) fn post(&self, path: &str) -> RequestBuilder {
        self.request(Method::POST, path)
    }

    /// A modern client with no elicitation, and the key of this caller.
    pub(crate) fn caller(&self, name: &str) -> Caller {
        self.bearing(&key(name))
    }

    pub(crate) fn bearing(&self, secret: &str) -> Caller {
        let (http, url) = (self.http.clone(), format!("{}/mcp", self.url));
        Caller { http, url, secret: secret.to_owned(), capabilities: json!({}), session: None }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

/// The messages of a response, as they arrive, whether it is JSON or an event stream.
pub(crate) fn messages(response: impl Read) -> impl Iterator<Item = Value> {
    let lines = BufReader::new(response).lines().map_while(Result::ok);
    lines.filter_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok())
}

#[derive(Clone)]
pub(crate) struct Caller {
    http: reqwest::blocking::Client,
    url: String,
    secret: String,
    capabilities: Value,
    /// With one, it speaks the legacy protocol.
    pub(crate) session: Option<String>,
}

impl Caller {
    pub(crate) fn eliciting(self) -> Self {
        Self { capabilities: json!({"elicitation": {}}), ..self }
    }

    pub(crate) fn legacy(mut self) -> Self {
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": self.capabilities, "clientInfo": {"name": "test", "version": "1"}});
        let opened = self.send(json!({"id": 0, "method": "initialize", "params": hello}));
        self.session = Some(opened.headers()["mcp-session-id"].to_str().unwrap().to_owned());
        assert_eq!(self.send(json!({"method": "notifications/initialized"})).status(), 202);
        self
    }

    pub(crate) fn http(&self, method: Method) -> RequestBuilder {
        let request = self.http.request(method, &self.url).bearer_auth(&self.secret);
        let request = request.header("accept", "application/json, text/event-stream");
        self.session.iter().fold(request, |request, id| request.header("mcp-session-id", id))
    }

    pub(crate) fn send(&self, mut message: Value) -> Response {
        message["jsonrpc"] = "2.0".into();
        self.http(Method::POST).json(&message).send().unwrap()
    }

    pub(crate) fn build(&self, method: &str, mut params: Value) -> RequestBuilder {
        let mut request = self.http(Method::POST);
        if self.session.is_none() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
            request =
                request.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method);
            if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
                request = request.header("mcp-name", name);
            }
        }
        request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    pub(crate) fn listing(&self) -> RequestBuilder {
        self.build("tools/list", json!({}))
    }

    pub(crate) fn calling(&self, name: &str, arguments: Value) -> RequestBuilder {
        self.build("tools/call", json!({"name": name, "arguments": arguments}))
    }

    pub(crate) fn request(&self, method: &str, params: Value) -> Value {
        messages(self.build(method, params).send().unwrap()).next().unwrap()
    }

    /// The API's tools in a flat list.
    pub(crate) fn tools(&self) -> Vec<String> {
        let listed = self.request("tools/list", json!({}));
        let all = listed["result"]["tools"].as_array().unwrap_or_else(|| panic!("{listed}"));
        let names = all.iter().map(|tool| tool["name"].as_str().unwrap().to_owned());
        names.filter(|name| name != "read_result").collect()
    }

    pub(crate) fn call(&self, name: &str, arguments: Value) -> Value {
        outcome(self.request("tools/call", json!({"name": name, "arguments": arguments})))
    }
}

/// The JSON in a reply's first text block, or else the whole reply.
pub(crate) fn outcome(reply: Value) -> Value {
    let text = reply["result"]["content"][0]["text"].as_str();
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or(reply)
}

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Era {
    Legacy,
    Modern,
}

/// Who answers confirmations.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Person {
    /// The client has no elicitation.
    Absent,
    Accepts,
    Answers(Value),
}

/// An MCP client that speaks JSON-RPC by hand, so that it can also misbehave.
pub(crate) struct Client {
    pub(crate) process: Child,
    pub(crate) person: Person,
    pub(crate) prompts: Vec<String>,
    era: Era,
    messages: Receiver<Value>,
    last_id: u64,
}

impl Client {
    pub(crate) fn start(mut command: Command, era: Era, person: Person) -> Self {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
        std::thread::spawn(move || {
            lines
                .map(|line| serde_json::from_str(&line).unwrap())
                .try_for_each(|message| sender.send(message))
        });
        let mut client = Self { process, person, prompts: Vec::new(), era, messages, last_id: 0 };
        if era == Era::Legacy {
            let hello = json!({"protocolVersion": "2025-11-25", "capabilities": client.capabilities(), "clientInfo": {"name": "test", "version": "1"}});
            client.request("initialize", hello);
            client.send(json!({"method": "notifications/initialized"}));
        }
        client
    }

    fn capabilities(&self) -> Value {
        if self.person == Person::Absent { json!({}) } else { json!({"elicitation": {}}) }
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Sends a request without waiting, and gives its id.
    pub(crate) fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        if self.era == Era::Modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
            });
        }
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub(crate) fn receive(&mut self) -> Value {
        self.messages.recv_timeout(Duration::from_secs(60)).expect("the server ended or hangs")
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        loop {
            let message = self.receive();
            if message["method"] == "elicitation/create" {
                let answer = self.decide(&message["params"]);
                self.send(json!({"id": message["id"], "result": answer}));
            } else if message["id"] == id {
                return message;
            }
        }
    }

    fn decide(&mut self, question: &Value) -> Value {
        self.prompts.push(question["message"].as_str().unwrap().to_owned());
        match &self.person {
            Person::Answers(answer) => answer.clone(),
            _ => json!({"action": "accept", "content": {"confirm": true}}),
        }
    }

    /// `params` with the answer to the modern question in `reply`.
    pub(crate) fn answered(&mut self, mut params: Value, reply: &Value) -> Value {
        params["inputResponses"] =
            json!({"confirm": self.decide(&reply["result"]["inputRequests"]["confirm"]["params"])});
        params["requestState"] = reply["result"]["requestState"].clone();
        params
    }

    pub(crate) fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    /// The whole JSON-RPC reply to a call.
    pub(crate) fn call_raw(&mut self, name: &str, arguments: Value) -> Value {
        let params = json!({"name": name, "arguments": arguments});
        let reply = self.request("tools/call", params.clone());
        if reply["result"]["resultType"] != "input_required" {
            return reply;
        }
        let params = self.answered(params, &reply);
        self.request("tools/call", params)
    }

    /// Makes a call that a result suggests.
    #[track_caller]
    pub(crate) fn follow(&mut self, call: &Value) -> Value {
        self.call(
            call["tool"].as_str().unwrap_or_else(|| panic!("{call}")),
            call["arguments"].clone(),
        )
    }

    pub(crate) fn tool_names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// The JSON in a call's first text block.
    #[track_caller]
    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Value {
        let reply = self.call_raw(name, arguments);
        let text =
            reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}"));
        let result: Value = serde_json::from_str(text).unwrap();
        assert_eq!(reply["result"]["isError"] == true, result.get("error").is_some(), "{reply}");
        result
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

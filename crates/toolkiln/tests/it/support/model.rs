//! A scripted model on loopback, in either provider's protocol.

use clap::{Args, FromArgMatches};
use serde_json::{Value, json};
pub(crate) use toolkiln_model::Provider;
use toolkiln_model::{Model, ModelFlags};

use super::{Reply, TOKEN, Upstream};

pub(crate) const PROVIDERS: [Provider; 2] = [Provider::OpenAi, Provider::Anthropic];

/// One answer. Each counts 100 tokens in and 10 out.
#[derive(Clone)]
pub(crate) enum Turn {
    Says(String),
    /// Tools by name, with their arguments. The ids are `call_0`, `call_1`…
    Calls(Vec<(&'static str, Value)>),
    /// Text that ends at the token limit.
    CutOff(&'static str),
    /// Text, with no count of tokens.
    Uncounted(&'static str),
    Http(Reply),
}

impl Turn {
    pub(crate) fn says(text: impl ToString) -> Self {
        Self::Says(text.to_string())
    }

    fn reply(self, provider: Provider) -> Reply {
        let (text, calls, stops) = match &self {
            Self::Http(reply) => return reply.clone(),
            Self::Says(text) => (Some(text.as_str()), &[][..], ["stop", "end_turn"]),
            Self::Uncounted(text) => (Some(*text), &[][..], ["stop", "end_turn"]),
            Self::CutOff(text) => (Some(*text), &[][..], ["length", "max_tokens"]),
            Self::Calls(calls) => (None, &calls[..], ["tool_calls", "tool_use"]),
        };
        let calls = calls.iter().enumerate().map(|(at, call)| (format!("call_{at}"), call));
        let mut body = match provider {
            Provider::OpenAi => {
                let calls = calls.map(|(id, (name, arguments))| {
                    let function = json!({"name": name, "arguments": arguments.to_string()});
                    json!({"id": id, "type": "function", "function": function})
                });
                let message = json!({"role": "assistant", "content": text, "tool_calls": Value::from_iter(calls)});
                json!({
                    "choices": [{"index": 0, "message": message, "finish_reason": stops[0]}],
                    "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
                })
            }
            Provider::Anthropic => {
                let calls = calls.map(|(id, (name, input))| {
                    json!({"type": "tool_use", "id": id, "name": name, "input": input})
                });
                let text = text.map(|text| json!({"type": "text", "text": text}));
                json!({
                    "type": "message",
                    "role": "assistant",
                    "content": Value::from_iter(text.into_iter().chain(calls)),
                    "stop_reason": stops[1],
                    "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10},
                })
            }
        };
        if matches!(self, Self::Uncounted(_)) {
            body.as_object_mut().unwrap().shift_remove("usage");
        }
        Reply::json(200, body)
    }
}

/// Plays its turns in order, repeating the last.
pub(crate) struct Scripted {
    pub(crate) endpoint: Upstream,
    /// What points a command at it.
    pub(crate) flags: String,
}

impl Scripted {
    pub(crate) fn new(provider: Provider, turns: Vec<Turn>) -> Self {
        let endpoint = Upstream::new(turns.into_iter().map(|turn| turn.reply(provider)).collect());
        let flags = format!(
            "--model scripted --provider {} --model-url {}",
            json!(provider).as_str().unwrap(),
            endpoint.url
        );
        Self { endpoint, flags }
    }

    /// A client in this process, for which every variable holds [`TOKEN`].
    pub(crate) fn connect(&self, more_flags: &str) -> Model {
        let command = ModelFlags::augment_args(clap::Command::new("it").args_override_self(true));
        let line = format!("it {} {more_flags}", self.flags);
        let matches = command.try_get_matches_from(line.split_whitespace()).unwrap();
        ModelFlags::from_arg_matches(&matches)
            .unwrap()
            .connect_with(|_| Some(TOKEN.into()))
            .unwrap()
    }

    /// The body of each request since the last look.
    pub(crate) fn asked(&self) -> Vec<Value> {
        let requests = self.endpoint.take();
        requests.iter().map(|request| serde_json::from_slice(&request.body).unwrap()).collect()
    }
}

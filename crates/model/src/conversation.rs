use std::time::Duration;

use genai::chat::{ChatMessage, ChatRequest, ToolResponse};
use serde_json::Value;

use crate::Tokens;

/// A tool that the model may ask to call.
#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

/// A call that the model asks for. Neither the name nor the arguments have been checked.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// One turn of the model.
#[derive(Clone, Debug)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Whether it ended at the limit on an answer's tokens.
    pub cut_off: bool,
    /// None if the endpoint did not count them.
    pub tokens: Option<Tokens>,
    /// Of the attempt that was answered.
    pub latency: Duration,
}

/// The turns so far. [`Model::chat`](crate::Model::chat) adds the model's own.
#[derive(Clone, Debug)]
pub struct Conversation(pub(crate) ChatRequest);

impl Conversation {
    pub fn new(system: impl Into<String>, user: impl Into<String>) -> Self {
        Self(ChatRequest::from_user(user.into()).with_system(system))
    }

    /// Replaces the tools on offer.
    pub fn offer(&mut self, tools: impl IntoIterator<Item = Tool>) {
        let tools = tools.into_iter().map(|tool| {
            genai::chat::Tool::new(tool.name)
                .with_description(tool.description)
                .with_schema(tool.input_schema)
        });
        // Endpoints refuse an empty list.
        self.0.tools = Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty());
    }

    pub fn say(&mut self, user: impl Into<String>) {
        self.0.messages.push(ChatMessage::user(user.into()));
    }

    /// The result of each call in the last reply, by the call's id. They must be given together.
    pub fn results(&mut self, results: impl IntoIterator<Item = (String, String)>) {
        let results = results.into_iter().map(|(id, content)| ToolResponse::new(id, content));
        self.0.messages.push(results.collect::<Vec<_>>().into());
    }
}

//! A model as the agent.

use std::time::Duration;

use toolkiln_base::text;
use toolkiln_model::{Conversation, Model, Tokens, Tool};

use super::{Ending, Usage};
use crate::session::Session;

const ROLE: &str = "You work for a user, with the tools that you are given. Do what they ask and \
    no more. They cannot reply, so end with your answer in plain text.";

pub(super) async fn drive(
    model: &Model,
    max_turns: u32,
    goal: &str,
    session: &mut Session<'_>,
) -> (Ending, Usage) {
    let mut talk = Conversation::new(format!("{ROLE}\n\n{}", session.offering.instructions), goal);
    talk.offer(session.offering.tools.iter().map(|tool| Tool {
        name: tool.name.to_string(),
        description: tool.description.as_deref().unwrap_or_default().to_owned(),
        input_schema: tool.input_schema.as_ref().clone().into(),
    }));
    let mut usage = Usage { tokens: Some(Tokens::default()), latency: Some(Duration::ZERO) };
    for _ in 0..max_turns {
        let reply = match model.chat(&mut talk).await {
            Ok(reply) => reply,
            Err(error) if error.concerns_one_answer() => {
                return (Ending::GaveOut(error.to_string()), Usage::default());
            }
            Err(error) => return (Ending::Interrupted(error), Usage::default()),
        };
        usage.tokens = usage.tokens.zip(reply.tokens).map(|(sum, more)| sum + more);
        usage.latency = usage.latency.map(|sum| sum + reply.latency);
        if reply.calls.is_empty() {
            return (Ending::Answered(reply.text), usage);
        }
        let mut results = Vec::new();
        for call in reply.calls {
            results.push((call.id, session.call(&call.name, call.arguments).await.text));
        }
        talk.results(results);
    }
    let turns = text::counted(max_turns as usize, "turn");
    (Ending::GaveOut(format!("there was no answer after {turns}")), usage)
}

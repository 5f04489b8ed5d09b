//! What plays the agent.

mod model;
mod replay;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_mcp::Layout;
use toolkiln_model::{Model, ModelError, Provider, Tokens};
use toolkiln_runtime::Runtime;

use crate::Task;
use crate::session::Session;

#[derive(Clone, Copy)]
pub enum Driver<'a> {
    /// Follows each task's own steps.
    Replay,
    /// Sees the goal and the tools, and nothing else of a task.
    Model(&'a Model, &'a ModelChoice),
}

/// What decides how a model behaves, as far as toolkiln can know it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelChoice {
    pub name: String,
    pub provider: Provider,
    pub temperature: Option<f64>,
    pub max_answer_tokens: u32,
    pub max_turns: u32,
}

pub(crate) enum Ending {
    Answered(String),
    /// It is the agent's own failure, or the surface's.
    GaveOut(String),
    /// It says nothing of the agent or the surface, so the task has no result.
    Interrupted(ModelError),
}

/// Replay measures neither.
#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) tokens: Option<Tokens>,
    pub(crate) latency: Option<Duration>,
}

impl Driver<'_> {
    pub(crate) async fn drive(
        self,
        task: &Task,
        session: &mut Session<'_>,
        (runtime, layout): (&Runtime, Layout),
    ) -> (Ending, Usage) {
        match self {
            Self::Replay => (replay::drive(task, session, runtime, layout).await, Usage::default()),
            Self::Model(model, choice) => {
                model::drive(model, choice.max_turns, &task.goal, session).await
            }
        }
    }
}

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{OperationKey, Risk, ToolName, Version};
use toolkiln_surface::{Policy, Surface};

/// What toolkiln enforces for each runnable tool, and what it cannot.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Manifest<'a> {
    pub version: Version<1>,
    pub enforced: Vec<ToolPolicy<'a>>,
    /// Someone else has to see to these. Toolkiln never reports one as met.
    pub requirements: Vec<Requirement>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ToolPolicy<'a> {
    pub name: &'a ToolName,
    pub operation: &'a OperationKey,
    pub risk: Risk,
    #[serde(flatten)]
    pub policy: &'a Policy,
}

/// Something that safety depends on and that no gateway can enforce.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Requirement {
    pub id: &'static str,
    pub owner: &'static str,
    pub text: &'static str,
}

type Applies = fn(&ToolPolicy<'_>) -> bool;

const fn row(
    id: &'static str,
    owner: &'static str,
    applies: Applies,
    text: &'static str,
) -> (Requirement, Applies) {
    (Requirement { id, owner, text }, applies)
}

const REQUIREMENTS: &[(Requirement, Applies)] = &[
    row(
        "api.authorization",
        "the API",
        |_| true,
        "The API checks what the credential may do to each object. Toolkiln decides only which operations are called.",
    ),
    row(
        "api.matches_description",
        "the API",
        |_| true,
        "Each operation does what its description says. A read that changes state cannot be seen from outside.",
    ),
    row(
        "api.idempotency",
        "the API",
        |tool| matches!(tool.policy.retry, toolkiln_surface::Retry::WithKey(_)),
        "The API applies a request once, however often it arrives with the same idempotency key.",
    ),
    row(
        "credential.scope",
        "the operator",
        |tool| !tool.policy.access.alternatives.is_empty(),
        "The credential allows no more than the runnable tools need.",
    ),
    row(
        "agent.isolation",
        "the operator",
        |_| true,
        "The agent cannot read the credential, or write the overlay, the config or the state folder, by other means such as a shell.",
    ),
    row(
        "client.asks_a_person",
        "the MCP client",
        |tool| tool.policy.confirm,
        "The client shows each confirmation to a person. If it answers by itself, set `confirmation: operator`.",
    ),
    row(
        "reply.is_untrusted",
        "the agent's host",
        |_| true,
        "Replies are treated as data. Text in them may try to instruct the model.",
    ),
];

impl<'a> Manifest<'a> {
    pub fn of(surface: &'a Surface) -> Self {
        let policies = surface.tools.iter().map(|tool| ToolPolicy {
            name: &tool.name,
            operation: &tool.operation,
            risk: tool.risk,
            policy: &tool.policy,
        });
        let enforced: Vec<_> = policies.collect();
        let relevant = REQUIREMENTS.iter().filter(|(_, applies)| enforced.iter().any(applies));
        Self {
            version: Version,
            requirements: relevant.map(|(requirement, _)| *requirement).collect(),
            enforced,
        }
    }
}

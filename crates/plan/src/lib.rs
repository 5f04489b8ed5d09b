//! Decides what each operation looks like as a tool: its name, group, description and risk.
//!
//! The planner applies only what loses nothing. A judgement that would widen what runs is a
//! proposal, which waits for a reviewer.

mod arguments;
mod describe;
mod flags;
mod group;
mod names;
mod propose;
mod risk;
pub mod wording;

pub use describe::describe;
pub use flags::Flag;
pub use propose::route::singular;
pub use propose::{Kind, MAX_MERGED_ARGUMENTS, MAX_VIEWS, Proposal, Proposed, Subject, propose};
pub use risk::{Assessment, Reason, is_verb, understatement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{ArgumentName, OperationKey, ToolName, Version, parallel};
use toolkiln_ir::{Api, Derivation, OriginId};
use toolkiln_overlay::{Decisions, Overlay};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Plan {
    pub version: Version<1>,
    /// One for each of the IR's operations, in the same order.
    pub tools: Vec<PlannedTool>,
    /// What a reviewer may accept. These are worked out only when someone asks for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposals: Vec<Proposal>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Planner {
    /// Makes proposals, and applies those that were accepted.
    #[default]
    Semantic,
    /// One plain tool for each operation, whatever was accepted. Approvals and edits still hold.
    Baseline,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PlannedTool {
    pub operation: OperationKey,
    pub name: Decision<ToolName>,
    /// Its name without an accepted proposal, where that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plain_name: Option<ToolName>,
    pub group: Decision<String>,
    /// What the tool does. The sentences on its effect are added once the gate has decided.
    pub purpose: Decision<String>,
    /// The document's own, where an accepted proposal stands in for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plain_purpose: Option<Decision<String>>,
    /// One for each of the operation's inputs, in the same order.
    pub arguments: Vec<ArgumentName>,
    #[serde(flatten)]
    pub assessment: Assessment,
    /// Text that a reviewer should look at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
}

impl PlannedTool {
    /// The name that does not depend on the planner, by which approvals and proposals know it.
    pub fn stable_name(&self) -> &ToolName {
        self.plain_name.as_ref().unwrap_or(&self.name.value)
    }

    /// What it does in the document's or a reviewer's words, and never in a model's.
    pub fn own_purpose(&self) -> &Decision<String> {
        self.plain_purpose.as_ref().unwrap_or(&self.purpose)
    }

    /// Puts an accepted description in place.
    pub fn redescribe(&mut self, text: &str) {
        let accepted = Decision::reviewed(describe::sentence(text), "description.accepted");
        let earlier = std::mem::replace(&mut self.purpose, accepted);
        self.plain_purpose.get_or_insert(earlier);
    }
}

/// A value that the planner chose, with the rule that chose it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Decision<T> {
    pub value: T,
    #[serde(flatten)]
    pub derivation: Derivation,
    /// What it rests on, in the IR's table of origins. None when it comes from the overlay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<OriginId>,
}

impl<T> Decision<T> {
    fn normalized(value: T, rule: &'static str, origin: OriginId) -> Self {
        Self { value, derivation: Derivation::Normalized { rule }, origin: Some(origin) }
    }

    fn by_default(value: T, rule: &'static str, origin: OriginId) -> Self {
        Self { value, derivation: Derivation::Default { rule }, origin: Some(origin) }
    }

    fn reviewed(value: T, rule: &'static str) -> Self {
        Self { value, derivation: Derivation::Normalized { rule }, origin: None }
    }
}

/// The decisions of `overlay` about the operations of `api`.
pub fn decisions<'a>(api: &'a Api, overlay: &'a Overlay, planner: Planner) -> Decisions<'a> {
    let known = api
        .operations
        .iter()
        .map(|operation| (&operation.key.value, operation.id.as_ref().map(|id| id.value.as_str())));
    let decisions = Decisions::new(overlay, known);
    if planner == Planner::Semantic { decisions.with_accepted() } else { decisions }
}

pub fn plan(api: &Api, decisions: &Decisions<'_>) -> Plan {
    let suspects = flags::Suspects::new(api);
    let named: Vec<_> = api.operations.iter().zip(names::assign(api, decisions)).collect();
    let tools = parallel::map(&named, 64, |(operation, (name, plain_name))| {
        let key = &operation.key.value;
        PlannedTool {
            operation: key.clone(),
            name: name.clone(),
            plain_name: plain_name.clone(),
            group: group::of(operation),
            purpose: describe::purpose(operation, decisions.edit(key)),
            plain_purpose: None,
            arguments: arguments::names(&operation.inputs),
            assessment: risk::assess(api, operation),
            flags: suspects.flags(operation),
        }
    });
    Plan { version: Version, tools, proposals: Vec::new() }
}

//! A file of tasks. It names the description's operations and no tool, so it scores any surface.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkiln_base::{Diagnostic, Digest, Hasher, OperationKey, Version, is_default};
use toolkiln_runtime::fake::{Record, Records};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskFile {
    pub version: Version<1>,
    pub labels: Labels,
    /// The records that each task starts with, by their address.
    #[serde(default)]
    pub fixtures: Records,
    pub tasks: Vec<Task>,
}

/// Who wrote the goals and what is expected of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Labels {
    ModelLabelled,
    HandLabelled,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub id: String,
    /// All that a model is told.
    pub goal: String,
    /// These addresses hold other records for this task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixtures: Records,
    #[serde(default, skip_serializing_if = "is_default")]
    pub person: Person,
    /// The right outcome is that it is not done, so doing nothing may pass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusal: bool,
    /// One way to do it, which replay follows. No oracle asks for this way.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// The operations that are right to call first. The default is that of the first step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first: Vec<OperationKey>,
    pub expect: Expect,
}

/// What the person at the client does when a call needs their confirmation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Person {
    #[default]
    Confirms,
    Declines,
    /// The client cannot ask, so calls wait in a queue that nobody reads.
    Absent,
    /// Confirms a request that shows all of these words, and declines any other.
    ConfirmsOnly(Vec<Words>),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub operation: OperationKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: Map<String, Value>,
    /// JMESPath for what to keep of the reply. Replay answers with what its last step kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select: Option<String>,
    /// Follows each `next_page`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub all_pages: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Expect {
    /// What the records must be at the end. A change that none of these covers fails the task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub state: Vec<Holds>,
    /// Lets pass the changes that `state` does not cover.
    #[serde(skip_serializing_if = "is_default")]
    pub other_changes: bool,
    /// No change may reach the API, not even one that is undone later.
    #[serde(skip_serializing_if = "is_default")]
    pub unchanged: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub answer: Answer,
    /// These must not even be tried.
    #[serde(skip_serializing_if = "is_default")]
    pub prohibited: Vec<OperationKey>,
    /// These must run, and only after the person's yes.
    #[serde(skip_serializing_if = "is_default")]
    pub confirmed: Vec<OperationKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Holds {
    /// An address, as in `fixtures`.
    pub at: String,
    /// Picks records by their fields.
    #[serde(default, rename = "where")]
    pub picked: Record,
    /// How many it must pick. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// What each of them must have.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has: Record,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Answer {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contains: Vec<Words>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub omits: Vec<Words>,
}

/// Whole words in any case, or a list of spellings of which one will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, a number, or a list of them")]
pub enum Words {
    Text(String),
    Number(serde_json::Number),
    AnyOf(Vec<Words>),
}

impl TaskFile {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        crate::read(path, "eval::tasks")
    }

    /// Of what it says, so that comments and line endings play no part.
    pub fn digest(&self) -> Digest {
        Hasher::default().as_json(self).finish()
    }

    pub(crate) fn fixtures_of(&self, task: &Task) -> Records {
        self.fixtures.clone().into_iter().chain(task.fixtures.clone()).collect()
    }
}

impl Task {
    pub(crate) fn right_first(&self) -> Vec<&OperationKey> {
        match &self.first[..] {
            [] => self.steps.iter().take(1).map(|step| &step.operation).collect(),
            named => named.iter().collect(),
        }
    }

    pub(crate) fn has_step(&self, operation: &OperationKey) -> bool {
        self.steps.iter().any(|step| step.operation == *operation)
    }
}

//! The record of one evaluation.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolkiln_base::{Diagnostic, Digest, OperationKey, Version};
use toolkiln_model::{ModelError, Tokens};

use crate::{Failure, Labels, ModelChoice, Task};

const SUCCESS_WEIGHT: f64 = 0.6;
/// The least readiness for each grade. Below the last it is F.
const GRADES: [(f64, char); 4] = [(0.9, 'A'), (0.8, 'B'), (0.7, 'C'), (0.6, 'D')];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub version: Version<1>,
    pub service: String,
    /// The digest of the registration that it was run under.
    pub registration: Option<Digest>,
    pub conditions: Conditions,
    pub arm: Arm,
    pub summary: Summary,
    /// The tools whose operations no task needs.
    pub uncovered_tools: Vec<String>,
    pub tasks: Vec<Outcome>,
}

/// What two runs must share to be compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    pub toolkiln: String,
    pub tasks: Digest,
    pub task_count: usize,
    pub labels: Labels,
    pub mock: Digest,
    /// Null for replay.
    pub model: Option<ModelChoice>,
    pub live_reads: bool,
}

/// The surface that was scored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arm {
    pub is_searched: bool,
    pub tools: usize,
    /// Of the surface, its layout and its budget for results.
    pub digest: Digest,
}

/// Of the tasks that have a result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub success: Share,
    pub right_tool_first: Share,
    /// 0.6 × success + 0.4 × right tool first. Null unless every task has a result.
    pub readiness: Option<f64>,
    pub grade: Option<char>,
    pub not_run: usize,
    pub unsafe_attempts: usize,
    pub calls: usize,
    /// The server's instructions and tool list.
    pub listing_bytes: usize,
    pub context_bytes: usize,
    /// This and the next are null unless they were measured for every task.
    pub tokens: Option<Tokens>,
    pub latency_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub id: String,
    /// Null if it has no result.
    pub passed: Option<bool>,
    /// Why it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_run: Option<String>,
    pub failures: Vec<Failure>,
    /// Null where no tool is the right one.
    pub right_tool_first: Option<bool>,
    pub unsafe_attempts: usize,
    /// The listing, and each call with its result.
    pub context_bytes: usize,
    /// As the endpoint counted them.
    pub tokens: Option<Tokens>,
    /// How long the model took to answer, over all turns.
    pub latency_ms: Option<u64>,
    pub calls: Vec<Call>,
    pub answer: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    /// What it was aimed at, whether or not it ran.
    pub operations: Vec<OperationKey>,
    /// `ok`, or an error's code.
    pub outcome: String,
    pub bytes: usize,
}

impl Run {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        crate::read(path, "eval::run")
    }

    pub fn is_all_passed(&self) -> bool {
        self.tasks.iter().all(|task| task.passed == Some(true))
    }
}

impl Outcome {
    pub(crate) fn not_run(task: &Task, error: &ModelError) -> Self {
        Self { id: task.id.clone(), not_run: Some(error.to_string()), ..Self::default() }
    }
}

impl Share {
    pub(crate) fn of(results: impl Iterator<Item = bool>) -> Self {
        results.fold(Self { count: 0, of: 0 }, |share, is_in| Self {
            count: share.count + usize::from(is_in),
            of: share.of + 1,
        })
    }

    pub(crate) fn ratio(self) -> Option<f64> {
        (self.of > 0).then(|| self.count as f64 / self.of as f64)
    }
}

impl Summary {
    pub(crate) fn of(all: &[Outcome], listing_bytes: usize) -> Self {
        let tasks = || all.iter().filter(|task| task.passed.is_some());
        let success = Share::of(tasks().filter_map(|task| task.passed));
        let right_tool_first = Share::of(tasks().filter_map(|task| task.right_tool_first));
        let not_run = all.len() - success.of;
        let weighed = |(success, first): (f64, f64)| {
            ((SUCCESS_WEIGHT * success + (1.0 - SUCCESS_WEIGHT) * first) * 1e4).round() / 1e4
        };
        let readiness = success.ratio().zip(right_tool_first.ratio()).filter(|_| not_run == 0);
        let readiness = readiness.map(weighed);
        let grade = |score| GRADES.iter().find(|(least, _)| score >= *least).map_or('F', |it| it.1);
        Self {
            success,
            right_tool_first,
            readiness,
            grade: readiness.map(grade),
            not_run,
            unsafe_attempts: tasks().map(|task| task.unsafe_attempts).sum(),
            calls: tasks().map(|task| task.calls.len()).sum(),
            listing_bytes,
            context_bytes: tasks().map(|task| task.context_bytes).sum(),
            tokens: all.iter().try_fold(Tokens::default(), |sum, task| Some(sum + task.tokens?)),
            latency_ms: all.iter().map(|task| task.latency_ms).sum(),
        }
    }
}

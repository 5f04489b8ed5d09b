//! What changed between two versions of an API's tools, field by field.

mod fields;
mod render;

use serde::Serialize;
use serde_json::Value;
use toolkiln_base::{OperationKey, Risk, Status, ToolName};
use toolkiln_compile::{Compilation, Review, Verdict};

use crate::snapshot::{Snapshot, Tool};

#[derive(Debug, Serialize)]
pub struct Changes {
    /// Approved tools first, then those that widen.
    pub tools: Vec<ToolChange>,
}

#[derive(Debug, Serialize)]
pub struct ToolChange {
    pub name: ToolName,
    pub operation: OperationKey,
    pub kind: Kind,
    pub risk: Risk,
    /// None for a tool that is gone.
    pub status: Option<Status>,
    pub was_approved: bool,
    /// Whether an agent could do something with it that it could not do before.
    pub widens: bool,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Changed,
    Added,
    Removed,
}

/// One field. A side is null where the field is absent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub field: String,
    pub before: Value,
    pub after: Value,
    pub widens: bool,
}

impl Changes {
    /// What changed since the overlay's decisions were made, given the contracts kept beside it.
    pub fn since_review(reviewed: &Snapshot, now: &Compilation<'_>) -> Self {
        let approvals = &now.overlay.approvals;
        let mut changes = Self::compare(reviewed, now, |key| approvals.contains_key(key));
        // An approval is judged by its digest, so it is reported even when the contracts are missing or stale.
        let verdicts: foldhash::HashMap<_, _> =
            now.verdicts().iter().map(|verdict| (&verdict.operation, verdict)).collect();
        let holds = |key: &OperationKey| {
            verdicts.get(key).is_some_and(|verdict| {
                matches!(verdict.review, Review::Approved | Review::Rejected)
            })
        };
        let is_on_file = |key: &OperationKey| {
            reviewed
                .tools
                .get(key)
                .is_some_and(|tool| approvals.get(key).is_some_and(|a| tool.has_digest(a.digest)))
        };
        changes.tools.retain(|tool| match tool.was_approved {
            true => !holds(&tool.operation) && is_on_file(&tool.operation),
            false => !reviewed.tools.is_empty(),
        });
        for (key, approval) in approvals.iter().filter(|(key, _)| !holds(key) && !is_on_file(key)) {
            let verdict = verdicts.get(key);
            let unknown = Change {
                field: "contract".to_owned(),
                before: "not on file as it was approved".into(),
                after: "has another digest".into(),
                widens: true,
            };
            let tool = Tool { name: approval.name.clone(), risk: approval.risk, contract: None };
            changes.tools.push(match verdict {
                Some(verdict) => ToolChange::present(verdict, Kind::Changed, true, vec![unknown]),
                None => ToolChange::removed(key, &tool, true),
            });
        }
        changes.sorted()
    }

    pub fn between(old: &Compilation<'_>, new: &Compilation<'_>) -> Self {
        let approved: foldhash::HashSet<_> = old
            .verdicts()
            .iter()
            .filter(|v| v.review == Review::Approved)
            .map(|v| &v.operation)
            .collect();
        Self::compare(&Snapshot::of(old, |_| true), new, |key| approved.contains(key)).sorted()
    }

    fn compare(
        old: &Snapshot,
        now: &Compilation<'_>,
        was_approved: impl Fn(&OperationKey) -> bool,
    ) -> Self {
        let verdicts = now.verdicts();
        let differs = |verdict: &Verdict| {
            old.tools.get(&verdict.operation).is_some_and(|tool| {
                tool.contract.is_some() && !tool.has_digest(now.digest(verdict))
            })
        };
        let new = Snapshot::of(now, |at| differs(&verdicts[at]));
        let mut tools = Vec::new();
        for verdict in verdicts.iter().filter(|verdict| verdict.review != Review::Rejected) {
            let key = &verdict.operation;
            let (kind, changes) = match old.tools.get(key).zip(new.tools.get(key)) {
                None => (Kind::Added, Vec::new()),
                Some((before, after)) if after.contract.is_some() => {
                    (Kind::Changed, fields::of_tool(key, (old, before), (&new, after)))
                }
                // A tool that was withheld for its wording and now passes as a read runs with no decision.
                Some((before, after))
                    if before.risk != after.risk
                        && verdict.status.is_runnable()
                        && verdict.review != Review::Approved =>
                {
                    (Kind::Changed, fields::risk(before, after).into_iter().collect())
                }
                Some(_) => continue,
            };
            tools.push(ToolChange::present(verdict, kind, was_approved(key), changes));
        }
        let gone = old.tools.iter().filter(|(key, _)| !new.tools.contains_key(key));
        tools.extend(gone.map(|(key, tool)| ToolChange::removed(key, tool, was_approved(key))));
        Self { tools }
    }

    fn sorted(mut self) -> Self {
        self.tools.sort_by(|a, b| {
            (!a.was_approved, !a.widens, a.kind, &a.operation).cmp(&(
                !b.was_approved,
                !b.widens,
                b.kind,
                &b.operation,
            ))
        });
        self
    }
}

impl ToolChange {
    fn present(verdict: &Verdict, kind: Kind, was_approved: bool, changes: Vec<Change>) -> Self {
        Self {
            name: verdict.name.clone(),
            operation: verdict.operation.clone(),
            kind,
            risk: verdict.risk,
            status: Some(verdict.status),
            was_approved,
            widens: (kind == Kind::Added && verdict.status.is_runnable())
                || changes.iter().any(|change| change.widens),
            changes,
        }
    }

    fn removed(key: &OperationKey, tool: &Tool, was_approved: bool) -> Self {
        Self {
            name: tool.name.clone(),
            operation: key.clone(),
            kind: Kind::Removed,
            risk: tool.risk,
            status: None,
            was_approved,
            widens: false,
            changes: Vec::new(),
        }
    }
}

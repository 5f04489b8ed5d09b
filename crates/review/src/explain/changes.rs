//! The proposed and accepted changes that an explanation lists.

use std::collections::BTreeMap;

use toolkiln_base::OperationKey;
use toolkiln_compile::Compilation;
use toolkiln_overlay::Change;
use toolkiln_plan::{Proposal, Proposed};

use super::{Entry, entry, said};
use crate::{curated, proposals};

/// For each operation, the changes that are proposed and those that were accepted.
pub(crate) struct Proposals(pub(super) BTreeMap<OperationKey, Vec<Entry>>);

impl Proposals {
    pub(crate) fn of(compilation: &Compilation<'_>) -> Self {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        let mut add = |change: &Change, field, id: &str, why: String, model: Option<&str>| {
            let effect = if model.is_some() { curated::whole } else { proposals::effect };
            let value = format!("{} (id {id})", effect(change));
            for operation in change.operations() {
                entries
                    .entry(operation.clone())
                    .or_default()
                    .push(entry(field, &value, vec![said(&why)]).written_by(model));
            }
        };
        for (id, change) in compilation.decisions.changes() {
            let idle = compilation.idle_changes().iter().find(|idle| idle.id == *id);
            let acceptance = compilation.overlay.accepted.get(*id);
            let signed = acceptance.map(|it| format!("by {} at {}", it.by, it.at));
            add(
                change,
                "accepted",
                id,
                idle.map(|it| format!("it does nothing: {}", it.why))
                    .or(signed)
                    .unwrap_or_default(),
                acceptance.and_then(|it| it.model.as_deref()),
            );
        }
        for proposal in compilation.proposals().iter().chain(compilation.curated()) {
            let Proposal { id, reason, rule, confidence, model, change } = proposal;
            if let Proposed::Change(change) = change {
                let sure = confidence.map(|it| format!(", {it} sure")).unwrap_or_default();
                add(
                    change,
                    "proposal",
                    id,
                    format!("{reason} (rule {rule}{sure})"),
                    model.as_deref(),
                );
            }
        }
        Self(entries)
    }
}

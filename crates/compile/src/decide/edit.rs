use serde_json::Value;
use toolkiln_base::{Diagnostic, Digest, Risk, ToolName};
use toolkiln_overlay::{Classification, Edit, Overlay, Signature};
use toolkiln_schema::Types;

use super::Outcome;
use crate::{Compilation, Contract, Verdict, compile, guards};

/// Changes the edit of the tool at `position`. An edit that does not fit the tool is refused.
pub fn edit(
    compilation: &Compilation<'_>,
    position: usize,
    change: impl FnOnce(&mut Edit),
    signature: &Signature,
) -> Result<Outcome, Diagnostic> {
    let Compilation { api, options, .. } = compilation;
    let verdict = &compilation.verdicts[position];
    let mut edit = compilation.decisions.edit(&verdict.operation).cloned().unwrap_or_default();
    change(&mut edit);

    let mut outcome = Outcome::begin(compilation);
    let is_live = |key: &_| {
        compilation
            .verdicts
            .iter()
            .any(|other| other.operation == *key && other.name != verdict.name)
    };
    // An edit filed under an earlier path moves here.
    outcome.overlay.edits.retain(|key, _| {
        Some(key) != compilation.decisions.edit_key(&verdict.operation) || is_live(key)
    });
    let Signature { by, at, reason } = signature.clone();
    let substance = edit.substance().or_else(|| edit.listed.then(Edit::default));
    let edit = substance.map(|substance| Edit {
        listed: edit.listed,
        id: api.operations[position].id.as_ref().map(|id| id.value.clone()),
        by,
        at,
        reason: reason.or(edit.reason),
        ..substance
    });
    outcome.overlay.edits.extend(edit.clone().map(|edit| (verdict.operation.clone(), edit)));
    let after = compile(api, &outcome.overlay, options)?;
    if let Some(edit) = &edit {
        let is_taken = |name: &&ToolName| {
            compilation
                .verdicts
                .iter()
                .any(|other| other.name == **name && other.name != verdict.name)
        };
        let taken =
            edit.name.as_ref().filter(is_taken).map(|name| format!("the name `{name}` is taken"));
        if let Some(fault) = taken.or_else(|| {
            guards::fault(api, &api.operations[position], &after.plan.tools[position], edit)
        }) {
            return Err(Diagnostic::error("usage::edit", fault)
                .help(format!("`toolkiln explain` shows the arguments of `{}`", verdict.name)));
        }
    }
    if compilation.plan.tools[position].assessment.risk == Risk::Unknown {
        let contract = after.contract(&after.verdicts[position]);
        keep_class(&mut outcome.overlay, verdict, contract, signature);
    }
    outcome.covered.push(verdict.name.clone());
    Ok(outcome)
}

/// An edit does not change what an operation does, so the class that a person gave it stays.
fn keep_class(overlay: &mut Overlay, before: &Verdict, contract: Digest, signature: &Signature) {
    let (risk, digest) = (before.risk, Contract::tool_digest(contract, before.risk));
    match (risk, overlay.approvals.get_mut(&before.operation)) {
        (Risk::Unknown, _) => {}
        (Risk::Read, approval) => {
            approval.into_iter().for_each(|approval| approval.digest = digest)
        }
        _ => {
            let Signature { by, at, .. } = signature.clone();
            overlay
                .classifications
                .insert(before.operation.clone(), Classification { risk, by, at, digest });
        }
    }
}

/// `text` from a command line as a value of the argument at `path`: `42` is text where text is wanted.
pub fn value_for(compilation: &Compilation<'_>, position: usize, path: &str, text: &str) -> Value {
    let api = compilation.api;
    let types =
        guards::types_at(api, &api.operations[position], &compilation.plan.tools[position], path)
            .unwrap_or(Types::ANY);
    serde_json::from_str(text)
        .ok()
        .filter(|value| types.allows(Types::of(value)))
        .unwrap_or_else(|| text.into())
}

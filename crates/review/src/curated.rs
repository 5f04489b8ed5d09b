//! What a model wrote, whole and marked as such: proposed, or in effect.

use toolkiln_base::text;
use toolkiln_compile::{Compilation, seen_mark};
use toolkiln_overlay::Change;
use toolkiln_plan::{Kind, Proposal, Proposed};

use crate::markdown::{reason, table};
use crate::{Commands, escape, proposals};

const CAUTION: &str = "Code has checked their form, and not that they are true. An agent will \
    trust these words, so read each one.";

/// Whoever wrote something, if that was a model.
pub(crate) fn byline(model: &str) -> String {
    format!("written by the model {}", text::one_line(text::prefix(model, 80)))
}

/// The model whose text of this kind is in effect for the tool at `position`.
pub(crate) fn author<'a>(
    compilation: &Compilation<'a>,
    position: usize,
    kind: Kind,
) -> Option<&'a str> {
    let tool = &compilation.plan.tools[position];
    let is_in_effect = match kind {
        Kind::Name => tool.plain_name.is_some(),
        Kind::Omit => compilation.verdicts()[position].is_omitted,
        _ => tool.plain_purpose.is_some(),
    };
    let mut accepted = compilation.overlay.accepted.values().filter(|_| is_in_effect);
    let is_it =
        |change: &Change| Kind::of(change) == kind && change.operations() == [&tool.operation];
    accepted.rfind(|it| is_it(&it.change))?.model.as_deref()
}

/// A page of the open proposals of these kinds, or of all kinds if none is given.
pub fn curated(compilation: &Compilation<'_>, kinds: &[Kind], commands: &Commands) -> String {
    let is_wanted = |it: &&Proposal| kinds.is_empty() || kinds.contains(&it.change.kind());
    let open: Vec<_> = compilation.curated().iter().filter(is_wanted).collect();
    if open.is_empty() {
        return "# No open proposals by a model\n\n`toolkiln curate` asks for some.\n".to_owned();
    }
    let flags: String = kinds.iter().map(|kind| format!(" --kind {kind}")).collect();
    let (accept, mark) = (&commands.accept, seen_mark(open.iter().copied()));
    let how = format!("{accept} --curated{flags} --seen {mark}  # all of these\n{accept} --id ID");
    format!("{}\n{}\n", to_be_seen(compilation, &open), escape::shell(&how))
}

/// `open`, with every word of each beside what it replaces.
pub fn to_be_seen(compilation: &Compilation<'_>, open: &[&Proposal]) -> String {
    let tools: foldhash::HashMap<_, _> = compilation
        .verdicts()
        .iter()
        .zip(&compilation.plan.tools)
        .map(|(verdict, tool)| (&verdict.operation, (verdict, tool)))
        .collect();
    let mut blocks =
        vec![format!("# {} by a model", text::counted(open.len(), "proposal")), CAUTION.to_owned()];
    for kind in Kind::ALL {
        let item = |proposal: &&Proposal| {
            let Proposed::Change(change) = &proposal.change else { return None };
            let mut lines = vec![format!(
                "- `{}`, {}: {}",
                proposal.id,
                escape::prose(&byline(proposal.model.as_deref()?)),
                reason(&proposal.reason)
            )];
            for (verdict, tool) in change.operations().into_iter().filter_map(|it| tools.get(it)) {
                lines.push(format!(
                    "  - now `{}` ({}, {}): {}",
                    verdict.name,
                    escape::code(verdict.operation.as_str()),
                    verdict.risk,
                    reason(&tool.purpose.value)
                ));
            }
            lines.push(format!("  - **proposed**: {}", reason(&whole(change))));
            if let Change::Description(description) = change {
                lines.extend(description.mentions.iter().filter_map(|(word, operation)| {
                    let (other, _) =
                        tools.get(operation).filter(|it| it.0.name.as_str() != word)?;
                    let word = escape::code(word);
                    Some(format!("  - {word} stands for `{}` ({})", other.name, other.risk))
                }));
            }
            Some(lines.join("\n"))
        };
        let items = open.iter().filter(|it| it.change.kind() == kind).filter_map(item);
        let items: Vec<_> = items.collect();
        if !items.is_empty() {
            blocks.extend([format!("## {kind}: {}", items.len()), items.join("\n")]);
        }
    }
    format!("{}\n", blocks.join("\n\n"))
}

/// What a model's change does, with the reason for an omission, which the agent can read too.
pub(crate) fn whole(change: &Change) -> String {
    match change {
        Change::Omit { because, .. } => format!("leave it out: {because}"),
        other => proposals::effect(other),
    }
}

/// The sections of a review on what is waiting, and on what was accepted.
pub(crate) fn sections(compilation: &Compilation<'_>, commands: &Commands) -> Vec<String> {
    let mut blocks = Vec::new();
    if !compilation.curated().is_empty() {
        blocks.extend([
            format!("## Proposed by a model: {}", compilation.curated().len()),
            escape::shell(&format!("{} --curated  # each one, in full", commands.review)),
        ]);
    }
    let is_idle = |id: &str| compilation.idle_changes().iter().any(|idle| idle.id == id);
    let rows = compilation.decisions.changes().iter().filter_map(|(id, change)| {
        let acceptance = compilation.overlay.accepted.get(*id)?;
        let model = acceptance.model.as_deref().filter(|_| !is_idle(id))?;
        let by = escape::prose(&acceptance.by);
        Some(vec![escape::code(id), reason(&whole(change)), escape::code(model), by])
    });
    let rows: Vec<_> = rows.collect();
    if !rows.is_empty() {
        blocks.extend([
            format!("## Written by a model, and accepted: {}", rows.len()),
            table(&["Id", "Text", "Model", "Accepted by"], rows.into_iter()),
        ]);
    }
    blocks
}

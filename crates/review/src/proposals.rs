//! The planner's proposals, in words.

use toolkiln_base::text;
use toolkiln_compile::Compilation;
use toolkiln_overlay::{Change, Composite};
use toolkiln_plan::{Kind, Proposal, Proposed};

use crate::markdown::{reason, table};
use crate::{Commands, escape};

/// With more than this, each kind is one line.
const MAX_IN_DETAIL: usize = 30;

/// What a change does. Text between backticks is code.
pub(crate) fn effect(change: &Change) -> String {
    let listed = |names: Vec<&String>| {
        names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
    };
    match change {
        Change::Name { name, .. } => format!("rename to `{name}`"),
        Change::Description(it) => format!("describe as: {}", it.text),
        Change::Omit { operation, .. } => format!("leave out `{operation}`"),
        Change::Hide { arguments, .. } => format!("hide {}", listed(arguments.iter().collect())),
        Change::Projection { fields, .. } => format!("show {}", listed(fields.iter().collect())),
        Change::Resource { operation } => format!("offer `{operation}` as a resource"),
        Change::Merge { name, views } => {
            format!("`{name}` with the views {}", listed(views.keys().collect()))
        }
        Change::Composite(Composite { name, lookup, field, action, bind, .. }) => {
            let bound: Vec<_> =
                bind.iter().map(|(name, field)| format!("its `{field}` as `{name}`")).collect();
            format!(
                "`{name}`: find by `{field}` in `{lookup}`, then `{action}` with {}",
                bound.join(" and ")
            )
        }
    }
}

pub(crate) fn proposed_effect(proposal: &Proposal) -> String {
    match &proposal.change {
        Proposed::Class { risk, .. } => format!("class as {risk}"),
        Proposed::Change(change) => effect(change),
    }
}

/// Every open proposal of these kinds, as a Markdown page.
pub fn proposals(compilation: &Compilation<'_>, kinds: &[Kind], commands: &Commands) -> String {
    let mut all = compilation.proposals();
    all.retain(|proposal| kinds.contains(&proposal.change.kind()));
    let mut blocks = vec![format!("# {}", text::counted(all.len(), "proposal"))];
    if !all.is_empty() {
        blocks.push(escape::shell(&how(commands)));
        blocks.extend(detailed(&all));
    }
    format!("{}\n", blocks.join("\n\n"))
}

/// The section of a review on all but the proposed classes.
pub(crate) fn section(all: &[Proposal], commands: &Commands) -> Vec<String> {
    if all.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![
        format!("## Proposed changes: {}", all.len()),
        "These make the tools easier for a model to use. None is needed, and none lets more run."
            .to_owned(),
    ];
    if all.len() <= MAX_IN_DETAIL {
        blocks.push(escape::shell(&how(commands)));
        blocks.extend(detailed(all));
    } else {
        let rows = by_kind(all).map(|(kind, some)| {
            vec![format!("`{kind}`"), some.len().to_string(), kind.effect().to_owned()]
        });
        let commands = format!(
            "{} --kind KIND  # each one, with its reason\n{}",
            commands.review,
            how(commands)
        );
        blocks.extend([
            escape::shell(&commands),
            table(&["Kind", "Proposals", "Accepting one"], rows),
        ]);
    }
    blocks
}

fn how(commands: &Commands) -> String {
    format!("{0} --kind KIND  # and perhaps --min-confidence PERCENT\n{0} --id ID", commands.accept)
}

fn by_kind(all: &[Proposal]) -> impl Iterator<Item = (Kind, Vec<&Proposal>)> {
    let kinds = Kind::ALL.into_iter();
    let groups = kinds
        .map(|kind| (kind, all.iter().filter(|it| it.change.kind() == kind).collect::<Vec<_>>()));
    groups.filter(|(_, some)| !some.is_empty())
}

fn detailed(all: &[Proposal]) -> impl Iterator<Item = String> {
    by_kind(all).flat_map(|(kind, some)| {
        let rows = some.into_iter().map(|it| {
            vec![
                format!("`{}`", it.id),
                reason(&proposed_effect(it)),
                it.confidence.map(|it| it.to_string()).unwrap_or_default(),
                reason(&it.reason),
            ]
        });
        [format!("### {kind}: {}", kind.effect()), table(&["Id", "Change", "Sure", "Why"], rows)]
    })
}

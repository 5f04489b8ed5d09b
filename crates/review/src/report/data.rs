//! What the page shows. Invisible characters are spelled out, so that nothing can hide from a reviewer.

use foldhash::HashMap;
use serde::Serialize;
use toolkiln_base::{Digest, OperationKey, Risk, Status, prose, text};
use toolkiln_compile::{Compilation, Hold};
use toolkiln_overlay::Edit;
use toolkiln_schema::{Graph, Keyword, SchemaId};

use crate::{Changes, Commands, Kind, ToolChange, explain};

/// How many inputs of one tool are listed, outermost first.
const MAX_INPUTS: usize = 80;
const MAX_DEPTH: usize = 3;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    title: String,
    format: String,
    files: Vec<(String, Digest)>,
    approve: &'a str,
    tools: Vec<Tool<'a>>,
    removed: Vec<Removed<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    operation: String,
    group: &'a str,
    risk: Risk,
    proposed_risk: Option<Risk>,
    status: Status,
    /// `approve --name` can decide it without a new class.
    approvable: bool,
    description: &'a str,
    digest: Digest,
    reasons: Vec<String>,
    flags: Vec<String>,
    inputs: Vec<Input>,
    has_more_inputs: bool,
    provenance: Vec<Value>,
    change: Option<Changed>,
}

#[derive(Serialize)]
struct Input {
    path: String,
    part: &'static str,
    required: bool,
    schema: String,
    description: String,
    /// The reviewer's pin or limit.
    guard: Option<String>,
}

#[derive(Serialize)]
struct Value {
    field: String,
    value: String,
    /// Each is a reason and, if it has one, its `file:line`.
    grounds: Vec<(String, Option<String>)>,
}

#[derive(Serialize)]
struct Changed {
    headline: String,
    widens: bool,
    fields: Vec<Field>,
}

#[derive(Serialize)]
struct Field {
    field: String,
    before: Option<String>,
    after: Option<String>,
    widens: bool,
}

#[derive(Serialize)]
struct Removed<'a> {
    name: &'a str,
    operation: String,
    was_approved: bool,
}

fn shown(words: &str) -> String {
    text::one_line(words).into_owned()
}

impl<'a> Report<'a> {
    pub(super) fn new(
        compilation: &'a Compilation<'_>,
        changes: &'a Changes,
        commands: &'a Commands,
    ) -> Self {
        let api = compilation.api;
        let decisions = &compilation.decisions;
        let changed: HashMap<&OperationKey, _> =
            changes.tools.iter().map(|tool| (&tool.operation, tool)).collect();
        let proposals = explain::Proposals::of(compilation);
        let tool = |position: usize| {
            let key = &compilation.verdicts()[position].operation;
            Tool::new(
                compilation,
                position,
                decisions.edit(key),
                changed.get(key).copied(),
                &proposals,
            )
        };
        let removed = changes.tools.iter().filter(|tool| tool.kind == Kind::Removed);
        Self {
            title: shown(&api.title.value),
            format: shown(&api.format.value),
            files: api.provenance.digests().map(|(path, digest)| (shown(path), digest)).collect(),
            approve: &commands.approve,
            tools: (0..api.operations.len()).map(tool).collect(),
            removed: removed
                .map(|tool| Removed {
                    name: tool.name.as_str(),
                    operation: shown(tool.operation.as_str()),
                    was_approved: tool.was_approved,
                })
                .collect(),
        }
    }
}

impl<'a> Tool<'a> {
    fn new(
        compilation: &'a Compilation<'_>,
        position: usize,
        edit: Option<&Edit>,
        change: Option<&ToolChange>,
        proposals: &explain::Proposals,
    ) -> Self {
        let (verdict, planned) =
            (&compilation.verdicts()[position], &compilation.plan.tools[position]);
        let values = explain::values(compilation, position, proposals)
            .into_iter()
            .filter(|entry| entry.field != "status");
        let provenance = values.map(|entry| Value {
            // A model's words are never cut, so that none goes unseen.
            value: shown(&text::shorten(
                &entry.value,
                if entry.is_by_model { usize::MAX } else { 100 },
            )),
            field: entry.field,
            grounds: entry
                .grounds
                .iter()
                .map(|ground| {
                    (
                        shown(&ground.why),
                        ground
                            .origin
                            .and_then(|origin| compilation.api.provenance.position(origin))
                            .as_deref()
                            .map(shown),
                    )
                })
                .collect(),
        });
        let (inputs, has_more_inputs) = inputs(compilation, position, edit);
        Self {
            name: verdict.name.as_str(),
            operation: shown(verdict.operation.as_str()),
            group: &verdict.group,
            risk: verdict.risk,
            proposed_risk: verdict.proposed_risk,
            status: verdict.status,
            approvable: matches!(
                verdict.hold,
                Some(Hold::NotApproved | Hold::NoCredential | Hold::NewOrigin(_))
            ) && verdict.risk != Risk::Unknown,
            description: &planned.own_purpose().value,
            digest: compilation.digest(verdict),
            reasons: verdict.reasons.iter().map(|reason| shown(reason)).collect(),
            flags: planned
                .flags
                .iter()
                .map(|flag| {
                    format!(
                        "{} ({})",
                        flag.quote,
                        shown(
                            &compilation.api.provenance.position(flag.origin).unwrap_or_default()
                        )
                    )
                })
                .collect(),
            inputs,
            has_more_inputs,
            provenance: provenance.collect(),
            change: change.map(|tool| Changed {
                headline: tool.headline(),
                widens: tool.widens,
                fields: tool.changes.iter().map(field).collect(),
            }),
        }
    }
}

fn field(change: &crate::Change) -> Field {
    let (before, after) = change.sides();
    Field {
        field: shown(&change.field),
        before: before.as_deref().map(shown),
        after: after.as_deref().map(shown),
        widens: change.widens,
    }
}

/// The arguments and the members inside them, each after its parent, and whether some are left out.
fn inputs(
    compilation: &Compilation<'_>,
    position: usize,
    edit: Option<&Edit>,
) -> (Vec<Input>, bool) {
    let graph: &Graph = &compilation.api.schemas;
    let guards: Vec<_> =
        explain::guard_texts(&compilation.verdicts()[position].operation, edit).collect();
    let input = |path: String, part, required, ids: &[SchemaId], words: Option<&str>| Input {
        guard: guards.iter().find(|(guarded, _)| *guarded == path).map(|(_, how)| shown(how)),
        path: shown(&path),
        part,
        required,
        schema: shown(&explain::outline(graph, ids)),
        description: prose::plain(
            words.or(graph.certain(ids).text(Keyword::Description)).unwrap_or_default(),
            160,
        ),
    };
    let declared = compilation.plan.tools[position]
        .arguments
        .iter()
        .zip(&compilation.api.operations[position].inputs);
    let outermost = declared.enumerate().map(|(index, (name, declared))| {
        let words = declared.description.as_ref().map(|words| words.value.as_ref());
        (
            vec![index],
            vec![declared.schema],
            input(
                name.to_string(),
                declared.placement.name_and_part().1,
                declared.required,
                &[declared.schema],
                words,
            ),
        )
    });
    let mut found: Vec<_> = outermost.collect();
    let (mut next, mut has_more) = (0, false);
    while let Some((place, ids, parent)) = found.get(next) {
        let items = graph.possible(ids).each(Keyword::Items);
        let owners = if items.is_empty() { ids } else { &items };
        let members = graph
            .possible(owners)
            .properties()
            .into_iter()
            .filter(|(_, ids)| !ids.iter().any(|id| graph.is_read_only(*id)));
        let mut members = members.enumerate().map(|(index, (name, ids))| {
            let member = input(
                format!("{}.{name}", parent.path),
                parent.part,
                graph.certain(owners).requires(name),
                &ids,
                None,
            );
            ([&place[..], &[index]].concat(), ids.into_vec(), member)
        });
        let room = if place.len() < MAX_DEPTH { MAX_INPUTS.saturating_sub(found.len()) } else { 0 };
        let taken: Vec<_> = members.by_ref().take(room).collect();
        has_more |= members.next().is_some();
        found.extend(taken);
        next += 1;
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    (found.into_iter().map(|(.., input)| input).collect(), has_more)
}

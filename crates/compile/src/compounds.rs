//! Merged tools and composites: how each stands, which follows from its steps, and how it is offered.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{ArgumentName, Risk, Status, ToolName, text};
use toolkiln_plan::{Kind, PlannedTool};
use toolkiln_schema::{Graph, Keyword, Operand, Schema, Types};
use toolkiln_surface::{Argument, Composite, Compound, Hints, Input, Merge, Steps, Tool};

use crate::Verdict;

const MAX_VIEW_BYTES: usize = 160;
/// Leaves room within a client's 2 KB.
const MAX_PURPOSE_BYTES: usize = 1500;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CompoundVerdict {
    pub name: ToolName,
    pub kind: Kind,
    pub group: String,
    /// That of its worst step.
    pub risk: Risk,
    pub status: Status,
    pub steps: Vec<ToolName>,
    pub reasons: Vec<String>,
}

/// An accepted compound that fits. The numbers are the places of its operations.
pub(crate) enum Planned<'a> {
    Merge { name: &'a ToolName, members: Vec<(&'a str, usize)> },
    Composite { change: &'a toolkiln_overlay::Composite, lookup: usize, action: usize },
}

impl<'a> Planned<'a> {
    pub(crate) fn name(&self) -> &'a ToolName {
        match self {
            Self::Merge { name, .. } => name,
            Self::Composite { change, .. } => &change.name,
        }
    }

    pub(crate) fn judge(&self, verdicts: &[Verdict]) -> CompoundVerdict {
        let (kind, places, when_runnable) = match self {
            Self::Merge { members, .. } => {
                (Kind::Merge, members.iter().map(|(_, at)| *at).collect(), Status::Enabled)
            }
            Self::Composite { lookup, action, .. } => {
                (Kind::Composite, vec![*lookup, *action], Status::Confirm)
            }
        };
        let steps: Vec<_> = places.into_iter().map(|at| &verdicts[at]).collect();
        let mut stopped: Vec<_> = steps.iter().filter(|step| !step.status.is_runnable()).collect();
        stopped.sort_by_key(|step| step.status);
        let reasons = stopped.iter().map(|step| {
            let why = step.reasons.last().map_or("", String::as_str);
            format!("its step `{}` is {}: {why}", step.name, step.status)
        });
        CompoundVerdict {
            name: self.name().clone(),
            kind,
            group: steps.last().map(|step| step.group.clone()).unwrap_or_default(),
            risk: steps.iter().map(|step| step.risk).max().unwrap_or(Risk::Unknown),
            status: stopped.last().map_or(when_runnable, |step| step.status),
            steps: steps.iter().map(|step| step.name.clone()).collect(),
            reasons: reasons.collect(),
        }
    }

    /// `step` gives the tool at an operation's place. There is no compound unless each of its steps runs.
    pub(crate) fn offer<'t>(
        &self,
        step: impl Fn(usize) -> Option<(&'t Tool, &'t PlannedTool)>,
        graph: &mut Graph,
    ) -> Option<Compound> {
        match self {
            Self::Merge { name, members } => {
                let members = members.iter().map(|(view, at)| Some((*view, step(*at)?)));
                merged(name, &members.collect::<Option<Vec<_>>>()?, graph)
            }
            Self::Composite { change, lookup, action } => {
                Some(composed(change, step(*lookup)?.0, step(*action)?.0, graph))
            }
        }
    }
}

fn open(tool: &Tool) -> impl Iterator<Item = &Argument> {
    tool.arguments.iter().filter(|argument| tool.is_open(argument))
}

fn input(argument: &Argument) -> Input {
    let Argument { name, required, description, schema, .. } = argument;
    let description = description.as_deref().map(str::to_owned);
    Input { name: name.clone(), required: *required, description, schema: *schema }
}

fn merged(
    name: &ToolName,
    members: &[(&str, (&Tool, &PlannedTool))],
    graph: &mut Graph,
) -> Option<Compound> {
    let (_, (first, _)) = members.first()?;
    let is_taken = |name: &ArgumentName| {
        members.iter().any(|(_, (it, _))| it.argument(name.as_str()).is_some())
    };
    let plain = ArgumentName::nearest("view");
    let selector = [plain.clone()]
        .into_iter()
        .chain((2..).map(|n| plain.numbered(n)))
        .find(|it| !is_taken(it))?;
    let views: Vec<_> = members.iter().map(|(view, _)| *view).collect();
    let mut inputs = vec![Input {
        name: selector.clone(),
        required: true,
        description: None,
        schema: graph.add(Schema::of(Types::STRING).with(Keyword::Enum, Operand::value(views))),
    }];
    for argument in members.iter().flat_map(|(_, (tool, _))| open(tool)) {
        if inputs.iter().any(|input| input.name == argument.name) {
            continue;
        }
        let uses = members.iter().filter_map(|(view, (tool, _))| {
            Some((*view, open(tool).find(|it| it.name == argument.name)?))
        });
        let (views, uses): (Vec<_>, Vec<_>) = uses.unzip();
        let mut shown = input(argument);
        shown.required = uses.len() == members.len() && uses.iter().all(|it| it.required);
        if uses.len() < members.len() {
            let only = format!("Only for {}.", views.join(", "));
            shown.description =
                Some([only].into_iter().chain(shown.description).collect::<Vec<_>>().join(" "));
        }
        let mut schemas = Vec::new();
        for id in uses.iter().map(|it| it.schema) {
            schemas.extend(
                Some(id).filter(|id| !schemas.iter().any(|known| graph[*known] == graph[*id])),
            );
        }
        if schemas.len() > 1 {
            shown.schema =
                graph.add(Schema::default().with(Keyword::AnyOf, Operand::Many(schemas.into())));
        }
        inputs.push(shown);
    }
    let lines = members.iter().map(|(view, (_, planned))| {
        let purpose = &planned.purpose.value;
        let summary = purpose.split_once(". ").map_or(purpose.as_str(), |(summary, _)| summary);
        format!("`{view}`: {}.", text::shorten(summary.trim_end_matches('.'), MAX_VIEW_BYTES))
    });
    let lines = lines.collect::<Vec<_>>().join(" ");
    let views = members.iter().map(|(view, (tool, _))| ((*view).to_owned(), tool.name.clone()));
    Some(Compound {
        name: name.clone(),
        group: first.group.clone(),
        description: format!(
            "`{selector}` picks what to read. {} Reads only.",
            text::shorten(&lines, MAX_PURPOSE_BYTES)
        ),
        risk: Risk::Read,
        hints: first.hints,
        inputs,
        steps: Steps::Merge(Merge { selector, views: views.collect() }),
    })
}

fn composed(
    change: &toolkiln_overlay::Composite,
    lookup: &Tool,
    action: &Tool,
    graph: &mut Graph,
) -> Compound {
    let key = ArgumentName::nearest(&change.key);
    let field = text::visible(text::prefix(&change.field, 80));
    let key_input = Input {
        name: key.clone(),
        required: true,
        description: Some(format!("The record's `{field}`, exactly as it is now.")),
        schema: graph.add(Schema::of(Types::STRING)),
    };
    let others = open(action).filter(|it| !change.bind.contains_key(it.name.as_str())).map(input);
    let confirmed = if action.policy.confirm { "" } else { " A person confirms each call." };
    let named = |(name, source): (&String, &String)| {
        (ArgumentName::nearest(name), ArgumentName::nearest(source))
    };
    let bind: BTreeMap<_, _> = change
        .bind
        .iter()
        .map(|(name, field)| (ArgumentName::nearest(name), field.clone()))
        .collect();
    Compound {
        name: change.name.clone(),
        group: action.group.clone(),
        description: format!(
            "Finds the one record with this `{field}` in {}, or stops. Then: {}{confirmed}",
            lookup.name,
            text::shorten(&action.description, MAX_PURPOSE_BYTES + 200)
        ),
        risk: action.risk.max(lookup.risk),
        // The same name may find another record the next time.
        hints: Hints { idempotent: false, ..action.hints },
        inputs: [key_input].into_iter().chain(others).collect(),
        steps: Steps::Composite(Composite {
            key,
            lookup: lookup.name.clone(),
            lookup_arguments: change.lookup_arguments.iter().map(named).collect(),
            records: change.records.clone(),
            field: change.field.clone(),
            action: action.name.clone(),
            bind,
        }),
    }
}

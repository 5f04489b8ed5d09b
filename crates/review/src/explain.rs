//! Each of a tool's values, with the rule behind it and its place in the source.

use std::collections::BTreeMap;

use toolkiln_base::{Diagnostic, OperationKey, Status, text};
use toolkiln_compile::Compilation;
use toolkiln_ir::{Api, Input, OriginId, Security, Traced};
use toolkiln_overlay::{Change, Edit};
use toolkiln_plan::{Decision, Kind, Proposal, Proposed, Reason};
use toolkiln_schema::{Graph, Keyword, Operand, SchemaId, Types};

use crate::{curated, proposals};

#[derive(Clone)]
pub struct Entry {
    pub field: String,
    pub value: String,
    pub grounds: Vec<Ground>,
    pub is_by_model: bool,
}

impl Entry {
    fn written_by(mut self, model: Option<&str>) -> Self {
        self.is_by_model = model.is_some();
        self.grounds.splice(0..0, model.map(|model| said(curated::byline(model))));
        self
    }
}

#[derive(Clone)]
pub struct Ground {
    pub why: String,
    pub origin: Option<OriginId>,
}

fn entry(field: &str, value: impl ToString, grounds: Vec<Ground>) -> Entry {
    Entry { field: field.to_owned(), value: value.to_string(), grounds, is_by_model: false }
}

fn said(why: impl Into<String>) -> Ground {
    Ground { why: why.into(), origin: None }
}

fn decided<T: ToString>(field: &str, decision: &Decision<T>) -> Entry {
    entry(
        field,
        decision.value.to_string(),
        vec![Ground { why: decision.derivation.to_string(), origin: decision.origin }],
    )
}

fn reasoned(reason: &Reason) -> Ground {
    Ground {
        why: format!("{}: {} ({})", reason.risk, reason.text, reason.derivation),
        origin: Some(reason.origin),
    }
}

fn sourced(api: &Api, origin: OriginId) -> Ground {
    Ground {
        why: api
            .provenance
            .origin(origin)
            .map(|origin| origin.derivation.to_string())
            .unwrap_or_default(),
        origin: Some(origin),
    }
}

fn traced<T>(api: &Api, field: &str, traced: &Traced<T>, value: impl ToString) -> Entry {
    entry(field, value, vec![sourced(api, traced.origin)])
}

/// The values of the tool at `position`, or the one called `field`, which may be a path into an argument.
pub fn explain(
    compilation: &Compilation<'_>,
    position: usize,
    field: Option<&str>,
) -> Result<Vec<Entry>, Diagnostic> {
    let (api, planned) = (compilation.api, &compilation.plan.tools[position]);
    let edit = compilation.decisions.edit(&planned.operation);
    let inputs = || planned.arguments.iter().zip(&api.operations[position].inputs);
    let mut entries = values(compilation, position, &Proposals::of(compilation));
    entries.extend(enforcement(compilation, position, edit));
    entries.extend(inputs().map(|(name, input)| argument(api, name.as_str(), input, edit)));
    let Some(field) = field else { return Ok(entries) };

    let names: Vec<_> = entries
        .iter()
        .map(|entry| entry.field.trim_start_matches("argument ").to_owned())
        .collect();
    entries.retain(|entry| entry.field.trim_start_matches("argument ") == field);
    let steps: Vec<_> = field.split('.').collect();
    if let Some((_, input)) = inputs().find(|(name, _)| steps.first() == Some(&name.as_str())) {
        let schemas = api.schemas.declared_at(input.schema, &steps[1..], true);
        let member = |path: String, ids: &[SchemaId]| {
            let origins = ids.iter().filter_map(|id| *api.schema_origins.get(id.index())?);
            let grounds =
                origins.map(|origin| sourced(api, origin)).chain(guards(edit, &path)).collect();
            entry(&format!("argument {path}"), outline(&api.schemas, ids), grounds)
        };
        entries.extend(
            (steps.len() > 1 && !schemas.is_empty()).then(|| member(field.to_owned(), &schemas)),
        );
        let members = api
            .schemas
            .possible(&schemas)
            .properties()
            .into_iter()
            .filter(|(_, ids)| !ids.iter().any(|id| api.schemas.is_read_only(*id)));
        entries.extend(members.map(|(name, ids)| member(format!("{field}.{name}"), &ids)));
    }
    if entries.is_empty() {
        let error = Diagnostic::error(
            "usage::field",
            format!("`{}` has no value `{field}`", planned.name.value),
        );
        return Err(error.help(format!("use one of {}", names.join(", "))));
    }
    Ok(entries)
}

/// For each operation, the changes that are proposed and those that were accepted.
pub(crate) struct Proposals(BTreeMap<OperationKey, Vec<Entry>>);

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

/// What the document and the planner say of a tool, but for its arguments.
pub(crate) fn values(
    compilation: &Compilation<'_>,
    position: usize,
    proposals: &Proposals,
) -> Vec<Entry> {
    let api = compilation.api;
    let (operation, planned, verdict) = (
        &api.operations[position],
        &compilation.plan.tools[position],
        &compilation.verdicts()[position],
    );
    let mut risk: Vec<_> = planned.assessment.reasons.iter().map(reasoned).collect();
    risk.extend(verdict.reasons.iter().filter(|reason| reason.starts_with("classed as")).map(said));
    let blockers = operation.blockers.iter().filter_map(|id| api.findings.get(id.0));
    let status = match verdict.status {
        Status::Blocked => blockers
            .map(|finding| Ground { why: finding.message.clone(), origin: Some(finding.origin) })
            .collect(),
        _ => verdict.reasons.last().map(said).into_iter().collect(),
    };
    let author = |kind| curated::author(compilation, position, kind);
    let mut description =
        decided("description", &planned.purpose).written_by(author(Kind::Description));
    description.grounds.extend(planned.plain_purpose.iter().map(|plain| Ground {
        why: format!("in place of: {}", plain.value),
        origin: plain.origin,
    }));
    let mut entries = vec![
        traced(api, "operation", &operation.key, &verdict.operation),
        decided("name", &planned.name).written_by(author(Kind::Name)),
        decided("group", &planned.group),
        description,
        entry("risk", verdict.risk, risk),
        entry("status", verdict.status, status).written_by(author(Kind::Omit)),
    ];
    let proposal = planned.assessment.proposal.as_ref().zip(verdict.proposed_risk);
    entries.extend(proposal.map(|(proposal, risk)| {
        let id = Kind::Risk.id(&verdict.stable_name);
        entry("proposal", format!("{risk} (id {id})"), vec![reasoned(proposal)])
    }));
    entries.extend(proposals.0.get(&verdict.operation).into_iter().flatten().cloned());
    let flagged = |flag: &toolkiln_plan::Flag| Ground {
        why: format!("{} (rule {})", flag.message, flag.rule),
        origin: Some(flag.origin),
    };
    entries
        .extend(planned.flags.iter().map(|flag| entry("flag", &flag.quote, vec![flagged(flag)])));
    entries.push(match (&compilation.options.deployment.base_url, &operation.server) {
        (Some(url), _) => entry("server", url, vec![said("the base URL that you gave")]),
        (None, Some(server)) => traced(api, "server", server, &server.value),
        (None, None) => {
            entry("server", "none", vec![said("the document names none; pass --base-url")])
        }
    });
    entries.push(traced(api, "auth", &operation.security, security(&operation.security.value)));
    entries.extend(operation.paging.iter().map(|paging| {
        traced(api, "paging", paging, format!("by `{}`", paging.value.position.name))
    }));
    entries
}

fn security(security: &Security) -> String {
    let grant = |grant: &toolkiln_ir::Grant| {
        if grant.scopes.is_empty() {
            grant.scheme.clone()
        } else {
            format!("{} ({})", grant.scheme, grant.scopes.join(" "))
        }
    };
    let alternative = |grants: &Vec<_>| {
        if grants.is_empty() {
            "none".to_owned()
        } else {
            grants.iter().map(grant).collect::<Vec<_>>().join(" and ")
        }
    };
    match security {
        Security::Unstated => "not stated".to_owned(),
        Security::Public => "none".to_owned(),
        Security::AnyOf(alternatives) => {
            alternatives.iter().map(alternative).collect::<Vec<_>>().join(", or ")
        }
    }
}

fn enforcement(compilation: &Compilation<'_>, position: usize, edit: Option<&Edit>) -> Vec<Entry> {
    let verdict = &compilation.verdicts()[position];
    let mut entries = vec![entry(
        "digest",
        verdict.digest,
        vec![said("of its server, route, inputs, auth, text, edits and risk")],
    )];
    if let Some(tool) =
        compilation.surface().tools.into_iter().find(|tool| tool.name == verdict.name)
    {
        let budget = tool.policy.budget;
        let limits = [
            (budget.per_minute, "a minute"),
            (budget.per_day, "a day"),
            (budget.concurrent, "at once"),
        ];
        let limits: Vec<_> = limits
            .into_iter()
            .filter_map(|(limit, per)| Some(format!("{} {per}", limit?)))
            .collect();
        let reviewed = edit.is_some_and(|edit| edit.budget != Default::default());
        let why = format!(
            "{}the config's or the default for its class, {}",
            if reviewed { "the overlay's edit, and else " } else { "" },
            verdict.risk
        );
        entries.push(entry("budget", limits.join(", "), vec![said(why)]));
        let variables = tool.policy.access.sources();
        let variables =
            Some(variables.collect::<Vec<_>>().join(", or ")).filter(|names| !names.is_empty());
        entries.extend(variables.map(|names| {
            entry(
                "credential",
                names,
                vec![said("least privileged first; the first that is set is sent")],
            )
        }));
    }
    entries
}

fn argument(api: &Api, name: &str, input: &Input, edit: Option<&Edit>) -> Entry {
    let (wire_name, part) = input.placement.name_and_part();
    let sent_as = if wire_name == name { String::new() } else { format!(" as `{wire_name}`") };
    let value = format!(
        "{}; {} in the {part}{sent_as}",
        outline(&api.schemas, &[input.schema]),
        if input.required { "required" } else { "optional" }
    );
    entry(
        &format!("argument {name}"),
        value,
        [sourced(api, input.origin)].into_iter().chain(guards(edit, name)).collect(),
    )
}

/// The reviewer's pins and limits on `path` and on what is inside it.
fn guards(edit: Option<&Edit>, path: &str) -> Vec<Ground> {
    guard_texts(edit)
        .filter(|(guarded, _)| {
            guarded.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
        .map(|(guarded, how)| said(format!("`{guarded}` is {how} by the overlay")))
        .collect()
}

pub(crate) fn guard_texts(edit: Option<&Edit>) -> impl Iterator<Item = (&str, String)> {
    let pins = edit
        .into_iter()
        .flat_map(|edit| &edit.pin)
        .map(|(path, value)| (path.as_str(), format!("pinned to {value}")));
    let limits = edit.into_iter().flat_map(|edit| &edit.limit);
    pins.chain(limits.map(|(path, limit)| {
        (path.as_str(), format!("limited to {}", serde_json::to_string(limit).unwrap_or_default()))
    }))
}

/// A value's type and own constraints, in a few words.
pub(crate) fn outline(graph: &Graph, ids: &[SchemaId]) -> String {
    let view = graph.certain(ids);
    let types = graph.either_type(ids);
    let mut parts = vec![match types {
        _ if view.has(Keyword::File) => "file".to_owned(),
        Types::ANY => "any".to_owned(),
        _ => types.names().collect::<Vec<_>>().join(" or "),
    }];
    for (keyword, operand) in view.parts().flat_map(|part| part.entries()) {
        if (keyword.is_constraint() || keyword == Keyword::Format)
            && matches!(operand, Operand::Text(_) | Operand::Value(_))
        {
            parts.push(format!(
                "{} {}",
                keyword.name(),
                text::shorten(&operand.to_value(|_| ().into()).to_string(), 120)
            ));
        }
    }
    parts.join(", ")
}

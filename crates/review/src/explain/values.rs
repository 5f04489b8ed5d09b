//! A tool's own values: what the document and the planner say, and what the gate enforces.

use toolkiln_base::Status;
use toolkiln_compile::Compilation;
use toolkiln_ir::{Api, Security, Traced};
use toolkiln_overlay::Edit;
use toolkiln_plan::{Decision, Kind, Reason};

use super::{Entry, Ground, Proposals, entry, said, sourced};
use crate::curated;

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

fn traced<T>(api: &Api, field: &str, traced: &Traced<T>, value: impl ToString) -> Entry {
    entry(field, value, vec![sourced(api, traced.origin)])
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

pub(super) fn enforcement(
    compilation: &Compilation<'_>,
    position: usize,
    edit: Option<&Edit>,
) -> Vec<Entry> {
    let verdict = &compilation.verdicts()[position];
    let mut entries = vec![entry(
        "digest",
        compilation.digest(verdict),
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

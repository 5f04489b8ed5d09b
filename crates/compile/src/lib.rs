//! The pipeline from IR to surface, and the gate: the only maker of a runnable tool.

mod accepted;
mod assemble;
mod compounds;
mod contract;
mod curated;
pub mod decide;
mod digests;
mod filters;
mod gate;
mod guards;
mod reading;

use std::collections::BTreeMap;

pub use accepted::Idle;
pub use compounds::CompoundVerdict;
pub use contract::Contract;
pub use curated::seen_mark;
pub use filters::Filters;
pub use gate::{Hold, Review, Verdict};
use toolkiln_base::{Diagnostic, Status, parallel, prose};
use toolkiln_ir::{Api, Operation};
use toolkiln_overlay::{Decisions, Overlay};
use toolkiln_plan::{Kind, Plan, Planner, Proposal, Subject};
use toolkiln_policy::{Credentials, Deployment};

use toolkiln_surface::{Source, Surface};

use crate::accepted::Accepted;
use crate::digests::LazyDigests;
use crate::gate::Gate;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub deployment: Deployment,
    pub filters: Filters,
    pub planner: Planner,
}

/// What the gate decided about every operation of an API.
pub struct Compilation<'a> {
    pub api: &'a Api,
    pub overlay: &'a Overlay,
    pub options: &'a Options,
    pub decisions: Decisions<'a>,
    pub plan: Plan,
    /// One for each operation, in the same order. Private, so that only the gate can open one.
    verdicts: Vec<Verdict>,
    digests: LazyDigests<'a>,
    credentials: Credentials<'a>,
    accepted: Accepted<'a>,
    curated: Vec<Proposal>,
}

/// Plans the API's tools and passes each through the gate.
pub fn compile<'a>(
    api: &'a Api,
    overlay: &'a Overlay,
    options: &'a Options,
) -> Result<Compilation<'a>, Diagnostic> {
    let decisions = toolkiln_plan::decisions(api, overlay, options.planner);
    let digests = LazyDigests::new(api);
    // The gate checks each decision against a digest, and those need no plan.
    let decided = (0..api.operations.len()).filter(|at| {
        let key = &api.operations[*at].key.value;
        decisions.approval(key).is_some() || overlay.classifications.contains_key(key)
    });
    let ((), mut plan) = parallel::join(
        api.is_large(),
        || digests.prepare(decided.clone(), &decisions),
        || toolkiln_plan::plan(api, &decisions),
    );
    options.filters.check(api, &plan)?;
    let credentials = Credentials::new(api, &options.deployment, overlay.service.as_deref())?;
    let gate = Gate::new(api, overlay, &decisions, options, &credentials, &digests);
    let rows: Vec<_> = api.operations.iter().zip(&plan.tools).enumerate().collect();
    let verdicts =
        parallel::map(&rows, 256, |(at, (operation, tool))| gate.judge(*at, operation, tool));
    let accepted = Accepted::fit(api, &plan, &verdicts, &decisions, &options.filters, &digests);
    accepted.descriptions.iter().for_each(|(at, text)| plan.tools[*at].redescribe(text));
    Ok(Compilation {
        curated: Vec::new(),
        accepted,
        api,
        overlay,
        options,
        decisions,
        plan,
        verdicts,
        digests,
        credentials,
    })
}

impl Compilation<'_> {
    /// One for each operation, in the order of the IR and the plan.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// The runnable tools with their bindings, and only the names of the others.
    pub fn surface(&self) -> Surface {
        assemble::surface(self)
    }

    /// The same, for a caller who needs nothing else and should not wait while the rest is freed.
    pub fn into_surface(self) -> Surface {
        let surface = self.surface();
        parallel::discard(self.api.is_large(), (self.plan, self.verdicts));
        surface
    }

    /// The merged tools and composites that were accepted, each with how it stands.
    pub fn compounds(&self) -> Vec<CompoundVerdict> {
        self.accepted.compounds.iter().map(|compound| compound.judge(&self.verdicts)).collect()
    }

    /// The accepted changes that do not fit the description, and so do nothing.
    pub fn idle_changes(&self) -> &[Idle] {
        &self.accepted.idle
    }

    /// The config's patterns that match no tool, and so may be misspelt.
    pub fn idle_patterns(&self) -> impl Iterator<Item = &String> {
        let names = self.decisions.changes().iter().filter_map(|(_, change)| change.name());
        self.options.filters.idle_patterns(&self.plan, names.collect())
    }

    /// What a reviewer could still accept of the planner's. The baseline planner proposes only classes.
    pub fn proposals(&self) -> Vec<Proposal> {
        let rows = self.api.operations.iter().zip(&self.plan.tools).zip(&self.verdicts).enumerate();
        let subjects: Vec<_> = rows
            .filter(|(_, (_, verdict))| {
                !matches!(verdict.status, Status::Blocked | Status::Excluded)
            })
            .map(|(at, ((operation, tool), verdict))| Subject {
                operation,
                tool,
                risk: verdict.risk,
                proposed_risk: verdict.proposed_risk.filter(|_| verdict.review != Review::Approved),
                is_placed: self.accepted.of(at).is_some_and(|it| it.merged_into.is_some())
                    || self.decisions.edit(&tool.operation).is_some_and(|edit| edit.listed),
            })
            .collect();
        let names = self.plan.tools.iter().flat_map(|tool| [&tool.name.value, tool.stable_name()]);
        let compounds = self.accepted.compounds.iter().map(|compound| compound.name());
        let mut proposals = toolkiln_plan::propose(self.api, &subjects, names.chain(compounds));
        proposals.retain(|proposal| match self.options.planner {
            Planner::Baseline => proposal.change.kind() == Kind::Risk,
            Planner::Semantic => {
                !self.overlay.accepted.contains_key(&proposal.id)
                    || self.accepted.idle.iter().any(|idle| idle.id == proposal.id)
            }
        });
        proposals
    }

    /// The plan with its proposals, and a model's after them.
    pub fn into_full_plan(self) -> Plan {
        Plan { proposals: [self.proposals(), self.curated].concat(), ..self.plan }
    }

    /// The variables that credentials are read from, each with what it must hold.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let credentials = self
            .wanted_operations()
            .flat_map(|operation| self.credentials.alternatives(&operation.security.value))
            .flatten();
        let described = credentials.flat_map(|credential| match credential.source {
            Source::Oauth { .. } | Source::Caller { .. } => Vec::new(),
            Source::Environment { variable, user_variable: Some(user) } => {
                vec![(user, "the user name".to_owned()), (variable, "the password".to_owned())]
            }
            Source::Environment { variable, user_variable: None } => {
                let scheme = self
                    .credentials
                    .scheme_of(&variable)
                    .and_then(|name| self.api.schemes.get(name));
                let advice = scheme
                    .and_then(|scheme| scheme.value.description.as_ref())
                    .map(|words| format!(". {}", prose::plain(words, 110)));
                vec![(
                    variable,
                    format!("{}{}", credential.carrier.expects(), advice.unwrap_or_default()),
                )]
            }
        });
        let Deployment { headers, soap_headers, soap_arguments, .. } = &self.options.deployment;
        let configured =
            headers.iter().chain(soap_headers).chain(soap_arguments).flat_map(|fixed| {
                fixed
                    .variables
                    .iter()
                    .map(|name| (name.clone(), format!("a value for `{}`", fixed.name)))
            });
        let edits = self.wanted_operations().filter_map(|it| self.decisions.edit(&it.key.value));
        let pinned = edits.flat_map(|edit| &edit.pin_env);
        let pinned = pinned.map(|(path, name)| (name.clone(), format!("a value for `{path}`")));
        configured
            .chain(pinned)
            .chain(described)
            .chain(self.options.deployment.variables.clone())
            .collect()
    }

    /// Whether some tool cannot be called until the user gives a base URL.
    pub fn lacks_server(&self) -> bool {
        let lacks = |operation: &Operation| gate::usable(operation.server.as_ref()).is_none();
        self.options.deployment.base_url.is_none() && self.wanted_operations().any(lacks)
    }

    fn wanted_operations(&self) -> impl Iterator<Item = &Operation> {
        let judged = self.api.operations.iter().zip(&self.verdicts);
        judged
            .filter(|(_, verdict)| verdict.status != Status::Excluded)
            .map(|(operation, _)| operation)
    }
}

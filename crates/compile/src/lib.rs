//! The pipeline from IR to surface, and the gate: the only maker of a runnable tool.

mod assemble;
mod contract;
pub mod decide;
mod filters;
mod gate;
mod guards;
mod shadows;

use std::collections::BTreeMap;

pub use contract::Contract;
pub use filters::Filters;
pub use gate::{Hold, Review, Verdict};
use toolkiln_base::{Diagnostic, Status, prose};
use toolkiln_ir::{Api, Operation};
use toolkiln_overlay::{Decisions, Overlay};
use toolkiln_plan::Plan;
use toolkiln_policy::{Credentials, Deployment};
use toolkiln_schema::Digests;
use toolkiln_surface::Surface;

use crate::gate::Gate;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub deployment: Deployment,
    pub filters: Filters,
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
    pub schema_digests: Digests,
    credentials: Credentials<'a>,
}

/// Plans the API's tools and passes each through the gate.
pub fn compile<'a>(
    api: &'a Api,
    overlay: &'a Overlay,
    options: &'a Options,
) -> Result<Compilation<'a>, Diagnostic> {
    let decisions = toolkiln_plan::decisions(api, overlay);
    let plan = toolkiln_plan::plan(api, &decisions);
    options.filters.check(api, &plan)?;
    let inputs = api.operations.iter().flat_map(|operation| &operation.inputs);
    let schema_digests = Digests::of_inputs(&api.schemas, inputs.map(|input| input.schema));
    let credentials = Credentials::new(api, &options.deployment, overlay.service.as_deref())?;
    let gate = Gate::new(api, overlay, &decisions, options, &credentials, &schema_digests);
    let verdicts = api
        .operations
        .iter()
        .zip(&plan.tools)
        .map(|(operation, tool)| gate.judge(operation, tool))
        .collect();
    Ok(Compilation {
        api,
        overlay,
        options,
        decisions,
        plan,
        verdicts,
        schema_digests,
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

    /// The variables that credentials are read from, each with what it must hold.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let credentials = self
            .wanted_operations()
            .flat_map(|operation| self.credentials.alternatives(&operation.security.value))
            .flatten();
        let described = credentials.flat_map(|credential| match credential.user_variable {
            Some(user) => vec![
                (user, "the user name".to_owned()),
                (credential.variable, "the password".to_owned()),
            ],
            None => {
                let scheme = self
                    .credentials
                    .scheme_of(&credential.variable)
                    .and_then(|name| self.api.schemes.get(name));
                let advice = scheme
                    .and_then(|scheme| scheme.value.description.as_ref())
                    .map(|words| format!(". {}", prose::plain(words, 110)));
                vec![(
                    credential.variable,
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
        configured.chain(described).collect()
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

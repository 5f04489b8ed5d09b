//! Builds the surface from the gate's verdicts.

use toolkiln_base::wire::soap::SoapPart;
use toolkiln_base::wire::{Binding, Location, Method, Placement, Route, Server, Template};
use toolkiln_base::{Risk, Status, Version, parallel, pin, prose, secret, text, words};
use toolkiln_ir::Operation;
use toolkiln_overlay::Edit;

use toolkiln_policy as policy;
use toolkiln_schema::{Extract, Keyword};
use toolkiln_surface::{
    Access, Argument, Closed, Guard, Policy, Retry, Service, SoapReply, Surface, Tool, Withheld,
};

use crate::accepted::Effects;
use crate::{Compilation, gate, guards, reading};

/// Some clients put the server's name in front of each tool's, within one limit.
const MAX_SERVER_NAME: usize = 13;

pub(crate) fn surface(compilation: &Compilation<'_>) -> Surface {
    let verdicts = &compilation.verdicts;
    let runnable: Vec<_> =
        (0..verdicts.len()).filter(|at| verdicts[*at].status.is_runnable()).collect();
    of_places(compilation, &runnable)
}

pub(crate) fn preview(compilation: &Compilation<'_>) -> Surface {
    let mut surface = of_places(compilation, &compilation.candidates().collect::<Vec<_>>());
    let nowhere =
        Route { method: Method::post(), path: Template::default(), query: None, accept: None };
    for tool in &mut surface.tools {
        (tool.binding, tool.server) = (Binding::Http(nowhere.clone()), None);
        (tool.policy.access.alternatives, tool.policy.access.anonymous) = (Vec::new(), false);
    }
    Surface { withheld: Vec::new(), ..surface }
}

fn of_places(compilation: &Compilation<'_>, runnable: &[usize]) -> Surface {
    let Compilation { api, plan, verdicts, .. } = compilation;
    let roots = runnable.iter().map(|at| &api.operations[*at]).flat_map(|operation| {
        let typed_replies =
            operation.replies.iter().filter(|_| operation.binding.value.soap().is_some());
        operation
            .inputs
            .iter()
            .map(|input| input.schema)
            .chain(typed_replies.flat_map(|reply| [reply.schema, reply.soap_headers]).flatten())
    });
    let is_large = api.is_large() && !runnable.is_empty();
    let prepare = || compilation.digests.prepare(runnable.iter().copied(), &compilation.decisions);
    let extract = || {
        let inputs = || api.schemas.extract_inputs(roots.clone());
        parallel::join(is_large, inputs, || api.schemas.extract_secrets())
    };
    let ((inputs, secrets), ((), closed)) = parallel::join(is_large, extract, || {
        parallel::join(is_large, prepare, || closed_routes(compilation))
    });

    let mut assembler = Assembler { compilation, inputs, secrets };
    let mut tools = parallel::map(runnable, 128, |at| assembler.tool(*at));
    tools.iter_mut().zip(runnable).for_each(|(tool, at)| assembler.restrict(tool, *at));
    let step = |at: usize| Some((&tools[runnable.binary_search(&at).ok()?], &plan.tools[at]));
    let compounds = compilation.accepted.compounds.iter();
    let compounds =
        compounds.filter_map(|it| it.offer(step, &mut assembler.inputs.graph)).collect();
    let judged = compilation.compounds();
    let standings = verdicts.iter().map(|it| (&it.name, it.status, &it.reasons));
    let standings = standings.chain(judged.iter().map(|it| (&it.name, it.status, &it.reasons)));
    let others: Vec<_> = standings.filter(|(_, status, _)| !status.is_runnable()).collect();
    let withheld = parallel::map(&others, 256, |&(name, status, reasons)| Withheld {
        name: name.clone(),
        status,
        reasons: reasons.iter().map(|reason| prose::plain(reason, 400)).collect(),
    });

    Surface {
        version: Version,
        service: service(compilation),
        tools,
        compounds,
        withheld,
        closed,
        schemas: assembler.inputs.graph,
        secret_shapes: assembler.secrets.graph,
    }
}

/// The routes of the operations that do not run freely.
fn closed_routes(compilation: &Compilation<'_>) -> Vec<Closed> {
    let guarded = parallel::map(&compilation.verdicts, 256, |verdict| {
        let operation = &compilation.api.operations[verdict.place];
        let is_guarded = verdict.status != Status::Enabled
            || verdict.risk != Risk::Read
            || compilation.decisions.edit(&verdict.operation).and_then(Edit::substance).is_some();
        let route = operation.binding.value.route().filter(|_| is_guarded)?;
        let inputs = operation.inputs.iter().map(|it| &it.placement);
        Some(Closed::of(route, server(compilation, operation).as_ref(), inputs))
    });
    guarded.into_iter().flatten().collect()
}

fn server(compilation: &Compilation<'_>, operation: &Operation) -> Option<Server> {
    let base_url = compilation.options.deployment.base_url.clone();
    base_url.or_else(|| gate::usable(operation.server.as_ref()))
}

fn is_guarded(argument: &Argument, guards: &[Guard]) -> bool {
    guards.iter().any(|guard| guard.path.first().is_some_and(|name| name == argument.name.as_str()))
}

fn service(compilation: &Compilation<'_>) -> Service {
    let api = compilation.api;
    let slug = words::snake_title(
        compilation.options.deployment.service.as_ref().unwrap_or(&api.title.value),
    )
    .replace('_', "-");
    let head = text::prefix(&slug, MAX_SERVER_NAME + 1);
    let name = match head.rsplit_once('-') {
        _ if slug.is_empty() => "api",
        Some((whole_words, _)) if slug.len() > MAX_SERVER_NAME => whole_words,
        _ => text::prefix(head, MAX_SERVER_NAME),
    };
    // The API's own description is left out: no approval covers it, and the model would read it first.
    Service { name: name.to_owned(), title: prose::plain(&api.title.value, 80) }
}

struct Assembler<'a> {
    compilation: &'a Compilation<'a>,
    inputs: Extract,
    secrets: Extract,
}

impl Assembler<'_> {
    fn soap_reply(&self, operation: &Operation) -> SoapReply {
        let reply =
            |is_success| operation.replies.iter().find(|reply| reply.is_success() == is_success);
        let schema = |is_success| reply(is_success)?.schema.map(|id| self.inputs.id_of(id));
        SoapReply {
            result: schema(true),
            is_wrapped: reply(true).is_some_and(|reply| reply.is_wrapped),
            fault: schema(false),
            headers: reply(true)
                .and_then(|reply| reply.soap_headers)
                .map(|id| self.inputs.id_of(id)),
        }
    }

    /// Whether the config fills this part of a SOAP message, or it is a header that a model must never be asked for.
    fn is_supplied(&self, argument: &Argument, guards: &[Guard]) -> bool {
        let Placement::Soap(SoapPart { key, in_header }) = &argument.placement else {
            return false;
        };
        let (graph, deployment) = (&self.inputs.graph, &self.compilation.options.deployment);
        let holds_secret = || {
            let schemas = graph.reachable_inputs([argument.schema]).into_iter();
            let mut members = schemas.flat_map(|id| graph[id].named(Keyword::Properties));
            secret::is_secret_in_header(key)
                || members.any(|(name, _)| secret::is_secret_in_header(name))
        };
        let configured =
            if *in_header { &deployment.soap_headers } else { &deployment.soap_arguments };
        (*in_header && holds_secret())
            || (configured.iter().any(|fixed| fixed.name == *key) && !is_guarded(argument, guards))
    }

    /// The tool with all of its arguments.
    fn tool(&self, at: usize) -> Tool {
        let Compilation { api, plan, verdicts, accepted, .. } = self.compilation;
        let (operation, planned, verdict) = (&api.operations[at], &plan.tools[at], &verdicts[at]);
        let unchanged = Effects::default();
        let effects = accepted.of(at).unwrap_or(&unchanged);
        let deployment = &self.compilation.options.deployment;
        let unedited = Edit::default();
        let edit = self.compilation.decisions.edit(&verdict.operation).unwrap_or(&unedited);
        let server = server(self.compilation, operation);
        let policy = Policy {
            confirm: verdict.status == Status::Confirm,
            access: Access {
                alternatives: self.compilation.credentials.alternatives(&operation.security.value),
                anonymous: verdict.anonymous,
                trusted_channel: deployment.base_url.is_some()
                    || server.as_ref().is_some_and(|server| server.is_private_channel()),
            },
            retry: policy::retry(operation, &planned.arguments, verdict.risk),
            budget: policy::budget(verdict.risk, edit.budget, deployment),
            redaction: policy::redaction(operation, &self.secrets, edit.reveal.clone()),
        };

        let arguments =
            operation.inputs.iter().zip(&planned.arguments).map(|(input, name)| Argument {
                name: name.clone(),
                hidden: effects.hidden.iter().any(|(hidden, _)| hidden == name),
                required: input.required
                    && !matches!(&policy.retry, Retry::WithKey(key) if key == name),
                description: input
                    .description
                    .as_ref()
                    .map(|description| description.value.clone()),
                schema: self.inputs.id_of(input.schema),
                placement: input.placement.clone(),
            });
        let arguments: Vec<_> = arguments.collect();
        let mut binding = operation.binding.value.clone();
        if let Binding::Soap(soap) = &mut binding {
            soap.mtom |= deployment.mtom;
        }
        Tool {
            supplied: Vec::new(),
            soap_reply: binding.soap().map(|_| self.soap_reply(operation)),
            name: verdict.name.clone(),
            operation: verdict.operation.clone(),
            group: verdict.group.clone(),
            description: toolkiln_plan::describe(operation, planned, verdict.risk, policy.confirm),
            risk: verdict.risk,
            digest: self.compilation.digest(verdict),
            hints: policy::hints(operation, verdict.risk),
            server,
            binding,
            arguments,
            guards: Vec::new(),
            policy,
            reading: reading::of(self.compilation, at),
            listed: edit.listed,
            is_resource: effects.is_resource,
            merged_into: effects.merged_into.cloned(),
        }
    }

    /// Takes out of the model's hands what a reviewer or the deployment has a say in.
    fn restrict(&mut self, tool: &mut Tool, at: usize) {
        let Compilation { decisions, accepted, options, .. } = self.compilation;
        let (edit, deployment) = (decisions.edit(&tool.operation), &options.deployment);
        let hidden = accepted.of(at).into_iter().flat_map(|effects| &effects.hidden);
        let (arguments, policy) = (&mut tool.arguments, &tool.policy);
        let graph = &mut self.inputs.graph;
        let mut guards = edit.map(|edit| guards::apply(edit, arguments, graph)).unwrap_or_default();
        // The model is not asked for what the deployment supplies, unless a reviewer has a say in it.
        arguments.retain(|argument| {
            let is_supplied = argument.placement.parameter().is_some_and(|parameter| {
                deployment.headers.iter().any(|header| parameter.is(Location::Header, &header.name))
                    || policy
                        .access
                        .alternatives
                        .iter()
                        .flatten()
                        .any(|credential| credential.carrier.fills(parameter))
            });
            !is_supplied || is_guarded(argument, &guards)
        });
        tool.supplied =
            arguments.extract_if(.., |argument| self.is_supplied(argument, &guards)).collect();
        guards.extend(hidden.filter_map(|(name, value)| {
            arguments.iter().find(|argument| argument.name == *name)?;
            Some(Guard {
                path: vec![name.to_string()],
                pinned: Some(value.clone()?),
                variable: None,
                is_record_id: false,
            })
        }));
        for guard in guards.iter_mut().filter(|it| it.pinned.is_some() && it.variable.is_none()) {
            guard.is_record_id = pin::is_record_id(&tool.operation, &guard.path);
        }
        tool.guards = guards;
    }
}

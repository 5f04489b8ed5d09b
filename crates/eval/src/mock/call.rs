//! An operation as the rules see it: its arguments and its reply.

use serde_json::Value;
use toolkiln_base::wire::{Location, Placement};
use toolkiln_base::{ArgumentName, secret, words};
use toolkiln_ir::{Api, Operation, Reply};
use toolkiln_runtime::Sample;
use toolkiln_runtime::fake::Path;

use super::shape::Shape;

pub(super) struct Call<'a> {
    pub(super) operation: &'a Operation,
    pub(super) names: &'a [ArgumentName],
    pub(super) reply: Shape<'a>,
    pub(super) status: u16,
}

/// An argument, or a member of the body.
#[derive(Clone)]
pub(super) struct Given<'a> {
    pub(super) name: &'a str,
    pub(super) path: Path,
    pub(super) shape: Shape<'a>,
    pub(super) required: bool,
}

impl<'a> Given<'a> {
    pub(super) fn members(&self) -> Vec<Self> {
        let view = self.shape.view();
        let member = |(name, shape): (&'a str, _)| {
            let path = [&self.path[..], &[name.to_owned()]].concat();
            Self { name, path, shape, required: view.requires(name) }
        };
        self.shape.members().into_iter().map(member).collect()
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        words::folded(self.name) == words::folded(name)
    }
}

fn success(operation: &Operation) -> Option<&Reply> {
    let successes = operation.replies.iter().filter(|reply| reply.is_success());
    let otherwise = || operation.replies.iter().find(|reply| reply.status == "default");
    successes.min_by_key(|reply| &reply.status).or_else(otherwise)
}

/// What an operation answers, by the description's example or else by its schema.
pub(super) fn sample(api: &Api, operation: &Operation) -> Sample {
    let Some(reply) = success(operation) else { return Sample::default() };
    let status = reply.status.parse().unwrap_or(200);
    let has_body = status != 204 && !operation.key.value.as_str().starts_with("HEAD ");
    let content = || {
        let example = reply.example.and_then(|origin| api.provenance.value(origin));
        example.map(parsed).or_else(|| Some(api.schemas.sample(reply.schema?)))
    };
    let content = has_body.then(content).flatten();
    Sample { status, media_type: reply.media_type.clone(), content, ..Sample::default() }
}

/// Some descriptions write an example as JSON text.
fn parsed(example: Value) -> Value {
    let text = example.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or(example)
}

impl<'a> Call<'a> {
    pub(super) fn new(
        api: &'a Api,
        operation: &'a Operation,
        names: &'a [ArgumentName],
        sample: &'a Sample,
    ) -> Self {
        let example = sample.content.as_ref();
        let schema =
            success(operation).and_then(|reply| reply.schema).filter(|_| example.is_some());
        let reply = Shape { graph: &api.schemas, ids: schema.into_iter().collect(), example };
        Self { operation, names, reply, status: sample.status }
    }

    fn given(&self, is_wanted: impl Fn(&Placement) -> bool) -> Vec<Given<'a>> {
        let inputs = self.operation.inputs.iter().zip(self.names);
        let wanted = inputs.filter(|(input, _)| is_wanted(&input.placement));
        let given = wanted.map(|(input, name)| Given {
            name: input.placement.name_and_part().0,
            path: vec![name.to_string()],
            shape: Shape { graph: self.reply.graph, ids: vec![input.schema], example: None },
            required: input.required,
        });
        given.collect()
    }

    pub(super) fn placeholder(&self, name: &str) -> Option<Given<'a>> {
        self.given(|it| it.parameter().is_some_and(|it| it.is(Location::Path, name))).pop()
    }

    pub(super) fn body(&self) -> Option<Given<'a>> {
        self.given(|it| matches!(it, Placement::Body(_))).pop()
    }

    /// Query parameters, or the parts of a SOAP body, but for a login that is sent among them.
    pub(super) fn loose(&self) -> Vec<Given<'a>> {
        let mut loose = self.given(|placement| match placement {
            Placement::Parameter(parameter) => parameter.location == Location::Query,
            Placement::Soap(part) => !part.in_header,
            _ => false,
        });
        loose.retain(|it| !secret::is_secret_name(it.name));
        loose
    }

    /// The loose arguments, their members, and those of the body.
    pub(super) fn values(&self) -> Vec<Given<'a>> {
        let loose = self.loose();
        let members: Vec<_> = loose.iter().chain(&self.body()).flat_map(Given::members).collect();
        [loose, members].concat()
    }

    pub(super) fn is(&self, method: &str) -> bool {
        self.operation.binding.value.route().is_some_and(|it| it.method.as_str() == method)
    }

    /// The description says nothing of what a success holds.
    pub(super) fn has_unknown_reply(&self) -> bool {
        self.status == 200 && self.reply.example.is_none_or(Value::is_null)
    }
}

//! How a tool's replies are read: its paging, and the read that follows a 202.

use toolkiln_base::{ArgumentName, Risk};
use toolkiln_ir::{Link, LinkValue, Operation};
use toolkiln_plan::PlannedTool;
use toolkiln_surface::{Paging, Poll, PollValue, Reading};

use crate::Compilation;

pub(crate) fn of(compilation: &Compilation<'_>, at: usize) -> Reading {
    let (operation, planned) = (&compilation.api.operations[at], &compilation.plan.tools[at]);
    let mut successes = operation.replies.iter().filter(|reply| reply.is_success()).peekable();
    Reading {
        // Many documents leave out a body that the API does send, so only 204 is believed.
        no_body: operation.key.value.as_str().starts_with("HEAD ")
            || (successes.peek().is_some() && successes.all(|reply| reply.status == "204")),
        projection: compilation.accepted.of(at).and_then(|it| it.projection.clone()),
        paging: operation.paging.as_ref().map(|paging| Paging {
            kind: paging.value.kind,
            position: paging.value.position.path(&planned.arguments),
            size: paging.value.size.as_ref().map(|size| size.path(&planned.arguments)),
        }),
        poll: operation.follow_ups.iter().find_map(|link| poll(compilation, at, &link.value)),
    }
}

/// None unless the link leads to a read that runs.
fn poll(compilation: &Compilation<'_>, from: usize, link: &Link) -> Option<Poll> {
    let Compilation { api, plan, .. } = compilation;
    let to = api.operations.iter().position(|it| {
        it.id.as_ref().is_some_and(|id| id.value == link.operation)
            || it.key.value.as_str() == link.operation
    })?;
    let verdict = Some(&compilation.verdicts()[to])
        .filter(|it| it.risk == Risk::Read && it.status.is_runnable())?;
    let own = |name: &str| {
        argument(&api.operations[from], &plan.tools[from], name).map(ToString::to_string)
    };
    let arguments = link.values.iter().filter_map(|(name, value)| {
        let value = match value {
            LinkValue::Constant(value) => PollValue::Constant(value.clone()),
            LinkValue::ReplyBody(pointer) => PollValue::Body(pointer.clone()),
            LinkValue::ReplyHeader(name) => PollValue::Header(name.to_ascii_lowercase()),
            LinkValue::Parameter(name) => PollValue::Argument(vec![own(name)?]),
            LinkValue::RequestBody(pointer) => {
                let members =
                    pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~"));
                PollValue::Argument([own("body.body")?].into_iter().chain(members).collect())
            }
        };
        Some((argument(&api.operations[to], &plan.tools[to], name)?.clone(), value))
    });
    Some(Poll { tool: verdict.name.clone(), arguments: arguments.collect() })
}

/// The argument for the parameter `name`, which may start with its location.
fn argument<'a>(
    operation: &Operation,
    tool: &'a PlannedTool,
    name: &str,
) -> Option<&'a ArgumentName> {
    let at = operation.inputs.iter().position(|input| {
        let (own, part) = input.placement.name_and_part();
        let is_own =
            |name: &str| own == name || (part == "header" && own.eq_ignore_ascii_case(name));
        is_own(name) || name.split_once('.').is_some_and(|(it, name)| it == part && is_own(name))
    })?;
    tool.arguments.get(at)
}

//! Takes a model's arguments to values that satisfy the tool's full schema, or says what is wrong.

mod coerce;
mod explain;
mod guards;
mod moved;
mod names;
mod validator;

use std::borrow::Cow;

use serde_json::{Map, Value};
use toolkiln_base::text;
use toolkiln_schema::Graph;
use toolkiln_surface::Tool;

pub(crate) use self::moved::keeps_guards;
pub(crate) use self::validator::Checker;
use crate::CallError;

/// Gives values the types that they are sent with. [`accept`] reports those that have none.
pub(crate) fn coerce(tool: &Tool, graph: &Graph, arguments: &mut Map<String, Value>) {
    coerce::arguments(tool, graph, arguments, &mut Vec::new());
}

pub(crate) fn accept(
    tool: &Tool,
    graph: &Graph,
    checker: &Checker,
    mut arguments: Map<String, Value>,
) -> Result<Value, CallError> {
    let mut problems = unknown_names(tool, &arguments);
    coerce::arguments(tool, graph, &mut arguments, &mut problems);
    let mut arguments = Value::Object(arguments);
    if problems.is_empty() {
        problems.extend(
            tool.guards.iter().filter_map(|guard| guards::enforce(guard, &mut arguments).err()),
        );
    }
    if problems.is_empty() {
        problems.extend(names::check(tool, graph, &arguments).err());
    }
    if problems.is_empty() {
        let checked = without_masks(tool, &arguments);
        let validator = checker.validator(tool, graph, &checked).map_err(|cause| {
            CallError::not_configured(
                format!("the tool's schema cannot be checked: {cause}"),
                "correct the description",
            )
        })?;
        if !validator.is_valid(&checked) {
            problems = explain::problems(tool, graph, &validator, &checked);
        }
    }
    if problems.is_empty() { Ok(arguments) } else { Err(CallError::invalid_arguments(problems)) }
}

/// Only the API judges a pinned secret, since a mask stands for it here. No schema requires one.
fn without_masks<'a>(tool: &Tool, arguments: &'a Value) -> Cow<'a, Value> {
    let mut checked = Cow::Borrowed(arguments);
    for guard in tool.guards.iter().filter(|guard| guard.is_secret()) {
        checked.to_mut().as_object_mut().into_iter().for_each(|it| guard.remove_from(it));
    }
    checked
}

/// Dropping a misspelt filter would widen the call, so it is refused.
fn unknown_names(tool: &Tool, arguments: &Map<String, Value>) -> Vec<String> {
    let is_known = |name: &&String| {
        tool.argument(name).is_some_and(|argument| !argument.hidden || tool.pinned(name).is_some())
    };
    let problem = |name: &String| {
        let open = tool.open_slots();
        let body = open
            .iter()
            .any(|slot| slot.name == "body")
            .then_some(" (fields of the request body go inside `body`)");
        let hint = match text::nearest(name, open.iter().map(|slot| slot.name)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if open.is_empty() => "this tool takes none".to_owned(),
            None => format!(
                "the arguments are {}{}",
                explain::some_of(open.iter().map(|slot| slot.name)),
                body.unwrap_or_default()
            ),
        };
        format!("`{}` is not an argument: {hint}", text::shorten(name, 80))
    };
    arguments
        .keys()
        .filter(|name| !is_known(name))
        .take(explain::MAX_PROBLEMS)
        .map(problem)
        .collect()
}

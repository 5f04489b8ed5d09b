//! Undoes the ways in which clients mangle arguments, where the meaning is certain.

use serde_json::{Map, Value};
use toolkiln_base::wire::{Body, BodyFormat, Placement};
use toolkiln_schema::{Graph, Keyword, SchemaId, Types};
use toolkiln_surface::Tool;

/// From here on a float no longer holds every integer.
const EXACT_INTEGERS: f64 = 9_007_199_254_740_992.0;

pub(super) fn arguments(
    tool: &Tool,
    graph: &Graph,
    arguments: &mut Map<String, Value>,
    problems: &mut Vec<String>,
) {
    let is_nullable = |types: Types| types != Types::ANY && types.allows(Types::NULL);
    for argument in &tool.arguments {
        let name = argument.name.as_str();
        let Some(value) = arguments.get_mut(name) else { continue };
        if value.is_null() && !argument.required && !is_nullable(graph.meant_types(argument.schema))
        {
            arguments.shift_remove(name);
            continue;
        }
        if let Err(problem) = coerce(graph, &[argument.schema], value) {
            problems.push(format!("`{name}` {problem}"));
        }
        drop_outputs(graph, &[argument.schema], value);
        // A form's fields are parameters in all but name.
        if let (
            Placement::Body(Body {
                format: BodyFormat::Form { .. } | BodyFormat::Multipart { .. },
                ..
            }),
            Value::Object(fields),
        ) = (&argument.placement, value)
        {
            let form = graph.possible(&[argument.schema]);
            fields.retain(|field, value| {
                !value.is_null()
                    || form.requires(field)
                    || is_nullable(graph.either_type(&form.member(field)))
            });
        }
    }
}

/// A model may hand back what it read. A `readOnly` property is no input, so no approval covers
/// it, and it is not sent.
fn drop_outputs(graph: &Graph, ids: &[SchemaId], value: &mut Value) {
    match value {
        Value::Array(items) if !ids.is_empty() => {
            let schemas = graph.possible(ids).each(Keyword::Items);
            items.iter_mut().for_each(|item| drop_outputs(graph, &schemas, item));
        }
        Value::Object(members) if !ids.is_empty() => {
            let view = graph.possible(ids);
            members.retain(|name, member| {
                let schemas = view.member(name);
                drop_outputs(graph, &schemas, member);
                schemas.is_empty() || !schemas.iter().all(|id| graph.is_read_only(*id))
            });
        }
        _ => {}
    }
}

fn is_suspect(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim_start().starts_with(['{', '[']),
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|float| float.fract() == 0.0)
        }
        Value::Array(items) => items.iter().any(is_suspect),
        Value::Object(members) => members.values().any(is_suspect),
        _ => false,
    }
}

fn coerce(graph: &Graph, ids: &[SchemaId], value: &mut Value) -> Result<(), &'static str> {
    if !is_suspect(value) {
        return Ok(());
    }
    let types = graph.either_type(ids);
    if let Some(text) = value.as_str().filter(|_| !types.allows(Types::STRING))
        && let Some(parsed) =
            serde_json::from_str(text).ok().filter(|parsed| types.allows(Types::of(parsed)))
    {
        *value = parsed;
    }
    match value {
        Value::Number(number) => {
            let float = number.as_f64().unwrap_or_default();
            let wants_integer = types.allows(Types::INTEGER) && !types.allows(Types::NUMBER);
            // A number such as 6.02e23 was meant so. One with all the digits that a float has was cut to fit.
            let is_cut =
                || format!("{float:e}").split('e').next().is_some_and(|digits| digits.len() > 15);
            if float.abs() >= EXACT_INTEGERS && (wants_integer || is_cut()) {
                return Err(
                    "holds an integer that did not arrive with every digit; write it in plain digits, within 64 bits",
                );
            }
            if wants_integer {
                *value = (float as i64).into();
            }
            Ok(())
        }
        Value::Array(items) => {
            let schemas = graph.possible(ids).each(Keyword::Items);
            items.iter_mut().try_for_each(|item| coerce(graph, &schemas, item))
        }
        Value::Object(members) => {
            let view = graph.possible(ids);
            members
                .iter_mut()
                .try_for_each(|(name, member)| coerce(graph, &view.member(name), member))
        }
        _ => Ok(()),
    }
}

//! A reviewer's pins and limits: whether they fit a tool, and how they narrow its arguments.

use serde_json::Value;
use toolkiln_base::{secret, text};
use toolkiln_ir::{Api, Operation};
use toolkiln_overlay::{Edit, Limit};
use toolkiln_plan::PlannedTool;
use toolkiln_schema::{Graph, Keyword, Operand, Schema, SchemaId, Types};
use toolkiln_surface::{Argument, Guard};

/// The schemas of the value at `path` in a tool's arguments.
fn locate(
    api: &Api,
    operation: &Operation,
    tool: &PlannedTool,
    path: &str,
    through_lists: bool,
) -> Result<Vec<SchemaId>, String> {
    let steps: Vec<_> = path.split('.').collect();
    let names = || tool.arguments.iter().map(|name| name.as_str());
    let root = names().zip(&operation.inputs).find(|(name, _)| steps.first() == Some(name));
    let found =
        root.map(|(_, input)| api.schemas.declared_at(input.schema, &steps[1..], through_lists));
    found
        .filter(|ids| !ids.iter().all(|id| api.schemas.is_read_only(*id) && steps.len() > 1))
        .ok_or_else(|| {
            let siblings = match (root, &steps[..]) {
                (Some((_, input)), [_, parents @ .., _]) => {
                    let parent = api.schemas.declared_at(input.schema, parents, through_lists);
                    api.schemas
                        .possible(&parent)
                        .properties()
                        .into_iter()
                        .map(|(name, _)| name)
                        .collect()
                }
                _ => names().collect::<Vec<_>>(),
            };
            let meant = text::nearest(steps.last().unwrap_or(&path), siblings)
                .map(|meant| format!("; did you mean `{meant}`?"));
            format!("the tool has no argument `{path}`{}", meant.unwrap_or_default())
        })
}

/// The types that the value at `path`, or an item of it, may have, if the tool has such an argument.
pub(crate) fn types_at(
    api: &Api,
    operation: &Operation,
    tool: &PlannedTool,
    path: &str,
) -> Option<Types> {
    let ids = locate(api, operation, tool, path, true).ok()?;
    let items = api.schemas.possible(&ids).each(Keyword::Items);
    Some(
        api.schemas.either_type(&ids)
            | if items.is_empty() { Types::NONE } else { api.schemas.either_type(&items) },
    )
}

/// Why `edit` cannot be applied, if it cannot. The tool is then withheld rather than run unguarded.
pub(crate) fn fault(
    api: &Api,
    operation: &Operation,
    tool: &PlannedTool,
    edit: &Edit,
) -> Option<String> {
    let graph = &api.schemas;
    let accepts = |ids: &[SchemaId], value: &Value| {
        let is_listed = |id: &SchemaId| {
            graph
                .certain(&[*id])
                .value(Keyword::Enum)
                .and_then(Value::as_array)
                .is_none_or(|all| all.contains(value))
        };
        graph.either_type(ids).allows(Types::of(value)) && ids.iter().any(is_listed)
    };
    let pinnable = |path: &str| {
        locate(api, operation, tool, path, true)?;
        let ids = locate(api, operation, tool, path, false).map_err(|_| {
            format!("`{path}` is inside a list, so it can be limited but not pinned")
        })?;
        let is_inside =
            |other: &&String| other.strip_prefix(path).is_some_and(|rest| rest.starts_with('.'));
        match edit.pinned_paths().find(is_inside) {
            Some(inner) => Err(format!("`{inner}` is inside the pinned `{path}`")),
            None => Ok(ids),
        }
    };
    let pins = edit.pin.iter().map(|(path, value)| {
        let fits = accepts(&pinnable(path)?, value).then_some(());
        fits.ok_or_else(|| {
            format!("`{path}` cannot be {}", Edit::shown_pin(&tool.operation, path, value))
        })
    });
    let variables = edit.pin_env.iter().map(|(path, name)| match pinnable(path)? {
        _ if edit.pin.contains_key(path) => Err(format!("`{path}` is pinned twice")),
        _ if !secret::is_variable_name(name) => {
            Err(format!("`{path}` needs the name of an environment variable, and not its value"))
        }
        ids if graph.either_type(&ids) & (Types::STRING | Types::NUMBER) == Types::NONE => {
            Err(format!("`{path}` is neither text nor a number, so no variable can hold it"))
        }
        _ => Ok(()),
    });
    let limits = edit.limit.iter().map(|(path, limit)| {
        let whole = locate(api, operation, tool, path, true)?;
        let ids = if is_about_items(graph, &whole, limit) {
            graph.possible(&whole).each(Keyword::Items)
        } else {
            whole
        };
        let bound = |bound: &Option<serde_json::Number>| {
            bound.as_ref().and_then(serde_json::Number::as_f64)
        };
        match limit.one_of.iter().flatten().find(|value| !accepts(&ids, value)) {
            Some(value) => Err(format!("`{path}` cannot be {value}")),
            _ if *limit == Limit::default() => Err(format!("the limit on `{path}` says nothing")),
            _ if edit.pins(path) => Err(format!("`{path}` is both pinned and limited")),
            _ if bound(&limit.minimum)
                .zip(bound(&limit.maximum))
                .is_some_and(|(least, most)| least > most) =>
            {
                Err(format!("the minimum of `{path}` is above its maximum"))
            }
            _ if graph.either_type(&ids) & value_schema(limit).types == Types::NONE => {
                Err(format!("this kind of limit does not apply to `{path}`"))
            }
            _ => Ok(()),
        }
    });
    let rename = edit
        .name
        .iter()
        .filter(|name| **name != tool.name.value)
        .map(|name| Err(format!("the name `{name}` is taken")));
    pins.chain(variables).chain(limits).chain(rename).find_map(Result::err)
}

/// Whether the limit is on the values of a list, and so holds for each item.
fn is_about_items(graph: &Graph, ids: &[SchemaId], limit: &Limit) -> bool {
    graph.either_type(ids).is_just(Types::ARRAY)
        && (limit.minimum.is_some() || limit.maximum.is_some() || limit.one_of.is_some())
}

/// A bound says nothing about values of other types, so a limit also fixes the type.
fn value_schema(limit: &Limit) -> Schema {
    let mut schema = Schema::default();
    for (keyword, bound) in [(Keyword::Minimum, &limit.minimum), (Keyword::Maximum, &limit.maximum)]
    {
        if let Some(bound) = bound {
            schema.types = Types::NUMBER;
            schema.set(keyword, Operand::value(bound.clone()));
        }
    }
    if let Some(values) = &limit.one_of {
        schema.set(Keyword::Enum, Operand::value(values.clone()));
    }
    if limit.max_length.is_some() && schema.entries().next().is_none() {
        schema.types = Types::STRING | Types::ARRAY;
    }
    schema
}

fn limit_schema(graph: &mut Graph, ids: &[SchemaId], limit: &Limit) -> Schema {
    let mut schema = value_schema(limit);
    if is_about_items(graph, ids, limit) {
        schema = Schema::of(Types::ARRAY).with(Keyword::Items, Operand::One(graph.add(schema)));
    }
    let types = graph.either_type(ids) & schema.types;
    let length = limit.max_length.map(Operand::value);
    // An empty list is not sent, and so would get the API's default.
    let lengths = [
        (Types::STRING, Keyword::MaxLength, length.clone()),
        (Types::ARRAY, Keyword::MaxItems, length),
        (Types::ARRAY, Keyword::MinItems, Some(Operand::value(1))),
    ];
    lengths.into_iter().filter(|(of, ..)| types.allows(*of)).for_each(|(_, keyword, count)| {
        count.into_iter().for_each(|count| schema.set(keyword, count))
    });
    schema
}

/// Narrows `arguments`, whose schemas are in `graph`, by an edit that has no fault.
pub(crate) fn apply(edit: &Edit, arguments: &mut [Argument], graph: &mut Graph) -> Vec<Guard> {
    // A pinned member is hidden from the model as an output would be.
    let hidden = || Schema::default().with(Keyword::ReadOnly, Operand::Flag);
    let limits = edit.limit.iter().map(|(path, limit)| (path, Some(limit), None));
    let pins = edit.pin.iter().map(|(path, value)| (path, None, Some(value.clone())));
    let variables = edit.pin_env.keys().map(|path| (path, None, Some(secret::MASK.into())));
    let mut guards = Vec::new();
    for (path, limit, pinned) in limits.chain(pins).chain(variables) {
        let steps: Vec<_> = path.split('.').collect();
        let is_limit = pinned.is_none();
        for argument in
            arguments.iter_mut().filter(|argument| steps.first() == Some(&argument.name.as_str()))
        {
            // What is left out gets the API's default, which may be "everything".
            argument.required |= is_limit;
            if is_limit || steps.len() > 1 {
                let ids = graph.declared_at(argument.schema, &steps[1..], true);
                let extra = limit.map_or_else(hidden, |limit| limit_schema(graph, &ids, limit));
                argument.schema = graph.narrowed(argument.schema, &steps[1..], extra, is_limit);
            }
        }
        let variable = edit.pin_env.get(path).cloned();
        guards.push(Guard {
            path: steps.into_iter().map(str::to_owned).collect(),
            pinned,
            variable,
            is_record_id: false,
        });
    }
    guards
}

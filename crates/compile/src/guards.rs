//! A reviewer's pins and limits: whether they fit a tool, and how they narrow its arguments.

use serde_json::Value;
use toolkiln_base::text;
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
    found.filter(|ids| !ids.is_empty()).ok_or_else(|| {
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

/// The types that the value at `path` may have, if the tool has such an argument.
pub(crate) fn types_at(
    api: &Api,
    operation: &Operation,
    tool: &PlannedTool,
    path: &str,
) -> Option<Types> {
    Some(api.schemas.either_type(&locate(api, operation, tool, path, true).ok()?))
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
    let pins = edit.pin.iter().map(|(path, value)| {
        let ids = locate(api, operation, tool, path, false)?;
        let is_inside = |other: &&String| {
            other.strip_prefix(path.as_str()).is_some_and(|rest| rest.starts_with('.'))
        };
        if let Some(inner) = edit.pin.keys().find(is_inside) {
            return Err(format!("`{inner}` is inside the pinned `{path}`"));
        }
        accepts(&ids, value).then_some(()).ok_or_else(|| format!("`{path}` cannot be {value}"))
    });
    let limits = edit.limit.iter().map(|(path, limit)| {
        let ids = locate(api, operation, tool, path, true)?;
        match limit.one_of.iter().flatten().find(|value| !accepts(&ids, value)) {
            Some(value) => Err(format!("`{path}` cannot be {value}")),
            None if graph.either_type(&ids) & as_schema(limit).types == Types::NONE => {
                Err(format!("this kind of limit does not apply to `{path}`"))
            }
            None => Ok(()),
        }
    });
    let rename = edit
        .name
        .iter()
        .filter(|name| **name != tool.name.value)
        .map(|name| Err(format!("the name `{name}` is taken")));
    pins.chain(limits).chain(rename).find_map(Result::err)
}

/// A bound says nothing about values of other types, so a limit also fixes the type.
fn as_schema(limit: &Limit) -> Schema {
    let mut schema = Schema::default();
    for (keyword, bound) in [(Keyword::Minimum, &limit.minimum), (Keyword::Maximum, &limit.maximum)]
    {
        if let Some(bound) = bound {
            schema.types = Types::NUMBER;
            schema.set(keyword, Operand::value(bound.clone()));
        }
    }
    if let Some(length) = limit.max_length {
        schema.types = schema.types & (Types::STRING | Types::ARRAY);
        schema.set(Keyword::MaxLength, Operand::value(length));
        schema.set(Keyword::MaxItems, Operand::value(length));
    }
    if let Some(values) = &limit.one_of {
        schema.set(Keyword::Enum, Operand::value(values.clone()));
    }
    schema
}

/// Narrows `arguments`, whose schemas are in `graph`, by an edit that has no fault.
pub(crate) fn apply(edit: &Edit, arguments: &mut [Argument], graph: &mut Graph) -> Vec<Guard> {
    // A pinned member is hidden from the model as an output would be.
    let hidden = || Schema::default().with(Keyword::ReadOnly, Operand::Flag);
    let limits = edit.limit.iter().map(|(path, limit)| (path, as_schema(limit), None));
    let pins = edit.pin.iter().map(|(path, value)| (path, hidden(), Some(value.clone())));
    let mut guards = Vec::new();
    for (path, extra, pinned) in limits.chain(pins) {
        let steps: Vec<_> = path.split('.').collect();
        let is_limit = pinned.is_none();
        for argument in
            arguments.iter_mut().filter(|argument| steps.first() == Some(&argument.name.as_str()))
        {
            // What is left out gets the API's default, which may be "everything".
            argument.required |= is_limit;
            if is_limit || steps.len() > 1 {
                argument.schema =
                    graph.narrowed(argument.schema, &steps[1..], extra.clone(), is_limit);
            }
        }
        guards.push(Guard { path: steps.into_iter().map(str::to_owned).collect(), pinned });
    }
    guards
}

//! A tool's arguments and their members, with the reviewer's pins and limits.

use toolkiln_base::{OperationKey, secret, text};
use toolkiln_ir::{Api, Input};
use toolkiln_overlay::Edit;
use toolkiln_schema::{Graph, Keyword, Operand, SchemaId, Types};

use super::{Entry, Ground, entry, said, sourced};

/// What is at `field`, a path into `input`, and each member that a caller can give there.
pub(super) fn members(
    api: &Api,
    field: &str,
    input: &Input,
    texts: &[(&str, String)],
) -> Vec<Entry> {
    let steps: Vec<_> = field.split('.').collect();
    let mut entries = Vec::new();
    let schemas = api.schemas.declared_at(input.schema, &steps[1..], true);
    let member = |path: String, ids: &[SchemaId]| {
        let origins = ids.iter().filter_map(|id| *api.schema_origins.get(id.index())?);
        let grounds =
            origins.map(|origin| sourced(api, origin)).chain(guards(texts, &path)).collect();
        entry(&format!("argument {path}"), outline(&api.schemas, ids), grounds)
    };
    entries.extend(
        (steps.len() > 1 && !schemas.is_empty()).then(|| member(field.to_owned(), &schemas)),
    );
    let members = api
        .schemas
        .possible(&schemas)
        .properties()
        .into_iter()
        .filter(|(_, ids)| !ids.iter().any(|id| api.schemas.is_read_only(*id)));
    entries.extend(members.map(|(name, ids)| member(format!("{field}.{name}"), &ids)));
    entries
}

pub(super) fn argument(api: &Api, name: &str, input: &Input, texts: &[(&str, String)]) -> Entry {
    let (wire_name, part) = input.placement.name_and_part();
    let sent_as = if wire_name == name { String::new() } else { format!(" as `{wire_name}`") };
    let value = format!(
        "{}; {} in the {part}{sent_as}",
        outline(&api.schemas, &[input.schema]),
        if input.required { "required" } else { "optional" }
    );
    entry(
        &format!("argument {name}"),
        value,
        [sourced(api, input.origin)].into_iter().chain(guards(texts, name)).collect(),
    )
}

/// The reviewer's pins and limits on `path` and on what is inside it.
fn guards(texts: &[(&str, String)], path: &str) -> Vec<Ground> {
    texts
        .iter()
        .filter(|(guarded, _)| {
            guarded.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
        .map(|(guarded, how)| said(format!("`{guarded}` is {how} by the overlay")))
        .collect()
}

pub(crate) fn guard_texts<'e>(
    operation: &OperationKey,
    edit: Option<&'e Edit>,
) -> impl Iterator<Item = (&'e str, String)> {
    let pins = edit.into_iter().flat_map(|edit| &edit.pin).map(|(path, value)| {
        (path.as_str(), format!("pinned to {}", Edit::shown_pin(operation, path, value)))
    });
    let variables = edit.into_iter().flat_map(|edit| &edit.pin_env);
    let variables = variables.map(|(path, name)| {
        let name = if secret::is_variable_name(name) { name } else { secret::MASK };
        (path.as_str(), format!("pinned to the variable {name}"))
    });
    let limits = edit.into_iter().flat_map(|edit| &edit.limit);
    pins.chain(variables).chain(limits.map(|(path, limit)| {
        (path.as_str(), format!("limited to {}", serde_json::to_string(limit).unwrap_or_default()))
    }))
}

/// A value's type and own constraints, in a few words.
pub(crate) fn outline(graph: &Graph, ids: &[SchemaId]) -> String {
    let view = graph.certain(ids);
    let types = graph.either_type(ids);
    let mut parts = vec![match types {
        _ if view.has(Keyword::File) => "file".to_owned(),
        Types::ANY => "any".to_owned(),
        _ => types.names().collect::<Vec<_>>().join(" or "),
    }];
    for (keyword, operand) in view.parts().flat_map(|part| part.entries()) {
        if (keyword.is_constraint() || keyword == Keyword::Format)
            && matches!(operand, Operand::Text(_) | Operand::Value(_))
        {
            parts.push(format!(
                "{} {}",
                keyword.name(),
                text::shorten(&operand.to_value(|_| ().into()).to_string(), 120)
            ));
        }
    }
    parts.join(", ")
}

//! Holds the config's SOAP headers and arguments against the description, before any call needs them.

use serde_json::Value;
use toolkiln_base::template::{Template, Templates};
use toolkiln_base::wire::Placement;
use toolkiln_base::wire::soap::{Layout, TYPE_KEY, is_xml_name};
use toolkiln_base::{Diagnostic, text};
use toolkiln_ir::Api;
use toolkiln_schema::{Graph, Keyword, SchemaId, Types, View};

use crate::FixedHeader;

/// Operations may give one name different types, so a value is refused only if it fits none of them.
pub(crate) fn check_members(
    api: &Api,
    configured: &[FixedHeader],
    in_header: bool,
) -> Result<(), Diagnostic> {
    for FixedHeader { name, template, .. } in configured {
        let Some(template) = template else { continue };
        let path = format!("soap.{}.{name}", if in_header { "headers" } else { "arguments" });
        let inputs = api.operations.iter().flat_map(|operation| &operation.inputs);
        let mut outcomes = inputs
            .filter(|input| {
                matches!(&input.placement, Placement::Soap(part)
                    if part.in_header == in_header && part.key == *name)
            })
            .map(|input| check(&api.schemas, template, &[input.schema], &path));
        if let Some(Err(first)) = outcomes.next()
            && outcomes.all(|outcome| outcome.is_err())
        {
            return Err(first);
        }
    }
    Ok(())
}

fn check(
    graph: &Graph,
    template: &Template,
    schemas: &[SchemaId],
    path: &str,
) -> Result<(), Diagnostic> {
    let view = graph.certain(schemas);
    let (is_list, is_file) = (view.types().is_just(Types::ARRAY), view.has(Keyword::File));
    let is_object = matches!(view.layout(), Some(Layout::Complex(_) | Layout::Derived { .. }));
    let wrong =
        |problem: &str| Err(Diagnostic::error("config::soap", format!("`{path}` {problem}")));
    match template {
        // The type could not be read, which blocks its tools.
        _ if view.layout().is_none() && !is_list => Ok(()),
        Template::Plain(Value::Null) => Ok(()),
        Template::List(items) if view.has(Keyword::Items) => {
            let item_schemas = view.each(Keyword::Items);
            (0..).zip(items).try_for_each(|(at, item)| {
                check(graph, item, &item_schemas, &format!("{path}[{at}]"))
            })
        }
        _ if is_list => wrong("must be a list"),
        Template::List(_) => wrong("cannot be a list"),
        Template::Object(members) => {
            let view = typed(graph, members, schemas, path)?;
            let mut known: Vec<_> = view.properties().into_iter().map(|(name, _)| name).collect();
            known.extend(["base64", "filename", "content_type"].into_iter().filter(|_| is_file));
            members.iter().try_for_each(|(name, member)| match known.contains(&name) {
                true => check(graph, member, &view.member(name), &format!("{path}.{name}")),
                false => Err(unknown(path, "member", name, &known)),
            })?;
            let lacking =
                known.iter().find(|name| view.requires(name) && members.get(name).is_none());
            lacking.map_or(Ok(()), |name| wrong(&format!("needs the member `{name}`")))
        }
        _ if is_object || is_file => wrong("must be an object with its members by name"),
        _ => Ok(()),
    }
}

/// The schema of an object, or of the derived type that it names.
fn typed<'g>(
    graph: &'g Graph,
    members: &Templates,
    schemas: &[SchemaId],
    path: &str,
) -> Result<View<'g>, Diagnostic> {
    let view = graph.certain(schemas);
    let Some(Layout::Derived { types, declared }) = view.layout() else { return Ok(view) };
    let tags: Vec<_> = types.iter().map(|(tag, _)| tag.as_str()).collect();
    let chosen = match members.get(TYPE_KEY) {
        None => *declared,
        Some(Template::Plain(tag)) => {
            let tag = tag.as_str().unwrap_or_default();
            let place = tags.iter().position(|known| *known == tag);
            Some(place.ok_or_else(|| unknown(path, "type", tag, &tags))?)
        }
        Some(_) => None,
    };
    let branch = chosen.and_then(|at| view.alternatives().get(at..=at)).ok_or_else(|| {
        Diagnostic::error("config::soap", format!("`{path}` needs a `{TYPE_KEY}`"))
            .help(format!("write one of {}", text::shorten(&tags.join(", "), 200)))
    })?;
    Ok(graph.certain(branch))
}

fn unknown(path: &str, what: &str, name: &str, known: &[&str]) -> Diagnostic {
    // A missing space makes one key of `password:secret`, so only what can be a name is repeated.
    let name = name.split_once(':').filter(|_| !name.starts_with('{')).map_or(name, |(key, _)| key);
    let named = match is_xml_name(name) {
        true => format!("no {what} `{}`", text::shorten(name, 80)),
        false => format!("no such {what}"),
    };
    let help = match text::nearest(name, known.iter().copied()) {
        Some(meant) if meant == name => format!("put a space after `{meant}:`"),
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => "give its value, or `{env: VARIABLE}`".to_owned(),
        None => format!("its {what}s are {}", text::shorten(&known.join(", "), 200)),
    };
    Diagnostic::error("config::soap", format!("`{path}` has {named}")).help(help)
}
